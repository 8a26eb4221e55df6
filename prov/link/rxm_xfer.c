/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The data path under rxm.  An eager packet costs one look at its type; any
 * other is shown to rxm_send.c.  Only rxm's own headers are read.
 */
#include "resil_tap.h"
#include "rxm_conn.h"
#include "xfer.h"

struct fi_ops_msg resil_rxm_msg_ops;
struct fi_ops_rma resil_rxm_rma_ops;
static struct fi_ops_cq cq_ops, placing_cq_ops;

static ssize_t rxm_recv(struct fid_ep *ep, void *buf, size_t len, void *desc,
			fi_addr_t peer, void *context)
{
	resil_rxm_learn_offset(&resil_rxm_rx_offset, buf, context);
	return fi_recv(resil_ep_of(ep)->lower, buf, len, desc, peer, context);
}

static ssize_t post_send(struct resil_ep *ep, const struct fi_msg *msg)
{
	return fi_sendv(ep->lower, msg->msg_iov, msg->desc, msg->iov_count, 0,
			msg->context);
}

static RESIL_SLOW_PATH ssize_t send_other(struct fid_ep *ep, const void *buf,
					  size_t len, void *desc,
					  fi_addr_t peer, void *context)
{
	return resil_rxm_send_other(
		resil_ep_of(ep),
		&(struct fi_msg){&(struct iovec){(void *) buf, len}, &desc, 1,
				 peer, context},
		post_send);
}

static ssize_t rxm_send(struct fid_ep *ep, const void *buf, size_t len,
			void *desc, fi_addr_t peer, void *context)
{
	if (!rxm_is_eager(buf))
		return send_other(ep, buf, len, desc, peer, context);
	return fi_send(resil_ep_of(ep)->lower, buf, len, desc, peer, context);
}

static RESIL_SLOW_PATH ssize_t inject_other(struct fid_ep *ep, const void *buf,
					    size_t len, fi_addr_t peer)
{
	return resil_rxm_insist(
		resil_ep_of(ep),
		fi_inject(resil_ep_of(ep)->lower, buf, len, peer));
}

/* Apart from messages, only short replies to atomics are injected. */
static ssize_t rxm_inject(struct fid_ep *ep, const void *buf, size_t len,
			  fi_addr_t peer)
{
	if (!rxm_is_eager(buf))
		return inject_other(ep, buf, len, peer);
	return fi_inject(resil_ep_of(ep)->lower, buf, len, peer);
}

/* Longer replies to atomics, and credits that had to wait. */
static ssize_t rxm_sendmsg(struct fid_ep *ep, const struct fi_msg *msg,
			   uint64_t flags)
{
	resil_rxm_learn_offset(&resil_rxm_tx_offset, msg->msg_iov->iov_base,
			       msg->context);
	return resil_rxm_insist(resil_ep_of(ep),
				fi_sendmsg(resil_ep_of(ep)->lower, msg, flags));
}

static ssize_t rxm_readv(struct fid_ep *ep, const struct iovec *iov,
			 void **desc, size_t count, fi_addr_t peer,
			 uint64_t addr, uint64_t key, void *context)
{
	ssize_t ret =
		resil_rxm_before_read(resil_ep_of(ep), iov, count, context);

	if (ret <= 0)
		return ret;
	return resil_rxm_insist(resil_ep_of(ep),
				fi_readv(resil_ep_of(ep)->lower, iov, desc,
					 count, peer, addr, key, context));
}

