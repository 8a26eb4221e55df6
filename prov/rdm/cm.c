/* SPDX-License-Identifier: BSD-2-Clause */
/* Making connections: ours when the program first sends, and those that peers
 * ask for. */
#include <unistd.h>

#include "watch.h"

/* The event is made before the peer can send, so it is there or about to be. */
#define ANSWER_WAIT (2 * RESIL_SEC)

union cm_event {
	struct fi_eq_cm_entry entry;
	char room[sizeof(struct fi_eq_cm_entry) + RESIL_CM_SIZE_MAX];
};

static size_t pack_own_info(const struct rdm_conn *conn, bool is_request,
			    unsigned char data[RESIL_CM_SIZE_MAX])
{
	const struct rdm_ep *ep = conn->ep;
	const struct rdm_domain *domain = ep->domain;
	struct resil_cm_info own = {
		.index = conn->index,
		.pid = (uint32_t) getpid(),
		.rx_size = ep->rails->shared.lower ? ep->rails->shared.count :
						     domain->ports->receives,
		.has_credits = conn->has_credits,
		.listen_port = rdm_addr_port(&ep->rails->name),
		.eager_limit = (uint32_t) domain->shape.eager_limit,
		.has_soft_keys = domain->plan.has_budget,
		.answers_probes = true,
		.is_contact = is_request && !conn->is_urgent,
		.instance = ep->instance,
		.hello = &domain->hello,
	};

	return resil_cm_pack(&own, is_request, ep->rails->cm_data_size, data);
}

static int start_connect(struct rdm_ep *ep, struct rdm_address *address,
			 struct fi_info *info)
{
	unsigned char data[RESIL_CM_SIZE_MAX];
	struct rdm_conn *conn;
	int ret;

	/* The last connection may have more to deliver and to fail. */
	if (!resil_list_is_empty(&ep->lost))
		rdm_attend_to_connections(ep);
	ret = rdm_buffers_admit(ep->rails);
	if (!ret)
		ret = resil_info_set_dest(info, &address->addr);
	if (ret)
		return ret;
	address->holds++;
	conn = rdm_conn_new(ep->rails, address, RDM_CONNECTING, true);
	if (!conn)
		return -FI_ENOMEM;

	conn->owes_hello = info != ep->rails->lower_info;
	rdm_conn_set_urgent(conn, info == ep->rails->lower_info);
	ret = rdm_conn_open_lower(conn, info);
	if (!ret)
		ret = fi_connect(conn->lower, address->addr.bytes, data,
				 pack_own_info(conn, true, data));
	if (ret) {
		rdm_conn_lose(conn, NULL);
		rdm_attend_to_connections(ep);
	}
	return ret;
}

int rdm_contact(struct rdm_ep *ep, struct rdm_address *address)
{
	if (!ep->rails->contact_info)
		ep->rails->contact_info = resil_dupinfo(ep->rails->lower_info);
	if (!ep->rails->contact_info)
		return -FI_ENOMEM;
	return start_connect(ep, address, ep->rails->contact_info);
}

