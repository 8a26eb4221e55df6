/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Notices a peer whose host has vanished without a word.  Only the host is
 * asked, so a process that is busy or stopped is never taken for dead.
 */
#include "loss.h"

/* In parts of FI_RESIL_PEER_TIMEOUT. */
#define TICKS 8
/* Probes that one look sends, and the pause before the next look if more wait.
 */
#define BATCH	    64
#define BATCH_PAUSE (10 * RESIL_MSEC)
#define KNOCK_POLL  (50 * RESIL_MSEC)

/* Of a connection over verbs. */
struct resil_probing {
	/* An empty write, which the peer's adapter answers. */
	struct resil_marker *marker;
	/* When the peer last answered, and was first asked since; or 0. */
	uint64_t heard_at, asked_at;
	struct resil_wire knock;
	/* How long its host has been knocked at, while we looked. */
	uint64_t knocked_for, looked_at;
};

static uint64_t tick(void)
{
	return resil_settings()->peer_timeout / TICKS;
}

static void look_again(struct resil_eq *eq, uint64_t pause)
{
	if (resil_settings()->peer_timeout != RESIL_NEVER)
		eq->watch_due = RESIL_MIN(eq->watch_due, resil_now() + pause);
}

static bool is_probed(const struct resil_ep *ep)
{
	return ep->rxm.followed && ep->domain->fabric->transport->uses_hcas;
}

void resil_watch_start(struct resil_ep *ep)
{
	if (ep->wire.sock >= 0)
		resil_sock_keep_alive(ep->wire.sock,
				      resil_settings()->peer_timeout);
	if (ep->wire.sock >= 0 || is_probed(ep))
		look_again(ep->eq, tick());
}

static void condemn_silent(struct resil_ep *ep)
{
	resil_loss_condemn(ep, "its host has stopped answering");
}

void resil_watch_run(struct resil_eq *eq)
{
	struct resil_member *member;
	struct resil_ep *ep;
	bool any = false;

	if (eq->watch_due == RESIL_NEVER || resil_now() < eq->watch_due)
		return;

	eq->watch_due = RESIL_NEVER;
	RESIL_EACH_EP(eq, ep, member) {
		if (ep->state != RESIL_EP_CONNECTED)
			continue;
		any = true;
		/* Only a reader of the queue has rxm's lock. */
		if (is_probed(ep)) {
			ep->tx_cq->probes_due = true;
			resil_cq_summon(ep->tx_cq);
			break;
		}
		if (resil_sock_went_silent(ep->wire.sock,
					   resil_settings()->peer_timeout))
			condemn_silent(ep);
	}
	if (any)
		look_again(eq, tick());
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
	if (!ep->wire.probing)
		return;
	if (ep->wire.probing->marker)
		resil_marker_drop(ep->tx_cq, ep->wire.probing->marker, true);
	stop_knocking(ep);
	free(ep->wire.probing);
	ep->wire.probing = NULL;
}

/*
 * A probe also waits behind sends for which the peer has no receive.  A knock
 * does not, but costs more.  Time counts only while the application lets us
 * look, since a knock takes several steps.
 */
static void knock(struct resil_ep *ep, uint64_t now)
{
	const struct resil_transport *transport = ep->domain->fabric->transport;
	struct resil_probing *probing = ep->wire.probing;
	struct resil_route route = {.dest = ep->peer};
	uint64_t before = probing->knocked_for;
	size_t len = sizeof(route.source.bytes);
	char own[sizeof(route.source.bytes)];
	enum resil_pulse pulse;

	if (!transport->pulse)
		return;
	if (!fi_getname(&ep->lower->fid, own, &len))
		(void) resil_addr_set(&route.source, FI_SOCKADDR, own, len);
	pulse = transport->pulse(&probing->knock, ep->lower, &route);
	if (pulse == RESIL_PULSE_ALIVE || pulse == RESIL_PULSE_UNASKED) {
		probing->asked_at = now;
		probing->knocked_for = 0;
		return;
	}

	probing->knocked_for +=
		RESIL_MIN(now - probing->looked_at, 2 * KNOCK_POLL);
	probing->looked_at = now;
	if (probing->knocked_for >= RESIL_MAX(3 * tick(), RESIL_ANSWER_TIME))
		condemn_silent(ep);
	else if (before / RESIL_ANSWER_TIME !=
		 probing->knocked_for / RESIL_ANSWER_TIME)
		stop_knocking(ep);
	look_again(ep->eq, KNOCK_POLL);
}

/* False if the probe failed. */
static bool collect(struct resil_ep *ep)
{
	struct resil_probing *probing = ep->wire.probing;
	int err;

	if (!probing->marker || !probing->marker->done)
		return true;
	err = probing->marker->err;
	resil_marker_drop(ep->tx_cq, probing->marker, false);
	stop_knocking(ep);
	*probing = (struct resil_probing){.heard_at = probing->asked_at};
	return !err;
}

static void ask(struct resil_ep *ep, uint64_t now)
{
	struct resil_probing *probing = ep->wire.probing;

	if (!probing->asked_at)
		probing->asked_at = now;
	probing->marker = resil_marker_add(ep->tx_cq);
	if (!probing->marker)
		return;
	probing->marker->is_probe = true;
	if (resil_post_empty_write(ep->lower, &probing->marker->context)) {
		resil_marker_drop(ep->tx_cq, probing->marker, false);
		probing->marker = NULL;
	}
}

void resil_watch_probe(struct resil_cq *cq, bool at_once)
{
	uint64_t now = resil_now();
	struct resil_member *member;
	struct resil_probing *probing;
	struct resil_ep *ep;
	int asked = 0;

	RESIL_EACH_EP(cq->eq, ep, member) {
		if (ep->state != RESIL_EP_CONNECTED || !is_probed(ep))
			continue;
		if (!ep->wire.probing)
			ep->wire.probing = calloc(1, sizeof(*ep->wire.probing));
		probing = ep->wire.probing;
		if (!probing)
			continue;

		if (!collect(ep)) {
			resil_loss_broke(ep);
		} else if (probing->asked_at &&
			   now - probing->asked_at >= tick()) {
			if (!probing->marker)
				ask(ep, now);
			knock(ep, now);
		} else if (probing->marker ||
			   now - probing->heard_at <
				   (at_once ? BATCH_PAUSE : 2 * tick())) {
			continue;
		} else if (asked++ < BATCH || at_once) {
			ask(ep, now);
		}
	}
	if (asked > BATCH)
		look_again(cq->eq, BATCH_PAUSE);
	resil_eq_arm(cq->eq);
}
