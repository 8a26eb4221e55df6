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

static int fetch(struct scif_ep *ep, const struct scif_op *op,
		 const struct scif_frame *frame)
{
	struct iovec piece;
	size_t at;
	int ret = 0;

	for (at = 0; !ret && at < frame->len; at += piece.iov_len) {
		piece = scif_op_piece(op, op->done + at);
		if (!piece.iov_len)
			break;
		piece.iov_len = RESIL_MIN(piece.iov_len, frame->len - at);
		ret = scif_pane_fetch(ep, op->desc, piece,
				      frame->window + (int64_t) at);
	}
	return ret;
}

/* What does not fit the operation's buffers is dropped, but counted. */
static enum outcome fill(struct scif_ep *ep, struct scif_op *op,
			 const struct scif_frame *frame, const void *payload)
{
	int ret = 0;

	if (!(frame->flags & SCIF_FRAME_LENT))
		scif_op_scatter(op, op->done, payload, frame->len);
	else if (ep->state == SCIF_EP_CONNECTED)
		ret = fetch(ep, op, frame);
	else
		ret = -ECONNRESET;
	op->done += frame->len;

	if (ret)
		scif_ep_fetch_failed(ep, ret);
	return ret ? ENDED : TAKEN;
}

static enum outcome take_send(struct scif_ep *ep,
			      const struct scif_frame *frame,
			      const void *payload)
{
	struct scif_op *op = ep->receives;

	if (!op)
		return LATER;
	if (fill(ep, op, frame, payload) == ENDED)
		return ENDED;
	if (frame->left)
		return TAKEN;

	note_data(op, frame);
	DL_DELETE(ep->receives, op);
	scif_op_finish(ep, op, op->done > op->len ? FI_ETRUNC : 0);
	return TAKEN;
}

/* An operation on all that is left, so that RMA is refused before it begins. */
static enum outcome admit(struct scif_ep *ep, const struct scif_frame *frame,
			  uint64_t access, struct scif_op **result)
{
	struct scif_op *op = scif_op_alloc(ep->fabric);

	if (!op)
		return LATER;
	op->key = frame->key;
	op->addr = frame->addr;
	op->len = frame->len + frame->left;
	if (!scif_mr_resolve(ep->domain, op, access)) {
		scif_op_free(ep->fabric, op);
		scif_ep_refuse_rma(ep, ep->taken, frame->key);
		return ENDED;
	}
	*result = op;
	return TAKEN;
}

static enum outcome take_write(struct scif_ep *ep,
			       const struct scif_frame *frame,
			       const void *payload)
{
	struct scif_op *op;
	enum outcome outcome = admit(ep, frame, FI_REMOTE_WRITE, &op);

	if (outcome != TAKEN)
		return outcome;
	outcome = fill(ep, op, frame, payload);
	if (outcome != TAKEN || frame->left ||
	    !(frame->flags & SCIF_FRAME_HAS_DATA) || !ep->rx.cq) {
		scif_op_free(ep->fabric, op);
		return outcome;
	}

	op->flags = FI_RMA | FI_REMOTE_WRITE;
	op->len = op->done = ep->inbound.done + frame->len;
	note_data(op, frame);
	scif_cq_push(ep->rx.cq, op);
	return TAKEN;
}

static enum outcome take_read(struct scif_ep *ep,
			      const struct scif_frame *frame)
{
	enum outcome outcome;
	struct scif_op *op;

	if (ep->state != SCIF_EP_CONNECTED)
		return TAKEN;
	if (ep->reply_count == SCIF_MOST_OPS) {
		scif_ep_distrust(ep, "too many reads");
		return ENDED;
	}
	outcome = admit(ep, frame, FI_REMOTE_READ, &op);
	if (outcome != TAKEN)
		return outcome;

	op->type = SCIF_FRAME_READ_REPLY;
	op->begin = ep->taken;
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

	if (fill(ep, op, frame, payload) == ENDED)
		return ENDED;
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
