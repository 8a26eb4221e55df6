/* SPDX-License-Identifier: BSD-2-Clause */
/* Taking the peer's frames out of our ring. */
#include "scif.h"

enum outcome {
	TAKEN,
	/* It stays in the ring, for lack of a receive or of memory. */
	LATER,
	/* The connection is over. */
	ENDED,
};

static void note_data(struct scif_op *op, const struct scif_frame *frame)
{
	if (frame->flags & SCIF_FRAME_HAS_DATA) {
		op->flags |= FI_REMOTE_CQ_DATA;
		op->data = frame->data;
	}
}

static enum outcome take_send(struct scif_ep *ep,
			      const struct scif_frame *frame,
			      const void *payload)
{
	struct scif_op *op = ep->receives;

	if (!op)
		return LATER;
	scif_op_scatter(op, op->done, payload, frame->len);
	op->done += frame->len;
	if (frame->left)
		return TAKEN;

	note_data(op, frame);
	DL_DELETE(ep->receives, op);
	scif_op_finish(ep, op, op->done > op->len ? FI_ETRUNC : 0);
	return TAKEN;
}

static enum outcome take_write(struct scif_ep *ep,
			       const struct scif_frame *frame,
			       const void *payload)
{
	/* With the rest, so that a write is refused before any of it lands. */
	uint64_t len = frame->len + frame->left;
	void *target = scif_mr_resolve(ep->domain, frame->key, frame->addr, len,
				       FI_REMOTE_WRITE);
	struct scif_op *op;

	if (len && !target) {
		scif_ep_refuse_rma(ep, ep->taken, frame->key);
		return ENDED;
	}
	if (frame->len)
		memcpy(target, payload, frame->len);
	if (frame->left || !(frame->flags & SCIF_FRAME_HAS_DATA) || !ep->rx.cq)
		return TAKEN;

	op = scif_op_alloc(ep->fabric);
	if (!op)
		return LATER;
	op->flags = FI_RMA | FI_REMOTE_WRITE;
	op->len = op->done = ep->inbound.done + frame->len;
	note_data(op, frame);
	scif_cq_push(ep->rx.cq, op);
	return TAKEN;
}

static enum outcome take_read(struct scif_ep *ep,
			      const struct scif_frame *frame)
{
	struct scif_op *op;

	if (ep->state != SCIF_EP_CONNECTED)
		return TAKEN;
	if (ep->reply_count == SCIF_MOST_OPS) {
		scif_ep_distrust(ep, "too many reads");
		return ENDED;
	}
	/* Now too, so that nothing that follows a refused read takes effect. */
	if (frame->left && !scif_mr_resolve(ep->domain, frame->key, frame->addr,
					    frame->left, FI_REMOTE_READ)) {
		scif_ep_refuse_rma(ep, ep->taken, frame->key);
		return ENDED;
	}
	op = scif_op_alloc(ep->fabric);
	if (!op)
		return LATER;

	op->type = SCIF_FRAME_READ_REPLY;
	op->key = frame->key;
	op->addr = frame->addr;
	op->len = frame->left;
	op->begin = ep->taken;
	op->iov_count = 1;
	ep->reply_count++;
	DL_APPEND(ep->unwritten, op);
	return TAKEN;
}

static enum outcome take_reply(struct scif_ep *ep,
			       const struct scif_frame *frame,
			       const void *payload)
{
	struct scif_op *op = ep->reads;

	/* Its read has failed already. */
	if (!op && ep->state == SCIF_EP_DRAINING)
		return TAKEN;
	if (!op || frame->len + frame->left != op->len - op->done) {
		scif_ep_distrust(ep, "a reply that fits no read");
		return ENDED;
	}

	scif_op_scatter(op, op->done, payload, frame->len);
	op->done += frame->len;
	if (!frame->left) {
		DL_DELETE(ep->reads, op);
		scif_op_finish(ep, op, 0);
	}
	return TAKEN;
}

/* The header is copied first, so that the peer cannot change it later. */
static enum outcome take_frame(struct scif_ep *ep, struct scif_frame *frame)
{
	size_t ring_size = ep->conn->ring_size;
	size_t at = ep->taken & (ring_size - 1);
	const unsigned char *start = scif_ring_of(ep->conn->control) + at;

	memcpy(frame, start, sizeof(*frame));
	atomic_signal_fence(memory_order_seq_cst);
	if (!scif_frame_is_valid(
		    frame, RESIL_MIN(ring_size - at, ep->head - ep->taken),
		    &ep->inbound)) {
		scif_ep_distrust(ep, "a malformed frame");
		return ENDED;
	}

	start += sizeof(*frame) + frame->gap;
	switch (frame->type) {
	case SCIF_FRAME_SEND:
		return take_send(ep, frame, start);
	case SCIF_FRAME_WRITE:
		return take_write(ep, frame, start);
	case SCIF_FRAME_READ:
		return take_read(ep, frame);
	default:
		return take_reply(ep, frame, start);
	}
}

static int step_past(struct scif_ep *ep, const struct scif_frame *frame)
{
	bool goes_on = frame->left && frame->type != SCIF_FRAME_READ;

	ep->inbound =
		goes_on ? (struct scif_inbound){frame->type,
						ep->inbound.done + frame->len,
						frame->left} :
			  (struct scif_inbound){0};
	ep->taken += scif_frame_size(frame);

	/* No frame is over a quarter, so the peer never waits for the rest. */
	if (ep->state == SCIF_EP_CONNECTED &&
	    (frame->flags & SCIF_FRAME_CONFIRM ||
	     ep->taken - ep->told >= ep->conn->ring_size / 4))
		return scif_publish_taken(ep);
	return 0;
}

int scif_receive_progress(struct scif_ep *ep)
{
	uint64_t head = atomic_load_explicit(&ep->conn->control->head,
					     memory_order_acquire);
	struct scif_frame frame;
	int ret = 0;

	if (head < ep->head || head - ep->taken > ep->conn->ring_size) {
		scif_ep_distrust(ep, "a position outside the ring");
		return 0;
	}
	ep->head = head;
	while (!ret && ep->taken != head && take_frame(ep, &frame) == TAKEN)
		ret = step_past(ep, &frame);
	return ret;
}
