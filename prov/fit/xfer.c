/* SPDX-License-Identifier: BSD-2-Clause */
/* The calls that rxm makes, on a connection with a limited rank at either end.
 */
#include "../link/xfer.h"
#include "fit.h"

/* An unlimited resil peer says hello as soon as it has connected. */
#define HELLO_TIME (2 * RESIL_SEC)

static struct resil_fit_conn *conn_of(struct fid_ep *ep)
{
	return resil_ep_of(ep)->fit;
}

static uint64_t soft_bytes_offered(const struct rxm_packet *packet, size_t len)
{
	const struct rxm_rndv_header *header = rxm_offered(packet, len);
	uint64_t bytes = 0;
	size_t i;

	for (i = 0; header && i < header->count; i++) {
		if (resil_is_soft_key(header->iov[i].key))
			bytes += header->iov[i].len;
	}
	return bytes;
}

/* The peer may be waiting for this message before it takes the earlier ones. */
static bool may_wait_for_room(struct resil_fit_conn *conn)
{
	const struct resil_eq *eq = conn->ep->eq;

	if (!conn->waiting_since || conn->steps_seen != eq->send_steps) {
		conn->waiting_since = resil_now();
		conn->steps_seen = eq->send_steps;
	}
	return eq->open_sends && resil_now() - conn->waiting_since <
					 resil_settings()->retry.timeout;
}

/* A peer without resil cannot ask for pieces. */
static ssize_t check_offer(struct resil_fit_conn *conn, const void *packet,
			   size_t len)
{
	uint64_t bytes;

	if (conn->kind == RESIL_PEER_RESIL)
		return 0;
	bytes = soft_bytes_offered(packet, len);
	if (!bytes)
		return 0;

	if (conn->kind == RESIL_PEER_UNKNOWN) {
		if (!conn->wondering_since)
			conn->wondering_since = resil_now();
		if (resil_now() - conn->wondering_since < HELLO_TIME)
			return -FI_EAGAIN;
	}
	/* rxm registers it anew for the next try, when others have finished. */
	if (bytes <= resil_budget()->whole && may_wait_for_room(conn))
		return -FI_EAGAIN;

	resil_report_beyond_plain(RESIL_MEMLOCK_EXHAUSTED, bytes);
	return -FI_ENOMEM;
}

static ssize_t admit(struct resil_fit_conn *conn, const void *packet,
		     size_t len)
{
	return conn->pieces.step ? -FI_EAGAIN : check_offer(conn, packet, len);
}

static ssize_t post_with(struct resil_ep *ep, const struct fi_msg *msg,
			 uint64_t flags)
{
	const struct iovec *packet = msg->msg_iov;
	ssize_t ret = admit(ep->fit, packet->iov_base, packet->iov_len);

	if (ret)
		return ret;
	return ep->domain->fit ?
		       resil_slots_send(ep->fit, packet, msg->iov_count,
					msg->context) :
		       fi_sendmsg(ep->lower, msg, flags);
}

static ssize_t post(struct resil_ep *ep, const struct fi_msg *msg)
{
	return post_with(ep, msg, FI_COMPLETION);
}

static ssize_t fit_sendmsg(struct fid_ep *ep, const struct fi_msg *msg,
			   uint64_t flags)
{
	resil_rxm_learn_offset(&resil_rxm_tx_offset, msg->msg_iov->iov_base,
			       msg->context);
	return resil_rxm_insist(resil_ep_of(ep),
				post_with(resil_ep_of(ep), msg, flags));
}

static ssize_t fit_sendv(struct fid_ep *ep, const struct iovec *iov,
			 void **desc, size_t count, fi_addr_t peer,
			 void *context)
{
	struct fi_msg msg = {iov, desc, count, peer, context};

	return rxm_is_eager(iov->iov_base) ?
		       post(resil_ep_of(ep), &msg) :
		       resil_rxm_send_other(resil_ep_of(ep), &msg, post);
}

