/* SPDX-License-Identifier: BSD-2-Clause */
/* Whether a program's MPI would choose libfabric, and which one. */
#include <stdlib.h>
#include <string.h>

#include "mpis.h"

void goes_round(const char *fix, const char *format, ...)
{
	va_list args;
	RESIL_FINDING(finding);

	finding.cause = RESIL_UNUSED;
	va_start(args, format);
	resil_text_addv(&finding.text, format, args);
	va_end(args);
	resil_text_add(&finding.fix, "%s", fix);
	note_finding(&finding, STATUS_WARNINGS);
	note_fact("program.uses_resil", "no");
}

void adopt_libfabric(const char *path, struct libraries *libraries)
{
	struct libraries its;

	if (*libraries->libfabric || !*path)
		return;
	libraries_of(path, &its);
	memcpy(libraries->libfabric, its.libfabric, sizeof(its.libfabric));
	memcpy(libraries->beneath, its.beneath, sizeof(its.beneath));
}

void check_list(const struct resil_steering *steering, const char *name,
		struct parameter list)
{
	if (node_is_hooked_only() &&
	    resil_steers_to_resil(steering, list.value))
		goes_round("remove that setting",
			   "%s is \"%s\" in %s, but under the hook no entry "
			   "has such a name",
			   name, list.value, list.source.text);
	if (!node_is_hooked_only() && resil_steers_away(steering, list.value))
		goes_round(
			"remove that setting, or start the program with "
			"\"fi_resil run\"",
			"%s is \"%s\" in %s, which rules out resil's entries",
			name, list.value, list.source.text);
}

static void check_variable(const char *variable)
{
	const struct resil_steering *steering = resil_steerings;
	struct parameter list = {"", {"the environment"}};
	const char *given = getenv(variable);

	while (steering->variable && strcmp(steering->variable, variable) != 0)
		steering++;
	(void) snprintf(list.value, sizeof(list.value), "%s",
			given ? given : "");
	check_list(steering, variable, list);
}

static void check_intel_mpi(struct libraries *libraries)
{
	const char *internal = getenv("I_MPI_OFI_LIBRARY_INTERNAL"),
		   *named = getenv("I_MPI_OFI_LIBRARY");
	bool bundled = true;

	note_fact("program.mpi", "Intel MPI (%s)", libraries->mpi);
	check_variable("I_MPI_OFI_PROVIDER");
	if (internal)
		(void) resil_parse_flag(resil_span_of(internal), &bundled);
	libraries->libfabric[0] = '\0';
	if (!bundled && named)
		adopt_libfabric(named, libraries);
	if (!*libraries->libfabric) {
		goes_round("set I_MPI_OFI_LIBRARY_INTERNAL=0 and "
			   "I_MPI_OFI_LIBRARY to the "
			   "system's libfabric.so.1, or start the program with "
			   "\"fi_resil run\"",
			   "Intel MPI would load its bundled libfabric, which "
			   "cannot carry resil");
	}
}

/* Of the network modules that it was built with, the first is the default. */
static void check_mpich(const struct libraries *libraries)
{
	const char *netmod = getenv("MPIR_CVAR_CH4_NETMOD");

	note_fact("program.mpi", "MPICH or one built on it (%s)",
		  libraries->mpi);
	if (!*libraries->libfabric)
		return;
	check_variable("MPIR_CVAR_OFI_USE_PROVIDER");
	if (netmod && *netmod ? strcasecmp(netmod, "ofi") != 0 :
				file_contains(libraries->mpi, "ch4:ucx"))
		goes_round("set MPIR_CVAR_CH4_NETMOD=ofi, or start the program "
			   "with \"fi_resil run\"",
			   "MPICH would choose UCX: MPIR_CVAR_CH4_NETMOD is %s",
			   netmod && *netmod ? netmod : "not set");
}

void check_mpi(const char *program, struct libraries *libraries)
{
	if (file_contains(libraries->mpi, "ompi_mpi_comm_world"))
		check_open_mpi(program, libraries);
	else if (file_contains(libraries->mpi, "I_MPI_OFI_LIBRARY"))
		check_intel_mpi(libraries);
	else
		check_mpich(libraries);
}
