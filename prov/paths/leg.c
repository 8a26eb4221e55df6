/* SPDX-License-Identifier: BSD-2-Clause */
/* Legs: making and accepting a backend's connections, and closing them. */
#include <sched.h>

#include "paths.h"

/* How long a host may stay silent to a dial, and when it is first asked. */
#define DIAL_TIME RESIL_SEC
/* At start-up, a subnet manager has many paths to look up. */
#define FIRST_DIAL_TIME (3 * RESIL_SEC)
#define KNOCK_TIME	(250 * RESIL_MSEC)
#define DRAIN_READS	4096
#define FLUSH_TIME	(250 * RESIL_MSEC)

static void stop_posting(struct paths_leg *leg, int err)
{
	if (!leg->err)
		leg->err = err;
	if (leg->conn && leg->conn->live == leg)
		leg->conn->live = NULL;
}

void paths_leg_fail(struct paths_leg *leg, int err)
{
	stop_posting(leg, err);
	if (leg->conn)
		paths_stir(leg->conn);
}

static struct paths_leg *leg_alloc(struct paths_lane *lane)
{
	struct paths_leg *leg =
		aligned_alloc(_Alignof(struct paths_leg), sizeof(*leg));

	_Static_assert(sizeof(leg->greetings) <= _Alignof(struct paths_leg),
		       "the greetings have outgrown their alignment");
	if (!leg)
		return NULL;
	memset(leg, 0, sizeof(*leg));
	leg->lane = lane;
	leg->wire.sock = -1;
	leg->inject_size = lane->info->tx_attr->inject_size;
	leg->arrival = (struct paths_tag){PATHS_TAG_ARRIVAL, leg};
	leg->greeting = (struct paths_tag){PATHS_TAG_GREETING, leg};
	leg->sent = (struct paths_tag){PATHS_TAG_SENT, leg};
	leg->began = paths_clock(lane->hub->domain);
	resil_addr_from_ip(&leg->route.source,
			   &lane->hub->name.ends[lane->number].ip);
	return leg;
}

static void *greetings_desc(const struct paths_leg *leg)
{
	return leg->greetings_mr ? fi_mr_desc(leg->greetings_mr) : NULL;
}

static int await_greeting(struct paths_leg *leg)
{
	struct fid_mr *mr;
	int ret;

	if (paths_is_verbs(leg->lane->path)) {
		ret = fi_mr_reg(leg->lane->path->domain, &leg->greetings,
				sizeof(leg->greetings), FI_SEND | FI_RECV, 0, 0,
				RESIL_MR_NOCACHE, &mr, NULL);
		if (ret)
			return ret;
		leg->greetings_mr = mr;
	}
	return (int) fi_recv(leg->ep, &leg->greetings.in,
			     sizeof(leg->greetings.in), greetings_desc(leg), 0,
			     &leg->greeting);
}

static int open_ep(struct paths_leg *leg, struct fi_info *info)
{
	struct fid_ep *ep;
	int ret = paths_queue_take(leg);

	if (ret)
		return ret;
	do {
		ret = fi_endpoint(leg->lane->path->domain, info, &ep, leg);
	} while (!info->handle && resil_files_raised(ret));
	if (ret)
		return ret;

	leg->ep = ep;
	ret = fi_ep_bind(ep, &leg->lane->eq->fid, 0);
	if (!ret)
		ret = fi_ep_bind(ep, &leg->queue->cq->fid,
				 FI_TRANSMIT | FI_RECV);
	if (!ret)
		ret = fi_enable(ep);
	return ret ? ret : await_greeting(leg);
}

static void find_socket(struct paths_leg *leg)
{
	if (leg->lane->path->transport->attach)
		leg->lane->path->transport->attach(&leg->wire, leg->ep,
						   &leg->route.dest);
}

static int connect_ep(struct paths_leg *leg)
{
	struct fi_info *info = resil_dupinfo(leg->lane->info);
	int ret = info ? resil_info_set_source(info, &leg->route.source) :
			 -FI_ENOMEM;

	if (!ret)
		ret = resil_info_set_dest(info, &leg->route.dest);
	if (!ret)
		ret = open_ep(leg, info);
	resil_freeinfo(info);
	if (!ret)
		ret = fi_connect(leg->ep, leg->route.dest.bytes,
				 &paths_password, sizeof(paths_password));
	if (ret)
		return ret;

	find_socket(leg);
	return 0;
}

void paths_leg_stop_knocking(struct paths_leg *leg)
{
	if (leg->wire.probe)
		leg->lane->path->transport->probe_free(leg->wire.probe);
	leg->wire.probe = NULL;
}

/* Older verbs would block in fi_endpoint if the address were not resolved
 * first. */
static void start_when_resolved(struct paths_leg *leg)
{
	const struct resil_transport *transport = leg->lane->path->transport;
	int ret = 0;

	if (transport->resolve)
		ret = transport->resolve(&leg->wire.probe, &leg->route);
	if (ret == -FI_EAGAIN)
		return;
	if (!ret)
		ret = connect_ep(leg);
	if (ret)
		paths_leg_fail(leg, abs(ret));
}

struct paths_leg *paths_leg_dial(struct paths_conn *conn, int way)
{
	const struct resil_way *ends = &conn->course.ways[way];
	struct paths_leg *leg = leg_alloc(&conn->hub->lanes[ends->own]);

