/* SPDX-License-Identifier: BSD-2-Clause */
/* Reading the host's ports.  Nothing is kept, so each read sees the present. */
#ifndef RESIL_INVENTORY_H
#define RESIL_INVENTORY_H

#include "resil_host.h"

/* Where an inventory comes from, apart from the files under "root". */
struct resil_host_view {
	/* Put before /sys, /proc and /dev. */
	const char *root;
	const struct resil_address *addresses;
	size_t address_count;
	/* Whether libibverbs has a driver for the device. */
	bool (*has_driver)(const char *device);
};

/* Both return 0 or -errno. */
int resil_inventory_read(struct resil_inventory *inventory);
int resil_inventory_read_view(struct resil_inventory *inventory,
			      const struct resil_host_view *view);
void resil_inventory_free(struct resil_inventory *inventory);

/* The HCA port, or the interface, that has this address; NULL if none. */
const struct resil_port *
resil_inventory_find(const struct resil_inventory *inventory, bool hca,
		     const struct resil_ip *ip,
		     const struct resil_address **address);

/* The policy, and this process's place on the node.  The pin is left to the
 * caller. */
void resil_rail_wishes_read(struct resil_rail_wishes *wishes);
/* Whether the kernel would send from that address through a gateway. */
bool resil_has_gateway(const struct resil_address *from,
		       const struct resil_ip *to);

enum resil_neighbour {
	RESIL_NEIGHBOUR_UNKNOWN,
	RESIL_NEIGHBOUR_SILENT,
	RESIL_NEIGHBOUR_ANSWERS,
};

/* Whether that address has answered ARP, or IPv6's like, within that time. */
enum resil_neighbour resil_neighbour_state(const char *interface,
					   const struct resil_ip *ip,
					   uint64_t within);

/* The ports that the kernel gives out; false if that cannot be read. */
bool resil_local_port_range(unsigned int range[2]);
/* Of the interface with that address; 0 if there is none. */
uint32_t resil_mtu_of(const struct sockaddr *own);

#endif
