/* SPDX-License-Identifier: BSD-2-Clause */
/* A connection's states. */
#include "message.h"
#include "move.h"
#include "watch.h"

static const char *const state_names[] = {
	[RDM_CONNECTING] = "connecting", [RDM_ACCEPTING] = "accepting",
	[RDM_CONNECTED] = "connected",	 [RDM_LOST] = "lost",
	[RDM_CLOSED] = "closed",	 [RDM_MOVING] = "moving",
};

static void trace(const struct rdm_conn *conn)
{
	RESIL_TEXT(peer, 160);

	if (!fi_log_enabled(&resil_provider, FI_LOG_INFO, FI_LOG_EP_CTRL))
		return;
	resil_text_addr(&peer, &conn->address->addr);
	RESIL_TRACE(FI_LOG_EP_CTRL, "%s %u to %s on rail %u: %s %s\n",
		    conn->trial ? "trial" : "connection", conn->index, peer.buf,
		    rdm_rail_number(conn->rail), state_names[conn->state],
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

/* No completion tells a program that sleeps of the end of a move. */
void rdm_conn_update_ready(struct rdm_conn *conn)
{
	bool was_ready = conn->is_ready;

	conn->is_ready = conn->state == RDM_CONNECTED && !conn->sending &&
			 !conn->peer->owed_error && !conn->is_held_back &&
			 !(conn->ledger && conn->ledger->replay);
	if (conn->ledger && conn->is_ready && !was_ready)
		rdm_ep_wake(conn->ep);
}

void rdm_conn_link(const struct rdm_conn *conn, struct resil_link *link)
{
	if (conn->state == RDM_CONNECTED)
		resil_msg_link(conn->lower, link);
	else
		*link = (struct resil_link){conn->move && !conn->move->is_held};
}

void rdm_conn_enter(struct rdm_conn *conn, enum rdm_conn_state state)
{
	RDM_ASSERT_LOCKED(conn->ep->domain);
	assert(state > conn->state ||
	       (conn->state == RDM_MOVING && state == RDM_CONNECTED));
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

int rdm_conn_open_lower(struct rdm_conn *conn, struct fi_info *info,
			uint64_t flags)
{
	struct rdm_rail *rail = conn->rail;
	const struct rdm_port *port = rail->port;
	struct fid_ep *lower;
	int ret = fi_endpoint2(port->lower, info, &lower, flags, conn);

	if (ret)
		return ret;
	conn->lower = lower;
	rdm_rail_count_user(rail, 1);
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

int rdm_conn_open_for(struct rdm_conn *conn, struct fi_info *request)
{
	struct fi_info *own = conn->rail->lower_info;

	request->tx_attr->size = own->tx_attr->size;
	request->rx_attr->size = own->rx_attr->size;
	request->ep_attr->rx_ctx_cnt = own->ep_attr->rx_ctx_cnt;
	return rdm_conn_open_lower(conn, request, 0);
}

void rdm_conn_come_up(struct rdm_conn *conn)
{
	conn->is_heard = true;
	rdm_conn_enter(conn, RDM_CONNECTED);
	if (conn->has_credits && conn->remote.has_credits &&
	    conn->rail->port->flow_ctrl->enable(conn->lower,
						conn->receives.wanted / 2))
		rdm_conn_break(conn, "its credits cannot be set up");
	/* For replies to packets that have come before the event. */
	rdm_conn_block(conn);
}

static void leave_to_reap(struct rdm_conn *conn)
{
	resil_list_remove(&conn->link);
	resil_list_insert(&conn->ep->lost, &conn->link);
	rdm_ep_wake(conn->ep);
}

void rdm_conn_lose(struct rdm_conn *conn, const char *seen)
{
	if (conn->state >= RDM_LOST)
		return;
	conn->seen = seen;
	conn->is_detaching = false;
	rdm_conn_enter(conn, RDM_LOST);
	leave_to_reap(conn);
}

void rdm_conn_detach(struct rdm_conn *conn)
{
	if (conn->state != RDM_MOVING)
		rdm_conn_enter(conn, RDM_MOVING);
	conn->is_detaching = true;
	leave_to_reap(conn);
}

void rdm_conn_fail(struct rdm_conn *conn, const char *seen)
{
	if (conn->move && !conn->ep->is_closing)
		rdm_move_break(conn, RESIL_MOVE_BROKEN, seen);
	else
		rdm_conn_lose(conn, seen);
}

void rdm_conn_break(struct rdm_conn *conn, const char *seen)
{
	conn->is_deaf = true;
	conn->is_heard = false;
	rdm_conn_lose(conn, seen);
}

uint64_t rdm_conn_oldest_awaited(void *context)
{
	struct rdm_conn *conn = context;
	const struct rdm_watch *watch = conn->peer->watch;
	struct resil_list *entry;

	RESIL_LIST_FOREACH(&conn->ops, entry) {
		if (rdm_op_in_conn(entry)->awaits)
			return rdm_op_in_conn(entry)->id;
	}
	if (watch && watch->had_receives)
		return watch->oldest.since + conn->peer->received;
	return rdm_messages_oldest_awaited(conn);
}

const struct rdm_op *rdm_conn_oldest_op(struct rdm_conn *conn)
{
	struct resil_list *entry;

	RESIL_LIST_FOREACH(&conn->ops, entry) {
		if (!(rdm_op_in_conn(entry)->flags & RDM_INTERNAL))
			return rdm_op_in_conn(entry);
	}
	RESIL_LIST_FOREACH(&conn->works, entry) {
		if (rdm_work_of(entry)->kind == RDM_WORK_SHORT_SEND)
			return rdm_work_of(entry)->op;
	}
	return NULL;
}
