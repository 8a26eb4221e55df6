/* SPDX-License-Identifier: BSD-2-Clause */
/* Failover's timer: looks after all connections of an endpoint. */
#include "move.h"

#define LOOK_PAUSE (20 * RESIL_MSEC)
/* With many connections, the pause is this much for each. */
#define LOOK_SHARE   (100 * RESIL_USEC)
#define LONGEST_STEP (500 * RESIL_MSEC)
/* Longer than ARP takes to give up. */
#define RETIRED_TIME (4 * RESIL_SEC)

/* For the thread: while something moves, is pending, or neither. */
#define HURRIED_NAP (2 * RESIL_MSEC)
#define IDLE_NAP    (100 * RESIL_MSEC)
/* At a close, a peer that has not answered by then is stopped. */
#define ANSWER_TIME (300 * RESIL_MSEC)

struct retired {
	struct resil_list link;
	struct fid_ep *lower;
	uint64_t due;
};

bool rdm_failover_retire(struct rdm_ep *ep, struct fid_ep *lower)
{
	struct retired *retired = malloc(sizeof(*retired));

	if (!retired)
		return false;
	/* An event of it may be waiting. */
	lower->fid.context = NULL;
	retired->lower = lower;
	retired->due = ep->failover.clock + RETIRED_TIME;
	resil_list_insert(&ep->failover.retired, &retired->link);
	return true;
}

static void close_retired(struct rdm_ep *ep, uint64_t now)
{
	struct resil_list *entry, *after;
	struct retired *retired;

	RESIL_LIST_FOREACH_SAFE(&ep->failover.retired, entry, after) {
		retired = resil_container(entry, struct retired, link);
		if (retired->due > now)
			break;
		(void) resil_msg_close_now(retired->lower);
		resil_list_remove(entry);
		free(retired);
	}
}

void rdm_failover_open(struct rdm_ep *ep)
{
	resil_list_init(&ep->failover.moving);
	resil_list_init(&ep->failover.trials);
	resil_list_init(&ep->failover.retired);
	ep->failover.clock = ep->failover.clock_read_at = resil_coarse_now();
}

void rdm_failover_close(struct rdm_ep *ep)
{
	struct rdm_rail *rail;

	close_retired(ep, RESIL_NEVER);
	RDM_EACH_RAIL(ep, rail) {
		if (rail->move_info)
			resil_msg_forget_attempts(rail->port->lower_fabric,
						  rail->move_info, NULL);
	}
}

/* Whether it has anything pending. */
static bool look_at(struct rdm_conn *conn, uint64_t now)
{
	struct rdm_move *move = conn->move;
	bool is_pending;

	if (conn->state == RDM_CONNECTING && !conn->trial)
		rdm_route_watch(conn, now);
	if (!move || conn->state != RDM_CONNECTED)
		return conn->state < RDM_LOST && conn->state != RDM_CONNECTED;

	if (move->rails_told != conn->ep->failover.rail_count) {
		move->needs_plan = true;
		rdm_send_rails(conn);
	}
	if (move->needs_plan)
		rdm_routes_plan(move);
	is_pending = conn->state == RDM_CONNECTED &&
		     rdm_liveness_look(conn, rdm_move_clock(conn));
	if (conn->state == RDM_CONNECTED)
		rdm_trials_step(conn);
	return is_pending;
}

static void look_at_all(struct rdm_ep *ep, uint64_t now)
{
	struct rdm_conn *conn;

	ep->failover.due =
		now + RESIL_MAX(LOOK_PAUSE, ep->conn_count * LOOK_SHARE);
	rdm_standby_look(ep->domain, now);
	if (ep->failover.rail_count < ep->domain->port_count)
		rdm_listener_join(ep);
	close_retired(ep, ep->failover.clock);

	ep->failover.is_pending = false;
	for (uint32_t i = 0; i < ep->conns.size; i++) {
		if ((conn = rdm_table_at(&ep->conns, i)))
			ep->failover.is_pending |= look_at(conn, now);
	}
}

static struct rdm_move *move_of(struct resil_list *entry)
{
	return resil_container(entry, struct rdm_move, link);
}

static void steer_moves(struct rdm_failover *failover)
{
	struct resil_list *entry, *after;

	failover->dials = 0;
	RESIL_LIST_FOREACH(&failover->moving, entry)
		failover->dials +=
			move_of(entry)->route >= 0 && !move_of(entry)->is_held;
	RESIL_LIST_FOREACH_SAFE(&failover->moving, entry, after)
		rdm_move_steer(move_of(entry)->conn);
}

void rdm_failover_tend(struct rdm_ep *ep, uint64_t now)
{
	struct rdm_failover *failover = &ep->failover;

	failover->clock +=
		RESIL_MIN(now - failover->clock_read_at, LONGEST_STEP);
	failover->clock_read_at = now;
	if (ep->is_closing)
		return;
	if (now >= failover->due)
		look_at_all(ep, now);
	if (!resil_list_is_empty(&ep->lost))
		rdm_attend_to_connections(ep);
	steer_moves(failover);
	rdm_trials_steer(ep);
}

uint64_t rdm_failover_nap(const struct rdm_ep *ep)
{
	const struct rdm_failover *failover = &ep->failover;

	if (failover->dials || !resil_list_is_empty(&failover->trials))
		return HURRIED_NAP;
	return failover->is_pending || !resil_list_is_empty(&failover->moving) ?
		       LOOK_PAUSE :
		       IDLE_NAP;
}

/* A peer's count would reset a socket that was closed with data in it. */
static bool is_settled(struct rdm_conn *conn, bool is_late)
{
	struct resil_link link;

	if (conn->state >= RDM_LOST || conn->said_goodbye)
		return true;
	if (!rdm_ledger_has_messages(conn->ledger))
		return is_late || conn->state == RDM_CONNECTED;
	if (!is_late || conn->state != RDM_CONNECTED || conn->ledger->replay ||
	    conn->rail->port->is_hca)
		return false;
	rdm_conn_link(conn, &link);
	return !link.has_queued;
}

bool rdm_failover_is_settled(struct rdm_ep *ep, uint64_t *moves)
{
	struct rdm_failover *failover = &ep->failover;
	bool is_first = !failover->closing_since, is_all = true;
	uint64_t now = resil_coarse_now();
	struct rdm_conn *conn;

	if (is_first)
		failover->closing_since = now;
	for (uint32_t i = 0; i < ep->conns.size; i++) {
		conn = rdm_table_at(&ep->conns, i);
		if (!conn || !conn->ledger)
			continue;
		*moves += conn->ledger->resume.confirmed;
		if (is_settled(conn,
			       now - failover->closing_since > ANSWER_TIME))
			continue;
		is_all = false;
		if (is_first && conn->state == RDM_CONNECTED)
			rdm_ledger_beat(conn);
	}
	return is_all;
}
