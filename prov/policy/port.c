/* SPDX-License-Identifier: BSD-2-Clause */
/* What is wrong with a port, and how to describe one. */
#include <errno.h>
#include <string.h>

#include "resil_port.h"

bool resil_address_works(const struct resil_port *port,
			 const struct resil_address *address)
{
	return address->running && !resil_ip_is_link_local(&address->ip) &&
	       (port->kind != RESIL_PORT_ROCE || address->roce_version);
}

const struct resil_address *resil_port_address(const struct resil_port *port)
{
	const struct resil_address *address, *best = NULL;

	for (address = port->addresses;
	     address < port->addresses + port->address_count; address++) {
		if (resil_address_works(port, address) &&
		    (!best || address->ip.family < best->ip.family))
			best = address;
	}
	return best;
}

void resil_text_port(struct resil_text *text, const struct resil_port *port)
{
	resil_text_add(text, "%s", port->name);
	if (resil_port_is_hca(port))
		resil_text_add(text, ":%u", port->number);
}

static enum resil_cause address_problem(const struct resil_port *port,
					struct resil_text *text)
{
	const struct resil_address *address;

	for (address = port->addresses;
	     address < port->addresses + port->address_count; address++) {
		if (resil_ip_is_link_local(&address->ip))
			continue;
		if (!address->running) {
			resil_text_add(text,
				       "has its address on %s, which is down",
				       address->interface);
			return RESIL_PORT_IS_DOWN;
		}
		resil_text_add(text, "has no routable GID for ");
		resil_text_ip(text, &address->ip);
		resil_text_add(text, " on %s", address->interface);
		return RESIL_PORT_NO_GID;
	}

	if (port->is_elsewhere) {
		resil_text_add(text,
			       "has no network interface in this process's "
			       "network namespace, which is not the host's");
		return RESIL_PORT_ELSEWHERE;
	}
	resil_text_add(text, "has no IP address%s%s",
		       port->interface[0] ? " on " : "", port->interface);
	if (!port->interface[0])
		resil_text_add(text, ", and no network interface");
	return RESIL_PORT_NO_ADDRESS;
}

static enum resil_cause node_problem(const struct resil_port *port,
				     struct resil_text *text)
{
	if (!port->node[0]) {
		resil_text_add(text,
			       "has no uverbs node; ib_uverbs is not loaded");
		return RESIL_NODE_MISSING;
	}
	resil_text_add(text, "cannot be opened: /dev/infiniband/%s: %s",
		       port->node, strerror(port->node_error));
	return port->node_error == ENOENT ? RESIL_NODE_MISSING :
					    RESIL_NODE_UNREADABLE;
}

enum resil_cause resil_port_problem(const struct resil_port *port,
				    bool needs_ip, struct resil_text *text)
{
	bool hca = resil_port_is_hca(port);

	if ((!hca || (!port->node_error && port->has_driver)) &&
	    port->state == RESIL_PORT_ACTIVE &&
	    (!needs_ip || resil_port_address(port)))
		return RESIL_CAUSE_COUNT;

	resil_text_port(text, port);
	resil_text_add(text, " ");
	if (hca && port->node_error)
		return node_problem(port, text);
	if (hca && !port->has_driver) {
		resil_text_add(text, "has no user-space driver in libibverbs");
		return RESIL_NO_DRIVER;
	}
	if (port->state == RESIL_PORT_DOWN) {
		resil_text_add(text, "is down");
		return RESIL_PORT_IS_DOWN;
	}
	if (port->state == RESIL_PORT_WAITING) {
		resil_text_add(text, "is waiting for a subnet manager");
		return RESIL_PORT_NO_SM;
	}
	return address_problem(port, text);
}

/* Of several ports, the one that is not simply unplugged is the one in use. */
static enum resil_cause ports_problem(const struct resil_inventory *inventory,
				      bool needs_ip, struct resil_text *text)
{
	enum resil_cause cause, chief = RESIL_NO_DEVICE;
	size_t i, start = text->len;

	for (i = 0; i < inventory->count; i++) {
		if (!resil_port_is_hca(&inventory->ports[i]))
			continue;
		if (text->len > start)
			resil_text_add(text, "; ");
		cause = resil_port_problem(&inventory->ports[i], needs_ip,
					   text);
		if (cause == RESIL_CAUSE_COUNT) {
			text->buf[text->len = start] = '\0';
			return cause;
		}
		if (chief == RESIL_NO_DEVICE || chief == RESIL_PORT_IS_DOWN)
			chief = cause;
	}
	if (chief == RESIL_NO_DEVICE)
		resil_text_add(text, "the kernel shows no RDMA device");
	return chief;
}

