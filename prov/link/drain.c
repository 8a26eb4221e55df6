/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Backends drop unsent data when an endpoint closes, even data whose send has
 * completed.  So wait until the peer's host has it, for as long as it moves.
 */
#include <sched.h>
#include <time.h>

#include "link.h"

/* What each connection gets even after others have used up the timeout. */
#define LEAST_WAIT (200 * RESIL_MSEC)
#define SPIN_TIME  (200 * RESIL_USEC)
#define NAP_TIME   (200 * RESIL_USEC)

struct patience {
	uint64_t moved_at;
	uint64_t end;
};

static void note_movement(struct patience *patience)
{
	patience->moved_at = resil_now();
	patience->end =
		resil_after(patience->moved_at, resil_settings()->peer_timeout);
}

/* False when it is time to give up. */
static bool rest(const struct patience *patience)
{
	uint64_t now = resil_now();

	if (now - patience->moved_at < SPIN_TIME)
		(void) sched_yield();
	else
		(void) nanosleep(&(struct timespec){.tv_nsec = NAP_TIME}, NULL);
	return now < patience->end;
}

static bool still_connected(struct resil_ep *ep)
{
	bool connected;

	resil_lock(ep->domain->fabric);
	(void) resil_eq_pump(ep->eq);
	connected = ep->state == RESIL_EP_CONNECTED;
	resil_unlock(ep->domain->fabric);
	return connected;
}

/*
 * The provider fills the socket whenever there is room.  So it has nothing
 * left if the socket stays empty, and nothing is acknowledged, while it runs.
 */
static bool drain_socket(struct resil_ep *ep, struct patience *patience)
{
	struct resil_sock_state before, after;
	int quiet_rounds = 0;

	if (resil_sock_state(ep->wire.sock, &before))
		return true;

	while (quiet_rounds < 2) {
		(void) fi_cq_read(ep->tx_cq->first.lower, NULL, 0);
		if (resil_sock_state(ep->wire.sock, &after) ||
		    !after.established)
			return true;

		if (!before.unacked && !after.unacked &&
		    after.acked == before.acked) {
			quiet_rounds++;
		} else {
			quiet_rounds = 0;
			if (after.acked != before.acked)
				note_movement(patience);
			else if (!rest(patience))
				return false;
		}
		before = after;
	}
	return true;
}

static bool drain_by_backend(struct resil_ep *ep, struct patience *patience)
{
	uint64_t steps = 0, before = 0;

	while (ep->domain->fabric->transport->flush(ep->lower, &steps)) {
		if (steps != before)
			note_movement(patience);
		else if (!rest(patience))
			return false;
		before = steps;
	}
	return true;
}

/* The peer's adapter answers the write; its process need not be running. */
static bool drain_with_write(struct resil_ep *ep, struct patience *patience)
{
	struct resil_marker *marker = resil_marker_add(ep->tx_cq);
	ssize_t posted = -FI_EAGAIN;
	bool in_time = true;

	if (!marker)
		return false;

	while (in_time) {
		if (posted == -FI_EAGAIN)
			posted = resil_post_empty_write(ep->lower,
							&marker->context);
		(void) resil_cq_pump(ep->tx_cq);
		if ((posted && posted != -FI_EAGAIN) ||
		    resil_marker_done(ep->tx_cq, marker) ||
		    !still_connected(ep))
			break;
		in_time = rest(patience);
	}
	resil_marker_drop(ep->tx_cq, marker, !posted);
	return in_time;
}

static void report_unsent(const char *peer)
{
	RESIL_TEXT(text, 400);

	resil_text_add(&text, "closing with sends that %s has not taken for ",
		       peer ? peer : "a peer");
	resil_text_duration(&text, resil_settings()->peer_timeout);
	(void) resil_report_event(
		&(struct resil_event){.cause = RESIL_CLOSE_UNSENT,
				      .text = text.buf,
				      .peer = peer});
}

void resil_ep_drain(struct resil_ep *ep)
{
	struct resil_fabric *fabric = ep->domain->fabric;
	struct patience patience;
	bool drained = true;
	RESIL_TEXT(peer, 160);

	/* While rxm's endpoint stays open, it closes what is dead, or removed.
	 */
	if (!ep->eq || !ep->tx_cq ||
	    (fabric->under_rxm && !ep->eq->drain_until &&
	     !fabric->transport->flush) ||
	    !still_connected(ep))
		return;

	note_movement(&patience);
	if (ep->eq->drain_until) {
		ep->rx_cq->closing = true;
		patience.end = RESIL_MAX(ep->eq->drain_until,
					 patience.moved_at + LEAST_WAIT);
	}

	if (fabric->transport->flush)
		drained = drain_by_backend(ep, &patience);
	else if (ep->wire.sock >= 0)
		drained = drain_socket(ep, &patience);
	else if (fabric->transport->empty_write_flushes)
		drained = drain_with_write(ep, &patience);

	if (!drained) {
		resil_text_addr(&peer, &ep->peer);
		report_unsent(peer.buf);
	} else if (ep->eq->drain_until) {
		ep->eq->drain_until = patience.end;
	}
}

/* rxm cannot close a connection in the middle of a segmented message. */
static void end_receives(struct resil_eq *eq, void (*progress)(void *arg),
			 void *arg)
{
	uint64_t end = resil_now() + LEAST_WAIT;
	struct resil_cq *cq = eq->cq;

	if (!cq)
		return;
	eq->is_closing = true;
	resil_cq_summon(cq);
	do {
		progress(arg);
	} while ((cq->held_count || cq->has_backlog) && resil_now() < end);
}

void resil_link_finish_sends(struct resil_eq *eq, void (*progress)(void *arg),
			     void *arg)
{
	struct patience patience;
	size_t steps;

	note_movement(&patience);
	while (eq->open_sends) {
		steps = eq->send_steps;
		progress(arg);
		if (steps != eq->send_steps) {
			note_movement(&patience);
		} else if (!rest(&patience)) {
			report_unsent(NULL);
			break;
		}
	}
	eq->drain_until = patience.end;
	end_receives(eq, progress, arg);
}
