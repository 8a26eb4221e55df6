/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finds what the waits end in.  The surest causes come first, and each takes
 * all the ranks that wait for it and have no cause yet, so the time is linear.
 */
#include <stdlib.h>

#include "why.h"

/* Both MPIs keep the communicator above these, and mark collectives there. */
#define USER_TAG_BITS 31
/* Without directed receives, MPICH has the source above these. */
#define WILDCARD_TAG_BITS 19

static struct finding *finding_new(struct graph *graph, enum finding_kind kind)
{
	struct finding *finding = must_have(calloc(1, sizeof(*finding)));

	finding->kind = kind;
	finding->number = graph->findings.count;
	list_add(&graph->findings, finding);
	return finding;
}

static void accuse(struct finding *finding, struct rank *rank)
{
	rank->finding = finding;
	list_add(&finding->culprits, rank);
}

/* These hold up a rank even if it still moves other messages. */
static bool is_certain(enum finding_kind kind)
{
	return kind <= FOUND_LINK;
}

static void spread(struct finding *finding)
{
	struct list queue = {0};
	struct rank *rank, *waiter;
	size_t i, j;

	for (i = 0; i < finding->culprits.count; i++)
		list_add(&queue, finding->culprits.items[i]);
	for (i = 0; i < queue.count; i++) {
		rank = queue.items[i];
		for (j = 0; j < rank->waiters.count; j++) {
			waiter = ((struct wait *) rank->waiters.items[j])->from;
			if (waiter->finding ||
			    !(is_certain(finding->kind) || is_waiting(waiter)))
				continue;
			waiter->finding = finding;
			waiter->depth = rank->depth + 1;
			finding->waiting++;
			finding->direct += !rank->depth;
			list_add(&queue, waiter);
		}
	}
	list_free(&queue);
}

static bool is_awaited(const struct rank *rank)
{
	const struct rank *waiter;
	size_t i;

	for (i = 0; i < rank->waiters.count; i++) {
		waiter = ((struct wait *) rank->waiters.items[i])->from;
		if (!waiter->finding && is_waiting(waiter))
			return true;
	}
	return false;
}

static bool names_a_peer(const struct wait *wait)
{
	return wait->is_pending && wait->to;
}

static bool waits_unseen(const struct rank *rank)
{
	size_t i;

	for (i = 0; i < rank->waits.count; i++) {
		if (names_a_peer(rank->waits.items[i]))
			return false;
	}
	return is_waiting(rank);
}

/* A resil peer on a node that has reported would have reported too. */
static bool has_died(const struct rank *rank)
{
	if (rank->has_reported || rank->has_left || rank->is_silent)
		return false;
	return rank->is_gone ?
		       rank->waiters.count :
		       rank->host && rank->host->has_reported &&
			       !rank->host->has_more && is_awaited(rank);
}

static bool is_culprit(const struct rank *rank, enum finding_kind kind)
{
	switch (kind) {
	case FOUND_STOPPED:
		return rank->is_stopped;
	case FOUND_GONE:
		return has_died(rank);
	case FOUND_CUT:
		return rank->has_reported && rank->host->is_cut;
	case FOUND_LINK:
		return rank->has_broken_link;
	case FOUND_SILENT:
		return !rank->has_reported && !rank->has_left &&
		       (rank->is_silent || is_awaited(rank));
	case FOUND_ENDED:
		return rank->has_left && is_awaited(rank);
	case FOUND_BUSY:
		return rank->is_rdm && !rank->in_libfabric &&
		       !is_moving(rank) && is_awaited(rank);
	default:
		return waits_unseen(rank);
	}
}

static void find_kind(struct graph *graph, enum finding_kind kind)
{
	struct finding *finding = NULL;
	struct rank *rank;

	TABLE_FOREACH(&graph->ranks, rank) {
		if (rank->finding || !is_culprit(rank, kind))
			continue;
		if (!finding)
			finding = finding_new(graph, kind);
		accuse(finding, rank);
	}
	if (finding)
		spread(finding);
}

