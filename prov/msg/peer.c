/* SPDX-License-Identifier: BSD-2-Clause */
#include "peer.h"

/* How often to look whether an address has been resolved. */
#define RESOLVE_POLL (2 * RESIL_MSEC)
/* A caller that stayed away this long, and a whole deadline, starts anew. */
#define ABSENCE (60 * RESIL_SEC)

static const struct resil_retry_policy *policy(void)
{
	return &resil_settings()->retry;
}

static void stop_resolving(struct resil_peer *peer)
{
	if (peer->resolver)
		peer->fabric->transport->probe_free(peer->resolver);
	peer->resolver = NULL;
}

static void free_if_unwanted(struct resil_peer *peer)
{
	if (peer->waiters)
		return;
	if (peer->shared)
		HASH_DELETE(hh, peer->fabric->peers, peer);
	stop_resolving(peer);
	free(peer);
}

static struct resil_peer *peer_get(struct resil_fabric *fabric,
				   const struct resil_route *route, bool shared)
{
	struct resil_peer *peer = NULL;

	if (shared)
		HASH_FIND(hh, fabric->peers, &route->dest, sizeof(route->dest),
			  peer);
	if (peer)
		return peer;

	peer = calloc(1, sizeof(*peer));
	if (!peer)
		return NULL;
	peer->route = *route;
	peer->fabric = fabric;
	peer->shared = shared;
	if (!shared)
		return peer;

	HASH_ADD(hh, fabric->peers, route.dest, sizeof(route->dest), peer);
	if (peer->hh.tbl)
		return peer;
	free(peer);
	return NULL;
}

struct resil_waiter *resil_waiter_get(struct resil_fabric *fabric,
				      const struct resil_route *route,
				      const void *caller)
{
	struct resil_peer *peer = peer_get(fabric, route, caller != NULL);
	uint64_t now = resil_now();
	struct resil_waiter *waiter;

	if (!peer)
		return NULL;

	DL_SEARCH_SCALAR(peer->waiters, waiter, caller, caller);
	if (!waiter) {
		waiter = calloc(1, sizeof(*waiter));
		if (!waiter) {
			free_if_unwanted(peer);
			return NULL;
		}
		waiter->peer = peer;
		waiter->caller = caller;
		DL_APPEND(peer->waiters, waiter);
	}

	if (!waiter->since ||
	    now - waiter->last_seen > RESIL_MAX(ABSENCE, policy()->timeout)) {
		waiter->since = now;
		waiter->attempts_before = peer->backoff.attempts;
		waiter->rejected_at = 0;
		waiter->hopeless = false;
	}
	waiter->last_seen = now;
	peer->route.source = route->source;
	return waiter;
}

void resil_waiter_free(struct resil_waiter *waiter)
{
	struct resil_peer *peer = waiter->peer;

	DL_DELETE(peer->waiters, waiter);
	free(waiter);
	free_if_unwanted(peer);
}

uint64_t resil_waiter_deadline(const struct resil_waiter *waiter)
{
	return resil_backoff_deadline(&waiter->peer->backoff, policy(),
				      waiter->since);
}

void resil_waiter_fail(struct resil_waiter *waiter,
		       const struct resil_failure *failure)
{
	struct resil_peer *peer = waiter->peer;

	waiter->last_seen = resil_now();
	waiter->hopeless = !failure->passing;
	peer->last_failure = *failure;

	/* Being alive earns no more time for a peer that keeps saying no. */
	if (failure->rejected && !waiter->rejected_at)
		waiter->rejected_at = waiter->last_seen;
	else if (failure->rejected)
		waiter->hopeless |= waiter->last_seen - waiter->rejected_at >=
				    policy()->timeout;

	resil_backoff_fail(&peer->backoff, policy(),
			   resil_waiter_deadline(waiter), waiter->last_seen,
			   resil_random());
	resil_count(RESIL_COUNT_FAILURES);
}

static void poll_resolver(struct resil_peer *peer)
{
	const struct resil_transport *transport = peer->fabric->transport;
	int ret = 0;

	while (transport->resolve) {
		ret = transport->resolve(&peer->resolver, &peer->route);
		if (!resil_files_raised(ret))
			break;
	}
	peer->resolution = ret;
	peer->has_resolution = ret != -FI_EAGAIN;
	peer->fabric->is_resolving |= !peer->has_resolution;
}

