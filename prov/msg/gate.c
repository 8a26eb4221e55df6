/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The data path until the connection is made.  A thread may still come in here
 * just after, so each call checks, and then goes on below.
 */
#include "replay.h"
#include "xfer.h"

/* Hold fabric->lock.  0 if the lower endpoint is there to stay. */
static ssize_t refusal(const struct resil_ep *ep)
{
	if (ep->lower && !ep->replay)
		return 0;

	switch (ep->state) {
	case RESIL_EP_IDLE:
		return -FI_EOPBADSTATE;
	case RESIL_EP_WAITING:
	case RESIL_EP_CONNECTING:
		return -FI_EAGAIN;
	default:
		return -FI_ENOTCONN;
	}
}

static ssize_t admit_send(struct resil_ep *ep)
{
	ssize_t ret;

	resil_lock(ep->domain->fabric);
	/* For a program that spins on its first send. */
	if (ep->dial && ep->replay)
		(void) resil_eq_pump(ep->eq);
	ret = refusal(ep);
	resil_unlock(ep->domain->fabric);
	return ret;
}

#define DEFINE_SEND(table, call, peer, params, args)                         \
	static ssize_t gate_##table##_##call(struct fid_ep *ep_fid,          \
					     RESIL_UNPACK params)            \
	{                                                                    \
		struct resil_ep *ep = resil_ep_of(ep_fid);                   \
		ssize_t ret = admit_send(ep);                                \
                                                                             \
		if (ret || !ep->lower->table)                                \
			return ret ? ret : -FI_ENOSYS;                       \
		return ep->lower->table->call(ep->lower, RESIL_UNPACK args); \
	}

RESIL_TRANSMIT_CALLS(DEFINE_SEND)

/* Positive if the receive is to go to the lower endpoint after all. */
static ssize_t hold(struct resil_ep *ep, bool tagged,
		    const struct fi_msg_tagged *msg, const uint64_t *flags)
{
	ssize_t ret;

	resil_lock(ep->domain->fabric);
	if (!refusal(ep))
		ret = tagged && !ep->lower->tagged ? -FI_ENOSYS : 1;
	else if (ep->state == RESIL_EP_DOWN)
		ret = -FI_ENOTCONN;
	else if (ep->srx)
		ret = -FI_ENOSYS;
	else
		ret = resil_replay_hold(ep, tagged, msg, flags);
	resil_unlock(ep->domain->fabric);
	return ret;
}

static ssize_t gate_msg_recvv(struct fid_ep *ep, const struct iovec *iov,
			      void **desc, size_t count, fi_addr_t peer,
			      void *context)
{
	struct fi_msg_tagged msg = {iov, desc, count, peer, .context = context};
	ssize_t ret = hold(resil_ep_of(ep), false, &msg, NULL);

	return ret <= 0 ? ret :
			  fi_recvv(resil_ep_of(ep)->lower, iov, desc, count,
				   peer, context);
}

static ssize_t gate_msg_recv(struct fid_ep *ep, void *buf, size_t len,
			     void *desc, fi_addr_t peer, void *context)
{
	return gate_msg_recvv(ep, &(struct iovec){buf, len}, &desc, 1, peer,
			      context);
}

static ssize_t gate_msg_recvmsg(struct fid_ep *ep, const struct fi_msg *msg,
				uint64_t flags)
{
	struct fi_msg_tagged copy = {msg->msg_iov, msg->desc, msg->iov_count,
				     msg->addr, .context = msg->context};
	ssize_t ret = hold(resil_ep_of(ep), false, &copy, &flags);

	return ret <= 0 ? ret : fi_recvmsg(resil_ep_of(ep)->lower, msg, flags);
}

static ssize_t gate_tagged_recvv(struct fid_ep *ep, const struct iovec *iov,
				 void **desc, size_t count, fi_addr_t peer,
				 uint64_t tag, uint64_t ignore, void *context)
{
	struct fi_msg_tagged msg = {iov, desc,	 count,	 peer,
				    tag, ignore, context};
	ssize_t ret = hold(resil_ep_of(ep), true, &msg, NULL);

	return ret <= 0 ? ret :
			  fi_trecvv(resil_ep_of(ep)->lower, iov, desc, count,
				    peer, tag, ignore, context);
}

static ssize_t gate_tagged_recv(struct fid_ep *ep, void *buf, size_t len,
				void *desc, fi_addr_t peer, uint64_t tag,
				uint64_t ignore, void *context)
{
	return gate_tagged_recvv(ep, &(struct iovec){buf, len}, &desc, 1, peer,
				 tag, ignore, context);
}

static ssize_t gate_tagged_recvmsg(struct fid_ep *ep,
				   const struct fi_msg_tagged *msg,
				   uint64_t flags)
{
	ssize_t ret = hold(resil_ep_of(ep), true, msg, &flags);

	return ret <= 0 ? ret : fi_trecvmsg(resil_ep_of(ep)->lower, msg, flags);
}

/* Without a lower endpoint, the domain can still say what it supports. */
static int ask_domain(struct resil_ep *ep, enum fi_datatype type, enum fi_op op,
		      size_t *count, uint64_t kind)
{
	struct fi_atomic_attr attr;
	int ret = fi_query_atomic(ep->domain->lower, type, op, &attr, kind);

	if (!ret)
		*count = attr.count;
	return ret;
}

#define DEFINE_VALID(call, kind)                                              \
	int resil_atomic_##call(struct fid_ep *ep_fid, enum fi_datatype type, \
				enum fi_op op, size_t *count)                 \
	{                                                                     \
		struct resil_ep *ep = resil_ep_of(ep_fid);                    \
		int ret;                                                      \
                                                                              \
		resil_lock(ep->domain->fabric);                               \
		if (ep->lower && ep->lower->atomic)                           \
			ret = ep->lower->atomic->call(ep->lower, type, op,    \
						      count);                 \
		else                                                          \
			ret = ask_domain(ep, type, op, count, kind);          \
		resil_unlock(ep->domain->fabric);                             \
		return ret;                                                   \
	}

DEFINE_VALID(writevalid, 0)
DEFINE_VALID(readwritevalid, FI_FETCH_ATOMIC)
DEFINE_VALID(compwritevalid, FI_COMPARE_ATOMIC)

#define ENTRY(table, call, ...) .call = gate_##table##_##call,

struct resil_xfer_ops resil_gate_ops = RESIL_XFER_OPS(ENTRY);
