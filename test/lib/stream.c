/* SPDX-License-Identifier: BSD-2-Clause */

#include "stream.h"

#define SLOT_SIZE ((size_t) 300000)

#define RMA_SIZE (5 * MIB)
#define COUNTER	 0
#define TARGET	 64
#define SOURCE	 (TARGET + RMA_SIZE)
#define SINK	 (SOURCE + RMA_SIZE)
#define SLOTS	 (SINK + RMA_SIZE)
#define INJECTED 64
/* Otherwise unexpected messages pile up. */
#define LEAD 80

enum {
	WRITE,
	READ,
	ADD,
	RMA_KINDS
};

struct node stream_model(void)
{
	return (struct node){FI_EP_RDM, FI_MSG | FI_RMA | FI_ATOMIC,
			     .size = SLOTS + SLOT_SIZE * 2 * STREAM_SLOTS};
}

void stream_start(struct stream *stream)
{
	unsigned char *buf = stream->side.node.buf;
	size_t i;

	*stream = (struct stream){stream->side, .received_at = seconds()};
	for (i = 0; i < STREAM_SLOTS; i++) {
		stream->sends[i].buf = buf + SLOTS + 2 * i * SLOT_SIZE;
		stream->receives[i].buf = stream->sends[i].buf + SLOT_SIZE;
	}
	stream->rma.buf = buf + SOURCE;
}

/* Injected, eager, segmented or rendezvous, as rxm sees it. */
static size_t size_of(uint64_t number)
{
	static const size_t most[] = {INJECTED, INJECTED, INJECTED, 200,
				      200,	16000,	  60000,    SLOT_SIZE};
	size_t limit;

	(void) next_random(&number);
	limit = most[next_random(&number) % COUNT(most)];
	return next_random(&number) % (limit + 1);
}

static size_t rma_size_of(uint64_t round)
{
	if (round % 200 == 20)
		return RMA_SIZE;
	return round % 20 == 5 ? 0 : size_of(round);
}

static bool is_taken(ssize_t ret)
{
	if (ret != -FI_EAGAIN)
		OK(ret);
	return !ret;
}

static bool post_send(struct stream *stream)
{
	struct stream_op *op = &stream->sends[stream->sent % STREAM_SLOTS];
	size_t len = size_of(stream->sent);
	struct side *side = &stream->side;

	if (op->is_open || stream->sent > stream->received + LEAD)
		return false;
	if (op->number != stream->sent + 1)
		fill(op->buf, len, stream->sent);
	op->number = stream->sent + 1;
	if (!is_taken(
		    len <= INJECTED ?
			    fi_inject(side->node.ep, op->buf, len, side->peer) :
			    fi_send(side->node.ep, op->buf, len,
				    side->node.desc, side->peer, op)))
		return false;
	op->is_open = len > INJECTED;
	stream->sent++;
	return true;
}

static void post_receives(struct stream *stream)
{
	struct node *node = &stream->side.node;
	struct stream_op *op;

	while (!(op = &stream->receives[stream->posted % STREAM_SLOTS])
			->is_open &&
	       is_taken(fi_recv(node->ep, op->buf, SLOT_SIZE, node->desc,
				FI_ADDR_UNSPEC, op))) {
		op->is_open = true;
		op->number = stream->posted++;
	}
}

static ssize_t start_rma(struct stream *stream)
{
	uint64_t round = stream->rma_steps / RMA_KINDS, one = 1;
	struct side *side = &stream->side;
	struct stream_op *op = &stream->rma;
	struct fid_ep *ep = side->node.ep;
	size_t len = rma_size_of(round);
	void *desc = side->node.desc;

	switch (stream->rma_steps % RMA_KINDS) {
	case WRITE:
		fill(op->buf, len, round);
		return fi_writedata(ep, op->buf, len, desc, round, side->peer,
				    side->rma_address + TARGET, side->rma_key,
				    op);
	case READ:
		memset(op->buf, 0, len);
		return fi_read(ep, op->buf, len, desc, side->peer,
			       side->rma_address + TARGET, side->rma_key, op);
	default:
		memcpy(op->buf, &one, sizeof(one));
		return fi_fetch_atomic(ep, op->buf, 1, desc, op->buf + 8, desc,
				       side->peer, side->rma_address + COUNTER,
				       side->rma_key, FI_UINT64, FI_SUM, op);
	}
}

