/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <string.h>

#include "report.h"
#include "resil_status.h"

bool resil_reports_info(void)
{
	return resil_settings()->log >= RESIL_INFO;
}

static void warn_unwritable(const struct resil_job *job, const char *path,
			    int err)
{
	RESIL_TEXT(text, RESIL_MESSAGE_SIZE);
	struct resil_event event = {
		.cause = RESIL_EVENTS_UNWRITABLE,
		.text = text.buf,
		.fix = resil_causes[RESIL_EVENTS_UNWRITABLE].fix,
	};
	struct resil_delivery delivery;

	resil_text_add(&text, "cannot write the events file %s: %s", path,
		       strerror(err));
	delivery = resil_message_print(&event, job);
	resil_delivery_finish(&delivery, &event);
}

static void name_peer(const struct resil_event *event,
		      struct resil_peer_name *peer, struct resil_text *text)
{
	resil_text_add(text, "%s", event->text);
	if (event->peer)
		resil_status_look_up(event->peer, &peer->host, &peer->rank);
	if (peer->rank.len)
		resil_text_add(text, "; it is rank %s on %s", peer->rank.buf,
			       peer->host.buf);
	else if (peer->host.len)
		resil_text_add(text, "; it is on %s", peer->host.buf);
}

_Thread_local uint64_t resil_errors_of_thread;

int resil_report_event(const struct resil_event *event)
{
	const struct resil_cause_def *def = &resil_causes[event->cause];
	struct resil_event full = *event;
	int prov_errno = 0, saved_errno = errno, ret;
	struct resil_delivery delivery;
	struct resil_job job;
	RESIL_TEXT(path, 2048);
	RESIL_TEXT(text, RESIL_MESSAGE_SIZE + 128);
	RESIL_TEXT(host, 80);
	RESIL_TEXT(rank, 16);
	struct resil_peer_name peer = {host, rank};

	if (def->level == RESIL_INFO && !resil_reports_info())
		return 0;
	if (!full.fix)
		full.fix = def->fix;
	name_peer(event, &peer, &text);
	full.text = text.buf;

	if (def->level != RESIL_INFO) {
		resil_count(def->level == RESIL_ERROR ? RESIL_COUNT_ERRORS :
							RESIL_COUNT_WARNINGS);
		resil_errors_of_thread += def->level == RESIL_ERROR;
		prov_errno = resil_history_add(&full);
	}

	resil_job_identify(&job);
	delivery = resil_message_print(&full, &job);
	ret = resil_events_record(&full, &peer, &job, &path);
	if (ret)
		warn_unwritable(&job, path.buf, -ret);
	resil_delivery_finish(&delivery, &full);

	errno = saved_errno;
	return prov_errno;
}

int resil_report(enum resil_cause cause, const char *format, ...)
{
	RESIL_TEXT(text, RESIL_MESSAGE_SIZE);
	va_list args;

	va_start(args, format);
	resil_text_addv(&text, format, args);
	va_end(args);
	return resil_report_event(
		&(struct resil_event){.cause = cause, .text = text.buf});
}

bool resil_finding_falls_back(struct resil_finding *why_not, const char *next)
{
	/* Another backend would be another port than the one that was asked
	 * for. */
	if (!next || why_not->cause == RESIL_PIN_UNMATCHED ||
	    why_not->cause == RESIL_PIN_CONFLICT)
		return false;

	if (!why_not->fix.len)
		resil_text_add(&why_not->fix, "%s",
			       resil_causes[why_not->cause].fix);
	resil_text_add(&why_not->text, "; trying %s instead", next);
	why_not->cause = RESIL_BACKEND_FALLBACK;
	return true;
}

void resil_report_finding(const struct resil_finding *finding)
{
	(void) resil_report_event(&(struct resil_event){
		.cause = finding->cause,
		.text = finding->text.buf,
		.fix = finding->fix.len ? finding->fix.buf : NULL,
	});
}
