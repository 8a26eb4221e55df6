/* SPDX-License-Identifier: BSD-2-Clause */
/* The data transfer calls, each of which becomes one operation. */
#include "scif.h"

/* In a post's flags: take the endpoint's own; and report nothing at all. */
#define DEFAULTS (UINT64_C(1) << 63)
#define SILENT	 (UINT64_C(1) << 62)

#define IOV(buf, len) (&(struct iovec){(void *) (buf), len})

struct post {
	/* An enum scif_frame_type; 0 for a receive. */
	uint8_t type;
	const struct iovec *iov;
	void **desc;
	size_t iov_count;
	void *context;
	uint64_t flags;
	uint64_t data;
	uint64_t addr;
	uint64_t key;
};

static int fill_op(struct scif_op *op, const struct post *post,
		   const struct scif_queue *queue)
{
	static const uint64_t kinds[] = {
		[0] = FI_MSG | FI_RECV,
		[SCIF_FRAME_SEND] = FI_MSG | FI_SEND,
		[SCIF_FRAME_WRITE] = FI_RMA | FI_WRITE,
		[SCIF_FRAME_READ] = FI_RMA | FI_READ,
	};
	uint64_t flags =
		post->flags | (post->flags & DEFAULTS ? queue->op_flags : 0);
	bool gives =
		post->type == SCIF_FRAME_SEND || post->type == SCIF_FRAME_WRITE;

	if (post->iov_count > SCIF_IOV_LIMIT)
		return -FI_EINVAL;
	if (flags & (FI_FENCE | FI_MULTI_RECV))
		return -FI_EBADFLAGS;
	for (; op->iov_count < post->iov_count; op->iov_count++) {
		op->iov[op->iov_count] = post->iov[op->iov_count];
		if (op->iov[op->iov_count].iov_len > INT64_MAX - op->len)
			return -FI_EMSGSIZE;
		op->len += op->iov[op->iov_count].iov_len;
	}
	if (gives && flags & FI_INJECT) {
		if (op->len > SCIF_INJECT_SIZE)
			return -FI_EMSGSIZE;
		scif_op_gather(op, 0, op->injected, op->len);
		op->iov[0] = (struct iovec){op->injected, op->len};
		op->iov_count = 1;
	}

	op->type = post->type;
	op->desc = post->desc && post->iov_count ? post->desc[0] : NULL;
	op->context = post->context;
	op->flags = kinds[op->type];
	op->has_data = gives && flags & FI_REMOTE_CQ_DATA;
	op->data = post->data;
	op->addr = post->addr;
	op->key = post->key;
	op->is_silent = flags & SILENT;
	op->is_reported = !op->is_silent &&
			  (!queue->is_selective || flags & FI_COMPLETION);
	/*
	 * A write may be refused, so it is not over until the peer has seen it.
	 */
	op->needs_confirming =
		(gives && flags & FI_DELIVERY_COMPLETE) ||
		(op->type == SCIF_FRAME_WRITE && (op->len || op->has_data));
	return 0;
}

static int check_state(struct scif_ep *ep, const struct scif_queue *queue)
{
	if (!queue->cq)
		return -FI_ENOCQ;
	if (queue->used == queue->size || ep->state != SCIF_EP_CONNECTED)
		scif_ep_progress(ep);

	if (ep->state == SCIF_EP_DOWN ||
	    (ep->state == SCIF_EP_DRAINING && queue == &ep->tx))
		return -FI_ENOTCONN;
	if (ep->state < SCIF_EP_CONNECTED && queue == &ep->tx)
		return -FI_EAGAIN;
	return queue->used == queue->size ? -FI_EAGAIN : 0;
}

