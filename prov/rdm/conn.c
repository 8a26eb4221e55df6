/* SPDX-License-Identifier: BSD-2-Clause */
/* A connection's states, and its end. */
#include <time.h>

#include "health.h"
#include "message.h"
#include "watch.h"

/* At a close, how long goodbyes may take to leave. */
#define GOODBYE_WAIT (50 * RESIL_MSEC)

#define FLUSH_TIME RESIL_MSEC
/* tcp takes one to accept a socket, and another to read its request. */
#define REQUEST_PASSES 3

static const char *const state_names[] = {
	[RDM_CONNECTING] = "connecting", [RDM_ACCEPTING] = "accepting",
	[RDM_CONNECTED] = "connected",	 [RDM_LOST] = "lost",
	[RDM_CLOSED] = "closed",
};

static void trace(const struct rdm_conn *conn)
{
	RESIL_TEXT(peer, 160);

	if (!fi_log_enabled(&resil_provider, FI_LOG_INFO, FI_LOG_EP_CTRL))
		return;
	resil_text_addr(&peer, &conn->address->addr);
	RESIL_TRACE(FI_LOG_EP_CTRL, "connection %u to %s: %s %s\n", conn->index,
		    peer.buf, state_names[conn->state],
		    conn->seen ? conn->seen : "");
}

static void unmap(struct rdm_conn *conn)
{
	struct rdm_conn **link = &conn->address->conns;

	if (!conn->is_mapped)
		return;
	while (*link != conn)
		link = &(*link)->next_of_address;
	*link = conn->next_of_address;
	conn->is_mapped = false;
}

void rdm_conn_set_urgent(struct rdm_conn *conn, bool is_urgent)
{
	conn->ep->connecting += (size_t) is_urgent - conn->is_urgent;
	conn->is_urgent = is_urgent;
}

void rdm_conn_enter(struct rdm_conn *conn, enum rdm_conn_state state)
{
	RDM_ASSERT_LOCKED(conn->ep->domain);
	assert(state > conn->state);
	rdm_conn_set_urgent(conn, false);
	if (conn->is_mapped)
		conn->peer->status->is_connecting = false;
	conn->state = state;
	conn->was_up |= state == RDM_CONNECTED;
	rdm_conn_update_ready(conn);
	if (state == RDM_LOST)
		unmap(conn);
	trace(conn);
}

struct rdm_conn *rdm_conn_new(struct rdm_rail *rail,
			      struct rdm_address *address,
			      enum rdm_conn_state state, bool is_mapped)
{
	struct rdm_ep *ep = rail->ep;
	struct rdm_peer *peer = rdm_peer_get(ep, address);
	struct rdm_conn *conn = peer ? calloc(1, sizeof(*conn)) : NULL;

	if (!conn || rdm_table_add(&ep->conns, conn, &conn->index)) {
		rdm_address_put(address);
		free(conn);
		return NULL;
	}
	conn->ep = ep;
	conn->rail = rail;
	conn->peer = peer;
	conn->address = address;
	conn->state = state;
	conn->is_ours = state == RDM_CONNECTING;
	resil_list_init(&conn->ops);
	resil_list_init(&conn->works);
	resil_list_init(&conn->receives.works);
	resil_list_init(&conn->receives.resting);
	resil_list_init(&conn->replies);
	resil_list_init(&conn->link);
	resil_list_init(&conn->assembling);
	resil_list_init(&conn->offered);
	conn->is_heard = state == RDM_ACCEPTING;
	conn->is_mapped = is_mapped;
	if (is_mapped) {
		assert(!rdm_conn_to(ep, address));
		conn->next_of_address = address->conns;
		address->conns = conn;
		peer->status->is_connecting = true;
	}
	ep->conn_count++;
	rdm_conn_set_urgent(conn, true);
	return conn;
}

int rdm_conn_open_lower(struct rdm_conn *conn, struct fi_info *info)
{
	struct rdm_rail *rail = conn->rail;
	const struct rdm_port *port = rail->port;
	struct fid_ep *lower;
	int ret = fi_endpoint(port->lower, info, &lower, conn);

	if (ret)
		return ret;
	conn->lower = lower;
	trace(conn);
	ret = fi_ep_bind(lower, &rail->eq->fid, 0);
	if (!ret && rail->shared.lower)
		ret = fi_ep_bind(lower, &rail->shared.lower->fid, 0);
	if (!ret)
		ret = fi_ep_bind(lower, &rail->cq->fid, FI_TRANSMIT | FI_RECV);
	if (!ret)
		ret = fi_enable(lower);
	if (ret || rail->shared.lower)
		return ret;

	conn->has_credits =
		port->flow_ctrl && port->flow_ctrl->available(lower);
	return rdm_receives_open(rail, conn, lower, port->receives);
}

void rdm_conn_lose(struct rdm_conn *conn, const char *seen)
{
	if (conn->state >= RDM_LOST)
		return;
	conn->seen = seen;
	rdm_conn_enter(conn, RDM_LOST);
	resil_list_remove(&conn->link);
	resil_list_insert(&conn->ep->lost, &conn->link);
	rdm_ep_wake(conn->ep);
}

void rdm_conn_break(struct rdm_conn *conn, const char *seen)
{
	conn->is_deaf = true;
	conn->is_heard = false;
	rdm_conn_lose(conn, seen);
}

static struct rdm_conn *conn_of(struct resil_list *link)
{
	return resil_container(link, struct rdm_conn, link);
}

static struct rdm_op *op_in_conn(struct resil_list *entry)
{
	return resil_container(entry, struct rdm_op, in_conn);
}

static struct rdm_work *work_of(struct resil_list *entry)
{
	return resil_container(entry, struct rdm_work, link);
}

