/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A request to a busy process and one to a dead host look alike: nothing comes
 * back.  But a live host's kernel refuses at once a request for a port where
 * nobody listens.  So a knock on such a port tells the two apart.
 */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <infiniband/ib.h>
#include <pthread.h>
#include <rdma/rdma_cma.h>
#include <stdlib.h>
#include <string.h>

#include "probe.h"
#include "resil_backoff.h"

/* Privileged and, as tcpmux, out of use. */
#define KNOCK_PORT 1
#define STEP_MS	   ((int) (RESIL_ANSWER_TIME / RESIL_MSEC))

struct resil_probe {
	struct rdma_cm_id *id;
	struct ibv_cq *cq;
	bool has_news;
	enum rdma_cm_event_type event;
	int status;
};

/* One channel serves all probes, and is open only while there are some. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct rdma_event_channel *channel;
static size_t users;

/* Hold the lock for both. */
static void channel_put(void)
{
	if (!--users) {
		rdma_destroy_event_channel(channel);
		channel = NULL;
	}
}

static int channel_get(void)
{
	int ret;

	if (users++)
		return 0;

	channel = rdma_create_event_channel();
	if (!channel) {
		users = 0;
		return -errno;
	}
	ret = fcntl(channel->fd, F_SETFL, O_NONBLOCK) ? -errno : 0;
	if (ret)
		channel_put();
	return ret;
}

void resil_verbs_probe_free(struct resil_probe *probe)
{
	pthread_mutex_lock(&lock);
	if (probe->id->qp)
		rdma_destroy_qp(probe->id);
	if (probe->cq)
		(void) ibv_destroy_cq(probe->cq);
	(void) rdma_destroy_id(probe->id);
	channel_put();
	pthread_mutex_unlock(&lock);
	free(probe);
}

static int probe_open(struct resil_probe *probe, enum rdma_port_space space)
{
	int ret;

	pthread_mutex_lock(&lock);
	ret = channel_get();
	if (!ret && rdma_create_id(channel, &probe->id, probe, space)) {
		ret = -errno;
		channel_put();
	}
	pthread_mutex_unlock(&lock);
	return ret;
}

/* An InfiniBand address has its port in the low bits of the service id. */
static void set_port(struct resil_addr *addr, uint16_t port)
{
	struct sockaddr_ib ib;

	resil_addr_set_port(addr, port);
	if (!addr->is_sockaddr || addr->sa.sa_family != AF_IB)
		return;
	memcpy(&ib, addr->bytes, sizeof(ib));
	ib.sib_sid = htobe64(RDMA_IB_PS_IB | port);
	ib.sib_sid_mask = htobe64(RDMA_IB_IP_PS_MASK | RDMA_IB_IP_PORT_MASK);
	memcpy(addr->bytes, &ib, sizeof(ib));
}

static int probe_start(struct resil_probe **out, struct resil_route route)
{
	struct resil_probe *probe = calloc(1, sizeof(*probe));
	int ret;

	if (!probe)
		return -FI_ENOMEM;
	ret = probe_open(probe, resil_addr_is_ip(&route.dest) ? RDMA_PS_TCP :
								RDMA_PS_IB);
	if (ret) {
		free(probe);
		return ret;
	}

	set_port(&route.source, 0);
	set_port(&route.dest, KNOCK_PORT);
	if (rdma_resolve_addr(probe->id,
			      route.source.len ? &route.source.sa : NULL,
			      &route.dest.sa, STEP_MS)) {
		ret = -errno;
		resil_verbs_probe_free(probe);
		return ret;
	}
	*out = probe;
	return 0;
}

/* Hands every waiting event to its probe, and takes this probe's. */
static bool take_news(struct resil_probe *probe, struct resil_probe *news)
{
	struct rdma_cm_event *event;
	struct resil_probe *owner;

	pthread_mutex_lock(&lock);
	while (!rdma_get_cm_event(channel, &event)) {
		owner = event->id->context;
		owner->has_news = true;
		owner->event = event->event;
		owner->status = event->status;
		(void) rdma_ack_cm_event(event);
	}
	*news = *probe;
	probe->has_news = false;
	pthread_mutex_unlock(&lock);
	return news->has_news;
}

int resil_verbs_resolve(struct resil_probe **probe,
			const struct resil_route *route)
{
	struct resil_probe news;
	int ret;

	if (FI_VERSION_GE(fi_version(), RESIL_VERBS_ASYNC_RESOLVE) ||
	    !resil_addr_is_ip(&route->dest))
		return 0;

	ret = *probe ? 0 : probe_start(probe, *route);
	if (!*probe)
		return ret;
	if (!take_news(*probe, &news))
		return -FI_EAGAIN;

	resil_verbs_probe_free(*probe);
	*probe = NULL;
	if (news.event == RDMA_CM_EVENT_ADDR_RESOLVED)
		return 0;
	return news.status < 0 && news.status != -EAGAIN ? news.status :
							   -FI_ETIMEDOUT;
}

/*
 * The peer's kernel ends any connection that has the queue pair number of a new
 * request, and iWARP looks the number up here.  So it must be one that we own.
 */
static int make_queue_pair(struct resil_probe *probe)
{
	struct ibv_qp_init_attr attr = {
		.cap = {1, 1, 1, 1},
		.qp_type = IBV_QPT_RC,
	};

	probe->cq = ibv_create_cq(probe->id->verbs, 2, NULL, NULL, 0);
	attr.send_cq = attr.recv_cq = probe->cq;
	return probe->cq ? rdma_create_qp(probe->id, NULL, &attr) : -1;
}

static enum resil_pulse end_probe(struct resil_wire *wire,
				  enum resil_pulse result)
{
	resil_verbs_probe_free(wire->probe);
	wire->probe = NULL;
	return result;
}

enum resil_pulse resil_verbs_pulse(struct resil_wire *wire,
				   struct fid_ep *lower,
				   const struct resil_route *route)
{
	struct rdma_conn_param param = {0};
	struct resil_probe news;
	int failed;

	if (!route->dest.is_sockaddr)
		return RESIL_PULSE_UNASKED;
	if (!wire->probe) {
		failed = probe_start(&wire->probe, *route);
		if (failed == -EMFILE || failed == -ENFILE || failed == -ENOMEM)
			return RESIL_PULSE_UNASKED;
		return failed ? RESIL_PULSE_SILENT : RESIL_PULSE_ASKED;
	}
	if (!take_news(wire->probe, &news))
		return RESIL_PULSE_SILENT;

	switch (news.event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		failed = rdma_resolve_route(news.id, STEP_MS);
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		if (make_queue_pair(wire->probe))
			return end_probe(wire, RESIL_PULSE_UNASKED);
		failed = rdma_connect(news.id, &param);
		break;
	case RDMA_CM_EVENT_REJECTED:
	case RDMA_CM_EVENT_ESTABLISHED:
	case RDMA_CM_EVENT_DISCONNECTED:
		return end_probe(wire, RESIL_PULSE_ALIVE);
	default:
		failed = 1;
	}
	return failed ? RESIL_PULSE_SILENT : RESIL_PULSE_ASKED;
}
