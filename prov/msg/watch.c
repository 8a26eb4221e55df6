/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Notices a peer whose host has vanished without a word.  Only the host is
 * asked, so a process that is busy or stopped is never taken for dead.
 */
#include "loss.h"
#include "resil_roce.h"
#include "resil_silence.h"

/*
 * Writes that one look sends, and the pause before the next look if more wait.
 */
#define BATCH	    64
#define BATCH_PAUSE (10 * RESIL_MSEC)
#define KNOCK_POLL  (10 * RESIL_MSEC)
/* Each knock takes a queue pair, and on InfiniBand asks the subnet manager. */
#define KNOCKS_A_PERIOD 8
/* After this, a write or a knock counts as unanswered. */
#define ANSWER_TIME (500 * RESIL_MSEC)
/* UDP's, the base and RDMA transport headers, and the CRC. */
#define ROCE_HEADERS (8 + 12 + 16 + 4)

/* Of a connection over verbs. */
struct resil_probing {
	/* An empty write, which the peer's adapter answers. */
	struct resil_marker *marker;
	/* When the latest was posted. */
	uint64_t written_at;
	struct resil_wire knock;
	struct resil_silence silence;
	/* When its host last answered a knock, or 0. */
	uint64_t heard_at;
	/* When the latest write that it has answered was posted, or 0. */
	uint64_t answered_at;
	/* The oldest answer that its owner awaits, and when that was first
	 * seen. */
	uint64_t awaited, awaited_at;
};

static uint64_t period(void)
{
	return resil_watch_period(resil_settings()->peer_timeout);
}

static void look_at(struct resil_eq *eq, uint64_t time)
{
	if (resil_settings()->peer_timeout != RESIL_NEVER)
		eq->watch_due = RESIL_MIN(eq->watch_due, time);
}

static bool is_probed(const struct resil_ep *ep)
{
	return ep->eq->awaited && ep->domain->fabric->transport->uses_hcas;
}

void resil_watch_start(struct resil_ep *ep)
{
	if (ep->wire.sock >= 0)
		resil_sock_watch_start(&ep->wire,
				       resil_settings()->peer_timeout);
	if (ep->wire.sock >= 0 || is_probed(ep))
		look_at(ep->eq, resil_now() + period());
}

static void probe_all(struct resil_eq *eq);

void resil_msg_watch_answers(struct fid_eq *eq, resil_awaited_fn *awaited)
{
	resil_eq_of(eq)->awaited = awaited;
}

static void watch_socket(struct resil_ep *ep, struct resil_look *look)
{
	const char *seen = resil_sock_watch(&ep->wire, &ep->peer, look);

	if (seen)
		resil_loss_condemn(ep, seen);
}

void resil_watch_run(struct resil_eq *eq)
{
	struct resil_member *member;
	struct resil_look look;
	struct resil_ep *ep;
	bool any = false;

	if (atomic_exchange(&eq->probes_due, false))
		probe_all(eq);
	if (eq->watch_due == RESIL_NEVER || resil_now() < eq->watch_due)
		return;

	look = (struct resil_look){.timeout = resil_settings()->peer_timeout,
				   .now = resil_now(),
				   .previous = eq->watched_at,
				   .due = RESIL_NEVER};
	look.is_periodic = look.now - eq->watched_at >= period();
	if (look.is_periodic)
		eq->watched_at = look.now;
	eq->watch_due = RESIL_NEVER;

	RESIL_EACH_EP(eq, ep, member) {
		if (ep->state != RESIL_EP_CONNECTED)
			continue;
		any = true;
		if (is_probed(ep)) {
			probe_all(eq);
			break;
		}
		if (ep->wire.sock >= 0 && !ep->loss)
			watch_socket(ep, &look);
	}
	if (any)
		look_at(eq, RESIL_MIN(look.due, eq->watched_at + period()));
}

static void stop_knocking(struct resil_ep *ep)
{
	if (ep->wire.probing->knock.probe)
		ep->domain->fabric->transport->probe_free(
			ep->wire.probing->knock.probe);
	ep->wire.probing->knock.probe = NULL;
}