static int enqueue(struct scif_ep *ep, const struct post *post)
{
	struct scif_queue *queue = post->type ? &ep->tx : &ep->rx;
	int ret = check_state(ep, queue);
	struct scif_op *op;

	if (ret)
		return ret;
	op = scif_op_alloc(ep->fabric);
	if (!op)
		return -FI_ENOMEM;
	ret = fill_op(op, post, queue);
	if (ret) {
		scif_op_free(ep->fabric, op);
		return ret;
	}

	queue->used++;
	if (post->type)
		DL_APPEND(ep->unwritten, op);
	else
		DL_APPEND(ep->receives, op);

	/* A message may be waiting for this very receive. */
	if (post->type || ep->taken != ep->head)
		scif_ep_progress(ep);
	/* A sleeper cannot have known of this copy, whose end wakes nobody. */
	if (ep->landing)
		scif_ep_wake_sleepers(ep);
	return 0;
}

static ssize_t submit(struct fid_ep *ep_fid, struct post post)
{
	struct scif_ep *ep = scif_ep_of(ep_fid);
	int ret;

	scif_lock(ep->fabric);
	ret = enqueue(ep, &post);
	scif_unlock(ep->fabric);
	return ret;
}

static ssize_t submit_msg(struct fid_ep *ep, uint8_t type,
			  const struct fi_msg *msg, uint64_t flags)
{
	return submit(ep,
		      (struct post){type, msg->msg_iov, msg->desc,
				    msg->iov_count, msg->context,
				    flags & ~(DEFAULTS | SILENT), msg->data});
}

static ssize_t submit_rma(struct fid_ep *ep, uint8_t type,
			  const struct fi_msg_rma *msg, uint64_t flags)
{
	if (msg->rma_iov_count != 1)
		return -FI_EINVAL;
	return submit(ep, (struct post){type, msg->msg_iov, msg->desc,
					msg->iov_count, msg->context,
					flags & ~(DEFAULTS | SILENT), msg->data,
					msg->rma_iov->addr, msg->rma_iov->key});
}

static ssize_t ep_recvv(struct fid_ep *ep, const struct iovec *iov, void **desc,
			size_t count, fi_addr_t peer, void *context)
{
	return submit(ep,
		      (struct post){0, iov, desc, count, context, DEFAULTS});
}

static ssize_t ep_recv(struct fid_ep *ep, void *buf, size_t len, void *desc,
		       fi_addr_t peer, void *context)
{
	return ep_recvv(ep, IOV(buf, len), &desc, 1, peer, context);
}

static ssize_t ep_recvmsg(struct fid_ep *ep, const struct fi_msg *msg,
			  uint64_t flags)
{
	return submit_msg(ep, 0, msg, flags);
}

static ssize_t ep_sendv(struct fid_ep *ep, const struct iovec *iov, void **desc,
			size_t count, fi_addr_t peer, void *context)
{
	return submit(ep, (struct post){SCIF_FRAME_SEND, iov, desc, count,
					context, DEFAULTS});
}

static ssize_t ep_send(struct fid_ep *ep, const void *buf, size_t len,
		       void *desc, fi_addr_t peer, void *context)
{
	return ep_sendv(ep, IOV(buf, len), &desc, 1, peer, context);
}

static ssize_t ep_sendmsg(struct fid_ep *ep, const struct fi_msg *msg,
			  uint64_t flags)
{
	return submit_msg(ep, SCIF_FRAME_SEND, msg, flags);
}

static ssize_t ep_inject(struct fid_ep *ep, const void *buf, size_t len,
			 fi_addr_t peer)
{
	return submit(ep, (struct post){SCIF_FRAME_SEND, IOV(buf, len), NULL, 1,
					NULL, FI_INJECT | SILENT});
}

static ssize_t ep_senddata(struct fid_ep *ep, const void *buf, size_t len,
			   void *desc, uint64_t data, fi_addr_t peer,
			   void *context)
{
	return submit(ep, (struct post){SCIF_FRAME_SEND, IOV(buf, len), &desc,
					1, context,
					DEFAULTS | FI_REMOTE_CQ_DATA, data});
}

static ssize_t ep_injectdata(struct fid_ep *ep, const void *buf, size_t len,
			     uint64_t data, fi_addr_t peer)
{
	return submit(ep, (struct post){SCIF_FRAME_SEND, IOV(buf, len), NULL, 1,
					NULL,
					FI_INJECT | SILENT | FI_REMOTE_CQ_DATA,
					data});
}

