/* SPDX-License-Identifier: BSD-2-Clause */
#include "../fit/fit.h"
#include "dial.h"
#include "loss.h"
#include "xfer.h"

/* Far above any job, and low enough to refuse a wild index. */
#define MOST_CONNECTIONS (1U << 24)

/* A plain rxm ignores what follows its own data. */
struct request {
	struct rxm_connect_data rxm;
	struct resil_fit_greeting greeting;
};

struct reply {
	struct rxm_accept_data rxm;
	struct resil_fit_greeting greeting;
};

atomic_size_t resil_rxm_rx_offset, resil_rxm_tx_offset;

/* rxm does not pass a request's data on to the endpoint that accepts it. */
static _Thread_local struct request last_request;

static bool is_known(const struct rxm_connect_data *data)
{
	return data->version == RXM_CM_VERSION &&
	       data->ctrl_version == RXM_CTRL_VERSION &&
	       data->op_version == RXM_OP_VERSION;
}

/* Both ends have the same versions, or rxm would not have connected them. */
static bool can_follow(const struct resil_ep *ep,
		       const struct rxm_connect_data *data)
{
	static atomic_flag told = ATOMIC_FLAG_INIT;

	if (!is_known(data) && !atomic_flag_test_and_set(&told))
		resil_report(
			RESIL_RXM_UNKNOWN,
			"rxm speaks protocol %u.%u.%u; resil knows %u.%u.%u",
			data->version, data->ctrl_version, data->op_version,
			RXM_CM_VERSION, RXM_CTRL_VERSION, RXM_OP_VERSION);
	return is_known(data) && ep->domain->framed && ep->rx_cq;
}

static int grow_table(struct resil_cq *cq, size_t index)
{
	size_t size = RESIL_MAX(2 * cq->conn_count, index + 1);
	struct resil_ep **conns = realloc(cq->conns, size * sizeof(void *));

	if (!conns)
		return -FI_ENOMEM;
	memset(conns + cq->conn_count, 0,
	       (size - cq->conn_count) * sizeof(void *));
	cq->conns = conns;
	cq->conn_count = size;
	return 0;
}

static int follow(struct resil_ep *ep, uint64_t conn_id)
{
	uint32_t index = (uint32_t) conn_id;
	struct resil_cq *cq = ep->rx_cq;

	if (index >= MOST_CONNECTIONS ||
	    (index >= cq->conn_count && grow_table(cq, index)))
		return -FI_ENOMEM;

	/* Both ends of a connection to oneself have one index. */
	LL_APPEND2(cq->conns[index], ep, rxm.same_index);
	ep->rxm.index = index;
	ep->rxm.followed = true;
	cq->eq = ep->eq;
	ep->eq->cq = cq;
	return 0;
}

/* Without memory, a peer that restarts is noticed only as rxm notices it. */
static void know_by_peer(struct resil_ep *ep, uint64_t peers_conn_id)
{
	ep->rxm.peer_pid = (uint32_t) (peers_conn_id >> 32);
	if (ep->rxm.followed)
		HASH_ADD(hh, ep->eq->by_peer, peer, sizeof(ep->peer), ep);
}

/* What the event lacks is left zero. */
static void read_cm_data(const struct resil_eq_event *event, void *data,
			 size_t size)
{
	const struct fi_eq_cm_entry *entry = (const void *) event->data;

	memset(data, 0, size);
	memcpy(data, entry->data, RESIL_MIN(size, event->len - sizeof(*entry)));
}

void resil_rxm_event_read(const struct resil_eq_event *event)
{
	if (event->owner && event->type == FI_CONNREQ)
		read_cm_data(event, &last_request, sizeof(last_request));
}

int resil_rxm_connect(struct resil_ep *ep, const void *addr, const void *param,
		      size_t len)
{
	struct request request = {0};
	int ret = 0;

	if (len)
		memcpy(&request.rxm, param,
		       RESIL_MIN(len, sizeof(request.rxm)));
	if (can_follow(ep, &request.rxm) && len == sizeof(request.rxm))
		ret = follow(ep, request.rxm.conn_id);
	if (!ret)
		ret = resil_fit_connecting(ep, &request.greeting);
	if (ret < 0)
		return ret;
	return resil_dial_connect(ep, addr, ret ? &request : param,
				  len + (size_t) ret);
}