static inline ssize_t read_cq(struct fid_cq *cq_fid, void *buf, size_t count,
			      bool places_early)
{
	struct resil_cq *cq = resil_cq_of(cq_fid);
	const struct fi_cq_data_entry *entry = buf, *end;
	struct rxm_packet *packet;
	ssize_t ret;

	if (RESIL_UNLIKELY(
		    atomic_load_explicit(&cq->attention, memory_order_relaxed)))
		return resil_cq_read_slow(cq, buf, count);

	ret = cq->read_first(cq->first.lower, buf, count);
	if (ret <= 0)
		return RESIL_LIKELY(ret != -FI_EAVAIL) ?
			       ret :
			       resil_cq_read_rest(cq, buf, count, ret);

	for (end = entry + ret; entry < end; entry++) {
		if (!(entry->flags & FI_RECV))
			continue;
		packet = resil_rxm_received(entry->op_context);
		if (!rxm_is_eager(packet))
			return resil_cq_read_rest(cq, buf, count, ret);
		if (places_early)
			packet->segment_number = 0;
	}
	return ret;
}

static ssize_t rxm_cq_read(struct fid_cq *cq_fid, void *buf, size_t count)
{
	return read_cq(cq_fid, buf, count, false);
}

static ssize_t placing_cq_read(struct fid_cq *cq_fid, void *buf, size_t count)
{
	return read_cq(cq_fid, buf, count, true);
}

static void fill_ops(void)
{
	resil_rxm_msg_ops = resil_pass_ops.msg;
	resil_rxm_msg_ops.recv = rxm_recv;
	resil_rxm_msg_ops.send = rxm_send;
	resil_rxm_msg_ops.inject = rxm_inject;
	resil_rxm_msg_ops.sendmsg = rxm_sendmsg;
	resil_rxm_rma_ops = resil_pass_ops.rma;
	resil_rxm_rma_ops.readv = rxm_readv;
	cq_ops = placing_cq_ops = *resil_cq_ops;
	cq_ops.read = rxm_cq_read;
	placing_cq_ops.read = placing_cq_read;
}

void resil_rxm_ops_init(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	(void) pthread_once(&once, fill_ops);
}

struct fi_ops_cq *resil_rxm_cq_ops(const struct resil_domain *domain)
{
	return domain->places_early ? &placing_cq_ops : &cq_ops;
}

/* The same function for every domain. */
static resil_place_fn *_Atomic rxms_place;

/* Marks the packet until it is whole, in a field that rxm has no use for then.
 */
static ssize_t place(void **context, struct iovec *iov, size_t *count)
{
	resil_rxm_received(*context)->segment_number = RXM_PLACED;
	return atomic_load_explicit(&rxms_place,
				    memory_order_relaxed)(context, iov, count);
}

int resil_rxm_watch_placing(struct resil_domain *domain, uint64_t flags,
			    const struct resil_ops_placing *rxms, void *context)
{
	static struct resil_ops_placing ops = {sizeof(ops), place};
	int ret;

	rxms_place = rxms->place;
	ret = resil_forward_ops_set(&domain->domain.fid, RESIL_OPS_PLACING,
				    flags, &ops, context);
	domain->places_early = !ret;
	return ret;
}

struct srx_tap {
	struct resil_tap tap;
	RESIL_TABLE(fi_ops_msg) msg;
	struct fi_ops_msg *lower_msg;
};

/* One receive is enough to learn from; the rest go straight to the backend. */
static ssize_t srx_first_recv(struct fid_ep *srx, void *buf, size_t len,
			      void *desc, fi_addr_t peer, void *context)
{
	struct srx_tap *tap = resil_tap_of(&srx->fid);

	resil_rxm_learn_offset(&resil_rxm_rx_offset, buf, context);
	srx->msg = tap->lower_msg;
	return fi_recv(srx, buf, len, desc, peer, context);
}

int resil_rxm_tap_srx(struct fid_ep *srx)
{
	struct srx_tap *tap = calloc(1, sizeof(*tap));

	if (!tap) {
		(void) fi_close(&srx->fid);
		return -FI_ENOMEM;
	}
	resil_tap_install(&tap->tap, &srx->fid);
	tap->lower_msg = srx->msg;
	RESIL_COPY_OPS(&tap->msg, srx->msg);
	tap->msg.known.recv = srx_first_recv;
	srx->msg = &tap->msg.known;
	return 0;
}
