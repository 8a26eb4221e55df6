/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Every data transfer call of an endpoint, for the layers that treat them all
 * alike.  Each line is X(table, call, peer, parameters, arguments), with the
 * endpoint left out of both lists.
 */
#ifndef RESIL_XFER_H
#define RESIL_XFER_H

#include <rdma/fi_atomic.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

struct resil_xfer_ops {
	struct fi_ops_msg msg;
	struct fi_ops_tagged tagged;
	struct fi_ops_rma rma;
	struct fi_ops_atomic atomic;
};

#define RESIL_UNPACK(...) __VA_ARGS__

/* clang-format off */
#define RESIL_MSG_RECV_CALLS(X) \
	X(msg, recv, peer, \
	  (void *buf, size_t len, void *desc, fi_addr_t peer, void *context), \
	  (buf, len, desc, peer, context)) \
	X(msg, recvv, peer, \
	  (const struct iovec *iov, void **desc, size_t count, fi_addr_t peer, \
	   void *context), \
	  (iov, desc, count, peer, context)) \
	X(msg, recvmsg, msg->addr, \
	  (const struct fi_msg *msg, uint64_t flags), (msg, flags))

#define RESIL_MSG_SEND_CALLS(X) \
	X(msg, send, peer, \
	  (const void *buf, size_t len, void *desc, fi_addr_t peer, \
	   void *context), \
	  (buf, len, desc, peer, context)) \
	X(msg, sendv, peer, \
	  (const struct iovec *iov, void **desc, size_t count, fi_addr_t peer, \
	   void *context), \
	  (iov, desc, count, peer, context)) \
	X(msg, sendmsg, msg->addr, \
	  (const struct fi_msg *msg, uint64_t flags), (msg, flags)) \
	X(msg, inject, peer, \
	  (const void *buf, size_t len, fi_addr_t peer), (buf, len, peer)) \
	X(msg, senddata, peer, \
	  (const void *buf, size_t len, void *desc, uint64_t data, \
	   fi_addr_t peer, void *context), \
	  (buf, len, desc, data, peer, context)) \
	X(msg, injectdata, peer, \
	  (const void *buf, size_t len, uint64_t data, fi_addr_t peer), \
	  (buf, len, data, peer))

#define RESIL_TAGGED_RECV_CALLS(X) \
	X(tagged, recv, peer, \
	  (void *buf, size_t len, void *desc, fi_addr_t peer, uint64_t tag, \
	   uint64_t ignore, void *context), \
	  (buf, len, desc, peer, tag, ignore, context)) \
	X(tagged, recvv, peer, \
	  (const struct iovec *iov, void **desc, size_t count, fi_addr_t peer, \
	   uint64_t tag, uint64_t ignore, void *context), \
	  (iov, desc, count, peer, tag, ignore, context)) \
	X(tagged, recvmsg, msg->addr, \
	  (const struct fi_msg_tagged *msg, uint64_t flags), (msg, flags))

#define RESIL_TAGGED_SEND_CALLS(X) \
	X(tagged, send, peer, \
	  (const void *buf, size_t len, void *desc, fi_addr_t peer, \
	   uint64_t tag, void *context), \
	  (buf, len, desc, peer, tag, context)) \
	X(tagged, sendv, peer, \
	  (const struct iovec *iov, void **desc, size_t count, fi_addr_t peer, \
	   uint64_t tag, void *context), \
	  (iov, desc, count, peer, tag, context)) \
	X(tagged, sendmsg, msg->addr, \
	  (const struct fi_msg_tagged *msg, uint64_t flags), (msg, flags)) \
	X(tagged, inject, peer, \
	  (const void *buf, size_t len, fi_addr_t peer, uint64_t tag), \
	  (buf, len, peer, tag)) \
	X(tagged, senddata, peer, \
	  (const void *buf, size_t len, void *desc, uint64_t data, \
	   fi_addr_t peer, uint64_t tag, void *context), \
	  (buf, len, desc, data, peer, tag, context)) \
	X(tagged, injectdata, peer, \
	  (const void *buf, size_t len, uint64_t data, fi_addr_t peer, \
	   uint64_t tag), \
	  (buf, len, data, peer, tag))

