/* SPDX-License-Identifier: BSD-2-Clause */
/* Addresses as the program gives and gets them: with failover, they name
 * several rails. */
#include <arpa/inet.h>
#include <ctype.h>
#include <netdb.h>
#include <stdio.h>

#include "av.h"

/* In a sockaddr_ib, the port is the end of the service id. */
#define IB_PORT_AT 30

uint16_t rdm_addr_port(const struct resil_addr *addr)
{
	if (resil_addr_is_ip(addr))
		return resil_addr_port(addr);
	return (uint16_t) (addr->bytes[IB_PORT_AT] << 8 |
			   addr->bytes[IB_PORT_AT + 1]);
}

void rdm_addr_set_port(struct resil_addr *addr, uint16_t port)
{
	resil_addr_set_port(addr, port);
	if (!resil_addr_is_ip(addr))
		memcpy(addr->bytes + IB_PORT_AT, &(uint16_t){htons(port)},
		       sizeof(port));
}

int rdm_name_read(struct rdm_domain *domain, const void *raw,
		  struct resil_addr *addr)
{
	if (resil_addr_set(addr, FI_SOCKADDR, raw, 0))
		return -FI_EINVAL;
	if (!resil_path_name_is_marked(raw))
		return (int) addr->len;
	resil_report(RESIL_FAILOVER_MISMATCH,
		     "a peer's address shows that it has failover on, and this "
		     "process has it off");
	return -FI_EINVAL;
}

bool rdm_name_is_usable(const struct resil_addr *addr)
{
	if (addr->sa.sa_family == AF_INET)
		return addr->sin.sin_port && addr->sin.sin_addr.s_addr;
	if (addr->sa.sa_family == AF_INET6)
		return addr->sin6.sin6_port &&
		       !IN6_IS_ADDR_UNSPECIFIED(&addr->sin6.sin6_addr);
	return true;
}

int rdm_name_remember(struct rdm_domain *domain, const void *raw)
{
	return 0;
}
void rdm_name_forget(struct rdm_domain *domain, const struct resil_addr *addr)
{
}
void rdm_name_write(struct rdm_domain *domain, const struct resil_addr *addr,
		    void *to, size_t *len)
{
	(void) resil_copy_out(addr->bytes, addr->len, to, len);
}

/* In the form that fi_getinfo(3) gives for FI_ADDR_STR. */
const char *rdm_name_text(struct fid_av *av, const void *raw, char *buf,
			  size_t *len)
{
	char host[INET6_ADDRSTRLEN] = "";
	struct resil_addr addr;
	RESIL_TEXT(text, 200);

	if (!raw || !len || resil_addr_set(&addr, FI_SOCKADDR, raw, 0))
		return NULL;
	if (addr.sa.sa_family == AF_INET) {
		(void) inet_ntop(AF_INET, &addr.sin.sin_addr, host,
				 sizeof(host));
		resil_text_add(&text, "fi_sockaddr_in://%s:%u", host,
			       resil_addr_port(&addr));
	} else if (addr.sa.sa_family == AF_INET6) {
		(void) inet_ntop(AF_INET6, &addr.sin6.sin6_addr, host,
				 sizeof(host));
		resil_text_add(&text, "fi_sockaddr_in6://[%s]:%u", host,
			       resil_addr_port(&addr));
	} else {
		resil_text_add(&text, "fi_sockaddr_ib://");
		resil_text_addr(&text, &addr);
	}
	(void) snprintf(buf, buf ? *len : 0, "%s", text.buf);
	*len = text.len + 1;
	return buf;
}

static int look_up(struct rdm_domain *domain, const char *node,
		   const char *service, int flags, struct resil_addr *addr)
{
	struct addrinfo hints = {.ai_flags = flags, .ai_socktype = SOCK_STREAM},
			*found;
	int ret;

	if (domain->addr_format == FI_SOCKADDR_IN ||
	    domain->addr_format == FI_SOCKADDR_IN6)
		hints.ai_family = domain->addr_format == FI_SOCKADDR_IN ?
					  AF_INET :
					  AF_INET6;
	if (getaddrinfo(node, service, &hints, &found))
		return -FI_EADDRNOTAVAIL;
	ret = resil_addr_set(addr, FI_SOCKADDR, found->ai_addr, 0);
	freeaddrinfo(found);
	return ret;
}

static void count_up(struct resil_addr *addr, size_t hosts)
{
	bool is_v4 = addr->sa.sa_family == AF_INET;
	uint8_t *bytes = is_v4 ? (uint8_t *) &addr->sin.sin_addr :
				 addr->sin6.sin6_addr.s6_addr;
	size_t i = is_v4 ? 4 : 16;

	for (; i-- && hosts; hosts >>= 8) {
		hosts += bytes[i];
		bytes[i] = (uint8_t) hosts;
	}
}

/* "node07" is followed by "node08". */
static int look_up_sibling(struct rdm_domain *domain, const char *node,
			   const char *service, size_t hosts,
			   struct resil_addr *addr)
{
	size_t len = strlen(node), stem = len;
	RESIL_TEXT(name, NI_MAXHOST);

	while (stem && isdigit((unsigned char) node[stem - 1]))
		stem--;
	if (!hosts)
		return look_up(domain, node, service, 0, addr);
	if (stem == len || len >= NI_MAXHOST)
		return -FI_EINVAL;
	resil_text_add(&name, "%.*s%0*llu", (int) stem, node,
		       (int) (len - stem),
		       strtoull(node + stem, NULL, 10) + hosts);
	return look_up(domain, name.buf, service, 0, addr);
}

int rdm_name_resolve(struct rdm_domain *domain, const char *node,
		     const char *service, size_t hosts, size_t ports,
		     struct resil_addr *addr)
{
	int ret = look_up(domain, node, service, AI_NUMERICHOST, addr);

	if (ret)
		ret = look_up_sibling(domain, node, service, hosts, addr);
	else
		count_up(addr, hosts);
	if (ret || ports > (size_t) UINT16_MAX - resil_addr_port(addr))
		return ret ? ret : -FI_EINVAL;
	resil_addr_set_port(addr, (uint16_t) (resil_addr_port(addr) + ports));
	return 0;
}
