/* SPDX-License-Identifier: BSD-2-Clause */
/* Orders the ways out of the host, the same on like nodes, and applies the
 * policy. */
#include <stdlib.h>
#include <string.h>

#include "resil_pin.h"

static int compare_addresses(const struct resil_address *a,
			     const struct resil_address *b)
{
	RESIL_LOWER_FIRST(!a, !b);
	if (!a || !b)
		return 0;
	RESIL_LOWER_FIRST(resil_ip_is_link_local(&a->ip),
			  resil_ip_is_link_local(&b->ip));
	RESIL_LOWER_FIRST(a->ip.family, b->ip.family);
	RESIL_LOWER_FIRST(strverscmp(a->interface, b->interface), 0);
	return memcmp(a->ip.bytes, b->ip.bytes, sizeof(a->ip.bytes));
}

static int compare_rails(const void *left, const void *right)
{
	const struct resil_rail *a = left, *b = right;

	RESIL_LOWER_FIRST(a->rank < 0, b->rank < 0);
	RESIL_LOWER_FIRST(a->rank, b->rank);
	RESIL_LOWER_FIRST(a->port->loopback, b->port->loopback);
	RESIL_LOWER_FIRST(a->port->is_virtual, b->port->is_virtual);
	RESIL_LOWER_FIRST(b->port->rate, a->port->rate);
	RESIL_LOWER_FIRST(strverscmp(a->port->name, b->port->name), 0);
	RESIL_LOWER_FIRST(a->port->number, b->port->number);
	RESIL_LOWER_FIRST(compare_addresses(a->address, b->address), 0);
	RESIL_LOWER_FIRST(a->order, b->order);
	return 0;
}

static bool reaches(const struct resil_rail *rail,
		    const struct resil_rail *best,
		    const struct resil_rail_wishes *wishes)
{
	if (!rail->address || !best->address ||
	    rail->address->ip.family != best->address->ip.family)
		return rail->port == best->port;
	/* Both ways: a management port's default route leads anywhere. */
	return resil_ip_in_subnet(&rail->address->ip, &best->address->ip) ||
	       (!rail->port->loopback && rail->port->kind == best->port->kind &&
		wishes->has_route(rail->address, &best->address->ip) &&
		wishes->has_route(best->address, &rail->address->ip));
}

/* Whether this is the first rail of a port that a process may be dealt. */
static bool starts_port(const struct resil_rail *rails, size_t at)
{
	size_t i;

	for (i = 0; i < at; i++) {
		if (rails[i].port == rails[at].port)
			return false;
	}
	return rails[at].port->loopback == rails[0].port->loopback &&
	       rails[at].port->is_virtual == rails[0].port->is_virtual;
}

static int closeness(const struct resil_rail *rail,
		     const struct resil_rail_wishes *wishes)
{
	cpu_set_t shared;

	if (wishes->policy != RESIL_HCA_NEAREST)
		return 0;
	CPU_AND(&shared, &rail->port->local_cpus, &wishes->cpus);
	return CPU_COUNT(&shared);
}

/* The local ranks take turns among the closest ports; for "spread", all are. */
static const struct resil_port *deal(const struct resil_rail *rails,
				     size_t count,
				     const struct resil_rail_wishes *wishes)
{
	size_t i, ties = 0, turn;
	int closest = 0;

	for (i = 0; i < count; i++) {
		if (!starts_port(rails, i) ||
		    closeness(&rails[i], wishes) < closest)
			continue;
		ties = closeness(&rails[i], wishes) == closest ? ties + 1 : 1;
		closest = closeness(&rails[i], wishes);
	}

	turn = ties ? wishes->local_rank % ties : 0;
	for (i = 0; i < count; i++) {
		if (starts_port(rails, i) &&
		    closeness(&rails[i], wishes) == closest && !turn--)
			return rails[i].port;
	}
	return NULL;
}

void resil_rails_choose(struct resil_rail *rails, size_t count,
			const struct resil_rail_wishes *wishes)
{
	const struct resil_port *only;
	size_t i, allowed = 0;

	for (i = 0; i < count; i++) {
		rails[i].rank = resil_hca_pin_rank(wishes->pin, rails[i].port,
						   rails[i].address);
		rails[i].order = i;
		rails[i].offered = false;
		allowed += rails[i].rank >= 0;
	}
	if (!allowed)
		return;

	qsort(rails, count, sizeof(*rails), compare_rails);
	only = wishes->policy == RESIL_HCA_FIRST ? rails[0].port :
						   deal(rails, allowed, wishes);
	for (i = 0; i < allowed; i++) {
		if (i && rails[i].port == rails[i - 1].port &&
		    rails[i].address == rails[i - 1].address)
			rails[i].offered = rails[i - 1].offered;
		else if (wishes->policy == RESIL_HCA_CONNECTED)
			rails[i].offered =
				reaches(&rails[i], &rails[0], wishes);
		else
			rails[i].offered = wishes->policy == RESIL_HCA_ALL ||
					   rails[i].port == only;
	}
}

size_t resil_rails_list(const struct resil_inventory *inventory, bool hcas,
			int family, struct resil_rail *rails)
{
	const struct resil_address *address;
	const struct resil_port *port;
	size_t i, j, count = 0;
	RESIL_TEXT(ignored, 1);

	for (i = 0; i < inventory->count; i++) {
		port = &inventory->ports[i];
		if (resil_port_is_hca(port) != hcas ||
		    resil_port_problem(port, true, &ignored) !=
			    RESIL_CAUSE_COUNT)
			continue;
		for (j = 0; j < port->address_count; j++) {
			address = &port->addresses[j];
			if (resil_address_works(port, address) &&
			    (family == AF_UNSPEC ||
			     address->ip.family == family))
				rails[count++] =
					(struct resil_rail){port, address};
		}
	}
	return count;
}