static ssize_t fit_send(struct fid_ep *ep, const void *buf, size_t len,
			void *desc, fi_addr_t peer, void *context)
{
	return fit_sendv(ep, &(struct iovec){(void *) buf, len}, &desc, 1, peer,
			 context);
}

static ssize_t fit_inject(struct fid_ep *ep, const void *buf, size_t len,
			  fi_addr_t peer)
{
	ssize_t ret = admit(conn_of(ep), buf, len);

	return ret ? ret : resil_rxm_msg_ops.inject(ep, buf, len, peer);
}

/* Leaves out empty entries, and finds the backend's descriptors.  False if one
 * is missing. */
static bool translate(const struct resil_fit_conn *conn,
		      const struct fi_msg_rma *msg, struct iovec *iov,
		      void **desc, size_t *count)
{
	const struct resil_region *region;
	bool pinned = true;
	size_t i;

	for (i = *count = 0; i < msg->iov_count; i++) {
		if (!msg->msg_iov[i].iov_len)
			continue;
		iov[*count] = msg->msg_iov[i];
		region = desc[*count] = msg->desc ? msg->desc[i] : NULL;
		if (conn->ep->domain->fit)
			desc[*count] = region && region->pin.mr ?
					       fi_mr_desc(region->pin.mr) :
					       NULL;
		pinned &= desc[(*count)++] != NULL;
	}
	return pinned;
}

/* FI_COMPLETION is set unless the call is an inject, which has none. */
static ssize_t transfer(struct fid_ep *ep, const struct fi_msg_rma *msg,
			uint64_t flags, bool writes)
{
	struct resil_fit_conn *conn = conn_of(ep);
	struct fi_msg_rma direct = *msg;
	struct iovec iov[RESIL_FIT_IOV_LIMIT];
	void *desc[RESIL_FIT_IOV_LIMIT];
	size_t len = 0, i;
	bool pinned;

	if (!conn->greeted || conn->pieces.step)
		return -FI_EAGAIN;
	if (msg->iov_count > RESIL_FIT_IOV_LIMIT || msg->rma_iov_count != 1)
		return -FI_EINVAL;

	for (i = 0; i < msg->iov_count; i++)
		len += msg->msg_iov[i].iov_len;
	pinned = translate(conn, msg, iov, desc, &direct.iov_count);
	if (len &&
	    ((!pinned && !(flags & FI_INJECT)) ||
	     (conn->peer_limited && resil_is_soft_key(msg->rma_iov->key))))
		return resil_pieces_start(conn, msg, flags, writes);

	direct.msg_iov = iov;
	/* verbs follows the descriptors of a write even if it is inline. */
	direct.desc = !writes || pinned ? desc : NULL;
	if (writes && !len)
		resil_rma_make_empty(&direct);
	if (flags & FI_COMPLETION)
		return writes ? fi_writemsg(conn->ep->lower, &direct, flags) :
				fi_readmsg(conn->ep->lower, &direct, flags);
	if (flags & FI_REMOTE_CQ_DATA)
		return fi_inject_writedata(
			conn->ep->lower, msg->msg_iov->iov_base, len, msg->data,
			0, msg->rma_iov->addr, msg->rma_iov->key);
	return fi_inject_write(conn->ep->lower, msg->msg_iov->iov_base, len, 0,
			       msg->rma_iov->addr, msg->rma_iov->key);
}

static ssize_t fit_readmsg(struct fid_ep *ep, const struct fi_msg_rma *msg,
			   uint64_t flags)
{
	return transfer(ep, msg, (flags & ~FI_INJECT) | FI_COMPLETION, false);
}

static ssize_t fit_writemsg(struct fid_ep *ep, const struct fi_msg_rma *msg,
			    uint64_t flags)
{
	return transfer(ep, msg, flags | FI_COMPLETION, true);
}

