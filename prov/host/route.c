/* SPDX-License-Identifier: BSD-2-Clause */
/* Asks the kernel's tables of routes and neighbours.  Nothing is sent. */
#include <ifaddrs.h>
#include <linux/neighbour.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "sysfs.h"

/* The kernel counts in ticks, so an answer can seem older than its request. */
#define TICK_ERROR (100 * RESIL_MSEC)

union route_message {
	struct {
		struct nlmsghdr header;
		union {
			struct rtmsg route;
			struct ndmsg neighbour;
		};
	};
	char room[1024];
};

static void add_attribute(union route_message *message, unsigned short type,
			  const void *value, size_t len)
{
	struct rtattr attribute = {(unsigned short) RTA_LENGTH(len), type};
	char *end = message->room + message->header.nlmsg_len;

	memcpy(end, &attribute, sizeof(attribute));
	memcpy(end + RTA_LENGTH(0), value, len);
	message->header.nlmsg_len += RTA_SPACE(len);
}

/* Replaces the request by the answer.  False if that is not of this type. */
static bool ask_kernel(union route_message *message, uint16_t type)
{
	int sock = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
	ssize_t got = -1;

	if (sock < 0)
		return false;
	/* The kernel has answered by the time that send returns. */
	if (send(sock, message, message->header.nlmsg_len, 0) > 0)
		got = recv(sock, message, sizeof(*message), MSG_DONTWAIT);
	close(sock);
	return got > 0 && message->header.nlmsg_len <= (size_t) got &&
	       message->header.nlmsg_type == type;
}

/* Its value, or NULL.  Both kinds of message have a header of one size. */
static const void *find_attribute(const union route_message *message,
				  unsigned short type, size_t len)
{
	size_t at = NLMSG_SPACE(sizeof(struct rtmsg));
	struct rtattr attribute;

	while (at + RTA_LENGTH(len) <= message->header.nlmsg_len) {
		memcpy(&attribute, message->room + at, sizeof(attribute));
		if (attribute.rta_type == type)
			return message->room + at + RTA_LENGTH(0);
		at += RESIL_MAX(RTA_ALIGN(attribute.rta_len),
				sizeof(attribute));
	}
	return NULL;
}

/* For a subnet, some other host on it: our own address is always reachable. */
static struct resil_ip host_to_try(struct resil_ip ip, size_t len)
{
	if (ip.prefix + 1 < 8 * len)
		ip.bytes[len - 1] ^= 3;
	return ip;
}

/* A gateway, because given an interface the kernel takes any address for a
 * neighbour. */
bool resil_has_gateway(const struct resil_address *from,
		       const struct resil_ip *to)
{
	size_t len = to->family == AF_INET ? 4 : 16;
	unsigned index = if_nametoindex(from->interface);
	struct resil_ip dest = host_to_try(*to, len);
	union route_message message = {.room = ""};

	message.header = (struct nlmsghdr){NLMSG_SPACE(sizeof(struct rtmsg)),
					   RTM_GETROUTE, NLM_F_REQUEST};
	message.route.rtm_family = (unsigned char) to->family;
	message.route.rtm_dst_len = message.route.rtm_src_len =
		(unsigned char) (8 * len);
	add_attribute(&message, RTA_DST, dest.bytes, len);
	add_attribute(&message, RTA_SRC, from->ip.bytes, len);
	add_attribute(&message, RTA_OIF, &index, sizeof(index));

	return ask_kernel(&message, RTM_NEWROUTE) &&
	       (find_attribute(&message, RTA_GATEWAY, 0) ||
		find_attribute(&message, RTA_VIA, 0));
}

enum resil_neighbour resil_neighbour_state(const char *interface,
					   const struct resil_ip *ip,
					   uint64_t within)
{
	union route_message message = {.room = ""};
	struct nda_cacheinfo ages;
	const void *found;

	message.header = (struct nlmsghdr){NLMSG_SPACE(sizeof(struct ndmsg)),
					   RTM_GETNEIGH, NLM_F_REQUEST};
	message.neighbour.ndm_family = (unsigned char) ip->family;
	message.neighbour.ndm_ifindex = (int) if_nametoindex(interface);
	add_attribute(&message, NDA_DST, ip->bytes,
		      ip->family == AF_INET ? 4 : 16);
	if (!ask_kernel(&message, RTM_NEWNEIGH) ||
	    message.neighbour.ndm_state & (NUD_PERMANENT | NUD_NOARP))
		return RESIL_NEIGHBOUR_UNKNOWN;
	if (message.neighbour.ndm_state & (NUD_INCOMPLETE | NUD_FAILED))
		return RESIL_NEIGHBOUR_SILENT;
	found = find_attribute(&message, NDA_CACHEINFO, sizeof(ages));
	if (!found)
		return RESIL_NEIGHBOUR_UNKNOWN;
	memcpy(&ages, found, sizeof(ages));
	return ages.ndm_confirmed * RESIL_SEC /
				       (uint64_t) sysconf(_SC_CLK_TCK) <=
			       within + TICK_ERROR ?
		       RESIL_NEIGHBOUR_ANSWERS :
		       RESIL_NEIGHBOUR_UNKNOWN;
}

bool resil_local_port_range(unsigned int range[2])
{
	struct resil_attribute value =
		resil_attribute("/proc/sys/net/ipv4", "ip_local_port_range");
	struct resil_span rest = resil_span_of(value.text), low;

	return resil_span_next(&rest, '\t', &low) &&
	       resil_span_number(low, UINT16_MAX, &range[0]) &&
	       resil_span_number(rest, UINT16_MAX, &range[1]);
}

uint32_t resil_mtu_of(const struct sockaddr *own)
{
	struct resil_ip wanted, ip;
	struct ifaddrs *list, *entry;
	struct ifreq request = {0};
	int sock;

	if (!resil_ip_of(own, &wanted) || getifaddrs(&list))
		return 0;
	for (entry = list; entry; entry = entry->ifa_next) {
		if (resil_ip_of(entry->ifa_addr, &ip) &&
		    ip.family == wanted.family &&
		    !memcmp(ip.bytes, wanted.bytes, sizeof(ip.bytes)))
			(void) snprintf(request.ifr_name, IFNAMSIZ, "%s",
					entry->ifa_name);
	}
	freeifaddrs(list);

	sock = socket(own->sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (sock < 0)
		return 0;
	(void) ioctl(sock, SIOCGIFMTU, &request);
	close(sock);
	return (uint32_t) request.ifr_mtu;
}
