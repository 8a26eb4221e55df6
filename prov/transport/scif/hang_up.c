/* SPDX-License-Identifier: BSD-2-Clause */
/* Watching a connection, and all the ways in which it ends. */
#include <inttypes.h>
#include <sched.h>

#include "scif.h"

/* Far longer than any copy takes, unless the card is hung. */
#define LANDING_TIME (100 * RESIL_MSEC)

/* Returns how many different ones there are. */
static size_t watches_of(struct scif_ep *ep, struct scif_watch *watches[3])
{
	size_t count = 0;

	watches[count++] = &ep->eq->watch;
	if (ep->tx.cq)
		watches[count++] = &ep->tx.cq->watch;
	if (ep->rx.cq && ep->rx.cq != ep->tx.cq)
		watches[count++] = &ep->rx.cq->watch;
	return count;
}

/*
 * Only once connected: the driver never wakes an epoll that it joined before.
 */
int scif_ep_watch(struct scif_ep *ep)
{
	struct scif_watch *watches[3];
	size_t count = watches_of(ep, watches);
	int ret = 0;

	ep->is_watched = true;
	while (count && !ret)
		ret = scif_watch_add(watches[--count], ep->conn->end.fd,
				     &ep->reader);
	return ret;
}

static void unwatch(struct scif_ep *ep)
{
	struct scif_watch *watches[3];
	size_t count = ep->is_watched ? watches_of(ep, watches) : 0;

	while (count)
		scif_watch_remove(watches[--count], ep->conn->end.fd);
	ep->is_watched = false;
}

void scif_ep_wake_sleepers(struct scif_ep *ep)
{
	if (ep->tx.cq)
		scif_watch_signal(&ep->tx.cq->watch);
	if (ep->rx.cq)
		scif_watch_signal(&ep->rx.cq->watch);
}

static void fail_transmits(struct scif_ep *ep, int err)
{
	struct scif_op **lists[] = {&ep->reads, &ep->unconfirmed, &ep->landing,
				    &ep->unwritten};
	struct scif_op *op;
	size_t i;

	for (i = 0; i < RESIL_COUNT(lists); i++) {
		while ((op = *lists[i])) {
			DL_DELETE(*lists[i], op);
			scif_op_finish(ep, op,
				       op->begin < ep->refused &&
						       ep->refused <= op->end ?
					       FI_EACCES :
					       err);
		}
	}
}

static void announce_shutdown(struct scif_ep *ep)
{
	if (ep->shutdown.type)
		return;
	ep->shutdown.type = FI_SHUTDOWN;
	ep->shutdown.fid = &ep->ep.fid;
	scif_eq_push(ep->eq, &ep->shutdown);
}

/*
 * Copies under way, and the peer, may still read the buffers that we give back.
 * And the driver's close would overtake our last signals.
 */
static void take_buffers_back(struct scif_ep *ep)
{
	uint64_t end = resil_now() + LANDING_TIME;
	struct scif_conn *conn = ep->conn;

	if (!conn->mapped &&
	    !scif_signal(conn->end, SCIF_OWN(conn, flushed), -1, 1)) {
		while (!conn->control->flushed && resil_now() < end)
			(void) sched_yield();
	}
	scif_retire_transmits(ep);
	if (ep->confirmed < ep->lent_until)
		scif_publish_refusal(ep, SCIF_NO_POSITION);
}

void scif_ep_hang_up(struct scif_ep *ep, int err)
{
	bool was_up =
		ep->state == SCIF_EP_CONNECTED || ep->state == SCIF_EP_DRAINING;
	struct scif_op *op;

	if (ep->state == SCIF_EP_CONNECTED)
		take_buffers_back(ep);
	ep->state = SCIF_EP_DOWN;
	fail_transmits(ep, err);
	while ((op = ep->receives)) {
		DL_DELETE(ep->receives, op);
		scif_op_finish(ep, op, op->done ? err : FI_ECANCELED);
	}

	unwatch(ep);
	scif_panes_leave_ep(ep);
	scif_conn_close(ep->conn);
	ep->conn = NULL;
	if (was_up)
		announce_shutdown(ep);
}

