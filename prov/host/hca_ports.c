/* SPDX-License-Identifier: BSD-2-Clause */
/* The HCAs' ports, as Documentation/ABI/stable/sysfs-class-infiniband lays them
 * out. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sysfs.h"

#define NODE_TYPE_RNIC 4
#define VENDOR_AMAZON  0x1d0f

struct device {
	struct resil_scan *scan;
	struct resil_path folder;
	/* What its ports have in common. */
	struct resil_port common;
};

/* Opening shows what the permission bits do not, such as a cgroup's refusal. */
static int open_error(const struct resil_scan *scan, const char *node)
{
	struct resil_path path =
		resil_path_in(scan->view->root, "dev/infiniband/%s", node);
	int fd = open(path.text, O_RDWR | O_CLOEXEC);

	if (fd < 0)
		return errno;
	close(fd);
	return 0;
}

static int note_if_its_node(const char *node, void *arg)
{
	struct device *device = arg;
	struct resil_path folder =
		resil_path_in(device->scan->view->root,
			      "sys/class/infiniband_verbs/%s", node);
	struct resil_attribute owner = resil_attribute(folder.text, "ibdev");

	if (strcmp(owner.text, device->common.name) != 0)
		return 0;
	(void) snprintf(device->common.node, sizeof(device->common.node), "%s",
			node);
	device->common.node_error = open_error(device->scan, node);
	return 1;
}

/* Pairs of hex digits, with colons anywhere between. */
static size_t parse_hex(const char *text, uint8_t *bytes, size_t size)
{
	char pair[3] = "";
	size_t len = 0;

	for (; len < size && text[0] && text[1]; text += 2 + (text[2] == ':')) {
		memcpy(pair, text, 2);
		bytes[len++] = (uint8_t) strtoul(pair, NULL, 16);
	}
	return len;
}

static bool read_gid(const char *folder, const char *index,
		     struct resil_gid *gid)
{
	static const uint8_t none[8];
	struct resil_attribute value;

	value = resil_attribute(resil_path_in(folder, "gids").text, index);
	*gid = (struct resil_gid){0};
	/* An iWARP GID is a MAC address in the first half; any other has a
	 * second. */
	if (parse_hex(value.text, gid->bytes, sizeof(gid->bytes)) !=
		    sizeof(gid->bytes) ||
	    (!memcmp(gid->bytes + 8, none, 8) &&
	     (strcmp(index, "0") != 0 || !memcmp(gid->bytes, none, 8))))
		return false;

	value = resil_attribute(resil_path_in(folder, "gid_attrs/types").text,
				index);
	gid->roce_version = strstr(value.text, "v2") ? 2 : 1;
	value = resil_attribute(resil_path_in(folder, "gid_attrs/ndevs").text,
				index);
	memcpy(gid->interface, value.text,
	       strnlen(value.text, sizeof(gid->interface) - 1));
	return true;
}

static bool is_gid_of(const struct resil_gid *gid, const struct resil_ip *ip)
{
	uint8_t wanted[16] = {[10] = 0xff, [11] = 0xff};

	if (ip->family == AF_INET)
		memcpy(wanted + 12, ip->bytes, 4);
	else
		memcpy(wanted, ip->bytes, 16);
	return !memcmp(gid->bytes, wanted, sizeof(wanted));
}

static struct resil_gid *gid_of(struct resil_port *port,
				const struct resil_ip *ip)
{
	size_t i;

	for (i = 0; i < port->gid_count; i++) {
		if (is_gid_of(&port->gids[i], ip))
			return &port->gids[i];
	}
	return NULL;
}

struct search {
	const struct resil_scan *scan;
	struct resil_port *port;
	const char *folder;
	bool has_met_hole;
};

static const struct resil_ip *routable_ip_of(const struct resil_host_view *view,
					     const struct resil_gid *gid)
{
	size_t i;

	for (i = 0; i < view->address_count; i++) {
		if (is_gid_of(gid, &view->addresses[i].ip) &&
		    !resil_ip_is_link_local(&view->addresses[i].ip))
			return &view->addresses[i].ip;
	}
	return NULL;
}