void resil_watch_stop(struct resil_ep *ep)
{
	resil_mtu_stop(&ep->wire);
	if (!ep->domain->fabric->transport->uses_hcas)
		resil_sock_watch_stop(&ep->wire);
	if (!ep->wire.probing)
		return;
	if (ep->wire.probing->marker)
		resil_marker_drop(ep->tx_cq, ep->wire.probing->marker, true);
	stop_knocking(ep);
	free(ep->wire.probing);
	ep->wire.probing = NULL;
}

static void end_silence(struct resil_ep *ep)
{
	stop_knocking(ep);
	ep->wire.probing->silence = (struct resil_silence){0};
}

/* Its source is empty if the backend does not tell. */

/* Takes the knock one step on.  False if that has ended the silence. */
static bool goes_unanswered(struct resil_ep *ep, uint64_t now)
{
	struct resil_probing *probing = ep->wire.probing;
	struct resil_route route = resil_ep_route(ep);
	enum resil_pulse pulse;

	pulse = ep->domain->fabric->transport->pulse(&probing->knock, ep->lower,
						     &route);
	if (pulse == RESIL_PULSE_ASKED)
		probing->silence.asked_at = now;
	if (pulse == RESIL_PULSE_ASKED || pulse == RESIL_PULSE_SILENT)
		return true;
	end_silence(ep);
	probing->heard_at = now;
	return false;
}

static void write_to(struct resil_ep *ep, uint64_t now);

/* A request to a closed port, which leaves the connection itself alone. */
static void knock(struct resil_ep *ep, uint64_t now)
{
	struct resil_probing *probing = ep->wire.probing;
	uint64_t due = now + KNOCK_POLL;

	if (probing->knock.probe && !goes_unanswered(ep, now))
		return;
	switch (resil_silence_step(&probing->silence,
				   resil_settings()->peer_timeout, now, &due)) {
	case RESIL_SILENCE_ASK:
		/* It may be only the subnet manager that does not answer. */
		if (probing->silence.is_last_probe && !probing->marker)
			write_to(ep, now);
		stop_knocking(ep);
		(void) goes_unanswered(ep, now);
		break;
	case RESIL_SILENCE_EXPIRED:
		resil_loss_condemn(ep, RESIL_HOST_SILENT);
		break;
	default:
		break;
	}
	look_at(ep->eq, due);
}

/* False if the write failed. */
static bool collect(struct resil_ep *ep)
{
	struct resil_probing *probing = ep->wire.probing;
	int err;

	if (!probing->marker || !probing->marker->done)
		return true;
	err = probing->marker->err;
	probing->answered_at = probing->written_at;
	resil_marker_drop(ep->tx_cq, probing->marker, false);
	probing->marker = NULL;
	end_silence(ep);
	return !err;
}

/* A queue that is too full for it counts as no answer. */
static void write_to(struct resil_ep *ep, uint64_t now)
{
	struct resil_probing *probing = ep->wire.probing;

	probing->marker = resil_marker_add(ep->tx_cq);
	if (!probing->marker)
		return;
	probing->written_at = now;
	probing->marker->watcher = ep->eq;
	if (!resil_post_empty_write(ep->lower, &probing->marker->context))
		return;
	resil_marker_drop(ep->tx_cq, probing->marker, false);
	probing->marker = NULL;
	if (!probing->silence.looked_at && !ep->domain->has_retry_limit &&
	    now - probing->heard_at >= period())
		resil_silence_begin(&probing->silence, now);
}

/*
 * An adapter fails what is in flight by itself, and within seconds.  A write
 * would let a short outage end a connection, so it gets none, and we see only
 * to what waits for the peer's process.  Soft-RoCE retries for ever.
 */
static uint64_t waiting_since(const struct resil_ep *ep, uint64_t now)
{
	struct resil_probing *probing = ep->wire.probing;
	uint64_t awaited = ep->eq->awaited(ep->ep.fid.context);

	if (!ep->domain->has_retry_limit && ep->wire.probing->marker)
		return ep->wire.probing->written_at;
	if (!ep->domain->has_retry_limit)
		return ep->wire.probing->silence.looked_at ? 0 : now;
	if (!awaited || awaited != probing->awaited)
		probing->awaited_at = now;
	probing->awaited = awaited;
	return probing->awaited_at;
}

