/* SPDX-License-Identifier: BSD-2-Clause */
/* fi_resil events: what a job's processes recorded, summed up. */
#include <getopt.h>
#include <unistd.h>

#include "show.h"
#include "tally.h"

/* --json has them all. */
#define MOST_PEERS_SHOWN     5
#define MOST_ADDRESSES_SHOWN 3
#define MOST_NODE_LINES	     20

static void show_rest(size_t count, size_t shown, const char *what)
{
	if (count > shown)
		show_line(INDENT "and %zu more %s; --json lists all",
			  count - shown, what);
}

static void show_suspect(const json_t *suspect)
{
	const json_t *addresses = json_object_get(suspect, "addresses"), *item;
	size_t processes = count_at(suspect, "processes"), i;

	show_level("blamed");
	show("%s, by %zu process%s on ", text_at(suspect, "peer"), processes,
	     processes == 1 ? "" : "es");
	show_hosts(json_object_get(suspect, "by"));
	if (!count_at(suspect, "witnesses"))
		show(", cut off by the look of it");
	putchar('\n');
	json_array_foreach(addresses, i, item) {
		if (i < MOST_ADDRESSES_SHOWN)
			show_line(INDENT "%s, by %zu", text_at(item, "address"),
				  count_at(item, "processes"));
	}
	show_rest(json_array_size(addresses), MOST_ADDRESSES_SHOWN,
		  "addresses");
}

static bool are_even(const json_t *a, const json_t *b)
{
	return count_at(a, "witnesses") == count_at(b, "witnesses") &&
	       json_equal(json_object_get(a, "excused"),
			  json_object_get(b, "excused")) &&
	       count_at(json_object_get(a, "by"), "count") ==
		       count_at(json_object_get(b, "by"), "count");
}

static bool is_blamed_only_by(const json_t *suspect, const json_t *other)
{
	return !strcmp(text_at(json_object_get(suspect, "by"), "hostlist"),
		       text_at(other, "peer"));
}

static void show_verdict(const struct blame *blame, const json_t *first,
			 const json_t *second)
{
	if (!first)
		return;
	if (!count_at(first, "witnesses"))
		show_line("Look first at %s, where no other node answers.",
			  text_at(json_object_get(first, "by"), "hostlist"));
	else if (second && blame_has_one_accuser(blame) &&
		 !json_is_true(json_object_get(first, "silent")))
		show_line("Only %s complains, and of several peers: look at "
			  "that node first.",
			  text_at(json_object_get(first, "by"), "hostlist"));
	else if (are_even(first, second) && is_blamed_only_by(first, second) &&
		 is_blamed_only_by(second, first))
		show_line("%s and %s blame each other; \"fi_resil ping\" with "
			  "a third node tells which is cut off.",
			  text_at(first, "peer"), text_at(second, "peer"));
	else if (are_even(first, second) &&
		 count_at(first, "processes") == count_at(second, "processes"))
		show_line("No one peer is blamed the most.");
	else
		show_line("The most blamed peer is %s%s.",
			  text_at(first, "peer"),
			  *text_at(first, "host") ?
				  "" :
				  "; the events do not say which host that is");
}

static void show_cause(const json_t *cause)
{
	const json_t *first = json_object_get(cause, "first");
	size_t count = count_at(cause, "count");

	show_level(text_at(cause, "level"));
	show("[%s] %zu event%s on ", text_at(cause, "cause"), count,
	     plural(count));
	show_hosts(json_object_get(cause, "nodes"));
	putchar('\n');
	if (!strcmp(text_at(cause, "level"), "info"))
		return;
	show(INDENT "first: %s %s:%zu", text_at(first, "time"),
	     text_at(first, "host"), count_at(first, "pid"));
	if (*text_at(first, "rank"))
		show(" (rank %s)", text_at(first, "rank"));
	show_line(": %s", text_at(first, "text"));
	show_field(first, "fix");
}

static void show_nodes(const json_t *alike)
{
	const json_t *nodes = json_object_get(alike, "nodes");
	const char *cause, *before = ":";
	json_t *count;

	show_level("node");
	show_hosts(nodes);
	if (count_at(nodes, "count") > 1)
		show(", each");
	json_object_foreach(json_object_get(alike, "counts"), cause, count) {
		show("%s %lld %s", before,
		     (long long) json_integer_value(count), cause);
		before = ",";
	}
	putchar('\n');
}

