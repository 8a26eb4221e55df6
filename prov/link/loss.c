/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdio.h>

#include "loss.h"
#include "rxm_conn.h"

/* A failure this soon after a loss is put down to it. */
#define BLAME_TIME (2 * RESIL_SEC)
/* A broken queue pair fails a probe at once, so this is seldom used up. */
#define PROBE_TIME (100 * RESIL_MSEC)
/* tcp's own retries last longer than this, unless tcp_retries2 is tiny. */
#define KERNELS_PATIENCE (10 * RESIL_SEC)
/* IBV_WC_RETRY_EXC_ERR */
#define VERBS_RETRIES_EXCEEDED 12

#define CLOSED_BY_PEER "it closed the connection or died"

struct resil_loss *resil_loss_note(struct resil_ep *ep, const char *seen)
{
	if (ep->loss)
		return ep->loss;
	ep->loss = calloc(1, sizeof(*ep->loss));
	if (!ep->loss)
		return NULL;

	ep->loss->shutdown = resil_eq_shutdown_event(&ep->ep.fid);
	if (!ep->loss->shutdown) {
		resil_loss_free(ep);
		return NULL;
	}
	ep->loss->ep = ep;
	ep->loss->at = resil_now();
	(void) snprintf(ep->loss->seen, sizeof(ep->loss->seen), "%s", seen);
	return ep->loss;
}

void resil_loss_free(struct resil_ep *ep)
{
	if (ep->loss)
		free(ep->loss->shutdown);
	free(ep->loss);
	ep->loss = NULL;
}

void resil_loss_report(struct resil_ep *ep)
{
	RESIL_TEXT(text, RESIL_MESSAGE_SIZE);
	RESIL_TEXT(peer, 160);

	if (!ep->loss || ep->loss->prov_errno)
		return;
	resil_text_addr(&peer, &ep->peer);
	resil_text_add(
		&text,
		"lost %s over %s on %s: %s; what was pending to it fails",
		peer.buf, ep->domain->fabric->backend, ep->domain->name,
		ep->loss->seen);
	ep->loss->prov_errno = resil_report_event(
		&(struct resil_event){.cause = RESIL_PEER_LOST,
				      .text = text.buf,
				      .peer = peer.buf});
	if (ep->tx_cq)
		ep->tx_cq->last_loss = ep->loss->prov_errno;
}

void resil_loss_make_final(struct resil_ep *ep)
{
	ep->state = RESIL_EP_DOWN;
	ep->loss->is_final = true;
	if (ep->rxm.followed)
		resil_wind_down_start(ep);
	/* verbs would leave what is pending to its retries. */
	else if (ep->domain->fabric->transport->uses_hcas &&
		 !ep->domain->fabric->under_rxm)
		(void) fi_shutdown(ep->lower, 0);
}

bool resil_loss_event(struct resil_ep *ep, const struct resil_eq_event *event)
{
	bool was_up = ep->state == RESIL_EP_CONNECTED;
	const char *seen = NULL;

	ep->state = RESIL_EP_DOWN;
	/* Packets can reach rxm's accepting end before the event does. */
	if ((!was_up && !ep->rxm.followed) ||
	    !resil_loss_note(ep, event->is_error ?
					 fi_strerror(abs(event->error.err)) :
					 CLOSED_BY_PEER))
		return true;

	if (resil_sock_went_silent(ep->wire.sock, KERNELS_PATIENCE))
		seen = RESIL_HOST_SILENT;
	else if (event->is_error && ep->domain->fabric->transport->words_losses)
		seen = (const char *) event->data;
	if (seen) {
		(void) snprintf(ep->loss->seen, sizeof(ep->loss->seen), "%s",
				seen);
		resil_loss_report(ep);
	}
	resil_loss_make_final(ep);
	return !ep->rxm.followed;
}

void resil_loss_condemn(struct resil_ep *ep, const char *seen)
{
	if (!resil_loss_note(ep, seen) || ep->loss->is_final)
		return;
	resil_loss_report(ep);

	if (ep->wire.sock >= 0)
		resil_sock_abandon(ep->wire.sock);
	/* tcp sees that by itself, and gives the event. */
	if (ep->rxm.followed)
		resil_loss_make_final(ep);
}

/* No message yet: a peer that has finished normally fails a probe too. */
void resil_loss_broke(struct resil_ep *ep)
{
	if (resil_loss_note(ep, "the adapter has given up on the connection") &&
	    !ep->loss->is_final)
		resil_loss_make_final(ep);
}

static bool is_recent(const struct resil_loss *loss)
{
	return loss && resil_now() - loss->at < BLAME_TIME;
}

/* The backend may not have looked at the socket yet. */
static struct resil_ep *find_culprit(struct resil_eq *eq, struct resil_cq *cq,
				     int prov_errno)
{
	struct resil_ep *ep, *latest = NULL, *only = NULL;
	struct resil_sock_state state;
	struct resil_member *member;
	size_t count = 0;

	RESIL_EACH_EP(eq, ep, member) {
		if (ep->tx_cq != cq && ep->rx_cq != cq)
			continue;
		only = count++ ? NULL : ep;
		if (ep->state == RESIL_EP_CONNECTED && ep->wire.sock >= 0 &&
		    !resil_sock_state(ep->wire.sock, &state) &&
		    !state.established)
			(void) resil_loss_note(ep, CLOSED_BY_PEER);
		if (is_recent(ep->loss) &&
		    (!latest || ep->loss->at > latest->loss->at))
			latest = ep;
	}
	if (!latest && only && eq->fabric->transport->uses_hcas &&
	    prov_errno == VERBS_RETRIES_EXCEEDED &&
	    resil_loss_note(only, "the adapter's retries ran out"))
		return only;
	return latest;
}

static bool blame(struct resil_cq *cq, int prov_errno)
{
	struct resil_ep *culprit = NULL;
	struct resil_eq *eq;

	DL_FOREACH(cq->domain->fabric->eqs, eq) {
		if (culprit || (cq->eq && eq != cq->eq))
			continue;
		(void) resil_eq_pump(eq);
		culprit = find_culprit(eq, cq, prov_errno);
	}
	if (culprit)
		resil_loss_report(culprit);
	return culprit;
}

/* Before the error is delivered, since MPI may abort at the sight of it. */
void resil_loss_explain(struct resil_cq *cq, int prov_errno)
{
	struct resil_fabric *fabric = cq->domain->fabric;
	uint64_t end = resil_now() + PROBE_TIME;
	const struct resil_loss *loss;
	bool found = false;

	resil_lock(fabric);
	DL_FOREACH(cq->losses, loss) {
		if (loss->step < RESIL_WIND_LINGER && loss->prov_errno)
			found = true;
	}
	found = found || blame(cq, prov_errno);
	resil_unlock(fabric);

	/* A completion of verbs does not say whose it is, but a probe's does.
	 */
	while (!found && cq->domain->framed && cq->eq &&
	       fabric->transport->uses_hcas && resil_now() < end) {
		(void) resil_cq_pump(cq);
		resil_lock(fabric);
		resil_watch_probe(cq, true);
		found = blame(cq, prov_errno);
		resil_unlock(fabric);
	}
	if (found && cq->eq)
		cq->unblamed_failure = false;
}
