/* SPDX-License-Identifier: BSD-2-Clause */
/* What becomes of each completion that rxm is about to see, off the fast path.
 */
#include "../fit/fit.h"
#include "loss.h"

/* The last release whose rxm is known to count every failure as a send's. */
#define MISCOUNTS_UP_TO FI_VERSION(2, 6)

static bool sift_arrival(struct resil_cq *cq, struct fi_cq_data_entry *entry)
{
	struct rxm_packet *packet = resil_rxm_received(entry->op_context);
	struct resil_ep *ep;

	if (cq->domain->places_early)
		packet->segment_number = 0;
	if (packet->type >= RESIL_FIT_HELLO &&
	    resil_fit_arrived(cq, packet, entry->len))
		rxm_void(packet);
	ep = resil_rxm_addressee(cq, packet);
	if (!ep)
		return true;

	switch (rxm_role_of(packet)) {
	case RXM_ROLE_WHOLE:
	case RXM_ROLE_ATOMIC:
		return true;
	case RXM_ROLE_FIRST:
	case RXM_ROLE_MIDDLE:
	case RXM_ROLE_LAST:
		if (cq->closing)
			rxm_void(packet);
		else
			resil_rxm_segment_arrived(ep, entry->op_context);
		return true;
	case RXM_ROLE_OFFER:
		/* rxm would register memory for it, and never release that. */
		if (cq->closing)
			rxm_void(packet);
		else
			(void) resil_rxm_offer_arrived(ep, entry->op_context);
		return true;
	default:
		return resil_rxm_answered(ep, entry);
	}
}

static bool is_rxms_own(const struct fi_cq_err_entry *entry)
{
	size_t offset = resil_rxm_tx_offset;

	return offset && entry->flags & FI_SEND &&
	       rxm_role_of((struct rxm_packet *) ((char *) entry->op_context +
						  offset)) == RXM_ROLE_OWN;
}

void resil_rxm_note_failure(struct resil_cq *cq, struct fi_cq_err_entry *entry)
{
	if (!cq->eq || !cq->conn_count || !entry->op_context)
		return;
	if (entry->flags & FI_RECV) {
		if (cq->has_srx && entry->err != FI_ETRUNC)
			resil_rxm_shared_receive_failed(cq, entry);
		return;
	}
	/* tcp gives no flags when it cannot send a read's request. */
	if (!entry->flags)
		entry->flags = FI_RMA | FI_READ;
	if ((entry->flags & FI_READ && resil_rxm_read_failed(cq, entry)) ||
	    is_rxms_own(entry) || cq->closing)
		return;

	/* The application has cancelled nothing, and was connected. */
	if (entry->err == FI_ECANCELED || entry->err == FI_ENOTCONN)
		entry->err = FI_ECONNRESET;
	cq->unblamed_failure = cq->new_failure = true;
}

bool resil_rxm_sift(struct resil_cq *cq, struct fi_cq_data_entry *entry,
		    struct fi_cq_err_entry *err)
{
	if (err)
		resil_rxm_note_failure(cq, err);
	else if (entry->flags & FI_RECV)
		return sift_arrival(cq, entry);
	return true;
}

void resil_rxm_attend(struct resil_cq *cq)
{
	struct resil_ep *ep;
	size_t i;

	cq->closing |= cq->eq->is_closing;
	for (i = 0; cq->closing && i < cq->conn_count; i++) {
		LL_FOREACH2(cq->conns[i], ep, rxm.same_index) {
			if (!ep->rxm.joining)
				continue;
			resil_rxm_end_segments(ep);
			resil_rxm_doom_offers(ep);
		}
	}
	if (atomic_exchange(&cq->probes_due, false)) {
		(void) resil_cq_pump(cq);
		resil_lock(cq->domain->fabric);
		resil_watch_probe(cq, cq->probe_all);
		cq->probe_all = false;
		resil_unlock(cq->domain->fabric);
	}
	resil_wind_down_run(cq);
}

/* Moves the error to the counter that the application waits on. */
static void correct_counters(const struct resil_eq *eq, uint64_t flags)
{
	struct fid_cntr *right =
		flags & FI_WRITE ? eq->counters.write : eq->counters.read;

	if (!(flags & (FI_WRITE | FI_READ)) || right == eq->counters.send ||
	    fi_version() > MISCOUNTS_UP_TO)
		return;
	if (right)
		(void) fi_cntr_adderr(right, 1);
	if (eq->counters.send)
		(void) fi_cntr_adderr(eq->counters.send, UINT64_MAX);
}

void resil_rxm_deliver_error(struct resil_cq *cq, struct fi_cq_err_entry *entry)
{
	if (!cq->eq || !cq->conn_count || entry->flags & FI_RECV)
		return;
	if (entry->err == FI_ECONNRESET && cq->last_loss &&
	    !resil_strerror(entry->prov_errno, NULL, 0))
		entry->prov_errno = cq->last_loss;
	correct_counters(cq->eq, entry->flags);
}

bool resil_link_is_failed_receive(const struct fi_cq_err_entry *entry,
				  int *prov_errno)
{
	return entry->err == FI_ETRUNC &&
	       rxm_is_failed_size(entry->len, prov_errno);
}
