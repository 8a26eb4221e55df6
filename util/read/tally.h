/* SPDX-License-Identifier: BSD-2-Clause */
/* A job's events, summed by cause and node, and the peers that they blame. */
#ifndef READ_TALLY_H
#define READ_TALLY_H

#include "records.h"

/*
 * Memory grows with the nodes and the causes.  Whatever else can differ in each
 * event is counted exactly up to these bounds, and the sum is then "partial".
 */
#define MOST_JOBS 65536
/* Of one process about one address.  Half is room for repeats. */
#define MOST_COMPLAINTS ((size_t) 1 << 19)
/* For each machine, and beyond that for all together. */
#define MOST_OWN_ADDRESSES   16
#define MOST_EXTRA_ADDRESSES 65536

/* Starts zeroed. */
struct blame {
	/* By the address that was blamed, without its port. */
	struct table machines;
	/* Which host has which IP address. */
	struct table owners;
	/* What each host has said of its own losses. */
	struct table accusers;
	/* May hold repeats, until it is full. */
	struct complaint *complaints;
	size_t complaint_count, complaint_room;
	bool complaints_full;
	size_t extra_addresses;
	bool partial;

	/* Filled by blame_rank; the list has the most blamed first. */
	struct table suspects;
	struct list ranking;
};

void blame_take(struct blame *blame, const json_t *event, bool is_complaint);
/* Once, after the last event. */
void blame_rank(struct blame *blame);
/* One of the ranking, or NULL past its end.  All at once would be too large. */
json_t *blame_describe(const struct blame *blame, size_t place);
bool blame_has_one_accuser(const struct blame *blame);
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
	bool has_more_jobs;
	struct blame blame;
};

struct reader tally_reader(struct tally *tally);
/* Its list "blamed" is empty; blame_describe gives the items. */
json_t *tally_sum(struct tally *tally, const struct reader *reader);
void tally_free(struct tally *tally);

#endif
