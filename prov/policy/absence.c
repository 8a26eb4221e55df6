/* SPDX-License-Identifier: BSD-2-Clause */
#include "resil_absence.h"
#include "resil_backoff.h"

/* How long evidence serves for further receives. */
#define FRESH_TIME RESIL_SEC
#define ASK_TIME   (RESIL_ANSWER_TIME + 5 * RESIL_ABSENCE_POLL)

void resil_absence_begin(struct resil_absence *absence, uint64_t now,
			 uint64_t left)
{
	*absence = (struct resil_absence){resil_after(now, left), now};
}

void resil_absence_confirm(struct resil_absence *absence, uint64_t now)
{
	absence->confirmed_at = now;
	absence->asked_at = 0;
}

enum resil_absence_step resil_absence_step(struct resil_absence *absence,
					   bool is_held, uint64_t now,
					   uint64_t *due)
{
	/* The peer may have been suspended together with us. */
	bool was_away = now - absence->looked_at > FRESH_TIME;

	absence->looked_at = now;
	if (now < absence->deadline) {
		*due = RESIL_MIN(*due, absence->deadline);
		return RESIL_ABSENCE_WAIT;
	}
	if (is_held) {
		absence->asked_at = 0;
		return RESIL_ABSENCE_WAIT;
	}
	if (absence->confirmed_at >= absence->deadline &&
	    now < absence->confirmed_at + FRESH_TIME)
		return RESIL_ABSENCE_EXPIRED;

	if (!absence->asked_at || was_away)
		absence->asked_at = now;
	if (now - absence->asked_at >= ASK_TIME) {
		resil_absence_confirm(absence, now);
		return RESIL_ABSENCE_EXPIRED;
	}
	*due = RESIL_MIN(*due, now + RESIL_ABSENCE_POLL);
	return RESIL_ABSENCE_ASK;
}
