/* SPDX-License-Identifier: BSD-2-Clause */
/* doctor --for: the node as one program would find it. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "program.h"

/* The host, and the trials. */
#define MOST_ROUNDS 2

static bool is_program(const char *path, char *real)
{
	struct stat st;

	return !stat(path, &st) && S_ISREG(st.st_mode) && realpath(path, real);
}

static bool find_program(const char *name, char *real)
{
	const char *search_path = getenv("PATH");
	struct resil_span rest = resil_span_of(search_path ? search_path :
							     "/bin:/usr/bin"),
			  folder;

	while (!strchr(name, '/') && resil_span_next(&rest, ':', &folder)) {
		RESIL_TEXT(path, PATH_MAX);

		resil_text_add(&path, "%.*s%s%s", (int) folder.len, folder.ptr,
			       folder.len ? "/" : "", name);
		if (!access(path.buf, X_OK) && is_program(path.buf, real))
			return true;
	}
	return is_program(name, real);
}

static void note_no_libfabric(const char *path,
			      const struct libraries *libraries)
{
	RESIL_FINDING(finding);

	finding.cause = RESIL_UNUSED;
	if (*libraries->built_in) {
		note_fact("program.libfabric", "static, in %s",
			  libraries->built_in);
		resil_text_add(&finding.text,
			       "%s has a libfabric linked into it, and resil's "
			       "modules "
			       "work only with the shared one",
			       libraries->built_in);
		resil_text_add(&finding.fix,
			       "link it against libfabric.so; for MPICH, "
			       "configure --with-libfabric=DIR");
	} else {
		resil_text_add(&finding.text,
			       libraries->is_dynamic ?
				       "%s is not linked with libfabric, nor "
				       "with an MPI that uses it" :
				       "%s is a script or a static program, "
				       "and shows no libfabric",
			       path);
		resil_text_add(&finding.fix,
			       "if it starts another program, or loads MPI as "
			       "it runs, "
			       "give --for that program or library");
	}
	note_finding(&finding, STATUS_WARNINGS);
	note_fact("program.uses_resil", "no");
}

static bool preload(const struct libraries *libraries)
{
	const char *given = getenv("LD_PRELOAD");
	char *both;
	bool set;

	if (strpbrk(libraries->libfabric, " :") ||
	    asprintf(&both, "%s%s %s", libraries->libfabric, libraries->beneath,
		     given ? given : "") < 0)
		return false;
	set = !setenv("LD_PRELOAD", both, 1);
	free(both);
	return set;
}

/*
 * A doctor that takes its output for labelled prints its report whole.  The
 * count of tasks must stay, since the need for locked memory follows from it.
 */
static int capture_whole(char *const argv[], uint64_t end)
{
	bool labelled = getenv("SLURM_LABELIO");
	int status, fd;

	if (setenv("SLURM_LABELIO", "1", 0))
		return -errno;
	fd = check_capture(argv, end, &status);
	if (!labelled)
		(void) unsetenv("SLURM_LABELIO");
	return fd;
}

/* A process has room for one libfabric, so this takes another doctor. */
static void examine_with(const struct libraries *libraries)
{
	struct note_name timeout = note_name(
		"--timeout=%llums",
		(unsigned long long) (node_exam.timeout / RESIL_MSEC));
	char self[PATH_MAX];
	char *argv[] = {self,
			"doctor",
			"--json",
			timeout.text,
			node_exam.quick ? "--quick" : NULL,
			NULL};
	uint64_t end =
		resil_now() + MOST_ROUNDS * node_exam.timeout + 5 * RESIL_SEC;
	json_t *report = NULL;
	int fd = -1;
	RESIL_FINDING(finding);

	if (realpath("/proc/self/exe", self) && preload(libraries))
		fd = capture_whole(argv, end);
	if (fd >= 0) {
		report = json_loadfd(fd, 0, NULL);
		close(fd);
	}
	if (report) {
		notes_merge(report, STATUS_FAILURE);
		json_decref(report);
		return;
	}
	note_fact("job.provider", "none");
	finding.cause = RESIL_CHECK_FAILED;
	resil_text_add(
		&finding.text,
		"the doctor does not run with the program's libfabric, %s",
		libraries->libfabric);
	resil_text_add(&finding.fix,
		       "see why by running it with that library's folder in "
		       "LD_LIBRARY_PATH; resil needs libfabric 1.15 or later");
	note_finding(&finding, STATUS_FAILURE);
}

static void check_libraries(const char *path, struct libraries *libraries)
{
	note_fact("program.path", "%s", path);
	note_fact("program.uses_resil", "yes");
	libraries_of(path, libraries);
	if (*libraries->missing) {
		RESIL_FINDING(finding);

		finding.cause = RESIL_CHECK_FAILED;
		resil_text_add(&finding.text,
			       "%s would not start: %s is not found", path,
			       libraries->missing);
		resil_text_add(&finding.fix, "set LD_LIBRARY_PATH, or load the "
					     "modules, as the job does");
		note_finding(&finding, STATUS_FAILURE);
		note_fact("program.uses_resil", "no");
	}
	if (*libraries->mpi)
		check_mpi(path, libraries);
	if (*libraries->libfabric)
		note_fact("program.libfabric", "%s", libraries->libfabric);
	else if (notes_have_fact("program.uses_resil", "yes"))
		note_no_libfabric(path, libraries);
}

bool check_program(const char *name)
{
	const char *filter = getenv("FI_PROVIDER");
	bool named = resil_is_named(filter, NULL) || node_is_hooked_only();
	struct libraries libraries;
	char path[PATH_MAX];

	if (!find_program(name, path))
		return false;
	check_libraries(path, &libraries);
	if (!named && (!filter || !*filter))
		note_cause(RESIL_UNUSED, "FI_PROVIDER is not set, so libfabric "
					 "would not use resil");
	/*
	 * The library finds its modules for a program that is linked with it.
	 */
	if (*libraries.resil && !node_offer_modules())
		note_cause(RESIL_CHECK_FAILED, "cannot set FI_PROVIDER_PATH");

	if (*libraries.libfabric &&
	    strcmp(libraries.libfabric, node_libfabric()) != 0)
		examine_with(&libraries);
	else
		node_examine();
	if (!named || !notes_have_fact("resil.loaded", "yes"))
		note_fact("program.uses_resil", "no");
	if (notes_have_fact("program.uses_resil", "no"))
		note_detail(
			"job.note",
			"This program would not use resil. With that mended:");
	return true;
}
