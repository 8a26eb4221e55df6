/* SPDX-License-Identifier: BSD-2-Clause */
/* What an endpoint knows of a peer, across connections. */
#ifndef RDM_PEER_H
#define RDM_PEER_H

#include "ep.h"

/* From the first connection or directed receive, until its address is freed. */
struct rdm_peer {
	struct resil_list link;
	struct rdm_ep *ep;
	struct rdm_peer *next_of_address;
	struct rdm_address *address;
	/* These two are kept when the struct is reused; the second may be NULL.
	 */
	struct resil_status_peer *status;
	struct resil_status_op *retry;
	/* NULL unless it is long awaited, silent or gone. */
	struct rdm_watch *watch;
	/* Of the last connection; and the messages exchanged with that
	 * instance. */
	uint64_t instance, sent, received;
	uint32_t id;
	/* As it has told us, or 0. */
	uint32_t mtu;
	/* What the next transmit to it is to return, once; or 0. */
	int owed_error;
	/* routes.c: that of the attempts at a first contact, and since when; or
	 * 0. */
	uint64_t route_since;
	uint8_t route;
	bool route_has_failed;
	uint8_t attempts;
	/* enum resil_peer_state */
	uint8_t state;
	/* The kind of call that the program has repeated since the last survey.
	 */
	uint8_t retried;
};

static inline struct rdm_peer *rdm_peer_find(const struct rdm_ep *ep,
					     const struct rdm_address *address)
{
	struct rdm_peer *peer = address->peers;

	while (peer && peer->ep != ep)
		peer = peer->next_of_address;
	return peer;
}

/* NULL without memory. */
struct rdm_peer *rdm_peer_get(struct rdm_ep *ep, struct rdm_address *address);
void rdm_peer_free(struct rdm_peer *peer);
void rdm_peers_close(struct rdm_ep *ep);
void rdm_peer_enter(struct rdm_peer *peer, enum resil_peer_state state);
/* "hello" is a struct resil_hello at any alignment, or NULL. */
void rdm_peer_introduce(struct rdm_peer *peer, const void *hello);
/* A transmit has returned -FI_EAGAIN, or a peek has found nothing. */
void rdm_peer_note_retry(struct rdm_peer *peer, enum resil_status_kind kind,
			 uint64_t tag, uint64_t ignore);

static inline void rdm_peer_count_sent(struct rdm_peer *peer, size_t bytes)
{
	peer->sent++;
	peer->status->bytes_sent += bytes;
	rdm_note_move(peer->ep->domain);
}

static inline void rdm_peer_count_received(struct rdm_peer *peer, size_t bytes)
{
	peer->received++;
	peer->status->bytes_received += bytes;
	rdm_note_move(peer->ep->domain);
}

#endif
