/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The msg layer's watch on a RoCE path's MTU.  Only a connection's owner knows
 * what is pending on it, so the owner takes the watch from step to step.
 */
#ifndef RESIL_ROCE_H
#define RESIL_ROCE_H

#include "resil_backend.h"

/*
 * The sample's full_size and pending are payloads here, without headers; NULL
 * ends the watch.  At FI_RESIL_PEER_TIMEOUT the connection gets FI_SHUTDOWN.
 * *probes limits the probes of all the calls that share it.
 */
void resil_msg_watch_roce(struct fid_ep *ep,
			  const struct resil_mtu_sample *sample,
			  unsigned int *probes);

#endif
