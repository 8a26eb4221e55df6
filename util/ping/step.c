/* SPDX-License-Identifier: BSD-2-Clause */
/* One step for all members at once, with one time limit. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "job.h"
#include "progress.h"

#define SHOW_EVERY (250 * RESIL_MSEC)

static void stop_partner(struct member *member)
{
	struct member *partner = member->stops_with;

	if (partner && partner->awaited)
		(void) channel_send(&partner->guest->channel,
				    json_pack("{ss}", "op", "stop"));
}

static void lose(struct job *job, struct member *member, int ret)
{
	job_record(job, STATUS_FAILURE,
		   finding_new(RESIL_PING_LOST,
			       "it dropped out of the test: %s",
			       channel_error(ret)),
		   member, NULL);
	channel_close(&member->guest->channel);
	member->awaited = false;
	stop_partner(member);
}

void step_ask(struct job *job, struct member *member, json_t *request)
{
	int ret;

	if (!member_is_in(member)) {
		json_decref(request);
		return;
	}
	job->out_of_memory |=
		json_object_set_new(
			request, "timeout",
			json_integer((json_int_t) job->timeouts.traffic)) ||
		json_object_set_new(
			request, "open_timeout",
			json_integer((json_int_t) job->timeouts.open));
	member->awaited = true;
	ret = channel_send(&member->guest->channel, request);
	if (ret)
		lose(job, member, ret);
}

static void hear(struct job *job, struct member *member)
{
	int ret = channel_take(&member->guest->channel, &member->reply);
	const json_t *warnings = json_object_get(member->reply, "warnings");
	json_t *warning;
	size_t i;

	if (ret) {
		if (ret != -EAGAIN)
			lose(job, member, ret);
		return;
	}
	member->awaited = false;
	if (json_object_get(member->reply, "failure"))
		stop_partner(member);
	for (i = 0; i < RESIL_MIN(json_array_size(warnings), MAX_WARNINGS);
	     i++) {
		warning = finding_copy(json_array_get(warnings, i));
		if (warning)
			job_record(job, STATUS_WARNINGS, warning, member, NULL);
	}
}

/* Forgets the last replies, and tells those left out that the test goes on. */
static unsigned begin(struct job *job)
{
	struct member *member;
	unsigned asked = 0;
	int ret;

	for (member = job->members; member < job->members + job->size;
	     member++) {
		json_decref(member->reply);
		member->reply = NULL;
		asked += member->awaited;
		if (member->awaited || !member_is_in(member))
			continue;
		ret = channel_send(&member->guest->channel,
				   json_pack("{ss}", "op", "idle"));
		if (ret)
			lose(job, member, ret);
	}
	return asked;
}

static unsigned list_awaited(struct job *job, struct pollfd *fds)
{
	unsigned rank, count = 0;

	for (rank = 0; rank < job->size; rank++) {
		if (!job->members[rank].awaited)
			continue;
		job->order[count] = &job->members[rank];
		fds[count++] = (struct pollfd){
			job->members[rank].guest->channel.fd, POLLIN};
	}
	return count;
}

void step_finish(struct job *job, const char *stage, bool runs)
{
	static struct pollfd fds[MAX_RANKS];
	unsigned asked = begin(job), count, i;
	uint64_t end = resil_now() + agent_limit(job->timeouts, runs);
	bool is_late;

	while ((count = list_awaited(job, fds))) {
		progress_show(stage, asked - count, asked);
		is_late = resil_now() >= end;
		(void) poll(fds, count,
			    resil_ms_until(
				    RESIL_MIN(end, resil_now() + SHOW_EVERY)));
		for (i = 0; i < count; i++) {
			if (fds[i].revents)
				hear(job, job->order[i]);
			if (is_late && job->order[i]->awaited)
				lose(job, job->order[i], -EAGAIN);
		}
	}
	for (i = 0; i < job->size; i++)
		job->members[i].stops_with = NULL;
}
