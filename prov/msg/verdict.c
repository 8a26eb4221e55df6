/* SPDX-License-Identifier: BSD-2-Clause */
/* What a failed connect means, and how to tell the user. */
#include <errno.h>

#include "peer.h"
#include "resil_inventory.h"
#include "shortage.h"

static bool may_pass(int err)
{
	switch (err) {
	case ECONNREFUSED:
	case ECONNRESET:
	case ECONNABORTED:
	case ETIMEDOUT:
	case ENETUNREACH:
	case ENETDOWN:
	case EHOSTUNREACH:
	case EHOSTDOWN:
	/* No local port is free just now. */
	case EADDRNOTAVAIL:
	/* The peer went away in the middle of the handshake. */
	case ENOTCONN:
	case EPIPE:
	case EIO:
	case EAGAIN:
	case EINTR:
	case EINPROGRESS:
		return true;
	default:
		return false;
	}
}

void resil_judge(const struct resil_fabric *fabric,
		 const struct resil_wire *wire, struct resil_failure *failure)
{
	static const struct resil_wire no_wire = {.sock = -1};

	failure->passing =
		failure->stage != RESIL_STAGE_OPEN && may_pass(failure->err);
	if (fabric->transport->judge)
		fabric->transport->judge(wire ? wire : &no_wire, failure);

	/* An RDM endpoint also rejects when two requests cross, or memory is
	 * short. */
	if (failure->rejected)
		failure->passing = fabric->under_rdm;
}

static enum resil_cause cause_of(const struct resil_failure *failure,
				 const char **observed)
{
	*observed = "";
	if (failure->err == RESIL_ERR_MISMATCH) {
		*observed = resil_settings()->failover ?
				    "it has failover off, or another version "
				    "of it" :
				    "it has failover on, and this process has "
				    "it off";
		return RESIL_FAILOVER_MISMATCH;
	}
	if (!failure->passing)
		return RESIL_CONNECT_FAILED;

	if (failure->rejected) {
		*observed = "the peer rejects the request";
		return RESIL_CONNECT_REJECTED;
	}

	switch (failure->err) {
	case ECONNREFUSED:
		*observed = "nothing listens on that port";
		return RESIL_CONNECT_REFUSED;
	case ENETUNREACH:
	case ENETDOWN:
	case ENODEV:
		*observed = "there is no route to it";
		return RESIL_CONNECT_UNREACHABLE;
	case ETIMEDOUT:
	case EHOSTUNREACH:
	case EHOSTDOWN:
		*observed = "its host does not answer";
		return RESIL_CONNECT_NO_ANSWER;
	default:
		return RESIL_CONNECT_FAILED;
	}
}

static bool is_local(const struct resil_inventory *inventory,
		     const struct resil_ip *ip)
{
	const struct resil_address *address;

	return resil_inventory_find(inventory, false, ip, &address);
}

/*
 * Silence may have its cause on this side.  If so, words that and returns true.
 */
static bool local_fault(const struct resil_peer *peer,
			struct resil_text *observed)
{
	const struct resil_port *port = NULL;
	const struct resil_address *address;
	struct resil_inventory inventory;
	struct resil_ip source, dest;

	if (!resil_addr_is_ip(&peer->route.source) ||
	    !resil_ip_of(&peer->route.source.sa, &source) ||
	    !resil_ip_of(&peer->route.dest.sa, &dest) ||
	    resil_inventory_read(&inventory))
		return false;

	port = resil_inventory_find(&inventory,
				    peer->fabric->transport->uses_hcas, &source,
				    &address);
	if (port &&
	    resil_port_problem(port, true, observed) == RESIL_CAUSE_COUNT &&
	    !resil_ip_in_subnet(&dest, &address->ip) &&
	    !resil_has_gateway(address, &dest) &&
	    (resil_port_is_hca(port) || !is_local(&inventory, &dest))) {
		resil_text_add(observed, "it is on another subnet than ");
		resil_text_ip(observed, &address->ip);
		resil_text_add(observed, ", and %s has no route to it",
			       address->interface);
	}
	resil_inventory_free(&inventory);
	return observed->len;
}

int resil_waiter_give_up(const struct resil_waiter *waiter,
			 struct resil_domain *domain)
{
	const struct resil_peer *peer = waiter->peer;
	uint64_t attempts = peer->backoff.attempts - waiter->attempts_before;
	const char *observed;
	RESIL_TEXT(text, RESIL_MESSAGE_SIZE);
	RESIL_TEXT(dest, 160);
	RESIL_TEXT(local, 300);
	struct resil_event event = {
		.cause = cause_of(&peer->last_failure, &observed),
		.text = text.buf,
		.peer = dest.buf,
	};

	if (peer->fabric->transport->explain) {
		event.cause = peer->fabric->transport->explain(
			&peer->route.dest, &peer->last_failure, event.cause,
			&local);
		observed = local.len ? local.buf : observed;
	} else if ((event.cause == RESIL_CONNECT_NO_ANSWER ||
		    event.cause == RESIL_CONNECT_UNREACHABLE) &&
		   local_fault(peer, &local)) {
		event.cause = RESIL_CONNECT_UNREACHABLE;
		observed = local.buf;
	}

	if (event.cause == RESIL_CONNECT_NO_ANSWER &&
	    resil_is_at_cgroup_limit(domain))
		(void) resil_shortage(domain, RESIL_SHORT_OF_QUEUE_PAIRS, 0,
				      -FI_EAGAIN);

	resil_text_addr(&dest, &peer->route.dest);
	resil_text_add(&text, "cannot connect to %s from %s (", dest.buf,
		       domain->name);
	resil_text_addr(&text, &peer->route.source);
	resil_text_add(&text, ") over %s%s%s; %llu attempt%s in ",
		       domain->fabric->backend, *observed ? ": " : "", observed,
		       (unsigned long long) attempts, attempts == 1 ? "" : "s");
	resil_text_duration(&text, resil_now() - waiter->since);
	resil_text_add(&text, ", last error: %s",
		       fi_strerror(peer->last_failure.err));
	return resil_report_event(&event);
}
