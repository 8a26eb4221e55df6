/* SPDX-License-Identifier: BSD-2-Clause */
/* Asks a peer's host whether it is there, for an owner with a timer of its own.
 */
#include "loss.h"

struct resil_route resil_ep_route(struct resil_ep *ep)
{
	struct resil_route route = {.dest = ep->peer};
	size_t len = sizeof(route.source.bytes);
	char own[sizeof(route.source.bytes)];

	if (!fi_getname(&ep->lower->fid, own, &len))
		(void) resil_addr_set(&route.source, FI_SOCKADDR, own, len);
	return route;
}

enum resil_pulse resil_msg_ask_host(struct fid_ep *ep_fid,
				    struct resil_probe **probe)
{
	struct resil_ep *ep = resil_ep_of(ep_fid);
	const struct resil_transport *transport = ep->domain->fabric->transport;
	struct resil_wire wire = {.sock = -1, .probe = *probe};
	struct resil_route route;
	enum resil_pulse pulse;

	if (ep->wire.sock >= 0)
		return resil_tcp_probe(probe, ep->wire.sock, &ep->peer);
	if (!transport->uses_hcas || !transport->pulse)
		return RESIL_PULSE_UNASKED;
	route = resil_ep_route(ep);
	pulse = transport->pulse(&wire, ep->lower, &route);
	*probe = wire.probe;
	return pulse;
}

void resil_msg_stop_asking(struct fid_ep *ep, struct resil_probe **probe)
{
	if (*probe)
		resil_ep_of(ep)->domain->fabric->transport->probe_free(*probe);
	*probe = NULL;
}
