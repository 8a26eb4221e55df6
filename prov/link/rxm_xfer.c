/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The data path under rxm.  An eager packet costs one look at its type; any
 * other is shown to rxm_conn.c.  Only rxm's own headers are read.
 */
#include "resil_tap.h"
#include "rxm_conn.h"
#include "xfer.h"

struct fi_ops_msg resil_rxm_msg_ops;
struct fi_ops_cq resil_rxm_cq_ops;

static ssize_t rxm_recv(struct fid_ep *ep, void *buf, size_t len, void *desc,
			fi_addr_t peer, void *context)
{
	resil_rxm_learn_offset(buf, context);
	return fi_recv(resil_ep_of(ep)->lower, buf, len, desc, peer, context);
}

static bool is_eager(const void *packet)
{
	return RESIL_LIKELY(((const struct rxm_packet *) packet)->type ==
			    RXM_EAGER);
}

static RESIL_SLOW_PATH ssize_t send_other(struct fid_ep *ep, const void *buf,
					  size_t len, void *desc,
					  fi_addr_t peer, void *context)
{
	ssize_t ret =
		fi_send(resil_ep_of(ep)->lower, buf, len, desc, peer, context);

	if (!ret)
		resil_rxm_sent(resil_ep_of(ep), buf);
	return ret;
}

static ssize_t rxm_send(struct fid_ep *ep, const void *buf, size_t len,
			void *desc, fi_addr_t peer, void *context)
{
	if (!is_eager(buf))
		return send_other(ep, buf, len, desc, peer, context);
	return fi_send(resil_ep_of(ep)->lower, buf, len, desc, peer, context);
}

static RESIL_SLOW_PATH ssize_t inject_other(struct fid_ep *ep, const void *buf,
					    size_t len, fi_addr_t peer)
{
	ssize_t ret = fi_inject(resil_ep_of(ep)->lower, buf, len, peer);

	if (!ret)
		resil_rxm_sent(resil_ep_of(ep), buf);
	return ret;
}

static ssize_t rxm_inject(struct fid_ep *ep, const void *buf, size_t len,
			  fi_addr_t peer)
{
	if (!is_eager(buf))
		return inject_other(ep, buf, len, peer);
	return fi_inject(resil_ep_of(ep)->lower, buf, len, peer);
}

static ssize_t rxm_cq_read(struct fid_cq *cq_fid, void *buf, size_t count)
{
	struct resil_cq *cq = resil_cq_of(cq_fid);
	const struct fi_cq_data_entry *entry = buf, *end;
	ssize_t ret;

	if (RESIL_UNLIKELY(
		    atomic_load_explicit(&cq->attention, memory_order_relaxed)))
		return resil_cq_read_slow(cq, buf, count);

	ret = fi_cq_read(cq->first.lower, buf, count);
	if (ret <= 0)
		return ret;

	for (end = entry + ret; entry < end; entry++) {
		if (entry->flags & FI_RECV &&
		    !is_eager(resil_rxm_received(entry->op_context)))
			return resil_cq_read_rest(cq, buf, count, ret);
	}
	return ret;
}

static void fill_ops(void)
{
	resil_rxm_msg_ops = resil_pass_ops.msg;
	resil_rxm_msg_ops.recv = rxm_recv;
	resil_rxm_msg_ops.send = rxm_send;
	resil_rxm_msg_ops.inject = rxm_inject;
	resil_rxm_cq_ops = resil_cq_ops;
	resil_rxm_cq_ops.read = rxm_cq_read;
}

void resil_rxm_ops_init(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	(void) pthread_once(&once, fill_ops);
}

struct srx_tap {
	struct resil_tap tap;
	struct fi_ops_msg msg;
	struct fi_ops_msg *lower_msg;
};

/* One receive is enough to learn from; the rest go straight to the backend. */
static ssize_t srx_first_recv(struct fid_ep *srx, void *buf, size_t len,
			      void *desc, fi_addr_t peer, void *context)
{
	struct srx_tap *tap = resil_tap_of(&srx->fid);

	resil_rxm_learn_offset(buf, context);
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
	tap->msg.recv = srx_first_recv;
	srx->msg = &tap->msg;
	return 0;
}
