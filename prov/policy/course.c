/* SPDX-License-Identifier: BSD-2-Clause */
#include "resil_course.h"

#define ROUND_PAUSE (100 * RESIL_MSEC)
/* A route that comes back just in time may need this long to be found. */
#define GRACE RESIL_SEC

#define TRIAL_PAUSE	    RESIL_SEC
#define LONGEST_TRIAL_PAUSE (4 * RESIL_SEC)
/* Each relapse doubles the trials that a route must pass. */
#define TRIALS	      4
#define MOST_RELAPSES 5
#define RELAPSE_TIME  (60 * RESIL_SEC)

#define MOST_FRUITLESS 8
#define MANY_TIMES     4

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

int resil_course_find(const struct resil_course *course, unsigned own,
		      unsigned peers)
{
	int route = 0;

	while (route < course->count && (course->routes[route].own != own ||
					 course->routes[route].peers != peers))
		route++;
	return route;
}

/* So that the second route needs neither of the first one's ports. */
static bool shares_a_port(const struct resil_course *course, unsigned own,
			  unsigned peers)
{
	int route;

	for (route = 0; route < course->count; route++) {
		if (course->routes[route].own == own ||
		    course->routes[route].peers == peers)
			return true;
	}
	return false;
}

static void add_routes(struct resil_course *course,
		       const struct resil_path_name *own,
		       const struct resil_path_name *peers,
		       enum resil_path_kind kind, bool may_share)
{
	unsigned i, from, to;

	for (i = 0; i < RESIL_MAX_ROUTES; i++) {
		from = i / RESIL_MAX_PATHS;
		to = i % RESIL_MAX_PATHS;
		if (own->ends[from].kind == kind &&
		    (are_neighbours(&own->ends[from], &peers->ends[to]) ||
		     may_be_routed(own, from, peers, to)) &&
		    resil_course_find(course, from, to) == course->count &&
		    (may_share || !shares_a_port(course, from, to)))
			course->routes[course->count++] =
				(struct resil_rail_pair){
					(uint8_t) from, (uint8_t) to,
					.is_local = resil_ip_equal(
						&own->ends[from].ip,
						&peers->ends[to].ip)};
	}
}

void resil_course_plan(struct resil_course *course,
		       const struct resil_path_name *own,
		       const struct resil_path_name *peers)
{
	struct resil_course old = *course;
	struct resil_rail_pair *route;
	int before;

	course->count = 0;
	add_routes(course, own, peers, RESIL_PATH_VERBS, false);
	add_routes(course, own, peers, RESIL_PATH_VERBS, true);
	add_routes(course, own, peers, RESIL_PATH_TCP, false);
	add_routes(course, own, peers, RESIL_PATH_TCP, true);
	course->current = course->count;

	for (route = course->routes; route < course->routes + course->count;
	     route++) {
		before = resil_course_find(&old, route->own, route->peers);
		if (before == old.count)
			continue;
		*route = old.routes[before];
		if (before == old.current)
			course->current = (int) (route - course->routes);
	}
	course->tried = course->refused = 0;
}

bool resil_course_is_up(const struct resil_course *course, int route,
			unsigned rails_up)
{
	return course->routes[route].is_local ||
	       rails_up >> course->routes[route].own & 1;
}

static unsigned barred(const struct resil_course *course)
{
	unsigned set = 0;

	for (int route = 0; route < course->count; route++)
		set |= (unsigned) course->routes[route].is_barred << route;
	return set;
}

static bool is_all(const struct resil_course *course, unsigned set)
{
	return set == (1U << course->count) - 1;
}

static int best_but(const struct resil_course *course, unsigned rails_up,
		    unsigned except)
{
	int suspect = RESIL_COURSE_WAIT;

	for (int route = 0; route < course->count; route++) {
		if (except >> route & 1 ||
		    !resil_course_is_up(course, route, rails_up))
			continue;
		if (!course->routes[route].is_suspect)
			return route;
		if (suspect < 0)
			suspect = route;
	}
	return suspect;
}

