/* SPDX-License-Identifier: BSD-2-Clause */
#include "resil_course.h"

#define ROUND_PAUSE (100 * RESIL_MSEC)
/* A way that comes back just in time may need this long to be found. */
#define GRACE RESIL_SEC

#define TRIAL_PAUSE	    RESIL_SEC
#define LONGEST_TRIAL_PAUSE (4 * RESIL_SEC)
/* Each relapse doubles the trials that a way must pass. */
#define TRIALS	      4
#define MOST_RELAPSES 3
#define RELAPSE_TIME  (60 * RESIL_SEC)

#define SHORT_LIFE     (5 * RESIL_SEC)
#define MOST_FRUITLESS 8

static bool are_alike(const struct resil_path_end *own,
		      const struct resil_path_end *peers)
{
	return own->kind && own->ip.family == peers->ip.family &&
	       (peers->kind == own->kind || peers->kind == RESIL_PATH_EITHER);
}

static bool are_neighbours(const struct resil_path_end *own,
			   const struct resil_path_end *peers)
{
	return are_alike(own, peers) &&
	       resil_ip_in_subnet(&peers->ip, &own->ip);
}

/* A gateway may join ends that have no neighbour on the other side. */
static bool may_be_routed(const struct resil_path_name *own, unsigned from,
			  const struct resil_path_name *peers, unsigned to)
{
	unsigned i;

	for (i = 0; i < RESIL_MAX_PATHS; i++) {
		if (are_neighbours(&own->ends[from], &peers->ends[i]) ||
		    (own->ends[i].kind == own->ends[from].kind &&
		     are_neighbours(&own->ends[i], &peers->ends[to])))
			return false;
	}
	return are_alike(&own->ends[from], &peers->ends[to]);
}

static int find(const struct resil_course *course, unsigned own, unsigned peers)
{
	int way = 0;

	while (way < course->count && (course->ways[way].own != own ||
				       course->ways[way].peers != peers))
		way++;
	return way;
}

/* So that the second way needs neither of the first one's ports. */
static bool shares_a_port(const struct resil_course *course, unsigned own,
			  unsigned peers)
{
	int way;

	for (way = 0; way < course->count; way++) {
		if (course->ways[way].own == own ||
		    course->ways[way].peers == peers)
			return true;
	}
	return false;
}

static void add_ways(struct resil_course *course,
		     const struct resil_path_name *own,
		     const struct resil_path_name *peers,
		     enum resil_path_kind kind, bool may_share)
{
	unsigned i, from, to;

	for (i = 0; i < RESIL_MAX_WAYS; i++) {
		from = i / RESIL_MAX_PATHS;
		to = i % RESIL_MAX_PATHS;
		if (own->ends[from].kind == kind &&
		    (are_neighbours(&own->ends[from], &peers->ends[to]) ||
		     may_be_routed(own, from, peers, to)) &&
		    find(course, from, to) == course->count &&
		    (may_share || !shares_a_port(course, from, to)))
			course->ways[course->count++] = (struct resil_way){
				(uint8_t) from, (uint8_t) to,
				.is_local =
					resil_ip_equal(&own->ends[from].ip,
						       &peers->ends[to].ip)};
	}
}

void resil_course_plan(struct resil_course *course,
		       const struct resil_path_name *own,
		       const struct resil_path_name *peers)
{
	struct resil_course old = *course;
	struct resil_way *way;
	int before;

	course->count = 0;
	add_ways(course, own, peers, RESIL_PATH_VERBS, false);
	add_ways(course, own, peers, RESIL_PATH_VERBS, true);
	add_ways(course, own, peers, RESIL_PATH_TCP, false);
	add_ways(course, own, peers, RESIL_PATH_TCP, true);
	course->current = course->count;

	for (way = course->ways; way < course->ways + course->count; way++) {
		before = find(&old, way->own, way->peers);
		if (before < old.count)
			*way = old.ways[before];
	}
}

