/* SPDX-License-Identifier: BSD-2-Clause */
/* Closes the MSG endpoints that have ended, and frees the connections that end
 * with them. */
#include <time.h>

#include "message.h"
#include "move.h"
#include "watch.h"

#define FLUSH_TIME    RESIL_MSEC
#define LONGEST_FLUSH (250 * RESIL_MSEC)

static struct rdm_conn *conn_of(struct resil_list *link)
{
	return resil_container(link, struct rdm_conn, link);
}

static bool has_pending(struct rdm_conn *conn)
{
	struct resil_list *entry;

	RESIL_LIST_FOREACH(&conn->ops, entry) {
		if (!(rdm_op_in_conn(entry)->flags & (RDM_INTERNAL | RDM_SAFE)))
			return true;
	}
	RESIL_LIST_FOREACH(&conn->works, entry) {
		if (rdm_work_of(entry)->kind == RDM_WORK_SHORT_SEND)
			return true;
	}
	/* A throttle that reaches a closed socket resets it, and what that held
	 * is gone. */
	return conn->is_deaf || !resil_list_is_empty(&conn->assembling) ||
	       !resil_list_is_empty(&conn->offered) ||
	       (conn->is_throttled && !conn->said_goodbye);
}

/* The layer below must know first, so that nothing waits for the peer. */
static void declare_lost(struct rdm_conn *conn)
{
	resil_msg_lose(conn->lower,
		       conn->said_goodbye ? "it closed its endpoint" :
					    conn->seen,
		       conn->said_goodbye || (conn->is_deaf && conn->seen));
}

/* Nothing that was posted is with the backend any more. */
static bool is_flushed(struct rdm_conn *conn)
{
	struct resil_list *entry;

	RESIL_LIST_FOREACH(&conn->works, entry) {
		if (!rdm_work_of(entry)->has_failed)
			return false;
	}
	return resil_list_is_empty(&conn->receives.works);
}

static bool has_carried(const struct rdm_conn *conn)
{
	return conn->ledger ? conn->ledger->resume.phase != RESIL_ASKING :
			      conn->was_up;
}

/*
 * Soft-RoCE destroys a queue pair only when its packets are gone, and on a dead
 * link they wait 3 s for ARP.  Failover cannot wait, and so closes it later.
 */
static bool is_to_retire(const struct rdm_conn *conn)
{
	return conn->lower && conn->rail->port->is_soft && has_carried(conn) &&
	       (conn->move || conn->trial) && !conn->ep->is_closing;
}

static bool needs_flush(const struct rdm_conn *conn)
{
	if (!conn->lower || !conn->rail->port->is_hca || conn->said_goodbye)
		return false;
	return conn->ledger || is_to_retire(conn) ||
	       (conn->was_up && conn->rail->shared.lower);
}

static bool are_flushed(struct rdm_ep *ep)
{
	struct resil_list *entry;

	RESIL_LIST_FOREACH(&ep->lost, entry) {
		if (conn_of(entry)->is_shut && is_to_retire(conn_of(entry)) &&
		    !is_flushed(conn_of(entry)))
			return false;
	}
	return true;
}

/*
 * An adapter forgets the shared receives that a queue pair holds when it is
 * destroyed, and may purge its completions.  In the error state it gives them
 * back; only an event that verbs keeps to itself would say when.
 */
static void flush_adapters(struct rdm_ep *ep)
{
	struct resil_list *entry;
	struct rdm_conn *conn;
	bool any = false;
	uint64_t end;

	RESIL_LIST_FOREACH(&ep->lost, entry) {
		conn = conn_of(entry);
		if (conn->is_flush_tried || !needs_flush(conn))
			continue;
		conn->is_flush_tried = true;
		if (has_carried(conn))
			declare_lost(conn);
		any |= conn->is_shut = !fi_shutdown(conn->lower, 0);
	}
	for (end = resil_now() + LONGEST_FLUSH; any;
	     any = !are_flushed(ep) && resil_now() < end) {
		(void) nanosleep(&(struct timespec){.tv_nsec = FLUSH_TIME},
				 NULL);
		(void) rdm_drain(ep);
	}
}

static void close_lower(struct rdm_conn *conn)
{
	if (!conn->lower)
		return;
	rdm_health_forget(conn);
	if (conn->move)
		rdm_liveness_reset(conn);
	if (!conn->is_shut || !is_to_retire(conn) || !is_flushed(conn) ||
	    !rdm_failover_retire(conn->ep, conn->lower))
		(void) resil_msg_close_now(conn->lower);
	conn->lower = NULL;
	conn->is_shut = conn->is_flush_tried = false;
	rdm_rail_count_user(conn->rail, -1);
}

static void note_end(struct rdm_conn *conn)
{
	struct resil_msg_loss loss;

	if (!conn->was_up && !has_pending(conn)) {
		if (conn->lower)
			rdm_loss_note_attempt(conn);
		return;
	}
	if (conn->lower && has_carried(conn))
		declare_lost(conn);
	if (!conn->move || !rdm_move_describe_loss(conn, &loss))
		resil_msg_describe_loss(conn->lower, &loss);
	rdm_loss_note(conn, &loss, has_pending(conn));
	if (conn->move && rdm_move_owes_error(conn, &loss))
		conn->peer->owed_error = -FI_ECONNRESET;
}

