/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * rxm frees a connection as soon as it hears that it is gone, with no care for
 * what is under way.  So it hears only once all that has been brought to an end
 * in ways that it can bear:
 *
 * CLOSE   The lower endpoint is closed, which fails what it holds.
 * FLUSH   Those completions are read.  What is still open then is failed.
 * SETTLE  rxm takes it all in, and what it had put off sending is swallowed.
 * LINGER  Offers of long messages that no receive has matched yet still point
 *         to the connection.
 */
#include "../fit/fit.h"
#include "loss.h"

/* rxm sees to what it has put off after an empty read, or 64 full ones. */
#define CALM_ENOUGH   128
#define CALM_IF_EMPTY 64

void resil_wind_down_start(struct resil_ep *ep)
{
	DL_APPEND(ep->rx_cq->losses, ep->loss);
	resil_cq_summon(ep->rx_cq);
}

void resil_wind_down_soon(struct resil_ep *ep, const char *seen)
{
	struct resil_fabric *fabric = ep->domain->fabric;

	if (!ep->lower || ep->rx_cq->closing)
		return;
	resil_lock(fabric);
	/* The backend's own word is the better one. */
	(void) resil_eq_pump(ep->eq);
	resil_loss_condemn(ep, seen);
	resil_loss_report(ep);
	resil_unlock(fabric);
}

static void turn_away(struct resil_eq_event *event)
{
	struct fi_eq_cm_entry *entry;

	if (!event)
		return;
	entry = (struct fi_eq_cm_entry *) event->data;
	(void) fi_reject((struct fid_pep *) event->owner, entry->info->handle,
			 NULL, 0);
	resil_eq_event_discard(event);
}

bool resil_wind_down_holds(struct resil_ep *ep, struct resil_eq_event *request)
{
	if (!resil_loss_note(ep, "it has started anew"))
		return false;
	if (!ep->loss->is_final)
		resil_loss_make_final(ep);
	if (ep->loss->step == RESIL_WIND_DONE)
		return false;

	turn_away(ep->loss->request);
	ep->loss->request = request;
	resil_cq_summon(ep->rx_cq);
	return true;
}

void resil_wind_down_end(struct resil_ep *ep)
{
	struct resil_loss *loss = ep->loss;

	if (!loss || !loss->is_final || loss->step == RESIL_WIND_DONE)
		return;
	turn_away(loss->request);
	loss->request = NULL;
	loss->step = RESIL_WIND_DONE;
	DL_DELETE(ep->rx_cq->losses, loss);
}

/* A request makes rxm replace the endpoint, but keep the connection. */
static void tell_rxm(struct resil_loss *loss)
{
	struct resil_eq_event **event =
		loss->request ? &loss->request : &loss->shutdown;

	if (loss->request)
		resil_rxm_make_newcomer(loss->ep, loss->request);
	resil_eq_push(loss->ep->eq, *event);
	*event = NULL;
	resil_wind_down_end(loss->ep);
}

static void close_lower(struct resil_ep *ep)
{
	resil_sock_end_reads(ep->wire.sock, ep->tx_cq->first.lower);
	resil_lock(ep->domain->fabric);
	resil_watch_stop(ep);
	(void) resil_ep_close_lower(ep);
	resil_unlock(ep->domain->fabric);

	resil_rxm_take_dead_xfers(ep);
	resil_fit_closing(ep);
	ep->loss->step = RESIL_WIND_FLUSH;
}

static void fail_the_rest(struct resil_ep *ep)
{
	struct resil_cq *cq = ep->rx_cq;

	/* A peer that finishes normally leaves nothing to fail. */
	if (ep->rxm.requests || ep->rxm.sends_segments ||
	    resil_rxm_needs_sender(ep) || cq->unblamed_failure) {
		resil_lock(ep->domain->fabric);
		resil_loss_report(ep);
		resil_unlock(ep->domain->fabric);
	}
	cq->unblamed_failure = false;
	resil_rxm_fail_all(ep);
	ep->loss->step = RESIL_WIND_SETTLE;
}

/* False while it needs more reads of the queue. */
static bool advance(struct resil_loss *loss)
{
	struct resil_ep *ep = loss->ep;
	struct resil_cq *cq = ep->rx_cq;

	/* An adapter may purge the completions of a queue pair that is
	 * destroyed. */
	if (loss->step == RESIL_WIND_CLOSE && resil_cq_pump(cq))
		close_lower(ep);
	if (loss->step == RESIL_WIND_FLUSH && resil_cq_pump(cq))
		fail_the_rest(ep);
	if (loss->step <= RESIL_WIND_FLUSH)
		return false;

	if (cq->backlog || ep->rxm.sends_segments)
		loss->calm = 0;
	else if (loss->calm < CALM_ENOUGH)
		loss->calm += cq->was_empty ? CALM_IF_EMPTY : 1;
	if (loss->calm < CALM_ENOUGH)
		return false;

	resil_lock(ep->domain->fabric);
	loss->step = RESIL_WIND_LINGER;
	if (loss->request || !resil_rxm_has_doomed(ep, false))
		tell_rxm(loss);
	resil_unlock(ep->domain->fabric);
	return true;
}

/* Others only append, and only the caller, who has rxm's lock, removes. */
static struct resil_loss *loss_after(struct resil_cq *cq,
				     const struct resil_loss *loss)
{
	struct resil_loss *next;

	resil_lock(cq->domain->fabric);
	next = loss ? loss->next : cq->losses;
	resil_unlock(cq->domain->fabric);
	return next;
}

void resil_wind_down_run(struct resil_cq *cq)
{
	struct resil_loss *loss, *next;

	for (loss = loss_after(cq, NULL); loss; loss = next) {
		next = loss_after(cq, loss);
		if (!advance(loss))
			resil_cq_stay_summoned(cq);
	}
}