static void show_events(const json_t *result, const struct tally *tally)
{
	json_t *blamed = json_array(), *suspect;
	const json_t *by_node = json_object_get(result, "by_node"), *item;
	size_t jobs = json_array_size(json_object_get(result, "jobs"));
	size_t events = count_at(result, "events"), nodes = 0, i;

	json_array_foreach(json_object_get(result, "causes"), i, item)
		show_cause(item);
	json_array_foreach(by_node, i, item) {
		nodes += count_at(json_object_get(item, "nodes"), "count");
		if (i < MOST_NODE_LINES)
			show_nodes(item);
	}
	show_rest(json_array_size(by_node), MOST_NODE_LINES, "sets of nodes");
	for (i = 0; i < MOST_PEERS_SHOWN &&
		    (suspect = blame_describe(&tally->blame, i));
	     i++) {
		show_suspect(suspect);
		json_array_append_new(blamed, suspect);
	}
	show_rest(tally->blame.ranking.count, MOST_PEERS_SHOWN, "peers");

	show("%zu event%s from %zu node%s", events, plural(events), nodes,
	     plural(nodes));
	if (count_at(result, "skipped"))
		show(", %zu skipped", count_at(result, "skipped"));
	if (jobs > 1)
		show("; they are of %s%zu jobs, and --job picks one",
		     tally->has_more_jobs ? "over " : "", jobs);
	show_line(".");
	if (tally->blame.partial)
		show_line("There are more processes or addresses than are "
			  "counted here.");
	show_verdict(&tally->blame, json_array_get(blamed, 0),
		     json_array_get(blamed, 1));
	json_decref(blamed);
}

static bool print_value(const json_t *value)
{
	return !json_dumpf(value, stdout, REPORT_FORMAT | JSON_ENCODE_ANY);
}

static bool print_blamed(const struct blame *blame)
{
	bool printed = true;
	json_t *suspect;
	size_t i;

	putchar('[');
	for (i = 0; printed && (suspect = blame_describe(blame, i)); i++) {
		if (i)
			putchar(',');
		printed = print_value(suspect);
		json_decref(suspect);
	}
	putchar(']');
	return printed;
}

/* Member by member, so that one suspect at a time is in memory as JSON. */
static bool print_json(json_t *result, const struct blame *blame)
{
	const char *key, *before = "{";
	json_t *value;

	json_object_foreach(result, key, value) {
		printf("%s\"%s\":", before, key);
		before = ",";
		if (!(strcmp(key, "blamed") ? print_value(value) :
					      print_blamed(blame)))
			return false;
	}
	return puts("}") != EOF;
}

static enum status report(struct tally *tally, const struct reader *reader,
			  bool as_json)
{
	json_t *result = tally_sum(tally, reader);
	enum status status = STATUS_FAILURE;

	(void) status_parse(text_at(result, "status"), &status);
	if (!as_json)
		show_events(result, tally);
	else if (!print_json(result, &tally->blame))
		status = STATUS_FAILURE;
	json_decref(result);
	return status;
}

static int events(int argc, char **argv)
{
	static const struct option options[] = {
		{"job", required_argument, NULL, 'b'},
		{"json", no_argument, NULL, 'j'},
		{0},
	};
	struct tally tally = {0};
	struct reader reader = tally_reader(&tally);
	bool as_json = false;
	int option, status;

	while ((option = getopt_long(argc, argv, ":", options, NULL)) != -1) {
		if (option == 'j')
			as_json = true;
		else if (option == 'b')
			tally.job = optarg;
		else
			return bad_option(&events_command, option, argv);
	}
	if (optind == argc && isatty(STDIN_FILENO))
		return misuse(&events_command,
			      "name files of events, or pipe them in");

	json_must_have_memory();
	reader_take_files(&reader, argv + optind, argc - optind);
	if (tally.job && reader.taken && !tally.events)
		status = misuse(&events_command, "no event is of job \"%s\"",
				tally.job);
	else
		status = report(&tally, &reader, as_json);
	tally_free(&tally);
	return status;
}

const struct command events_command = {
	.name = "events",
	.arguments = "[--job ID] [--json] [FILE...]",
	.summary = "Sum up the files of FI_RESIL_EVENTS, and name the blamed "
		   "peer.",
	.options = "  --job ID  count only the events of that job\n"
		   "  --json    print one line of JSON\n",
	.run = events,
};
