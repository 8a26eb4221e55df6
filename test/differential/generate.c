/* SPDX-License-Identifier: BSD-2-Clause */
/* Makes the rounds of a program, and puts each operation through the model. */
#include "program.h"

/* rxm's limits for one packet and for a message in segments. */
#define EAGER	  16384
#define SEGMENTED 131072
#define LARGEST	  300000
#define INJECT	  64
/* tcp's own RDM keeps 64 unexpected messages. */
#define BACKLOG 24

enum stage {
	MAIN,
	LAST_WORDS,
	CLOSING,
	LAST_DRAIN,
	ENDED,
};

static struct program *p;

static size_t below(size_t bound)
{
	return next_random(&p->random) % bound;
}

static bool one_in(size_t odds)
{
	return !below(odds);
}

static bool may(int rank, enum feature feature)
{
	return !(p->ranks[rank].spared & feature);
}

static size_t some_size(size_t most)
{
	static const size_t edges[] = {INJECT,	   256,	  4096,
				       EAGER - 64, EAGER, 2 * (size_t) EAGER,
				       SEGMENTED};
	static const size_t bounds[] = {1,     INJECT,	  INJECT, 1024,
					EAGER, SEGMENTED, LARGEST};
	size_t size = one_in(3) ? edges[below(COUNT(edges))] + below(3) - 1 :
				  below(bounds[below(COUNT(bounds))]);

	return size <= most ? size : below(most + 1);
}

static struct op *add(struct op op)
{
	struct rank *rank = &p->ranks[op.rank];

	MUST(p->count < MAX_OPS);
	op.id = p->count;
	op.round = p->round;
	op.at = rank->used + GUARD;
	rank->used = (op.at + op.len + (PIECES + 2) * GUARD) & ~(GUARD - 1);
	MUST(rank->used < MEMORY);
	p->ops[p->count] = op;
	model_apply(p, &p->ops[p->count]);
	return &p->ops[p->count++];
}

static void introduce(int rank, int peer)
{
	if (peer != ANY_RANK && !p->ranks[rank].knows_since[peer])
		add((struct op){.kind = INSERT, .rank = rank, .peer = peer});
}

static void choose_call(struct op *op, bool outgoing)
{
	op->call = (enum call) below(outgoing && op->len <= INJECT ? 4 : 3);
	op->has_data = outgoing && op->call != BY_VECTOR && one_in(3);
	if (outgoing && op->call == BY_MESSAGE && op->len <= INJECT &&
	    one_in(2))
		op->flags |= FI_INJECT;
	op->silent = op->call == BY_INJECT ||
		     (p->selective && (op->call != BY_MESSAGE || one_in(3)));
}

/* Few tags, so that many operations compete for each. */
static uint64_t some_tag(void)
{
	return below(3) | (uint64_t) below(2) << 33;
}

static size_t longest_message(bool tagged)
{
	return !tagged && p->multi_min ? p->multi_min : LARGEST;
}

static void add_send(struct op send)
{
	struct op *receive;

	send.kind = SEND;
	receive = model_match(p, &send);
	if (!receive && !send.tagged && !may(send.peer, UNEXPECTED_UNTAGGED))
		return;
	if (receive && send.len > receive->len &&
	    (!may(send.peer, TRUNCATION) || !one_in(3)))
		send.len = some_size(receive->len);
	choose_call(&send, true);
	introduce(send.rank, send.peer);
	add(send);
}

/* Messages from different senders may be matched in any order. */
static bool is_ambiguous(const struct op *receive)
{
	struct op directed = *receive;
	int senders = 0;

	for (directed.peer = 0; directed.peer < p->size; directed.peer++)
		senders += model_match(p, &directed) ||
			   (directed.peer == p->speakers[receive->rank] &&
			    receive->tag < TAG_PRIVATE(0));
	return receive->peer == ANY_RANK && senders > 1;
}

static void settle_source(struct op *receive)
{
	if (is_ambiguous(receive))
		receive->peer = model_match(p, receive)->rank;
}

