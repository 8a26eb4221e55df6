/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The data path of a connected endpoint: a jump to the same call below.  No
 * buffer is touched, so any kind of memory works.
 */
#include "xfer.h"

#define DEFINE(table, call, peer, params, args)                      \
	static ssize_t pass_##table##_##call(struct fid_ep *ep,      \
					     RESIL_UNPACK params)    \
	{                                                            \
		struct fid_ep *lower = resil_ep_of(ep)->lower;       \
                                                                     \
		return lower->table->call(lower, RESIL_UNPACK args); \
	}

RESIL_RECEIVE_CALLS(DEFINE)
RESIL_TRANSMIT_CALLS(DEFINE)

#define ENTRY(table, call, ...) .call = pass_##table##_##call,

struct resil_xfer_ops resil_pass_ops = RESIL_XFER_OPS(ENTRY);

/* Released, since other threads may be calling through the old tables. */
#define PUBLISH(ep, table, ops) \
	__atomic_store_n(&(ep)->ep.table, &(ops).table, __ATOMIC_RELEASE)

/* Where the backend has no table, the gate answers -FI_ENOSYS. */
#define PASS_IF_OFFERED(ep, table)                          \
	do {                                                \
		if ((ep)->lower->table)                     \
			PUBLISH(ep, table, resil_pass_ops); \
		else                                        \
			PUBLISH(ep, table, resil_gate_ops); \
	} while (0)

void resil_ep_pass_xfers(struct resil_ep *ep)
{
	PASS_IF_OFFERED(ep, msg);
	PASS_IF_OFFERED(ep, tagged);
	PASS_IF_OFFERED(ep, rma);
	PASS_IF_OFFERED(ep, atomic);
}

void resil_ep_gate_xfers(struct resil_ep *ep)
{
	PUBLISH(ep, msg, resil_gate_ops);
	PUBLISH(ep, tagged, resil_gate_ops);
	PUBLISH(ep, rma, resil_gate_ops);
	PUBLISH(ep, atomic, resil_gate_ops);
}
