/* SPDX-License-Identifier: BSD-2-Clause */
/* When a lost peer is given up, with a virtual clock. */
#include "harness.h"
#include "resil_absence.h"

#define START	(1000 * RESIL_SEC)
#define TIMEOUT (30 * RESIL_SEC)

enum host {
	REFUSES,
	IS_SILENT,
	HOLDS,
};

/* How long after the loss it is given up; 0 if not within ten timeouts. */
static uint64_t outcome(enum host host, uint64_t *seed)
{
	struct resil_absence absence;
	uint64_t now = START, due;
	bool has_asked = false;

	resil_absence_begin(&absence, now, TIMEOUT);
	for (; now < START + 10 * TIMEOUT;
	     now = due + next_random(seed) % 20 * RESIL_MSEC) {
		due = now + 500 * RESIL_MSEC;
		switch (resil_absence_step(&absence, has_asked && host == HOLDS,
					   now, &due)) {
		case RESIL_ABSENCE_EXPIRED:
			MUST(has_asked);
			return now - START;
		case RESIL_ABSENCE_ASK:
			has_asked = true;
			if (host == REFUSES)
				resil_absence_confirm(&absence, now);
			break;
		default:
			break;
		}
		MUST(due > now);
	}
	return 0;
}

TEST(only_a_failed_attempt_after_the_timeout_decides)
{
	uint64_t seed, state, took;

	for (seed = 1; (state = seed) < 200; seed++) {
		took = outcome(REFUSES, &state);
		MUST(took >= TIMEOUT && took < TIMEOUT + RESIL_SEC / 4);
		took = outcome(IS_SILENT, &state);
		MUST(took > TIMEOUT + RESIL_SEC &&
		     took < TIMEOUT + 3 * RESIL_SEC);
		MUST(!outcome(HOLDS, &state));
	}
}

TEST(suspension_does_not_use_up_an_attempt)
{
	struct resil_absence absence;
	uint64_t due = RESIL_NEVER;

	resil_absence_begin(&absence, START, TIMEOUT);
	MUST_BE(resil_absence_step(&absence, false, START + TIMEOUT, &due),
		RESIL_ABSENCE_ASK);
	MUST_BE(resil_absence_step(&absence, false, START + 9 * TIMEOUT, &due),
		RESIL_ABSENCE_ASK);
}

TEST(old_evidence_does_not_fail_a_new_receive)
{
	struct resil_absence absence;
	uint64_t due = RESIL_NEVER;

	resil_absence_begin(&absence, START, 0);
	MUST_BE(resil_absence_step(&absence, false, START, &due),
		RESIL_ABSENCE_EXPIRED);
	MUST_BE(resil_absence_step(&absence, false, START + TIMEOUT, &due),
		RESIL_ABSENCE_ASK);
}
