/* SPDX-License-Identifier: BSD-2-Clause */
/* fi_resil run: prepares for resil, and becomes the command. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "node.h"
#include "resil_limits.h"
#include "resil_steering.h"

/* As a shell has them. */
#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND  127

static bool set_defaults(const char *const defaults[][2], size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (setenv(defaults[i][0], defaults[i][1], 0))
			return false;
	}
	return true;
}

/*
 * Left alone, most MPIs prefer UCX or a libfabric of their own.  Open MPI's
 * lists exclude, since its releases name their other components differently.
 */
static bool steer_mpi(void)
{
	const char *const defaults[][2] = {
		{"OMPI_MCA_pml", "cm"},
		{"OMPI_MCA_mtl", "ofi"},
		{"OMPI_MCA_osc", "^ucx,portals4"},
		{"OMPI_MCA_coll_hcoll_enable", "0"},
		{"OMPI_MCA_coll_ucc_enable", "0"},
		{"MPIR_CVAR_CH4_NETMOD", "ofi"},
		{"I_MPI_OFI_LIBRARY_INTERNAL", "0"},
		{"I_MPI_OFI_LIBRARY", node_libfabric()},
	};

	return set_defaults(defaults, RESIL_COUNT(defaults));
}

/* Without a BTL that reaches other nodes, Open MPI 5 can make no window. */
static bool steer_btl(void)
{
	static const char *const defaults[][2] = {
		{"OMPI_MCA_btl", "^tcp,uct,openib,usnic,portals4,ugni"},
		/* Messages too, for a user who prefers ob1. */
		{"OMPI_MCA_btl_ofi_mode", "2"},
	};

	const char *given = getenv(defaults[0][0]);

	if (node_suits_btl())
		return set_defaults(defaults, RESIL_COUNT(defaults));
	/* It may come from an earlier "fi_resil run". */
	return !given || strcmp(given, defaults[0][1]) != 0 ||
	       !unsetenv(defaults[0][0]);
}

/* They choose among providers, and FI_PROVIDER has left only resil. */
static bool lift_lists(void)
{
	const struct resil_steering *steering = resil_steerings;
	bool has_own = false;

	for (; steering->variable; steering++) {
		if (resil_steers_away(steering, getenv(steering->variable)) &&
		    unsetenv(steering->variable))
			return false;
		has_own |= steering->kind == RESIL_STEERS_TO &&
			   getenv(steering->variable);
	}
	/* Over those in Open MPI's files. */
	return has_own ||
	       !setenv(resil_steerings->variable, RESIL_CORE_NAME, 1);
}

static bool lift_lists_of_resil(void)
{
	const struct resil_steering *steering = resil_steerings;

	for (; steering->variable; steering++) {
		if (resil_steers_to_resil(steering,
					  getenv(steering->variable)) &&
		    unsetenv(steering->variable))
			return false;
	}
	return true;
}

static bool select_resil(bool by_hook)
{
	if (by_hook || node_is_hooked_only())
		return node_name_hook() && lift_lists_of_resil();
	return node_name_resil() && lift_lists();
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
	bool check = true, by_hook = false;
	int error;

	for (argv++; *argv && **argv == '-'; argv++) {
		if (!strcmp(*argv, "--")) {
			argv++;
			break;
		}
		if (!strcmp(*argv, "--no-check"))
			check = false;
		else if (!strcmp(*argv, "--hook"))
			by_hook = true;
		else
			return misuse(&run_command, "there is no option %s",
				      *argv);
	}
	if (!*argv)
		return misuse(&run_command, "no command is given");

	if (by_hook && resil_list_count(getenv("FI_PROVIDER"), ',',
					RESIL_CORE_NAME ";scif"))
		return misuse(&run_command,
			      "scif is part of resil, so no hook can reach it");

	if (!node_offer_modules() || !select_resil(by_hook) || !steer_mpi() ||
	    !steer_btl()) {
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
	.arguments = "[--hook] [--no-check] -- COMMAND [ARGUMENT...]",
	.summary =
		"Check the node, set what resil needs, and become the command.",
	.options = "  --hook      select resil by FI_HOOK, so that providers "
		   "keep their names\n"
		   "  --no-check  skip the check, as for a launcher on a login "
		   "node\n",
	.run = run,
};
