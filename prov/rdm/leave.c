/* SPDX-License-Identifier: BSD-2-Clause */
/* An endpoint's close, or its process's exit: last sends, and goodbyes. */
#include "move.h"

/* At a close, how long goodbyes may take to leave. */
#define GOODBYE_WAIT (50 * RESIL_MSEC)

/* At an exit: for goodbyes to leave before the kernel ends the connections. */
#define LEAVING_TIME (20 * RESIL_MSEC)
/* With failover, until peers have read what their counts would make us reset.
 */
#define READING_TIME (300 * RESIL_MSEC)

/* tcp takes one to accept a socket, and another to read its request. */
#define REQUEST_PASSES 3

static bool has_posted_all(void *arg, uint64_t *moves)
{
	struct rdm_ep *ep = arg;
	bool is_settled;

	*moves = ep->owed_steps << 32 | ep->owed;
	is_settled = !ep->domain->shape.fails_over ||
		     rdm_failover_is_settled(ep, moves);
	if (!ep->owed && is_settled)
		return true;
	rdm_progress(ep);
	return false;
}

void rdm_conns_finish_sends(struct rdm_ep *ep)
{
	resil_msg_await_sends(has_posted_all, ep);
}

static bool say_goodbye(struct rdm_conn *conn, bool is_exit)
{
	if (conn->state != RDM_CONNECTED || !conn->remote.is_resil ||
	    conn->trial || (conn->said_goodbye && !conn->may_listen))
		return false;
	conn->is_leaving = true;
	rdm_send_control(conn, RESIL_PKT_GOODBYE, 0, is_exit);
	return true;
}

uint64_t rdm_conns_say_goodbye(struct rdm_ep *ep)
{
	struct rdm_conn *conn;
	uint64_t time = 0;

	for (uint32_t i = 0; i < ep->conns.size; i++) {
		conn = rdm_table_at(&ep->conns, i);
		if (!conn || !say_goodbye(conn, true))
			continue;
		time = RESIL_MAX(
			time,
			conn->ledger && conn->ledger->tell_after &&
					rdm_ledger_has_messages(conn->ledger) ?
				READING_TIME :
				LEAVING_TIME);
	}
	return time;
}

/*
 * A goodbye comes last, so that no close waits for a peer to have room for it.
 * Returns whether there is more to do.
 */
static bool take_leave(struct rdm_conn *conn)
{
	if (conn->trial)
		return false;
	/* Its peer may already take it for connected. */
	if (conn->state != RDM_CONNECTED)
		return conn->state == RDM_ACCEPTING;
	if (!conn->is_drained) {
		conn->is_drained = true;
		resil_msg_drain(conn->lower);
		(void) say_goodbye(conn, false);
	}
	return conn->is_leaving && (!resil_list_is_empty(&conn->works) ||
				    !resil_list_is_empty(&conn->replies));
}

static bool take_leave_of_all(struct rdm_ep *ep)
{
	struct rdm_conn *conn;
	bool has_more = false;
	uint32_t i;

	for (i = 0; i < ep->conns.size; i++) {
		if ((conn = rdm_table_at(&ep->conns, i)))
			has_more |= take_leave(conn);
	}
	return has_more;
}

void rdm_conns_close(struct rdm_ep *ep)
{
	struct rdm_conn *conn;
	bool has_more;
	uint64_t end;
	uint32_t i;

	/* Requests that wait are told that we are closing. */
	for (i = 0; i < REQUEST_PASSES && ep->is_enabled; i++)
		(void) rdm_take_events(ep);
	has_more = take_leave_of_all(ep);
	for (end = resil_now() + GOODBYE_WAIT; has_more && resil_now() < end;
	     has_more = take_leave_of_all(ep))
		rdm_progress(ep);

	for (i = 0; i < ep->conns.size; i++) {
		if ((conn = rdm_table_at(&ep->conns, i)))
			rdm_conn_break(conn, NULL);
	}
	ep->is_over = true;
	rdm_conns_reap(ep);
}
