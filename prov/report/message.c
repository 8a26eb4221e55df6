/* SPDX-License-Identifier: BSD-2-Clause */
/* Messages on standard error: one write each, and each cause once. */
#include <limits.h>
#include <stdatomic.h>
#include <unistd.h>

#include "report.h"

/* Peers that are lost within this time of each other need only one message. */
#define SAME_FAULT_TIME (5 * RESIL_SEC)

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
			 const struct resil_job *job,
			 struct resil_delivery *delivery)
{
	const struct resil_cause_def *def = &resil_causes[event->cause];

	if ((int) def->level > resil_settings()->log)
		return false;
	if (def->level == RESIL_INFO)
		return true;
	return is_news(event, job) &&
	       (!def->node_wide || resil_delivery_claim(delivery, event, job));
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

struct resil_delivery resil_message_print(const struct resil_event *event,
					  const struct resil_job *job)
{
	const struct resil_cause_def *def = &resil_causes[event->cause];
	struct resil_delivery delivery = {.claim = -1};
	RESIL_TEXT(origin, 300);
	RESIL_TEXT(line, PIPE_BUF);

	if (!should_print(event, job, &delivery))
		return delivery;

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
	delivery.is_written =
		!resil_write_quietly(STDERR_FILENO, line.buf, line.len);
	return delivery;
}