static int is_lower_link(const char *name, void *arg)
{
	return !strncmp(name, "lower_", strlen("lower_"));
}

/* A VLAN, bond or macvlan, or an interface of which sysfs says nothing. */
static bool may_be_stacked(const struct resil_scan *scan, const char *interface)
{
	struct resil_path folder =
		resil_path_in(scan->view->root, "sys/class/net/%s", interface);

	return resil_attribute_number(folder.text, "iflink", -1) !=
		       resil_attribute_number(folder.text, "ifindex", -2) ||
	       resil_each_entry(folder.text, is_lower_link, NULL);
}

/* Only the port's own interface, and those above it, give it GIDs. */
static bool has_every_gid(const struct search *search)
{
	const struct resil_host_view *view = search->scan->view;
	const struct resil_address *address;
	const struct resil_gid *gid;
	size_t i;

	if (!search->port->gid_count)
		return false;
	for (i = 0; i < view->address_count; i++) {
		address = &view->addresses[i];
		gid = gid_of(search->port, &address->ip);
		if (resil_ip_is_link_local(&address->ip) ||
		    (gid && gid->roce_version == 2))
			continue;
		if (!strcmp(address->interface,
			    search->port->gids[0].interface) ||
		    may_be_stacked(search->scan, address->interface))
			return false;
	}
	return true;
}

/* Each entry is a file, and there may be a thousand.  Most tables end at their
 * first hole. */
static bool ends_at_hole(struct search *search)
{
	bool is_first = !search->has_met_hole;

	search->has_met_hole = true;
	return search->port->kind != RESIL_PORT_ROCE ||
	       (is_first && has_every_gid(search));
}

/* A RoCE table is long and has holes.  We keep its first GID, and one for each
 * routable address. */
static int add_gid(const char *index, void *arg)
{
	struct search *search = arg;
	struct resil_port *port = search->port;
	struct resil_gid gid, *known = NULL;
	const struct resil_ip *ip;

	if (!read_gid(search->folder, index, &gid))
		return ends_at_hole(search);

	if (port->kind == RESIL_PORT_ROCE && port->gid_count) {
		ip = routable_ip_of(search->scan->view, &gid);
		if (!ip)
			return 0;
		known = gid_of(port, ip);
	}
	if (known)
		known->roce_version =
			RESIL_MAX(known->roce_version, gid.roce_version);
	else if (port->gid_count < RESIL_MAX_GIDS)
		port->gids[port->gid_count++] = gid;
	return 0;
}

/* Each way holds for VLANs, partitions and bonds above the port too. */
static bool rides_on(const struct resil_scan *scan, const char *interface,
		     const struct resil_port *port)
{
	struct resil_path folder =
		resil_path_in(scan->view->root, "sys/class/net/%s", interface);
	uint8_t hardware[20];
	size_t i, len;

	for (i = 0; i < port->gid_count; i++) {
		if (!strcmp(port->gids[i].interface, interface))
			return true;
	}
	if (port->kind == RESIL_PORT_ROCE || !port->gid_count)
		return !strcmp(port->interface, interface);

	len = parse_hex(resil_attribute(folder.text, "address").text, hardware,
			sizeof(hardware));
	/* An IPoIB address ends in the port's GUID. */
	if (port->kind == RESIL_PORT_INFINIBAND)
		return len == 20 &&
		       !memcmp(hardware + 12, port->gids[0].bytes + 8, 8);
	return len == 6 && !memcmp(hardware, port->gids[0].bytes, 6);
}

static int note_if_its_interface(const char *interface, void *arg)
{
	struct search *search = arg;

	if (!rides_on(search->scan, interface, search->port))
		return 0;
	(void) snprintf(search->port->interface, IF_NAMESIZE, "%s", interface);
	return 1;
}

static void find_addresses(const struct resil_scan *scan,
			   struct resil_port *port)
{
	const struct resil_host_view *view = scan->view;
	struct resil_address address;
	const struct resil_gid *gid;
	size_t i;

	if (!port->interface[0])
		(void) resil_each_entry(
			resil_path_in(view->root, "sys/class/net").text,
			note_if_its_interface, &(struct search){scan, port});