static ssize_t fit_readv(struct fid_ep *ep, const struct iovec *iov,
			 void **desc, size_t count, fi_addr_t peer,
			 uint64_t addr, uint64_t key, void *context)
{
	struct fi_rma_iov remote = {addr, 0, key};
	struct fi_msg_rma msg = {iov, desc, count, peer, &remote, 1, context};
	ssize_t ret =
		resil_rxm_before_read(resil_ep_of(ep), iov, count, context);

	return ret <= 0 ? ret :
			  resil_rxm_insist(resil_ep_of(ep),
					   fit_readmsg(ep, &msg, 0));
}

static ssize_t fit_writev(struct fid_ep *ep, const struct iovec *iov,
			  void **desc, size_t count, fi_addr_t peer,
			  uint64_t addr, uint64_t key, void *context)
{
	struct fi_rma_iov remote = {addr, 0, key};

	return fit_writemsg(ep,
			    &(struct fi_msg_rma){iov, desc, count, peer,
						 &remote, 1, context},
			    0);
}

static ssize_t inject_write(struct fid_ep *ep, struct iovec iov,
			    struct fi_rma_iov remote, uint64_t data,
			    uint64_t flags)
{
	return transfer(
		ep,
		&(struct fi_msg_rma){&iov, NULL, 1, 0, &remote, 1, NULL, data},
		flags | FI_INJECT, true);
}

static ssize_t fit_inject_write(struct fid_ep *ep, const void *buf, size_t len,
				fi_addr_t peer, uint64_t addr, uint64_t key)
{
	return inject_write(ep, (struct iovec){(void *) buf, len},
			    (struct fi_rma_iov){addr, len, key}, 0, 0);
}

static ssize_t fit_inject_writedata(struct fid_ep *ep, const void *buf,
				    size_t len, uint64_t data, fi_addr_t peer,
				    uint64_t addr, uint64_t key)
{
	return inject_write(ep, (struct iovec){(void *) buf, len},
			    (struct fi_rma_iov){addr, len, key}, data,
			    FI_REMOTE_CQ_DATA);
}

/* rxm uses the remaining calls only over tcp. */
#define REFUSE(table, call, peer, params, args)                 \
	static ssize_t no_##table##_##call(struct fid_ep *ep,   \
					   RESIL_UNPACK params) \
	{                                                       \
		return -FI_ENOSYS;                              \
	}
#define ENTRY(table, call, ...) .call = no_##table##_##call,

RESIL_MSG_SEND_CALLS(REFUSE)
RESIL_RMA_CALLS(REFUSE)

static struct fi_ops_msg msg_ops = {sizeof(msg_ops),
				    RESIL_MSG_SEND_CALLS(ENTRY)};
static struct fi_ops_rma rma_ops = {sizeof(rma_ops), RESIL_RMA_CALLS(ENTRY)};

static void fill_ops(void)
{
	msg_ops.recv = resil_rxm_msg_ops.recv;
	msg_ops.recvv = resil_rxm_msg_ops.recvv;
	msg_ops.recvmsg = resil_rxm_msg_ops.recvmsg;
	msg_ops.send = fit_send;
	msg_ops.sendv = fit_sendv;
	msg_ops.sendmsg = fit_sendmsg;
	msg_ops.inject = fit_inject;
	rma_ops.readv = fit_readv;
	rma_ops.readmsg = fit_readmsg;
	rma_ops.writev = fit_writev;
	rma_ops.writemsg = fit_writemsg;
	rma_ops.inject = fit_inject_write;
	rma_ops.injectdata = fit_inject_writedata;
}

void resil_fit_take_xfers(struct resil_ep *ep)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	(void) pthread_once(&once, fill_ops);
	__atomic_store_n(&ep->ep.msg, &msg_ops, __ATOMIC_RELEASE);
	__atomic_store_n(&ep->ep.rma, &rma_ops, __ATOMIC_RELEASE);
}
