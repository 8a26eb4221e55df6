/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "resil_gauge.h"
#include "sysfs.h"

/* The columns of /proc/net/dev. */
#define RECEIVED_BYTES 0
#define SENT_BYTES     8
/* InfiniBand counts data in words. */
#define WORD_SIZE 4

void resil_gauge_init(struct resil_gauge *gauge, const char *root,
		      const struct resil_port *port)
{
	*gauge = (struct resil_gauge){.root = root, .number = port->number};
	if (resil_port_is_hca(port))
		memcpy(gauge->device, port->name, sizeof(gauge->device));
	memcpy(gauge->interface, port->interface, sizeof(gauge->interface));
}

static struct resil_path folder_of(const struct resil_gauge *gauge,
				   const char *name)
{
	return resil_path_in(gauge->root, "sys/class/infiniband/%s/ports/%u/%s",
			     gauge->device, gauge->number, name);
}

static bool read_hca(const struct resil_gauge *gauge,
		     struct resil_traffic *traffic)
{
	struct resil_path folder = folder_of(gauge, "counters");
	long received =
		resil_attribute_number(folder.text, "port_rcv_data", -1);
	long sent = resil_attribute_number(folder.text, "port_xmit_data", -1);

	traffic->received = (uint64_t) received * WORD_SIZE;
	traffic->sent = (uint64_t) sent * WORD_SIZE;
	/* Old adapters' counters stop at 32 bits. */
	return received >= 0 && sent >= 0 && received != UINT32_MAX &&
	       sent != UINT32_MAX;
}

static bool parse_line(char *line, const char *interface,
		       struct resil_traffic *traffic)
{
	char *name = line + strspn(line, " "), *rest = strchr(name, ':'), *end;
	uint64_t columns[SENT_BYTES + 1];

	if (!rest)
		return false;
	*rest++ = '\0';
	if (strcmp(name, interface) != 0)
		return false;
	for (size_t i = 0; i < RESIL_COUNT(columns); i++, rest = end) {
		columns[i] = strtoull(rest, &end, 10);
		if (end == rest)
			return false;
	}
	traffic->received = columns[RECEIVED_BYTES];
	traffic->sent = columns[SENT_BYTES];
	return true;
}

/* Not from sysfs, which may be that of another network namespace. */
static bool read_interface(const struct resil_gauge *gauge,
			   struct resil_traffic *traffic)
{
	FILE *file =
		fopen(resil_path_in(gauge->root, "proc/net/dev").text, "re");
	bool is_found = false;
	char line[512];

	if (!file)
		return false;
	while (!is_found && fgets(line, sizeof(line), file))
		is_found = parse_line(line, gauge->interface, traffic);
	(void) fclose(file);
	return is_found;
}

/* An adapter's RDMA passes its interface by; a soft HCA has only that. */
static bool is_soft(const struct resil_gauge *gauge)
{
	return *resil_attribute(resil_path_in(gauge->root,
					      "sys/class/infiniband/%s",
					      gauge->device)
					.text,
				"parent")
			.text;
}

struct resil_traffic resil_gauge_traffic(const struct resil_gauge *gauge,
					 uint64_t now)
{
	struct resil_traffic traffic = {now};
	bool is_read = *gauge->device && !is_soft(gauge) ?
			       read_hca(gauge, &traffic) :
			       read_interface(gauge, &traffic);

	return is_read ? traffic : (struct resil_traffic){0};
}

static uint32_t count(const char *folder, const char *name)
{
	return (uint32_t) resil_attribute_number(folder, name, 0);
}

static bool has_counter(const char *folder, const char *name)
{
	return resil_attribute_number(folder, name, -1) >= 0;
}

static struct resil_retries read_rxe(const char *folder)
{
	return (struct resil_retries){
		.are_known = true,
		.retries = count(folder, "completer_retry_err"),
		.sequence_errors = count(folder, "rcvd_seq_err"),
		.not_ready = count(folder, "rcvd_rnr_err"),
		.duplicates = count(folder, "duplicate_request"),
		.refused = count(folder, "send_err")};
}

static struct resil_retries read_mlx5(const char *folder)
{
	uint32_t sequence_errors = count(folder, "packet_seq_err") +
				   count(folder, "implied_nak_seq_err");

	return (struct resil_retries){
		.are_known = true,
		.retries = count(folder, "local_ack_timeout_err") +
			   sequence_errors,
		.sequence_errors = sequence_errors,
		.not_ready = count(folder, "rnr_nak_retry_err"),
		.duplicates = count(folder, "duplicate_request")};
}

struct resil_retries resil_gauge_retries(const struct resil_gauge *gauge)
{
	struct resil_path folder = folder_of(gauge, "hw_counters");

	if (*gauge->device && has_counter(folder.text, "rcvd_rnr_err"))
		return read_rxe(folder.text);
	if (*gauge->device && has_counter(folder.text, "rnr_nak_retry_err"))
		return read_mlx5(folder.text);
	return (struct resil_retries){0};
}
