/* SPDX-License-Identifier: BSD-2-Clause */
/* When silence is death, with a seeded network and a virtual clock. */
#include "harness.h"
#include "resil_silence.h"

#define START (1000 * RESIL_SEC)

/* How long after its start an outage is taken for death; 0 if it never is. */
static uint64_t outcome(uint64_t timeout, uint64_t outage, uint64_t lateness)
{
	struct resil_silence silence;
	uint64_t now = START, due;

	resil_silence_begin(&silence, now);
	for (;; now = due + lateness) {
		due = RESIL_NEVER;
		switch (resil_silence_step(&silence, timeout, now, &due)) {
		case RESIL_SILENCE_EXPIRED:
			return now - START;
		case RESIL_SILENCE_ASK:
			if (now - START >= outage)
				return 0;
			break;
		default:
			break;
		}
		MUST(due > now && due != RESIL_NEVER);
	}
}

TEST(only_an_outage_of_the_whole_timeout_is_death)
{
	uint64_t random = 1, timeout, lateness, took;
	int i;

	for (i = 0; i < 2000; i++) {
		timeout = (1 + next_random(&random) % 600000) * RESIL_MSEC;
		lateness = next_random(&random) % 20 * RESIL_MSEC;
		MUST(!outcome(timeout, timeout - 1, lateness));
		took = outcome(timeout, RESIL_NEVER, lateness);
		MUST(took >= timeout &&
		     took <= timeout + 1500 * RESIL_MSEC + 2 * lateness);
	}
}

/* Two short outages, with a long computation between them, are not one. */
TEST(time_without_progress_hardly_counts)
{
	uint64_t timeout = 30 * RESIL_SEC, due = RESIL_NEVER;
	struct resil_silence silence;

	resil_silence_begin(&silence, START);
	MUST_BE(resil_silence_step(&silence, timeout, 2 * START, &due),
		RESIL_SILENCE_ASK);
	MUST(resil_silence_step(&silence, timeout, 2 * START + 10 * RESIL_SEC,
				&due) != RESIL_SILENCE_EXPIRED);
	MUST(outcome(timeout, RESIL_NEVER, 100 * RESIL_SEC));
}