void rdm_contact_forget(struct rdm_ep *ep, const struct rdm_address *address)
{
	if (ep->rails->contact_info)
		resil_msg_forget_attempts(ep->domain->ports->lower_fabric,
					  ep->rails->contact_info,
					  address ? &address->addr : NULL);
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

static int pay_error(struct rdm_address *address)
{
	int ret = address->owed_error;
	struct rdm_conn *conn;

	address->owed_error = 0;
	for (conn = address->conns; conn; conn = conn->next_of_address)
		rdm_conn_update_ready(conn);
	return ret;
}

int rdm_conn_get(struct rdm_ep *ep, fi_addr_t peer, struct rdm_conn **conn)
{
	struct rdm_address *address = rdm_address_at(ep->av, peer);
	int ret = 0;

	*conn = rdm_ready_conn(ep, peer);
	if (*conn)
		return 0;
	if (!ep->is_enabled)
		return -FI_EOPBADSTATE;
	if (!address)
		return -FI_EINVAL;
	if (address->owed_error)
		return pay_error(address);
	if (!rdm_conn_to(ep, address))
		ret = start_connect(ep, address, ep->rails->lower_info);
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

static void report_unknown(const struct resil_addr *from, const char *fault)
{
	RESIL_TEXT(text, 400);
	RESIL_TEXT(peer, 160);

	resil_text_addr(&peer, from);
	resil_text_add(&text, "cannot talk to %s: %s", peer.buf, fault);
	(void) resil_report_event(&(struct resil_event){
		RESIL_RXM_UNKNOWN, text.buf, NULL, peer.buf});
}

static void take_connected(struct rdm_conn *conn, const void *data, size_t len)
{
	struct rdm_domain *domain = conn->ep->domain;
	const char *fault = NULL;
	uint64_t sent;

	if (conn->state >= RDM_CONNECTED)
		return;
	if (conn->state == RDM_CONNECTING)
		fault = resil_cm_unpack(data, len, false, &conn->remote);
	if (fault) {
		report_unknown(&conn->address->addr, fault);
		conn->address->owed_error = -FI_ECONNREFUSED;
		rdm_conn_break(conn, NULL);
		return;
	}

	if (conn->is_ours)
		rdm_loss_identify(conn);
	conn->is_heard = true;
	rdm_conn_enter(conn, RDM_CONNECTED);
	rdm_loss_end(conn);
	resil_msg_report_connected(conn->lower);
	sent = conn->peer->sent;
	if (conn->has_credits && conn->remote.has_credits &&
	    domain->ports->flow_ctrl->enable(conn->lower,
					     conn->receives.wanted / 2))
		rdm_conn_break(conn, "its credits cannot be set up");
	if (!conn->remote.is_resil)
		rdm_mrs_note_plain_peer(domain);
	else if (conn->ep->rails->cm_data_size < RESIL_CM_SIZE_MAX || sent)
		rdm_send_hello(conn, sent);
	/* For replies to packets that have come before this event. */
	rdm_conn_block(conn);
}

static void reject(struct rdm_ep *ep, const struct fi_info *request,
		   enum resil_reject_reason reason)
{
	uint8_t data[] = {RESIL_CM_VERSION, (uint8_t) reason};

	(void) fi_reject(ep->rails->pep, request->handle, data, sizeof(data));
}

/* Of two requests that cross, the higher end's stands.  0 for a request from
 * ourselves. */
static int compare_with_own(const struct rdm_ep *ep,
			    const struct resil_addr *addr,
			    const struct resil_cm_info *peer)
{
	const struct resil_addr *own = &ep->rails->name;
	int order = 0;

	/*
	 * Our name may be a wildcard, or differ from what the peer sees of it.
	 */
	if (peer->is_resil)
		return (peer->instance > ep->instance) -
		       (peer->instance < ep->instance);
	if (addr->sa.sa_family == AF_INET)
		order = memcmp(&addr->sin.sin_addr, &own->sin.sin_addr,
			       sizeof(own->sin.sin_addr));
	else if (addr->sa.sa_family == AF_INET6)
		order = memcmp(&addr->sin6.sin6_addr, &own->sin6.sin6_addr,
			       sizeof(own->sin6.sin6_addr));
	return order ? order : rdm_addr_port(addr) - rdm_addr_port(own);
}

enum verdict {
	ACCEPT,
	/* As the other end of our own request. */
	ACCEPT_OWN,
	DUPLICATE,
};

static enum verdict judge_request(struct rdm_ep *ep,
				  struct rdm_address *address,
				  const struct resil_cm_info *peer)
{
	struct rdm_conn *old = rdm_conn_to(ep, address);
	int order = compare_with_own(ep, &address->addr, peer);

	if (peer->is_resil && !order)
		return ACCEPT_OWN;
	if (!old)
		return ACCEPT;
	if (old->state == RDM_CONNECTING && order <= 0)
		return order ? DUPLICATE : ACCEPT_OWN;
	if (old->state != RDM_CONNECTING && old->remote.pid == peer->pid &&
	    old->remote.instance == peer->instance)
		return DUPLICATE;
	old->has_crossed = old->state == RDM_CONNECTING;
	rdm_conn_lose(old, old->state == RDM_CONNECTING ?
				   NULL :
				   "it has started anew");
	return ACCEPT;
}

static void accept_request(struct rdm_ep *ep, struct fi_info *request,
			   struct rdm_address *address,
			   const struct resil_cm_info *peer, bool is_mapped)
{
	struct rdm_conn *conn =
		rdm_conn_new(ep->rails, address, RDM_ACCEPTING, is_mapped);
	unsigned char data[RESIL_CM_SIZE_MAX];
	int ret;

	if (!conn) {
		reject(ep, request, RESIL_REJECT_REFUSED);
		return;
	}
	conn->remote = *peer;
	rdm_loss_identify(conn);
	request->tx_attr->size = ep->rails->lower_info->tx_attr->size;
	request->rx_attr->size = ep->rails->lower_info->rx_attr->size;
	request->ep_attr->rx_ctx_cnt =
		ep->rails->lower_info->ep_attr->rx_ctx_cnt;
	ret = rdm_conn_open_lower(conn, request);
	if (!ret)
		ret = fi_accept(conn->lower, data,
				pack_own_info(conn, false, data));
	if (!ret) {
		resil_msg_name_peer(conn->lower, &address->addr);
		return;
	}
	/* Once an endpoint has the request, closing that turns it down. */
	if (!conn->lower)
		reject(ep, request, RESIL_REJECT_REFUSED);
	rdm_conn_lose(conn, NULL);
}

static bool can_talk_to(const struct rdm_ep *ep, const struct resil_addr *addr,
			const struct resil_cm_info *peer)
{
	RESIL_TEXT(text, 400);
	RESIL_TEXT(name, 160);

	if (peer->eager_limit == ep->domain->shape.eager_limit)
		return true;
	resil_text_addr(&name, addr);
	resil_text_add(
		&text,
		"turned away %s: its FI_OFI_RXM_BUFFER_SIZE or "
		"FI_OFI_RXM_EAGER_LIMIT is %u, and this process's is %zu",
		name.buf, peer->eager_limit, ep->domain->shape.eager_limit);
	(void) resil_report_event(&(struct resil_event){
		RESIL_PEER_INCOMPATIBLE, text.buf,
		"give all ranks the same values", name.buf});
	return false;
}

/* NULL if the request is to be refused. */
static struct rdm_address *identify(struct rdm_ep *ep,
				    const union cm_event *event, size_t len,
				    struct resil_cm_info *peer)
{
	const struct fi_info *request = event->entry.info;
	const char *fault = resil_cm_unpack(event->entry.data, len, true, peer);
	struct resil_addr addr;

	if (!request->dest_addr ||
	    resil_addr_set(&addr, FI_SOCKADDR, request->dest_addr, 0))
		return NULL;
	if (fault) {
		/* That mismatch has had its message. */
		if (!resil_cm_is_mismatch(event->entry.data, len))
			report_unknown(&addr, fault);
		return NULL;
	}
	rdm_addr_set_port(&addr, peer->listen_port);
	if (ep->is_closing || !can_talk_to(ep, &addr, peer) ||
	    rdm_buffers_admit(ep->rails))
		return NULL;
	return rdm_address_get(ep->av, &addr);
}

static void take_request(struct rdm_ep *ep, const union cm_event *event,
			 size_t len)
{
	struct fi_info *request = event->entry.info;
	struct resil_cm_info peer;
	struct rdm_address *address = identify(ep, event, len, &peer);
	enum verdict verdict =
		address ? judge_request(ep, address, &peer) : DUPLICATE;

	if (verdict != DUPLICATE) {
		/* What an old connection has delivered comes first. */
		rdm_conns_reap(ep);
		accept_request(ep, request, address, &peer, verdict == ACCEPT);
	} else if (address) {
		reject(ep, request, RESIL_REJECT_ALREADY);
		rdm_address_put(address);
	} else {
		reject(ep, request,
		       ep->is_closing && peer.answers_probes ?
			       RESIL_REJECT_CLOSING :
			       RESIL_REJECT_REFUSED);
	}
	resil_freeinfo(request);
}

/* The layer below has counted a failed attempt, and has its reason for the
 * message. */
static void take_end(struct fid *fid)
{
	if (fid && fid->fclass == FI_CLASS_EP)
		rdm_conn_lose(fid->context, NULL);
}

static void take_error(const struct fi_eq_err_entry *error)
{
	const uint8_t *data = error->err_data;
	struct rdm_conn *conn;

	if (!error->fid || error->fid->fclass != FI_CLASS_EP)
		return;
	conn = error->fid->context;
	conn->is_refused = error->err == FI_ECONNREFUSED;
	if (conn->state == RDM_CONNECTING && error->err == FI_ECONNREFUSED &&
	    data && error->err_data_size >= 2 && data[0] == RESIL_CM_VERSION) {
		conn->is_rejected = true;
		conn->said_goodbye = data[1] == RESIL_REJECT_CLOSING;
	}
	rdm_conn_lose(conn, NULL);
}

static bool take_event(struct rdm_ep *ep)
{
	struct fi_eq_err_entry error = {0};
	union cm_event event;
	uint32_t type;
	ssize_t ret =
		fi_eq_read(ep->rails->eq, &type, &event, sizeof(event), 0);

	if (ret == -FI_EAVAIL && fi_eq_readerr(ep->rails->eq, &error, 0) > 0) {
		take_error(&error);
		return true;
	}
	if (ret < (ssize_t) sizeof(event.entry))
		return false;
	if (type == FI_CONNREQ)
		take_request(ep, &event, (size_t) ret - sizeof(event.entry));
	else if (type == FI_CONNECTED)
		take_connected(event.entry.fid->context, event.entry.data,
			       (size_t) ret - sizeof(event.entry));
	else if (type == FI_SHUTDOWN)
		take_end(event.entry.fid);
	return true;
}

/* Takes no other event: a request may close connections, and this is in the
 * middle of a batch. */
void rdm_await_answer(struct rdm_conn *conn)
{
	uint64_t end = resil_now() + ANSWER_WAIT;
	union cm_event event;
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
	bool any = false;

	while (take_event(ep))
		any = true;
	return any;
}
