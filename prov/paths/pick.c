/* SPDX-License-Identifier: BSD-2-Clause */
/* Which ports become a domain's paths: the application's own, and then the
 * best. */
#include <stdio.h>

#include "paths.h"
#include "resil_inventory.h"

#define MOST_OF_A_KIND 2

struct picking {
	struct paths_domain *domain;
	struct resil_inventory inventory;
	const struct resil_port *ports[RESIL_MAX_PATHS];
	struct resil_backend_list backends;
	/* What the job gets less of than the host has. */
	struct resil_text *missed;
};

static const char *allowed(const struct picking *picking, bool hcas)
{
	const struct resil_transport *transport;
	size_t i;

	for (i = 0; i < picking->backends.count; i++) {
		transport = resil_transport_of(picking->backends.names[i]);
		if (hcas ? transport->uses_hcas : transport->uses_interfaces)
			return picking->backends.names[i];
	}
	return NULL;
}

static int add_path(struct picking *picking, const char *backend,
		    const struct resil_port *port,
		    const struct resil_address *address)
{
	struct paths_domain *domain = picking->domain;
	struct paths_path *path = &domain->paths[domain->path_count];
	struct resil_text label = resil_text_on(path->label, PATHS_LABEL_SIZE);
	int ret;

	(void) snprintf(path->backend, sizeof(path->backend), "%s", backend);
	path->transport = resil_transport_of(backend);
	path->end.kind =
		resil_port_is_hca(port) ? RESIL_PATH_VERBS : RESIL_PATH_TCP;
	path->end.ip = address->ip;
	memcpy(path->interface, address->interface, sizeof(path->interface));
	resil_text_add(&label, "%s on ", backend);
	resil_text_port(&label, port);

	ret = paths_path_open(path);
	if (ret)
		return ret;
	domain->paths_up |= 1U << domain->path_count;
	picking->ports[domain->path_count++] = port;
	return 0;
}

static int add_first(struct picking *picking, const char *backend,
		     const struct fi_info *info)
{
	bool hcas = resil_transport_of(backend)->uses_hcas;
	const struct resil_address *address = NULL;
	const struct resil_port *port = NULL;
	struct resil_ip ip;

	if (resil_ip_of(info->src_addr, &ip))
		port = resil_inventory_find(&picking->inventory, hcas, &ip,
					    &address);
	if (port)
		return add_path(picking, backend, port, address);

	resil_report(RESIL_BACKEND_UNUSABLE,
		     "failover over %s needs an endpoint with the IP address "
		     "of one of this host's ports",
		     backend);
	return -FI_EADDRNOTAVAIL;
}

/* Whether it would go down together with an HCA's port. */
static bool is_on_an_hca(const struct resil_inventory *inventory,
			 const struct resil_address *address)
{
	const struct resil_address *ignored;

	return resil_inventory_find(inventory, true, &address->ip, &ignored);
}

static bool may_join(const struct picking *picking,
		     const struct resil_rail *rail)
{
	const struct paths_domain *domain = picking->domain;
	unsigned i, alike = 0;

	for (i = 0; i < domain->path_count; i++) {
		if (picking->ports[i] == rail->port)
			return false;
		alike += resil_port_is_hca(picking->ports[i]) ==
			 resil_port_is_hca(rail->port);
	}
	return rail->offered && domain->path_count < RESIL_MAX_PATHS &&
	       alike < MOST_OF_A_KIND &&
	       rail->port->loopback == picking->ports[0]->loopback;
}

static void add_further(struct picking *picking, const char *backend,
			const struct resil_rail *rail)
{
	struct resil_pin_plan *plan = &picking->domain->plan;
	bool is_hca = resil_port_is_hca(rail->port);
	const char *why = "too little locked memory";
	int ret;

	if (!is_hca || resil_preflight_another(rail->port->name, plan)) {
		ret = add_path(picking, backend, rail->port, rail->address);
		if (!ret)
			return;
		why = fi_strerror(-ret);
		if (is_hca) {
			resil_preflight_release(plan);
			plan->promised = 0;
		}
	}
	resil_text_add(picking->missed, "%s%s on ",
		       picking->missed->len ? "; " : "", backend);
	resil_text_port(picking->missed, rail->port);
	resil_text_add(picking->missed, " (%s)", why);
}

/* The ports that work, best first, each with its addresses of the first path's
 * family. */
static size_t list_rails(const struct picking *picking, bool hcas,
			 struct resil_rail *rails)
{
	const struct resil_inventory *inventory = &picking->inventory;
	struct resil_hca_pin pin = resil_settings()->hca;
	size_t count = resil_rails_list(
		inventory, hcas, picking->domain->paths->end.ip.family, rails);
	struct resil_rail_wishes wishes;

	if (!hcas)
		resil_hca_pin_for_interfaces(&pin, inventory);
	resil_rail_wishes_read(&wishes);
	wishes.pin = &pin;
	wishes.policy = RESIL_HCA_ALL;
	resil_rails_choose(rails, count, &wishes);
	return count;
}

static int add_kind(struct picking *picking, const char *backend, bool hcas)
{
	struct resil_rail *rails, *rail;
	size_t count;
	int pass;

	if (!backend)
		return 0;
	rails = calloc(picking->inventory.count * RESIL_MAX_ADDRESSES,
		       sizeof(*rails));
	if (!rails)
		return -FI_ENOMEM;

	count = list_rails(picking, hcas, rails);
	for (pass = 0; pass < 2; pass++) {
		for (rail = rails; rail < rails + count; rail++) {
			if (pass == (!hcas && is_on_an_hca(&picking->inventory,
							   rail->address)) &&
			    may_join(picking, rail))
				add_further(picking, backend, rail);
		}
	}
	free(rails);
	return 0;
}

static void report(const struct picking *picking)
{
	const struct paths_domain *domain = picking->domain;
	unsigned i;
	RESIL_TEXT(paths, 400);

	for (i = 0; i < domain->path_count; i++)
		resil_text_add(&paths, "%s%s", i ? ", " : "",
			       domain->paths[i].label);
	if (picking->missed->len)
		resil_report(RESIL_FAILOVER_LIMITED,
			     "failover does without %s; its paths are: %s",
			     picking->missed->buf, paths.buf);
	else
		resil_report(RESIL_FAILOVER_PATHS, "the paths are: %s",
			     paths.buf);
}

int paths_pick(struct paths_domain *domain, const char *backend,
	       const struct fi_info *info)
{
	RESIL_TEXT(missed, 400);
	struct picking picking = {domain, .missed = &missed};
	bool hcas = resil_transport_of(backend)->uses_hcas;
	int ret = resil_inventory_read(&picking.inventory);

	if (ret)
		return ret;
	resil_allowed_backends(RESIL_CORE_NAME, &picking.backends);

	ret = add_first(&picking, backend, info);
	if (!ret && hcas)
		ret = add_kind(&picking, backend, true);
	if (!ret)
		ret = add_kind(&picking,
			       hcas ? allowed(&picking, false) : backend,
			       false);
	if (!ret)
		report(&picking);
	resil_inventory_free(&picking.inventory);
	return ret;
}
