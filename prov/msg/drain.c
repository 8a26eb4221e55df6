/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Backends drop unsent data when an endpoint closes, even data whose send has
 * completed.  So wait until it is safe, for as long as it moves.
 */
#include <sched.h>
#include <time.h>

#include "msg.h"

#define SHORT_WAIT    (200 * RESIL_MSEC)
#define SHORTEST_WAIT RESIL_MSEC
/* The shortest if data would be lost; longer than a delayed acknowledgement. */
#define LOSING_WAIT (50 * RESIL_MSEC)
#define SPIN_TIME   (200 * RESIL_USEC)
#define NAP_TIME    (200 * RESIL_USEC)

/*
 * The waits of a process do not add up.  After one has run out the next get
 * only a short one, which halves each time, until a timeout passes with none.
 */
static _Atomic uint64_t timed_out_at, stalled_at;
static atomic_uint stalls;

/* How long nothing may move: if data would be lost, and if it would not. */
struct patience {
	uint64_t moved_at;
	uint64_t long_wait, short_wait;
};

static bool is_recent(uint64_t time, uint64_t now)
{
	return time && now - time < resil_settings()->peer_timeout;
}

static void note_movement(struct patience *patience)
{
	patience->moved_at = resil_now();
	patience->short_wait = SHORT_WAIT;
	patience->long_wait = RESIL_MAX(patience->long_wait, SHORT_WAIT);
}

static struct patience new_patience(void)
{
	uint64_t now = resil_now(), wait;

	if (!is_recent(stalled_at, now))
		stalls = 0;
	wait = RESIL_MAX(SHORT_WAIT >> RESIL_MIN(stalls, 32), SHORTEST_WAIT);
	return (struct patience){
		now,
		is_recent(timed_out_at, now) ? RESIL_MAX(wait, LOSING_WAIT) :
					       resil_settings()->peer_timeout,
		wait,
	};
}

/* False when it is time to give up. */
static bool rest_for(const struct patience *patience, uint64_t wait)
{
	uint64_t now = resil_now();

	if (now - patience->moved_at < SPIN_TIME)
		(void) sched_yield();
	else
		(void) nanosleep(&(struct timespec){.tv_nsec = NAP_TIME}, NULL);
	if (now - patience->moved_at < wait)
		return true;
	stalled_at = now;
	stalls++;
	return false;
}

static bool rest(const struct patience *patience)
{
	if (rest_for(patience, patience->long_wait))
		return true;
	if (patience->long_wait >= resil_settings()->peer_timeout)
		timed_out_at = resil_now();
	return false;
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
 * The provider fills the socket whenever there is room, so it has nothing left
 * if it adds nothing then.  The kernel delivers the rest after the close,
 * unless the peer sends to us first; so stay only while that rest is moving.
 */
static bool drain_socket(struct resil_ep *ep, struct patience *patience)
{
	struct resil_sock_state before, after;
	int quiet_rounds = 0;
	bool had_room;

	if (resil_sock_state(ep->wire.sock, &before))
		return true;

	for (;; before = after) {
		had_room = resil_sock_has_room(ep->wire.sock);
		(void) fi_cq_read(ep->tx_cq->first.lower, NULL, 0);
		if (resil_sock_state(ep->wire.sock, &after) ||
		    !after.established)
			return true;

		if (after.acked != before.acked) {
			note_movement(patience);
			quiet_rounds = 0;
		} else if (!had_room || after.unacked != before.unacked) {
			quiet_rounds = 0;
			if (!had_room && !rest(patience))
				return false;
		} else if (++quiet_rounds >= 2 &&
			   (!after.unacked ||
			    !rest_for(patience, patience->short_wait))) {
			return true;
		}
	}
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
		resil_cq_pump(ep->tx_cq);
		if ((posted && posted != -FI_EAGAIN) ||
		    resil_marker_done(ep->tx_cq, marker) ||
		    !still_connected(ep))
			break;
		in_time = rest(patience);
	}
	resil_marker_drop(ep->tx_cq, marker, !posted);
	return in_time;
}

static void report_unsent(const char *peer, const struct patience *patience)
{
	RESIL_TEXT(text, 400);

	resil_text_add(&text, "closing with sends that %s has not taken for ",
		       peer ? peer : "a peer");
	resil_text_duration(&text, patience->long_wait);
	(void) resil_report_event(
		&(struct resil_event){.cause = RESIL_CLOSE_UNSENT,
				      .text = text.buf,
				      .peer = peer});
}

void resil_msg_drain(struct fid_ep *ep_fid)
{
	struct resil_ep *ep = resil_ep_of(ep_fid);
	struct resil_fabric *fabric = ep->domain->fabric;
	struct patience patience;
	bool drained = true;
	RESIL_TEXT(peer, 160);

	if (!ep->eq || !ep->tx_cq || !still_connected(ep))
		return;

	patience = new_patience();
	if (fabric->transport->flush)
		drained = drain_by_backend(ep, &patience);
	else if (ep->wire.sock >= 0)
		drained = drain_socket(ep, &patience);
	else if (fabric->transport->empty_write_flushes)
		drained = drain_with_write(ep, &patience);

	if (!drained) {
		resil_text_addr(&peer, &ep->peer);
		report_unsent(peer.buf, &patience);
	}
}

void resil_msg_await_sends(bool (*step)(void *arg, uint64_t *moves), void *arg)
{
	struct patience patience = new_patience();
	uint64_t moves = 0, before = 0;

	for (; !step(arg, &moves); before = moves) {
		if (moves != before) {
			note_movement(&patience);
		} else if (!rest(&patience)) {
			report_unsent(NULL, &patience);
			break;
		}
	}
}
