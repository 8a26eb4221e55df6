/* SPDX-License-Identifier: BSD-2-Clause */
/* A port's rate and counters, read only once a connection is in doubt. */
#include "health_record.h"
#include "resil_inventory.h"

#define READING_AGE (100 * RESIL_MSEC)
/* An adapter's firmware answers for each of these counters. */
#define RETRIES_AGE   (500 * RESIL_MSEC)
#define BYTES_IN_MBIT (1000000 / 8)

static const struct resil_port *find(const struct resil_inventory *inventory,
				     const struct rdm_rail *rail)
{
	const char *device = rail->port->lower_info->domain_attr->name;
	const struct resil_address *address;
	const struct resil_port *port;
	struct resil_ip ip;

	if (resil_ip_of(&rail->name.sa, &ip))
		return resil_inventory_find(inventory, rail->port->is_hca, &ip,
					    &address);
	/* One of InfiniBand's own addresses. */
	for (size_t i = 0; i < inventory->count; i++) {
		port = &inventory->ports[i];
		if (port->state == RESIL_PORT_ACTIVE &&
		    !strcmp(port->name, device))
			return port;
	}
	return NULL;
}

static void describe(struct rdm_meter *meter, const struct resil_port *port,
		     const struct rdm_rail *rail)
{
	struct resil_text name =
		resil_text_on(meter->name, sizeof(meter->name));

	resil_gauge_init(&meter->gauge, "", port);
	resil_text_port(&name, port);
	/* A soft HCA is as fast as the processor, whatever it says. */
	if (!rail->port->is_soft) {
		meter->rate = (uint64_t) port->rate * BYTES_IN_MBIT;
		meter->retries_age = RETRIES_AGE;
	}
	if (port->kind == RESIL_PORT_ROCE)
		meter->roce_mtu = resil_mtu_of(&rail->name.sa);
}

/* A port that is not found has no counters, and so only black holes. */
struct rdm_meter *rdm_meter_get(struct rdm_rail *rail)
{
	struct rdm_meter *meter = rail->port->meter;
	struct resil_inventory inventory;
	const struct resil_port *port;

	if (meter || resil_inventory_read(&inventory))
		return meter;
	meter = calloc(1, sizeof(*meter));
	port = find(&inventory, rail);
	if (meter && port)
		describe(meter, port, rail);
	resil_inventory_free(&inventory);
	rail->port->meter = meter;
	return meter;
}

void rdm_meter_free(struct rdm_port *port)
{
	free(port->meter);
	port->meter = NULL;
}

void rdm_meter_read(struct rdm_meter *meter, uint64_t now)
{
	struct resil_retries retries;

	if (!meter->gauge.root || now < meter->read_at + READING_AGE)
		return;
	meter->read_at = now;
	meter->probes = 0;
	meter->traffic = resil_gauge_traffic(&meter->gauge, now);
	if (now < meter->retries_at + meter->retries_age)
		return;
	meter->retries_at = now;
	retries = resil_gauge_retries(&meter->gauge);
	if (!retries.are_known)
		return;
	if (meter->retries.are_known &&
	    retries.not_ready != meter->retries.not_ready)
		meter->not_ready_at = now;
	meter->retries = retries;
}

uint32_t rdm_meter_retries(struct rdm_rail *rail)
{
	const struct rdm_meter *meter = rdm_meter_get(rail);

	return meter && meter->gauge.root ?
		       resil_gauge_retries(&meter->gauge).retries :
		       0;
}
