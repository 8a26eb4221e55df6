/* SPDX-License-Identifier: BSD-2-Clause */
/* fi_resil why: who waits for whom, from the status of a job's nodes. */
#ifndef WHY_WHY_H
#define WHY_WHY_H

#include "../read/hostlist.h"
#include "../read/records.h"
#include "../status/status.h"

struct host {
	struct entry entry;
	bool has_reported;
	/* Its report has left out processes. */
	bool has_more;
	/* Of its latest report. */
	size_t time;
	/* links.c: some other node answers it; and it is cut off. */
	bool reaches_others, is_cut;
	/* The hosts that it has a broken link with. */
	struct table partners;
};

struct tag {
	uint64_t bits, ignore;
};

/* What one process has to do with one peer. */
struct wait {
	struct rank *from;
	/* NULL for wildcards. */
	struct rank *to;
	char *address, *rank;
	/* NULL if it is not known. */
	struct host *host;
	bool is_gone, has_left, is_silent;

	/* Of the oldest operation, if there is one. */
	bool is_pending, is_tagged, is_receive;
	struct tag tag;
	uint64_t age;
	/* Of the oldest that needs only the network and the peer's progress. */
	uint64_t transfer_age;
	/* Each is a struct tag. */
	struct list receives, unexpected;
};

/* A process that has reported, or a peer that none of those is. */
struct rank {
	struct entry entry;
	struct host *host;
	/* Each may be empty. */
	char *rank, *job;
	size_t pid;
	/* Of the report; a later one replaces it. */
	size_t time;
	const struct host *reporter;
	bool has_reported, is_rdm, is_stopped, is_blocked, in_libfabric;
	uint64_t last_call, still;
	struct list waits;

	/* For one that has not reported: what its peers know. */
	bool is_gone, has_left, is_silent;
	/* The waits that are pending on it. */
	struct list waiters;

	/* verdict.c: what holds it up, and through how many others. */
	struct finding *finding;
	size_t depth;
	size_t open_waits;
	struct wait *next_in_circle;
	bool has_broken_link;
};

/* In the order in which they are looked for, and told. */
enum finding_kind {
	FOUND_STOPPED,
	FOUND_GONE,
	FOUND_CUT,
	FOUND_LINK,
	FOUND_SILENT,
	FOUND_ENDED,
	FOUND_BUSY,
	FOUND_DEADLOCK,
	FOUND_UNSEEN,
};

struct finding {
	enum finding_kind kind;
	size_t number;
	/* For a deadlock, in the order of the circle. */
	struct list culprits;
	/* The ranks that they hold up, and those of them that wait directly. */
	size_t waiting, direct;
	/* A circle that a receive posted ahead of time may have closed. */
	bool is_doubtful;
	/* A receive that a message has missed by its tag, and that message's
	 * wait. */
	const struct wait *receiver, *sender;
	struct tag wanted, sent;
};

/* Starts zeroed, apart from "job". */
struct graph {
	/* The only job to look at, or NULL. */
	const char *job;
	struct table hosts, ranks, jobs;
	/* The ranks by their endpoints' addresses. */
	struct table addresses;
	/* The largest size that a process gives for its job. */
	size_t job_size;
	bool is_partial;
	/* The hosts that should report. */
	struct table expected;
	struct list findings;
};

/* In libfabric, with nothing moving. */
static inline bool is_waiting(const struct rank *rank)
{
	return rank->in_libfabric && rank->still >= STILL_TIME;
}

static inline bool is_moving(const struct rank *rank)
{
	return rank->is_rdm && !rank->is_stopped && rank->still < STILL_TIME;
}

/* graph.c */
struct reader graph_reader(struct graph *graph);
const char *graph_take(struct graph *graph, const json_t *report);
/* Once all reports are in: finds the peer of each wait. */
void graph_join(struct graph *graph);
void graph_free(struct graph *graph);

/* links.c: marks hosts that are cut off, and ranks at other broken links. */
void links_judge(struct graph *graph);
/* verdict.c: fills in graph->findings. */
void verdict_find(struct graph *graph);

/* names.c */
/* Empties the buffer. */
json_t *buffer_json(struct buffer *buffer);
/* As hosts_json gives them. */
json_t *hosts_of(const struct list *ranks);
void add_host_set(struct buffer *text, const json_t *hosts);
/* Nothing if no host is known. */
void add_hosts(struct buffer *text, const char *before,
	       const struct list *ranks);
/* "rank 17 on node03", and "ranks 0-3,8 on n[1-2]". */
void add_rank(struct buffer *text, const struct rank *rank);
void add_ranks(struct buffer *text, const struct list *ranks);
void add_duration(struct buffer *text, const char *before, uint64_t duration);

/* wording.c */
const char *finding_id(const struct finding *finding);
json_t *finding_json(const struct finding *finding);

/* result.c */
json_t *why_result(struct graph *graph, const struct reader *reader);
void why_show(const json_t *result);

/* dot.c */
void why_draw(struct graph *graph, const char *verdict);

/* gather.c: runs "status" on the job's nodes.  False, with a complaint, if it
 * cannot. */
bool why_gather(struct graph *graph, struct reader *reader, char **job,
		uint64_t timeout);

#endif
