/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * When silence from a peer's host has lasted long enough to be its death.  An
 * outage shorter than the timeout never is: the time counts from the first
 * unanswered probe, and a probe sent after it must go unanswered too.  Pure.
 */
#ifndef RESIL_SILENCE_H
#define RESIL_SILENCE_H

#include "resil.h"

/* All zeroes while the host answers. */
struct resil_silence {
	/* Leaves out most of the time in which the program made no progress. */
	uint64_t lasted;
	uint64_t looked_at;
	/* Of the latest probe.  One that takes several steps may move it on. */
	uint64_t asked_at;
	bool is_last_probe;
};

enum resil_silence_step {
	RESIL_SILENCE_WAIT,
	/* Drop the probe that is under way, and send a new one. */
	RESIL_SILENCE_ASK,
	RESIL_SILENCE_EXPIRED,
};

/* How often to look at a connection that seems healthy. */
static inline uint64_t resil_watch_period(uint64_t timeout)
{
	return timeout / 10;
}

/* Something sent at "since" has not been answered. */
void resil_silence_begin(struct resil_silence *silence, uint64_t since);
/* Begins it if need be.  *due is lowered to the time of the next step. */
enum resil_silence_step resil_silence_step(struct resil_silence *silence,
					   uint64_t timeout, uint64_t now,
					   uint64_t *due);

#endif
