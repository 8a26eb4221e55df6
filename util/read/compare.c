/* SPDX-License-Identifier: BSD-2-Clause */
/* fi_resil compare: which nodes are unlike the rest, and how. */
#include <getopt.h>
#include <unistd.h>

#include "cluster.h"
#include "hostlist.h"
#include "show.h"

static void show_set(const char *level, const json_t *hosts, const char *what)
{
	if (!count_at(hosts, "count"))
		return;
	show_level(level);
	show_hosts(hosts);
	show_line(": %s", what);
}

static void show_finding(const json_t *finding)
{
	const json_t *nodes = json_object_get(finding, "nodes");
	const json_t *first =
		json_array_get(json_object_get(nodes, "names"), 0);

	show_level(text_at(finding, "level"));
	if (*text_at(finding, "cause"))
		show("[%s] ", text_at(finding, "cause"));
	show_hosts(nodes);
	putchar('\n');
	if (*text_at(finding, "text"))
		show_line(INDENT "%s: %s", json_string_value(first),
			  text_at(finding, "text"));
	show_field(finding, "fix");
}

static const char *value_at(const json_t *fact, const char *key)
{
	if (json_is_null(json_object_get(fact, key)))
		return "(absent)";
	return *text_at(fact, key) ? text_at(fact, key) : "(empty)";
}

static void show_difference(const json_t *difference)
{
	const json_t *fact;
	size_t i, usual;

	show_level("differs");
	show_hosts(json_object_get(difference, "nodes"));
	putchar('\n');
	json_array_foreach(json_object_get(difference, "facts"), i, fact) {
		usual = count_at(fact, "usual_count");
		show(INDENT "%s: %s", text_at(fact, "name"),
		     value_at(fact, "value"));
		if (usual)
			show_line(", against %s on %zu nodes",
				  value_at(fact, "usual"), usual);
		else
			show_line(", and no value is the most common");
	}
}

static void show_summary(const json_t *result)
{
	const json_t *odd = json_object_get(result, "odd");
	size_t reported = count_at(result, "reported");
	size_t silent = count_at(json_object_get(result, "silent"), "count");

	show("%zu node%s reported", reported, plural(reported));
	if (silent)
		show(", %zu silent", silent);
	if (count_at(result, "skipped"))
		show(", %zu skipped", count_at(result, "skipped"));
	if (count_at(odd, "count"))
		show("; %zu odd: %s", count_at(odd, "count"),
		     text_at(odd, "hostlist"));
	else if (reported > 1)
		show("; none is odd");
	putchar('\n');
}

static void show_comparison(const json_t *result)
{
	const json_t *silent = json_object_get(result, "silent"), *item;
	size_t i;

	show_set("error", silent, "silent, with no usable report");
	if (count_at(silent, "count"))
		show_line(INDENT "fix: run \"fi_resil doctor\" there without "
				 "the scheduler, as over ssh");
	json_array_foreach(json_object_get(result, "findings"), i, item)
		show_finding(item);
	json_array_foreach(json_object_get(result, "differences"), i, item)
		show_difference(item);
	show_set("warning", json_object_get(result, "changed"),
		 "several reports that differ; the last one counts");
	show_summary(result);
}

static int parse_options(int argc, char **argv, struct cluster *cluster,
			 bool *as_json)
{
	static const struct option options[] = {
		{"expect", required_argument, NULL, 'e'},
		{"ignore", required_argument, NULL, 'i'},
		{"json", no_argument, NULL, 'j'},
		{0},
	};
	const char *wrong;
	int option;

	while ((option = getopt_long(argc, argv, ":", options, NULL)) != -1) {
		if (option == 'j') {
			*as_json = true;
		} else if (option == 'i') {
			list_add(&cluster->ignored, optarg);
		} else if (option == 'e') {
			wrong = hostlist_expand(
				resil_span_unquote(resil_span_of(optarg)),
				MOST_HOSTS - table_count(&cluster->expected),
				&cluster->expected);
			if (wrong)
				return misuse(&compare_command,
					      "--expect \"%.200s\": %s", optarg,
					      wrong);
		} else {
			return bad_option(&compare_command, option, argv);
		}
	}
	if (optind == argc && isatty(STDIN_FILENO))
		return misuse(&compare_command,
			      "name files of reports, or pipe them in");
	return STATUS_FINE;
}

static int compare(int argc, char **argv)
{
	struct cluster cluster = {0};
	struct reader reader = cluster_reader(&cluster);
	bool as_json = false;
	int status = parse_options(argc, argv, &cluster, &as_json);

	if (!status) {
		json_must_have_memory();
		reader_take_files(&reader, argv + optind, argc - optind);
		status = result_print(cluster_compare(&cluster, &reader),
				      as_json, show_comparison);
	}
	cluster_free(&cluster);
	return status;
}

const struct command compare_command = {
	.name = "compare",
	.arguments = "[--expect HOSTLIST] [--ignore FACT] [--json] [FILE...]",
	.summary =
		"Show the odd nodes among many reports of \"doctor --json\".",
	.options = "  --expect HOSTLIST  list the hosts that gave no report, "
		   "as in 'node[001-500]'\n"
		   "  --ignore FACT      leave a fact out; wildcards work, as "
		   "in 'port.*.firmware'\n"
		   "  --json             print one line of JSON\n"
		   "\n"
		   "  srun --label fi_resil doctor --json | fi_resil compare "
		   "--expect \"$SLURM_JOB_NODELIST\"\n",
	.run = compare,
};
