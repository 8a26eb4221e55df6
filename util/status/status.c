/* SPDX-License-Identifier: BSD-2-Clause */
/* fi_resil status: its options. */
#include <getopt.h>
#include <time.h>
#include <unistd.h>

#include "status.h"

#define USUAL_INTERVAL (2 * RESIL_SEC)

enum form {
	AS_WORDS = 0,
	AS_JSON = 'j',
	AS_PROMETHEUS = 'p',
};

static enum status print_once(const struct selection *selection, enum form form,
			      bool clears)
{
	json_t *report = status_report(selection);
	enum status status = STATUS_FAILURE;

	(void) status_parse(text_at(report, "status"), &status);
	if (clears)
		(void) fputs("\033[H\033[2J", stdout);
	if (form == AS_WORDS)
		status_print_words(report);
	else if (form == AS_PROMETHEUS)
		status_print_prometheus(report);
	else if (!status_print_json(report))
		status = STATUS_FAILURE;
	json_decref(report);
	return status;
}

/* Until a signal, or the output fails. */
static enum status watch(const struct selection *selection, enum form form,
			 uint64_t interval)
{
	struct timespec pause = {(time_t) (interval / RESIL_SEC),
				 (long) (interval % RESIL_SEC)};
	bool clears = form == AS_WORDS && isatty(STDOUT_FILENO);

	while (print_once(selection, form, clears) != STATUS_FAILURE &&
	       (form == AS_JSON || putchar('\n') != EOF) && !fflush(stdout))
		(void) nanosleep(&pause, NULL);
	return STATUS_FAILURE;
}

static int run_status(int argc, char **argv)
{
	static const struct option options[] = {
		{"all", no_argument, NULL, 'a'},
		{"brief", no_argument, NULL, 'r'},
		{"job", required_argument, NULL, 'b'},
		{"json", no_argument, NULL, AS_JSON},
		{"prometheus", no_argument, NULL, AS_PROMETHEUS},
		{"watch", optional_argument, NULL, 'w'},
		{0},
	};
	struct selection selection = {0};
	const char *every = NULL;
	enum form form = AS_WORDS;
	uint64_t interval = 0;
	int option;

	while ((option = getopt_long(argc, argv, ":", options, NULL)) != -1) {
		if (option == 'a') {
			selection.all_containers = true;
		} else if (option == 'r') {
			selection.brief = true;
		} else if (option == 'b') {
			selection.job = optarg;
		} else if (option == 'w') {
			interval = USUAL_INTERVAL;
			every = optarg;
		} else if (option != AS_JSON && option != AS_PROMETHEUS) {
			return bad_option(&status_command, option, argv);
		} else if (form && (int) form != option) {
			return misuse(
				&status_command,
				"give only one of --json and --prometheus");
		} else {
			form = (enum form) option;
		}
	}
	if (interval && !every && optind < argc)
		every = argv[optind++];
	if (optind < argc)
		return misuse(&status_command,
			      "it takes no argument, such as \"%s\"",
			      argv[optind]);
	if (every && !timeout_parse(every, &interval))
		return misuse(&status_command,
			      "--watch takes " TIMEOUT_ALLOWED);

	json_must_have_memory();
	selection.settles = form == AS_JSON && !interval;
	return (int) (interval ? watch(&selection, form, interval) :
				 print_once(&selection, form, false));
}

const struct command status_command = {
	.name = "status",
	.arguments = "[--job ID] [--brief] [--all] [--json | --prometheus] "
		     "[--watch [INTERVAL]]",
	.summary = "Show what this node's resil processes do, and wait for.",
	.options = "  --job ID            only the processes of that job\n"
		   "  --brief             only the peers that are waited for, "
		   "or silent\n"
		   "  --all               also containers with their own name "
		   "and network\n"
		   "  --json              print JSON, as \"fi_resil why\" "
		   "reads it\n"
		   "  --prometheus        print metrics\n"
		   "  --watch [INTERVAL]  repeat, by default every 2s\n",
	.run = run_status,
};
