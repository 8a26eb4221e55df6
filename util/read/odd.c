/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the nodes that are silent, have problems, or differ from the rest. */
#include <stdlib.h>

#include "cluster.h"
#include "hostlist.h"
#include "show.h"

/* All that sets one set of nodes apart.  The key is their host list. */
struct difference {
	struct entry entry;
	struct list *nodes;
	json_t *facts;
};

static void count_values(const struct list *nodes)
{
	const struct node *node;
	size_t i, j;

	for (i = 0; i < nodes->count; i++) {
		node = nodes->items[i];
		for (j = 0; j < node->values.count; j++)
			((struct value *) node->values.items[j])->count++;
	}
}

static void elect_usual(struct fact *fact, size_t node_count)
{
	struct value *value;
	size_t most;

	fact->absent.count = node_count;
	TABLE_FOREACH(&fact->values, value)
		fact->absent.count -= value->count;

	fact->usual = &fact->absent;
	most = fact->absent.count;
	TABLE_FOREACH(&fact->values, value) {
		if (value->count >= most)
			fact->usual = value->count > most ? value : NULL;
		most = RESIL_MAX(most, value->count);
	}
}

static void note_if_unusual(struct value *value, struct node *node)
{
	if (value == value->fact->usual)
		return;
	list_add(&value->nodes, node);
	node->odd = true;
}

/* Only facts that half the nodes have can be missed, so this stays linear. */
static void find_unusual(struct cluster *cluster, const struct list *nodes)
{
	struct list common = {0};
	struct value *value;
	struct fact *fact;
	struct node *node;
	size_t i, j;

	count_values(nodes);
	TABLE_FOREACH(&cluster->facts, fact) {
		elect_usual(fact, nodes->count);
		if (fact->usual != &fact->absent)
			list_add(&common, fact);
	}
	for (i = 0; i < nodes->count; i++) {
		node = nodes->items[i];
		for (j = 0; j < node->values.count; j++) {
			value = node->values.items[j];
			value->fact->last_seen_on = node;
			note_if_unusual(value, node);
		}
		for (j = 0; j < common.count; j++) {
			fact = common.items[j];
			if (fact->last_seen_on != node)
				note_if_unusual(&fact->absent, node);
		}
	}
	list_free(&common);
}

static void add_difference(struct table *differences, struct value *value)
{
	const struct value *usual = value->fact->usual;
	struct difference *difference;
	char *hostlist;

	if (!value->nodes.count)
		return;
	hostlist = hostlist_fold(&value->nodes);
	difference = table_get(differences, resil_span_of(hostlist),
			       sizeof(*difference));
	free(hostlist);
	if (!difference->facts) {
		difference->nodes = &value->nodes;
		difference->facts = json_array();
	}
	json_array_append_new(
		difference->facts,
		json_pack("{ss ss? ss? sI}", "name", value->fact->entry.key,
			  "value", value->entry.key, "usual",
			  usual ? usual->entry.key : NULL, "usual_count",
			  (json_int_t) (usual ? usual->count : 0)));
}

static int rarest_first(const void *a, const void *b)
{
	const struct difference *x = *(void *const *) a;
	const struct difference *y = *(void *const *) b;
	int order;

	if (x->nodes->count != y->nodes->count)
		return x->nodes->count < y->nodes->count ? -1 : 1;
	order = host_order(x->nodes->items, y->nodes->items);
	return order ? order : strcmp(x->entry.key, y->entry.key);
}

static int key_order(const void *a, const void *b)
{
	const struct entry *x = *(void *const *) a, *y = *(void *const *) b;

	return strcmp(x->key, y->key);
}

static json_t *list_differences(const struct cluster *cluster)
{
	struct list facts = list_of(&cluster->facts), sorted;
	struct table differences = {0};
	struct difference *difference;
	json_t *result = json_array();
	struct value *value;
	struct fact *fact;
	size_t i;

	list_sort(&facts, key_order);
	for (i = 0; i < facts.count; i++) {
		fact = facts.items[i];
		TABLE_FOREACH(&fact->values, value)
			add_difference(&differences, value);
		add_difference(&differences, &fact->absent);
	}
	sorted = list_of(&differences);
	list_sort(&sorted, rarest_first);
	for (i = 0; i < sorted.count; i++) {
		difference = sorted.items[i];
		json_array_append_new(result,
				      json_pack("{so so}", "nodes",
						hosts_json(difference->nodes),
						"facts", difference->facts));
	}
	list_free(&sorted);
	list_free(&facts);
	table_free(&differences, NULL);
	return result;
}

