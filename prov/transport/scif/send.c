/* SPDX-License-Identifier: BSD-2-Clause */
/* Writing transfers into the peer's ring, and seeing them end. */
#include "scif.h"

#define STAGE_SIZE sizeof(((struct scif_control *) NULL)->stage)

static struct scif_frame header_of(const struct scif_op *op)
{
	return (struct scif_frame){
		.type = op->type,
		.flags = op->has_data ? SCIF_FRAME_HAS_DATA : 0,
		.data = op->data,
		.key = op->key,
		.addr = op->addr + op->done,
	};
}

/*
 * Sizes a frame that carries its payload.  Returns that if it is to go by DMA.
 */
static const void *plan_frame(const struct scif_ep *ep,
			      const struct scif_op *op, struct iovec piece,
			      struct scif_frame *frame)
{
	size_t ring_size = ep->conn->peer_hello.ring_size;
	/* A quarter at a time, so that the peer copies out meanwhile. */
	size_t room = RESIL_MIN(ring_size - (ep->written & (ring_size - 1)),
				ring_size / 4);
	size_t len = op->type == SCIF_FRAME_READ ? 0 : op->len - op->done;
	bool by_dma = !ep->conn->mapped && len && piece.iov_len > STAGE_SIZE &&
		      room > STAGE_SIZE;

	if (by_dma) {
		/* DMA is fastest with both ends equally far into a line. */
		frame->gap = ((uintptr_t) piece.iov_base - sizeof(*frame)) %
			     SCIF_LINE;
		len = piece.iov_len;
	} else if (!ep->conn->mapped) {
		room = RESIL_MIN(room, STAGE_SIZE);
	}
	frame->len =
		(uint32_t) RESIL_MIN(len, room - sizeof(*frame) - frame->gap);
	return by_dma ? piece.iov_base : NULL;
}

static int put_frame(struct scif_ep *ep, const struct scif_op *op,
		     const struct scif_frame *frame, const void *by_dma)
{
	struct scif_conn *conn = ep->conn;
	size_t at = ep->written & (conn->peer_hello.ring_size - 1);
	int64_t remote = conn->peer_hello.window + SCIF_PAGE + (int64_t) at;
	unsigned char *to = conn->mapped ? scif_ring_of(conn->mapped) + at :
					   conn->control->stage;
	size_t copied =
		by_dma || frame->flags & SCIF_FRAME_LENT ? 0 : frame->len;
	int ret;

	memcpy(to, frame, sizeof(*frame));
	scif_op_gather(op, op->done, to + sizeof(*frame), copied);
	if (conn->mapped)
		return 0;

	ret = scif_write_now(conn->end, SCIF_OWN(conn, stage), remote,
			     sizeof(*frame) + copied);
	if (ret || !by_dma)
		return ret;
	return scif_write_later(
		conn->end, by_dma,
		remote + (int64_t) (sizeof(*frame) + frame->gap), frame->len);
}

static void await_end(struct scif_ep *ep, struct scif_op *op)
{
	DL_DELETE(ep->unwritten, op);
	if (op->type == SCIF_FRAME_READ)
		DL_APPEND(ep->reads, op);
	else if (op->type == SCIF_FRAME_READ_REPLY)
		scif_op_finish(ep, op, 0);
	else if (op->needs_confirming)
		DL_APPEND(ep->unconfirmed, op);
	else
		DL_APPEND(ep->landing, op);
}

/* The msg layer's way to learn that all before it has arrived.  It needs no
 * room. */
static bool is_flush(const struct scif_op *op)
{
	return op->type == SCIF_FRAME_WRITE && !op->needs_confirming;
}

static int flush(struct scif_ep *ep, struct scif_op *op)
{
	if (ep->confirmed < ep->lent_until)
		return -EAGAIN;
	op->begin = op->end = ep->written;
	await_end(ep, op);
	return 0;
}

static bool has_room(const struct scif_ep *ep, size_t size)
{
	return ep->written + size - ep->confirmed <=
	       ep->conn->peer_hello.ring_size;
}

static bool is_large(const struct scif_op *op)
{
	return op->len >= SCIF_LARGE && op->desc && op->type != SCIF_FRAME_READ;
}

/* -EAGAIN if the ring is full. */
static int write_frame(struct scif_ep *ep, struct scif_op *op)
{
	struct scif_frame frame = header_of(op);
	struct iovec piece = scif_op_piece(op, op->done);
	const void *by_dma = NULL;
	int ret;

	if (is_large(op) && has_room(ep, SCIF_LINE) &&
	    scif_pane_lend(ep, op->desc, piece, &frame))
		op->needs_confirming = true;
	else
		by_dma = plan_frame(ep, op, piece, &frame);
	if (!has_room(ep, scif_frame_size(&frame)))
		return -EAGAIN;

	frame.left = op->len - op->done - frame.len;
	if (op->needs_confirming && !frame.left)
		frame.flags |= SCIF_FRAME_CONFIRM;
	ret = put_frame(ep, op, &frame, by_dma);
	if (ret)
		return ret;
	if (is_large(op) && !(frame.flags & SCIF_FRAME_LENT))
		scif_mr_note_copy(ep->domain, op->desc,
				  (struct iovec){piece.iov_base, frame.len});

	if (!op->done && op->type != SCIF_FRAME_READ_REPLY)
		op->begin = ep->written;
	op->done += frame.len;
	op->end = ep->written += scif_frame_size(&frame);
	if (!frame.left || op->type == SCIF_FRAME_READ)
		await_end(ep, op);
	return scif_publish_written(ep);
}

static void retire(struct scif_ep *ep, struct scif_op **list, uint64_t position)
{
	struct scif_op *op;

	while ((op = *list) && op->end <= position) {
		DL_DELETE(*list, op);
		scif_op_finish(ep, op, 0);
	}
}

static void retire_landed(struct scif_ep *ep)
{
	if (ep->landing)
		retire(ep, &ep->landing,
		       RESIL_MAX(ep->conn->control->landed, ep->confirmed));
}

void scif_retire_transmits(struct scif_ep *ep)
{
	struct scif_control *control = ep->conn->control;
	uint64_t taken =
		atomic_load_explicit(&control->taken, memory_order_acquire);

	/* The peer cannot have taken more than there is. */
	if (taken > ep->confirmed)
		ep->confirmed = RESIL_MIN(taken, ep->written);
	retire(ep, &ep->unconfirmed, ep->confirmed);
	if (RESIL_UNLIKELY(ep->has_orphans))
		scif_panes_sweep(ep);
	retire_landed(ep);
}

int scif_send_progress(struct scif_ep *ep)
{
	struct scif_op *op;
	int ret = 0;

	while (!ret && (op = ep->unwritten)) {
		/* Anew for each frame, since the region may be closed at any
		 * time. */
		if (op->type == SCIF_FRAME_READ_REPLY &&
		    !scif_mr_resolve(ep->domain, op, FI_REMOTE_READ)) {
			scif_ep_refuse_rma(ep, op->begin, op->key);
			return 0;
		}
		ret = is_flush(op) ? flush(ep, op) : write_frame(ep, op);
	}
	/* Room that is noticed must be used, or a sleeper would not wake for
	 * it. */
	retire_landed(ep);
	return ret == -EAGAIN ? 0 : ret;
}
