/* SPDX-License-Identifier: BSD-2-Clause */
/* Two connected nodes: the test's own, and one in a forked peer. */
#ifndef TEST_PAIR_H
#define TEST_PAIR_H

#include "node.h"

struct side {
	struct node node;
	struct peer other;
	fi_addr_t peer;
	/* The other side's buffer. */
	uint64_t rma_address;
	uint64_t rma_key;
};

struct pair {
	/* Both sides are opened like this. */
	struct node model;
	/* Called first, to pick the provider; NULL for resil. */
	void (*prepare_near)(void);
	void (*prepare_far)(void);
	void (*far)(struct side *side);
};

/* The near side is the one that connects. */
void pair_start(const struct pair *pair, struct side *near);
/* Fills in rma_address and rma_key on both sides. */
void pair_share_buffers(struct side *side);
/* Makes progress until the other side has come to its own call. */
void pair_meet(struct side *side);
void pair_finish(struct side *near);

#endif