static void add_problem(struct table *problems, struct node *node,
			enum status level, json_t *finding)
{
	struct problem *problem;
	struct buffer key = {0};

	buffer_printf(&key, "%s %s", status_name(level),
		      text_at(finding, "cause"));
	problem =
		table_get(problems, resil_span_of(key.bytes), sizeof(*problem));
	free(key.bytes);
	if (!problem->nodes.count) {
		problem->level = level;
		problem->example = finding;
	} else if (problem->nodes.items[problem->nodes.count - 1] == node) {
		return;
	}
	list_add(&problem->nodes, node);
}

static void add_problems_of(struct table *problems, struct node *node)
{
	enum status level = STATUS_FINE, worst = STATUS_FINE;
	json_t *finding;
	size_t i;

	json_array_foreach(node->findings, i, finding) {
		if (status_parse(text_at(finding, "level"), &level) && level)
			add_problem(problems, node, level, finding);
		worst = RESIL_MAX(worst, level);
	}
	if (node->status > worst)
		add_problem(problems, node, node->status, NULL);
	node->status = RESIL_MAX(node->status, worst);
}

/* What most nodes suffer from makes none of them odd. */
static json_t *list_problems(const struct list *nodes)
{
	struct table problems = {0};
	json_t *result = json_array();
	struct problem *problem;
	struct list sorted;
	size_t i, j;

	for (i = 0; i < nodes->count; i++)
		add_problems_of(&problems, nodes->items[i]);
	sorted = list_of(&problems);
	list_sort(&sorted, key_order);
	for (i = 0; i < sorted.count; i++) {
		problem = sorted.items[i];
		for (j = 0; j < problem->nodes.count; j++)
			((struct node *) problem->nodes.items[j])->odd |=
				2 * problem->nodes.count <= nodes->count;
		json_array_append_new(
			result,
			json_pack("{ss ss so ss ss}", "level",
				  status_name(problem->level), "cause",
				  text_at(problem->example, "cause"), "nodes",
				  hosts_json(&problem->nodes), "text",
				  text_at(problem->example, "text"), "fix",
				  text_at(problem->example, "fix")));
		list_free(&problem->nodes);
	}
	list_free(&sorted);
	table_free(&problems, NULL);
	return result;
}

static bool has_reported(const struct cluster *cluster, const char *name)
{
	struct resil_span bare = {name, strcspn(name, ".")};
	unsigned octet;

	return table_find(&cluster->aliases, resil_span_of(name)) ||
	       (!resil_span_number(bare, UINT8_MAX, &octet) &&
		table_find(&cluster->nodes, bare));
}

static json_t *drain(struct list *hosts)
{
	json_t *result = hosts_json(hosts);

	list_free(hosts);
	return result;
}

json_t *cluster_compare(struct cluster *cluster, struct reader *reader)
{
	struct list nodes = list_of(&cluster->nodes);
	struct list silent = {0}, odd = {0}, changed = {0};
	enum status status;
	struct entry *host;
	struct node *node;
	json_t *problems;

	cluster_skip_unfinished(cluster, reader);
	status = reader_status(reader);
	list_sort(&nodes, host_order);
	find_unusual(cluster, &nodes);
	problems = list_problems(&nodes);
	TABLE_FOREACH(&cluster->nodes, node) {
		status = RESIL_MAX(status, node->status);
		if (node->odd)
			list_add(&odd, node);
		if (node->changed)
			list_add(&changed, node);
	}
	TABLE_FOREACH(&cluster->expected, host) {
		if (!has_reported(cluster, host->key))
			list_add(&silent, host);
	}
	if (odd.count || changed.count)
		status = RESIL_MAX(status, STATUS_WARNINGS);
	if (silent.count || !nodes.count)
		status = STATUS_FAILURE;
	list_free(&nodes);

	return result_new("compare", status,
			  json_pack("{sI sI so so so so so}", "reported",
				    (json_int_t) table_count(&cluster->nodes),
				    "skipped", (json_int_t) reader->skipped,
				    "silent", drain(&silent), "odd",
				    drain(&odd), "changed", drain(&changed),
				    "findings", problems, "differences",
				    list_differences(cluster)));
}