uint64_t rdm_conn_oldest_awaited(void *context)
{
	struct rdm_conn *conn = context;
	const struct rdm_watch *watch = conn->peer->watch;
	struct resil_list *entry;

	RESIL_LIST_FOREACH(&conn->ops, entry) {
		if (op_in_conn(entry)->awaits)
			return op_in_conn(entry)->id;
	}
	if (watch && watch->had_receives)
		return watch->oldest.since + conn->peer->received;
	return rdm_messages_oldest_awaited(conn);
}

const struct rdm_op *rdm_conn_oldest_op(struct rdm_conn *conn)
{
	struct resil_list *entry;

	RESIL_LIST_FOREACH(&conn->ops, entry) {
		if (!(op_in_conn(entry)->flags & RDM_INTERNAL))
			return op_in_conn(entry);
	}
	RESIL_LIST_FOREACH(&conn->works, entry) {
		if (work_of(entry)->kind == RDM_WORK_SHORT_SEND)
			return work_of(entry)->op;
	}
	return NULL;
}

static bool has_pending(struct rdm_conn *conn)
{
	struct resil_list *entry;

	RESIL_LIST_FOREACH(&conn->ops, entry) {
		if (!(op_in_conn(entry)->flags & (RDM_INTERNAL | RDM_SAFE)))
			return true;
	}
	RESIL_LIST_FOREACH(&conn->works, entry) {
		if (work_of(entry)->kind == RDM_WORK_SHORT_SEND)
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

/*
 * An adapter forgets the shared receives that a queue pair holds when it is
 * destroyed.  In the error state it gives them back; only an event that verbs
 * keeps to itself would say when.
 */
static void flush_shared_receives(struct rdm_ep *ep)
{
	struct resil_list *entry;
	struct rdm_conn *conn;
	bool any = false;

	RESIL_LIST_FOREACH(&ep->lost, entry) {
		conn = conn_of(entry);
		if (conn->lower && conn->was_up && !conn->said_goodbye &&
		    conn->rail->shared.lower) {
			declare_lost(conn);
			any |= !fi_shutdown(conn->lower, 0);
		}
	}
	if (!any)
		return;
	(void) nanosleep(&(struct timespec){.tv_nsec = FLUSH_TIME}, NULL);
	(void) rdm_drain(ep);
}

static void close_lower(struct rdm_conn *conn)
{
	if (conn->lower && !conn->ep->is_closing) {
		if (conn->was_up || has_pending(conn)) {
			declare_lost(conn);
			rdm_loss_note(conn, has_pending(conn));
		} else {
			rdm_loss_note_attempt(conn);
		}
	}
	rdm_health_forget(conn);
	if (conn->lower)
		(void) resil_msg_close_now(conn->lower);
	conn->lower = NULL;
	rdm_conn_enter(conn, RDM_CLOSED);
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
		op = work_of(entry)->kind == RDM_WORK_SHORT_SEND ?
			     work_of(entry)->op :
			     NULL;
		rdm_work_free(work_of(entry));
		if (op) {
			ep->transmits_left++;
			rdm_op_hide(op);
			fail_op(conn, op);
		}
	}
	RESIL_LIST_FOREACH_SAFE(&conn->ops, entry, after) {
		rdm_op_end(op_in_conn(entry));
		fail_op(conn, op_in_conn(entry));
	}
	rdm_receives_close(conn->rail, conn);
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
			if (conn->lower && conn->was_up && !conn->is_deaf &&
			    !conn->rail->port->is_hca)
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

	RESIL_LIST_FOREACH(&ep->lost, entry)
		needs_drain |= conn_of(entry)->lower ||
			       conn_of(entry)->state == RDM_CLOSED;
	if (needs_drain)
		take_last_messages(ep);
	if (needs_drain && !ep->is_closing)
		flush_shared_receives(ep);
	RESIL_LIST_FOREACH(&ep->lost, entry) {
		if (conn_of(entry)->state == RDM_LOST)
			close_lower(conn_of(entry));
	}
	/* Without memory the next progress tries again; after a close, nobody
	 * reads the queue. */
	if (needs_drain && !rdm_drain(ep) && !ep->is_over)
		return;
	RESIL_LIST_FOREACH_SAFE(&ep->lost, entry, after) {
		if (conn_of(entry)->state == RDM_CLOSED)
			conn_free(conn_of(entry));
	}
}

static bool has_posted_all(void *arg, uint64_t *moves)
{
	struct rdm_ep *ep = arg;

	if (ep->owed)
		rdm_progress(ep);
	*moves = ep->owed_steps << 32 | ep->owed;
	return !ep->owed;
}

void rdm_conns_finish_sends(struct rdm_ep *ep)
{
	resil_msg_await_sends(has_posted_all, ep);
}

static bool say_goodbye(struct rdm_conn *conn, bool is_exit)
{
	if (conn->state != RDM_CONNECTED || !conn->remote.is_resil ||
	    (conn->said_goodbye && !conn->may_listen))
		return false;
	conn->is_leaving = true;
	rdm_send_control(conn, RESIL_PKT_GOODBYE, 0, is_exit);
	return true;
}

bool rdm_conns_say_goodbye(struct rdm_ep *ep)
{
	struct rdm_conn *conn;
	bool any = false;
	uint32_t i;

	for (i = 0; i < ep->conns.size; i++) {
		if ((conn = rdm_table_at(&ep->conns, i)))
			any |= say_goodbye(conn, true);
	}
	return any;
}

/*
 * A goodbye comes last, so that no close waits for a peer to have room for it.
 * Returns whether there is more to do.
 */
static bool take_leave(struct rdm_conn *conn)
{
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
