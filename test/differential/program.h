/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A random program of RDM calls, with the results that libfabric's man pages
 * demand.  Every process makes the same program from the seed, round by round,
 * and runs its own share.
 *
 * Timing does not change the results.  A round ends when all its messages have
 * reached their endpoints, and within a round only one sender can match a given
 * receive.
 */
#ifndef TEST_PROGRAM_H
#define TEST_PROGRAM_H

#include "node.h"

#define MAX_RANKS 3
#define MAX_OPS	  2048
#define ANY_RANK  (-1)

/* No receive ignores these bits. */
#define TAG_FENCE	  (1ULL << 47)
#define TAG_PRIVATE(rank) (((uint64_t) (rank) + 1) << 44)

/* A rank's memory: a window for each initiator, then buffers of operations. */
#define SLOTS	    2
#define SLOT_SIZE   ((size_t) 160 << 10)
#define WORDS	    8
#define WINDOW_SIZE (SLOTS * SLOT_SIZE + WORDS * sizeof(uint64_t))
#define TOTAL_AT    (MAX_RANKS * WINDOW_SIZE)
#define EXPOSED	    (TOTAL_AT + sizeof(uint64_t))
#define MEMORY	    (8 * MIB)
#define PIECES	    3
#define GUARD	    ((size_t) 8)

/* What a stack may be spared; see known_faults.c. */
enum feature {
	CLAIM_OF_SEGMENTS = 1 << 0,
	DISCARD_OF_LONG = 1 << 1,
	UNEXPECTED_UNTAGGED = 1 << 2,
	ATOMICS = 1 << 3,
	TRUNCATION = 1 << 4,
	MULTI_RECEIVE = 1 << 5,
	LONG_MULTI_RECEIVE = 1 << 6,
	LATE_INSERT = 1 << 7,
	REMOVAL = 1 << 8,
	EARLY_CLOSE = 1 << 9,
	EXACT_COUNTERS = 1 << 10,
	EMPTY_RMA = 1 << 11,
	SOURCE = 1 << 12,
	CANCEL_OF_DIRECTED = 1 << 13,
	SELECTIVE = 1 << 14,
	PEEK_DATA = 1 << 15,
	COUNTERS = 1 << 16,
	DIRECTED_UNTAGGED = 1 << 17,
	MULTI_BEHIND_RECEIVES = 1 << 18,
	DIRECTED_BEHIND_WILDCARD = 1 << 19,
};

enum stack {
	PLAIN_RXM,
	TCP_RDM,
	RESIL,
};

enum kind {
	SEND,
	RECV,
	MULTI_RECV,
	PEEK,
	/* Of what a PEEK has claimed. */
	CLAIM,
	CANCEL,
	WRITE,
	READ,
	ATOMIC,
	INSERT,
	REMOVE,
	NAP,
	CLOSE,
};

/* As in fi_send, fi_sendv, fi_sendmsg and fi_inject. */
enum call {
	BY_BUFFER,
	BY_VECTOR,
	BY_MESSAGE,
	BY_INJECT,
};

struct op {
	struct fi_context2 context;
	enum kind kind;
	enum call call;
	int id, round, rank, peer;
	bool tagged, has_data;
	/* It asks for no completion. */
	bool silent;
	uint64_t tag, ignore, flags;
	/* Where it is in the rank's memory, and in the peer's. */
	size_t at, len, remote_at;
	enum fi_op atomic;
	enum fi_datatype datatype;
	bool fetches;
	uint64_t operand, compare;

	/* The rest is the model's.  A SEND and its receive name each other. */
	struct op *match;
	/* For CANCEL and CLAIM, the earlier operation. */
	struct op *earlier;
	int error;
	/* Its completion must come before this round ends. */
	bool due;
	/* Of a SEND: the receiver knew the sender's address all along. */
	bool source_known;
	/* Of a SEND, its place in a MULTI_RECV; of that, the bytes used. */
	size_t offset;
	uint64_t fetched;

	/* What this process has seen. */
	bool completed, arrived, released;
};

struct queue {
	struct op *ops[MAX_OPS];
	int count;
};

struct rank {
	unsigned int spared;
	struct queue posted, unexpected, claimed;
	/* The round in which it inserted each address, or 0. */
	int knows_since[MAX_RANKS];
	size_t used;
	bool closed;
	unsigned char exposed[EXPOSED];
};

struct program {
	uint64_t seed, random;
	int size;
	bool selective, counted, like_mpi;
	/* FI_OPT_MIN_MULTI_RECV, or 0 without such receives. */
	size_t multi_min;
	/* What any of the ranks is spared. */
	unsigned int spared;
	struct rank ranks[MAX_RANKS];

	struct op ops[MAX_OPS];
	int count, round, rounds;
	/* The first operation of this round. */
	int first;
	/* Nothing is pending when this round ends. */
	bool drained;
	/* For each rank, who may send it what any receive can match. */
	int speakers[MAX_RANKS];
	int stage;
};

/* known_faults.c */
unsigned int spared_features(enum stack stack);

/* generate.c */
void program_init(struct program *program, uint64_t seed,
		  const enum stack stacks[MAX_RANKS]);
/* False when the program has ended. */
bool program_next_round(struct program *program);

/* model.c */
void model_apply(struct program *program, struct op *op);
/* What the operation would match, or NULL. */
struct op *model_match(struct program *program, const struct op *op);

/* execute.c */
struct meeting;
struct meeting *meeting_open(void);
void program_run(struct program *program, int rank, enum stack stack,
		 struct meeting *meeting);

#endif
