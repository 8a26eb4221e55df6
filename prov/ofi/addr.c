/* SPDX-License-Identifier: BSD-2-Clause */
#include <arpa/inet.h>
#include <string.h>

#include "resil_info.h"
#include "resil_scif.h"

#define SOCKADDR_IB_SIZE 48

static size_t sockaddr_size(const struct sockaddr *sa)
{
	switch (sa->sa_family) {
	case AF_INET:
		return sizeof(struct sockaddr_in);
	case AF_INET6:
		return sizeof(struct sockaddr_in6);
	case AF_IB:
		return SOCKADDR_IB_SIZE;
	default:
		return 0;
	}
}

int resil_addr_set(struct resil_addr *addr, uint32_t format, const void *raw,
		   size_t len)
{
	/* Newer releases have a further format that is a sockaddr. */
	bool may_be_sockaddr = format <= FI_SOCKADDR_IB || format > FI_ADDR_CXI;

	memset(addr, 0, sizeof(*addr));
	if (!raw)
		return 0;

	if (may_be_sockaddr && sockaddr_size(raw)) {
		addr->is_sockaddr = true;
		len = sockaddr_size(raw);
	} else if (format == FI_ADDR_STR) {
		len = strlen(raw) + 1;
	}
	if (!len || len > sizeof(addr->bytes))
		return -FI_EINVAL;

	memcpy(addr->bytes, raw, len);
	addr->len = (uint32_t) len;
	if (addr->is_sockaddr && addr->sa.sa_family == AF_INET)
		memset(addr->sin.sin_zero, 0, sizeof(addr->sin.sin_zero));
	return 0;
}

void resil_addr_from_ip(struct resil_addr *addr, const struct resil_ip *ip)
{
	memset(addr, 0, sizeof(*addr));
	addr->sa.sa_family = (sa_family_t) ip->family;
	addr->len = (uint32_t) sockaddr_size(&addr->sa);
	addr->is_sockaddr = true;
	if (ip->family == AF_INET)
		memcpy(&addr->sin.sin_addr, ip->bytes,
		       sizeof(addr->sin.sin_addr));
	else
		memcpy(&addr->sin6.sin6_addr, ip->bytes,
		       sizeof(addr->sin6.sin6_addr));
}

bool resil_addr_is_ip(const struct resil_addr *addr)
{
	return addr->is_sockaddr && addr->sa.sa_family != AF_IB;
}

/* The port is at the same place in both IP families. */
uint16_t resil_addr_port(const struct resil_addr *addr)
{
	return resil_addr_is_ip(addr) ? ntohs(addr->sin.sin_port) : 0;
}

void resil_addr_set_port(struct resil_addr *addr, uint16_t port)
{
	if (resil_addr_is_ip(addr))
		addr->sin.sin_port = htons(port);
}

void resil_text_addr(struct resil_text *text, const struct resil_addr *addr)
{
	char host[INET6_ADDRSTRLEN] = "";
	uint16_t port = resil_addr_port(addr);
	struct resil_scif_name name;
	uint32_t i;

	if (addr->is_sockaddr &&
	    resil_scif_name_of(addr->bytes, addr->len, &name)) {
		resil_text_scif_name(text, name);
		return;
	}
	if (!resil_addr_is_ip(addr)) {
		resil_text_add(text, addr->len ? "0x" : "any address");
		for (i = 0; i < addr->len; i++)
			resil_text_add(text, "%02x", addr->bytes[i]);
		return;
	}

	if (addr->sa.sa_family == AF_INET) {
		(void) inet_ntop(AF_INET, &addr->sin.sin_addr, host,
				 sizeof(host));
		resil_text_add(text, "%s", host);
	} else {
		(void) inet_ntop(AF_INET6, &addr->sin6.sin6_addr, host,
				 sizeof(host));
		resil_text_add(text, port ? "[%s]" : "%s", host);
	}
	if (port)
		resil_text_add(text, ":%u", port);
}

int resil_copy_out(const void *from, size_t size, void *to, size_t *len)
{
	size_t room = *len;

	*len = size;
	if (room && size)
		memcpy(to, from, RESIL_MIN(room, size));
	return room < size ? -FI_ETOOSMALL : 0;
}
