/* SPDX-License-Identifier: BSD-2-Clause */
/* Picks the verdict, says what could not be seen, and prints it all. */
#include "why.h"

/* Of findings, and of the details of each; --json has all. */
#define MOST_SHOWN 10

struct census {
	size_t reported, moving, waiting, unseen;
	uint64_t least_still;
};

static struct census count_ranks(const struct graph *graph)
{
	struct census census = {.least_still = RESIL_NEVER};
	const struct rank *rank;

	TABLE_FOREACH(&graph->ranks, rank) {
		census.reported += rank->has_reported;
		census.moving += is_moving(rank);
		census.waiting += is_waiting(rank);
		census.unseen += rank->has_reported && !rank->is_rdm;
		if (rank->is_rdm)
			census.least_still =
				RESIL_MIN(census.least_still, rank->still);
	}
	return census;
}

/* node1 and node1.example.org are one host. */
static json_t *silent_hosts(const struct graph *graph)
{
	struct table reported = {0}, silent = {0};
	const struct entry *name;
	const struct host *host;
	json_t *json;

	TABLE_FOREACH(&graph->hosts, host) {
		if (!host->has_reported)
			continue;
		set_add(&reported, host->entry.key);
		(void) table_get(
			&reported,
			(struct resil_span){host->entry.key,
					    strcspn(host->entry.key, ".")},
			sizeof(*name));
	}
	TABLE_FOREACH(&graph->expected, name) {
		host = table_find(&graph->hosts,
				  (struct resil_span){name->key,
						      strcspn(name->key, ".")});
		if (!table_find(&reported, resil_span_of(name->key)) &&
		    !(host && host->has_reported))
			set_add(&silent, name->key);
	}
	json = host_set_json(&silent);
	table_free(&reported, NULL);
	table_free(&silent, NULL);
	return json;
}

static json_t *silence_sentence(const json_t *silent)
{
	struct buffer text = {0};

	add_host_set(&text, silent);
	buffer_printf(&text, " gave no report.");
	return buffer_json(&text);
}

/* For a job in which nothing is known to be wrong. */
static json_t *calm_sentence(const struct census *census)
{
	struct buffer text = {0};

	if (census->moving)
		buffer_printf(&text,
			      "The job is moving: %zu of %zu rank%s moved "
			      "messages in the last 2 s.",
			      census->moving, census->reported,
			      plural(census->reported));
	else if (!census->reported)
		buffer_printf(&text, "No resil process was found.");
	else if (census->unseen == census->reported)
		buffer_printf(&text, "Nothing can be said: no process has an "
				     "RDM endpoint of resil's own.");
	else if (census->waiting)
		buffer_printf(&text,
			      "Waiting: %zu of %zu ranks, for processes whose "
			      "state is not known.",
			      census->waiting, census->reported);
	else
		add_duration(&text,
			     "No rank waits in libfabric. All compute or wait "
			     "elsewhere, and none has moved a message for ",
			     census->least_still);
	buffer_printf(&text, text.bytes[text.len - 1] == '.' ? "" : ".");
	return buffer_json(&text);
}

static json_t *notes_of(const struct graph *graph, const struct census *census,
			const json_t *silent)
{
	size_t jobs = table_count(&graph->jobs);
	json_t *notes = json_array();

	if (count_at(silent, "count"))
		json_array_append_new(notes, silence_sentence(silent));
	if (jobs > 1)
		json_array_append_new(
			notes,
			json_sprintf("The reports are of %zu jobs; give --job "
				     "ID and the files, or \"--job ID -\".",
				     jobs));
	else if (census->reported < graph->job_size)
		json_array_append_new(
			notes, json_sprintf("Only %zu of the job's %zu ranks "
					    "have reported.",
					    census->reported, graph->job_size));
	if (census->unseen && census->unseen < census->reported)
		json_array_append_new(
			notes,
			json_sprintf(
				"Processes without an RDM endpoint of resil's "
				"own, whose waits are not seen: %zu.",
				census->unseen));
	if (graph->is_partial)
		json_array_append_new(notes,
				      json_string("A process had no room to "
						  "record all its waits."));
	json_array_append_new(
		notes, json_string("Waits in shared memory or in the launcher "
				   "are not seen, nor "
				   "whom a wildcard receive is meant for."));
	return notes;
}

