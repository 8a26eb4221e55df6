/* SPDX-License-Identifier: BSD-2-Clause */
/* Which way a connection takes next, when it returns, and when it gives up.
 * Pure. */
#ifndef RESIL_COURSE_H
#define RESIL_COURSE_H

#include "resil_path_name.h"

#define RESIL_MAX_WAYS (RESIL_MAX_PATHS * RESIL_MAX_PATHS)

/* One of our paths and one of the peer's. */
struct resil_way {
	uint8_t own, peers;
	/* The last news of it was bad. */
	bool is_suspect;
	/* Trials that it has passed in a row. */
	uint8_t passed;
	/* Both ends have one address, so it works without a carrier. */
	bool is_local;
};

struct resil_course {
	/* Best first. */
	struct resil_way ways[RESIL_MAX_WAYS];
	int count;
	/* The way of the leg; "count" for one that is not listed. */
	int current;

	/* Without a leg.  The sets have a bit for each way. */
	uint64_t adrift_since;
	unsigned tried, refused;
	/* Of the next round of ways, or the next trial. */
	uint64_t due;

	/* With a leg. */
	uint64_t attached_at;
	uint64_t trial_pause;
	int last_trial;
	bool has_returned;
	/* Ways that failed soon after a return, and legs that moved nothing. */
	unsigned relapses, fruitless;
};

/* What resil_course_next may say in place of a way. */
enum {
	RESIL_COURSE_WAIT = -1,
	/* Each way has been tried once more. */
	RESIL_COURSE_ROUND_OVER = -2,
	/* On each way the peer's host said that the peer is not there. */
	RESIL_COURSE_GONE = -3,
};

/* What is known of a way that is listed again is kept. */
void resil_course_plan(struct resil_course *course,
		       const struct resil_path_name *own,
		       const struct resil_path_name *peers);
/* "paths_up" has a bit for each of our own paths. */
int resil_course_next(struct resil_course *course, unsigned paths_up,
		      uint64_t now, uint32_t random);
void resil_course_failed(struct resil_course *course, int way, bool refused);
void resil_course_attached(struct resil_course *course, unsigned own,
			   unsigned peers, bool is_return, uint64_t now);
/* The leg last worked at "since".  "moved" if it left nothing stuck. */
void resil_course_lost(struct resil_course *course, bool moved, uint64_t since,
		       uint64_t now);
bool resil_course_expired(const struct resil_course *course, uint64_t timeout,
			  uint64_t now);
/* Leg after leg breaks at once on the same transfer. */
bool resil_course_is_futile(const struct resil_course *course);

/* A better way that is due for a trial, or RESIL_COURSE_WAIT. */
int resil_course_trial(struct resil_course *course, unsigned paths_up,
		       uint64_t now);
/* True if the way has stayed healthy for long enough to return to it. */
bool resil_course_tried(struct resil_course *course, int way, bool passed,
			uint64_t now);

#endif
