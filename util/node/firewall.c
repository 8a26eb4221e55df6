/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Whether a firewall would stop a peer's call.  Root can read the rules; others
 * see only that a service is on which refuses calls unless it is told not to.
 */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "firewall.h"

#define TOOL_TIME (2 * RESIL_SEC)

/* Its output as a file, or -1.  Not from PATH, since root runs this. */
static int run_tool(const char *name, const char *option, const char *argument)
{
	static const char *const folders[] = {"/usr/sbin", "/sbin", "/usr/bin"};
	uint64_t end =
		resil_now() + RESIL_MIN(TOOL_TIME, node_exam.timeout / 3);
	struct resil_path path;
	int fd, status;

	for (size_t i = 0; i < RESIL_COUNT(folders); i++) {
		path = resil_path_in(folders[i], "%s", name);
		if (access(path.text, X_OK))
			continue;
		fd = check_capture((char *[]){path.text, (char *) option,
					      (char *) argument, NULL},
				   end, &status);
		if (fd >= 0 && !status)
			return fd;
		if (fd >= 0)
			close(fd);
		break;
	}
	return -1;
}

static json_t *read_ruleset(void)
{
	int fd = run_tool("nft", "-j", "list ruleset");
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
	json_t *output = file ? json_loadf(file, 0, NULL) : NULL;

	if (file)
		(void) fclose(file);
	else if (fd >= 0)
		close(fd);
	return output;
}

/* The middle of the range in which a rank listens. */
static unsigned usual_port(void)
{
	const char *low = getenv("FI_TCP_PORT_LOW_RANGE"),
		   *high = getenv("FI_TCP_PORT_HIGH_RANGE");
	unsigned range[2];

	if (low && high)
		return (unsigned) ((strtoul(low, NULL, 10) +
				    strtoul(high, NULL, 10)) /
				   2);
	return resil_local_port_range(range) ? (range[0] + range[1]) / 2 : 0;
}

/* False for loopback, where no other node calls. */
static bool describe_call(const char *interface, struct call *call)
{
	const struct resil_address *address = NULL;
	struct resil_inventory inventory;
	const struct resil_port *port;
	bool found;

	if (resil_inventory_read(&inventory))
		return false;
	for (size_t i = 0; i < inventory.count && !address; i++) {
		port = &inventory.ports[i];
		if (!resil_port_is_hca(port) && !port->loopback &&
		    !strcmp(port->name, interface))
			address = resil_port_address(port);
	}
	found = address;
	if (found)
		*call = (struct call){interface, address->ip, usual_port()};
	resil_inventory_free(&inventory);
	return found;
}

static bool has_line(const char *path, const char *wanted)
{
	char content[4096];
	ssize_t len = resil_read_file(path, content, sizeof(content));
	struct resil_span rest = {content, (size_t) RESIL_MAX(len, 0)}, line;

	while (resil_span_next(&rest, '\n', &line)) {
		if (resil_span_is(resil_span_trim(line), wanted))
			return true;
	}
	return false;
}

static bool firewalld_trusts(const char *interface)
{
	int fd = run_tool("firewall-cmd", "--get-zone-of-interface", interface);
	bool trusts;

	if (fd < 0)
		return false;
	trusts = has_line(resil_path_in("/proc/self/fd", "%d", fd).text,
			  "trusted");
	close(fd);
	return trusts;
}

/* systemd keeps this link for each unit that is active. */
static bool is_active(const char *service)
{
	char id[1];

	return readlink(resil_path_in("/run/systemd/units",
				      "invocation:%s.service", service)
				.text,
			id, sizeof(id)) > 0;
}

static void check_services(const char *interface)
{
	const char *service = NULL;
	RESIL_FINDING(finding);

	if (is_active("firewalld") && !firewalld_trusts(interface))
		service = "firewalld";
	/* Its unit is active even while it is turned off. */
	else if (is_active("ufw") &&
		 has_line("/etc/ufw/ufw.conf", "ENABLED=yes"))
		service = "ufw";
	if (!service)
		return;
	finding.cause = RESIL_FIREWALL_PRESENT;
	resil_text_add(&finding.text,
		       "%s is on, and by default refuses calls to a job on %s; "
		       "its rules cannot be read from here",
		       service, interface);
	note_finding(&finding, STATUS_WARNINGS);
}

void check_firewall(const char *interface)
{
	struct call call;
	json_t *output;
	RESIL_TEXT(culprit, 400);

	if (!describe_call(interface, &call))
		return;
	note_step("reading its rules");
	output = read_ruleset();
	if (nftables_stops(json_object_get(output, "nftables"), &call,
			   &culprit))
		note_cause(RESIL_FIREWALL_PRESENT,
			   "a call to a job on %s, as to TCP port %u, seems to "
			   "be stopped by %s",
			   interface, call.port, culprit.buf);
	/* nft does not show the rules of the older iptables. */
	else if (!output || has_line("/proc/net/ip_tables_names", "filter"))
		check_services(interface);
	json_decref(output);
}
