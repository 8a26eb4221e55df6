/* SPDX-License-Identifier: BSD-2-Clause */
/* A PCIe link that is narrower or slower than its adapter allows. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "node.h"

/* The kernel shows 255 for a width that it does not know. */
#define MOST_LANES 32
/* A VLAN on a bond on adapters. */
#define DEEPEST_STACK 4

struct link {
	long lanes;
	/* In GT/s. */
	double speed;
};

struct adapter {
	const char *name;
	struct resil_path folder;
	/* Of its port, in Mb/s; 0 if unknown. */
	unsigned long rate;
	int depth;
};

/* "which" is current or max.  False if the kernel does not know. */
static bool read_link(const char *device, const char *which, struct link *link)
{
	link->lanes = resil_attribute_number(
		device, note_name("%s_link_width", which).text, 0);
	link->speed = strtod(
		resil_attribute(device, note_name("%s_link_speed", which).text)
			.text,
		NULL);
	return link->lanes > 0 && link->lanes <= MOST_LANES && link->speed > 0;
}

/* In Mb/s.  The first two generations send 10 bits for 8. */
static double capacity(struct link link)
{
	return (double) link.lanes * link.speed * 1000 *
	       (link.speed < 8 ? 0.8 : 128.0 / 130);
}

static bool is_below(struct link link, struct link other)
{
	return link.lanes < other.lanes || link.speed < other.speed;
}

/* Whether the link is all that the adapter and its slot have in common. */
static bool fills_slot(const char *device, struct link now, struct link most)
{
	struct link slot;

	return read_link(resil_path_in(device, "..").text, "max", &slot) &&
	       !is_below(now, (struct link){RESIL_MIN(most.lanes, slot.lanes),
					    RESIL_MIN(most.speed, slot.speed)});
}

static void check_link(const struct adapter *adapter, const char *device)
{
	struct link now, most;
	bool by_slot;
	RESIL_FINDING(finding);

	if (!read_link(device, "current", &now) ||
	    !read_link(device, "max", &most))
		return;
	note_fact(note_name("device.%s.pcie_speed", adapter->name).text,
		  "%g GT/s", now.speed);
	by_slot = fills_slot(device, now, most);
	/* An older slot costs nothing if the port is slower still. */
	if (!is_below(now, most) || (by_slot && adapter->rate &&
				     capacity(now) >= (double) adapter->rate))
		return;

	finding.cause = RESIL_PCIE_DEGRADED;
	resil_text_add(&finding.text,
		       "%s has a PCIe link of x%ld at %g GT/s, which carries "
		       "%.0f Gb/s; the adapter allows x%ld at %g GT/s",
		       adapter->name, now.lanes, now.speed,
		       capacity(now) / 1000, most.lanes, most.speed);
	if (by_slot)
		resil_text_add(
			&finding.fix,
			"its slot allows no more: move the adapter to a better "
			"one, or change the firmware's settings for it");
	note_finding(&finding, STATUS_WARNINGS);
}

static void check_adapter(const struct adapter *adapter);

static int check_lower(const char *entry, void *arg)
{
	const struct adapter *upper = arg;
	struct resil_span name = resil_span_of(entry);
	struct adapter lower = {.depth = upper->depth + 1};

	if (!resil_span_skip(&name, "lower_"))
		return 0;
	lower.name = name.ptr;
	lower.folder = resil_path_in(upper->folder.text, "%s", entry);
	lower.rate = (unsigned long) RESIL_MAX(
		resil_attribute_number(lower.folder.text, "speed", 0), 0);
	check_adapter(&lower);
	return 0;
}

static void check_adapter(const struct adapter *adapter)
{
	struct resil_path device =
		resil_path_in(adapter->folder.text, "device");
	/* A virtual function has no link of its own. */
	struct resil_path physical = resil_path_in(device.text, "physfn");

	if (!access(device.text, F_OK))
		check_link(adapter, access(physical.text, F_OK) ?
					    device.text :
					    physical.text);
	else if (adapter->depth < DEEPEST_STACK)
		(void) resil_each_entry(adapter->folder.text, check_lower,
					(void *) adapter);
}

void check_pcie(const struct resil_port *port)
{
	check_adapter(&(struct adapter){
		port->name,
		resil_path_in(resil_port_is_hca(port) ?
				      "/sys/class/infiniband" :
				      "/sys/class/net",
			      "%s", port->name),
		port->rate});
}
