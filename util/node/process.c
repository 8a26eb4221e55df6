/* SPDX-License-Identifier: BSD-2-Clause */
/* Other processes, as /proc shows them to this user. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "holders.h"

/* The kernel gives the first pid namespace this inode on every system. */
#define INITIAL_PID_NAMESPACE 0xeffffffcU
#define MOST_ANCESTORS	      64

static const char *variable_in(const char *name, void *arg)
{
	const struct resil_span *all = arg;
	size_t len = strlen(name);
	const char *at;

	for (at = all->ptr; at < all->ptr + all->len; at += strlen(at) + 1) {
		if (!strncmp(at, name, len) && at[len] == '=')
			return at + len + 1;
	}
	return NULL;
}

/* Another user's environment is closed to us, but Slurm's groups are not. */
static void read_job(const char *folder, struct process *process)
{
	static char content[1 << 20];
	ssize_t len = resil_read_file(resil_path_in(folder, "environ").text,
				      content, sizeof(content));
	struct resil_span variables = {content, (size_t) RESIL_MAX(len, 0)};
	struct resil_job job;
	char *group = NULL;

	resil_job_identify_by(&job, variable_in, &variables);
	process->is_launched = job.id || job.rank;
	if (len < 0 && resil_read_file(resil_path_in(folder, "cgroup").text,
				       content, sizeof(content)) > 0)
		group = strstr(content, "/job_");
	if (group) {
		group += strlen("/job_");
		group[strcspn(group, "/\n")] = '\0';
		job.id = group;
		process->is_launched = true;
	}
	(void) snprintf(process->job, sizeof(process->job), "%s",
			job.id ? job.id : "");
}

bool process_read(pid_t pid, struct process *process)
{
	struct resil_path folder = resil_path_in("/proc", "%d", pid);
	char line[2048], *name, *end;
	struct stat st;

	if (stat(folder.text, &st) ||
	    resil_read_file(resil_path_in(folder.text, "stat").text, line,
			    sizeof(line)) < 0)
		return false;

	/* "12 (any name) S 1 ..." */
	name = strchr(line, '(');
	end = strrchr(line, ')');
	if (!name || !end || strlen(end) < 5 || end[2] == 'Z')
		return false;
	*process = (struct process){pid, (pid_t) strtol(end + 4, NULL, 10),
				    st.st_uid};
	(void) snprintf(process->name, sizeof(process->name), "%.*s",
			(int) (end - name - 1), name + 1);
	read_job(folder.text, process);
	return true;
}

/*
 * The first ancestor outside a job is its launcher, unless init has stepped in.
 */
bool process_is_orphan(const struct process *process)
{
	struct process above = *process;
	int depth = 0;

	if (!process->is_launched)
		return false;
	do {
		if (++depth > MOST_ANCESTORS ||
		    !process_read(above.parent, &above))
			return false;
		/* It is in the job's control group, and a child of init. */
		if (!strcmp(above.name, "slurmstepd"))
			return false;
	} while (above.is_launched);
	return !strcmp(above.name, "systemd") ||
	       (above.pid == 1 && process_sees_all());
}

void process_describe(const struct process *process, struct resil_text *text)
{
	resil_text_add(text, "pid %d (%s, uid %u%s%s)", process->pid,
		       process->name, process->uid,
		       process->job[0] ? ", job " : "", process->job);
}

struct search {
	bool mappings;
	void (*visit)(pid_t pid, const char *path, void *arg);
	void *arg;
};

static void visit_descriptors(pid_t pid, const struct search *search)
{
	DIR *folder = opendir(resil_path_in("/proc", "%d/fd", pid).text);
	const struct dirent *entry;
	char target[PATH_MAX];
	ssize_t len;

	while (folder && (entry = readdir(folder))) {
		len = readlinkat(dirfd(folder), entry->d_name, target,
				 sizeof(target) - 1);
		if (len <= 0)
			continue;
		target[len] = '\0';
		search->visit(pid, target, search->arg);
	}
	if (folder)
		closedir(folder);
}

static void visit_mappings(pid_t pid, const struct search *search)
{
	FILE *file = fopen(resil_path_in("/proc", "%d/maps", pid).text, "re");
	char line[PATH_MAX + 200], *path;

	while (file && fgets(line, sizeof(line), file)) {
		line[strcspn(line, "\n")] = '\0';
		path = strchr(line, '/');
		if (path)
			search->visit(pid, path, search->arg);
	}
	if (file)
		(void) fclose(file);
}

static int visit_process(const char *name, void *arg)
{
	const struct search *search = arg;
	unsigned pid;

	if (!resil_span_number(resil_span_of(name), INT_MAX, &pid))
		return 0;
	visit_descriptors((pid_t) pid, search);
	if (search->mappings)
		visit_mappings((pid_t) pid, search);
	return 0;
}

void process_each_file(bool mappings,
		       void (*visit)(pid_t pid, const char *path, void *arg),
		       void *arg)
{
	(void) resil_each_entry("/proc", visit_process,
				&(struct search){mappings, visit, arg});
}

bool process_sees_all(void)
{
	struct stat st;

	return stat("/proc/self/ns/pid", &st) ||
	       st.st_ino == INITIAL_PID_NAMESPACE;
}
