/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finds the status records in /proc.  It reads nothing that takes a process's
 * memory lock, such as its cmdline, since a wedged one may hold that.
 */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "status.h"

#define LINK_TEXT   "/memfd:" RESIL_STATUS_NAME " (deleted)"
#define SAMPLE_TIME (100 * RESIL_MSEC)
/* A process dates its last move up to half a second late. */
#define LONGEST_SETTLING (STILL_TIME + 600 * RESIL_MSEC)

struct process {
	unsigned pid;
	/* The names of its descriptors. */
	struct table files;
	uint64_t first_moves;
	bool is_settled;
};

struct scan {
	const struct selection *selection;
	char host[HOST_NAME_MAX + 1];
	struct list processes;
	size_t skipped, elsewhere;
};

static void find_files(struct process *process)
{
	char target[sizeof(LINK_TEXT)];
	struct dirent *file;
	RESIL_TEXT(path, 64);
	DIR *folder;

	resil_text_add(&path, "/proc/%u/fd", process->pid);
	folder = opendir(path.buf);
	if (!folder)
		return;
	while ((file = readdir(folder))) {
		if (readlinkat(dirfd(folder), file->d_name, target,
			       sizeof(target)) == sizeof(target) - 1 &&
		    !memcmp(target, LINK_TEXT, sizeof(target) - 1))
			set_add(&process->files, file->d_name);
	}
	(void) closedir(folder);
}

/* The kernel shows a user only that user's descriptors, and root all. */
static bool find_processes(struct scan *scan)
{
	DIR *folder = opendir("/proc");
	struct process process;
	struct dirent *entry;

	if (!folder)
		return false;
	while ((entry = readdir(folder))) {
		process = (struct process){0};
		if (resil_span_number(resil_span_of(entry->d_name), INT32_MAX,
				      &process.pid))
			find_files(&process);
		if (table_count(&process.files))
			list_add(&scan->processes,
				 memcpy(must_have(malloc(sizeof(process))),
					&process, sizeof(process)));
	}
	(void) closedir(folder);
	return true;
}

