/* SPDX-License-Identifier: BSD-2-Clause */
/* Hosts that are not here, laid out as the kernel's sysfs-class-infiniband
 * describes. */
#include <stdio.h>
#include <sys/stat.h>

#include "harness.h"
#include "resil_inventory.h"

static char root[256];
static struct resil_address addresses[8];
static struct resil_host_view view;
static struct resil_inventory inventory;
static int devices;
static bool drivers;

static bool has_driver(const char *device)
{
	return drivers;
}

static void put(const char *path, const char *line)
{
	char full[512], *slash;

	(void) snprintf(full, sizeof(full), "%s/%s", root, path);
	for (slash = full + 1; (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';
		(void) mkdir(full, 0755);
	}
	write_file(full, format("%s\n", line), strlen(line) + 1);
}

static void new_host(void)
{
	(void) snprintf(root, sizeof(root), "%s", scratch_folder());
	view = (struct resil_host_view){root, addresses, 0, has_driver};
	devices = 0;
	drivers = true;
	put("dev/infiniband/rdma_cm", "");
}

static void add_device(const char *name, const char *type)
{
	put(format("sys/class/infiniband/%s/node_type", name), type);
	put(format("sys/class/infiniband_verbs/uverbs%d/ibdev", devices), name);
	put(format("dev/infiniband/uverbs%d", devices++), "");
}

/* port is like "mlx5_0/ports/1". */
static void set(const char *port, const char *file, const char *line)
{
	put(format("sys/class/infiniband/%s/%s", port, file), line);
}

static void add_port(const char *port, const char *layer, const char *rate)
{
	set(port, "state", "4: ACTIVE");
	set(port, "link_layer", layer);
	set(port, "rate", format("%s Gb/sec (4X EDR)", rate));
}

static void add_address(const char *interface, const char *text)
{
	struct resil_address *address = &addresses[view.address_count++];

	*address = (struct resil_address){.running = true};
	(void) snprintf(address->interface, IF_NAMESIZE, "%s", interface);
	MUST(resil_ip_parse((struct resil_span){text, strlen(text)},
			    &address->ip));
}

static void add_roce_gid(const char *port, int index, const char *gid,
			 const char *type, const char *interface)
{
	set(port, format("gids/%d", index), gid);
	set(port, format("gid_attrs/types/%d", index), type);
	set(port, format("gid_attrs/ndevs/%d", index), interface);
}

/* mlx5_N with ibN, at 10.1.0.N+1. */
static void add_infiniband(int n, const char *rate)
{
	char port[32];

	(void) snprintf(port, sizeof(port), "mlx5_%d/ports/1", n);
	add_device(format("mlx5_%d", n), "1: CA");
	add_port(port, "InfiniBand", rate);
	set(port, "gids/0",
	    format("fe80:0000:0000:0000:0002:c903:0000:00%02x", n));
	set(port, "gids/1", "fe80:0000:0000:0000:0000:0000:0000:0000");
	put(format("sys/class/net/ib%d/address", n),
	    format("80:00:02:08:fe:80:00:00:00:00:00:00:00:02:c9:03:00:00:00:%"
		   "02x",
		   n));
	add_address(format("ib%d", n), format("10.1.0.%d/16", n + 1));
}

static void scan(void)
{
	resil_inventory_free(&inventory);
	OK(resil_inventory_read_view(&inventory, &view));
}

static void must_list(const char *ports)
{
	RESIL_TEXT(text, 512);

	scan();
	resil_text_ports(&text, &inventory, true);
	ck_assert_str_eq(text.buf, ports);
}

static void must_find(enum resil_cause cause, const char *words)
{
	RESIL_TEXT(text, 512);

	scan();
	MUST_BE(resil_hca_problem(&inventory, true, &text), cause);
	MUST_CONTAIN(text.buf, words);
}

TEST(container_is_not_asked_for_the_hosts_address)
{
	new_host();
	add_device("mlx5_0", "1: CA");
	add_port("mlx5_0/ports/1", "InfiniBand", "100");
	add_address("eth0", "172.17.0.2/16");
	put("proc/sys/net/core/somaxconn", "4096");
	must_find(RESIL_PORT_ELSEWHERE, "network namespace");
	put("proc/sys/net/core/netdev_max_backlog", "1000");
	must_find(RESIL_PORT_NO_ADDRESS, "no network interface");
}

TEST(ports_of_one_card_may_differ)
{
	new_host();
	add_infiniband(0, "56");
	add_port("mlx5_0/ports/2", "Ethernet", "40");
	add_roce_gid("mlx5_0/ports/2", 0,
		     "fe80:0000:0000:0000:0202:c9ff:fe00:0001", "IB/RoCE v1",
		     "eth2");
	add_roce_gid("mlx5_0/ports/2", 2,
		     "0000:0000:0000:0000:0000:ffff:0a02:0001", "IB/RoCE v1",
		     "eth2");
	add_address("eth2", "10.2.0.1/24");

	must_list("mlx5_0:1 (ib0, 10.1.0.1/16), mlx5_0:2 (eth2, 10.2.0.1/24)");
	MUST(inventory.ports[0].kind == RESIL_PORT_INFINIBAND &&
	     inventory.ports[0].rate == 56000 &&
	     inventory.ports[0].gid_count == 1);
	MUST(inventory.ports[1].kind == RESIL_PORT_ROCE &&
	     inventory.ports[1].addresses[0].roce_version == 1);
}

TEST(roce_is_found_on_a_vlan_of_a_bond_with_ipv6)
{
	const char *port = "mlx5_bond_0/ports/1";

	new_host();
	add_device("mlx5_bond_0", "1: CA");
	add_port(port, "Ethernet", "100");
	add_roce_gid(port, 0, "fe80:0000:0000:0000:0202:c9ff:fe00:0001",
		     "RoCE v2", "bond0");
	put("sys/class/net/bond0/address", "00:02:c9:00:00:01");
	add_address("bond0", "fe80::202:c9ff:fe00:1/64");
	must_find(RESIL_PORT_NO_ADDRESS,
		  "mlx5_bond_0:1 has no IP address on bond0");

	add_address("bond0", "10.3.0.1/24");
	must_find(RESIL_PORT_NO_GID,
		  "has no routable GID for 10.3.0.1/24 on bond0");

	add_roce_gid(port, 204, "fd00:0007:0000:0000:0000:0000:0000:0001",
		     "IB/RoCE v1", "bond0.7");
	add_roce_gid(port, 205, "fd00:0007:0000:0000:0000:0000:0000:0001",
		     "RoCE v2", "bond0.7");
	add_address("bond0.7", "fd00:7::1/64");
	must_list("mlx5_bond_0:1 (bond0.7, fd00:7::1/64)");
	MUST_BE(resil_port_address(inventory.ports)->roce_version, 2);
}

static void add_interface(const char *name, const char *index, const char *link)
{
	put(format("sys/class/net/%s/ifindex", name), index);
	put(format("sys/class/net/%s/iflink", name), link);
}

/* Only a stacked interface could own the GID behind the hole. */
TEST(gids_past_a_hole_are_read_only_if_some_may_be_there, .variants = 4)
{
	const char *port = "mlx5_0/ports/1";

	new_host();
	add_device("mlx5_0", "1: CA");
	add_port(port, "Ethernet", "100");
	add_roce_gid(port, 0, "fe80:0000:0000:0000:0202:c9ff:fe00:0001",
		     "RoCE v2", "eth2");
	add_roce_gid(port, 1, "0000:0000:0000:0000:0000:ffff:0a02:0001",
		     _i == 3 ? "IB/RoCE v1" : "RoCE v2", "eth2");
	set(port, "gids/2", "0000:0000:0000:0000:0000:0000:0000:0000");
	add_roce_gid(port, 3, "0000:0000:0000:0000:0000:ffff:0a03:0001",
		     "RoCE v2", "other");
	add_address("eth2", "10.2.0.1/24");
	add_address("other", "10.3.0.1/24");
	add_interface("eth2", "2", "2");
	add_interface("other", "3", _i == 1 ? "2" : "3");
	if (_i == 2)
		put("sys/class/net/other/lower_eth2", "");

	scan();
	MUST_BE(inventory.ports[0].gid_count, _i ? 3 : 2);
}

TEST(iwarp_is_found_by_its_mac_address)
{
	new_host();
	add_device("cxgb4_0", "4: RNIC");
	add_port("cxgb4_0/ports/1", "Ethernet", "40");
	set("cxgb4_0/ports/1", "gids/0",
	    "0007:4300:0001:0000:0000:0000:0000:0000");
	put("sys/class/net/eth0/address", "00:07:43:00:00:02");
	put("sys/class/net/eth1/address", "00:07:43:00:00:01");
	add_address("eth0", "10.0.0.1/24");
	add_address("eth1", "10.4.0.1/24");
	must_list("cxgb4_0:1 (eth1, 10.4.0.1/24)");
	MUST_BE(inventory.ports[0].kind, RESIL_PORT_IWARP);
}

TEST(each_fault_has_its_cause)
{
	new_host();
	must_find(RESIL_NO_DEVICE, "no RDMA device");
	add_infiniband(0, "100");
	must_find(RESIL_CAUSE_COUNT, "");

	view.address_count = 0;
	must_find(RESIL_PORT_NO_ADDRESS, "mlx5_0:1 has no IP address on ib0");
	set("mlx5_0/ports/1", "state", "1: DOWN");
	must_find(RESIL_PORT_IS_DOWN, "mlx5_0:1 is down");
	/* An unplugged port does not hide what ails the one in use. */
	add_infiniband(1, "100");
	set("mlx5_1/ports/1", "state", "2: INIT");
	must_find(RESIL_PORT_NO_SM, "mlx5_1:1 is waiting for a subnet manager");
	drivers = false;
	must_find(RESIL_NO_DRIVER, "no user-space driver");
	OK(unlink(format("%s/dev/infiniband/rdma_cm", root)));
	must_find(RESIL_NO_RDMA_CM, "rdma_cm");
}

/* Only 10.9.0.0/16 has a gateway. */
static bool has_route(const struct resil_address *from,
		      const struct resil_ip *to)
{
	return from->ip.bytes[1] == 9;
}

static const char *offer(const char *value, enum resil_hca_policy policy,
			 unsigned local_rank, int cpu)
{
	static struct resil_hca_pin pin;
	struct resil_rail_wishes wishes = {&pin, policy, local_rank,
					   .has_route = has_route};
	struct resil_rail rails[8] = {0};
	size_t i, count = 0;
	RESIL_TEXT(text, 256);

	MUST(resil_hca_pin_parse((struct resil_span){value, strlen(value)},
				 &pin, &text));
	CPU_SET(cpu, &wishes.cpus);
	scan();
	/* Backwards, since the order must not depend on the backend's. */
	for (i = inventory.count; i--;) {
		if (resil_port_is_hca(&inventory.ports[i]))
			rails[count++] = (struct resil_rail){
				&inventory.ports[i],
				inventory.ports[i].addresses};
	}
	resil_rails_choose(rails, count, &wishes);
	for (i = 0; i < count; i++) {
		if (rails[i].offered)
			resil_text_add(&text, "%s%s", text.len ? " " : "",
				       rails[i].port->name);
	}
	return format("%s", text.buf);
}

#define MUST_OFFER(names, ...) MUST_BE(strcmp(offer(__VA_ARGS__), names), 0)

TEST(fastest_come_first_unless_the_pin_orders_them)
{
	new_host();
	add_infiniband(0, "25");
	add_infiniband(10, "200");
	add_infiniband(2, "200");
	MUST_OFFER("mlx5_2 mlx5_10 mlx5_0", "", RESIL_HCA_CONNECTED, 0, 0);
	MUST_OFFER("mlx5_0 mlx5_10", "ib0,mlx5_10", RESIL_HCA_ALL, 0, 0);
	MUST_OFFER("mlx5_2", "", RESIL_HCA_FIRST, 1, 0);
	MUST_OFFER("", "mlx5_1", RESIL_HCA_ALL, 0, 0);

	addresses[1].ip.bytes[1] = 9;
	MUST_OFFER("mlx5_2 mlx5_0", "", RESIL_HCA_CONNECTED, 0, 0);
	MUST_OFFER("mlx5_2 mlx5_10 mlx5_0", "", RESIL_HCA_ALL, 0, 0);
}

TEST(ranks_are_dealt_ports_by_place_and_turn)
{
	static const char *const cpus[] = {"0-3,8-11", "4-7,12-15",
					   "4-7,12-15"};
	RESIL_TEXT(interleaved, 900);
	int i;

	new_host();
	for (i = 0; i < 3; i++) {
		add_infiniband(i, "100");
		set(format("mlx5_%d", i), "device/local_cpulist", cpus[i]);
	}
	MUST_OFFER("mlx5_0", "", RESIL_HCA_NEAREST, 1, 9);
	MUST_OFFER("mlx5_1", "", RESIL_HCA_NEAREST, 0, 12);
	MUST_OFFER("mlx5_2", "", RESIL_HCA_NEAREST, 1, 12);
	MUST_OFFER("mlx5_1", "^mlx5_0", RESIL_HCA_NEAREST, 0, 9);
	MUST_OFFER("mlx5_2", "", RESIL_HCA_SPREAD, 2, 0);
	MUST_OFFER("mlx5_0", "", RESIL_HCA_SPREAD, 3, 12);

	for (i = 16; i < 400; i += 2)
		resil_text_add(&interleaved, "%d,", i);
	set("mlx5_2", "device/local_cpulist", format("%s400", interleaved.buf));
	MUST_OFFER("mlx5_2", "", RESIL_HCA_NEAREST, 0, 400);
}