void resil_peers_collect_resolvers(struct resil_fabric *fabric)
{
	struct resil_peer *peer, *next;

	if (!fabric->is_resolving)
		return;
	fabric->is_resolving = false;
	HASH_ITER(hh, fabric->peers, peer, next) {
		if (peer->resolver)
			poll_resolver(peer);
	}
}

/* 0, -FI_EAGAIN, or an error that has been counted as the attempt's. */
static int resolve(struct resil_waiter *waiter)
{
	struct resil_peer *peer = waiter->peer;
	struct resil_failure failure = {.stage = RESIL_STAGE_EVENT};
	int ret;

	if (!peer->has_resolution)
		poll_resolver(peer);
	peer->has_resolution = false;
	ret = peer->resolution;
	if (ret && ret != -FI_EAGAIN) {
		failure.err = -ret;
		resil_judge(peer->fabric, NULL, &failure);
		resil_waiter_fail(waiter, &failure);
	}
	return ret;
}

static enum resil_backoff_step next_step(struct resil_waiter *waiter,
					 uint64_t *until)
{
	if (waiter->hopeless)
		return RESIL_BACKOFF_EXPIRED;
	return resil_backoff_step(&waiter->peer->backoff, policy(),
				  waiter->since, resil_now(), until);
}

enum resil_backoff_step resil_waiter_admit(struct resil_waiter *waiter,
					   bool must_open, uint64_t *until)
{
	struct resil_peer *peer = waiter->peer;
	enum resil_backoff_step step;
	int ret;

	/* An attempt that is resolving has begun already. */
	if (!peer->resolver && !peer->has_resolution) {
		step = next_step(waiter, until);
		if (step != RESIL_BACKOFF_GO)
			return step;
		resil_backoff_begin(&peer->backoff, resil_now());
		resil_count(RESIL_COUNT_ATTEMPTS);
	}

	ret = must_open ? resolve(waiter) : 0;
	if (!ret)
		return RESIL_BACKOFF_GO;

	*until = resil_now() + RESOLVE_POLL;
	if (ret != -FI_EAGAIN &&
	    next_step(waiter, until) == RESIL_BACKOFF_EXPIRED)
		return RESIL_BACKOFF_EXPIRED;
	return RESIL_BACKOFF_WAIT;
}

static void drop_waiters(struct resil_peer *peer, const void *caller)
{
	struct resil_waiter *waiter, *next;

	DL_FOREACH_SAFE(peer->waiters, waiter, next) {
		if (waiter->in_use || (caller && waiter->caller != caller))
			continue;
		DL_DELETE(peer->waiters, waiter);
		free(waiter);
	}
	free_if_unwanted(peer);
}

void resil_peers_reached(struct resil_fabric *fabric,
			 const struct resil_addr *dest)
{
	struct resil_peer *peer;

	HASH_FIND(hh, fabric->peers, dest, sizeof(*dest), peer);
	if (!peer)
		return;

	peer->backoff = (struct resil_backoff){
		.attempts = peer->backoff.attempts,
		.alive_at = resil_now(),
	};
	drop_waiters(peer, NULL);
}

void resil_peers_forget_caller(struct resil_fabric *fabric, const void *caller)
{
	struct resil_peer *peer, *next;

	HASH_ITER(hh, fabric->peers, peer, next)
		drop_waiters(peer, caller);
}

void resil_msg_note_caller(struct fid_fabric *fabric_fid,
			   const struct resil_addr *caller)
{
	struct resil_fabric *fabric = resil_fabric_of(fabric_fid);
	struct resil_peer *peer;

	resil_lock(fabric);
	HASH_FIND(hh, fabric->peers, caller, sizeof(*caller), peer);
	if (peer)
		peer->called_at = resil_now();
	resil_unlock(fabric);
}

void resil_msg_forget_attempts(struct fid_fabric *fabric_fid,
			       const struct fi_info *info,
			       const struct resil_addr *dest)
{
	struct resil_fabric *fabric = resil_fabric_of(fabric_fid);
	struct resil_peer *peer = NULL;

	resil_lock(fabric);
	if (dest)
		HASH_FIND(hh, fabric->peers, dest, sizeof(*dest), peer);
	else
		resil_peers_forget_caller(fabric, info);
	if (peer)
		drop_waiters(peer, info);
	resil_unlock(fabric);
}