static ssize_t ep_readv(struct fid_ep *ep, const struct iovec *iov, void **desc,
			size_t count, fi_addr_t peer, uint64_t addr,
			uint64_t key, void *context)
{
	return submit(ep, (struct post){SCIF_FRAME_READ, iov, desc, count,
					context, DEFAULTS, 0, addr, key});
}

static ssize_t ep_read(struct fid_ep *ep, void *buf, size_t len, void *desc,
		       fi_addr_t peer, uint64_t addr, uint64_t key,
		       void *context)
{
	return ep_readv(ep, IOV(buf, len), &desc, 1, peer, addr, key, context);
}

static ssize_t ep_readmsg(struct fid_ep *ep, const struct fi_msg_rma *msg,
			  uint64_t flags)
{
	return submit_rma(ep, SCIF_FRAME_READ, msg, flags);
}

static ssize_t ep_writev(struct fid_ep *ep, const struct iovec *iov,
			 void **desc, size_t count, fi_addr_t peer,
			 uint64_t addr, uint64_t key, void *context)
{
	return submit(ep, (struct post){SCIF_FRAME_WRITE, iov, desc, count,
					context, DEFAULTS, 0, addr, key});
}

static ssize_t ep_write(struct fid_ep *ep, const void *buf, size_t len,
			void *desc, fi_addr_t peer, uint64_t addr, uint64_t key,
			void *context)
{
	return ep_writev(ep, IOV(buf, len), &desc, 1, peer, addr, key, context);
}

static ssize_t ep_writemsg(struct fid_ep *ep, const struct fi_msg_rma *msg,
			   uint64_t flags)
{
	return submit_rma(ep, SCIF_FRAME_WRITE, msg, flags);
}

static ssize_t ep_inject_write(struct fid_ep *ep, const void *buf, size_t len,
			       fi_addr_t peer, uint64_t addr, uint64_t key)
{
	return submit(ep,
		      (struct post){SCIF_FRAME_WRITE, IOV(buf, len), NULL, 1,
				    NULL, FI_INJECT | SILENT, 0, addr, key});
}

static ssize_t ep_writedata(struct fid_ep *ep, const void *buf, size_t len,
			    void *desc, uint64_t data, fi_addr_t peer,
			    uint64_t addr, uint64_t key, void *context)
{
	return submit(ep,
		      (struct post){SCIF_FRAME_WRITE, IOV(buf, len), &desc, 1,
				    context, DEFAULTS | FI_REMOTE_CQ_DATA, data,
				    addr, key});
}

static ssize_t ep_inject_writedata(struct fid_ep *ep, const void *buf,
				   size_t len, uint64_t data, fi_addr_t peer,
				   uint64_t addr, uint64_t key)
{
	return submit(ep, (struct post){SCIF_FRAME_WRITE, IOV(buf, len), NULL,
					1, NULL,
					FI_INJECT | SILENT | FI_REMOTE_CQ_DATA,
					data, addr, key});
}

struct fi_ops_msg scif_msg_ops = {
	.size = sizeof(struct fi_ops_msg),
	.recv = ep_recv,
	.recvv = ep_recvv,
	.recvmsg = ep_recvmsg,
	.send = ep_send,
	.sendv = ep_sendv,
	.sendmsg = ep_sendmsg,
	.inject = ep_inject,
	.senddata = ep_senddata,
	.injectdata = ep_injectdata,
};

struct fi_ops_rma scif_rma_ops = {
	.size = sizeof(struct fi_ops_rma),
	.read = ep_read,
	.readv = ep_readv,
	.readmsg = ep_readmsg,
	.write = ep_write,
	.writev = ep_writev,
	.writemsg = ep_writemsg,
	.inject = ep_inject_write,
	.writedata = ep_writedata,
	.injectdata = ep_inject_writedata,
};
