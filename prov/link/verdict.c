/* SPDX-License-Identifier: BSD-2-Clause */
/* What a failed connect means, and how to tell the user. */
#include <errno.h>

#include "peer.h"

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

	/* rxm also rejects when two requests cross, or memory is short. */
	if (failure->rejected)
		failure->passing = fabric->under_rxm;
}

static enum resil_cause cause_of(const struct resil_failure *failure,
				 const char **observed)
{
	*observed = "";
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

int resil_waiter_give_up(const struct resil_waiter *waiter,
			 const struct resil_domain *domain)
{
	const struct resil_peer *peer = waiter->peer;
	uint64_t attempts = peer->backoff.attempts - waiter->attempts_before;
	const char *observed;
	RESIL_TEXT(text, RESIL_MESSAGE_SIZE);
	RESIL_TEXT(dest, 160);
	struct resil_event event = {
		.cause = cause_of(&peer->last_failure, &observed),
		.text = text.buf,
		.peer = dest.buf,
	};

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
