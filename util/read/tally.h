/* SPDX-License-Identifier: BSD-2-Clause */
/* A job's events, summed by cause and node, and the peers that they blame. */
#ifndef READ_TALLY_H
#define READ_TALLY_H

#include "records.h"

/* Starts zeroed. */
struct blame {
	/* By the address that was blamed. */
	struct table peers;
	/* Which host has which IP address. */
	struct table owners;
	/* What each host has said of its own losses. */
	struct table accusers;
};

void blame_take(struct blame *blame, const json_t *event, bool is_complaint);
/* The blamed machines, the most blamed first. */
json_t *blame_list(const struct blame *blame);
void blame_free(struct blame *blame);

/* Starts zeroed, apart from "job". */
struct tally {
	/* The only job to count, or NULL. */
	const char *job;

	size_t events;
	enum status worst;
	struct table causes;
	struct table nodes;
	struct table jobs;
	struct blame blame;
};

struct reader tally_reader(struct tally *tally);
json_t *tally_sum(const struct tally *tally, const struct reader *reader);
void tally_free(struct tally *tally);

#endif