static bool may_wait_behind_wildcard(const struct op *receive,
				     const struct op *send)
{
	const struct op *op;

	if (receive->peer == ANY_RANK || (send && send->round < p->round))
		return false;
	for (op = p->ops; op < &p->ops[p->count]; op++) {
		if ((op->kind == RECV || op->kind == MULTI_RECV) &&
		    op->rank == receive->rank && op->peer == ANY_RANK &&
		    op->tagged == receive->tagged &&
		    (!op->due || (op->match && op->match->round == p->round)))
			return true;
	}
	return false;
}

static void add_receive(struct op receive)
{
	struct op *send;

	if (!receive.tagged && !may(receive.rank, DIRECTED_UNTAGGED))
		receive.peer = ANY_RANK;
	if (!receive.earlier)
		settle_source(&receive);
	send = receive.earlier ? receive.earlier->match :
				 model_match(p, &receive);
	if (!may(receive.rank, DIRECTED_BEHIND_WILDCARD) &&
	    may_wait_behind_wildcard(&receive, send))
		return;
	if (!send)
		receive.len = some_size(LARGEST);
	else if (may(receive.rank, TRUNCATION) && one_in(6))
		receive.len = below(send->len + 1);
	else
		receive.len = send->len + (one_in(2) ? 0 : below(100));
	choose_call(&receive, false);
	if (receive.kind == CLAIM) {
		receive.call = BY_MESSAGE;
		receive.silent = false;
	}
	introduce(receive.rank, receive.peer);
	add(receive);
}

static struct op some_pattern(int rank, bool tagged)
{
	struct op op = {.kind = RECV, .rank = rank, .tagged = tagged};
	int source = (int) below(p->size);

	op.peer = one_in(2) ? ANY_RANK : source;
	if (tagged) {
		op.tag = some_tag() | (one_in(4) ? TAG_PRIVATE(source) : 0);
		op.ignore = one_in(2) ? 0 :
			    one_in(3) ? (1ULL << 40) - 1 :
					some_tag();
	}
	if (op.tag >= TAG_PRIVATE(0) && op.peer != ANY_RANK)
		op.tag = some_tag() | TAG_PRIVATE(op.peer);
	return op;
}

/* A pattern that some unexpected message fits, if there is one. */
static struct op likely_pattern(int rank, bool tagged)
{
	struct op op = some_pattern(rank, tagged);
	int tries;

	for (tries = 0; tries < 4 && !model_match(p, &op); tries++)
		op = some_pattern(rank, tagged);
	return op;
}

static void add_multi_receive(int rank)
{
	struct op receive = {.kind = MULTI_RECV,
			     .call = BY_MESSAGE,
			     .rank = rank,
			     .peer = ANY_RANK,
			     .flags = FI_MULTI_RECV,
			     .len = p->multi_min + below(p->multi_min)};
	struct queue *posted = &p->ranks[rank].posted;
	int i;

	for (i = 0; i < posted->count; i++) {
		if (!posted->ops[i]->tagged &&
		    !may(rank, MULTI_BEHIND_RECEIVES))
			return;
	}
	if (!is_ambiguous(&receive))
		add(receive);
}

static bool is_segmented(const struct op *send)
{
	return send->len > EAGER - 64 && send->len <= SEGMENTED;
}

static bool may_discard(int rank, const struct op *send)
{
	return may(rank, DISCARD_OF_LONG) || send->len <= EAGER - 64;
}

/* While messages are under way, only a peek that finds an old one is sure. */
static void add_peek(int rank, bool quiet)
{
	static const uint64_t ways[] = {0, FI_CLAIM, FI_CLAIM, FI_DISCARD};
	struct op peek = likely_pattern(rank, true), *send;

	peek.kind = PEEK;
	peek.call = BY_MESSAGE;
	peek.flags = ways[below(COUNT(ways))];
	settle_source(&peek);
	send = model_match(p, &peek);
	if (!quiet && (!send || send->round == p->round))
		return;
	if (send && peek.flags == FI_CLAIM && is_segmented(send) &&
	    !may(rank, CLAIM_OF_SEGMENTS))
		peek.flags = 0;
	if (send && peek.flags == FI_DISCARD && !may_discard(rank, send))
		peek.flags = 0;
	peek.flags |= FI_PEEK;
	introduce(rank, peek.peer);
	add(peek);
}

