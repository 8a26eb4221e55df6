/* SPDX-License-Identifier: BSD-2-Clause */
/* Making connections: ours when the program first sends, and the backend's
 * events. */
#include <unistd.h>

#include "cm.h"
#include "move.h"
#include "watch.h"

/* The event is made before the peer can send, so it is there or about to be. */
#define ANSWER_WAIT (2 * RESIL_SEC)

struct resil_cm_info rdm_cm_own_info(const struct rdm_conn *conn,
				     bool is_request)
{
	const struct rdm_rail *rail = conn->rail;
	const struct rdm_ep *ep = conn->ep;
	const struct rdm_domain *domain = ep->domain;

	return (struct resil_cm_info){
		.index = conn->index,
		.pid = (uint32_t) getpid(),
		.rx_size = rail->shared.lower ? rail->shared.count :
						rail->port->receives,
		.has_credits = conn->has_credits,
		.listen_port = rdm_addr_port(&ep->rails->name),
		.eager_limit = (uint32_t) domain->shape.eager_limit,
		.has_soft_keys = domain->plan.has_budget,
		.answers_probes = true,
		.is_contact = is_request && !conn->is_urgent,
		.fails_over = domain->shape.fails_over,
		.needs_failover = domain->shape.needs_failover,
		.attempt = domain->shape.fails_over ? conn->peer->attempts : 0,
		.instance = ep->instance,
		.hello = &domain->hello,
	};
}

bool rdm_cm_joins_first_rails(const struct rdm_conn *conn)
{
	return !rdm_conn_is_on_standby(conn) && !conn->peers_rail;
}

static int send_request(struct rdm_conn *conn, const struct resil_addr *dest)
{
	unsigned char data[RESIL_CM_SIZE_MAX];
	struct resil_rail_data first;
	struct resil_cm_info own;

	conn->peer->attempts++;
	own = rdm_cm_own_info(conn, true);
	if (rdm_cm_joins_first_rails(conn))
		return fi_connect(conn->lower, dest->bytes, data,
				  resil_cm_pack(&own, true,
						conn->rail->cm_data_size,
						data));
	rdm_route_pack_first(conn, &own, &first);
	return fi_connect(conn->lower, dest->bytes, &first, sizeof(first));
}

static int try_route(struct rdm_peer *peer, bool is_contact)
{
	struct rdm_rail *rail;
	struct resil_addr dest;
	struct rdm_conn *conn;
	struct fi_info *info;
	int peers_rail = rdm_route_pick(peer, &rail, &dest), ret;

	if (peers_rail < 0)
		return peers_rail;
	if (is_contact && !rail->contact_info)
		rail->contact_info = resil_dupinfo(rail->lower_info);
	info = is_contact ? rail->contact_info : rail->lower_info;
	ret = info ? rdm_buffers_admit(rail) : -FI_ENOMEM;
	if (!ret)
		ret = resil_info_set_dest(info, &dest);
	if (ret)
		return ret;
	peer->address->holds++;
	conn = rdm_conn_new(rail, peer->address, RDM_CONNECTING, true);
	if (!conn)
		return -FI_ENOMEM;

	conn->peers_rail = (uint8_t) peers_rail;
	conn->owes_hello = is_contact;
	rdm_conn_set_urgent(conn, !is_contact);
	ret = rdm_conn_open_lower(conn, info, 0);
	if (!ret)
		ret = send_request(conn, &dest);
	if (ret) {
		rdm_conn_lose(conn, NULL);
		rdm_attend_to_connections(peer->ep);
	}
	return ret;
}

static int pay_error(struct rdm_peer *peer)
{
	struct rdm_conn *conn = rdm_conn_to(peer->ep, peer->address);
	int ret = peer->owed_error;

	peer->owed_error = 0;
	if (conn)
		rdm_conn_update_ready(conn);
	return ret;
}

/* Each route has a deadline of its own, and the first that ends is final. */
static void end_attempts(struct rdm_peer *peer, bool of_contacts)
{
	peer->route_since = 0;
	if (peer->address->rails)
		rdm_routes_forget(peer->ep, peer->address, of_contacts);
}