int resil_course_other(const struct resil_course *course, unsigned rails_up,
		       unsigned except)
{
	return best_but(course, rails_up,
			except | barred(course) | 1U << course->current);
}

int resil_course_next(struct resil_course *course, unsigned rails_up,
		      uint64_t now, uint32_t random)
{
	int route;

	/* One route proves nothing: its address may lead to another host. */
	if (course->refused && is_all(course, course->refused | barred(course)))
		return RESIL_COURSE_GONE;
	if (now < course->due)
		return RESIL_COURSE_WAIT;

	/* The one that has just failed comes last. */
	route = resil_course_other(course, rails_up, course->tried);
	if (route < 0)
		route = best_but(course, rails_up,
				 course->tried | barred(course));
	if (route >= 0) {
		course->tried |= 1U << route;
		return route;
	}
	course->tried = course->refused = 0;
	course->has_gone_round = true;
	course->due = now + ROUND_PAUSE + random % ROUND_PAUSE;
	return RESIL_COURSE_ROUND_OVER;
}

void resil_course_failed(struct resil_course *course, int route, bool refused)
{
	if (route >= course->count)
		return;
	course->routes[route].is_suspect = true;
	course->routes[route].passed = 0;
	course->refused |= (unsigned) refused << route;
}

bool resil_course_bar(struct resil_course *course)
{
	if (course->current < course->count)
		course->routes[course->current].is_barred = true;
	return !is_all(course, barred(course));
}

void resil_course_attached(struct resil_course *course, unsigned own,
			   unsigned peers, bool is_return, uint64_t now)
{
	course->current = resil_course_find(course, own, peers);
	if (course->current < course->count)
		course->routes[course->current].is_suspect = false;
	course->attached_at = now;
	course->has_returned = is_return;
	course->trial_pause = TRIAL_PAUSE;
	course->due = now + TRIAL_PAUSE;
}

void resil_course_lost(struct resil_course *course, bool moved, uint64_t since,
		       uint64_t now)
{
	uint64_t life = now - course->attached_at;

	/* Routes that connect but carry nothing must not put off the deadline.
	 */
	course->fruitless = moved ? 0 : course->fruitless + 1;
	if (course->fruitless <= 1)
		course->detached_since = since;

	if (life >= RELAPSE_TIME)
		course->relapses = 0;
	else if (course->has_returned && course->relapses < MOST_RELAPSES)
		course->relapses++;
	course->tried = course->refused = 0;
	course->has_gone_round = course->fruitless > (unsigned) course->count;
	course->due = 0;
}

bool resil_course_expired(const struct resil_course *course, uint64_t timeout,
			  uint64_t now)
{
	return course->has_gone_round &&
	       now >= resil_after(course->detached_since + GRACE, timeout);
}

bool resil_course_is_futile(const struct resil_course *course)
{
	return course->fruitless >= MOST_FRUITLESS;
}

int resil_course_trial(struct resil_course *course, unsigned rails_up,
		       uint64_t now)
{
	int i, route, found = RESIL_COURSE_WAIT;

	for (i = course->current; i > 0; i--) {
		route = (course->last_trial + i) % course->current;
		if (resil_course_is_up(course, route, rails_up))
			found = route;
		else
			course->routes[route].passed = 0;
	}
	if (found < 0 || now < course->due)
		return RESIL_COURSE_WAIT;
	course->last_trial = found;
	return found;
}

bool resil_course_tried(struct resil_course *course, int route, bool passed,
			uint64_t now)
{
	course->trial_pause = passed ? TRIAL_PAUSE :
				       RESIL_MIN(2 * course->trial_pause,
						 LONGEST_TRIAL_PAUSE);
	course->due = now + course->trial_pause;
	if (!passed) {
		resil_course_failed(course, route, false);
		return false;
	}

	course->routes[route].is_suspect = course->routes[route].is_barred =
		false;
	if (++course->routes[route].passed < TRIALS << course->relapses)
		return false;
	course->routes[route].passed = 0;
	return true;
}

bool resil_course_is_faster(uint64_t rate, uint32_t slow_rate)
{
	return rate / 1024 >= (uint64_t) slow_rate * MANY_TIMES;
}