/* "overdue" and "knocking" count the connections that came before this one. */
static void knock_if_overdue(struct resil_ep *ep, uint64_t now, size_t *overdue,
			     size_t *knocking)
{
	struct resil_probing *probing = ep->wire.probing;
	uint64_t since = waiting_since(ep, now);
	uint64_t rest = period() * (1 + *overdue / KNOCKS_A_PERIOD);

	if (now - since < period() / 2 ||
	    !ep->domain->fabric->transport->pulse) {
		end_silence(ep);
		return;
	}
	/* Every rank of a job may wait so, and for hours. */
	if (ep->domain->has_retry_limit)
		rest = RESIL_MAX(rest,
				 RESIL_MIN((now - since) / 4, 5 * period()));
	++*overdue;
	if (!probing->silence.looked_at) {
		if (*knocking >= KNOCKS_A_PERIOD ||
		    now - probing->heard_at < rest - period() / 2)
			return;
		if (!ep->domain->has_retry_limit && since > probing->heard_at)
			resil_silence_begin(&probing->silence, since);
	}
	++*knocking;
	knock(ep, now);
}

static void probe_all(struct resil_eq *eq)
{
	uint64_t now = resil_now(), pause = period() / 2;
	size_t written = 0, overdue = 0, knocking = 0;
	struct resil_member *member;
	struct resil_probing *probing;
	struct resil_ep *ep;

	RESIL_EACH_EP(eq, ep, member) {
		if (ep->state != RESIL_EP_CONNECTED || !is_probed(ep))
			continue;
		if (!ep->wire.probing)
			ep->wire.probing = calloc(1, sizeof(*ep->wire.probing));
		probing = ep->wire.probing;
		if (!probing)
			continue;

		if (!collect(ep)) {
			resil_loss_broke(ep);
			continue;
		}
		if (!ep->domain->has_retry_limit &&
		    resil_settings()->peer_timeout != RESIL_NEVER &&
		    !probing->marker && now - probing->written_at >= pause &&
		    written++ < BATCH)
			write_to(ep, now);
		if (resil_settings()->peer_timeout != RESIL_NEVER)
			knock_if_overdue(ep, now, &overdue, &knocking);
	}
	if (written > BATCH)
		look_at(eq, now + BATCH_PAUSE);
}

static void watch_roce(struct resil_ep *ep, struct resil_mtu_sample sample,
		       unsigned int *probes)
{
	uint32_t headers = resil_ip_header(&ep->peer) + ROCE_HEADERS;
	struct resil_look look = {.timeout = resil_settings()->peer_timeout,
				  .now = resil_now(),
				  .mtu_probes = *probes};
	struct resil_route route = resil_ep_route(ep);

	if (!resil_addr_is_ip(&route.source) || !resil_addr_is_ip(&route.dest))
		return;
	sample.full_size += headers;
	sample.pending += headers;
	if (resil_mtu_step(&ep->wire, &route, &sample, &look))
		resil_loss_condemn(ep, RESIL_MTU_FAULT);
	*probes = look.mtu_probes;
}

void resil_msg_watch_roce(struct fid_ep *ep_fid,
			  const struct resil_mtu_sample *sample,
			  unsigned int *probes)
{
	struct resil_ep *ep = resil_ep_of(ep_fid);

	resil_lock(ep->domain->fabric);
	if (sample && ep->state == RESIL_EP_CONNECTED && !ep->loss)
		watch_roce(ep, *sample, probes);
	else
		resil_mtu_stop(&ep->wire);
	resil_unlock(ep->domain->fabric);
}

static void probed_link(const struct resil_probing *probing,
			struct resil_link *link)
{
	uint64_t now = resil_now(), asked_at = probing->silence.asked_at;

	if (probing->marker && !probing->marker->done &&
	    probing->written_at > probing->heard_at)
		asked_at = probing->written_at;
	link->is_unanswered =
		asked_at && (now - asked_at > ANSWER_TIME ||
			     probing->silence.lasted > ANSWER_TIME);
	link->heard_at = RESIL_MAX(probing->heard_at, probing->answered_at);
}

void resil_msg_link(struct fid_ep *ep_fid, struct resil_link *link)
{
	struct resil_ep *ep = resil_ep_of(ep_fid);
	struct resil_fabric *fabric = ep->domain->fabric;

	*link = (struct resil_link){0};
	resil_lock(fabric);
	if (ep->wire.sock >= 0)
		resil_sock_link(ep->wire.sock, link);
	else if (is_probed(ep) && !ep->dial && ep->wire.probing)
		probed_link(ep->wire.probing, link);
	resil_unlock(fabric);
}
