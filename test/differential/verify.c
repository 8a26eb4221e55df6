/* SPDX-License-Identifier: BSD-2-Clause */
/* Holds completions, bytes and counters against the model. */
#include "process.h"

#define EXPECT(op, condition)                                    \
	do {                                                     \
		if (!(condition))                                \
			fail_at(process, op, "not " #condition); \
	} while (0)

#define EXPECT_EQUAL(op, got, wanted)                                         \
	do {                                                                  \
		if ((uint64_t) (got) != (uint64_t) (wanted))                  \
			fail_at(process, op,                                  \
				format(#got " is %ld, not %ld", (long) (got), \
				       (long) (wanted)));                     \
	} while (0)

const char *describe(const struct op *op)
{
	static const char *const kinds[] = {
		"send",	  "recv",  "multi-recv", "peek",   "claim",
		"cancel", "write", "read",	 "atomic", "insert",
		"remove", "nap",   "close"};
	static const char *const calls[] = {"", "v", "msg", "-inject"};

	if (!op)
		return "nothing";
	return format("#%d %s%s%s (round %d, rank %d, peer %d, %zu B, tag %lx, "
		      "ignore %lx, flags %lx%s%s)",
		      op->id, op->tagged ? "t" : "", kinds[op->kind],
		      calls[op->call], op->round, op->rank, op->peer, op->len,
		      op->tag, op->ignore, op->flags,
		      op->has_data ? ", data" : "",
		      op->silent ? ", silent" : "");
}

void fail_at(const struct process *process, const struct op *op,
	     const char *what)
{
	ck_abort_msg("TEST_SEED=%lu, round %d, rank %d: %s, for %s, which "
		     "matches %s",
		     process->program->seed, process->program->round,
		     process->rank, what, describe(op),
		     describe(op ? op->match : NULL));
	abort();
}

static bool is_untouched(const unsigned char *buf, size_t len)
{
	return !len || (buf[0] == UNTOUCHED && !memcmp(buf, buf + 1, len - 1));
}

static void verify_bytes(struct process *process, const struct op *op,
			 const unsigned char *wanted, size_t len)
{
	struct iovec iov[PIECES];
	size_t count = pieces_of(process, op, iov), part, i;
	const unsigned char *buf;

	for (i = 0; i < count; i++, wanted += part, len -= part) {
		buf = iov[i].iov_base;
		part = len < iov[i].iov_len ? len : iov[i].iov_len;
		if (memcmp(buf, wanted, part) != 0)
			fail_at(process, op, "wrong bytes");
		if (!is_untouched(buf - GUARD, GUARD) ||
		    !is_untouched(buf + part, iov[i].iov_len - part + GUARD))
			fail_at(process, op,
				"bytes outside the message changed");
	}
}

static const unsigned char *content_of(const struct op *send)
{
	static unsigned char content[MIB];

	fill(content, send->len, send->id);
	return content;
}

static void verify_buffer(struct process *process, const struct op *op)
{
	const unsigned char *buf = process->node.buf + op->at;

	if (op->kind == READ)
		verify_bytes(process, op,
			     process->program->ranks[op->peer].exposed +
				     op->remote_at,
			     op->len);
	else if (op->kind == ATOMIC && op->fetches)
		EXPECT(op, !memcmp(buf, &op->fetched, op->len));
	else if (op->error == FI_ECANCELED)
		verify_bytes(process, op, buf, 0);
	else if ((op->kind == RECV || op->kind == CLAIM) &&
		 !(op->flags & FI_DISCARD))
		verify_bytes(process, op, content_of(op->match),
			     op->match->len);
}

static void verify_envelope(struct process *process, const struct op *op,
			    const struct op *send,
			    const struct fi_cq_err_entry *entry,
			    fi_addr_t source)
{
	uint64_t kind = FI_RECV | (send->tagged ? FI_TAGGED : FI_MSG);

	EXPECT_EQUAL(op, entry->flags & kind, kind);
	if (send->tagged)
		EXPECT_EQUAL(op, entry->tag, send->tag);
	if (entry->err) {
		EXPECT_EQUAL(op, entry->olen, send->len - op->len);
		return;
	}
	EXPECT_EQUAL(op, entry->len, send->len);
	if (op->kind == PEEK &&
	    process->program->ranks[process->rank].spared & PEEK_DATA)
		return;
	EXPECT_EQUAL(op, !!(entry->flags & FI_REMOTE_CQ_DATA), send->has_data);
	if (send->has_data)
		EXPECT_EQUAL(op, entry->data, data_of(send));
	if (!(process->program->ranks[process->rank].spared & SOURCE) &&
	    op->kind != PEEK &&
	    (send->source_known || source != FI_ADDR_NOTAVAIL))
		EXPECT_EQUAL(op, source, process->peers[send->rank].addr);
}

/* The buffer's release comes with its last message, or by itself. */
static void verify_multi_receive(struct process *process, struct op *op,
				 const struct fi_cq_err_entry *entry,
				 fi_addr_t source)
{
	struct program *program = process->program;
	const unsigned char *buf = process->node.buf + op->at;
	struct op *send, *found = NULL;
	bool others = false;

	EXPECT_EQUAL(op, entry->err, 0);
	EXPECT(op, !op->completed);
	for (send = program->ops; send < &program->ops[program->count];
	     send++) {
		if (send->kind != SEND || send->match != op || send->arrived)
			continue;
		if (!found && entry->flags & FI_RECV &&
		    entry->buf == buf + send->offset && entry->len == send->len)
			found = send;
		else
			others = true;
	}
	if (entry->flags & FI_RECV) {
		if (!found)
			fail_at(process, op,
				format("no message has %zu B at offset %td",
				       entry->len,
				       (const unsigned char *) entry->buf -
					       buf));
		verify_envelope(process, op, found, entry, source);
		EXPECT(found,
		       !memcmp(entry->buf, content_of(found), found->len));
		found->arrived = true;
	}
	if (entry->flags & FI_MULTI_RECV) {
		if (!op->due || others)
			fail_at(process, op, "released too early");
		EXPECT(op, is_untouched(buf + op->offset,
					op->len - op->offset + GUARD));
		op->completed = true;
	}
}

static void verify_remote_write(struct process *process,
				const struct fi_cq_err_entry *entry)
{
	struct program *program = process->program;
	uint64_t id = entry->data - data_of(&program->ops[0]);
	struct op *op;

	EXPECT(NULL, id < (uint64_t) program->count && !entry->err);
	op = &program->ops[id];
	EXPECT(op, op->kind == WRITE && op->peer == process->rank &&
			   op->has_data && !op->arrived);
	EXPECT(op, entry->flags & FI_REMOTE_CQ_DATA);
	EXPECT(op, !memcmp(process->node.buf + op->remote_at, content_of(op),
			   op->len));
	op->arrived = true;
}

static struct op *op_of(struct process *process, void *context)
{
	struct program *program = process->program;
	struct op *op = context;

	if (op < program->ops || op >= &program->ops[program->count])
		return NULL;
	/* A claim has the context of its peek. */
	if (op->kind == PEEK && op->completed && op->match &&
	    op->match->match && op->match->match->earlier == op)
		return op->match->match;
	return op;
}

static uint64_t flags_of(const struct op *op)
{
	if (op->kind == SEND)
		return FI_SEND | (op->tagged ? FI_TAGGED : FI_MSG);
	if (op->kind == ATOMIC)
		return FI_ATOMIC | (op->fetches ? FI_READ : FI_WRITE);
	return FI_RMA | (op->kind == READ ? FI_READ : FI_WRITE);
}

void verify_completion(struct process *process,
		       const struct fi_cq_err_entry *entry, fi_addr_t source)
{
	struct op *op = op_of(process, entry->op_context);

	if (entry->flags & FI_REMOTE_WRITE) {
		verify_remote_write(process, entry);
		return;
	}
	if (!op)
		fail_at(process, NULL,
			format("a completion with flags %lx and error %d",
			       entry->flags, entry->err));
	if (op->kind == MULTI_RECV) {
		verify_multi_receive(process, op, entry, source);
		return;
	}
	EXPECT(op, op->rank == process->rank && !op->completed);
	EXPECT(op, op->due || op->kind == SEND);
	EXPECT_EQUAL(op, entry->err, op->error);
	EXPECT(op, !op->silent || op->error);
	op->completed = true;

	if (op->kind == SEND || op->kind >= WRITE)
		EXPECT_EQUAL(op, entry->flags & flags_of(op), flags_of(op));
	else if (op->match && !(op->flags & FI_DISCARD))
		verify_envelope(process, op, op->match, entry, source);
	verify_buffer(process, op);
	/* The buffer is the program's again. */
	if (op->kind == SEND || op->kind == WRITE)
		memset(process->node.buf + op->at, 0, op->len);
}

const struct op *awaited(const struct process *process)
{
	const struct program *program = process->program;
	const struct op *op;

	for (op = program->ops; op < &program->ops[program->count]; op++) {
		if (op->rank == process->rank && op->due && !op->completed &&
		    (!op->silent || op->error))
			return op;
		if (op->peer != process->rank || op->arrived)
			continue;
		if ((op->kind == WRITE && op->has_data) ||
		    (op->kind == SEND && op->match &&
		     op->match->kind == MULTI_RECV))
			return op;
	}
	return NULL;
}

struct counts {
	uint64_t sends, receives, writes, reads;
	/* Sends that may be waiting for their receives. */
	uint64_t unmatched;
	/* The man pages do not say whether these count as receives. */
	uint64_t peeks;
};

static struct counts counts_of(const struct process *process)
{
	const struct program *program = process->program;
	struct counts counts = {process->fences_out, process->fences_in};
	const struct op *op;

	for (op = program->ops; op < &program->ops[program->count]; op++) {
		if (op->kind == SEND && op->peer == process->rank &&
		    op->match && !op->match->error &&
		    !(op->match->flags & FI_DISCARD))
			counts.receives++;
		if (op->rank != process->rank)
			continue;
		counts.sends += op->kind == SEND && op->due;
		counts.unmatched += op->kind == SEND && !op->due;
		counts.writes += op->kind == WRITE ||
				 (op->kind == ATOMIC && !op->fetches);
		counts.reads +=
			op->kind == READ || (op->kind == ATOMIC && op->fetches);
		counts.peeks += !!(op->flags & (FI_PEEK | FI_DISCARD));
	}
	return counts;
}

const char *lagging_counter(struct process *process)
{
	struct node *node = &process->node;
	struct counts counts = counts_of(process);

	if (!process->program->counted)
		return NULL;
	if (fi_cntr_read(node->send_cntr) < counts.sends)
		return "too few sends counted";
	if (fi_cntr_read(node->recv_cntr) < counts.receives)
		return "too few receives counted";
	if (fi_cntr_read(node->write_cntr) < counts.writes)
		return "too few writes counted";
	return fi_cntr_read(node->read_cntr) < counts.reads ?
		       "too few reads counted" :
		       NULL;
}

static void verify_counters(struct process *process)
{
	struct node *node = &process->node;
	struct counts counts = counts_of(process);

	EXPECT(NULL, fi_cntr_read(node->send_cntr) <=
			     counts.sends + counts.unmatched);
	EXPECT(NULL,
	       fi_cntr_read(node->recv_cntr) <= counts.receives + counts.peeks);
	EXPECT_EQUAL(NULL, fi_cntr_read(node->write_cntr), counts.writes);
	EXPECT_EQUAL(NULL, fi_cntr_read(node->read_cntr), counts.reads);
	EXPECT_EQUAL(NULL, fi_cntr_readerr(node->send_cntr), 0);
}

void verify_round(struct process *process)
{
	struct program *program = process->program;
	const struct rank *self = &program->ranks[process->rank];
	struct op *op;

	if (memcmp(process->node.buf, self->exposed, EXPOSED) != 0)
		fail_at(process, NULL, "wrong bytes in the exposed memory");
	if (program->counted && !(self->spared & EXACT_COUNTERS))
		verify_counters(process);
	/* A count does not say which receives are done, until all are. */
	for (op = program->ops; op < &program->ops[program->count]; op++) {
		if (op->rank != process->rank || !op->due || op->completed ||
		    (op->kind == RECV && !program->drained))
			continue;
		verify_buffer(process, op);
		op->completed = true;
	}
}
