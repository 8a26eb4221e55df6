/* SPDX-License-Identifier: BSD-2-Clause */
/* One process's share of a program. */
#ifndef TEST_PROCESS_H
#define TEST_PROCESS_H

#include "program.h"

#define UNTOUCHED 0xee

struct remote {
	fi_addr_t addr;
	uint64_t base, key;
};

struct process {
	struct program *program;
	int rank;
	struct node node;
	struct remote peers[MAX_RANKS];
	/* Fences that it has sent, and received. */
	uint64_t fences_out, fences_in;
	struct fi_context2 fence_contexts[MAX_RANKS];
};

static inline uint64_t data_of(const struct op *op)
{
	return 0xda7a0000 + (uint64_t) op->id;
}

/* calls.c */
/* Returns their number.  A vector's pieces lie in reverse order, with gaps. */
size_t pieces_of(const struct process *process, const struct op *op,
		 struct iovec iov[PIECES]);
void prepare_buffer(struct process *process, const struct op *op);
ssize_t call(struct process *process, struct op *op);

/* verify.c */
const char *describe(const struct op *op);
/* The operation may be NULL. */
__attribute__((noreturn)) void fail_at(const struct process *process,
				       const struct op *op, const char *what);
void verify_completion(struct process *process,
		       const struct fi_cq_err_entry *entry, fi_addr_t source);
/* An operation whose completion is still to come in this round, or NULL. */
const struct op *awaited(const struct process *process);
/* The name of a counter that has not yet counted all that is due, or NULL. */
const char *lagging_counter(struct process *process);
void verify_round(struct process *process);

#endif
