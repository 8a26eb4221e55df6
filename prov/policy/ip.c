/* SPDX-License-Identifier: BSD-2-Clause */
#include <arpa/inet.h>
#include <string.h>

#include "resil_port.h"

static unsigned bits_of(int family)
{
	return family == AF_INET ? 32 : 128;
}

bool resil_ip_parse(struct resil_span text, struct resil_ip *ip)
{
	char copy[INET6_ADDRSTRLEN] = "";
	struct resil_span address;

	if (!resil_span_next(&text, '/', &address) ||
	    address.len >= sizeof(copy))
		return false;
	memcpy(copy, address.ptr, address.len);

	*ip = (struct resil_ip){strchr(copy, ':') ? AF_INET6 : AF_INET};
	ip->prefix = bits_of(ip->family);
	return inet_pton(ip->family, copy, ip->bytes) == 1 &&
	       (!text.ptr ||
		resil_span_number(text, bits_of(ip->family), &ip->prefix));
}

bool resil_ip_of(const struct sockaddr *sa, struct resil_ip *ip)
{
	if (!sa || (sa->sa_family != AF_INET && sa->sa_family != AF_INET6))
		return false;

	*ip = (struct resil_ip){sa->sa_family, bits_of(sa->sa_family)};
	memcpy(ip->bytes,
	       (const char *) sa +
		       (ip->family == AF_INET ?
				offsetof(struct sockaddr_in, sin_addr) :
				offsetof(struct sockaddr_in6, sin6_addr)),
	       ip->prefix / 8);
	return true;
}

bool resil_ip_equal(const struct resil_ip *a, const struct resil_ip *b)
{
	return a->family == b->family &&
	       !memcmp(a->bytes, b->bytes, bits_of(a->family) / 8);
}

bool resil_ip_in_subnet(const struct resil_ip *ip,
			const struct resil_ip *subnet)
{
	unsigned whole = subnet->prefix / 8, rest = subnet->prefix % 8;

	if (!ip->family || ip->family != subnet->family ||
	    memcmp(ip->bytes, subnet->bytes, whole) != 0)
		return false;
	return !rest ||
	       !((ip->bytes[whole] ^ subnet->bytes[whole]) >> (8 - rest));
}

bool resil_ip_is_link_local(const struct resil_ip *ip)
{
	static const struct resil_ip link_local = {AF_INET6, 10, {0xfe, 0x80}};

	return resil_ip_in_subnet(ip, &link_local);
}

void resil_text_ip(struct resil_text *text, const struct resil_ip *ip)
{
	char address[INET6_ADDRSTRLEN] = "";

	(void) inet_ntop(ip->family, ip->bytes, address, sizeof(address));
	resil_text_add(text, "%s", address);
	if (ip->prefix < bits_of(ip->family))
		resil_text_add(text, "/%u", ip->prefix);
}
