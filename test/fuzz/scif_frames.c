/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The frames in a SCIF ring, from a peer that may write anything.  The ring and
 * each buffer are blocks of their own, so that a stray access is caught.
 */
#include "../../prov/transport/scif/scif.h"
#include "fuzz.h"

#define RING_SIZE   SCIF_LEAST_RING
#define BUFFER_SIZE 100

enum {
	WRITABLE,
	READABLE,
	POSTED,
	BUFFERS
};

static char *buffers[BUFFERS];

/* These stand in for the rest of the backend. */
int scif_pane_fetch(struct scif_ep *ep, const void *desc, struct iovec to,
		    int64_t remote)
{
	assert(remote >= 0 && to.iov_len &&
	       to.iov_len - 1 <= (uint64_t) (INT64_MAX - remote));
	memset(to.iov_base, 1, to.iov_len);
	return remote % 7 == 1 ? -ENXIO : 0;
}

void scif_panes_leave_mr(struct scif_mr *mr)
{
}

void scif_ep_distrust(struct scif_ep *ep, const char *what)
{
	assert(ep->state != SCIF_EP_DOWN);
	ep->state = SCIF_EP_DOWN;
}

void scif_ep_fetch_failed(struct scif_ep *ep, int ret)
{
	scif_ep_distrust(ep, "");
}

void scif_ep_refuse_rma(struct scif_ep *ep, uint64_t position, uint64_t key)
{
	scif_ep_distrust(ep, "");
}

int scif_publish_taken(struct scif_ep *ep)
{
	ep->told = ep->taken;
	return 0;
}

/* The application believes the length, and reads that much. */
void scif_cq_push(struct scif_cq *cq, struct scif_op *op)
{
	assert(op->err || op->done <= BUFFER_SIZE);
	assert(op->type != SCIF_FRAME_READ || op->done == op->len);
	free(op);
}

static void post(struct scif_ep *ep, uint8_t type)
{
	struct scif_op *op = scif_op_alloc(ep->fabric);

	assert(op);
	op->type = type;
	op->is_reported = true;
	op->len = BUFFER_SIZE;
	op->iov_count = 2;
	op->iov[0] = (struct iovec){buffers[POSTED] + 30, BUFFER_SIZE - 30};
	op->iov[1] = (struct iovec){buffers[POSTED], 30};
	(type ? &ep->tx : &ep->rx)->used++;
	if (type)
		DL_APPEND(ep->reads, op);
	else
		DL_APPEND(ep->receives, op);
}

/* Starts from a frame that would fit what came before. */
static void write_frame(struct scif_ep *ep, struct resil_span *input)
{
	struct scif_control *control = ep->conn->control;
	struct scif_frame frame = {
		.type = ep->inbound.left ? ep->inbound.type : SCIF_FRAME_SEND,
		.len = (uint32_t) ep->inbound.left,
	};

	disturb(input, &frame, next_byte(input) % (sizeof(frame) + 1));
	memcpy(scif_ring_of(control) +
		       control->head % RING_SIZE / SCIF_LINE * SCIF_LINE,
	       &frame, sizeof(frame));
	control->head += scif_frame_size(&frame);
}

static void step(struct scif_ep *ep, struct resil_span *input)
{
	uint64_t taken = ep->taken, head = ep->conn->control->head;

	switch (next_byte(input) % 8) {
	case 1:
		post(ep, 0);
		break;
	case 2:
		post(ep, SCIF_FRAME_READ);
		break;
	case 3:
		disturb(input, &head, sizeof(head));
		ep->conn->control->head = head;
		break;
	case 4:
		ep->state = SCIF_EP_DRAINING;
		break;
	default:
		write_frame(ep, input);
	}
	(void) scif_receive_progress(ep);
	assert(taken <= ep->taken && ep->taken <= ep->head &&
	       ep->taken % SCIF_LINE == 0);
}

/* Only the region that allows it is read, and the other is not written. */
static void check_access(const struct scif_ep *ep)
{
	static const char untouched[BUFFER_SIZE];
	const struct scif_op *op;
	uintptr_t at;

	DL_FOREACH(ep->unwritten, op) {
		if (!op->len)
			continue;
		at = (uintptr_t) op->iov->iov_base -
		     (uintptr_t) buffers[READABLE];
		assert(at < BUFFER_SIZE && op->len <= BUFFER_SIZE - at);
	}
	assert(!memcmp(buffers[READABLE], untouched, BUFFER_SIZE));
}

static void free_ops(struct scif_op *list)
{
	struct scif_op *op, *next;

	LL_FOREACH_SAFE(list, op, next)
		free(op);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint64_t access[] = {FI_REMOTE_WRITE, FI_REMOTE_READ,
					  FI_RECV};
	struct scif_fabric fabric = {.lock = PTHREAD_MUTEX_INITIALIZER};
	struct scif_domain domain = {.domain.mr = &scif_mr_ops,
				     .fabric = &fabric};
	struct scif_conn conn = {.ring_size = RING_SIZE};
	struct scif_cq cq;
	struct scif_ep ep = {.domain = &domain,
			     .fabric = &fabric,
			     .state = SCIF_EP_CONNECTED,
			     .conn = &conn,
			     .rx.cq = &cq};
	struct resil_span input = span_of(data, size);
	struct fid_mr *mrs[BUFFERS];
	size_t i;

	conn.control = aligned_alloc(SCIF_LINE, SCIF_PAGE + RING_SIZE);
	assert(conn.control);
	memset(conn.control, 0, SCIF_PAGE);
	memset(scif_ring_of(conn.control), 1, RING_SIZE);
	for (i = 0; i < BUFFERS; i++) {
		buffers[i] = calloc(1, BUFFER_SIZE);
		assert(!fi_mr_reg(&domain.domain, buffers[i], BUFFER_SIZE,
				  access[i], 0, i, 0, &mrs[i], NULL));
	}
	/* Anywhere in the ring, so that short inputs meet its end. */
	conn.control->head = ep.head = ep.taken = ep.told =
		(uint64_t) next_byte(&input) * SCIF_LINE;

	while (input.len && ep.state != SCIF_EP_DOWN)
		step(&ep, &input);
	check_access(&ep);

	for (i = 0; i < BUFFERS; i++) {
		(void) fi_close(&mrs[i]->fid);
		free(buffers[i]);
	}
	free_ops(ep.receives);
	free_ops(ep.reads);
	free_ops(ep.unwritten);
	free_ops(fabric.unused_ops);
	free(conn.control);
	return 0;
}
