/* SPDX-License-Identifier: BSD-2-Clause */
/* Messages on standard error: one write each, and each cause once. */
#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "report.h"

/* Peers that are lost within this time of each other need only one message. */
#define SAME_FAULT_TIME (5 * RESIL_SEC)

/*
 * The first process of a job on this node to bind a name speaks for all.  An
 * abstract socket dies with its owner, so it leaves nothing behind and cannot
 * silence a later run.  When in doubt, speak.
 */
static bool first_on_node(const struct resil_event *event,
			  const struct resil_job *job)
{
	struct sockaddr_un name = {.sun_family = AF_UNIX};
	struct resil_text path =
		resil_text_on(name.sun_path + 1, sizeof(name.sun_path) - 1);
	uint64_t hash = RESIL_HASH_START;
	bool taken;
	int fd;

	if (!job->id && !job->rank)
		return true;

	hash = resil_hash_text(hash, job->id ? job->id : "");
	hash = resil_hash_text(hash, job->step ? job->step : "");
	if (!resil_causes[event->cause].for_any_peer)
		hash = resil_hash_text(hash,
				       event->peer ? event->peer : event->text);
	/* A launcher that gives no job id is the parent of all its ranks. */
	resil_text_add(&path, "resil/%u/%d/%llx/%s", getuid(),
		       job->id ? 0 : getppid(), (unsigned long long) hash,
		       resil_causes[event->cause].id);

	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return true;
	if (!bind(fd, (struct sockaddr *) &name, sizeof(name)))
		return true;

	taken = errno == EADDRINUSE;
	close(fd);
	return !taken;
}

static bool is_new_text(const struct resil_event *event,
			const struct resil_job *job)
{
	static _Atomic uint64_t seen[2 * RESIL_MAX_BACKENDS];
	uint64_t hash = resil_hash_text((uint64_t) job->pid, event->text) | 1,
		 held;
	size_t i;

	for (i = 0; i < RESIL_COUNT(seen); i++) {
		held = 0;
		if (atomic_compare_exchange_strong(&seen[i], &held, hash))
			return true;
		if (held == hash)
			break;
	}
	return false;
}

static bool is_news(const struct resil_event *event,
		    const struct resil_job *job)
{
	/* By process id, so that a forked child speaks for itself. */
	static atomic_int printed_by[RESIL_CAUSE_COUNT];
	static _Atomic uint64_t printed_for[RESIL_CAUSE_COUNT],
		printed_at[RESIL_CAUSE_COUNT];
	uint64_t peer = resil_hash_text(0, event->peer ? event->peer : "");
	enum resil_cause cause = event->cause;

	if (resil_causes[cause].each_text)
		return is_new_text(event, job);
	if (atomic_exchange(&printed_by[cause], job->pid) == job->pid &&
	    !(event->is_decisive && printed_for[cause] != peer &&
	      resil_now() - printed_at[cause] > SAME_FAULT_TIME &&
	      is_new_text(event, job)))
		return false;
	printed_for[cause] = peer;
	printed_at[cause] = resil_now();
	return true;
}

static bool should_print(const struct resil_event *event,
			 const struct resil_job *job)
{
	const struct resil_cause_def *def = &resil_causes[event->cause];

	if ((int) def->level > resil_settings()->log)
		return false;
	if (def->level == RESIL_INFO)
		return true;
	return is_news(event, job) &&
	       (!def->node_wide || first_on_node(event, job));
}

static void add_origin(struct resil_text *text, const struct resil_job *job)
{
	resil_text_add(text, "%s:%d", job->host, job->pid);
	if (job->id && job->rank)
		resil_text_add(text, " (job %.64s, rank %.16s)", job->id,
			       job->rank);
	else if (job->id)
		resil_text_add(text, " (job %.64s)", job->id);
	else if (job->rank)
		resil_text_add(text, " (rank %.16s)", job->rank);
}

void resil_message_print(const struct resil_event *event,
			 const struct resil_job *job)
{
	const struct resil_cause_def *def = &resil_causes[event->cause];
	RESIL_TEXT(origin, 300);
	RESIL_TEXT(line, PIPE_BUF);

	if (!should_print(event, job))
		return;

	add_origin(&origin, job);
	resil_text_add(&line, "resil: %s [%s] ",
		       def->level == RESIL_WARN ? "warning" :
						  resil_level_names[def->level],
		       def->id);
	resil_text_printable(&line, origin.buf);
	resil_text_add(&line, ": ");
	resil_text_printable(&line, event->text);
	if (event->fix) {
		resil_text_add(&line, "\nresil:   fix: ");
		resil_text_printable(&line, event->fix);
	}
	line.buf[line.len++] = '\n';
	(void) resil_write_quietly(STDERR_FILENO, line.buf, line.len);
}
