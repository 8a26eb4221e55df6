/* SPDX-License-Identifier: BSD-2-Clause */
#include "harness.h"
#include "resil_backoff.h"

#define START (1000 * RESIL_SEC)

static const struct resil_retry_policy usual = {60 * RESIL_SEC, 10 * RESIL_MSEC,
						RESIL_SEC};

/* Against a peer that refuses at once.  Returns the time of giving up. */
static uint64_t run(struct resil_backoff *backoff,
		    const struct resil_retry_policy *policy, uint64_t seed)
{
	uint64_t now = START, until, expected = policy->min_wait, wait;
	enum resil_backoff_step step;

	while ((step = resil_backoff_step(backoff, policy, START, now,
					  &until)) != RESIL_BACKOFF_EXPIRED) {
		if (step == RESIL_BACKOFF_WAIT) {
			MUST(until > now);
			now = until;
			continue;
		}
		resil_backoff_begin(backoff, now);
		resil_backoff_fail(
			backoff, policy,
			resil_backoff_deadline(backoff, policy, START), now,
			next_random(&seed));
		wait = backoff->next_attempt - now;
		MUST(wait >= expected / 2 && wait <= expected);
		expected = RESIL_MIN(2 * expected, policy->max_wait);
	}
	return now;
}

TEST(defaults_make_fewer_than_100_attempts_a_minute)
{
	uint64_t seed;

	for (seed = 0; seed < 2000; seed++) {
		struct resil_backoff backoff = {0};

		MUST(run(&backoff, &usual, seed) == START + usual.timeout);
		MUST(backoff.attempts > 60 && backoff.attempts < 100);
	}
}

TEST(any_policy_ends_exactly_at_its_deadline)
{
	uint64_t seed = 7;
	int i;

	for (i = 0; i < 500; i++) {
		struct resil_retry_policy policy = {
			.timeout = next_random(&seed) % 5000 * RESIL_MSEC,
			.min_wait = (1 + next_random(&seed) % 100) * RESIL_MSEC,
		};
		struct resil_backoff backoff = {0};

		policy.max_wait =
			policy.min_wait * (1 + next_random(&seed) % 50);
		MUST(run(&backoff, &policy, seed) == START + policy.timeout);
		MUST(backoff.last_attempt == START + policy.timeout);
	}
}

TEST(jitter_spreads_a_crowd_evenly)
{
	int tenths[10] = {0}, i;
	uint64_t seed = 1;

	for (i = 0; i < 10000; i++) {
		struct resil_backoff backoff = {.wait = RESIL_SEC};

		resil_backoff_fail(&backoff, &usual, RESIL_NEVER, START,
				   next_random(&seed));
		tenths[(backoff.next_attempt - START - RESIL_SEC / 2 - 1) /
		       (RESIL_SEC / 20)]++;
	}
	for (i = 0; i < COUNT(tenths); i++)
		MUST(tenths[i] > 850 && tenths[i] < 1150);
}

TEST(no_deadline_never_expires)
{
	struct resil_retry_policy policy = {RESIL_NEVER, RESIL_MSEC, RESIL_SEC};
	struct resil_backoff backoff = {0};
	uint64_t late = UINT64_C(1) << 62, until;

	resil_backoff_begin(&backoff, late);
	resil_backoff_fail(&backoff, &policy, RESIL_NEVER, late, 0);
	MUST_BE(resil_backoff_step(&backoff, &policy, START, late + RESIL_SEC,
				   &until),
		RESIL_BACKOFF_GO);
}

TEST(failure_read_late_earns_one_more_attempt)
{
	uint64_t deadline = START + usual.timeout,
		 now = deadline + 100 * RESIL_SEC;
	struct resil_backoff backoff = {0};
	uint64_t until;

	resil_backoff_begin(&backoff, START);
	resil_backoff_fail(&backoff, &usual, deadline, now, 0);
	MUST_BE(resil_backoff_step(&backoff, &usual, START, now, &until),
		RESIL_BACKOFF_GO);
	resil_backoff_begin(&backoff, now);
	resil_backoff_fail(&backoff, &usual, deadline, now, 0);
	MUST_BE(resil_backoff_step(&backoff, &usual, START, now, &until),
		RESIL_BACKOFF_EXPIRED);
}

TEST(silence_is_judged_within_two_seconds_of_the_deadline)
{
	uint64_t deadline = START + usual.timeout, began;

	for (began = START; began <= deadline; began += 100 * RESIL_MSEC)
		MUST(resil_backoff_check_time(&usual, deadline, began) +
			     RESIL_ANSWER_TIME <
		     deadline + 2 * RESIL_SEC);
}
