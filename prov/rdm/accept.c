/* SPDX-License-Identifier: BSD-2-Clause */
/* Requests for a connection: who calls, and whether to accept. */
#include "cm.h"
#include "move.h"
#include "watch.h"

/* Beside those of enum resil_reject_reason. */
#define REJECT_MISMATCH (-1)

static void reject(struct rdm_rail *rail, const struct fi_info *request,
		   int reason)
{
	uint8_t data[] = {RESIL_CM_VERSION, (uint8_t) reason};

	if (reason == REJECT_MISMATCH)
		(void) fi_reject(rail->pep, request->handle, RESIL_CM_MISMATCH,
				 sizeof(RESIL_CM_MISMATCH));
	else
		(void) fi_reject(rail->pep, request->handle, data,
				 sizeof(data));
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

/* With failover a caller goes on to another route, if it gets no answer. */
static bool is_repeated(const struct rdm_conn *old,
			const struct resil_cm_info *peer)
{
	if (old->remote.instance != peer->instance)
		return false;
	if (!old->move)
		return old->remote.pid == peer->pid;
	return !old->is_held_back ||
	       (int8_t) (peer->attempt - old->remote.attempt) <= 0;
}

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
	if (old->state != RDM_CONNECTING && is_repeated(old, peer))
		return DUPLICATE;
	old->has_crossed = old->state == RDM_CONNECTING;
	rdm_conn_lose(old, old->state == RDM_CONNECTING ?
				   NULL :
				   "it has started anew");
	return ACCEPT;
}

/* A request for a first connection, as far as it has been read. */
struct caller {
	struct resil_cm_info info;
	/* The address that it goes by, and the rail that it calls from. */
	struct resil_addr addr;
	uint8_t rail;
};

/* Returns the reason for a reject, or 0. */
static int accept_request(struct rdm_rail *rail, struct fi_info *request,
			  struct rdm_address *address,
			  const struct caller *caller, bool is_mapped)
{
	struct rdm_conn *conn =
		rdm_conn_new(rail, address, RDM_ACCEPTING, is_mapped);
	unsigned char data[RESIL_CM_SIZE_MAX];
	struct resil_cm_info own;
	int ret;

	if (!conn)
		return RESIL_REJECT_REFUSED;
	conn->remote = caller->info;
	conn->peers_rail = caller->rail;
	rdm_loss_identify(conn);
	ret = rdm_cm_begin_failover(conn);
	if (!ret)
		ret = rdm_conn_open_for(conn, request);
	own = rdm_cm_own_info(conn, false);
	if (!ret)
		ret = fi_accept(
			conn->lower, data,
			resil_cm_pack(&own, false, rail->cm_data_size, data));
	if (!ret && rdm_cm_joins_first_rails(conn))
		resil_msg_name_peer(conn->lower, &address->addr);
	if (ret)
		rdm_conn_lose(conn, NULL);
	/* Once an endpoint has the request, closing that turns it down. */
	return conn->lower ? 0 : RESIL_REJECT_REFUSED;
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

/* Returns the reason for a reject, or 0. */
static int identify(const struct rdm_ep *ep, const union rdm_cm_event *event,
		    size_t len, struct caller *caller)
{
	const struct rdm_shape *shape = &ep->domain->shape;
	const struct fi_info *request = event->entry.info;
	const char *fault =
		resil_cm_unpack(event->entry.data, len, true, &caller->info);
	bool is_other_version = resil_cm_is_mismatch(event->entry.data, len);

	if (!request->dest_addr ||
	    resil_addr_set(&caller->addr, FI_SOCKADDR, request->dest_addr, 0))
		return RESIL_REJECT_REFUSED;
	if (fault && !is_other_version) {
		rdm_cm_report_unknown(&caller->addr, fault);
		return RESIL_REJECT_REFUSED;
	}
	if (is_other_version ||
	    (shape->needs_failover && !caller->info.fails_over) ||
	    (caller->info.needs_failover && !shape->fails_over)) {
		rdm_cm_report_mismatch(
			"turned away", caller->addr,
			shape->fails_over ?
				RDM_HAS_NO_FAILOVER :
				"has failover on, and this process has it off");
		return REJECT_MISMATCH;
	}
	rdm_addr_set_port(&caller->addr, caller->info.listen_port);
	return 0;
}

/* Returns the reason for a reject, or 0. */
static int take_caller(struct rdm_rail *rail, struct fi_info *request,
		       const struct caller *caller)
{
	struct rdm_ep *ep = rail->ep;
	struct rdm_address *address;
	enum verdict verdict;

	if (ep->is_closing)
		return caller->info.answers_probes ? RESIL_REJECT_CLOSING :
						     RESIL_REJECT_REFUSED;
	if (!can_talk_to(ep, &caller->addr, &caller->info) ||
	    rdm_buffers_admit(rail) ||
	    !(address = rdm_address_get(ep->av, &caller->addr)))
		return RESIL_REJECT_REFUSED;
	verdict = judge_request(ep, address, &caller->info);
	if (verdict == DUPLICATE) {
		resil_msg_note_caller(rail->port->lower_fabric, &address->addr);
		rdm_address_put(address);
		return RESIL_REJECT_ALREADY;
	}
	/* What an old connection has delivered comes first. */
	rdm_conns_reap(ep);
	return accept_request(rail, request, address, caller,
			      verdict == ACCEPT);
}

void rdm_cm_take_request(struct rdm_rail *rail, const union rdm_cm_event *event,
			 size_t len)
{
	struct fi_info *request = event->entry.info;
	struct caller caller = {0};
	struct resil_rail_data data;
	int reason = 0;

	if (!resil_rail_data_read(event->entry.data, len, &data)) {
		reason = rdm_rail_number(rail) ?
				 RESIL_REJECT_STRANGER :
				 identify(rail->ep, event, len, &caller);
	} else if (data.purpose != RESIL_RAIL_FIRST) {
		reason = rdm_resume_take_request(rail, request, &data);
	} else if (rdm_route_read_first(rail->ep, &data, &caller.info,
					&caller.addr)) {
		caller.rail = data.rail;
	} else {
		reason = RESIL_REJECT_STRANGER;
	}
	if (!reason && caller.addr.len)
		reason = take_caller(rail, request, &caller);
	if (reason)
		reject(rail, request, reason);
	resil_freeinfo(request);
}
