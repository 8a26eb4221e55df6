/* SPDX-License-Identifier: BSD-2-Clause */
/* Addresses as the program gives and gets them: with failover, they name
 * several rails. */
#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <netdb.h>
#include <stdio.h>

#include "ep.h"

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

void rdm_name_of_end(const struct resil_path_end *end, struct resil_addr *addr)
{
	resil_addr_from_ip(addr, &end->ip);
	resil_addr_set_port(addr, end->port);
}

int rdm_name_read(struct rdm_domain *domain, const void *raw,
		  struct resil_addr *addr)
{
	struct resil_path_name name;
	int len;

	if (resil_addr_set(addr, FI_SOCKADDR, raw, 0))
		return -FI_EINVAL;
	if (!resil_path_name_is_marked(raw))
		return (int) addr->len;
	if (!domain->shape.fails_over) {
		resil_report(RESIL_FAILOVER_MISMATCH,
			     "a peer's address shows that it has failover on, "
			     "and this process has it off");
		return -FI_EINVAL;
	}
	len = resil_path_name_parse(raw, &name);
	if (len == -EPROTONOSUPPORT)
		resil_report(RESIL_FAILOVER_MISMATCH,
			     "a peer's address is that of another version of "
			     "failover");
	if (len > 0)
		rdm_name_of_end(name.ends, addr);
	return len;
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

/* A process that has started anew may have other rails. */
int rdm_name_remember(struct rdm_address *address, const void *raw)
{
	if (!resil_path_name_is_marked(raw))
		return 0;
	if (!address->rails)
		address->rails = malloc(RESIL_PATH_NAME_SIZE);
	if (!address->rails)
		return -FI_ENOMEM;
	memcpy(address->rails, raw, RESIL_PATH_NAME_SIZE);
	return 0;
}

/* A buffer that is too short is no error here. */
void rdm_name_write(const struct rdm_address *address, void *to, size_t *len)
{
	if (address->rails)
		(void) resil_copy_out(address->rails, RESIL_PATH_NAME_SIZE, to,
				      len);
	else
		(void) resil_copy_out(address->addr.bytes, address->addr.len,
				      to, len);
}

int rdm_name_write_own(const struct rdm_ep *ep, void *to, size_t *len)
{
	const struct resil_addr *plain = &ep->rails->name;
	uint8_t packed[RESIL_PATH_NAME_SIZE];
	RESIL_TEXT(text, 200);

	if (!ep->domain->shape.needs_failover)
		return resil_copy_out(plain->bytes, plain->len, to, len);
	/* With less room than that, the program is only asking for the size. */
	if (to && len && *len >= plain->len && *len < sizeof(packed)) {
		resil_text_add(&text,
			       "the program has %zu bytes for its address, "
			       "which has %zu with FI_RESIL_FAILOVER=yes",
			       *len, sizeof(packed));
		(void) resil_report_event(&(struct resil_event){
			RESIL_FAILOVER_LIMITED, text.buf,
			"set FI_RESIL_FAILOVER=auto, with which addresses stay "
			"plain"});
	}
	resil_path_name_pack(&ep->failover.name, packed);
	return resil_copy_out(packed, sizeof(packed), to, len);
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
