/* SPDX-License-Identifier: BSD-2-Clause */
/* Making connections: ours when the program first sends, and those that peers
 * ask for. */
#include <unistd.h>

#include "conn.h"
#include "resil_paths.h"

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
		.rx_size = ep->shared.lower ? ep->shared.count :
					      domain->shape.receives,
		.has_credits = conn->has_credits,
		.listen_port = rdm_addr_port(&ep->name),
		.eager_limit = (uint32_t) domain->shape.eager_limit,
		.has_soft_keys = domain->plan.has_budget,
		.instance = ep->instance,
		.hello = domain->hello,
	};

	return resil_cm_pack(&own, is_request, ep->cm_data_size, data);
}

static int start_connect(struct rdm_ep *ep, struct rdm_address *address)
{
	unsigned char data[RESIL_CM_SIZE_MAX];
	struct rdm_conn *conn;
	int ret = rdm_buffers_admit(ep);

	if (!ret)
		ret = resil_info_set_dest(ep->lower_info, &address->addr);
	if (ret)
		return ret;
	address->holds++;
	conn = rdm_conn_new(ep, address, RDM_CONNECTING, true);
	if (!conn)
		return -FI_ENOMEM;

	ret = rdm_conn_open_lower(conn, ep->lower_info);
	if (!ret)
		ret = fi_connect(conn->lower, address->addr.bytes, data,
				 pack_own_info(conn, true, data));
	if (ret) {
		rdm_conn_lose(conn, NULL);
		rdm_attend_to_connections(ep);
	}
	return ret;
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
		ret = start_connect(ep, address);
	if (ret && ret != -FI_EAGAIN)
		return ret;
	/* A program may do nothing but try again. */
	rdm_progress(ep);
	*conn = rdm_ready_conn(ep, peer);
	return *conn ? 0 : -FI_EAGAIN;
}

static void send_hello(struct rdm_conn *conn)
{
	struct rdm_op *op = rdm_control_new(conn, RESIL_PKT_HELLO, 0);

	if (!op)
		return;
	memcpy(rdm_op_make_payload(op, sizeof(struct resil_hello)),
	       &conn->ep->domain->hello, sizeof(struct resil_hello));
	rdm_reply(op, rdm_post_control);
}

static void report_unknown(const struct resil_addr *from, const char *fault)
{
	RESIL_TEXT(peer, 160);

	resil_text_addr(&peer, from);
	resil_report(RESIL_RXM_UNKNOWN, "cannot talk to %s: %s", peer.buf,
		     fault);
}

static void take_connected(struct rdm_conn *conn, const void *data, size_t len)
{
	struct rdm_domain *domain = conn->ep->domain;
	const char *fault = NULL;

	if (conn->state >= RDM_CONNECTED)
		return;
	if (conn->state == RDM_CONNECTING)
		fault = resil_cm_unpack(data, len, false, &conn->peer);
	if (fault) {
		report_unknown(&conn->address->addr, fault);
		conn->address->owed_error = -FI_ECONNREFUSED;
		rdm_conn_break(conn, NULL);
		return;
	}

	conn->is_heard = true;
	rdm_conn_enter(conn, RDM_CONNECTED);
	if (conn->has_credits && conn->peer.has_credits &&
	    domain->flow_ctrl->enable(conn->lower, conn->receives.wanted / 2))
		rdm_conn_break(conn, "its credits cannot be set up");
	if (!conn->peer.is_resil)
		rdm_mrs_note_plain_peer(domain);
	else if (conn->ep->cm_data_size < RESIL_CM_SIZE_MAX)
		send_hello(conn);
	/* For replies to packets that have come before this event. */
	rdm_conn_block(conn);
}

static void reject(struct rdm_ep *ep, const struct fi_info *request,
		   enum resil_reject_reason reason)
{
	uint8_t data[] = {RESIL_CM_VERSION, (uint8_t) reason};

	(void) fi_reject(ep->pep, request->handle, data, sizeof(data));
}

/* Of two requests that cross, the higher end's stands.  0 for a request from
 * ourselves. */
static int compare_with_own(const struct rdm_ep *ep,
			    const struct resil_addr *addr,
			    const struct resil_cm_info *peer)
{
	const struct resil_addr *own = &ep->name;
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
	if (old->state != RDM_CONNECTING && old->peer.pid == peer->pid &&
	    old->peer.instance == peer->instance)
		return DUPLICATE;
	rdm_conn_lose(old, old->state == RDM_CONNECTING ?
				   NULL :
				   "it has started anew");
	/* What the old one has delivered comes first. */
	rdm_conns_reap(ep);
	return ACCEPT;
}

static void accept_request(struct rdm_ep *ep, struct fi_info *request,
			   struct rdm_address *address,
			   const struct resil_cm_info *peer, bool is_mapped)
{
	struct rdm_conn *conn =
		rdm_conn_new(ep, address, RDM_ACCEPTING, is_mapped);
	unsigned char data[RESIL_CM_SIZE_MAX];
	int ret;

	if (!conn) {
		reject(ep, request, RESIL_REJECT_REFUSED);
		return;
	}
	conn->peer = *peer;
	request->tx_attr->size = ep->lower_info->tx_attr->size;
	request->rx_attr->size = ep->lower_info->rx_attr->size;
	request->ep_attr->rx_ctx_cnt = ep->lower_info->ep_attr->rx_ctx_cnt;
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

	if (ep->is_closing || !request->dest_addr ||
	    resil_addr_set(&addr, FI_SOCKADDR, request->dest_addr, 0))
		return NULL;
	if (fault) {
		/* That mismatch has had its message. */
		if (!resil_paths_is_own_data(event->entry.data, len))
			report_unknown(&addr, fault);
		return NULL;
	}
	rdm_addr_set_port(&addr, peer->listen_port);
	if (!can_talk_to(ep, &addr, peer) || rdm_buffers_admit(ep))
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
		accept_request(ep, request, address, &peer, verdict == ACCEPT);
	} else {
		reject(ep, request,
		       address ? RESIL_REJECT_ALREADY : RESIL_REJECT_REFUSED);
		if (address)
			rdm_address_put(address);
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

static bool take_event(struct rdm_ep *ep)
{
	struct fi_eq_err_entry error = {0};
	union cm_event event;
	uint32_t type;
	ssize_t ret = fi_eq_read(ep->eq, &type, &event, sizeof(event), 0);

	if (ret == -FI_EAVAIL && fi_eq_readerr(ep->eq, &error, 0) > 0) {
		take_end(error.fid);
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