static void end_lower(struct rdm_conn *conn)
{
	if (conn->is_detaching && conn->lower) {
		if (has_carried(conn))
			declare_lost(conn);
		if (conn->ledger->resume.phase == RESIL_ATTACHED)
			resil_msg_describe_loss(conn->lower, &conn->move->loss);
		close_lower(conn);
	} else if (conn->state == RDM_LOST) {
		if (!conn->ep->is_closing && !conn->trial &&
		    (conn->lower || conn->move))
			note_end(conn);
		close_lower(conn);
		rdm_conn_enter(conn, RDM_CLOSED);
	}
}

/* What belonged to the endpoint goes, and the rest waits for the next. */
static void finish_detaching(struct rdm_conn *conn)
{
	struct resil_list *entry;

	RESIL_LIST_FOREACH(&conn->works, entry)
		rdm_work_of(entry)->has_failed = true;
	rdm_receives_close(conn->rail, conn);
	conn->has_credits = conn->is_detaching = false;
	conn->credits_owed = 0;
	conn->sure_sends = conn->quiet_sends = 0;
	resil_list_leave(&conn->link);
	rdm_move_detach(conn);
}

static void fail_op(struct rdm_conn *conn, struct rdm_op *op)
{
	if (op->flags & RDM_SAFE && !op->err) {
		op->err = op->overflow ? FI_ETRUNC : 0;
	} else if (!op->err) {
		op->err = FI_ECONNRESET;
		op->prov_errno = conn->prov_errno;
		op->overflow = 0;
	}
	/* Its sender knows, so its absence is no gap to the peer. */
	if (op->entry.flags & FI_SEND && op->err && !(op->flags & RDM_SILENT))
		conn->peer->sent -= !!conn->peer->sent;
	op->source = conn->address->shown;
	rdm_op_complete(conn->ep, op);
}

static void conn_free(struct rdm_conn *conn)
{
	struct rdm_ep *ep = conn->ep;
	struct resil_list *entry, *after;
	struct rdm_op *op;

	rdm_messages_orphan(conn);
	RESIL_LIST_FOREACH_SAFE(&conn->works, entry, after) {
		op = rdm_work_of(entry)->kind == RDM_WORK_SHORT_SEND ?
			     rdm_work_of(entry)->op :
			     NULL;
		rdm_work_free(rdm_work_of(entry));
		if (op) {
			ep->transmits_left++;
			rdm_op_hide(op);
			fail_op(conn, op);
		}
	}
	RESIL_LIST_FOREACH_SAFE(&conn->ops, entry, after) {
		rdm_op_end(rdm_op_in_conn(entry));
		fail_op(conn, rdm_op_in_conn(entry));
	}
	rdm_receives_close(conn->rail, conn);
	rdm_ledger_close(conn);
	rdm_move_close(conn);
	if (conn->trial)
		rdm_trial_end(conn);
	assert(!conn->buffers_out && !conn->trackers && !conn->soft_ops);
	resil_list_remove(&conn->link);
	rdm_table_remove(&ep->conns, conn->index);
	rdm_address_put(conn->address);
	ep->conn_count--;
	free(conn);
}

/*
 * A stream still holds what has had no receive.  A drain puts off the receives
 * of the others, and may then find those lost too.
 */
static void take_last_messages(struct rdm_ep *ep)
{
	struct resil_list *entry, *last;
	struct rdm_conn *conn;

	do {
		last = ep->lost.prev;
		RESIL_LIST_FOREACH(&ep->lost, entry) {
			conn = conn_of(entry);
			if (conn->lower && (conn->was_up || conn->ledger) &&
			    !conn->is_deaf && !conn->rail->port->is_hca)
				(void) rdm_receives_fill(conn->rail, conn);
		}
		(void) rdm_drain(ep);
	} while (last != ep->lost.prev);
}

/*
 * The first drain delivers what had arrived.  The second takes the completions
 * that the close has left, which still point to the connection's works.
 */
void rdm_conns_reap(struct rdm_ep *ep)
{
	struct resil_list *entry, *after;
	bool needs_drain = false;
	struct rdm_conn *conn;

	RESIL_LIST_FOREACH(&ep->lost, entry)
		needs_drain |= conn_of(entry)->lower ||
			       conn_of(entry)->state != RDM_LOST;
	if (needs_drain)
		take_last_messages(ep);
	RESIL_LIST_FOREACH_SAFE(&ep->lost, entry, after) {
		if (conn_of(entry)->said_goodbye)
			rdm_conn_lose(conn_of(entry), NULL);
	}
	if (needs_drain && !ep->is_closing)
		flush_adapters(ep);
	RESIL_LIST_FOREACH(&ep->lost, entry) {
		/* One that has failed in the last drain is flushed the next
		 * time. */
		conn = conn_of(entry);
		if (!conn->is_detaching || conn->is_flush_tried ||
		    !needs_flush(conn))
			end_lower(conn);
	}
	/* Without memory the next progress tries again; after a close, nobody
	 * reads the queue. */
	if (needs_drain && !rdm_drain(ep) && !ep->is_over)
		return;
	RESIL_LIST_FOREACH_SAFE(&ep->lost, entry, after) {
		if (conn_of(entry)->state == RDM_CLOSED)
			conn_free(conn_of(entry));
		else if (conn_of(entry)->is_detaching && !conn_of(entry)->lower)
			finish_detaching(conn_of(entry));
	}
}
