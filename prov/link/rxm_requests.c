/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Requests that rxm sends and then waits to have answered, for ever if the peer
 * dies.  So it is not told that one has been sent until the answer is there,
 * and is told that the send failed if the connection ends first.
 */
#include "loss.h"
#include "rxm_conn.h"

/* rxm registers a long message's buffers just before it offers them. */
static _Thread_local struct {
	struct fid_mr *mr;
	uint64_t key;
} registered[RXM_IOV_LIMIT];

void resil_rxm_registered(struct fid_mr *mr)
{
	memmove(registered + 1, registered,
		sizeof(registered) - sizeof(*registered));
	registered[0].mr = mr;
	registered[0].key = fi_mr_key(mr);
}

/* Whether the word is one of those, with this key. */
static bool holds(struct fid_mr *const *word, uint64_t key)
{
	size_t i;

	for (i = 0; i < RXM_IOV_LIMIT; i++) {
		if (*word && *word == registered[i].mr &&
		    key == registered[i].key)
			return true;
	}
	return false;
}

/* rxm keeps them in an array, somewhere between the context and the packet. */
static void find_registrations(struct resil_rxm_note *note, void *context,
			       const struct iovec *iov)
{
	const struct rxm_rndv_header *header =
		rxm_offered(iov->iov_base, iov->iov_len);
	struct fid_mr **word = context;

	while (header && (void *) word < iov->iov_base &&
	       !holds(word, header->iov[0].key))
		word++;
	note->first_mr = word;
	while (header && note->mr_count < header->count &&
	       (void *) word < iov->iov_base &&
	       holds(word++, header->iov[note->mr_count].key))
		note->mr_count++;
	memset(registered, 0, sizeof(registered));
}

/* rxm forgets them when a send fails.  Where it does not, it skips a NULL. */
static void close_registrations(const struct resil_rxm_note *note)
{
	size_t i;

	for (i = 0; i < note->mr_count; i++) {
		if (note->first_mr[i])
			(void) fi_close(&note->first_mr[i]->fid);
		note->first_mr[i] = NULL;
	}
}

ssize_t resil_rxm_request(struct resil_ep *ep, const struct fi_msg *msg,
			  resil_rxm_post_fn *post)
{
	const struct rxm_packet *packet = msg->msg_iov->iov_base;
	struct resil_comp *comp = resil_comp_alloc(ep->tx_cq);
	struct resil_marker *marker = comp ? resil_marker_add(ep->tx_cq) : NULL;
	struct fi_msg marked = *msg;
	ssize_t ret = -FI_EAGAIN;

	if (marker) {
		marked.context = &marker->context;
		ret = post(ep, &marked);

		resil_marker_drop(ep->tx_cq, marker, !ret);
	}
	if (ret) {
		if (comp)
			resil_comp_free(ep->tx_cq, comp);
		return ret;
	}

	comp->entry.op_context = msg->context;
	comp->entry.flags = rxm_completion_flags(packet);
	comp->note = (struct resil_rxm_note){.role = rxm_role_of(packet),
					     .id = packet->message_id};
	if (comp->note.role == RXM_ROLE_OFFER)
		find_registrations(&comp->note, msg->context, msg->msg_iov);
	DL_APPEND(ep->rxm.requests, comp);
	return 0;
}

static struct resil_comp *take_request(struct resil_ep *ep,
				       const struct rxm_packet *reply)
{
	struct resil_comp *comp;

	DL_FOREACH(ep->rxm.requests, comp) {
		if (comp->note.id == reply->message_id &&
		    rxm_answers(reply, comp->note.role)) {
			DL_DELETE(ep->rxm.requests, comp);
			break;
		}
	}
	return comp;
}

bool resil_rxm_answered(struct resil_ep *ep,
			const struct fi_cq_data_entry *entry)
{
	const struct rxm_packet *reply = resil_rxm_received(entry->op_context);
	struct resil_comp *request = NULL, *again;
	struct resil_cq *cq = ep->tx_cq;

	while (!(request = take_request(ep, reply)) && ep->rxm.same_index)
		ep = ep->rxm.same_index;
	if (!request)
		return true;
	if (rxm_role_of(reply) == RXM_ROLE_TAKEN)
		resil_rxm_send_is_over(ep);

	/* rxm completes an atomic by its reply alone, and frees the context. */
	if (request->note.role == RXM_ROLE_ATOMIC) {
		resil_comp_free(cq, request);
		return true;
	}

	/* The send's completion first; after a read, rxm takes either order. */
	resil_cq_push(cq, request);
	again = rxm_role_of(reply) == RXM_ROLE_TAKEN ? NULL :
						       resil_comp_of(cq, entry);
	if (again)
		resil_cq_push(cq, again);
	return !again;
}

void resil_rxm_fail_requests(struct resil_ep *ep)
{

	struct resil_comp *comp;

	while ((comp = ep->rxm.requests)) {
		DL_DELETE(ep->rxm.requests, comp);
		close_registrations(&comp->note);
		comp->entry.err = FI_ECONNRESET;
		comp->entry.prov_errno = ep->loss ? ep->loss->prov_errno : 0;
		resil_cq_push(ep->tx_cq, comp);
	}
}
