/* SPDX-License-Identifier: BSD-2-Clause */
/* Joins status reports into one graph of waits. */
#include <stdlib.h>

#include "why.h"

/* Of one peer, for the search for a wrong tag. */
#define MOST_TAGS 64

struct address {
	struct entry entry;
	struct rank *rank;
};

static struct host *host_get(struct graph *graph, const char *name)
{
	return table_get(&graph->hosts, resil_span_of(name),
			 sizeof(struct host));
}

static char *copy_text(const json_t *object, const char *key)
{
	return copy_span(resil_span_of(text_at(object, key)));
}

static bool flag_at(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

static void free_items(struct list *list, void (*release)(void *item))
{
	while (list->count)
		release(list->items[--list->count]);
	list_free(list);
}

static void free_wait(void *item)
{
	struct wait *wait = item;

	free_items(&wait->receives, free);
	free_items(&wait->unexpected, free);
	free(wait->address);
	free(wait->rank);
	free(wait);
}

static void add_tag(struct list *tags, struct tag tag)
{
	if (tags->count < MOST_TAGS)
		list_add(tags, memcpy(must_have(malloc(sizeof(tag))), &tag,
				      sizeof(tag)));
}

static void take_op(struct wait *wait, const json_t *op)
{
	const char *kind = text_at(op, "kind");
	bool is_receive = !strcmp(kind, "receive") || !strcmp(kind, "peek");
	uint64_t age = duration_at(op, "age_ms");
	struct tag tag;
	bool is_tagged = tag_at(op, "tag", &tag.bits);

	(void) tag_at(op, "ignore", &tag.ignore);
	if (!strcmp(kind, "unexpected")) {
		if (is_tagged)
			add_tag(&wait->unexpected, tag);
		return;
	}
	if (is_receive && is_tagged)
		add_tag(&wait->receives, tag);
	if (!is_receive && strcmp(kind, "offer") != 0)
		wait->transfer_age = RESIL_MAX(wait->transfer_age, age);
	if (wait->is_pending && age <= wait->age)
		return;
	wait->is_pending = true;
	wait->is_tagged = is_tagged;
	wait->is_receive = is_receive || !strcmp(kind, "matched");
	wait->tag = tag;
	wait->age = age;
}

/* A report that is split may go on with the last peer. */
static void take_peer(struct graph *graph, struct rank *rank,
		      const json_t *peer)
{
	const json_t *pending = json_object_get(peer, "pending"), *op;
	struct wait *wait = rank->waits.count ?
				    rank->waits.items[rank->waits.count - 1] :
				    NULL;
	size_t i;

	if (!json_array_size(pending) && !flag_at(peer, "silent") &&
	    strcmp(text_at(peer, "state"), "gone") != 0)
		return;
	if (!wait || strcmp(wait->address, text_at(peer, "address")) != 0) {
		wait = must_have(malloc(sizeof(*wait)));
		*wait = (struct wait){
			.from = rank,
			.address = copy_text(peer, "address"),
			.rank = copy_text(peer, "rank"),
			.host = *text_at(peer, "host") ?
					host_get(graph, text_at(peer, "host")) :
					NULL,
			.is_gone = !strcmp(text_at(peer, "state"), "gone"),
			.has_left = !strcmp(text_at(peer, "state"), "left"),
			.is_silent = flag_at(peer, "silent")};
		list_add(&rank->waits, wait);
	}
	json_array_foreach(pending, i, op)
		take_op(wait, op);
}

/* Loopback and SCIF addresses are the same on every host, so each address is
 * filed with its host too. */
static void file_under(struct graph *graph, struct rank *rank, const char *host,
		       const char *name)
{
	struct address *address;
	RESIL_TEXT(key, 600);

	resil_text_add(&key, "%s\n%s", host, name);
	address = table_get(&graph->addresses, resil_span_of(key.buf),
			    sizeof(*address));
	address->rank = rank;
}

static void describe_rank(struct graph *graph, struct rank *rank,
			  const json_t *process)
{
	const json_t *endpoint;
	RESIL_TEXT(name, 300);
	size_t i;

	free_items(&rank->waits, free_wait);
	free(rank->rank);
	free(rank->job);
	rank->rank = copy_text(process, "rank");
	rank->job = copy_text(process, "job");
	rank->pid = count_at(process, "pid");
	rank->has_reported = true;
	rank->is_rdm = flag_at(process, "rdm");
	rank->is_stopped = !strcmp(text_at(process, "state"), "stopped");
	rank->is_blocked = !strcmp(text_at(process, "state"), "blocked");
	rank->in_libfabric = rank->is_rdm && !rank->is_stopped &&
			     flag_at(process, "in_libfabric");
	rank->last_call = duration_at(process, "last_call_ms");
	rank->still = duration_at(process, "still_ms");
	rank->host->reaches_others |=
		!strcmp(text_at(process, "reach"), "others");
	graph->job_size =
		RESIL_MAX(graph->job_size, count_at(process, "ranks"));
	graph->is_partial |= flag_at(process, "partial");
	if (*rank->job)
		set_add(&graph->jobs, rank->job);

	json_array_foreach(json_object_get(process, "endpoints"), i, endpoint) {
		if (!json_is_string(endpoint))
			continue;
		file_under(graph, rank, "", json_string_value(endpoint));
		file_under(graph, rank, rank->host->entry.key,
			   json_string_value(endpoint));
	}
	resil_text_add(&name, "rank %s of %s", rank->rank, rank->job);
	if (*rank->rank)
		file_under(graph, rank, rank->host->entry.key, name.buf);
}

static void take_process(struct graph *graph, const json_t *process,
			 const json_t *report)
{
	const char *host =
		text_at(*text_at(process, "host") ? process : report, "host");
	size_t time = count_at(report, "time_ms"), i;
	const json_t *peer;
	struct rank *rank;
	RESIL_TEXT(key, 300);

	if (!json_is_object(process) ||
	    (graph->job && strcmp(text_at(process, "job"), graph->job) != 0))
		return;
	resil_text_add(&key, "%zu\n%s", count_at(process, "pid"), host);
	rank = table_get(&graph->ranks, resil_span_of(key.buf), sizeof(*rank));
	if (time < rank->time)
		return;
	if (!rank->has_reported || time > rank->time) {
		rank->time = time;
		rank->reporter = host_get(graph, text_at(report, "host"));
		rank->host = host_get(graph, host);
		rank->host->has_reported = true;
		describe_rank(graph, rank, process);
	}
	json_array_foreach(json_object_get(process, "peers"), i, peer)
		take_peer(graph, rank, peer);
}

const char *graph_take(struct graph *graph, const json_t *report)
{
	const json_t *processes = json_object_get(report, "processes"),
		     *process;
	size_t host_len = strlen(text_at(report, "host")), i;
	struct host *host;

	if (strcmp(text_at(report, "kind"), "status") != 0 ||
	    !json_is_array(processes))
		return "it is not from \"fi_resil status --json\"";
	if (count_at(report, "version") != REPORT_VERSION)
		return "its version is not the integer 1; use the fi_resil "
		       "that wrote it";
	if (!host_len || host_len > LONGEST_HOST)
		return "it has no \"host\" of 1 to 255 bytes";
	host = host_get(graph, text_at(report, "host"));
	host->has_reported = true;
	host->has_more |=
		count_at(report, "skipped") || count_at(report, "elsewhere");
	host->time = RESIL_MAX(host->time, count_at(report, "time_ms"));
	json_array_foreach(processes, i, process)
		take_process(graph, process, report);
	return NULL;
}

/* A launcher may call the node by another name than its own. */
static const char *take_report(void *graph, json_t *report, const char *label)
{
	const char *wrong = graph_take(graph, report);

	if (!wrong && label)
		host_get(graph, label)->has_reported = true;
	return wrong;
}

struct reader graph_reader(struct graph *graph)
{
	return (struct reader){"report", take_report, graph};
}

static struct rank *look_up(const struct graph *graph, const struct host *host,
			    const char *name)
{
	const struct address *address;
	RESIL_TEXT(key, 600);

	resil_text_add(&key, "%s\n%s", host ? host->entry.key : "", name);
	address = table_find(&graph->addresses, resil_span_of(key.buf));
	return address && address->rank->has_reported ? address->rank : NULL;
}

/* An endpoint may listen on a wildcard, or on another rail than its peer knows.
 */
static struct rank *find_reported(const struct graph *graph,
				  const struct wait *wait)
{
	struct rank *rank =
		look_up(graph, wait->host ? wait->host : wait->from->host,
			wait->address);
	RESIL_TEXT(name, 300);

	if (rank || !wait->host)
		return rank ? rank : look_up(graph, NULL, wait->address);
	if (wait->is_gone || wait->has_left)
		return NULL;
	resil_text_add(&name, "rank %s of %s", wait->rank, wait->from->job);
	return look_up(graph, wait->host, name.buf);
}

static struct rank *get_absent(struct graph *graph, const struct wait *wait)
{
	struct rank *rank;
	RESIL_TEXT(key, 300);

	resil_text_add(&key, "\n%s", wait->address);
	rank = table_get(&graph->ranks, resil_span_of(key.buf), sizeof(*rank));
	if (!rank->job)
		rank->job = copy_span(resil_span_of(""));
	if (!rank->host) {
		free(rank->rank);
		rank->rank = copy_span(resil_span_of(wait->rank));
		rank->host = wait->host;
	}
	rank->is_gone |= wait->is_gone;
	rank->has_left |= wait->has_left;
	rank->is_silent |= wait->is_silent;
	return rank;
}

/* It has ended between two reports of its node. */
static void forget_if_outdated(struct rank *rank)
{
	if (rank->time == rank->reporter->time)
		return;
	free_items(&rank->waits, free_wait);
	rank->has_reported = rank->is_rdm = rank->is_stopped =
		rank->in_libfabric = false;
}

static bool waits_for_any(const struct rank *rank)
{
	const struct wait *wait;
	size_t i;

	for (i = 0; i < rank->waits.count; i++) {
		wait = rank->waits.items[i];
		if (wait->is_pending && !strcmp(wait->address, ANY_PEER))
			return is_waiting(rank);
	}
	return false;
}

void graph_join(struct graph *graph)
{
	bool has_wildcard;
	struct wait *wait;
	struct rank *rank;
	size_t i;

	TABLE_FOREACH(&graph->ranks, rank)
		forget_if_outdated(rank);
	TABLE_FOREACH(&graph->ranks, rank) {
		has_wildcard = waits_for_any(rank);
		for (i = 0; i < rank->waits.count; i++) {
			wait = rank->waits.items[i];
			if (!strcmp(wait->address, ANY_PEER))
				continue;
			wait->to = find_reported(graph, wait);
			if (!wait->to)
				wait->to = get_absent(graph, wait);
			/* A wildcard may well be meant for a rank that has
			 * died. */
			if (has_wildcard && wait->is_gone && *wait->rank &&
			    !wait->is_pending) {
				wait->is_pending = wait->is_receive = true;
				wait->age = rank->still;
			}
			if (wait->is_pending && rank->in_libfabric)
				list_add(&wait->to->waiters, wait);
		}
	}
}

static void release_rank(void *item)
{
	struct rank *rank = item;

	free_items(&rank->waits, free_wait);
	list_free(&rank->waiters);
	free(rank->rank);
	free(rank->job);
}

static void release_host(void *item)
{
	table_free(&((struct host *) item)->partners, NULL);
}

static void free_finding(void *item)
{
	list_free(&((struct finding *) item)->culprits);
	free(item);
}

void graph_free(struct graph *graph)
{
	free_items(&graph->findings, free_finding);
	table_free(&graph->ranks, release_rank);
	table_free(&graph->hosts, release_host);
	table_free(&graph->jobs, NULL);
	table_free(&graph->addresses, NULL);
	table_free(&graph->expected, NULL);
}
