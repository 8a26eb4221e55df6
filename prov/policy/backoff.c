/* SPDX-License-Identifier: BSD-2-Clause */
#include "resil_backoff.h"

/* Long enough not to add to a connect storm, short of tcp's longer pauses. */
#define LONGEST_SILENCE	 (15 * RESIL_SEC)
#define SHORTEST_SILENCE (200 * RESIL_MSEC)

uint64_t resil_backoff_deadline(const struct resil_backoff *backoff,
				const struct resil_retry_policy *policy,
				uint64_t since)
{
	/* The time that a live peer spends computing does not count. */
	return resil_after(RESIL_MAX(since, backoff->alive_at),
			   policy->timeout);
}

enum resil_backoff_step
resil_backoff_step(const struct resil_backoff *backoff,
		   const struct resil_retry_policy *policy, uint64_t since,
		   uint64_t now, uint64_t *until)
{
	uint64_t deadline = resil_backoff_deadline(backoff, policy, since);

	if (backoff->attempts && backoff->failed_at >= deadline)
		return RESIL_BACKOFF_EXPIRED;

	/* The last attempt is made at the deadline itself. */
	*until = backoff->next_attempt;
	if (backoff->last_attempt < deadline)
		*until = RESIL_MIN(*until, deadline);
	return now < *until ? RESIL_BACKOFF_WAIT : RESIL_BACKOFF_GO;
}

void resil_backoff_begin(struct resil_backoff *backoff, uint64_t now)
{
	backoff->attempts++;
	backoff->last_attempt = now;
	/* Holds back other callers, once the peer has failed before. */
	backoff->next_attempt = resil_after(now, backoff->wait);
}

void resil_backoff_fail(struct resil_backoff *backoff,
			const struct resil_retry_policy *policy,
			uint64_t deadline, uint64_t now, uint32_t random)
{
	uint64_t half, slot;

	/*
	 * A failure that lay unread while the application computed says
	 * nothing of the peer now, so it is dated back and one more attempt
	 * decides.
	 */
	if (now >
	    resil_after(deadline, RESIL_ANSWER_TIME + 2 * SHORTEST_SILENCE))
		backoff->failed_at = backoff->last_attempt;
	else
		backoff->failed_at = now;

	if (!backoff->wait)
		backoff->wait = policy->min_wait;
	else
		backoff->wait = resil_after(backoff->wait, backoff->wait);
	backoff->wait = RESIL_MIN(backoff->wait, policy->max_wait);

	/*
	 * Half is fixed, to bound the rate; half is random, to spread a crowd.
	 */
	half = backoff->wait / 2;
	slot = random >> 16;
	backoff->next_attempt =
		resil_after(now, backoff->wait - (half >> 16) * slot);
}

uint64_t resil_backoff_check_time(const struct resil_retry_policy *policy,
				  uint64_t deadline, uint64_t silent_since)
{
	uint64_t latest = silent_since + LONGEST_SILENCE;

	/* The only attempt gets as long as any. */
	if (!policy->timeout)
		return latest;
	return RESIL_MAX(silent_since + SHORTEST_SILENCE,
			 RESIL_MIN(deadline, latest));
}
