/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Nothing tells a provider that it has been passed over, and listing providers
 * looks the same.  So most of this waits for the exit, which shows whether the
 * process failed or has been an MPI rank.
 */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "resil_steering.h"
#include "resil_use.h"

static atomic_uint uses;
static atomic_bool has_spoken, has_hint;
static char plain_hint[RESIL_NAME_SIZE];
static pid_t first_process;

void resil_use_note(enum resil_use use)
{
	uses |= 1U << use;
}

static bool has(enum resil_use use)
{
	return uses & 1U << use;
}

void resil_use_note_hint(const char *hint)
{
	if (!atomic_exchange(&has_hint, true))
		memcpy(plain_hint, hint, strnlen(hint, sizeof(plain_hint) - 1));
}

static bool has_symbol(const char *name)
{
	return dlsym(RTLD_DEFAULT, name);
}

bool resil_is_open_mpi(void)
{
	return has_symbol("ompi_mpi_comm_world");
}

bool resil_is_old_open_mpi(void)
{
	return has_symbol(RESIL_OLD_OMPI_SYMBOL);
}

/* The standard allows this call at any time. */
static bool has_started_mpi(void)
{
	void *symbol = dlsym(RTLD_DEFAULT, "PMPI_Initialized");
	int (*initialized)(int *flag), flag = 0;

	memcpy(&initialized, &symbol, sizeof(initialized));
	return symbol && !initialized(&flag) && flag;
}

static void speak(struct resil_finding *finding)
{
	finding->cause = RESIL_UNUSED;
	if (!atomic_exchange(&has_spoken, true))
		resil_report_finding(finding);
}

void resil_use_check_lists(void)
{
	const struct resil_steering *steering = resil_steerings;
	const char *value;
	RESIL_FINDING(finding);

	for (; steering->variable; steering++) {
		value = getenv(steering->variable);
		if (!resil_steers_away(steering, value) ||
		    !has_symbol(steering->symbol))
			continue;
		resil_text_add(&finding.text,
			       "%s is \"%.100s\", which rules out resil's "
			       "entries, and FI_PROVIDER asks for those",
			       steering->variable, value);
		resil_text_add(&finding.fix, "unset it, or " RESIL_RUN_FIX);
		speak(&finding);
		return;
	}
}

void resil_use_check_name(const char *backend)
{
	if (resil_is_known_by_name(backend) &&
	    (has_symbol("PMPI_Initialized") || has_symbol("NA_Initialize") ||
	     has_symbol("ncclGetVersion")))
		resil_report(RESIL_NAME_HIDDEN,
			     "the program chooses its settings for %s by that "
			     "exact name, and sees " RESIL_CORE_NAME
			     ";%s;" RESIL_FRONT_NAME,
			     backend, backend);
}

static void report_other_transport(const char *variable)
{
	RESIL_FINDING(finding);

	resil_text_add(&finding.text,
		       "%s names resil, but this MPI job has run without it: ",
		       variable);
	if (resil_counted(RESIL_COUNT_ERRORS)) {
		resil_text_add(&finding.text,
			       "it took another transport after resil's error");
		resil_text_add(&finding.fix,
			       "mend that error; to have the job stop instead, "
			       "" RESIL_RUN_FIX);
	} else {
		resil_text_add(&finding.text,
			       has(RESIL_USE_LOADED) ?
				       "it chose another transport" :
				       "it never started a shared libfabric");
		resil_text_add(&finding.fix,
			       "%s" RESIL_RUN_FIX "; \"fi_resil doctor --for "
			       "PROGRAM\" shows what is in the way",
			       resil_is_open_mpi() ?
				       "give mpirun \"--mca pml cm "
				       "--mca mtl ofi\", or " :
				       "");
	}
	speak(&finding);
}

/* libfabric does not pass on a query whose hint ends in another's name. */
static void report_not_asked(const char *filter)
{
	RESIL_FINDING(finding);

	resil_text_add(
		&finding.text,
		"FI_PROVIDER is \"%.100s\", which hides other providers, "
		"and the program has failed ",
		filter);
	if (*plain_hint)
		resil_text_add(&finding.text, "after asking for %s",
			       plain_hint);
	else
		resil_text_add(&finding.text, "without asking for resil");
	resil_text_add(&finding.fix, RESIL_HOOK_FIX);
	speak(&finding);
}

/* The program may then have had all that it asked for. */
static bool allows_plain(const char *filter)
{
	struct resil_span rest = resil_span_of(filter), entry;

	while (resil_span_next(&rest, ',', &entry)) {
		if (entry.len && !resil_stack_name_parse(entry).resil &&
		    !resil_span_skip(&entry, "off_"))
			return true;
	}
	return false;
}

static void at_exit(int status, void *unused)
{
	const char *filter = getenv("FI_PROVIDER");
	bool is_named = resil_is_named(filter, NULL);

	if (getpid() != first_process || has(RESIL_USE_MESSAGES) ||
	    !(is_named || resil_is_hooked(getenv("FI_HOOK"))))
		return;
	if (has_started_mpi()) {
		/* Ranks end at different times, so they cannot take turns. */
		if (resil_job_size() < 2 || resil_local_rank())
			return;
		if (is_named)
			resil_use_check_lists();
		report_other_transport(is_named ? "FI_PROVIDER" : "FI_HOOK");
	} else if (status && is_named && has(RESIL_USE_LOADED) &&
		   !has(RESIL_USE_ASKED) && !allows_plain(filter) &&
		   !resil_counted(RESIL_COUNT_ERRORS)) {
		resil_use_check_lists();
		report_not_asked(filter);
	}
}

/* A program may be linked with the library, and never load the modules. */
__attribute__((constructor)) static void watch_exit(void)
{
	first_process = getpid();
	(void) on_exit(at_exit, NULL);
}
