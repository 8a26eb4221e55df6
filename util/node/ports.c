/* SPDX-License-Identifier: BSD-2-Clause */
/* Each port: what it is, what is wrong with it, and what it has counted. */
#include <string.h>

#include "node.h"

/*
 * The counters run from boot, and a sound link gathers a few errors while it
 * trains or its switch restarts.  Those with no bound are only shown.
 */
static const struct {
	const char *file;
	long too_many;
} counters[] = {
	{"counters/symbol_error", 1000},
	{"counters/port_rcv_errors", 1000},
	{"counters/link_error_recovery", 20},
	{"counters/link_downed", 20},
	{"counters/local_link_integrity_errors", 10},
	{"counters/excessive_buffer_overrun_errors", 10},
	{"counters/port_rcv_remote_physical_errors"},
	{"counters/port_xmit_discards"},
	{"hw_counters/link_downed", 20},
	{"hw_counters/out_of_buffer"},
	{"hw_counters/packet_seq_err"},
	{"hw_counters/local_ack_timeout_err"},
	{"hw_counters/retry_exceeded_err"},
	{"statistics/rx_crc_errors", 1000},
	{"statistics/rx_errors"},
	{"statistics/tx_errors"},
};

static struct note_name key(const struct resil_port *port, const char *what)
{
	RESIL_TEXT(name, RESIL_DEVICE_NAME_SIZE + 16);

	resil_text_port(&name, port);
	return note_name("port.%s.%s", name.buf, what);
}

static void check_counters(const struct resil_port *port, const char *folder)
{
	const char *name;
	long value;
	size_t i;
	RESIL_FINDING(finding);

	for (i = 0; i < RESIL_COUNT(counters); i++) {
		name = strchr(counters[i].file, '/') + 1;
		value = resil_attribute_number(folder, counters[i].file, 0);
		if (value > 0)
			note_detail(key(port, name).text, "%ld", value);
		if (!counters[i].too_many || value < counters[i].too_many)
			continue;
		if (!finding.text.len)
			resil_text_port(&finding.text, port);
		resil_text_add(&finding.text, "%s %s %ld",
			       finding.cause == RESIL_PORT_ERRORS ?
				       "," :
				       " has counted",
			       name, value);
		finding.cause = RESIL_PORT_ERRORS;
	}
	if (finding.text.len)
		note_finding(&finding, STATUS_WARNINGS);
}

static void describe_device(const struct resil_port *port)
{
	struct resil_path folder =
		resil_path_in("/sys/class/infiniband", "%s", port->name);

	note_fact(note_name("device.%s.firmware", port->name).text, "%s",
		  resil_attribute(folder.text, "fw_ver").text);
	note_fact(note_name("device.%s.board", port->name).text, "%s",
		  resil_attribute(folder.text, "board_id").text);
	note_fact(
		note_name("device.%s.pcie_width", port->name).text, "%s",
		resil_attribute(folder.text, "device/current_link_width").text);
	note_fact(note_name("device.%s.node", port->name).text, "%s",
		  port->node_error ? strerror(port->node_error) : "ok");
}

static void describe(const struct resil_port *port)
{
	static const char *const kinds[] = {"interface", "InfiniBand", "RoCE",
					    "iWARP"};
	static const char *const states[] = {"down", "waiting", "active"};
	const struct resil_address *address = resil_port_address(port);
	RESIL_TEXT(ip, 64);

	note_fact(key(port, "kind").text, "%s", kinds[port->kind]);
	note_fact(key(port, "state").text, "%s", states[port->state]);
	if (port->rate && port->state != RESIL_PORT_DOWN)
		note_fact(key(port, "rate").text, "%g Gb/s",
			  (double) port->rate / 1000);
	if (port->interface[0])
		note_fact(key(port, "mtu").text, "%s",
			  resil_attribute(resil_path_in("/sys/class/net", "%s",
							port->interface)
						  .text,
					  "mtu")
				  .text);
	if (address) {
		resil_text_ip(&ip, &address->ip);
		note_detail(key(port, "address").text, "%s on %s", ip.buf,
			    address->interface);
	}
	if (resil_port_is_hca(port))
		describe_device(port);
}

/* A port with neither a cable nor an address is a spare, and no fault. */
static void check_works(const struct resil_port *port)
{
	RESIL_FINDING(finding);

	finding.cause = resil_port_problem(port, true, &finding.text);
	if (finding.cause != RESIL_CAUSE_COUNT &&
	    (port->state != RESIL_PORT_DOWN || port->address_count))
		note_finding(&finding, STATUS_WARNINGS);
}

static bool has_clash(const struct resil_inventory *inventory,
		      const struct resil_port *port)
{
	const struct resil_address *address = resil_port_address(port);
	RESIL_FINDING(finding);

	finding.cause = RESIL_ARP_UNSAFE;
	if (!address || !resil_arp_clash(inventory, port, address,
					 &finding.text, &finding.fix))
		return false;
	note_finding(&finding, STATUS_WARNINGS);
	return true;
}

static struct resil_path folder_of(const struct resil_port *port)
{
	return resil_port_is_hca(port) ?
		       resil_path_in("/sys/class/infiniband", "%s/ports/%u",
				     port->name, port->number) :
		       resil_path_in("/sys/class/net", "%s", port->name);
}

/* An idle adapter may slow its link.  An HCA's is checked only once. */
static bool link_matters(const struct resil_inventory *inventory,
			 const struct resil_port *port, bool verbs)
{
	const struct resil_address *address = resil_port_address(port), *same;
	struct resil_hca_pin pin = resil_settings()->hca;

	if (resil_port_is_hca(port) ?
		    !verbs :
		    verbs && address &&
			    resil_inventory_find(inventory, true, &address->ip,
						 &same))
		return false;
	if (!resil_port_is_hca(port))
		resil_hca_pin_for_interfaces(&pin, inventory);
	return port->state == RESIL_PORT_ACTIVE &&
	       resil_hca_pin_rank(&pin, port, address) >= 0;
}

/* That no port works at all is for the trial or the forecast to say. */
void check_ports(const char *unused)
{
	bool tcp = node_may_use("tcp"), verbs, clash = false, hca;
	struct resil_inventory inventory;
	const struct resil_port *port;
	size_t i;
	int ret;
	RESIL_TEXT(ignored, 1);

	note_step("listing them");
	ret = resil_inventory_read(&inventory);
	if (ret) {
		note_cause(RESIL_CHECK_FAILED,
			   "cannot list the host's ports: %s", strerror(-ret));
		return;
	}
	verbs = node_may_use("verbs") &&
		resil_hca_problem(&inventory, true, &ignored) ==
			RESIL_CAUSE_COUNT;

	for (i = 0; i < inventory.count; i++) {
		port = &inventory.ports[i];
		hca = resil_port_is_hca(port);
		if (!hca && (!tcp || port->is_virtual))
			continue;
		note_step("reading %s", port->name);
		describe(port);
		check_counters(port, folder_of(port).text);
		if (link_matters(&inventory, port, verbs))
			check_pcie(port);
		if (!hca || !verbs ||
		    resil_hca_pin_rank(&resil_settings()->hca, port,
				       resil_port_address(port)) < 0)
			continue;
		check_works(port);
		/* One fix mends them all. */
		clash = clash || has_clash(&inventory, port);
	}
	resil_inventory_free(&inventory);
}
