/* SPDX-License-Identifier: BSD-2-Clause */
/* The sets of data transfer calls that an endpoint switches between. */
#ifndef RESIL_MSG_XFER_H
#define RESIL_MSG_XFER_H

#include "msg.h"
#include "resil_xfer.h"

extern struct resil_xfer_ops resil_pass_ops, resil_gate_ops;

int resil_atomic_writevalid(struct fid_ep *ep, enum fi_datatype type,
			    enum fi_op op, size_t *count);
int resil_atomic_readwritevalid(struct fid_ep *ep, enum fi_datatype type,
				enum fi_op op, size_t *count);
int resil_atomic_compwritevalid(struct fid_ep *ep, enum fi_datatype type,
				enum fi_op op, size_t *count);

/* clang-format off */
#define RESIL_XFER_OPS(ENTRY) { \
	.msg = { \
		.size = sizeof(struct fi_ops_msg), \
		RESIL_MSG_RECV_CALLS(ENTRY) \
		RESIL_MSG_SEND_CALLS(ENTRY) \
	}, \
	.tagged = { \
		.size = sizeof(struct fi_ops_tagged), \
		RESIL_TAGGED_RECV_CALLS(ENTRY) \
		RESIL_TAGGED_SEND_CALLS(ENTRY) \
	}, \
	.rma = { \
		.size = sizeof(struct fi_ops_rma), \
		RESIL_RMA_CALLS(ENTRY) \
	}, \
	.atomic = { \
		.size = sizeof(struct fi_ops_atomic), \
		RESIL_ATOMIC_CALLS(ENTRY) \
		.writevalid = resil_atomic_writevalid, \
		.readwritevalid = resil_atomic_readwritevalid, \
		.compwritevalid = resil_atomic_compwritevalid, \
	}, \
}
/* clang-format on */

#endif