	if (!leg)
		return NULL;
	leg->conn = conn;
	leg->way = way;
	leg->peers_path = ends->peers;
	resil_path_end_addr(&conn->peer.ends[ends->peers], &leg->route.dest);
	start_when_resolved(leg);
	return leg;
}

static uint64_t patience(const struct paths_leg *leg)
{
	if (leg->conn->state == PATHS_CALLING)
		return FIRST_DIAL_TIME;
	return leg->heard_at ? 2 * DIAL_TIME : DIAL_TIME;
}

bool paths_leg_nurse(struct paths_leg *leg, uint64_t now)
{
	const struct resil_transport *transport = leg->lane->path->transport;
	uint64_t quiet = now - RESIL_MAX(leg->began, leg->heard_at);
	enum resil_pulse pulse = RESIL_PULSE_UNASKED;

	if (!leg->ep)
		start_when_resolved(leg);
	else if (quiet >= KNOCK_TIME && transport->pulse && !leg->is_dropped)
		pulse = transport->pulse(&leg->wire, leg->ep, &leg->route);
	if (pulse == RESIL_PULSE_ALIVE) {
		leg->heard_at = now;
		return true;
	}
	/* It may be a firewall, so the other ways get their turns. */
	if (pulse == RESIL_PULSE_DROPPED)
		leg->is_dropped = leg->conn->was_dropped = true;
	if (quiet >= patience(leg))
		paths_leg_fail(leg, FI_ETIMEDOUT);
	return false;
}

void paths_leg_greet(struct paths_leg *leg, struct resil_greeting *greeting)
{
	struct resil_greeting *out = &leg->greetings.out;
	ssize_t ret;

	*out = *greeting;
	out->path = (uint8_t) leg->lane->number;
	resil_greeting_to_wire(out);
	leg->has_spoken = true;
	ret = fi_send(leg->ep, out, sizeof(*out), greetings_desc(leg), 0,
		      &leg->sent);
	if (ret)
		paths_leg_fail(leg, abs((int) ret));
	else
		leg->in_flight++;
}

/* All that was posted has ended, so the adapter is done with every buffer. */
static bool is_spent(const struct paths_leg *leg)
{
	const struct paths_conn *conn = leg->conn;
	uint32_t receives = !leg->is_greeted;

	if (conn->leg == leg && conn->resume.phase == RESIL_ATTACHED)
		receives += conn->rx_posted - conn->rx_head;
	return !leg->in_flight && leg->wasted == receives;
}

/*
 * Soft-RoCE destroys a queue pair only when its packets are gone, and on a dead
 * link they wait 3 s for ARP.  So flush it now, and close it as a stray later.
 */
static bool retire(struct paths_leg *leg)
{
	struct paths_hub *hub = leg->lane->hub;
	uint64_t end = resil_now() + FLUSH_TIME;

	if (!leg->conn || !leg->ep || !leg->has_spoken ||
	    !paths_is_verbs(leg->lane->path) || fi_shutdown(leg->ep, 0))
		return false;
	while (!is_spent(leg)) {
		if (paths_queue_read(leg->queue))
			continue;
		if (resil_now() > end)
			return false;
		(void) sched_yield();
	}
	leg->conn = NULL;
	leg->is_retired = true;
	leg->began = paths_clock(hub->domain);
	DL_APPEND(hub->strays, leg);
	return true;
}

void paths_leg_close(struct paths_leg *leg, bool gently)
{
	struct paths_hub *hub = leg->lane->hub;
	int reads = DRAIN_READS;

	if (!leg->conn)
		DL_DELETE(hub->strays, leg);
	paths_leg_stop_knocking(leg);
	stop_posting(leg, FI_ESHUTDOWN);

	/* An adapter may purge the completions of a queue pair that is
	 * destroyed. */
	while (leg->ep && reads-- && paths_queue_read(leg->queue))
		;
	if (!gently && retire(leg))
		return;
	if (leg->wire.sock >= 0 && !gently)
		resil_sock_abandon(leg->wire.sock);
	if (leg->in_flight)
		resil_sock_end_reads(leg->wire.sock, leg->queue->cq);
	if (leg->wire.sock >= 0 && gently)
		(void) resil_sock_close_gently(leg->wire.sock, leg->ep);
	else if (leg->ep)
		(void) fi_close(&leg->ep->fid);

	/* It ends, since no leg gets new receives until RDM has read its own
	 * queue. */
	while (leg->ep && paths_queue_read(leg->queue))
		;
	paths_queue_give(leg);
	if (leg->greetings_mr)
		(void) fi_close(&leg->greetings_mr->fid);
	free(leg);
}

void paths_leg_accept(struct paths_lane *lane, struct fi_info *info)
{
	struct paths_leg *leg = leg_alloc(lane);
	int ret = -FI_ENOMEM;

	if (leg) {
		DL_APPEND(lane->hub->strays, leg);
		(void) resil_addr_set(&leg->route.dest, FI_SOCKADDR,
				      info->dest_addr, info->dest_addrlen);
		ret = open_ep(leg, info);
	}
	if (!leg || !leg->ep) {
		(void) resil_reject(lane->path->transport, lane->pep,
				    info->handle, NULL, 0);
	} else if (!ret) {
		find_socket(leg);
		ret = fi_accept(leg->ep, NULL, 0);
	}
	if (ret && leg)
		paths_leg_fail(leg, abs(ret));
	paths_hurry(lane->hub->domain);
}