int resil_rxm_accept(struct resil_ep *ep, const void *param, size_t len)
{
	struct reply reply;
	int ret = 0;

	/* From now on the peer goes by the address that it listens on. */
	if (is_known(&last_request.rxm))
		resil_addr_set_port(&ep->peer, last_request.rxm.listen_port);

	if (can_follow(ep, &last_request.rxm) && len == sizeof(reply.rxm)) {
		memcpy(&reply.rxm, param, len);
		ret = follow(ep, reply.rxm.conn_id);
	}
	if (!ret)
		know_by_peer(ep, last_request.rxm.conn_id);
	if (!ret)
		ret = resil_fit_accepting(ep, &last_request.greeting,
					  (uint32_t) last_request.rxm.conn_id,
					  &reply.greeting);
	if (ret < 0)
		return ret;
	return fi_accept(ep->lower, ret ? &reply : param, len + (size_t) ret);
}

int resil_rxm_connected(struct resil_ep *ep, const struct resil_eq_event *event)
{
	struct reply reply;

	read_cm_data(event, &reply, sizeof(reply));
	know_by_peer(ep, reply.rxm.conn_id);
	return resil_fit_connected(ep, &reply.greeting,
				   (uint32_t) reply.rxm.conn_id);
}

bool resil_rxm_request_waits(struct resil_eq *eq, struct resil_eq_event *event)
{
	const struct fi_info *info =
		((struct fi_eq_cm_entry *) event->data)->info;
	struct resil_ep *old = NULL;
	struct request request;
	struct resil_addr peer;

	read_cm_data(event, &request, sizeof(request));
	if (!is_known(&request.rxm) ||
	    resil_addr_set(&peer, info->addr_format, info->dest_addr,
			   info->dest_addrlen))
		return false;
	resil_addr_set_port(&peer, request.rxm.listen_port);
	HASH_FIND(hh, eq->by_peer, &peer, sizeof(peer), old);

	/* The same process's request has crossed ours, and rxm rejects it. */
	if (!old ||
	    (!old->loss && old->rxm.peer_pid == request.rxm.conn_id >> 32))
		return false;
	return resil_wind_down_holds(old, event);
}

void resil_rxm_make_newcomer(const struct resil_ep *ep,
			     struct resil_eq_event *request)
{
	unsigned char *data = ((struct fi_eq_cm_entry *) request->data)->data;
	struct rxm_connect_data rxm;

	memcpy(&rxm, data, sizeof(rxm));
	if (rxm.conn_id >> 32 == ep->rxm.peer_pid)
		rxm.conn_id ^= UINT64_C(1) << 62;
	memcpy(data, &rxm, sizeof(rxm));
}

void resil_rxm_fail_all(struct resil_ep *ep)
{
	resil_rxm_fail_requests(ep);
	resil_rxm_end_segments(ep);
	resil_rxm_doom_offers(ep);
	ep->eq->open_sends -= ep->rxm.open_sends;
	ep->rxm.open_sends = 0;
}

void resil_rxm_closing(struct resil_ep *ep)
{
	if (!ep->rxm.followed)
		return;
	resil_wind_down_end(ep);
	resil_rxm_fail_all(ep);
	if (ep->hh.tbl)
		HASH_DELETE(hh, ep->eq->by_peer, ep);
	LL_DELETE2(ep->rx_cq->conns[ep->rxm.index], ep, rxm.same_index);
}

void resil_rxm_free_retired(struct resil_cq *cq, bool all)
{
	struct resil_ep **link = &cq->retired, *ep;

	while ((ep = *link)) {
		if (!all && resil_rxm_has_doomed(ep, true)) {
			link = &ep->rxm.same_index;
			continue;
		}
		*link = ep->rxm.same_index;
		resil_loss_free(ep);
		free(ep);
	}
}

/*
 * Just after closing an endpoint, rxm empties its completion queue, and may
 * answer what it finds there on that endpoint.  It also posts a receive on the
 * endpoint that an offer came by, whenever that is matched.
 */
void resil_rxm_retire(struct resil_ep *ep)
{
	ep->state = RESIL_EP_DOWN;
	if (ep->rxm.followed)
		resil_rxm_take_dead_xfers(ep);
	else
		resil_ep_gate_xfers(ep);
	resil_rxm_free_retired(ep->rx_cq, false);
	LL_PREPEND2(ep->rx_cq->retired, ep, rxm.same_index);
}

struct resil_counters *resil_link_counters(struct resil_eq *eq)
{
	return &eq->counters;
}
