/* SPDX-License-Identifier: BSD-2-Clause */
/* A SCIF node and port as an IPv6 address: prefix, stamp, node. */
#include <arpa/inet.h>
#include <string.h>

#include "resil_scif.h"

#define STAMP_AT 6
#define NODE_AT	 14

/* fd73:6369:6600::/48, a private range that spells "scif". */
static const unsigned char prefix[STAMP_AT] = {0xfd, 's', 'c', 'i', 'f', 0};

struct sockaddr_in6 resil_scif_address(struct resil_scif_name name)
{
	struct sockaddr_in6 address = {AF_INET6, htons(name.port)};
	uint16_t node = htons(name.node);

	memcpy(address.sin6_addr.s6_addr, prefix, sizeof(prefix));
	memcpy(address.sin6_addr.s6_addr + STAMP_AT, &name.stamp,
	       sizeof(name.stamp));
	memcpy(address.sin6_addr.s6_addr + NODE_AT, &node, sizeof(node));
	return address;
}

bool resil_scif_name_of(const void *raw, size_t len,
			struct resil_scif_name *name)
{
	struct sockaddr_in6 address;
	uint16_t node;

	if (!raw || len < sizeof(address))
		return false;
	/* A shorter kind of address must not be read beyond its end. */
	memcpy(&address, raw, sizeof(address.sin6_family));
	if (address.sin6_family != AF_INET6)
		return false;
	memcpy(&address, raw, sizeof(address));
	if (memcmp(address.sin6_addr.s6_addr, prefix, sizeof(prefix)) != 0)
		return false;

	memcpy(&name->stamp, address.sin6_addr.s6_addr + STAMP_AT,
	       sizeof(name->stamp));
	memcpy(&node, address.sin6_addr.s6_addr + NODE_AT, sizeof(node));
	name->node = ntohs(node);
	name->port = ntohs(address.sin6_port);
	return true;
}

bool resil_scif_parse_node(const char *text, uint16_t own_node,
			   struct resil_scif_name *name)
{
	struct resil_span span = resil_span_of(text);
	struct sockaddr_in6 address = {AF_INET6};
	unsigned number = 0, is_card;

	if (inet_pton(AF_INET6, text, &address.sin6_addr) == 1)
		return resil_scif_name_of(&address, sizeof(address), name);

	*name = (struct resil_scif_name){0};
	if (resil_span_is(span, "host"))
		return true;
	if (resil_span_is(span, "localhost")) {
		name->node = own_node;
		return true;
	}
	is_card = resil_span_skip(&span, "mic");
	if (!resil_span_number(span, UINT16_MAX - is_card, &number))
		return false;
	name->node = (uint16_t) (number + is_card);
	return true;
}

void resil_text_scif_name(struct resil_text *text, struct resil_scif_name name)
{
	resil_text_add(text, "node %u", name.node);
	if (name.port)
		resil_text_add(text, " port %u", name.port);
}
