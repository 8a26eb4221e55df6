/* SPDX-License-Identifier: BSD-2-Clause */
/* Working ports that verbs leaves out of its list. */
#include <pthread.h>

#include "query.h"

#define MOST_ADDRESSES 256

/* The addresses that verbs has had a chance to list. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct resil_ip known[MOST_ADDRESSES];
static size_t known_count;
static bool has_looked;

/* Whether verbs gives it the addresses of a device with a shorter name. */
static bool is_shadowed(const struct resil_inventory *inventory,
			const struct resil_port *port)
{
	const struct resil_port *other = inventory->ports;
	size_t len;

	if (FI_VERSION_GE(fi_version(), RESIL_VERBS_MATCHES_NAMES))
		return false;
	for (; other < inventory->ports + inventory->count; other++) {
		len = strlen(other->name);
		if (resil_port_is_hca(other) &&
		    !strncmp(other->name, port->name, len) && port->name[len])
			return true;
	}
	return false;
}

static bool lists(const struct fi_info *list, const struct resil_ip *ip)
{
	struct resil_ip listed;

	for (; list; list = list->next) {
		if (resil_specific_ip(list, &listed) &&
		    resil_ip_equal(&listed, ip))
			return true;
	}
	return false;
}

static bool serves(const struct resil_port *port,
		   const struct resil_address *address)
{
	return resil_port_is_hca(port) && port->state == RESIL_PORT_ACTIVE &&
	       resil_address_works(port, address);
}

int resil_list_shadowed(const struct query *query, const struct ports *ports,
			struct fi_info **list)
{
	const struct resil_inventory *inventory = ports->inventory;
	const struct resil_address *address;
	struct fi_info **tail = list;
	const struct resil_port *port;
	size_t i, j;

	for (i = 0; i < inventory->count; i++) {
		port = &inventory->ports[i];
		for (j = 0;
		     j < port->address_count && is_shadowed(inventory, port);
		     j++) {
			address = &port->addresses[j];
			if (!serves(port, address) ||
			    lists(*list, &address->ip))
				continue;
			while (*tail)
				tail = &(*tail)->next;
			if (resil_list_from(query, ports->backend, address->ip,
					    tail) == -FI_ENOMEM)
				return -FI_ENOMEM;
		}
	}
	return 0;
}

/* Hold the lock for these two. */
static bool is_known(const struct resil_ip *ip)
{
	size_t i;

	for (i = 0; i < known_count; i++) {
		if (resil_ip_equal(&known[i], ip))
			return true;
	}
	return known_count == MOST_ADDRESSES;
}

static bool verbs_lists(const struct ports *ports,
			const struct resil_port *port,
			const struct resil_ip *ip)
{
	bool rescans = FI_VERSION_GE(fi_version(), RESIL_RESCAN_SINCE);
	struct fi_info *list = NULL, *info;
	bool found;

	(void) resil_backend_getinfo(ports->backend, fi_version(), NULL, NULL,
				     rescans ? RESIL_RESCAN : 0, NULL, &list);
	/* After a rescan, only the user's own filter leaves it out. */
	found = rescans || lists(list, ip);
	for (info = list; info; info = info->next)
		found |= is_shadowed(ports->inventory, port) &&
			 !strcmp(info->domain_attr->name, port->name);
	resil_freeinfo(list);
	return found;
}

static void report_late(const struct resil_port *port,
			const struct resil_address *address)
{
	RESIL_TEXT(text, 200);

	resil_text_port(&text, port);
	resil_text_add(&text, " (");
	resil_text_ip(&text, &address->ip);
	resil_report(RESIL_PORT_LATE,
		     "%s) has come up since libfabric %u.%u listed its "
		     "devices, and is not offered",
		     text.buf, FI_MAJOR(fi_version()), FI_MINOR(fi_version()));
}

bool resil_notice_late_ports(const struct ports *ports)
{
	const struct resil_inventory *inventory = ports->inventory;
	const struct resil_address *address;
	const struct resil_port *port;
	bool any_unlisted = false;
	size_t i, j;

	pthread_mutex_lock(&lock);
	for (i = 0; i < inventory->count; i++) {
		port = &inventory->ports[i];
		for (j = 0; j < port->address_count; j++) {
			address = &port->addresses[j];
			if (!serves(port, address) || is_known(&address->ip))
				continue;
			if (!has_looked ||
			    verbs_lists(ports, port, &address->ip)) {
				known[known_count++] = address->ip;
				continue;
			}
			report_late(port, address);
			any_unlisted = true;
		}
	}
	has_looked = true;
	pthread_mutex_unlock(&lock);
	return any_unlisted;
}
