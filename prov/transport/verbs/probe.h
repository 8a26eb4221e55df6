/* SPDX-License-Identifier: BSD-2-Clause */
/* Questions to a peer's host through rdma_cm, none of which blocks. */
#ifndef RESIL_VERBS_PROBE_H
#define RESIL_VERBS_PROBE_H

#include "resil_backend.h"

int resil_verbs_resolve(struct resil_probe **probe,
			const struct resil_route *route);
enum resil_pulse resil_verbs_pulse(struct resil_wire *wire,
				   struct fid_ep *lower,
				   const struct resil_route *route);
void resil_verbs_probe_free(struct resil_probe *probe);

#endif