void scif_ep_drain(struct scif_ep *ep)
{
	(void) scif_receive_progress(ep);
	if (ep->state == SCIF_EP_DRAINING && ep->taken == ep->head)
		scif_ep_hang_up(ep, FI_ECONNRESET);
}

RESIL_PRINTF(3, 4)
static void report(const struct scif_ep *ep, enum resil_cause cause,
		   const char *format, ...)
{
	RESIL_TEXT(text, RESIL_MESSAGE_SIZE);
	RESIL_TEXT(peer, 40);
	va_list args;

	resil_text_scif_name(&peer, ep->peer);
	resil_text_add(&text,
		       "the connection to %s over scif ended: ", peer.buf);
	va_start(args, format);
	resil_text_addv(&text, format, args);
	va_end(args);
	(void) resil_report_event(&(struct resil_event){.cause = cause,
							.text = text.buf,
							.peer = peer.buf});
}

static void report_if_card_lost(const struct scif_ep *ep)
{
	RESIL_TEXT(state, 300);
	enum resil_card_health health =
		resil_card_health(ep->peer.node, &state);

	if (health != RESIL_CARD_ONLINE && health != RESIL_CARD_UNKNOWN)
		report(ep, RESIL_SCIF_CARD_LOST, "%s", state.buf);
}

static void begin_draining(struct scif_ep *ep)
{
	uint64_t refused = ep->conn->control->refused;

	report_if_card_lost(ep);
	ep->state = SCIF_EP_DRAINING;
	unwatch(ep);
	if (refused && refused <= ep->written) {
		ep->refused = refused;
		ep->confirmed = RESIL_MAX(ep->confirmed, refused - 1);
	}
	scif_retire_transmits(ep);
}

static void peer_hung_up(struct scif_ep *ep)
{
	begin_draining(ep);
	/* Replies to reads may be in the ring. */
	(void) scif_receive_progress(ep);
	if (ep->state != SCIF_EP_DRAINING)
		return;
	fail_transmits(ep, FI_ECONNRESET);
	/* rxm would close the endpoint, and lose what the ring still holds. */
	if (!ep->fabric->keeps_receiving)
		announce_shutdown(ep);
	scif_ep_drain(ep);
}

/* A close unregisters the windows first, and hangs up only then. */
static bool means_peer_is_gone(int ret)
{
	return ret == -ENXIO || ret == -ECONNRESET || ret == -ENODEV ||
	       ret == -ENOTCONN;
}

void scif_ep_broke(struct scif_ep *ep, int ret)
{
	if (means_peer_is_gone(ret)) {
		peer_hung_up(ep);
		return;
	}
	report(ep, RESIL_SCIF_BROKEN, "the driver refuses a copy: %s",
	       fi_strerror(-ret));
	scif_ep_hang_up(ep, -ret);
}

/* Nothing behind that frame may be delivered. */
void scif_ep_fetch_failed(struct scif_ep *ep, int ret)
{
	if (!means_peer_is_gone(ret)) {
		scif_ep_broke(ep, ret);
		return;
	}
	if (ep->state == SCIF_EP_CONNECTED)
		begin_draining(ep);
	scif_ep_hang_up(ep, FI_ECONNRESET);
}

void scif_ep_refuse_rma(struct scif_ep *ep, uint64_t position, uint64_t key)
{
	report(ep, RESIL_SCIF_RMA_REFUSED,
	       "no region with the key %#" PRIx64 " allows the peer's RMA",
	       key);
	scif_publish_refusal(ep, position);
	/* That word has taken back what was lent, too. */
	ep->lent_until = 0;
	scif_ep_hang_up(ep, FI_ECONNABORTED);
}

void scif_ep_distrust(struct scif_ep *ep, const char *what)
{
	report(ep, RESIL_SCIF_BROKEN, "the peer sent %s", what);
	scif_ep_hang_up(ep, EPROTO);
}
