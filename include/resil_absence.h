/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * When a peer whose connection has ended is gone for good.  The timeout alone
 * never decides: the peer may be listening again, or be alive and busy behind a
 * connection that was reset.  So an attempt to connect has to fail too.  Pure.
 */
#ifndef RESIL_ABSENCE_H
#define RESIL_ABSENCE_H

#include "resil.h"

/* How often to look after an attempt. */
#define RESIL_ABSENCE_POLL (100 * RESIL_MSEC)

struct resil_absence {
	uint64_t deadline;
	/* The latest evidence that it is still gone, or 0. */
	uint64_t confirmed_at;
	/* Since when attempts have had no outcome, or 0. */
	uint64_t asked_at;
	uint64_t looked_at;
};

enum resil_absence_step {
	RESIL_ABSENCE_WAIT,
	/* Have an attempt under way. */
	RESIL_ABSENCE_ASK,
	RESIL_ABSENCE_EXPIRED,
};

/* "left" is 0 for a peer that has been silent for the whole timeout already. */
void resil_absence_begin(struct resil_absence *absence, uint64_t now,
			 uint64_t left);
/* An attempt has failed. */
void resil_absence_confirm(struct resil_absence *absence, uint64_t now);
/*
 * "is_held" says that the peer's host holds an attempt for its process.  *due
 * is lowered to the time of the next step.
 */
enum resil_absence_step resil_absence_step(struct resil_absence *absence,
					   bool is_held, uint64_t now,
					   uint64_t *due);

#endif
