/* SPDX-License-Identifier: BSD-2-Clause */
/* Links over which nothing arrives, and the nodes that they point at. */
#include "why.h"

struct partner {
	struct entry entry;
	struct host *host;
};

/* A peer that is in libfabric would have taken the transfer. */
static bool is_broken(const struct wait *wait)
{
	const struct rank *to = wait->to;

	if (!to || !to->has_reported || to->is_stopped ||
	    to->host == wait->from->host)
		return false;
	return wait->is_silent || (wait->transfer_age >= STILL_TIME &&
				   is_waiting(wait->from) && is_waiting(to));
}

static void add_partner(struct host *host, struct host *other)
{
	struct partner *partner =
		table_get(&host->partners, resil_span_of(other->entry.key),
			  sizeof(*partner));

	partner->host = other;
}

static void each_broken(struct graph *graph, void (*visit)(struct wait *wait))
{
	struct rank *rank;
	size_t i;

	TABLE_FOREACH(&graph->ranks, rank) {
		for (i = 0; i < rank->waits.count; i++) {
			if (is_broken(rank->waits.items[i]))
				visit(rank->waits.items[i]);
		}
	}
}

static void pair_hosts(struct wait *wait)
{
	add_partner(wait->from->host, wait->to->host);
	add_partner(wait->to->host, wait->from->host);
}

static void mark_unexplained(struct wait *wait)
{
	if (!wait->from->host->is_cut && !wait->to->host->is_cut)
		wait->from->has_broken_link = wait->to->has_broken_link = true;
}

/* Two broken links, or one whose other end still reaches a third node. */
static bool seems_cut(const struct host *host)
{
	const struct partner *partner;
	size_t evidence = 0;

	TABLE_FOREACH(&host->partners, partner) {
		if (!partner->host->is_cut)
			evidence += 1 + partner->host->reaches_others;
	}
	return evidence >= 2 && !host->reaches_others;
}

static int most_partners_first(const void *a, const void *b)
{
	const struct host *x = *(void *const *) a, *y = *(void *const *) b;

	RESIL_LOWER_FIRST(table_count(&y->partners), table_count(&x->partners));
	return host_order(a, b);
}

void links_judge(struct graph *graph)
{
	struct list hosts = {0};
	struct host *host;
	size_t i;

	each_broken(graph, pair_hosts);
	TABLE_FOREACH(&graph->hosts, host) {
		if (table_count(&host->partners))
			list_add(&hosts, host);
	}
	list_sort(&hosts, most_partners_first);
	for (i = 0; i < hosts.count; i++) {
		host = hosts.items[i];
		host->is_cut = seems_cut(host);
	}
	list_free(&hosts);
	each_broken(graph, mark_unexplained);
}
