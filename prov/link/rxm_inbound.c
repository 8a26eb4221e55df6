/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Long messages on their way in.  rxm cannot fail one: it spins, crashes or
 * leaks.  But it can finish one that is too long for its buffer, so a broken
 * message is made to look like that, and the front corrects the error.
 */
#include "loss.h"
#include "rxm_conn.h"

#define NOT_READ "a message from it could not be read"

static struct rxm_packet *packet_of(const struct resil_comp *comp)
{
	return resil_rxm_received(comp->entry.op_context);
}

static int last_loss(const struct resil_ep *ep)
{
	return ep->loss ? ep->loss->prov_errno : 0;
}

static struct resil_comp *find(struct resil_comp *list, const void *context)
{
	struct resil_comp *comp;

	DL_SEARCH_SCALAR(list, comp, entry.op_context, context);
	return comp;
}

/* An offer is in a list of its connection's, or if that is lost, the queue's.
 */
static struct resil_comp *find_offer(const struct resil_ep *ep,
				     const void *context)
{
	struct resil_cq *cq = ep->rx_cq;
	struct resil_comp *offer = NULL;

	/* A connection to oneself has two endpoints. */
	for (ep = cq->conns[ep->rxm.index]; ep && !offer;
	     ep = ep->rxm.same_index)
		offer = find(ep->rxm.offers, context);
	return offer ? offer : find(cq->doomed, context);
}

static void forget(struct resil_cq *cq, struct resil_comp *offer)
{
	struct resil_ep *ep = offer->note.ep;

	if (offer->note.is_doomed) {
		DL_DELETE(cq->doomed, offer);
		resil_cq_summon(cq);
	} else {
		DL_DELETE(ep->rxm.offers, offer);
	}
	if (ep->rxm.joining == offer)
		ep->rxm.joining = NULL;
	free(offer->note.joined);
	resil_comp_free(cq, offer);
}

static void doom(struct resil_comp *offer)
{
	struct resil_ep *ep = offer->note.ep;

	if (offer->note.is_doomed)
		return;
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it is listed */
	DL_DELETE(ep->rxm.offers, offer);
	DL_APPEND(ep->rx_cq->doomed, offer);
	offer->note.is_doomed = true;
}

struct resil_comp *resil_rxm_offer_arrived(struct resil_ep *ep, void *context)
{
	struct resil_comp *offer = find_offer(ep, context);

	/* One that the application discarded. */
	if (offer)
		forget(ep->rx_cq, offer);
	offer = resil_comp_alloc(ep->rx_cq);
	if (!offer)
		return NULL;
	offer->entry.op_context = context;
	offer->note =
		(struct resil_rxm_note){.ep = ep,
					.id = packet_of(offer)->message_id};
	DL_APPEND(ep->rxm.offers, offer);
	return offer;
}

/* The buffer of one that the application discarded may hold another by now. */
static bool still_stands(const struct resil_comp *offer)
{
	const struct rxm_packet *packet = packet_of(offer);

	return rxm_role_of(packet) == RXM_ROLE_OFFER &&
	       packet->message_id == offer->note.id &&
	       packet->conn_index == offer->note.ep->rxm.index;
}

void resil_rxm_doom_offers(struct resil_ep *ep)
{
	struct resil_comp *offer;

	while ((offer = ep->rxm.offers)) {
		if (still_stands(offer))
			doom(offer);
		else
			forget(ep->rx_cq, offer);
	}
}

bool resil_rxm_has_doomed(const struct resil_ep *ep, bool own_only)
{
	const struct resil_comp *offer;

	DL_FOREACH(ep->rx_cq->doomed, offer) {
		if (own_only ? offer->note.ep == ep :
			       offer->note.ep->rxm.index == ep->rxm.index)
			return true;
	}
	return false;
}

static bool any_unread(const struct resil_comp *list, const struct resil_ep *ep)
{
	const struct resil_comp *offer;

	DL_FOREACH(list, offer) {
		if (offer->note.ep == ep && !resil_rxm_is_joined(offer))
			return true;
	}
	return false;
}

bool resil_rxm_needs_sender(const struct resil_ep *ep)
{
	return any_unread(ep->rxm.offers, ep) ||
	       any_unread(ep->rx_cq->doomed, ep);
}

static ssize_t pretend(struct resil_cq *cq, void *context, uint64_t flags)
{
	return resil_cq_make_up(cq, context, flags, 0);
}

ssize_t resil_rxm_before_read(struct resil_ep *ep, const struct iovec *iov,
			      size_t count, void *context)
{
	struct resil_comp *offer =
		ep->rxm.followed ? find_offer(ep, context) : NULL;

	if (offer && offer->note.joined)
		return resil_rxm_read_joined(ep->rx_cq, offer, iov, count);
	if (!offer || (!offer->note.is_doomed && ep->lower))
		return 1;
	doom(offer);
	offer->note.is_spoilt = true;
	return pretend(ep->rx_cq, context, FI_RMA | FI_READ);
}

