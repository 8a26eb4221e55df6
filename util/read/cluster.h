/* SPDX-License-Identifier: BSD-2-Clause */
/* The doctor's reports of many nodes, and how they differ. */
#ifndef READ_CLUSTER_H
#define READ_CLUSTER_H

#include "records.h"

/* Texts that nodes share are kept once, so a node costs a pointer for each. */
struct value {
	struct entry entry;
	struct fact *fact;
	size_t count;
	/* Those that have it, if it is not the usual one. */
	struct list nodes;
};

struct fact {
	struct entry entry;
	struct table values;
	struct value absent;
	/* The most common, which may be "absent"; NULL in a tie. */
	struct value *usual;
	const struct node *last_seen_on;
};

/* One cause at one level. */
struct problem {
	struct entry entry;
	enum status level;
	struct list nodes;
	/* The finding of the first of those nodes. */
	json_t *example;
};

struct node {
	struct entry entry;
	enum status status;
	struct list values;
	json_t *findings;
	/* It has reported twice, and not the same. */
	bool changed;
	bool odd;
};

/* Starts zeroed, apart from "expected" and "ignored". */
struct cluster {
	struct table expected;
	/* Shell patterns for the names of facts. */
	struct list ignored;

	struct table nodes;
	/* Other names of those nodes. */
	struct table aliases;
	struct table facts;
	/* Of reports that come in parts, by node. */
	struct table assemblies;
};

struct reader cluster_reader(struct cluster *cluster);
/* Names the nodes of which only some parts have come. */
void cluster_skip_unfinished(const struct cluster *cluster,
			     struct reader *reader);
/* Call it once, after the last report. */
json_t *cluster_compare(struct cluster *cluster, struct reader *reader);
void cluster_free(struct cluster *cluster);

#endif
