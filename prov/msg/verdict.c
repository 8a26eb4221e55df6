/* SPDX-License-Identifier: BSD-2-Clause */
/* What a failed connect means, and how to tell the user. */
#include <errno.h>

#include "diagnosis.h"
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

int resil_waiter_give_up(const struct resil_waiter *waiter,
			 struct resil_domain *domain)
{
	const struct resil_peer *peer = waiter->peer;
	uint64_t attempts = peer->backoff.attempts - waiter->attempts_before;
	RESIL_TEXT(text, RESIL_MESSAGE_SIZE);
	RESIL_TEXT(dest, 160);
	RESIL_FINDING(finding);

	resil_diagnose_connect(waiter, &finding);
	if (finding.cause == RESIL_CONNECT_NO_ANSWER &&
	    resil_is_at_cgroup_limit(domain))
		(void) resil_shortage(domain, RESIL_SHORT_OF_QUEUE_PAIRS, 0,
				      -FI_EAGAIN);

	resil_text_addr(&dest, &peer->route.dest);
	resil_text_add(&text, "cannot connect to %s from %s (", dest.buf,
		       domain->name);
	resil_text_addr(&text, &peer->route.source);
	resil_text_add(&text, ") over %s%s%s; %llu attempt%s in ",
		       domain->fabric->backend, finding.text.len ? ": " : "",
		       finding.text.buf, (unsigned long long) attempts,
		       attempts == 1 ? "" : "s");
	resil_text_duration(&text, resil_now() - waiter->since);
	resil_text_add(&text, ", last error: %s",
		       fi_strerror(peer->last_failure.err));
	return resil_report_event(&(struct resil_event){
		finding.cause, text.buf,
		finding.fix.len ? finding.fix.buf : NULL, dest.buf});
}
