/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdio.h>

#include "loss.h"

/* A failure this soon after a loss is put down to it. */
#define BLAME_TIME (2 * RESIL_SEC)
/* tcp's own retries last longer than this, unless tcp_retries2 is tiny. */
#define KERNELS_PATIENCE (10 * RESIL_SEC)
/* IBV_WC_RETRY_EXC_ERR */
#define VERBS_RETRIES_EXCEEDED 12

#define CLOSED_BY_PEER "it closed the connection or died"

/*
 * This outranks what else is seen, since the backend or the peer may give up on
 * such a path before our timeout does.
 */
static void note_mtu_fault(struct resil_ep *ep)
{
	const struct resil_mtu_fault *fault = resil_mtu_finding(&ep->wire);
	struct resil_text seen;

	if (!fault)
		return;
	seen = resil_text_on(ep->loss->seen, sizeof(ep->loss->seen));
	resil_text_add(&seen,
		       "packets of %u bytes reach its host, but ours of %u do "
		       "not; the MTU is %u here",
		       fault->passes, fault->dropped, fault->own_mtu);
	ep->loss->is_mtu_fault = ep->loss->is_news = true;
}

/* Without memory, nothing is noted and NULL returned. */
static struct resil_loss *note_loss(struct resil_ep *ep, const char *seen)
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
	ep->loss->at = resil_now();
	(void) snprintf(ep->loss->seen, sizeof(ep->loss->seen), "%s", seen);
	note_mtu_fault(ep);
	return ep->loss;
}

void resil_loss_free(struct resil_ep *ep)
{
	if (ep->loss)
		free(ep->loss->shutdown);
	free(ep->loss);
	ep->loss = NULL;
}

/* Once for each connection. */
static void report(struct resil_ep *ep)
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
	ep->loss->prov_errno = resil_report_event(&(struct resil_event){
		.cause = RESIL_PEER_LOST,
		.text = text.buf,
		.fix = ep->loss->is_mtu_fault ? RESIL_MTU_FIX : NULL,
		.peer = peer.buf});
}

static bool is_for_our_rdm(const struct resil_ep *ep)
{
	return ep->domain->fabric->owner == RESIL_OWNER_RDM;
}

/* Our RDM endpoint adds what it knows of the peer, and so reports by itself. */
static void report_unasked(struct resil_ep *ep)
{
	ep->loss->is_news = true;
	if (!is_for_our_rdm(ep))
		report(ep);
}

static void make_final(struct resil_ep *ep)
{
	ep->state = RESIL_EP_DOWN;
	ep->loss->is_final = true;
	resil_mtu_stop(&ep->wire);
	/* verbs would leave what is pending to its retries. */
	if (ep->domain->fabric->transport->uses_hcas &&
	    !ep->domain->fabric->under_rdm)
		(void) fi_shutdown(ep->lower, 0);
}

/* For a loss that the backend has not seen. */
static void tell_rdm(struct resil_ep *ep)
{
	make_final(ep);
	resil_eq_push(ep->eq, ep->loss->shutdown);
	ep->loss->shutdown = NULL;
}

bool resil_loss_event(struct resil_ep *ep, const struct resil_eq_event *event)
{
	bool was_up = ep->state == RESIL_EP_CONNECTED;

	ep->state = RESIL_EP_DOWN;
	/* Packets can reach an accepting end before the event does. */
	if ((!was_up && !is_for_our_rdm(ep)) ||
	    !note_loss(ep, event->is_error ?
				   fi_strerror(abs(event->error.err)) :
				   CLOSED_BY_PEER))
		return true;

	if (ep->loss->is_mtu_fault) {
		report_unasked(ep);
	} else if (resil_sock_went_silent(ep->wire.sock, KERNELS_PATIENCE)) {
		(void) snprintf(ep->loss->seen, sizeof(ep->loss->seen),
				RESIL_HOST_SILENT);
		report_unasked(ep);
		ep->loss->is_overdue = resil_sock_went_silent(
			ep->wire.sock, resil_settings()->peer_timeout);
	}
	make_final(ep);
	return true;
}

void resil_loss_condemn(struct resil_ep *ep, const char *seen)
{
	if (!note_loss(ep, seen) || ep->loss->is_final)
		return;
	ep->loss->is_overdue = true;
	report_unasked(ep);

	if (ep->wire.sock >= 0)
		resil_sock_abandon(ep->wire.sock);
	/* Otherwise tcp sees that by itself, and gives the event. */
	if (is_for_our_rdm(ep))
		tell_rdm(ep);
}

/* No message yet: a peer that has finished normally fails a probe too. */
void resil_loss_broke(struct resil_ep *ep)
{
	if (note_loss(ep, "the adapter has given up on the connection") &&
	    !ep->loss->is_final)
		tell_rdm(ep);
}

void resil_msg_lose(struct fid_ep *ep_fid, const char *seen, bool is_certain)
{
	struct resil_ep *ep = resil_ep_of(ep_fid);
	struct resil_sock_state state;

	resil_lock(ep->domain->fabric);
	(void) resil_eq_pump(ep->eq);
	if (!seen ||
	    (!is_certain && ep->wire.sock >= 0 &&
	     !resil_sock_state(ep->wire.sock, &state) && !state.established))
		seen = CLOSED_BY_PEER;
	if (!ep->loss && ep->wire.sock >= 0)
		resil_sock_abandon(ep->wire.sock);
	if (note_loss(ep, seen))
		make_final(ep);
	if (ep->loss && is_certain && !ep->loss->is_mtu_fault)
		(void) snprintf(ep->loss->seen, sizeof(ep->loss->seen), "%s",
				seen);
	resil_unlock(ep->domain->fabric);
}

void resil_msg_describe_loss(struct fid_ep *ep_fid, struct resil_msg_loss *loss)
{
	struct resil_ep *ep = resil_ep_of(ep_fid);
	struct resil_fabric *fabric = ep->domain->fabric;

	resil_lock(fabric);
	*loss = (struct resil_msg_loss){CLOSED_BY_PEER};
	if (ep->loss) {
		memcpy(loss->seen, ep->loss->seen, sizeof(loss->seen));
		loss->is_news = ep->loss->is_news;
		loss->is_overdue = ep->loss->is_overdue;
		loss->is_mtu_fault = ep->loss->is_mtu_fault;
	}
	resil_unlock(fabric);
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
			(void) note_loss(ep, CLOSED_BY_PEER);
		if (is_recent(ep->loss) &&
		    (!latest || ep->loss->at > latest->loss->at))
			latest = ep;
	}
	if (!latest && only && eq->fabric->transport->uses_hcas &&
	    prov_errno == VERBS_RETRIES_EXCEEDED &&
	    note_loss(only, "the adapter's retries ran out"))
		return only;
	return latest;
}

/* Before the error is delivered, since MPI may abort at the sight of it. */
void resil_loss_explain(struct resil_cq *cq, int prov_errno)
{
	struct resil_fabric *fabric = cq->domain->fabric;
	struct resil_ep *culprit = NULL;
	struct resil_eq *eq;

	resil_lock(fabric);
	for (eq = fabric->eqs; eq && !culprit; eq = eq->next) {
		(void) resil_eq_pump(eq);
		culprit = find_culprit(eq, cq, prov_errno);
	}
	if (culprit)
		report(culprit);
	resil_unlock(fabric);
}