static int start_connect(struct rdm_ep *ep, struct rdm_address *address,
			 bool is_contact)
{
	struct rdm_peer *peer = rdm_peer_get(ep, address);
	int ret;

	if (!peer)
		return -FI_ENOMEM;
	/* The last connection may have more to deliver and to fail. */
	if (!resil_list_is_empty(&ep->lost))
		rdm_attend_to_connections(ep);
	if (peer->owed_error && !is_contact)
		return pay_error(peer);
	ret = try_route(peer, is_contact);
	if (ret && ret != -FI_EAGAIN)
		end_attempts(peer, is_contact);
	return ret;
}

int rdm_contact(struct rdm_ep *ep, struct rdm_address *address)
{
	return start_connect(ep, address, true);
}

void rdm_contact_forget(struct rdm_ep *ep, const struct rdm_address *address)
{
	rdm_routes_forget(ep, address, true);
}

/* A full queue is not that peer's doing. */
static void note_retry(struct rdm_ep *ep, struct rdm_address *address)
{
	struct rdm_conn *conn = rdm_conn_to(ep, address);
	struct rdm_peer *peer = rdm_peer_find(ep, address);

	if (conn && conn->state < RDM_CONNECTED)
		rdm_conn_set_urgent(conn, true);
	if (peer && !(conn && conn->is_ready))
		rdm_peer_note_retry(peer, RESIL_STATUS_RETRY, 0, 0);
}

int rdm_conn_get(struct rdm_ep *ep, fi_addr_t peer, struct rdm_conn **conn)
{
	struct rdm_address *address = rdm_address_at(ep->av, peer);
	struct rdm_conn *known;
	int ret;

	*conn = rdm_ready_conn(ep, peer);
	if (*conn)
		return 0;
	if (!ep->is_enabled)
		return -FI_EOPBADSTATE;
	if (!address)
		return -FI_EINVAL;
	known = rdm_conn_to(ep, address);
	ret = known ? pay_error(known->peer) :
		      start_connect(ep, address, false);
	if (ret && ret != -FI_EAGAIN)
		return ret;
	note_retry(ep, address);
	/* A program may do nothing but try again. */
	rdm_progress(ep);
	*conn = rdm_ready_conn(ep, peer);
	return *conn ? 0 : -FI_EAGAIN;
}

void rdm_send_hello(struct rdm_conn *conn, uint64_t sent)
{
	struct rdm_op *op = rdm_control_new(conn, RESIL_PKT_HELLO, 0);

	if (!op)
		return;
	conn->owes_hello = false;
	op->packet.header.control = sent;
	memcpy(rdm_op_make_payload(op, sizeof(struct resil_hello)),
	       &conn->ep->domain->hello, sizeof(struct resil_hello));
	rdm_reply(op, rdm_post_control);
}

void rdm_cm_report_unknown(const struct resil_addr *from, const char *fault)
{
	RESIL_TEXT(text, 400);
	RESIL_TEXT(peer, 160);

	resil_text_addr(&peer, from);
	resil_text_add(&text, "cannot talk to %s: %s", peer.buf, fault);
	(void) resil_report_event(&(struct resil_event){
		RESIL_RXM_UNKNOWN, text.buf, NULL, peer.buf});
}

void rdm_cm_report_mismatch(const char *what, struct resil_addr addr,
			    const char *observed)
{
	RESIL_TEXT(host, 160);

	rdm_addr_set_port(&addr, 0);
	resil_text_addr(&host, &addr);
	resil_report(RESIL_FAILOVER_MISMATCH, "%s a process on %s that %s",
		     what, host.buf, observed);
}

/* A connection to ourselves has no other route to take. */
int rdm_cm_begin_failover(struct rdm_conn *conn)
{
	if (!conn->ep->domain->shape.fails_over || !conn->remote.fails_over ||
	    conn->remote.instance == conn->ep->instance)
		return 0;
	return rdm_move_open(conn);
}

void rdm_conn_establish(struct rdm_conn *conn)
{
	struct rdm_peer *peer = conn->peer;

	rdm_conn_come_up(conn);
	rdm_loss_end(conn);
	end_attempts(peer, false);
	resil_msg_report_connected(conn->lower);
	if (conn->move)
		rdm_move_begin(conn);
	if (!conn->remote.is_resil)
		rdm_mrs_note_plain_peer(conn->ep->domain);
	else if (conn->rail->cm_data_size < RESIL_CM_SIZE_MAX || peer->sent ||
		 !rdm_cm_joins_first_rails(conn))
		rdm_send_hello(conn, peer->sent);
}

