/* SPDX-License-Identifier: BSD-2-Clause */
/* fi_resil doctor: checks this node, as this user. */
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../read/parts.h"
#include "node.h"

static int conclude(bool json)
{
	json_t *report = notes_report();
	bool written = report;

	if (report && json)
		written = report_print(report);
	else if (report)
		node_print_report(report);
	json_decref(report);
	if (written)
		return notes_status();
	complain("cannot write the report");
	return STATUS_FAILURE;
}

static int doctor(int argc, char **argv)
{
	static const struct option options[] = {
		{"for", required_argument, NULL, 'f'},
		{"json", no_argument, NULL, 'j'},
		{"quick", no_argument, NULL, 'q'},
		{"timeout", required_argument, NULL, 't'},
		{0},
	};
	const char *program = NULL;
	int option;
	bool json = false;

	opterr = 0;
	while ((option = getopt_long(argc, argv, "+:", options, NULL)) != -1) {
		if (option == 'f')
			program = optarg;
		else if (option == 'j')
			json = true;
		else if (option == 'q')
			node_exam.quick = true;
		else if (option != 't')
			return bad_option(&doctor_command, option, argv);
		else if (!timeout_parse(optarg, &node_exam.timeout))
			return misuse(&doctor_command,
				      "--timeout takes " TIMEOUT_ALLOWED
				      ", not \"%s\"",
				      optarg);
	}
	if (optind < argc)
		return misuse(&doctor_command, "\"%s\" is no option",
			      argv[optind]);

	if (!program)
		node_examine();
	else if (!check_program(program))
		return misuse(&doctor_command, "there is no program \"%s\"",
			      program);
	return conclude(json);
}

const struct command doctor_command = {
	.name = "doctor",
	.arguments = "[--quick] [--json] [--for PROGRAM] [--timeout DURATION]",
	.summary =
		"Check this node as this user, and say what a job would use.",
	.options = "  --quick             open no backend and no card, as for "
		   "a prolog\n"
		   "  --json              print one line of JSON, for "
		   "\"fi_resil compare\"\n"
		   "  --for PROGRAM       say whether it would use resil, and "
		   "with which libfabric\n"
		   "  --timeout DURATION  how long each round of checks may "
		   "take (10s)\n",
	.run = doctor,
};