#define RESIL_RMA_CALLS(X) \
	X(rma, read, peer, \
	  (void *buf, size_t len, void *desc, fi_addr_t peer, uint64_t addr, \
	   uint64_t key, void *context), \
	  (buf, len, desc, peer, addr, key, context)) \
	X(rma, readv, peer, \
	  (const struct iovec *iov, void **desc, size_t count, fi_addr_t peer, \
	   uint64_t addr, uint64_t key, void *context), \
	  (iov, desc, count, peer, addr, key, context)) \
	X(rma, readmsg, msg->addr, \
	  (const struct fi_msg_rma *msg, uint64_t flags), (msg, flags)) \
	X(rma, write, peer, \
	  (const void *buf, size_t len, void *desc, fi_addr_t peer, \
	   uint64_t addr, uint64_t key, void *context), \
	  (buf, len, desc, peer, addr, key, context)) \
	X(rma, writev, peer, \
	  (const struct iovec *iov, void **desc, size_t count, fi_addr_t peer, \
	   uint64_t addr, uint64_t key, void *context), \
	  (iov, desc, count, peer, addr, key, context)) \
	X(rma, writemsg, msg->addr, \
	  (const struct fi_msg_rma *msg, uint64_t flags), (msg, flags)) \
	X(rma, inject, peer, \
	  (const void *buf, size_t len, fi_addr_t peer, uint64_t addr, \
	   uint64_t key), \
	  (buf, len, peer, addr, key)) \
	X(rma, writedata, peer, \
	  (const void *buf, size_t len, void *desc, uint64_t data, \
	   fi_addr_t peer, uint64_t addr, uint64_t key, void *context), \
	  (buf, len, desc, data, peer, addr, key, context)) \
	X(rma, injectdata, peer, \
	  (const void *buf, size_t len, uint64_t data, fi_addr_t peer, \
	   uint64_t addr, uint64_t key), \
	  (buf, len, data, peer, addr, key))

#define RESIL_ATOMIC_TARGET \
	fi_addr_t peer, uint64_t addr, uint64_t key, enum fi_datatype type, \
	enum fi_op op

#define RESIL_ATOMIC_CALLS(X) \
	X(atomic, write, peer, \
	  (const void *buf, size_t count, void *desc, RESIL_ATOMIC_TARGET, \
	   void *context), \
	  (buf, count, desc, peer, addr, key, type, op, context)) \
	X(atomic, writev, peer, \
	  (const struct fi_ioc *iov, void **desc, size_t count, \
	   RESIL_ATOMIC_TARGET, void *context), \
	  (iov, desc, count, peer, addr, key, type, op, context)) \
	X(atomic, writemsg, msg->addr, \
	  (const struct fi_msg_atomic *msg, uint64_t flags), (msg, flags)) \
	X(atomic, inject, peer, \
	  (const void *buf, size_t count, RESIL_ATOMIC_TARGET), \
	  (buf, count, peer, addr, key, type, op)) \
	X(atomic, readwrite, peer, \
	  (const void *buf, size_t count, void *desc, void *result, \
	   void *result_desc, RESIL_ATOMIC_TARGET, void *context), \
	  (buf, count, desc, result, result_desc, peer, addr, key, type, op, \
	   context)) \
	X(atomic, readwritev, peer, \
	  (const struct fi_ioc *iov, void **desc, size_t count, \
	   struct fi_ioc *result, void **result_desc, size_t result_count, \
	   RESIL_ATOMIC_TARGET, void *context), \
	  (iov, desc, count, result, result_desc, result_count, peer, addr, \
	   key, type, op, context)) \
	X(atomic, readwritemsg, msg->addr, \
	  (const struct fi_msg_atomic *msg, struct fi_ioc *result, \
	   void **result_desc, size_t result_count, uint64_t flags), \
	  (msg, result, result_desc, result_count, flags)) \
	X(atomic, compwrite, peer, \
	  (const void *buf, size_t count, void *desc, const void *compare, \
	   void *compare_desc, void *result, void *result_desc, \
	   RESIL_ATOMIC_TARGET, void *context), \
	  (buf, count, desc, compare, compare_desc, result, result_desc, peer, \
	   addr, key, type, op, context)) \
	X(atomic, compwritev, peer, \
	  (const struct fi_ioc *iov, void **desc, size_t count, \
	   const struct fi_ioc *compare, void **compare_desc, \
	   size_t compare_count, struct fi_ioc *result, void **result_desc, \
	   size_t result_count, RESIL_ATOMIC_TARGET, void *context), \
	  (iov, desc, count, compare, compare_desc, compare_count, result, \
	   result_desc, result_count, peer, addr, key, type, op, context)) \
	X(atomic, compwritemsg, msg->addr, \
	  (const struct fi_msg_atomic *msg, const struct fi_ioc *compare, \
	   void **compare_desc, size_t compare_count, struct fi_ioc *result, \
	   void **result_desc, size_t result_count, uint64_t flags), \
	  (msg, compare, compare_desc, compare_count, result, result_desc, \
	   result_count, flags))
/* clang-format on */

#define RESIL_TRANSMIT_CALLS(X) \
	RESIL_MSG_SEND_CALLS(X) \
	RESIL_TAGGED_SEND_CALLS(X) RESIL_RMA_CALLS(X) RESIL_ATOMIC_CALLS(X)
#define RESIL_RECEIVE_CALLS(X) \
	RESIL_MSG_RECV_CALLS(X) RESIL_TAGGED_RECV_CALLS(X)

#endif
