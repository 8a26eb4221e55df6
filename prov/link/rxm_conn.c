/* SPDX-License-Identifier: BSD-2-Clause */
#include "../fit/fit.h"
#include "dial.h"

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

atomic_size_t resil_rxm_rx_offset;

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
	return 0;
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
	return resil_fit_connected(ep, &reply.greeting,
				   (uint32_t) reply.rxm.conn_id);
}

static void open_send(struct resil_ep *ep)
{
	ep->rxm.open_sends++;
	ep->eq->open_sends++;
}

static void finish_send(struct resil_ep *ep)
{
	if (ep->rxm.open_sends) {
		ep->rxm.open_sends--;
		ep->eq->open_sends--;
	}
}

void resil_rxm_closing(struct resil_ep *ep)
{
	if (!ep->rxm.followed)
		return;
	ep->eq->open_sends -= ep->rxm.open_sends;
	LL_DELETE2(ep->rx_cq->conns[ep->rxm.index], ep, rxm.same_index);
}

void resil_rxm_sent(struct resil_ep *ep, const struct rxm_packet *packet)
{
	uint64_t place = packet->control & RXM_SEGMENT_MASK;
	bool segment = packet->type == RXM_SEGMENT;

	if (!ep->rxm.followed)
		return;

	ep->eq->send_steps++;
	if (packet->type == RXM_RNDV_REQUEST ||
	    (segment && place == RXM_SEGMENT_FIRST))
		open_send(ep);
	else if (packet->type == RXM_RNDV_WRITE_DONE ||
		 (segment && place == RXM_SEGMENT_LAST))
		finish_send(ep);
}

void resil_rxm_arrived(struct resil_cq *cq, struct rxm_packet *packet)
{
	struct resil_ep *ep;

	/* rxm would register memory for it, and never release that. */
	if (packet->type == RXM_RNDV_REQUEST && cq->closing)
		resil_rxm_void_packet(packet);

	if (packet->type != RXM_RNDV_READ_DONE ||
	    packet->conn_index >= cq->conn_count)
		return;

	LL_FOREACH2(cq->conns[packet->conn_index], ep, rxm.same_index) {
		if (ep->rxm.open_sends) {
			ep->eq->send_steps++;
			finish_send(ep);
			return;
		}
	}
}