static void add_claim(struct op *peek)
{
	struct op claim = {.kind = CLAIM,
			   .call = BY_MESSAGE,
			   .rank = peek->rank,
			   .peer = peek->peer,
			   .tagged = true,
			   .tag = peek->tag,
			   .ignore = peek->ignore,
			   .flags = FI_CLAIM,
			   .earlier = peek};

	if (one_in(4) && may_discard(peek->rank, peek->match)) {
		claim.flags |= FI_DISCARD;
		add(claim);
	} else {
		add_receive(claim);
	}
}

static void add_cancel(struct op *receive)
{
	if (receive->kind == RECV && (receive->peer == ANY_RANK ||
				      may(receive->rank, CANCEL_OF_DIRECTED)))
		add((struct op){.kind = CANCEL,
				.rank = receive->rank,
				.earlier = receive});
}

static bool touched_in_this_round(const struct op *op, size_t from, size_t len)
{
	const struct op *other;

	for (other = &p->ops[p->first]; other < &p->ops[p->count]; other++) {
		if (other->kind >= WRITE && other->kind <= ATOMIC &&
		    other->peer == op->peer && other->remote_at >= from &&
		    other->remote_at < from + len)
			return true;
	}
	return false;
}

static void add_rma(int rank, int peer)
{
	struct op op = {.kind = one_in(2) ? WRITE : READ,
			.rank = rank,
			.peer = peer};
	size_t slot = rank * WINDOW_SIZE + below(SLOTS) * SLOT_SIZE;

	if (touched_in_this_round(&op, slot, SLOT_SIZE))
		return;
	op.len = some_size(SLOT_SIZE - 1);
	op.len += !op.len && p->spared & EMPTY_RMA;
	op.remote_at = slot + below(SLOT_SIZE - op.len);
	choose_call(&op, op.kind == WRITE);
	introduce(rank, peer);
	add(op);
}

static void add_atomic(int rank, int peer)
{
	static const enum fi_op choices[] = {
		FI_SUM,		 FI_PROD,	 FI_MIN,   FI_MAX,  FI_BXOR,
		FI_ATOMIC_WRITE, FI_ATOMIC_READ, FI_CSWAP, FI_MSWAP};
	struct op op = {.kind = ATOMIC, .rank = rank, .peer = peer, .len = 8};
	uint64_t mask;

	op.silent = p->selective;
	op.atomic = FI_SUM;
	/* All ranks add to the total at once. */
	op.remote_at = TOTAL_AT;
	if (!one_in(4)) {
		op.atomic = choices[below(COUNT(choices))];
		op.fetches = op.atomic == FI_ATOMIC_READ ||
			     op.atomic >= FI_CSWAP || one_in(2);
		op.len = one_in(2) ? 4 : 8;
		op.remote_at = rank * WINDOW_SIZE + SLOTS * SLOT_SIZE +
			       below(WORDS) * sizeof(uint64_t);
		if (touched_in_this_round(&op, op.remote_at, 1))
			return;
	}
	mask = op.len == 4 ? UINT32_MAX : UINT64_MAX;
	op.datatype = op.len == 4 ? FI_UINT32 : FI_UINT64;
	op.operand = (below(UINT32_MAX) * 0x10000003ULL) & mask;
	op.compare = ~op.operand >> 3 & mask;
	if (one_in(2))
		memcpy(&op.compare, p->ranks[peer].exposed + op.remote_at,
		       op.len);
	introduce(rank, peer);
	add(op);
}

static void add_receiver_call(int rank, bool quiet)
{
	struct queue *posted = &p->ranks[rank].posted;
	struct queue *claimed = &p->ranks[rank].claimed;
	struct op *peek =
		claimed->count ? claimed->ops[below(claimed->count)] : NULL;

	if (peek && peek->round < p->round && one_in(3))
		add_claim(peek);
	else if (one_in(quiet ? 2 : 6))
		add_peek(rank, quiet);
	else if (quiet && posted->count && one_in(3))
		add_cancel(posted->ops[below(posted->count)]);
	else if (p->multi_min && one_in(6))
		add_multi_receive(rank);
	else
		add_receive(likely_pattern(rank, !one_in(3)));
}

