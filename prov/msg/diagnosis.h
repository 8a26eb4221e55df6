/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The cause of a failure to connect or to listen.  An error number has several,
 * so each is named only with evidence; without, the fix says how to get some.
 */
#ifndef RESIL_DIAGNOSIS_H
#define RESIL_DIAGNOSIS_H

#include "peer.h"

/* diagnosis.c: the finding's text is what has been observed, and may be empty.
 */
void resil_diagnose_connect(const struct resil_waiter *waiter,
			    struct resil_finding *finding);

/* diagnosis_local.c */

/* False if that error, a positive one, says nothing about the local address. */
bool resil_diagnose_bind(const struct resil_fabric *fabric,
			 const struct resil_addr *own, int err,
			 struct resil_finding *finding);
void resil_report_listen(const struct resil_fabric *fabric,
			 const struct resil_addr *own, int ret);

#endif
