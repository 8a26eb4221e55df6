/* SPDX-License-Identifier: BSD-2-Clause */
/* Asks the kernel's routing tables, rules included.  Nothing is sent. */
#include <ifaddrs.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "resil_inventory.h"

union route_message {
	struct {
		struct nlmsghdr header;
		struct rtmsg route;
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

static bool names_gateway(const union route_message *message, size_t len)
{
	size_t at = NLMSG_SPACE(sizeof(struct rtmsg));
	struct rtattr attribute;

	while (message->header.nlmsg_type == RTM_NEWROUTE &&
	       at + sizeof(attribute) <= len) {
		memcpy(&attribute, message->room + at, sizeof(attribute));
		if (attribute.rta_type == RTA_GATEWAY ||
		    attribute.rta_type == RTA_VIA)
			return true;
		at += RESIL_MAX(RTA_ALIGN(attribute.rta_len),
				sizeof(attribute));
	}
	return false;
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
	ssize_t got = -1;
	int sock;

	message.header = (struct nlmsghdr){NLMSG_SPACE(sizeof(struct rtmsg)),
					   RTM_GETROUTE, NLM_F_REQUEST};
	message.route.rtm_family = (unsigned char) to->family;
	message.route.rtm_dst_len = message.route.rtm_src_len =
		(unsigned char) (8 * len);
	add_attribute(&message, RTA_DST, dest.bytes, len);
	add_attribute(&message, RTA_SRC, from->ip.bytes, len);
	add_attribute(&message, RTA_OIF, &index, sizeof(index));

	sock = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
	if (sock < 0)
		return false;
	/* The kernel has answered by the time that send returns. */
	if (send(sock, &message, message.header.nlmsg_len, 0) > 0)
		got = recv(sock, &message, sizeof(message), MSG_DONTWAIT);
	close(sock);
	return got > 0 && names_gateway(&message, (size_t) got);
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
