/* SPDX-License-Identifier: BSD-2-Clause */
/* fi_resil why: its options and inputs. */
#include <getopt.h>
#include <stdlib.h>
#include <unistd.h>

#include "why.h"

#define USUAL_TIMEOUT (20 * RESIL_SEC)

struct options {
	bool as_json, as_dot;
	uint64_t timeout;
};

static int read_options(int argc, char **argv, struct options *options,
			struct graph *graph)
{
	static const struct option known[] = {
		{"dot", no_argument, NULL, 'd'},
		{"expect", required_argument, NULL, 'e'},
		{"job", required_argument, NULL, 'b'},
		{"json", no_argument, NULL, 'j'},
		{"timeout", required_argument, NULL, 't'},
		{0},
	};
	const char *wrong;
	int option;

	while ((option = getopt_long(argc, argv, ":", known, NULL)) != -1) {
		switch (option) {
		case 'd':
			options->as_dot = true;
			break;
		case 'j':
			options->as_json = true;
			break;
		case 'b':
			graph->job = optarg;
			break;
		case 'e':
			wrong = hostlist_expand(
				resil_span_of(optarg),
				MOST_HOSTS - table_count(&graph->expected),
				&graph->expected);
			if (wrong)
				return misuse(&why_command, "--expect: %s",
					      wrong);
			break;
		case 't':
			if (!timeout_parse(optarg, &options->timeout))
				return misuse(
					&why_command,
					"--timeout takes " TIMEOUT_ALLOWED);
			break;
		default:
			return bad_option(&why_command, option, argv);
		}
	}
	if (options->as_dot && options->as_json)
		return misuse(&why_command,
			      "give only one of --json and --dot");
	if (graph->job && !*graph->job)
		return misuse(&why_command, "--job needs an id");
	return STATUS_FINE;
}

static void take_this_node(struct graph *graph)
{
	json_t *report = status_report(
		&(struct selection){.brief = true, .settles = true});

	(void) graph_take(graph, report);
	json_decref(report);
}

static int judge(struct graph *graph, const struct reader *reader,
		 const struct options *options)
{
	enum status status = STATUS_FAILURE;
	json_t *result;

	graph_join(graph);
	verdict_find(graph);
	result = why_result(graph, reader);
	if (!options->as_dot)
		return (int) result_print(result, options->as_json, why_show);
	why_draw(graph, text_at(result, "verdict"));
	(void) status_parse(text_at(result, "status"), &status);
	json_decref(result);
	return (int) status;
}

static int why(int argc, char **argv)
{
	struct options options = {.timeout = USUAL_TIMEOUT};
	struct graph graph = {0};
	struct reader reader = graph_reader(&graph);
	char *slurm_job = NULL;
	int status;

	json_must_have_memory();
	status = read_options(argc, argv, &options, &graph);
	if (status)
		goto free_graph;
	if (optind < argc || (!graph.job && !isatty(STDIN_FILENO)))
		reader_take_files(&reader, argv + optind, argc - optind);
	else if (!graph.job)
		take_this_node(&graph);
	else if (!why_gather(&graph, &reader, &slurm_job, options.timeout))
		status = STATUS_FAILURE;
	if (!status)
		status = judge(&graph, &reader, &options);
free_graph:
	graph_free(&graph);
	free(slurm_job);
	return status;
}

const struct command why_command = {
	.name = "why",
	.arguments =
		"[--job ID] [--expect HOSTLIST] [--json | --dot] [FILE...]",
	.summary =
		"Say whom a stuck job waits for, from the status of its nodes.",
	.options = "  --job ID            ask that Slurm job's nodes; with "
		   "files, pick its reports\n"
		   "  --timeout DURATION  how long the asking may take (20s)\n"
		   "  --expect HOSTLIST   the nodes that should have reported\n"
		   "  --json              print one line of JSON\n"
		   "  --dot               draw the waits, for Graphviz\n",
	.run = why,
};
