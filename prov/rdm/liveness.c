/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * With failover: notices within a moment that a route drops everything.  Only
 * the peer's host is asked, so a process that is busy or stopped is no fault.
 */
#include "move.h"

#define LOOK_PAUSE (45 * RESIL_MSEC)
/* Longer than a delayed acknowledgement. */
#define DOUBT_TIME (90 * RESIL_MSEC)
/* A knock on verbs has an address and a route to resolve first. */
#define TCP_ANSWER_TIME	  (150 * RESIL_MSEC)
#define VERBS_ANSWER_TIME (600 * RESIL_MSEC)
#define SHORTEST_REST	  (100 * RESIL_MSEC)
#define LONGEST_REST	  (2 * RESIL_SEC)

static void stop_asking(struct rdm_conn *conn)
{
	struct rdm_silence *silence = &conn->move->silence;

	while (silence->asked)
		resil_msg_stop_asking(conn->lower,
				      &silence->probes[--silence->asked]);
}

void rdm_liveness_reset(struct rdm_conn *conn)
{
	stop_asking(conn);
	conn->move->silence = (struct rdm_silence){0};
}

static void rest(struct rdm_conn *conn, uint64_t now)
{
	struct rdm_silence *silence = &conn->move->silence;

	stop_asking(conn);
	silence->rest = RESIL_MIN(RESIL_MAX(2 * silence->rest, SHORTEST_REST),
				  LONGEST_REST);
	silence->rests_until = now + silence->rest;
	silence->since = now;
}

/* One that could not be asked counts as an answer. */
static bool host_answers(struct rdm_conn *conn, unsigned int most, uint64_t now)
{
	struct rdm_silence *silence = &conn->move->silence;
	enum resil_pulse pulse;

	if (silence->asked < most) {
		silence->asked++;
		silence->asked_at = now;
	}
	for (unsigned int i = 0; i < silence->asked; i++) {
		pulse = resil_msg_ask_host(conn->lower, &silence->probes[i]);
		if (pulse == RESIL_PULSE_ALIVE || pulse == RESIL_PULSE_UNASKED)
			return true;
	}
	return false;
}

/* Several probes, so that mild loss is not taken for silence. */
static void doubt(struct rdm_conn *conn, const struct resil_link *link,
		  uint64_t now)
{
	bool is_hca = conn->rail->port->is_hca;
	struct rdm_silence *silence = &conn->move->silence;
	unsigned int most = is_hca ? 1 : RDM_PROBES;

	if (host_answers(conn, most, now))
		rest(conn, now);
	else if (silence->asked == most &&
		 now - silence->asked_at >=
			 (is_hca ? VERBS_ANSWER_TIME : TCP_ANSWER_TIME) +
				 4 * link->rtt)
		rdm_move_leave(
			conn,
			&(struct rdm_reason){.text = "the peer's host stopped "
						     "answering there"},
			silence->since);
}

static bool has_other_route(const struct rdm_conn *conn)
{
	return resil_course_other(&conn->move->course,
				  conn->ep->domain->ports_up, 0) >= 0;
}

static uint32_t oldest_serial(const struct rdm_conn *conn)
{
	return resil_list_is_empty(&conn->works) ?
		       0 :
		       rdm_work_of(conn->works.next)->serial;
}

/*
 * An adapter's injects have no completion, and a read over tcp leaves nothing
 * of ours to be acknowledged.  A peer that is stopped gets ever fewer beats.
 */
static void beat(struct rdm_conn *conn, uint64_t now)
{
	struct rdm_silence *silence = &conn->move->silence;
	uint32_t oldest = oldest_serial(conn);

	if (conn->rail->port->is_hca ? !conn->ledger->kept : !oldest)
		return;
	if (!oldest || oldest != silence->beaten)
		silence->beaten_since = silence->beat_due = now;
	if (now < silence->beat_due)
		return;
	silence->beaten = oldest;
	silence->beat_due = now + RESIL_MIN((now - silence->beaten_since) / 2,
					    LONGEST_REST);
	rdm_ledger_beat(conn);
}

static void watch(struct rdm_conn *conn, const struct resil_link *link,
		  uint64_t now)
{
	struct rdm_silence *silence = &conn->move->silence;
	bool is_hca = conn->rail->port->is_hca;
	uint64_t progress = is_hca ? conn->ledger->resume.confirmed +
					     conn->moved_bytes +
					     oldest_serial(conn) :
				     link->bytes;
	bool is_outstanding = is_hca ? oldest_serial(conn) : link->awaits_ack;

	if (progress != silence->progress || !silence->since) {
		stop_asking(conn);
		silence->rest = silence->rests_until = 0;
		silence->progress = progress;
		silence->since = now;
	} else if (now < silence->rests_until) {
		silence->since = now;
	} else if (!is_outstanding) {
		stop_asking(conn);
		silence->since = now;
		beat(conn, now);
	} else if (now - silence->since >= DOUBT_TIME &&
		   has_other_route(conn)) {
		doubt(conn, link, now);
	}
}

static bool is_down(const struct rdm_conn *conn)
{
	const struct resil_course *course = &conn->move->course;

	return course->current < course->count &&
	       !resil_course_is_up(course, course->current,
				   conn->ep->domain->ports_up);
}

bool rdm_liveness_look(struct rdm_conn *conn, uint64_t now)
{
	struct rdm_silence *silence = &conn->move->silence;
	struct rdm_ledger *ledger = conn->ledger;
	struct resil_link link;

	if (is_down(conn) && conn->move->course.count > 1) {
		rdm_move_break(conn, RESIL_MOVE_BROKEN, "the port went down");
		return true;
	}
	if (!ledger->kept && resil_list_is_empty(&conn->works) &&
	    resil_list_is_empty(&conn->ops) &&
	    (ledger->resume.told == ledger->resume.received ||
	     !ledger->tell_after)) {
		if (silence->since)
			rdm_liveness_reset(conn);
		return false;
	}
	if (now - silence->looked_at < LOOK_PAUSE && !silence->asked)
		return true;
	if (now - silence->looked_at >= LOOK_PAUSE)
		silence->looked_at = now;

	if (ledger->tell_after &&
	    ledger->resume.told != ledger->resume.received &&
	    ledger->resume.told == silence->told)
		rdm_ledger_tell(conn, false);
	silence->told = ledger->resume.told;
	rdm_conn_link(conn, &link);
	watch(conn, &link, now);
	if (conn->state == RDM_CONNECTED && silence->looked_at == now)
		rdm_health_look(conn, &link, resil_coarse_now());
	return true;
}