	for (i = 0; i < view->address_count; i++) {
		address = view->addresses[i];
		if (!rides_on(scan, address.interface, port))
			continue;
		gid = gid_of(port, &address.ip);
		if (port->kind == RESIL_PORT_ROCE && gid)
			address.roce_version = gid->roce_version;
		resil_scan_add_address(scan, port, address);
	}
}

/* Only the first network namespace has the second of these settings. */
static bool is_elsewhere(const char *root, const struct resil_port *port)
{
	struct resil_path core = resil_path_in(root, "proc/sys/net/core");

	return !port->address_count &&
	       !access(resil_path_in(core.text, "somaxconn").text, F_OK) &&
	       access(resil_path_in(core.text, "netdev_max_backlog").text,
		      F_OK) &&
	       (!port->interface[0] ||
		access(resil_path_in(root, "sys/class/net/%s", port->interface)
			       .text,
		       F_OK));
}

static enum resil_port_state state_of(const char *folder)
{
	switch (resil_attribute_number(folder, "state", 0)) {
	case 2:
	case 3:
		return RESIL_PORT_WAITING;
	case 4:
	case 5:
		return RESIL_PORT_ACTIVE;
	default:
		return RESIL_PORT_DOWN;
	}
}

static int add_port(const char *number, void *arg)
{
	struct device *device = arg;
	struct resil_path folder =
		resil_path_in(device->folder.text, "ports/%s", number);
	struct resil_port *port =
		resil_scan_add(device->scan, device->common.name);

	if (!port)
		return -ENOMEM;
	*port = device->common;
	port->number = (unsigned) strtoul(number, NULL, 10);
	port->state = state_of(folder.text);
	port->rate =
		(unsigned long) resil_attribute_number(folder.text, "rate", 0) *
		1000;
	/* The two ports of one card may differ in this. */
	if (port->kind != RESIL_PORT_IWARP &&
	    !strcmp(resil_attribute(folder.text, "link_layer").text,
		    "Ethernet"))
		port->kind = RESIL_PORT_ROCE;

	(void) resil_each_entry(
		resil_path_in(folder.text, "gids").text, add_gid,
		&(struct search){device->scan, port, folder.text});
	find_addresses(device->scan, port);
	port->is_elsewhere = is_elsewhere(device->scan->view->root, port);
	return 0;
}

bool resil_is_efa(const char *folder)
{
	return resil_attribute_number(folder, "device/vendor", 0) ==
	       VENDOR_AMAZON;
}

static int add_device(const char *name, void *arg)
{
	struct resil_scan *scan = arg;
	struct device device = {scan,
				resil_path_in(scan->view->root,
					      "sys/class/infiniband/%s", name)};
	struct resil_port *common = &device.common;
	struct resil_attribute parent =
		resil_attribute(device.folder.text, "parent");

	if (resil_is_efa(device.folder.text)) {
		scan->inventory->has_efa = true;
		return 0;
	}
	(void) snprintf(common->name, sizeof(common->name), "%s", name);
	memcpy(common->interface, parent.text,
	       strnlen(parent.text, IF_NAMESIZE - 1));
	common->kind = resil_attribute_number(device.folder.text, "node_type",
					      0) == NODE_TYPE_RNIC ?
			       RESIL_PORT_IWARP :
			       RESIL_PORT_INFINIBAND;
	resil_read_locality(device.folder.text, common);

	common->node_error = ENOENT;
	(void) resil_each_entry(
		resil_path_in(scan->view->root, "sys/class/infiniband_verbs")
			.text,
		note_if_its_node, &device);
	common->has_driver = common->node_error || scan->view->has_driver(name);

	return resil_each_entry(resil_path_in(device.folder.text, "ports").text,
				add_port, &device);
}

int resil_scan_hcas(struct resil_scan *scan)
{
	const char *root = scan->view->root;

	scan->inventory->has_device_folder =
		!access(resil_path_in(root, "dev/infiniband").text, F_OK);
	scan->inventory->rdma_cm_error = open_error(scan, "rdma_cm");
	return resil_each_entry(
		resil_path_in(root, "sys/class/infiniband").text, add_device,
		scan);
}
