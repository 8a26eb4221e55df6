/* SPDX-License-Identifier: BSD-2-Clause */
/* Children with a time limit.  Nothing here waits for one that cannot die. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "node.h"

#define LAST_STEP "its end"

static int own_notes = -1;

/* A file and not a pipe, so that no child waits for us to read. */
static int open_notes(void)
{
	int fd = memfd_create("fi_resil", MFD_CLOEXEC), above;

	if (fd < 0)
		return -errno;
	/* Clear of the standard streams, even if we were started without. */
	above = fcntl(fd, F_SETFL, O_APPEND) ?
			-1 :
			fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (above < 0)
		above = -errno;
	close(fd);
	return above;
}

/* A child that is stuck in a driver must not keep our caller's pipes open. */
static void let_go(int output)
{
	int null = open("/dev/null", O_RDWR);

	(void) prctl(PR_SET_PDEATHSIG, SIGKILL);
	(void) dup2(null, STDIN_FILENO);
	(void) dup2(output < 0 ? null : output, STDOUT_FILENO);
	if (!getenv("FI_LOG_LEVEL"))
		(void) dup2(null, STDERR_FILENO);
	if (null > STDERR_FILENO)
		close(null);
}

/* Some libraries catch these to leave a backtrace in the current folder. */
static void crash_plainly(void)
{
	static const int fatal[] = {SIGSEGV, SIGBUS, SIGILL,
				    SIGABRT, SIGINT, SIGTERM};
	size_t i;

	for (i = 0; i < RESIL_COUNT(fatal); i++)
		(void) signal(fatal[i], SIG_DFL);
}

void check_start(struct check *check)
{
	check->notes = open_notes();
	check->pid = check->notes < 0 ? check->notes : fork();
	if (check->pid < 0 && check->notes >= 0) {
		check->pid = -errno;
		close(check->notes);
	}
	if (check->pid)
		return;

	let_go(-1);
	crash_plainly();
	own_notes = check->notes;
	notes_divert(own_notes);
	check->body(check->subject);
	note_step(LAST_STEP);
	_Exit(EXIT_SUCCESS);
}

void check_collect_events(void)
{
	if (setenv("FI_RESIL_EVENTS",
		   note_name("/proc/self/fd/%d", own_notes).text, 1) ||
	    setenv("FI_RESIL_LOG", "off", 1))
		_Exit(EXIT_FAILURE);
}

bool check_heard_error(void)
{
	FILE *file = fopen(note_name("/proc/self/fd/%d", own_notes).text, "re");
	bool heard = false;
	const char *level;
	json_t *note;

	while (file && !heard &&
	       (note = json_loadf(file, JSON_DISABLE_EOF_CHECK, NULL))) {
		heard = !json_unpack(note, "{ss}", "level", &level) &&
			!strcmp(level, "error");
		json_decref(note);
	}
	if (file)
		(void) fclose(file);
	return heard;
}

/* Closes the file, and returns the last step that it names. */
static struct note_name merge_notes(int fd, enum status worst)
{
	FILE *file = lseek(fd, 0, SEEK_SET) ? NULL : fdopen(fd, "r");
	struct note_name step = {"its start"};
	const char *text;
	char *line = NULL;
	size_t size = 0;
	json_t *note;

	while (file && getline(&line, &size, file) > 0) {
		note = json_loads(line, 0, NULL);
		if (!json_unpack(note, "{s{ss}}", "progress", "step", &text))
			step = note_name("%s", text);
		else if (note)
			notes_merge(note, worst);
		json_decref(note);
	}
	free(line);
	if (file)
		(void) fclose(file);
	else
		close(fd);
	return step;
}

static void stop_hung(struct check *check, enum status worst)
{
	struct resil_attribute waits_in = resil_attribute(
		resil_path_in("/proc", "%d", check->pid).text, "wchan");
	bool killed = reap_now(check->pid, NULL);
	struct note_name step = merge_notes(check->notes, worst);
	RESIL_FINDING(finding);

	finding.cause = RESIL_CHECK_HUNG;
	resil_text_add(&finding.text, "%s got no further than %s in ",
		       check->title.text, step.text);
	resil_text_duration(&finding.text, node_exam.timeout);
	if (strlen(waits_in.text) > 1)
		resil_text_add(&finding.text, "; it waited in the kernel's %s",
			       waits_in.text);
	if (!killed)
		resil_text_add(&finding.text,
			       "; its process %d cannot be killed", check->pid);
	note_finding(&finding, worst);
}

bool check_finish(struct check *check, uint64_t end, enum status worst)
{
	struct note_name step;
	int status = 0;
	RESIL_FINDING(finding);

	finding.cause = RESIL_CHECK_FAILED;
	if (check->pid < 0) {
		resil_text_add(&finding.text, "cannot start %s: %s",
			       check->title.text, strerror(-check->pid));
		note_finding(&finding, worst);
		/* Tells fi_resil_health that this is no verdict on the node. */
		note_detail("check.not_started", "%s", finding.text.buf);
		return false;
	}
	if (!reap_by(check->pid, end, &status)) {
		stop_hung(check, worst);
		return false;
	}
	step = merge_notes(check->notes, worst);
	if (!strcmp(step.text, LAST_STEP))
		return true;

	resil_text_add(&finding.text, "%s died at %s", check->title.text,
		       step.text);
	if (WIFSIGNALED(status))
		resil_text_add(&finding.text, ": %s",
			       strsignal(WTERMSIG(status)));
	note_finding(&finding, worst);
	return false;
}

int check_capture(char *const argv[], uint64_t end, int *status)
{
	int fd = open_notes(), ret = 0;
	pid_t pid;

	*status = 0;
	if (fd < 0)
		return fd;
	pid = fork();
	if (!pid) {
		let_go(fd);
		execv(argv[0], argv);
		_Exit(127);
	}

	if (pid > 0 && !reap_by(pid, end, status)) {
		(void) reap_now(pid, NULL);
		ret = -ETIMEDOUT;
	} else if (pid < 0 || lseek(fd, 0, SEEK_SET)) {
		ret = -errno;
	}
	if (ret)
		close(fd);
	return ret ? ret : fd;
}