static void add_message(int rank, int peer, bool private)
{
	struct op send = {.rank = rank, .peer = peer};

	if (p->ranks[peer].unexpected.count + p->ranks[peer].claimed.count >=
	    BACKLOG)
		return;
	send.tagged = private || !one_in(3);
	if (send.tagged)
		send.tag = some_tag() | (private ? TAG_PRIVATE(rank) : 0);
	send.len = some_size(longest_message(send.tagged));
	add_send(send);
}

/* What it would take to end all that is pending must still fit. */
static bool has_room(void)
{
	size_t pending = 0, used = 0;
	int i, j;

	for (i = 0; i < p->size; i++) {
		const struct rank *rank = &p->ranks[i];

		used = rank->used > used ? rank->used : used;
		for (j = 0; j < rank->posted.count; j++)
			pending += rank->posted.ops[j]->len + 1024;
		for (j = 0; j < rank->unexpected.count; j++)
			pending += rank->unexpected.ops[j]->len + 1024;
		for (j = 0; j < rank->claimed.count; j++)
			pending += rank->claimed.ops[j]->match->len + 1024;
	}
	return used + pending + 2 * MIB < MEMORY && p->count < MAX_OPS / 2;
}

static void add_traffic(void)
{
	int steps = 4 + (int) below(28), rank, peer;
	/* Of ten steps, how many receive; with none, receivers are late. */
	size_t receives = below(7);

	for (rank = 0; rank < p->size; rank++)
		p->speakers[rank] = (int) below(p->size);
	while (steps-- && has_room()) {
		rank = (int) below(p->size);
		peer = (int) below(p->size);
		if (below(10) < receives)
			add_receiver_call(rank, false);
		else if (one_in(60))
			add((struct op){.kind = NAP, .rank = rank});
		else if (one_in(6))
			add_rma(rank, peer);
		else if (one_in(8) && !(p->spared & ATOMICS))
			add_atomic(rank, peer);
		else if (one_in(4))
			add_message(rank, peer, true);
		else
			add_message(p->speakers[peer], peer, false);
	}
}

static void add_quiet_round(void)
{
	int steps = 4 + (int) below(16);

	while (steps-- && has_room())
		add_receiver_call((int) below(p->size), true);
}

static void take_all_messages(int rank)
{
	struct rank *state = &p->ranks[rank];
	struct op *send;

	while (state->claimed.count)
		add_claim(state->claimed.ops[0]);
	while (state->unexpected.count) {
		send = state->unexpected.ops[below(state->unexpected.count)];
		add_receive(
			(struct op){.kind = RECV,
				    .rank = rank,
				    .peer = one_in(2) ? ANY_RANK : send->rank,
				    .tagged = send->tagged,
				    .tag = send->tag});
	}
}

/* From one sender.  False if others will have to follow. */
static bool satisfy_receives(int rank)
{
	struct queue *posted = &p->ranks[rank].posted;
	int speaker = (rank + 1) % p->size;
	const struct op *receive;

	if (posted->count && posted->ops[0]->peer != ANY_RANK)
		speaker = posted->ops[0]->peer;
	while (posted->count) {
		receive = posted->ops[0];
		if (receive->peer != ANY_RANK && receive->peer != speaker)
			return false;
		add_send((struct op){.rank = speaker,
				     .peer = rank,
				     .tagged = receive->tagged,
				     .tag = receive->tag,
				     .len = receive->kind == MULTI_RECV ?
						    p->multi_min :
						    receive->len});
	}
	return true;
}

/* True if nothing is pending after this round. */
static bool add_drain(void)
{
	struct queue *posted;
	bool done = true;
	int rank, i;

	for (rank = 0; rank < p->size; rank++) {
		posted = &p->ranks[rank].posted;
		take_all_messages(rank);
		for (i = posted->count - 1; i >= 0; i--)
			add_cancel(posted->ops[i]);
	}
	if (p->count > p->first)
		return false;

	for (rank = 0; rank < p->size; rank++)
		done &= satisfy_receives(rank);
	return done;
}

