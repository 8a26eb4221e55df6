/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * rxm's receiver mishandles a segmented message that is claimed, discarded or
 * truncated, or whose sender closes.  So it never sees one: the segments are
 * joined here, and the first becomes a rendezvous request whose read is a copy.
 * The sender is unchanged, and still completes without a matching receive.
 */
#include "rxm_conn.h"

struct resil_joined {
	size_t size, arrived;
	uint32_t next_segment;
	/* From rxm's read on: its completion, and where the data goes. */
	struct resil_comp *read;
	struct iovec iov[RXM_IOV_LIMIT];
	size_t iov_count;
	char data[];
};

static void complete_read(struct resil_cq *cq, struct resil_joined *joined)
{
	if (joined->read)
		resil_cq_deliver(cq, joined->read);
	joined->read = NULL;
}

static void copy_out(struct resil_cq *cq, struct resil_joined *joined)
{
	size_t done = 0, len, i;

	for (i = 0; i < joined->iov_count; i++, done += len) {
		len = RESIL_MIN(joined->iov[i].iov_len, joined->size - done);
		if (len)
			memcpy(joined->iov[i].iov_base, joined->data + done,
			       len);
	}
	complete_read(cq, joined);
}

static bool append(struct resil_joined *joined, const struct rxm_packet *packet)
{
	if (packet->segment_size > joined->size - joined->arrived)
		return false;
	memcpy(joined->data + joined->arrived, packet + 1,
	       packet->segment_size);
	joined->arrived += packet->segment_size;
	joined->next_segment++;
	return true;
}

/* Without memory, the message is left to rxm. */
static void begin(struct resil_ep *ep, void *context)
{
	struct rxm_packet *packet = resil_rxm_received(context);
	struct resil_joined *joined = NULL;
	struct resil_comp *offer = NULL;

	if (packet->size <= SIZE_MAX - sizeof(*joined))
		joined = malloc(sizeof(*joined) + packet->size);
	if (!joined)
		return;
	*joined = (struct resil_joined){.size = packet->size};
	if (append(joined, packet))
		offer = resil_rxm_offer_arrived(ep, context);
	if (!offer) {
		free(joined);
		return;
	}
	offer->note.joined = joined;
	ep->rxm.joining = offer;
	rxm_make_offer(packet);
}

void resil_rxm_segment_arrived(struct resil_ep *ep, void *context)
{
	struct rxm_packet *packet = resil_rxm_received(context);
	struct resil_comp *offer = ep->rxm.joining;
	bool is_last = rxm_role_of(packet) == RXM_ROLE_LAST;
	struct resil_joined *joined;

	if (rxm_role_of(packet) == RXM_ROLE_FIRST && !offer) {
		if (ep->domain->joins_segments && !ep->domain->places_early)
			begin(ep, context);
		return;
	}
	if (!offer)
		return;

	joined = offer->note.joined;
	if (packet->message_id != offer->note.id ||
	    packet->segment_number != joined->next_segment ||
	    !append(joined, packet) ||
	    is_last != (joined->arrived == joined->size)) {
		resil_wind_down_soon(ep, "its segments came out of order");
	} else if (is_last) {
		ep->rxm.joining = NULL;
		if (joined->read)
			copy_out(ep->rx_cq, joined);
	}
	rxm_void(packet);
}

bool resil_rxm_is_joined(const struct resil_comp *offer)
{
	const struct resil_joined *joined = offer->note.joined;

	return joined && joined->arrived == joined->size;
}

ssize_t resil_rxm_read_joined(struct resil_cq *cq, struct resil_comp *offer,
			      const struct iovec *iov, size_t count)
{
	struct resil_joined *joined = offer->note.joined;

	joined->read = resil_comp_of(
		cq, &(struct fi_cq_data_entry){offer->entry.op_context,
					       FI_RMA | FI_READ});
	if (!joined->read)
		return -FI_EAGAIN;
	joined->iov_count = RESIL_MIN(count, RXM_IOV_LIMIT);
	memcpy(joined->iov, iov, joined->iov_count * sizeof(*iov));
	if (resil_rxm_is_joined(offer))
		copy_out(cq, joined);
	return 0;
}

void resil_rxm_end_segments(struct resil_ep *ep)
{
	struct resil_comp *offer = ep->rxm.joining;

	if (!offer)
		return;
	ep->rxm.joining = NULL;
	offer->note.is_spoilt = true;
	complete_read(ep->rx_cq, offer->note.joined);
	free(offer->note.joined);
	offer->note.joined = NULL;
}
