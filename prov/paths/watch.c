/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Notices a leg that drops packets in silence.  Only the peer's host is asked,
 * so a process that is busy or stopped is never taken for a fault.
 */
#include "paths.h"

/* Between two beats on a leg with something pending, and on any other. */
#define BUSY_PAUSE (200 * RESIL_MSEC)
#define IDLE_PAUSE (700 * RESIL_MSEC)
/* With many connections, idle ones share this much time for each. */
#define IDLE_SHARE (2 * RESIL_MSEC)
#define DOUBT_TIME (300 * RESIL_MSEC)

struct sample {
	/* Changes when the peer's host takes something. */
	uint64_t progress;
	bool is_outstanding;
};

static struct sample sample_of(const struct paths_leg *leg)
{
	struct resil_sock_state state;

	if (leg->wire.sock < 0 || resil_sock_state(leg->wire.sock, &state))
		return (struct sample){leg->completed, leg->in_flight};
	return (struct sample){state.acked, state.unacked};
}

/* An adapter answers an empty write by itself, and a kernel any message. */
static void beat(struct paths_leg *leg)
{
	if (!leg->lane->path->transport->empty_write_flushes)
		paths_send_count(leg->conn);
	else if (!resil_post_empty_write(leg->ep, &leg->sent))
		leg->in_flight++;
}

static void note_heard(struct paths_leg *leg, uint64_t now)
{
	paths_leg_stop_knocking(leg);
	leg->heard_at = now;
	leg->asked_at = 0;
}

/* What is outstanding may only be waiting for the peer to post a receive. */
static bool host_answers(struct paths_leg *leg)
{
	const struct resil_transport *transport = leg->lane->path->transport;
	enum resil_pulse pulse;

	if (!paths_is_verbs(leg->lane->path))
		return !resil_sock_is_ignored(leg->wire.sock);
	if (!transport->pulse)
		return true;
	paths_hurry(leg->lane->hub->domain);
	pulse = transport->pulse(&leg->wire, leg->ep, &leg->route);
	return pulse == RESIL_PULSE_ALIVE || pulse == RESIL_PULSE_UNASKED;
}

static void await_answer(struct paths_leg *leg, uint64_t now)
{
	struct sample sample = sample_of(leg);
	uint64_t quiet = now - leg->asked_at;

	if (!sample.is_outstanding || sample.progress != leg->progress ||
	    (quiet >= DOUBT_TIME && host_answers(leg)))
		note_heard(leg, now);
	else if (quiet >= RESIL_ANSWER_TIME)
		paths_leg_fail(leg, FI_ETIMEDOUT);
}

static void watch_leg(struct paths_leg *leg, uint64_t pause, uint64_t now)
{
	struct sample sample;

	if (leg->asked_at) {
		await_answer(leg, now);
	} else if (now - leg->heard_at >= pause) {
		sample = sample_of(leg);
		leg->progress = sample.progress;
		leg->asked_at = now;
		if (!sample.is_outstanding)
			beat(leg);
	}
}

static void watch_conn(struct paths_conn *conn, uint64_t idle_pause,
		       uint64_t now)
{
	unsigned paths_up = conn->domain->paths_up;
	struct resil_ledger *ledger = &conn->resume.ledger;
	struct paths_leg *leg = conn->leg;
	int way;

	if (!leg || leg->err || conn->resume.phase == RESIL_ADRIFT)
		return;
	if (paths_leg_is_down(leg)) {
		paths_leg_fail(leg, FI_ENETDOWN);
		return;
	}

	if (conn->told != paths_count_to_tell(conn))
		paths_send_count(conn);
	watch_leg(leg,
		  ledger->items || conn->state != PATHS_CONNECTED ||
				  conn->resume.phase == RESIL_OFFERED ?
			  BUSY_PAUSE :
			  idle_pause,
		  now);

	/* One end is enough to look for the way back. */
	if (!conn->resume.is_caller || !conn->live || conn->dial ||
	    conn->is_closing)
		return;
	way = resil_course_trial(&conn->course, paths_up, now);
	if (way >= 0) {
		conn->dial = paths_leg_dial(conn, way);
		paths_stir(conn);
	}
}

void paths_watch(struct paths_hub *hub, uint64_t now)
{
	uint64_t idle_pause = RESIL_MAX(
		IDLE_PAUSE, RESIL_MIN(HASH_COUNT(hub->conns) * IDLE_SHARE,
				      resil_settings()->peer_timeout / 4));
	struct paths_conn *conn;

	for (conn = hub->conns; conn; conn = conn->hh.next)
		watch_conn(conn, idle_pause, now);
}