static bool is_open(const struct rank *rank)
{
	return !rank->finding && is_waiting(rank);
}

/* Leaves open_waits above 0 only for ranks from which a circle is reached. */
static void peel(struct graph *graph)
{
	struct list free_ranks = {0};
	struct rank *rank, *waiter;
	const struct wait *wait;
	size_t i, j;

	TABLE_FOREACH(&graph->ranks, rank) {
		if (!is_open(rank))
			continue;
		for (i = 0; i < rank->waits.count; i++) {
			wait = rank->waits.items[i];
			rank->open_waits +=
				names_a_peer(wait) && is_open(wait->to);
		}
		if (!rank->open_waits)
			list_add(&free_ranks, rank);
	}
	for (i = 0; i < free_ranks.count; i++) {
		rank = free_ranks.items[i];
		for (j = 0; j < rank->waiters.count; j++) {
			waiter = ((struct wait *) rank->waiters.items[j])->from;
			if (is_open(waiter) && !--waiter->open_waits)
				list_add(&free_ranks, waiter);
		}
	}
	list_free(&free_ranks);
}

/* The youngest, since an old receive may have been posted ahead of time. */
static struct wait *next_open(const struct rank *rank)
{
	struct wait *wait, *best = NULL;
	size_t i;

	for (i = 0; i < rank->waits.count; i++) {
		wait = rank->waits.items[i];
		if (names_a_peer(wait) && wait->to->open_waits &&
		    (!best || wait->age < best->age))
			best = wait;
	}
	return best;
}

static struct rank *lowest_in_circle(struct rank *start)
{
	struct rank *lowest = start, *rank = start;

	while ((rank = rank->next_in_circle->to) != start) {
		if (strverscmp(rank->rank, lowest->rank) < 0)
			lowest = rank;
	}
	return lowest;
}

/* Whatever an open rank waits for is open too, or it would have a finding. */
static void find_circles(struct graph *graph)
{
	struct rank *start, *rank;
	struct finding *finding;

	peel(graph);
	TABLE_FOREACH(&graph->ranks, start) {
		if (start->finding || !start->open_waits)
			continue;
		for (rank = start; !rank->next_in_circle;
		     rank = rank->next_in_circle->to)
			rank->next_in_circle = next_open(rank);
		finding = finding_new(graph, FOUND_DEADLOCK);
		for (rank = lowest_in_circle(rank); !rank->finding;
		     rank = rank->next_in_circle->to)
			accuse(finding, rank);
		spread(finding);
	}
}

static bool misses_by_tag(struct finding *finding, const struct wait *receiver,
			  const struct wait *sender)
{
	const struct tag *wanted, *sent;
	size_t i, j;

	for (i = 0; i < receiver->receives.count && !finding->receiver; i++) {
		wanted = receiver->receives.items[i];
		for (j = 0; j < sender->unexpected.count; j++) {
			sent = sender->unexpected.items[j];
			if (((wanted->bits ^ sent->bits) & ~wanted->ignore) >>
				    (receiver->to ? USER_TAG_BITS :
						    WILDCARD_TAG_BITS) ||
			    !((wanted->bits ^ sent->bits) & ~wanted->ignore))
				continue;
			finding->receiver = receiver;
			finding->sender = sender;
			finding->wanted = *wanted;
			finding->sent = *sent;
			break;
		}
	}
	return finding->receiver;
}

static void check_wildcards(struct finding *finding, const struct rank *rank)
{
	const struct wait *any = NULL, *wait;
	size_t i;

	for (i = 0; i < rank->waits.count; i++) {
		wait = rank->waits.items[i];
		any = wait->to ? any : wait;
	}
	for (i = 0; any && i < rank->waits.count; i++) {
		wait = rank->waits.items[i];
		if (wait->to && misses_by_tag(finding, any, wait))
			return;
	}
}

