/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The waits, for Graphviz.  Ranks are alike if they have the same cause and are
 * as far from it.
 */
#include <stdlib.h>

#include "why.h"

/* Ranks that are further away than this are drawn as one. */
#define MOST_DEPTHS 8
/* So are the further members of a circle, and the further circles. */
#define MOST_IN_CIRCLE 16
#define MOST_FINDINGS  16

struct group {
	struct entry entry;
	size_t number;
	struct list ranks;
	const char *state;
	bool is_cause;
};

struct member {
	struct entry entry;
	struct group *group;
};

struct edge {
	struct entry entry;
	size_t count;
	/* The first; and whether all the others have its tag. */
	const struct wait *wait;
	bool is_mixed;
};

struct drawing {
	struct table groups, members, edges;
};

static const char *state_of(const struct rank *rank)
{
	if (rank->finding && !rank->depth)
		return finding_id(rank->finding);
	if (rank->finding || is_waiting(rank))
		return "waiting";
	if (!rank->is_rdm)
		return "not seen";
	return is_moving(rank) ? "moving" : "outside libfabric";
}

static struct group *group_of(const struct drawing *drawing,
			      const struct rank *rank)
{
	const struct member *member =
		table_find(&drawing->members, resil_span_of(rank->entry.key));

	return member ? member->group : NULL;
}

static void place(struct drawing *drawing, struct rank *rank, size_t in_circle)
{
	const struct finding *finding = rank->finding;
	struct member *member;
	struct group *group;
	RESIL_TEXT(key, 100);

	resil_text_add(&key, "%s %zu %zu %zu", state_of(rank),
		       finding ? 1 + RESIL_MIN(finding->number, MOST_FINDINGS) :
				 0,
		       RESIL_MIN(rank->depth, MOST_DEPTHS),
		       RESIL_MIN(in_circle, MOST_IN_CIRCLE));
	group = table_get(&drawing->groups, resil_span_of(key.buf),
			  sizeof(*group));
	if (!group->ranks.count) {
		group->number = table_count(&drawing->groups);
		group->state = state_of(rank);
		group->is_cause = finding && !rank->depth;
	}
	list_add(&group->ranks, rank);
	member = table_get(&drawing->members, resil_span_of(rank->entry.key),
			   sizeof(*member));
	member->group = group;
}

static void add_edge(struct drawing *drawing, const struct wait *wait)
{
	const struct group *from = group_of(drawing, wait->from),
			   *to = group_of(drawing, wait->to);
	struct edge *edge;
	RESIL_TEXT(key, 60);

	if (!wait->from->finding && !is_waiting(wait->from))
		return;
	resil_text_add(&key, "g%zu -> g%zu", from->number, to->number);
	edge = table_get(&drawing->edges, resil_span_of(key.buf),
			 sizeof(*edge));
	if (!edge->count++)
		edge->wait = wait;
	edge->is_mixed |= !wait->is_tagged || wait->tag.ignore & INT32_MAX ||
			  wait->tag.bits != edge->wait->tag.bits;
}

static void gather(struct drawing *drawing, struct graph *graph)
{
	const struct finding *finding;
	struct rank *rank;
	size_t i, j;

	for (i = 0; i < graph->findings.count; i++) {
		finding = graph->findings.items[i];
		for (j = 0; j < finding->culprits.count; j++)
			place(drawing, finding->culprits.items[j],
			      finding->kind == FOUND_DEADLOCK ? j : 0);
	}
	TABLE_FOREACH(&graph->ranks, rank) {
		if (!group_of(drawing, rank) &&
		    (rank->has_reported || rank->waiters.count))
			place(drawing, rank, 0);
	}
	TABLE_FOREACH(&graph->ranks, rank) {
		for (i = 0; i < rank->waiters.count; i++)
			add_edge(drawing, rank->waiters.items[i]);
	}
}

static void draw_group(struct group *group)
{
	struct buffer name = {0};

	add_ranks(&name, &group->ranks);
	printf("  g%zu [label=\"", group->number);
	print_quoted(name.bytes);
	printf("\\n%s\"%s];\n", group->state,
	       group->is_cause ? ", color=red, penwidth=2" : "");
	free(name.bytes);
	list_free(&group->ranks);
}

static void draw_edge(const struct edge *edge)
{
	RESIL_TEXT(label, 100);

	if (edge->count > 1)
		resil_text_add(&label, "%zu waits%s", edge->count,
			       edge->is_mixed ? "" : ", ");
	if (!edge->is_mixed) {
		resil_text_add(&label, "tag ");
		resil_text_tag(&label, edge->wait->tag.bits);
	}
	printf("  %s [label=\"%s\"];\n", edge->entry.key, label.buf);
}

void why_draw(struct graph *graph, const char *verdict)
{
	struct drawing drawing = {0};
	struct group *group;
	struct edge *edge;

	gather(&drawing, graph);
	printf("digraph waits {\n  labelloc=t;\n  node "
	       "[shape=box];\n  label=\"");
	print_quoted(verdict);
	printf("\";\n");
	TABLE_FOREACH(&drawing.groups, group)
		draw_group(group);
	TABLE_FOREACH(&drawing.edges, edge)
		draw_edge(edge);
	printf("}\n");
	table_free(&drawing.groups, NULL);
	table_free(&drawing.members, NULL);
	table_free(&drawing.edges, NULL);
}