static ssize_t start_long_read(struct stream *stream)
{
	struct side *side = &stream->side;

	return fi_read(side->node.ep, side->node.buf + SINK, RMA_SIZE,
		       side->node.desc, side->peer, side->rma_address + SINK,
		       side->rma_key, &stream->long_read);
}

static void check_rma(struct stream *stream)
{
	uint64_t round = stream->rma_steps / RMA_KINDS, before;

	if (stream->rma_steps % RMA_KINDS == READ)
		verify(stream->rma.buf, rma_size_of(round), round);
	if (stream->rma_steps % RMA_KINDS == ADD) {
		memcpy(&before, stream->rma.buf + 8, sizeof(before));
		MUST_BE(before, round);
	}
	stream->rma_steps++;
}

static void check_message(struct stream *stream, const struct stream_op *op,
			  size_t len)
{
	double now = seconds();

	MUST_BE(len, size_of(op->number));
	verify(op->buf, len, op->number);
	stream->received++;
	if (now - stream->received_at > stream->pause)
		stream->pause = now - stream->received_at;
	stream->received_at = now;
}

static bool collect(struct stream *stream)
{
	struct fi_cq_err_entry entry;
	struct stream_op *op;

	if (!poll_completion(&stream->side.node, &entry))
		return false;
	if (entry.err)
		ck_abort_msg("%s, after: %s", fi_strerror(entry.err),
			     last_messages());
	if (entry.flags & FI_REMOTE_WRITE) {
		MUST_BE(entry.data, stream->writes_seen++);
		return true;
	}

	op = entry.op_context;
	MUST(op->is_open);
	op->is_open = false;
	if (op == &stream->rma)
		check_rma(stream);
	else if (entry.flags & FI_RECV)
		check_message(stream, op, entry.len);
	return true;
}

void stream_step(struct stream *stream)
{
	int i;

	post_receives(stream);
	for (i = 0;
	     i < STREAM_SLOTS && !stream->is_ending && post_send(stream);)
		i++;
	if (!stream->rma.is_open && !stream->is_ending)
		stream->rma.is_open = is_taken(start_rma(stream));
	if (stream->keeps_reading && !stream->long_read.is_open &&
	    !stream->is_ending)
		stream->long_read.is_open = is_taken(start_long_read(stream));
	for (i = 0; i < 4 * STREAM_SLOTS && collect(stream);)
		i++;
	if (!i)
		relax();
}

void stream_for(struct stream *stream, double duration)
{
	double end = seconds() + duration;

	while (seconds() < end)
		stream_step(stream);
}

static bool has_open_transmits(const struct stream *stream)
{
	int i;

	for (i = 0; i < STREAM_SLOTS; i++) {
		if (stream->sends[i].is_open)
			return true;
	}
	return stream->rma.is_open || stream->long_read.is_open;
}

void stream_finish(struct stream *stream)
{
	double end = seconds() + 2 * PATIENCE;
	struct peer other = stream->side.other;
	uint64_t messages, writes;

	stream->is_ending = true;
	while (has_open_transmits(stream)) {
		MUST(seconds() < end);
		stream_step(stream);
	}
	tell(other, stream->sent);
	tell(other, (stream->rma_steps + RMA_KINDS - 1) / RMA_KINDS);
	while (!has_spoken(other))
		stream_step(stream);
	messages = hear(other);
	writes = hear(other);

	while (stream->received < messages || stream->writes_seen < writes) {
		MUST(seconds() < end);
		stream_step(stream);
	}
	stream_for(stream, 0.2);
	MUST_BE(stream->received, messages);
	MUST_BE(stream->writes_seen, writes);
}
