/* SPDX-License-Identifier: BSD-2-Clause */
/* Runs "fi_resil status" on the nodes of a Slurm job, as a further step of it.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "why.h"

#define SQUEUE_SIZE (1 << 20)
/* For srun to cancel its step. */
#define ENDING_TIME (500 * RESIL_MSEC)

static int spawn(char *const *argv, int out, pid_t *pid)
{
	posix_spawn_file_actions_t actions;
	int ret = posix_spawn_file_actions_init(&actions);

	if (ret)
		return ret;
	ret = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO,
					       "/dev/null", O_RDONLY, 0);
	if (!ret)
		ret = posix_spawn_file_actions_adddup2(&actions, out,
						       STDOUT_FILENO);
	if (!ret)
		ret = posix_spawnp(pid, argv[0], &actions, NULL, argv, environ);
	(void) posix_spawn_file_actions_destroy(&actions);
	return ret;
}

/* A file with what it has printed by "end"; -1 if it could not be run. */
static int run_until(char *const *argv, uint64_t end)
{
	int out = memfd_create(argv[0], MFD_CLOEXEC), ret, status;
	pid_t pid = 0;

	ret = out < 0 ? EMFILE : spawn(argv, out, &pid);
	if (ret) {
		complain("cannot run %s: %s; to pick a job from reports that "
			 "are piped in, give \"--job ID -\"",
			 argv[0], strerror(ret));
		if (out >= 0)
			close(out);
		return -1;
	}
	if (reap_by(pid, end, &status))
		return out;
	complain("%s has not ended in time; --timeout gives it longer",
		 argv[0]);
	(void) kill(pid, SIGTERM);
	if (!reap_by(pid, resil_now() + ENDING_TIME, &status))
		(void) reap_now(pid, &status);
	return out;
}

/* A task of a job array has a number of its own, by which its processes go. */
static bool take_job(struct graph *graph, char **job, struct resil_span rest)
{
	struct resil_span line = {"", 0}, id, state = {"", 0};

	(void) resil_span_next(&rest, '\n', &line);
	(void) resil_span_next(&line, ' ', &id);
	(void) resil_span_next(&line, ' ', &state);
	if (!id.len)
		complain("Slurm has no job %s", graph->job);
	else if (rest.len)
		complain("%s is several jobs; name one of them", graph->job);
	else if (!resil_span_is(state, "RUNNING"))
		complain("job %s is not running, but %.*s", graph->job,
			 RESIL_SPAN_ARG(state));
	else if (!line.len ||
		 hostlist_expand(line, MOST_HOSTS, &graph->expected))
		complain("cannot read the nodes that squeue gives for job %s",
			 graph->job);
	else
		graph->job = *job = copy_span(id);
	return *job;
}

static bool ask_squeue(struct graph *graph, char **job, uint64_t end)
{
	char *argv[] = {"squeue", "--noheader",	       "--format=%A %T %N",
			"--jobs", (char *) graph->job, NULL};
	int out = run_until(argv, end);
	bool is_running;
	char *text;
	ssize_t len;

	if (out < 0)
		return false;
	text = must_have(malloc(SQUEUE_SIZE));
	len = pread(out, text, SQUEUE_SIZE, 0);
	close(out);
	is_running =
		take_job(graph, job,
			 (struct resil_span){text, (size_t) RESIL_MAX(len, 0)});
	free(text);
	return is_running;
}

/* Those of the step that we may be in would be taken for the new one's. */
static void forget_own_step(void)
{
	char **variable = environ, *name;

	while (*variable) {
		if ((strncmp(*variable, "SLURM_", 6) != 0 &&
		     strncmp(*variable, "SRUN_", 5) != 0) ||
		    !strncmp(*variable, "SLURM_CONF", 10) ||
		    !strncmp(*variable, "SLURM_JWT=", 10) ||
		    !strchr(*variable, '=')) {
			variable++;
			continue;
		}
		name = copy_span((struct resil_span){*variable,
						     strcspn(*variable, "=")});
		(void) unsetenv(name);
		free(name);
		variable = environ;
	}
}

bool why_gather(struct graph *graph, struct reader *reader, char **job,
		uint64_t timeout)
{
	uint64_t end = resil_now() + timeout;
	char self[PATH_MAX] = "";
	RESIL_TEXT(count, 24);
	RESIL_TEXT(path, 40);
	int out;

	if (readlink("/proc/self/exe", self, sizeof(self) - 1) < 0) {
		complain("cannot find the path of this program");
		return false;
	}
	if (!ask_squeue(graph, job, end))
		return false;
	forget_own_step();
	resil_text_add(&count, "%zu", table_count(&graph->expected));
	out = run_until((char *[]){"srun",
				   "--jobid",
				   *job,
				   "--overlap",
				   "--nodes",
				   count.buf,
				   "--ntasks",
				   count.buf,
				   "--ntasks-per-node=1",
				   "--mpi=none",
				   "--label",
				   "--quiet",
				   "--chdir=/",
				   "--kill-on-bad-exit=0",
				   "--no-kill",
				   "--job-name=fi_resil",
				   self,
				   "status",
				   "--json",
				   "--brief",
				   "--job",
				   *job,
				   NULL},
			end);
	if (out < 0)
		return false;
	resil_text_add(&path, "/proc/self/fd/%d", out);
	reader->may_be_empty = true;
	reader_take_files(reader, &path.buf, 1);
	close(out);
	if (!reader->taken)
		complain(
			"srun has brought no report; as the job's user, try: "
			"clush -w NODES fi_resil status --json | fi_resil why");
	return reader->taken;
}
