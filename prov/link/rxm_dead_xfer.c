/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The calls that rxm makes on a connection that is being wound down.  What is
 * new waits for the next connection.  What goes on with something older is
 * taken and completed, since rxm leaks or loses whatever is refused.
 */
#include "loss.h"
#include "rxm_conn.h"
#include "xfer.h"

/* A connection that lingers cannot be made again from this side. */
static ssize_t refuse(const struct resil_ep *ep)
{
	return ep->loss && ep->loss->step == RESIL_WIND_LINGER ? -FI_ENOTCONN :
								 -FI_EAGAIN;
}

#define DEFINE(table, call, peer, params, args)                   \
	static ssize_t dead_##table##_##call(struct fid_ep *ep,   \
					     RESIL_UNPACK params) \
	{                                                         \
		return refuse(resil_ep_of(ep));                   \
	}
#define ENTRY(table, call, ...) .call = dead_##table##_##call,

RESIL_RECEIVE_CALLS(DEFINE)
RESIL_TRANSMIT_CALLS(DEFINE)

static struct resil_xfer_ops ops = RESIL_XFER_OPS(ENTRY);

static ssize_t fail_send(struct resil_ep *ep, const struct fi_msg *msg)
{

	return resil_cq_make_up(ep->tx_cq, msg->context, FI_MSG | FI_SEND,
				FI_ECONNRESET);
}

static ssize_t take_sendmsg(struct fid_ep *ep, const struct fi_msg *msg,
			    uint64_t flags)
{
	if (rxm_is_new(rxm_role_of(msg->msg_iov->iov_base)))
		return refuse(resil_ep_of(ep));
	return resil_rxm_send_other(resil_ep_of(ep), msg, fail_send);
}

static ssize_t take_send(struct fid_ep *ep, const void *buf, size_t len,
			 void *desc, fi_addr_t peer, void *context)
{
	return take_sendmsg(ep,
			    &(struct fi_msg){&(struct iovec){(void *) buf, len},
					     &desc, 1, peer, context},
			    0);
}

static ssize_t take_inject(struct fid_ep *ep, const void *buf, size_t len,
			   fi_addr_t peer)
{
	return rxm_is_new(rxm_role_of(buf)) ? refuse(resil_ep_of(ep)) : 0;
}

static ssize_t take_recv(struct fid_ep *ep, void *buf, size_t len, void *desc,
			 fi_addr_t peer, void *context)
{
	return resil_cq_make_up(resil_ep_of(ep)->rx_cq, context,
				FI_MSG | FI_RECV, FI_ECANCELED);
}

/* rxm uses these two for its long messages alone. */
static ssize_t take_readv(struct fid_ep *ep, const struct iovec *iov,
			  void **desc, size_t count, fi_addr_t peer,
			  uint64_t addr, uint64_t key, void *context)
{
	ssize_t ret =
		resil_rxm_before_read(resil_ep_of(ep), iov, count, context);

	return ret > 0 ? -FI_ENOTCONN : ret;
}

/* The word that follows the write fails the send. */
static ssize_t take_writev(struct fid_ep *ep, const struct iovec *iov,
			   void **desc, size_t count, fi_addr_t peer,
			   uint64_t addr, uint64_t key, void *context)
{
	return resil_cq_make_up(resil_ep_of(ep)->tx_cq, context,
				FI_RMA | FI_WRITE, 0);
}

static void fill_ops(void)
{
	ops.msg.recv = take_recv;
	ops.msg.send = take_send;
	ops.msg.sendmsg = take_sendmsg;
	ops.msg.inject = take_inject;
	ops.rma.readv = take_readv;
	ops.rma.writev = take_writev;
}

void resil_rxm_take_dead_xfers(struct resil_ep *ep)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	(void) pthread_once(&once, fill_ops);
	ep->ep.msg = &ops.msg;
	ep->ep.tagged = &ops.tagged;
	ep->ep.rma = &ops.rma;
}
