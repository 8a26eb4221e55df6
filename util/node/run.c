/* SPDX-License-Identifier: BSD-2-Clause */
/* fi_resil run: prepares for resil, and becomes the command. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "node.h"
#include "resil_limits.h"

/* As a shell has them. */
#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND  127

/* Left alone, most MPIs prefer UCX or a libfabric of their own. */
static bool steer_mpi(void)
{
	const char *const defaults[][2] = {
		{"OMPI_MCA_pml", "cm"},
		{"OMPI_MCA_mtl", "ofi"},
		{"MPIR_CVAR_CH4_NETMOD", "ofi"},
		{"I_MPI_OFI_LIBRARY_INTERNAL", "0"},
		{"I_MPI_OFI_LIBRARY", node_libfabric()},
	};
	size_t i;

	for (i = 0; i < RESIL_COUNT(defaults); i++) {
		if (setenv(defaults[i][0], defaults[i][1], 0))
			return false;
	}
	return true;
}

/* Warnings are left to the provider, which gives each once for the node. */
static bool preflight_allows(void)
{
	json_t *report;

	node_preflight();
	if (notes_status() != STATUS_FAILURE)
		return true;
	report = notes_report();
	node_print_findings(stderr, report, STATUS_FAILURE);
	json_decref(report);
	return false;
}

static int run(int argc, char **argv)
{
	bool check = true;
	int error;

	for (argv++; *argv && **argv == '-'; argv++) {
		if (!strcmp(*argv, "--")) {
			argv++;
			break;
		}
		if (strcmp(*argv, "--no-check") != 0)
			return misuse(&run_command, "there is no option %s",
				      *argv);
		check = false;
	}
	if (!*argv)
		return misuse(&run_command, "no command is given");

	if (!node_offer_modules() || !node_name_resil() || !steer_mpi()) {
		complain("cannot set the environment: %s", strerror(errno));
		return STATUS_FAILURE;
	}
	/* For the libraries that pin memory before resil is loaded. */
	(void) resil_memlock_raise();
	if (check && !preflight_allows())
		return STATUS_FAILURE;

	execvp(*argv, argv);
	error = errno;
	complain("cannot run \"%s\": %s", *argv, strerror(error));
	return error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

const struct command run_command = {
	.name = "run",
	.arguments = "[--no-check] -- COMMAND [ARGUMENT...]",
	.summary =
		"Check the node, set what resil needs, and become the command.",
	.options = "  --no-check  skip the check, as for a launcher on a login "
		   "node\n",
	.run = run,
};
