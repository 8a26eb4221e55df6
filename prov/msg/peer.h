/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A peer that we are trying to reach: its backoff, and who waits for it.
 * Hold fabric->lock for every call.
 */
#ifndef RESIL_PEER_H
#define RESIL_PEER_H

#include "msg.h"

/*
 * One endpoint of the application that wants the peer, with its own deadline.
 */
struct resil_waiter {
	struct resil_peer *peer;
	struct resil_waiter *prev, *next;
	const void *caller;
	uint64_t since;
	uint64_t last_seen;
	uint64_t attempts_before;
	/* When the peer first rejected it, or 0. */
	uint64_t rejected_at;
	/* More attempts would not help it. */
	bool hopeless;
	/* A dial points to it. */
	bool in_use;
};

struct resil_peer {
	struct resil_route route;
	struct resil_fabric *fabric;
	struct resil_backoff backoff;
	struct resil_failure last_failure;
	/* When a request of its own last reached us, or 0. */
	uint64_t called_at;
	struct resil_probe *resolver;
	/* The resolver has ended so, and no caller has come back for it yet. */
	bool has_resolution;
	int resolution;
	struct resil_waiter *waiters;
	/* In fabric->peers. */
	bool shared;
	UT_hash_handle hh;
};

/*
 * Waiters with a "caller" share one record for each peer, and are found again
 * by it: RDM opens a new endpoint for every attempt.  NULL without memory.
 */
struct resil_waiter *resil_waiter_get(struct resil_fabric *fabric,
				      const struct resil_route *route,
				      const void *caller);
void resil_waiter_free(struct resil_waiter *waiter);
uint64_t resil_waiter_deadline(const struct resil_waiter *waiter);

/*
 * Whether to make an attempt now.  "must_open" says that it needs a new lower
 * endpoint.  For RESIL_BACKOFF_WAIT, *until is when to ask again.
 */
enum resil_backoff_step resil_waiter_admit(struct resil_waiter *waiter,
					   bool must_open, uint64_t *until);
void resil_waiter_fail(struct resil_waiter *waiter,
		       const struct resil_failure *failure);
/* Reports why the peer was not reached, and returns the prov_errno. */
int resil_waiter_give_up(const struct resil_waiter *waiter,
			 struct resil_domain *domain);

/* The peer is there after all: nobody need wait for it any more. */
void resil_peers_reached(struct resil_fabric *fabric,
			 const struct resil_addr *dest);
/* A caller may never come back, and each resolver holds a descriptor. */
void resil_peers_collect_resolvers(struct resil_fabric *fabric);
void resil_peers_forget_caller(struct resil_fabric *fabric, const void *caller);

/* Fills in "passing" and "rejected".  wire may be NULL. */
void resil_judge(const struct resil_fabric *fabric,
		 const struct resil_wire *wire, struct resil_failure *failure);

#endif
