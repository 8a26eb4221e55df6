/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finds a new leg for each conn that has lost its own, or could have a better.
 */
#include "paths.h"

/* For a leg whose other end neither greets nor closes. */
#define STRAY_TIME (10 * RESIL_SEC)
/* Longer than ARP takes to give up. */
#define RETIRED_TIME (4 * RESIL_SEC)

void paths_stir(struct paths_conn *conn)
{
	PATHS_ENLIST(conn->hub->restless, conn, restless);
	paths_hurry(conn->domain);
}

void paths_stop_dial(struct paths_conn *conn)
{
	if (conn->dial)
		paths_leg_close(conn->dial, false);
	conn->dial = NULL;
}

void paths_way_failed(struct paths_conn *conn, int way, int err)
{
	/* A host that has answered says more than one that has not. */
	if (conn->err != FI_ECONNREFUSED)
		conn->err = err;
	resil_course_failed(&conn->course, way, err == FI_ECONNREFUSED);
}

void paths_leave_leg(struct paths_conn *conn, const char *why, uint64_t since)
{
	struct resil_course *course = &conn->course;
	bool was_attached = conn->resume.phase == RESIL_ATTACHED;
	struct paths_leg *leg = conn->leg;

	if (!leg)
		return;
	if (was_attached) {
		conn->left = leg->lane->path;
		conn->why_left = why;
		conn->left_at = since;
	} else if (since > leg->began + RESIL_SEC) {
		/* The peer's host held our offer all that time. */
		course->adrift_since = since;
	}

	paths_leg_close(leg, false);
	conn->leg = NULL;
	resil_resume_detach(&conn->resume);
	if (!was_attached)
		return;
	resil_course_lost(course,
			  !conn->began_busy ||
				  conn->finished != conn->finished_before,
			  since, paths_clock(conn->domain));
	if (why)
		resil_course_failed(course, course->current, false);
}

static const char *why_failed(const struct paths_leg *leg)
{
	if (paths_leg_is_down(leg))
		return "the port went down";
	if (leg->err == FI_ETIMEDOUT)
		return "the peer's host stopped answering there";
	return leg->err == FI_ECONNRESET ? PATHS_PEER_LEFT :
					   fi_strerror(leg->err);
}

static void lose_leg(struct paths_conn *conn, uint64_t now)
{
	struct paths_leg *leg = conn->leg;
	int err = leg->err;

	if (err == FI_EACCES) {
		paths_conn_end(conn, err,
			       "it refused a read or write of its memory");
		return;
	}
	if (conn->resume.phase == RESIL_OFFERED)
		paths_way_failed(conn, leg->way, err);
	paths_stop_dial(conn);
	paths_leave_leg(conn, why_failed(leg),
			err == FI_ETIMEDOUT && leg->asked_at ? leg->asked_at :
							       now);

	/* The peer may have left for a leg whose offer is on its way. */
	if (err != FI_ETIMEDOUT && err != FI_ENETDOWN)
		conn->course.due = now + PATHS_COURTESY;
	if (resil_course_is_futile(&conn->course) && err != FI_ETIMEDOUT)
		paths_conn_end(conn, FI_EIO,
			       "each new connection broke at the same "
			       "transfer, as with a wrong key or address");
}

static void follow_dial(struct paths_conn *conn, uint64_t now)
{
	struct paths_leg *dial = conn->dial;
	bool is_trial = conn->leg;

	if (!dial->err && !dial->is_connected && paths_leg_nurse(dial, now) &&
	    !is_trial)
		conn->course.adrift_since = now;
	if (!dial->err && !dial->is_connected)
		return;

	if (is_trial) {
		if (resil_course_tried(&conn->course, dial->way, !dial->err,
				       now))
			paths_offer(conn, true);
	} else if (!dial->err) {
		paths_offer(conn, false);
	} else if (dial->is_rejected && conn->state == PATHS_CALLING) {
		paths_conn_end(conn, RESIL_ERR_MISMATCH, NULL);
	} else {
		paths_way_failed(conn, dial->way, dial->err);
	}
	paths_stop_dial(conn);
}

static void find_leg(struct paths_conn *conn, uint64_t now)
{
	int way = resil_course_next(&conn->course, conn->domain->paths_up, now,
				    resil_random());

	if (way == RESIL_COURSE_ROUND_OVER) {
		conn->was_dropped_before = conn->was_dropped;
		conn->was_dropped = false;
	}
	if (way >= 0)
		conn->dial = paths_leg_dial(conn, way);
	/* The msg layer's backoff decides about another call. */
	else if (conn->state == PATHS_CALLING && way != RESIL_COURSE_WAIT &&
		 !conn->was_dropped_before)
		paths_conn_end(conn, conn->err, NULL);
	else if (way == RESIL_COURSE_GONE ||
		 (conn->is_closing && conn->course.refused))
		paths_conn_end(conn, 0, NULL);
}

static bool has_expired(const struct paths_conn *conn, uint64_t now)
{
	return conn->state != PATHS_CALLING && !conn->leg &&
	       resil_course_expired(&conn->course,
				    resil_settings()->peer_timeout, now);
}

void paths_steer(struct paths_conn *conn)
{
	uint64_t now = paths_clock(conn->domain);

	if (conn->is_dismissed) {
		paths_conn_end(conn, 0, NULL);
		return;
	}
	if (conn->resume.phase == RESIL_OFFERED && conn->leg->is_greeted)
		paths_take_answer(conn);
	if (conn->leg && conn->leg->err)
		lose_leg(conn, now);
	if (conn->dial)
		follow_dial(conn, now);

	if (conn->is_dismissed || conn->state == PATHS_OVER)
		return;
	if (conn->state == PATHS_REQUESTED || (conn->live && !conn->dial))
		PATHS_DELIST(conn->hub->restless, conn, restless);
	else if (has_expired(conn, now))
		paths_conn_end(conn, FI_ETIMEDOUT,
			       "no path to it has worked for "
			       "FI_RESIL_PEER_TIMEOUT");
	else if (!conn->leg && !conn->dial)
		find_leg(conn, now);
}

static bool is_done_with(const struct paths_leg *stray, uint64_t now)
{
	if (stray->is_retired)
		return now > stray->began + RETIRED_TIME;
	return stray->err || now > stray->began + STRAY_TIME;
}

static void serve_strays(struct paths_hub *hub)
{
	uint64_t now = paths_clock(hub->domain);
	struct paths_leg *leg, *next;

	DL_FOREACH_SAFE(hub->strays, leg, next) {
		if (!leg->err && leg->is_connected && leg->is_greeted &&
		    !leg->has_spoken)
			paths_take_offer(leg);
		else if (is_done_with(leg, now))
			paths_leg_close(leg, false);
	}
}

void paths_serve(struct paths_hub *hub)
{
	struct paths_conn *conn, *next;
	unsigned i;

	if (!hub->is_listening)
		return;
	for (i = 0; i < RESIL_MAX_PATHS; i++) {
		if (hub->lanes[i].pep)
			paths_lane_read_events(&hub->lanes[i]);
	}
	if (hub->strays || hub->restless) {
		(void) paths_queues_read(hub);
		serve_strays(hub);
	}
	/* Steering one conn may add others, but takes none away. */
	DL_FOREACH_SAFE2(hub->restless, conn, next, restless_next)
		paths_steer(conn);
	if (hub->with_chores)
		paths_do_chores(hub);
}