/* The number may name something else by now, which an open could disturb. */
static int open_file(unsigned pid, const char *name)
{
	char target[sizeof(LINK_TEXT)];
	RESIL_TEXT(theirs, 64);
	RESIL_TEXT(ours, 64);
	struct stat file;
	int handle, fd = -1;

	resil_text_add(&theirs, "/proc/%u/fd/%s", pid, name);
	handle = open(theirs.buf, O_PATH | O_CLOEXEC);
	if (handle < 0)
		return -1;
	resil_text_add(&ours, "/proc/self/fd/%d", handle);
	if (readlink(ours.buf, target, sizeof(target)) == sizeof(target) - 1 &&
	    !memcmp(target, LINK_TEXT, sizeof(target) - 1) &&
	    !fstat(handle, &file) && S_ISREG(file.st_mode))
		fd = open(ours.buf, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	close(handle);
	return fd;
}

/* Without a scan it reads only the heads, and says nothing. */
static void read_process(const struct process *process,
			 struct snapshot *snapshot, struct scan *scan)
{
	const struct entry *file;
	const char *wrong;
	int fd;

	*snapshot = (struct snapshot){0};
	TABLE_FOREACH(&process->files, file) {
		fd = open_file(process->pid, file->key);
		if (fd < 0)
			continue;
		wrong = snapshot_add(snapshot, fd, scan);
		close(fd);
		if (wrong && scan) {
			complain("skipped the status of process %u: %s",
				 process->pid, wrong);
			scan->skipped++;
		}
	}
}

static bool shares_our_network(unsigned pid)
{
	struct stat ours, theirs;
	RESIL_TEXT(path, 64);

	resil_text_add(&path, "/proc/%u/ns/net", pid);
	return stat("/proc/self/ns/net", &ours) || stat(path.buf, &theirs) ||
	       ours.st_ino == theirs.st_ino;
}

static bool is_text(struct resil_span span, const char *text)
{
	return span.len == strlen(text) && !memcmp(span.ptr, text, span.len);
}

static bool is_of_job(const struct scan *scan, const struct snapshot *snapshot)
{
	return snapshot->domains &&
	       (!scan->selection->job ||
		is_text(RESIL_STATUS_TEXT(snapshot->head.job),
			scan->selection->job));
}

static bool is_here(const struct scan *scan, const struct process *process,
		    const struct snapshot *snapshot)
{
	return scan->selection->all_containers ||
	       is_text(RESIL_STATUS_TEXT(snapshot->head.host), scan->host) ||
	       shares_our_network(process->pid);
}

static bool sample(struct scan *scan, bool is_first)
{
	struct snapshot snapshot;
	struct process *process;
	bool are_settled = true;
	size_t i;

	for (i = 0; i < scan->processes.count; i++) {
		process = scan->processes.items[i];
		if (process->is_settled)
			continue;
		read_process(process, &snapshot, NULL);
		if (is_first)
			process->first_moves = snapshot.moves;
		process->is_settled =
			!is_of_job(scan, &snapshot) ||
			!is_here(scan, process, &snapshot) ||
			snapshot.moves != process->first_moves ||
			resil_now() >= snapshot.moved_at + STILL_TIME;
		are_settled &= process->is_settled;
		snapshot_free(&snapshot);
	}
	return are_settled;
}

/* Until each has either moved, or stood still for long enough. */
static void settle(struct scan *scan)
{
	uint64_t end = resil_now() + LONGEST_SETTLING;
	bool is_first;

	for (is_first = true; !sample(scan, is_first) && resil_now() < end;
	     is_first = false)
		(void) nanosleep(&(struct timespec){.tv_nsec = SAMPLE_TIME},
				 NULL);
}

static const char *state_name(char letter)
{
	if (letter == 'T' || letter == 't')
		return "stopped";
	if (letter == 'D')
		return "blocked";
	return letter == 'R' ? "running" : "sleeping";
}

/* NULL if it has ended.  Its name may hold any byte, brackets too. */
static json_t *describe(unsigned pid)
{
	char line[2048], *name, *end;
	RESIL_TEXT(path, 64);
	struct stat owner;
	ssize_t len;

	resil_text_add(&path, "/proc/%u/stat", pid);
	len = resil_read_file(path.buf, line, sizeof(line) - 1);
	if (len <= 0 || stat(path.buf, &owner))
		return NULL;
	line[len] = '\0';
	name = strchr(line, '(');
	end = strrchr(line, ')');
	if (!name || !end || end < name || !end[1])
		return NULL;
	*end = '\0';
	return json_pack("{sI sI so ss}", "pid", (json_int_t) pid, "uid",
			 (json_int_t) owner.st_uid, "name", json_text(name + 1),
			 "state", state_name(end[2]));
}

static void add_process(struct scan *scan, const struct process *process,
			struct list *found)
{
	struct snapshot snapshot;
	json_t *json = NULL;

	read_process(process, &snapshot, scan);
	if (is_of_job(scan, &snapshot) && !is_here(scan, process, &snapshot))
		scan->elsewhere++;
	else if (is_of_job(scan, &snapshot))
		json = describe(process->pid);
	if (json) {
		json_object_update_new(json,
				       snapshot_json(&snapshot, resil_now(),
						     scan->selection->brief));
		list_add(found, json);
	}
	if (json && snapshot.damaged) {
		complain("skipped %zu damaged record%s of process %u",
			 snapshot.damaged, plural(snapshot.damaged),
			 process->pid);
		scan->skipped++;
	}
	snapshot_free(&snapshot);
}

static int process_order(const void *a, const void *b)
{
	const json_t *x = *(void *const *) a, *y = *(void *const *) b;
	int order = strverscmp(text_at(x, "job"), text_at(y, "job"));

	if (!order)
		order = strverscmp(text_at(x, "rank"), text_at(y, "rank"));
	if (order)
		return order;
	RESIL_LOWER_FIRST(count_at(x, "pid"), count_at(y, "pid"));
	return 0;
}

json_t *status_report(const struct selection *selection)
{
	struct scan scan = {selection, "unknown"};
	json_t *processes = json_array();
	enum status status = STATUS_FINE;
	struct list found = {0};
	struct process *process;
	struct timespec now = {0};
	size_t i;

	(void) gethostname(scan.host, sizeof(scan.host) - 1);
	if (!find_processes(&scan)) {
		complain("cannot read /proc");
		status = STATUS_FAILURE;
	}
	if (selection->settles)
		settle(&scan);
	for (i = 0; i < scan.processes.count; i++) {
		process = scan.processes.items[i];
		add_process(&scan, process, &found);
		table_free(&process->files, NULL);
		free(process);
	}
	list_free(&scan.processes);
	list_sort(&found, process_order);
	for (i = 0; i < found.count; i++)
		json_array_append_new(processes, found.items[i]);
	list_free(&found);

	(void) clock_gettime(CLOCK_REALTIME, &now);
	return result_new("status", scan.skipped ? STATUS_WARNINGS : status,
			  json_pack("{so sI sI sI so}", "host",
				    json_text(scan.host), "time_ms",
				    (json_int_t) now.tv_sec * 1000 +
					    now.tv_nsec / 1000000,
				    "skipped", (json_int_t) scan.skipped,
				    "elsewhere", (json_int_t) scan.elsewhere,
				    "processes", processes));
}
