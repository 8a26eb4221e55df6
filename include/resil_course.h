/* SPDX-License-Identifier: BSD-2-Clause */
/* Which route a connection takes next, when it returns, and when it gives up.
 * Pure. */
#ifndef RESIL_COURSE_H
#define RESIL_COURSE_H

#include "resil_path_name.h"

#define RESIL_MAX_ROUTES (RESIL_MAX_PATHS * RESIL_MAX_PATHS)

/* A route: one of our rails and one of the peer's. */
struct resil_rail_pair {
	uint8_t own, peers;
	/* Trials that it has passed in a row. */
	uint8_t passed;
	/* The last news of it was bad. */
	bool is_suspect;
	/* It connects, but drops large packets.  Only a trial ends that. */
	bool is_barred;
	/* Both ends have one address, so it works without a carrier. */
	bool is_local;
	/* What it carried when it was left for being slow, in KiB/s; or 0. */
	uint32_t slow_rate;
};

struct resil_course {
	/* Best first. */
	struct resil_rail_pair routes[RESIL_MAX_ROUTES];
	int count;
	/* The one in use, or last used; "count" for one that is not listed. */
	int current;

	/* While detached.  The sets have a bit for each route. */
	uint64_t detached_since;
	unsigned tried, refused;
	/* Each route has had its turn. */
	bool has_gone_round;
	/* Of the next round of routes, or the next trial. */
	uint64_t due;

	/* While attached. */
	uint64_t attached_at;
	uint64_t trial_pause;
	int last_trial;
	bool has_returned;
	/* Returns that failed soon, and attachments that carried nothing. */
	unsigned relapses, fruitless;
};

/* What resil_course_next may say in place of a route. */
enum {
	RESIL_COURSE_WAIT = -1,
	/* Each route has been tried once more. */
	RESIL_COURSE_ROUND_OVER = -2,
	/* On each route the peer's host said that the peer is not there. */
	RESIL_COURSE_GONE = -3,
};

/* What is known of a route that is listed again is kept. */
void resil_course_plan(struct resil_course *course,
		       const struct resil_path_name *own,
		       const struct resil_path_name *peers);
/* "count" if there is none. */
int resil_course_find(const struct resil_course *course, unsigned own,
		      unsigned peers);
/* "rails_up" has a bit for each of our own rails. */
bool resil_course_is_up(const struct resil_course *course, int route,
			unsigned rails_up);
/* The best that is up, is not the current one and is not in the set; or
 * RESIL_COURSE_WAIT. */
int resil_course_other(const struct resil_course *course, unsigned rails_up,
		       unsigned except);
int resil_course_next(struct resil_course *course, unsigned rails_up,
		      uint64_t now, uint32_t random);
void resil_course_failed(struct resil_course *course, int route, bool refused);
/* Bars the current one.  False if that leaves none. */
bool resil_course_bar(struct resil_course *course);
void resil_course_attached(struct resil_course *course, unsigned own,
			   unsigned peers, bool is_return, uint64_t now);
/* It last worked at "since".  "moved" if it left nothing stuck. */
void resil_course_lost(struct resil_course *course, bool moved, uint64_t since,
		       uint64_t now);
bool resil_course_expired(const struct resil_course *course, uint64_t timeout,
			  uint64_t now);
/* Each new endpoint breaks at the same transfer. */
bool resil_course_is_futile(const struct resil_course *course);

/* A better route that is due for a trial, or RESIL_COURSE_WAIT. */
int resil_course_trial(struct resil_course *course, unsigned rails_up,
		       uint64_t now);
/* True if the route has stayed healthy for long enough to return to it. */
bool resil_course_tried(struct resil_course *course, int route, bool passed,
			uint64_t now);
/* Whether a trial has shown a rate that is worth leaving the slow one for. */
bool resil_course_is_faster(uint64_t rate, uint32_t slow_rate);

#endif