/*
 * Soft-RoCE can complete a read as a success, with no data, and only then break
 * the connection.  The word that follows the read is what shows that.
 */
static bool doubts_reads(const struct resil_cq *cq)
{
	return cq->domain->fabric->transport->uses_hcas;
}

void resil_rxm_taken_failed(struct resil_cq *cq, struct resil_comp *offer)
{
	struct resil_ep *ep;

	if (!doubts_reads(cq))
		return;
	ep = cq->closing ? NULL : resil_rxm_addressee(cq, packet_of(offer));
	if (ep == offer->note.ep) {
		resil_wind_down_soon(ep, NOT_READ);
		/* It may be winding down already, with nothing said yet. */
		resil_lock(cq->domain->fabric);
		resil_loss_report(ep);
		resil_unlock(cq->domain->fabric);
	}
	rxm_fail_receive(packet_of(offer), ep ? last_loss(ep) : 0);
}

ssize_t resil_rxm_send_taken(struct resil_ep *ep, const struct fi_msg *msg,
			     resil_rxm_post_fn *post)
{
	struct resil_comp *offer = find_offer(ep, msg->context);
	struct resil_cq *cq = ep->rx_cq;
	struct resil_marker *marker;
	struct fi_msg marked = *msg;
	ssize_t ret;

	if (!offer)
		return post(ep, msg);
	if (offer->note.joined || offer->note.is_doomed || !ep->lower) {
		ret = pretend(cq, msg->context, FI_MSG | FI_SEND);
		if (!ret && !offer->note.joined &&
		    (offer->note.is_spoilt || doubts_reads(cq)))
			rxm_fail_receive(packet_of(offer),
					 last_loss(offer->note.ep));
		if (!ret)
			forget(cq, offer);
		return ret;
	}

	/* rxm cannot bear the failure of this word. */
	marker = resil_marker_add(cq);
	if (!marker)
		return -FI_EAGAIN;
	marked.context = &marker->context;
	ret = post(ep, &marked);
	if (!ret) {
		DL_DELETE(offer->note.ep->rxm.offers, offer);
		offer->entry.flags = FI_MSG | FI_SEND;
		marker->sequel = offer;
	}
	resil_marker_drop(cq, marker, !ret);
	return ret;
}

ssize_t resil_rxm_send_invite(struct resil_ep *ep, const struct fi_msg *msg,
			      resil_rxm_post_fn *post)
{
	struct resil_comp *offer = find_offer(ep, msg->context);
	ssize_t ret;

	if (!ep->lower || (offer && offer->note.is_doomed))
		ret = resil_cq_make_up(ep->rx_cq, msg->context, FI_SEND,
				       FI_ECONNRESET);
	else
		ret = resil_rxm_request(ep, msg, post);
	if (!ret && offer)
		forget(ep->rx_cq, offer);
	return ret;
}

/* The context may be of any kind, so it is only compared. */
static struct resil_comp *search_all(struct resil_cq *cq, const void *context)
{
	struct resil_comp *offer;
	size_t i;

	for (i = 0; i < cq->conn_count; i++) {
		offer = cq->conns[i] ? find_offer(cq->conns[i], context) : NULL;
		if (offer && still_stands(offer))
			return offer;
	}
	return find(cq->doomed, context);
}

/* If the connection stayed up, the sender would wait for ever. */
static void spoil(struct resil_comp *offer, const char *seen)
{
	struct resil_ep *ep = offer->note.ep;

	doom(offer);
	offer->note.is_spoilt = true;
	resil_wind_down_soon(ep, seen);
}

bool resil_rxm_read_failed(struct resil_cq *cq, struct fi_cq_err_entry *entry)
{
	struct resil_comp *offer = search_all(cq, entry->op_context);

	if (!offer)
		return false;
	spoil(offer, NOT_READ);
	*entry = (struct fi_cq_err_entry){entry->op_context, FI_RMA | FI_READ};
	return true;
}

/* rxm would take the buffer out of the shared queue for good. */
void resil_rxm_shared_receive_failed(struct resil_cq *cq,
				     struct fi_cq_err_entry *entry)
{
	struct rxm_packet *packet = resil_rxm_received(entry->op_context);
	struct resil_ep *ep = resil_rxm_addressee(cq, packet);
	enum rxm_role role = rxm_role_of(packet);
	struct resil_comp *offer = NULL;

	/* It may have been going straight into the application's buffer. */
	if (ep && !cq->closing && cq->domain->places_early &&
	    packet->segment_number == RXM_PLACED &&
	    (role == RXM_ROLE_WHOLE || role == RXM_ROLE_OFFER)) {
		rxm_make_offer(packet);
		offer = resil_rxm_offer_arrived(ep, entry->op_context);
	}
	if (offer)
		spoil(offer, "it closed the connection or died in mid-message");
	else
		rxm_void(packet);
	packet->segment_number = 0;
	*entry = (struct fi_cq_err_entry){entry->op_context, FI_MSG | FI_RECV};
}
