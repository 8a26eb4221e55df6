/* SPDX-License-Identifier: BSD-2-Clause */
/* Orders the ways out of the host, the same on like nodes, and applies the
 * policy. */
#include <stdlib.h>
#include <string.h>

#include "resil_pin.h"

#define PREFER_LOWER(a, b)                         \
	do {                                       \
		if ((a) != (b))                    \
			return (a) < (b) ? -1 : 1; \
	} while (0)

static int compare_addresses(const struct resil_address *a,
			     const struct resil_address *b)
{
	PREFER_LOWER(!a, !b);
	if (!a || !b)
		return 0;
	PREFER_LOWER(resil_ip_is_link_local(&a->ip),
		     resil_ip_is_link_local(&b->ip));
	PREFER_LOWER(a->ip.family, b->ip.family);
	PREFER_LOWER(strverscmp(a->interface, b->interface), 0);
	return memcmp(a->ip.bytes, b->ip.bytes, sizeof(a->ip.bytes));
}

static int compare_rails(const void *left, const void *right)
{
	const struct resil_rail *a = left, *b = right;

	PREFER_LOWER(a->rank < 0, b->rank < 0);
	PREFER_LOWER(a->rank, b->rank);
	PREFER_LOWER(a->port->loopback, b->port->loopback);
	PREFER_LOWER(a->port->is_virtual, b->port->is_virtual);
	PREFER_LOWER(b->port->rate, a->port->rate);
	PREFER_LOWER(strverscmp(a->port->name, b->port->name), 0);
	PREFER_LOWER(a->port->number, b->port->number);
	PREFER_LOWER(compare_addresses(a->address, b->address), 0);
	PREFER_LOWER(a->order, b->order);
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
		rails[i].rank = resil_pin_rank(wishes->pin, rails[i].port,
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