enum resil_cause resil_hca_problem(const struct resil_inventory *inventory,
				   bool needs_ip, struct resil_text *text)
{
	const struct resil_port *hca = NULL;
	size_t i;

	for (i = inventory->count; i--;) {
		if (resil_port_is_hca(&inventory->ports[i]))
			hca = &inventory->ports[i];
	}

	if (!hca && inventory->has_efa) {
		resil_text_add(text, "the only RDMA adapters here are EFA");
		return RESIL_EFA_ONLY;
	}
	if (hca && hca->node[0] && !inventory->has_device_folder) {
		resil_text_add(
			text,
			"the kernel has %s, but /dev/infiniband is missing, as "
			"in a container that was not given it",
			hca->name);
		return RESIL_NODE_MISSING;
	}
	if (hca && !hca->node_error && inventory->rdma_cm_error) {
		resil_text_add(text, "/dev/infiniband/rdma_cm: %s",
			       strerror(inventory->rdma_cm_error));
		return inventory->rdma_cm_error == ENOENT ?
			       RESIL_NO_RDMA_CM :
			       RESIL_NODE_UNREADABLE;
	}
	return ports_problem(inventory, needs_ip, text);
}

static void describe(struct resil_text *text, const struct resil_port *port)
{
	const struct resil_address *address = resil_port_address(port);

	resil_text_port(text, port);
	resil_text_add(text, " (");
	if (resil_port_is_hca(port) && (address || port->interface[0]))
		resil_text_add(text, "%s, ",
			       address ? address->interface : port->interface);
	if (port->state != RESIL_PORT_ACTIVE)
		resil_text_add(text, "down");
	else if (address)
		resil_text_ip(text, &address->ip);
	else
		resil_text_add(text, "no address");
	resil_text_add(text, ")");
}

void resil_text_ports(struct resil_text *text,
		      const struct resil_inventory *inventory, bool hcas)
{
	size_t i, listed = 0;

	for (i = 0; i < inventory->count; i++) {
		if (resil_port_is_hca(&inventory->ports[i]) != hcas)
			continue;
		resil_text_add(text, listed++ ? ", " : "");
		describe(text, &inventory->ports[i]);
	}
	if (!listed)
		resil_text_add(text, "none");
}

static const struct resil_address *rival_on(const struct resil_port *other,
					    const struct resil_address *address)
{
	const struct resil_address *rival = other->addresses;

	for (; rival < other->addresses + other->address_count; rival++) {
		if (rival->running &&
		    resil_ip_in_subnet(&rival->ip, &address->ip) &&
		    strcmp(rival->interface, address->interface) != 0 &&
		    (rival->loose_arp || address->loose_arp))
			return rival;
	}
	return NULL;
}

bool resil_arp_clash(const struct resil_inventory *inventory,
		     const struct resil_port *port,
		     const struct resil_address *address,
		     struct resil_text *text, struct resil_text *fix)
{
	const struct resil_address *rival = NULL;
	size_t i;

	for (i = 0;
	     i < inventory->count && !rival && address->ip.family == AF_INET;
	     i++) {
		if (resil_port_is_hca(&inventory->ports[i]) ==
		    resil_port_is_hca(port))
			rival = rival_on(&inventory->ports[i], address);
	}
	if (!rival)
		return false;

	resil_text_add(text, "%s (", address->interface);
	resil_text_ip(text, &address->ip);
	resil_text_add(text, ") and %s (", rival->interface);
	resil_text_ip(text, &rival->ip);
	resil_text_add(text, ") are on one subnet and answer ARP for each "
			     "other, so a peer may reach the wrong port");
	resil_text_add(fix, "sysctl -w net.ipv4.conf.all.arp_ignore=1 "
			    "net.ipv4.conf.all.arp_announce=2, with rp_filter "
			    "at 0 or 2; or give each port its own subnet");
	return true;
}

uint32_t resil_roce_payload(uint32_t mtu)
{
	/* The kernel leaves that much room for headers. */
	const uint32_t allowance = 96, least = 256;
	uint32_t payload = RESIL_MOST_PATH_MTU;

	while (payload >= least && payload + allowance > mtu)
		payload /= 2;
	return payload >= least ? payload : 0;
}
