/* SPDX-License-Identifier: BSD-2-Clause */
/* Operations: their pool, their buffers and their ends. */
#include "scif.h"

struct scif_op *scif_op_alloc(struct scif_fabric *fabric)
{
	struct scif_op *op = fabric->unused_ops;

	if (op)
		fabric->unused_ops = op->next;
	else
		op = malloc(sizeof(*op));
	if (op)
		memset(op, 0, offsetof(struct scif_op, iov));
	return op;
}

void scif_op_free(struct scif_fabric *fabric, struct scif_op *op)
{
	LL_PREPEND(fabric->unused_ops, op);
}

struct iovec scif_op_piece(const struct scif_op *op, size_t offset)
{
	const struct iovec *iov;

	for (iov = op->iov; iov < op->iov + op->iov_count; iov++) {
		if (offset < iov->iov_len)
			return (struct iovec){(char *) iov->iov_base + offset,
					      iov->iov_len - offset};
		offset -= iov->iov_len;
	}
	return (struct iovec){0};
}

/* Stops at the end of the operation's buffers. */
static void copy(const struct scif_op *op, size_t offset, char *flat,
		 size_t len, bool to_flat)
{
	struct iovec piece;
	size_t step;

	for (; len; offset += step, flat += step, len -= step) {
		piece = scif_op_piece(op, offset);
		step = RESIL_MIN(len, piece.iov_len);
		if (!step)
			return;
		memcpy(to_flat ? flat : piece.iov_base,
		       to_flat ? piece.iov_base : flat, step);
	}
}

void scif_op_gather(const struct scif_op *op, size_t offset, void *to,
		    size_t len)
{
	copy(op, offset, to, len, true);
}

void scif_op_scatter(const struct scif_op *op, size_t offset, const void *from,
		     size_t len)
{
	copy(op, offset, (char *) from, len, false);
}

void scif_op_finish(struct scif_ep *ep, struct scif_op *op, int err)
{
	struct scif_queue *queue = op->type ? &ep->tx : &ep->rx;

	if (op->type == SCIF_FRAME_READ_REPLY) {
		ep->reply_count--;
		scif_op_free(ep->fabric, op);
		return;
	}

	queue->used--;
	op->err = err;
	if (op->is_reported || (err && !op->is_silent))
		scif_cq_push(queue->cq, op);
	else
		scif_op_free(ep->fabric, op);
}
