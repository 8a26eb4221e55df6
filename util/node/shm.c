/* SPDX-License-Identifier: BSD-2-Clause */
/* Files that killed jobs have left in /dev/shm, where they take up memory. */
#include <errno.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "holders.h"

#define FOLDER	   "/dev/shm"
#define MOST_NAMED 3
/* In seconds.  A younger file may only be waiting for its first user. */
#define LEAST_AGE 60

/* Other programs keep files there on purpose. */
static const char *const patterns[] = {
	"[0-9]*:[0-9]*:[0-9]*",
	"fi_shm_*",
	"psm_shm.*",
	"psm2_shm.*",
	"psm3_shm.*",
	"vader_segment.*",
	"sm_segment.*",
	"mpich_shar_tmp*",
	"mpich_shm_*",
	"ib_shmem*",
	"ib_pool*",
	"slot_shmem*",
	"Intel_MPI_*",
	"ucx_shm_posix_*",
};

struct file {
	char *name;
	uint64_t bytes;
	bool in_use;
};

/* In the order of strverscmp. */
struct files {
	size_t count;
	struct file *list;
};

static bool is_of_a_job(const char *name)
{
	size_t i;

	for (i = 0; i < RESIL_COUNT(patterns); i++) {
		if (!fnmatch(patterns[i], name, 0))
			return true;
	}
	return false;
}

/* libfabric's shm names a file after its process. */
static bool names_dead_process(const char *name)
{
	char *end;
	long pid = strtol(name, &end, 10);

	return *end == ':' && pid > 0 && pid <= INT32_MAX &&
	       kill((pid_t) pid, 0) && errno == ESRCH;
}

/* Only root can see whether other users' files are in use. */
static int add_if_suspect(const char *name, void *arg)
{
	struct files *files = arg;
	struct file *list;
	struct stat st;

	if (!is_of_a_job(name) ||
	    lstat(resil_path_in(FOLDER, "%s", name).text, &st) ||
	    !S_ISREG(st.st_mode))
		return 0;
	if (!names_dead_process(name) &&
	    ((geteuid() && st.st_uid != geteuid()) ||
	     time(NULL) - st.st_mtime < LEAST_AGE))
		return 0;

	list = realloc(files->list, (files->count + 1) * sizeof(*list));
	if (!list)
		return -ENOMEM;
	files->list = list;
	list[files->count] =
		(struct file){strdup(name), (uint64_t) st.st_blocks * 512};
	if (!list[files->count].name)
		return -ENOMEM;
	files->count++;
	return 0;
}

static int by_name(const void *name, const void *file)
{
	return strverscmp(name, ((const struct file *) file)->name);
}

static void mark_in_use(pid_t pid, const char *path, void *arg)
{
	struct resil_span name = resil_span_of(path);
	const struct files *files = arg;
	struct file *file;

	if (!resil_span_skip(&name, FOLDER "/"))
		return;
	file = bsearch(name.ptr, files->list, files->count, sizeof(*file),
		       by_name);
	if (file)
		file->in_use = true;
}

static void note_unused(const struct files *files)
{
	uint64_t bytes = 0;
	size_t i, count = 0;
	RESIL_TEXT(names, RESIL_MESSAGE_SIZE);
	RESIL_TEXT(size, 32);

	for (i = 0; i < files->count; i++) {
		if (files->list[i].in_use)
			continue;
		bytes += files->list[i].bytes;
		if (count++ < MOST_NAMED)
			resil_text_add(&names, "%s%s", names.len ? ", " : "",
				       files->list[i].name);
	}
	resil_text_bytes(&size, bytes);
	if (count)
		note_cause(RESIL_STALE_STATE,
			   FOLDER
			   " has %zu file%s of dead processes, taking %s: %s%s",
			   count, count == 1 ? "" : "s", size.buf, names.buf,
			   count > MOST_NAMED ? ", ..." : "");
}

void check_shared_memory(const char *unused)
{
	struct files files = {0};
	size_t i;
	RESIL_FINDING(finding);

	if (node_shm_is_short(&finding))
		note_finding(&finding, STATUS_WARNINGS);
	/* Processes outside a container may share its /dev/shm. */
	if (!process_sees_all())
		return;
	if (resil_each_entry(FOLDER, add_if_suspect, &files))
		note_detail("stale.unchecked", FOLDER ": %s", strerror(ENOMEM));
	if (files.count) {
		note_step("reading /proc");
		process_each_file(true, mark_in_use, &files);
		note_unused(&files);
	}
	for (i = 0; i < files.count; i++)
		free(files.list[i].name);
	free(files.list);
}