/* Only where the waits end: elsewhere a message may just have come early. */
static void find_wrong_tag(struct finding *finding)
{
	const struct rank *rank;
	const struct wait *wait;
	size_t i, j;

	for (i = 0; i < finding->culprits.count && !finding->receiver; i++) {
		rank = finding->culprits.items[i];
		if (finding->kind == FOUND_DEADLOCK) {
			(void) misses_by_tag(finding, rank->next_in_circle,
					     rank->next_in_circle);
			continue;
		}
		if (finding->kind == FOUND_UNSEEN)
			check_wildcards(finding, rank);
		for (j = 0; j < rank->waiters.count; j++) {
			wait = rank->waiters.items[j];
			if (wait->from->finding == finding)
				(void) misses_by_tag(finding, wait, wait);
		}
	}
}

static bool is_busy_unawaited(const struct rank *rank)
{
	return !rank->finding && rank->is_rdm && !rank->in_libfabric &&
	       !is_moving(rank);
}

/* A member may really wait in shared memory, for a busy rank of its node. */
static bool doubt_circle(struct finding *finding,
			 const struct table *busy_hosts)
{
	const struct rank *rank;
	size_t i;

	for (i = 0; i < finding->culprits.count; i++) {
		rank = finding->culprits.items[i];
		finding->is_doubtful |=
			rank->next_in_circle->age > rank->still + STILL_TIME &&
			table_find(busy_hosts,
				   resil_span_of(rank->host->entry.key));
	}
	return finding->is_doubtful;
}

/* Whoever waits unseen may wait for one of these. */
static void add_unawaited_busy(struct graph *graph)
{
	struct finding *finding, *busy = NULL;
	struct table hosts = {0};
	bool is_of_interest = false;
	struct rank *rank;
	size_t i;

	TABLE_FOREACH(&graph->ranks, rank) {
		if (is_busy_unawaited(rank))
			set_add(&hosts, rank->host->entry.key);
	}
	for (i = 0; i < graph->findings.count; i++) {
		finding = graph->findings.items[i];
		is_of_interest |= finding->kind == FOUND_UNSEEN ||
				  (finding->kind == FOUND_DEADLOCK &&
				   doubt_circle(finding, &hosts));
	}
	table_free(&hosts, NULL);
	TABLE_FOREACH(&graph->ranks, rank) {
		if (!is_of_interest || !is_busy_unawaited(rank))
			continue;
		if (!busy)
			busy = finding_new(graph, FOUND_BUSY);
		accuse(busy, rank);
	}
}

static int finding_order(const void *a, const void *b)
{
	const struct finding *x = *(void *const *) a, *y = *(void *const *) b;
	/* One that nobody is seen to wait for is only a guess. */
	bool x_guesses = x->kind == FOUND_BUSY && !x->waiting,
	     y_guesses = y->kind == FOUND_BUSY && !y->waiting;

	RESIL_LOWER_FIRST(x->kind == FOUND_UNSEEN && !x->receiver,
			  y->kind == FOUND_UNSEEN && !y->receiver);
	RESIL_LOWER_FIRST(x_guesses, y_guesses);
	RESIL_LOWER_FIRST(x->kind, y->kind);
	RESIL_LOWER_FIRST(y->waiting, x->waiting);
	RESIL_LOWER_FIRST(x->number, y->number);
	return 0;
}

void verdict_find(struct graph *graph)
{
	struct finding *finding;
	enum finding_kind kind;
	size_t i;

	links_judge(graph);
	for (kind = 0; kind < FOUND_DEADLOCK; kind++)
		find_kind(graph, kind);
	find_circles(graph);
	find_kind(graph, FOUND_UNSEEN);
	add_unawaited_busy(graph);
	for (i = 0; i < graph->findings.count; i++) {
		finding = graph->findings.items[i];
		if (finding->kind >= FOUND_ENDED)
			find_wrong_tag(finding);
	}
	list_sort(&graph->findings, finding_order);
}
