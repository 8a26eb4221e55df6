/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "hostlist.h"
#include "show.h"
#include "tally.h"

struct cause_sum {
	struct entry entry;
	enum status level;
	size_t count;
	struct table nodes;
	json_t *earliest;
};

struct counter {
	const struct cause_sum *cause;
	size_t count;
};

struct node_sum {
	struct entry entry;
	/* A counter for each cause, in the order of their ids. */
	struct list counters;
	size_t by_level[STATUS_FAILURE + 1];
};

/* An event without a time comes last. */
static bool is_earlier(const char *time, const char *than)
{
	return *time && (!*than || strcmp(time, than) < 0);
}

static const char *check_event(const json_t *event, enum status *level)
{
	size_t host_len = strlen(text_at(event, "host"));

	if (!*text_at(event, "cause") ||
	    !status_parse(text_at(event, "level"), level))
		return "it is not from a file of FI_RESIL_EVENTS";
	if (count_at(event, "version") != 1)
		return "its version is not the integer 1; use the fi_resil of "
		       "the resil "
		       "that wrote it";
	if (!host_len || host_len > LONGEST_HOST)
		return "it has no \"host\" of 1 to 255 bytes";
	return NULL;
}

static int counter_order(const void *id, const void *counter)
{
	return strcmp(id, ((const struct counter *) counter)->cause->entry.key);
}

static struct counter *get_counter(struct node_sum *node,
				   const struct cause_sum *cause)
{
	struct counter *counter;
	size_t at;

	if (list_seek(&node->counters, cause->entry.key, counter_order, &at))
		return node->counters.items[at];
	counter = must_have(calloc(1, sizeof(*counter)));
	counter->cause = cause;
	list_insert(&node->counters, at, counter);
	return counter;
}

static void count_job(struct tally *tally, const char *job)
{
	if (table_count(&tally->jobs) < MOST_JOBS)
		set_add(&tally->jobs, job);
	else if (!table_find(&tally->jobs, resil_span_of(job)))
		tally->has_more_jobs = true;
}

static void count_event(struct tally *tally, json_t *event, enum status level)
{
	struct resil_span id = resil_span_of(text_at(event, "cause"));
	const char *host = text_at(event, "host");
	struct cause_sum *cause = table_get(&tally->causes, id, sizeof(*cause));
	struct node_sum *node =
		table_get(&tally->nodes, resil_span_of(host), sizeof(*node));

	tally->events++;
	tally->worst = RESIL_MAX(tally->worst, level);
	get_counter(node, cause)->count++;
	node->by_level[level]++;
	cause->count++;
	cause->level = RESIL_MAX(cause->level, level);
	set_add(&cause->nodes, host);
	if (!cause->earliest || is_earlier(text_at(event, "time"),
					   text_at(cause->earliest, "time"))) {
		json_decref(cause->earliest);
		cause->earliest = json_incref(event);
	}
}

static const char *take_event(void *context, json_t *event, const char *label)
{
	const char *job = text_at(event, "job"), *wrong;
	struct tally *tally = context;
	enum status level = STATUS_FINE;

	wrong = check_event(event, &level);
	if (wrong || (tally->job && strcmp(job, tally->job) != 0))
		return wrong;
	if (*job)
		count_job(tally, job);
	count_event(tally, event, level);
	blame_take(&tally->blame, event, level != STATUS_FINE);
	return NULL;
}

struct reader tally_reader(struct tally *tally)
{
	return (struct reader){"event", take_event, tally, true};
}

/* Within a level by time, since the later ones often follow from the first. */
static int cause_order(const void *a, const void *b)
{
	const struct cause_sum *x = *(void *const *) a, *y = *(void *const *) b;
	const char *x_time = text_at(x->earliest, "time");
	const char *y_time = text_at(y->earliest, "time");

	if (x->level != y->level)
		return (int) y->level - (int) x->level;
	if (strcmp(x_time, y_time) != 0)
		return is_earlier(x_time, y_time) ? -1 : 1;
	return strcmp(x->entry.key, y->entry.key);
}