static bool is_up(const struct resil_way *way, unsigned paths_up)
{
	return way->is_local || paths_up >> way->own & 1;
}

static int best_untried(const struct resil_course *course, unsigned paths_up,
			bool suspects)
{
	int way;

	for (way = 0; way < course->count; way++) {
		if (!(course->tried >> way & 1) &&
		    is_up(&course->ways[way], paths_up) &&
		    (suspects || !course->ways[way].is_suspect))
			return way;
	}
	return RESIL_COURSE_WAIT;
}

int resil_course_next(struct resil_course *course, unsigned paths_up,
		      uint64_t now, uint32_t random)
{
	int way;

	/* One way proves nothing: its address may lead to another host. */
	if (course->count && course->refused == (1U << course->count) - 1)
		return RESIL_COURSE_GONE;
	if (now < course->due)
		return RESIL_COURSE_WAIT;

	way = best_untried(course, paths_up, false);
	if (way < 0)
		way = best_untried(course, paths_up, true);
	if (way >= 0) {
		course->tried |= 1U << way;
		return way;
	}
	course->tried = course->refused = 0;
	course->due = now + ROUND_PAUSE + random % ROUND_PAUSE;
	return RESIL_COURSE_ROUND_OVER;
}

void resil_course_failed(struct resil_course *course, int way, bool refused)
{
	if (way >= course->count)
		return;
	course->ways[way].is_suspect = true;
	course->ways[way].passed = 0;
	course->refused |= (unsigned) refused << way;
}

void resil_course_attached(struct resil_course *course, unsigned own,
			   unsigned peers, bool is_return, uint64_t now)
{
	course->current = find(course, own, peers);
	if (course->current < course->count)
		course->ways[course->current].is_suspect = false;
	course->attached_at = now;
	course->has_returned = is_return;
	course->trial_pause = TRIAL_PAUSE;
	course->due = now + TRIAL_PAUSE;
}

void resil_course_lost(struct resil_course *course, bool moved, uint64_t since,
		       uint64_t now)
{
	uint64_t life = now - course->attached_at;

	/* Legs that come up but carry nothing must not put off the deadline. */
	course->fruitless =
		moved || life >= SHORT_LIFE ? 0 : course->fruitless + 1;
	if (course->fruitless <= 1)
		course->adrift_since = since;

	if (life >= RELAPSE_TIME)
		course->relapses = 0;
	else if (course->has_returned && course->relapses < MOST_RELAPSES)
		course->relapses++;
	course->tried = course->refused = 0;
	course->due = 0;
}

bool resil_course_expired(const struct resil_course *course, uint64_t timeout,
			  uint64_t now)
{
	return now >= resil_after(course->adrift_since + GRACE, timeout);
}

bool resil_course_is_futile(const struct resil_course *course)
{
	return course->fruitless >= MOST_FRUITLESS;
}

int resil_course_trial(struct resil_course *course, unsigned paths_up,
		       uint64_t now)
{
	int i, way, found = RESIL_COURSE_WAIT;

	for (i = course->current; i > 0; i--) {
		way = (course->last_trial + i) % course->current;
		if (is_up(&course->ways[way], paths_up))
			found = way;
		else
			course->ways[way].passed = 0;
	}
	if (found < 0 || now < course->due)
		return RESIL_COURSE_WAIT;
	course->last_trial = found;
	return found;
}

bool resil_course_tried(struct resil_course *course, int way, bool passed,
			uint64_t now)
{
	course->trial_pause = passed ? TRIAL_PAUSE :
				       RESIL_MIN(2 * course->trial_pause,
						 LONGEST_TRIAL_PAUSE);
	course->due = now + course->trial_pause;
	if (!passed) {
		resil_course_failed(course, way, false);
		return false;
	}

	course->ways[way].is_suspect = false;
	if (++course->ways[way].passed < TRIALS << course->relapses)
		return false;
	course->ways[way].passed = 0;
	return true;
}