/* False if the connection has had to be ended. */
static bool take_answer(struct rdm_conn *conn, const void *data, size_t len)
{
	const char *fault = resil_cm_unpack(data, len, false, &conn->remote);

	if (fault) {
		rdm_cm_report_unknown(&conn->address->addr, fault);
	} else if (conn->ep->domain->shape.needs_failover &&
		   !conn->remote.fails_over) {
		rdm_cm_report_mismatch("cannot talk to", conn->address->addr,
				       RDM_HAS_NO_FAILOVER);
	} else if (!rdm_cm_begin_failover(conn)) {
		rdm_loss_identify(conn);
		return true;
	}
	conn->peer->owed_error = -FI_ECONNREFUSED;
	rdm_conn_lose(conn, NULL);
	return false;
}

static void take_connected(struct rdm_conn *conn, const void *data, size_t len)
{
	if (conn->state == RDM_MOVING)
		rdm_resume_take_connected(conn, data, len);
	else if (conn->state >= RDM_CONNECTED)
		return;
	else if (conn->trial)
		rdm_trial_take_connected(conn, data, len);
	else if (conn->state == RDM_ACCEPTING || take_answer(conn, data, len))
		rdm_conn_establish(conn);
}

/* NULL for a passive endpoint, and for one that failover has yet to close. */
static struct rdm_conn *conn_of(const struct fid *fid)
{
	return fid && fid->fclass == FI_CLASS_EP ? fid->context : NULL;
}

/* The layer below has counted a failed attempt, and has its reason for the
 * message. */
static void take_error(const struct fi_eq_err_entry *error)
{
	struct rdm_conn *conn = conn_of(error->fid);
	const uint8_t *data = error->err_data;
	int reason = -1;

	if (!conn)
		return;
	if (data && error->err_data_size)
		reason = error->err_data_size >= 2 &&
					 data[0] == RESIL_CM_VERSION ?
				 data[1] :
				 0;
	conn->is_refused = error->err == FI_ECONNREFUSED;
	if (conn->is_refused && conn->state == RDM_MOVING) {
		rdm_move_refused(conn, conn->rail->port->is_hca && !reason ?
					       -1 :
					       reason);
	} else if (conn->is_refused && conn->state == RDM_CONNECTING &&
		   reason > 0 && reason != RESIL_REJECT_STRANGER) {
		conn->is_rejected = true;
		conn->said_goodbye = reason == RESIL_REJECT_CLOSING;
	}
	rdm_conn_fail(conn, NULL);
}

static bool take_event(struct rdm_rail *rail)
{
	struct fi_eq_err_entry error = {0};
	union rdm_cm_event event;
	struct rdm_conn *conn;
	uint32_t type;
	ssize_t ret = fi_eq_read(rail->eq, &type, &event, sizeof(event), 0);

	if (ret == -FI_EAVAIL && fi_eq_readerr(rail->eq, &error, 0) > 0) {
		take_error(&error);
		return true;
	}
	if (ret < (ssize_t) sizeof(event.entry))
		return false;
	conn = conn_of(event.entry.fid);
	if (type == FI_CONNREQ)
		rdm_cm_take_request(rail, &event,
				    (size_t) ret - sizeof(event.entry));
	else if (type == FI_CONNECTED && conn)
		take_connected(conn, event.entry.data,
			       (size_t) ret - sizeof(event.entry));
	else if (type == FI_SHUTDOWN && conn)
		rdm_conn_fail(conn, NULL);
	return true;
}

/* Takes no other event: a request may close connections, and this is in the
 * middle of a batch. */
void rdm_await_answer(struct rdm_conn *conn)
{
	uint64_t end = resil_now() + ANSWER_WAIT;
	union rdm_cm_event event;
	ssize_t ret;

	while (conn->state == RDM_CONNECTING && resil_now() < end) {
		ret = resil_msg_take_connected(conn->lower, &event,
					       sizeof(event));
		if (ret >= (ssize_t) sizeof(event.entry))
			take_connected(conn, event.entry.data,
				       (size_t) ret - sizeof(event.entry));
		else if (ret != -FI_EAGAIN)
			break;
	}
	if (!conn->is_heard)
		rdm_conn_break(conn, NULL);
}

bool rdm_take_events(struct rdm_ep *ep)
{
	struct rdm_rail *rail;
	bool any = false;

	RDM_EACH_RAIL(ep, rail) {
		while (take_event(rail))
			any = true;
	}
	return any;
}