static json_t *list_causes(const struct list *causes)
{
	const struct cause_sum *cause;
	json_t *result = json_array();
	size_t i;

	for (i = 0; i < causes->count; i++) {
		cause = causes->items[i];
		json_array_append_new(
			result,
			json_pack("{ss ss sI so sO}", "cause", cause->entry.key,
				  "level",
				  cause->level ? status_name(cause->level) :
						 "info",
				  "count", (json_int_t) cause->count, "nodes",
				  host_set_json(&cause->nodes), "first",
				  cause->earliest));
	}
	return result;
}

/* Nodes whose counts are the same.  The key is those counts as JSON. */
struct alike {
	struct entry entry;
	struct list nodes;
};

static json_t *counts_of(const struct node_sum *node)
{
	json_t *counts = json_object();
	const struct counter *counter;
	size_t i;

	for (i = 0; i < node->counters.count; i++) {
		counter = node->counters.items[i];
		json_object_set_new(counts, counter->cause->entry.key,
				    json_integer((json_int_t) counter->count));
	}
	return counts;
}

static int worst_node_first(const void *a, const void *b)
{
	const struct node_sum *x = *(void *const *) a, *y = *(void *const *) b;
	int level;

	for (level = STATUS_FAILURE; level > STATUS_FINE; level--) {
		if (x->by_level[level] != y->by_level[level])
			return x->by_level[level] > y->by_level[level] ? -1 : 1;
	}
	return host_order(a, b);
}

static json_t *list_nodes(const struct tally *tally)
{
	struct list nodes = list_of(&tally->nodes);
	json_t *result = json_array(), *counts;
	struct table groups = {0};
	struct alike *alike;
	char *key;
	size_t i;

	list_sort(&nodes, worst_node_first);
	for (i = 0; i < nodes.count; i++) {
		counts = counts_of(nodes.items[i]);
		key = must_have(json_dumps(counts, JSON_SORT_KEYS));
		alike = table_get(&groups, resil_span_of(key), sizeof(*alike));
		list_add(&alike->nodes, nodes.items[i]);
		free(key);
		json_decref(counts);
	}
	TABLE_FOREACH(&groups, alike) {
		json_array_append_new(
			result,
			json_pack("{so so}", "nodes", hosts_json(&alike->nodes),
				  "counts",
				  json_loads(alike->entry.key, 0, NULL)));
		list_free(&alike->nodes);
	}
	table_free(&groups, NULL);
	list_free(&nodes);
	return result;
}

json_t *tally_sum(struct tally *tally, const struct reader *reader)
{
	enum status status = RESIL_MAX(tally->worst, reader_status(reader));
	struct list causes = list_of(&tally->causes);
	json_t *jobs = json_array(), *body;
	const struct entry *job;

	TABLE_FOREACH(&tally->jobs, job)
		json_array_append_new(jobs, json_text(job->key));
	list_sort(&causes, cause_order);
	blame_rank(&tally->blame);
	body = json_pack("{sI sI sb so s[] so so}", "events",
			 (json_int_t) tally->events, "skipped",
			 (json_int_t) reader->skipped, "partial",
			 tally->has_more_jobs || tally->blame.partial, "jobs",
			 jobs, "blamed", "causes", list_causes(&causes),
			 "by_node", list_nodes(tally));
	list_free(&causes);
	return result_new("events", status, body);
}

static void release_cause(void *item)
{
	struct cause_sum *cause = item;

	table_free(&cause->nodes, NULL);
	json_decref(cause->earliest);
}

static void release_node(void *item)
{
	struct node_sum *node = item;
	size_t i;

	for (i = 0; i < node->counters.count; i++)
		free(node->counters.items[i]);
	list_free(&node->counters);
}

void tally_free(struct tally *tally)
{
	table_free(&tally->causes, release_cause);
	table_free(&tally->nodes, release_node);
	table_free(&tally->jobs, NULL);
	blame_free(&tally->blame);
}
