/* SPDX-License-Identifier: BSD-2-Clause */
#include "resil_backoff.h"
#include "resil_silence.h"

#define LEAST_ANSWER_TIME (100 * RESIL_MSEC)

void resil_silence_begin(struct resil_silence *silence, uint64_t since)
{
	*silence = (struct resil_silence){.looked_at = since};
}

static uint64_t time_for_probe(const struct resil_silence *silence,
			       uint64_t timeout)
{
	if (!silence->is_last_probe)
		return RESIL_MAX(resil_watch_period(timeout),
				 RESIL_ANSWER_TIME);
	return RESIL_MIN(RESIL_MAX(timeout / 20, LEAST_ANSWER_TIME),
			 RESIL_ANSWER_TIME);
}

enum resil_silence_step resil_silence_step(struct resil_silence *silence,
					   uint64_t timeout, uint64_t now,
					   uint64_t *due)
{
	enum resil_silence_step step = RESIL_SILENCE_WAIT;
	uint64_t end;

	if (silence->looked_at)
		silence->lasted +=
			RESIL_MIN(now - silence->looked_at,
				  2 * RESIL_MAX(resil_watch_period(timeout),
						RESIL_ANSWER_TIME));
	silence->looked_at = now;

	end = silence->asked_at + time_for_probe(silence, timeout);
	if (silence->is_last_probe) {
		if (now >= end)
			return RESIL_SILENCE_EXPIRED;
	} else if (!silence->asked_at || now >= end ||
		   silence->lasted >= timeout) {
		silence->is_last_probe = silence->lasted >= timeout;
		silence->asked_at = now;
		end = now + time_for_probe(silence, timeout);
		step = RESIL_SILENCE_ASK;
	}

	if (!silence->is_last_probe)
		end = RESIL_MIN(end,
				resil_after(now, timeout - silence->lasted));
	*due = RESIL_MIN(*due, end);
	return step;
}