/* In a job that moves, some ranks are always idle or busy. */
static bool leads(const struct finding *finding, const struct census *census)
{
	if (finding->kind == FOUND_UNSEEN)
		return !census->moving;
	return finding->kind != FOUND_BUSY || finding->waiting ||
	       !census->moving;
}

static enum status status_of(const struct finding *finding)
{
	if (finding->kind == FOUND_BUSY || finding->is_doubtful ||
	    (finding->kind == FOUND_UNSEEN && !finding->receiver))
		return STATUS_WARNINGS;
	return STATUS_FAILURE;
}

json_t *why_result(struct graph *graph, const struct reader *reader)
{
	const struct finding *first =
		graph->findings.count ? graph->findings.items[0] : NULL;
	json_t *findings = json_array(), *silent = silent_hosts(graph),
	       *verdict;
	enum status status = reader_status(reader), found = STATUS_FINE;
	struct census census = count_ranks(graph);
	const char *cause = census.moving ? "moving" : "none";
	size_t i;

	for (i = 0; i < graph->findings.count; i++)
		json_array_append_new(findings,
				      finding_json(graph->findings.items[i]));
	if (count_at(silent, "count") && !census.moving &&
	    (!first || status_of(first) != STATUS_FAILURE)) {
		verdict = silence_sentence(silent);
		cause = finding_id(&(struct finding){FOUND_SILENT});
		found = STATUS_FAILURE;
	} else if (first && leads(first, &census)) {
		verdict = json_incref(
			json_object_get(json_array_get(findings, 0), "text"));
		cause = finding_id(first);
		found = status_of(first);
	} else {
		verdict = calm_sentence(&census);
		if (count_at(silent, "count") ||
		    (!census.moving &&
		     (census.waiting || census.unseen == census.reported)))
			found = STATUS_WARNINGS;
	}
	return result_new("why", RESIL_MAX(status, found),
			  json_pack("{so ss sI sI sI so so so}", "verdict",
				    verdict, "cause", cause, "reported",
				    (json_int_t) census.reported, "moving",
				    (json_int_t) census.moving, "skipped",
				    (json_int_t) reader->skipped, "findings",
				    findings, "notes",
				    notes_of(graph, &census, silent), "silent",
				    silent));
}

static void show_finding(const json_t *finding, const char *verdict)
{
	const json_t *details = json_object_get(finding, "details"), *detail;
	size_t i;

	if (strcmp(text_at(finding, "text"), verdict) != 0)
		show_line("%s", text_at(finding, "text"));
	json_array_foreach(details, i, detail) {
		if (i < MOST_SHOWN)
			show_line("  %s", json_string_value(detail));
	}
	if (i > MOST_SHOWN)
		show_line("  and %zu more; --json lists all", i - MOST_SHOWN);
	show_line("  fix: %s", text_at(finding, "fix"));
}

void why_show(const json_t *result)
{
	const char *verdict = text_at(result, "verdict");
	const json_t *item;
	size_t i;

	show_line("%s", verdict);
	json_array_foreach(json_object_get(result, "findings"), i, item) {
		if (i < MOST_SHOWN)
			show_finding(item, verdict);
	}
	if (i > MOST_SHOWN)
		show_line("There are %zu more; --json lists all.",
			  i - MOST_SHOWN);
	json_array_foreach(json_object_get(result, "notes"), i, item) {
		if (strcmp(json_string_value(item), verdict) != 0)
			show_line("%s", json_string_value(item));
	}
}
