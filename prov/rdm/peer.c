/* SPDX-License-Identifier: BSD-2-Clause */
#include "watch.h"

struct rdm_peer *rdm_peer_get(struct rdm_ep *ep, struct rdm_address *address)
{
	struct rdm_peer *peer = rdm_peer_find(ep, address);
	struct rdm_domain *domain = ep->domain;
	RESIL_TEXT(name, 160);

	if (peer)
		return peer;
	peer = rdm_slab_get(&domain->peers);
	if (!peer)
		return NULL;
	*peer = (struct rdm_peer){.ep = ep,
				  .next_of_address = address->peers,
				  .address = address,
				  .status = peer->status,
				  .retry = peer->retry,
				  .id = rdm_next_id(domain)};
	if (!peer->status)
		peer->status = resil_status_add_peer(&domain->status,
						     RESIL_STATUS_PEER);
	resil_text_addr(&name, &address->addr);
	resil_status_name(peer->status, peer->id, name.buf);
	address->peers = peer;
	resil_list_insert(&ep->peers, &peer->link);
	if (!ep->peer_count++)
		rdm_survey_soon(ep);
	return peer;
}

void rdm_peer_free(struct rdm_peer *peer)
{
	struct rdm_peer **link = &peer->address->peers;

	assert(!peer->watch);
	while (*link != peer)
		link = &(*link)->next_of_address;
	*link = peer->next_of_address;
	resil_status_name(peer->status, 0, "");
	if (peer->retry)
		peer->retry->kind = RESIL_STATUS_UNUSED;
	resil_list_remove(&peer->link);
	peer->ep->peer_count--;
	rdm_slab_put(&peer->ep->domain->peers, peer);
}

void rdm_peers_close(struct rdm_ep *ep)
{
	struct rdm_address *address;
	struct rdm_peer *peer;

	while (ep->peer_count) {
		peer = resil_container(ep->peers.next, struct rdm_peer, link);
		address = peer->address;
		address->holds++;
		rdm_loss_flush(peer);
		rdm_watch_free(peer);
		rdm_peer_free(peer);
		rdm_address_put(address);
	}
}

void rdm_peer_enter(struct rdm_peer *peer, enum resil_peer_state state)
{
	peer->state = peer->status->state = (uint8_t) state;
}

void rdm_peer_introduce(struct rdm_peer *peer, const void *hello)
{
	struct resil_hello copy = {0};

	if (hello)
		memcpy(&copy, hello, sizeof(copy));
	peer->mtu = copy.mtu;
	resil_status_introduce(peer->status, RESIL_STATUS_TEXT(copy.host),
			       RESIL_STATUS_TEXT(copy.rank));
}

void rdm_peer_note_retry(struct rdm_peer *peer, enum resil_status_kind kind,
			 uint64_t tag, uint64_t ignore)
{
	struct resil_status *status = &peer->ep->domain->status;
	struct resil_status_op *retry = peer->retry;

	if (!retry)
		retry = peer->retry = resil_status_add_op(status);
	peer->retried = (uint8_t) kind;
	if (retry->kind != kind || retry->tag != tag ||
	    retry->moves != status->head->moves)
		*retry = (struct resil_status_op){kind,
						  peer->id,
						  resil_coarse_now(),
						  0,
						  tag,
						  ignore,
						  kind == RESIL_STATUS_PEEK,
						  status->head->moves};
}
