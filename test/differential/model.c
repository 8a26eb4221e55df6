/* SPDX-License-Identifier: BSD-2-Clause */
/* What fi_msg(3), fi_tagged(3), fi_rma(3) and fi_atomic(3) say a call does. */
#include "program.h"

static void append(struct queue *queue, struct op *op)
{
	queue->ops[queue->count++] = op;
}

static void take_out(struct queue *queue, const struct op *op)
{
	int i, kept = 0;

	for (i = 0; i < queue->count; i++) {
		if (queue->ops[i] != op)
			queue->ops[kept++] = queue->ops[i];
	}
	queue->count = kept;
}

static bool matches(const struct op *receive, const struct op *send)
{
	return receive->tagged == send->tagged &&
	       (receive->peer == ANY_RANK || receive->peer == send->rank) &&
	       !((receive->tag ^ send->tag) & ~receive->ignore);
}

struct op *model_match(struct program *program, const struct op *op)
{
	bool sends = op->kind == SEND;
	struct queue *queue = sends ? &program->ranks[op->peer].posted :
				      &program->ranks[op->rank].unexpected;
	int i;

	for (i = 0; i < queue->count; i++) {
		if (sends ? matches(queue->ops[i], op) :
			    matches(op, queue->ops[i]))
			return queue->ops[i];
	}
	return NULL;
}

static void deliver(struct program *program, struct op *send,
		    struct op *receive)
{
	struct rank *rank = &program->ranks[receive->rank];

	take_out(&rank->unexpected, send);
	send->match = receive;
	send->due = true;
	if (receive->kind == MULTI_RECV) {
		send->offset = receive->offset;
		receive->offset += send->len;
		if (receive->len - receive->offset >= program->multi_min)
			return;
	} else if (send->len > receive->len && !(receive->flags & FI_DISCARD)) {
		receive->error = FI_ETRUNC;
	}
	take_out(&rank->posted, receive);
	receive->match = send;
	receive->due = true;
}

static void apply_send(struct program *program, struct op *send)
{
	struct rank *target = &program->ranks[send->peer];
	struct op *receive = model_match(program, send);
	int since = target->knows_since[send->rank];

	send->source_known = since && since < send->round;
	append(&target->unexpected, send);
	if (receive)
		deliver(program, send, receive);
}

static void apply_receive(struct program *program, struct op *receive)
{
	struct op *send;

	append(&program->ranks[receive->rank].posted, receive);
	while (!receive->due && (send = model_match(program, receive)))
		deliver(program, send, receive);
}

static void apply_peek(struct program *program, struct op *peek)
{
	struct rank *rank = &program->ranks[peek->rank];

	peek->due = true;
	peek->match = model_match(program, peek);
	if (!peek->match) {
		peek->error = FI_ENOMSG;
	} else if (peek->flags & FI_DISCARD) {
		deliver(program, peek->match, peek);
	} else if (peek->flags & FI_CLAIM) {
		take_out(&rank->unexpected, peek->match);
		append(&rank->claimed, peek);
	}
}

static uint64_t combine(const struct op *op, uint64_t old, uint64_t operand)
{
	switch (op->atomic) {
	case FI_SUM:
		return old + operand;
	case FI_PROD:
		return old * operand;
	case FI_MIN:
		return old < operand ? old : operand;
	case FI_MAX:
		return old > operand ? old : operand;
	case FI_BXOR:
		return old ^ operand;
	case FI_ATOMIC_WRITE:
		return operand;
	case FI_CSWAP:
		return old == op->compare ? operand : old;
	case FI_MSWAP:
		return (operand & op->compare) | (old & ~op->compare);
	default:
		return old;
	}
}

/* The machines that run this are little-endian. */
static void apply_atomic(struct op *op, unsigned char *word)
{
	uint64_t result;

	memcpy(&op->fetched, word, op->len);
	result = combine(op, op->fetched, op->operand);
	memcpy(word, &result, op->len);
}

void model_apply(struct program *program, struct op *op)
{
	struct rank *rank = &program->ranks[op->rank];

	switch (op->kind) {
	case SEND:
		apply_send(program, op);
		break;
	case RECV:
	case MULTI_RECV:
		apply_receive(program, op);
		break;
	case PEEK:
		apply_peek(program, op);
		break;
	case CLAIM:
		take_out(&rank->claimed, op->earlier);
		deliver(program, op->earlier->match, op);
		break;
	case CANCEL:
		take_out(&rank->posted, op->earlier);
		op->earlier->error = FI_ECANCELED;
		op->earlier->due = true;
		break;
	case WRITE:
		fill(program->ranks[op->peer].exposed + op->remote_at, op->len,
		     op->id);
		op->due = true;
		break;
	case ATOMIC:
		apply_atomic(op,
			     program->ranks[op->peer].exposed + op->remote_at);
		op->due = true;
		break;
	case READ:
		op->due = true;
		break;
	case INSERT:
		rank->knows_since[op->peer] = op->round;
		break;
	case REMOVE:
		rank->knows_since[op->peer] = 0;
		break;
	case CLOSE:
		rank->closed = true;
		break;
	case NAP:
		break;
	}
}