static void add_removal(void)
{
	int rank = (int) below(p->size), peer = (rank + 1) % p->size;

	introduce(rank, peer);
	introduce(peer, rank);
	add((struct op){.kind = REMOVE, .rank = rank, .peer = peer});
	add((struct op){.kind = REMOVE, .rank = peer, .peer = rank});
}

static void introduce_all(void)
{
	int rank, peer;

	for (rank = 0; rank < p->size; rank++) {
		for (peer = 0; peer < p->size; peer++) {
			if (!may(rank, LATE_INSERT) || !one_in(3))
				introduce(rank, peer);
		}
	}
}

/* Short messages are buffered, so they outlive the endpoint that sent them. */
static void add_last_words(void)
{
	int count = 1 + (int) below(6);

	while (count--) {
		add_send((struct op){.rank = p->size - 1,
				     .peer = (int) below(p->size - 1),
				     .tagged = true,
				     .tag = some_tag(),
				     .len = some_size(4096)});
		p->ops[p->count - 1].due = true;
	}
}

static bool last_op_is(enum kind kind)
{
	return p->count && p->ops[p->count - 1].kind == kind;
}

static void add_main_round(bool was_drained)
{
	bool ending = p->round >= p->rounds || !has_room();

	if (p->round == 1 || last_op_is(REMOVE)) {
		introduce_all();
		if (last_op_is(REMOVE))
			add((struct op){.kind = NAP});
	} else if (was_drained && !(p->spared & REMOVAL) && one_in(2)) {
		add_removal();
	} else if (ending || one_in(12)) {
		p->drained = add_drain();
		if (p->drained &&
		    (p->round >= p->rounds || p->count >= MAX_OPS / 2))
			p->stage = p->spared & EARLY_CLOSE ? ENDED : LAST_WORDS;
	} else if (one_in(3)) {
		add_quiet_round();
	} else {
		add_traffic();
	}
}

bool program_next_round(struct program *program)
{
	bool was_drained = program->drained;
	int rank;

	p = program;
	p->round++;
	p->first = p->count;
	p->drained = false;
	for (rank = 0; rank < p->size; rank++)
		p->speakers[rank] = ANY_RANK;
	for (rank = 0; was_drained && rank < p->size; rank++)
		p->ranks[rank].used = EXPOSED;

	switch (p->stage) {
	case MAIN:
		add_main_round(was_drained);
		return true;
	case LAST_WORDS:
		add_last_words();
		break;
	case CLOSING:
		add((struct op){.kind = CLOSE, .rank = p->size - 1});
		break;
	case LAST_DRAIN:
		p->drained = add_drain();
		if (!p->drained)
			return true;
		break;
	default:
		return false;
	}
	p->stage++;
	return true;
}

void program_init(struct program *program, uint64_t seed,
		  const enum stack stacks[MAX_RANKS])
{
	static const size_t multi_mins[] = {0, 0, 256, 8192, 40000, 200000};
	int rank;

	p = program;
	memset(p, 0, sizeof(*p));
	p->seed = seed;
	p->random = seed * 0x9e3779b97f4a7c15ULL;
	p->size = 2 + (int) below(2);
	for (rank = 0; rank < p->size; rank++) {
		p->ranks[rank].spared = spared_features(stacks[rank]);
		p->ranks[rank].used = EXPOSED;
		p->spared |= p->ranks[rank].spared;
	}
	p->rounds = 40;
	p->selective = one_in(3) && !(p->spared & SELECTIVE);
	p->counted = p->selective || one_in(2);
	if (p->spared & COUNTERS)
		p->selective = p->counted = false;
	p->like_mpi = one_in(2);
	p->multi_min = multi_mins[below(
		p->spared & LONG_MULTI_RECEIVE ? 4 : COUNT(multi_mins))];
	if (p->spared & MULTI_RECEIVE)
		p->multi_min = 0;
}
