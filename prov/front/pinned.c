/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Asks a backend with each pinned address as the source, so that it is bound.
 */
#include "query.h"

static bool format_allows(const struct fi_info *hints, int family)
{
	return !hints ||
	       (hints->addr_format != FI_SOCKADDR_IN &&
		hints->addr_format != FI_SOCKADDR_IN6) ||
	       (hints->addr_format == FI_SOCKADDR_IN) == (family == AF_INET);
}

static struct fi_info *hints_with_source(const struct query *query,
					 const struct resil_ip *ip)
{
	struct fi_info *hints = resil_dupinfo(query->hints);
	struct resil_addr source, wildcard;

	if (!hints)
		return NULL;
	if (!query->hints)
		resil_info_allow_everything(hints, query->version);

	resil_addr_from_ip(&source, ip);
	if (!resil_addr_set(&wildcard, hints->addr_format, hints->src_addr,
			    hints->src_addrlen))
		resil_addr_set_port(&source, resil_addr_port(&wildcard));
	if (resil_info_set_source(hints, &source)) {
		resil_freeinfo(hints);
		return NULL;
	}

	hints->addr_format =
		ip->family == AF_INET ? FI_SOCKADDR_IN : FI_SOCKADDR_IN6;
	return hints;
}

int resil_list_from(const struct query *query, const char *backend,
		    struct resil_ip ip, struct fi_info **list)
{
	struct query bound = *query;
	struct fi_info *hints = NULL;
	RESIL_TEXT(node, INET6_ADDRSTRLEN);
	int ret;

	if (!format_allows(query->hints, ip.family))
		return -FI_ENODATA;
	if (query->flags & FI_SOURCE) {
		ip.prefix = 128;
		resil_text_ip(&node, &ip);
		bound.node = node.buf;
	} else {
		bound.hints = hints = hints_with_source(query, &ip);
		if (!hints)
			return -FI_ENOMEM;
	}
	ret = resil_list_stacks(&bound, backend, list);
	resil_freeinfo(hints);
	return ret;
}

/* How well a source suits the entry's destination, if it has one. */
enum suitability {
	OTHER_FAMILY,
	ANY_SOURCE,
	SAME_SUBNET
};

static enum suitability suitability_of(const struct fi_info *info,
				       const struct resil_ip *source)
{
	struct resil_addr dest;
	struct resil_ip ip;

	if (resil_addr_set(&dest, info->addr_format, info->dest_addr,
			   info->dest_addrlen) ||
	    !resil_addr_is_ip(&dest) || !resil_ip_of(&dest.sa, &ip))
		return ANY_SOURCE;
	if (ip.family != source->family)
		return OTHER_FAMILY;
	return resil_ip_in_subnet(&ip, source) ? SAME_SUBNET : ANY_SOURCE;
}

/* Appends to the list for the entries' suitability. */
static int list_port(const struct query *query, const struct ports *ports,
		     const struct resil_port *port, struct fi_info **lists)
{
	const struct resil_address *address = port->addresses;
	struct fi_info *found, **tail;
	int ret;

	for (; address < port->addresses + port->address_count; address++) {
		if (!resil_address_works(port, address) ||
		    resil_hca_pin_rank(&ports->pin, port, address) < 0)
			continue;
		ret = resil_list_from(query, ports->backend, address->ip,
				      &found);
		if (ret == -FI_ENOMEM)
			return ret;
		if (ret)
			continue;
		for (tail = &lists[suitability_of(found, &address->ip)]; *tail;)
			tail = &(*tail)->next;
		*tail = found;
	}
	return 0;
}

int resil_list_from_pinned(const struct query *query, const struct ports *ports,
			   struct fi_info **list)
{
	const struct resil_inventory *inventory = ports->inventory;
	struct fi_info *lists[SAME_SUBNET + 1] = {0};
	int ret = 0;
	size_t i;

	for (i = 0; i < inventory->count && !ret; i++) {
		if (resil_port_is_hca(&inventory->ports[i]) == ports->hcas)
			ret = list_port(query, ports, &inventory->ports[i],
					lists);
	}

	*list = NULL;
	for (i = RESIL_COUNT(lists); i--;) {
		if (!ret && !*list && i != OTHER_FAMILY)
			*list = lists[i];
		else
			resil_freeinfo(lists[i]);
	}
	return ret || *list ? ret : -FI_ENODATA;
}
