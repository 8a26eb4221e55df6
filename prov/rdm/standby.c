/* SPDX-License-Identifier: BSD-2-Clause */
/* Which ports failover adds to the program's own, and which of them are up. */
#include <errno.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "domain.h"
#include "resil_inventory.h"

#define MOST_OF_A_KIND 2
#define MOST_AWAITED   8
#define LOOK_PAUSE     (15 * RESIL_MSEC)
/* An interface gets its address some time after its carrier. */
#define JOIN_PAUSE RESIL_SEC
#define JOIN_TRIES 6

struct rdm_standby {
	/* For asking about interfaces. */
	int sock;
	uint64_t due, join_due;
	struct resil_backend_list backends;
	/* The interfaces of ports that were down at first. */
	struct awaited {
		char interface[IF_NAMESIZE];
		unsigned int tries;
		uint64_t due;
	} awaited[MOST_AWAITED];
	size_t awaited_count;
};

struct picking {
	struct rdm_domain *domain;
	struct resil_inventory inventory;
	/* What the job gets less of than the host has. */
	struct resil_text *missed;
};

static bool is_running(const struct rdm_standby *standby, const char *interface,
		       bool otherwise)
{
	struct ifreq request = {0};

	memcpy(request.ifr_name, interface, sizeof(request.ifr_name));
	return ioctl(standby->sock, SIOCGIFFLAGS, &request) ?
		       otherwise :
		       request.ifr_flags & IFF_RUNNING;
}

static void write_label(struct resil_text *label, const char *backend,
			const struct resil_port *found)
{
	resil_text_add(label, "%s on ", backend);
	resil_text_port(label, found);
}

static void describe(struct rdm_domain *domain, const struct resil_port *found,
		     const struct resil_address *address)
{
	struct rdm_port *port = &domain->ports[domain->port_count - 1];
	struct resil_text label =
		resil_text_on(port->label, sizeof(port->label));

	write_label(&label, port->backend, found);
	port->end.kind = port->is_hca ? RESIL_PATH_VERBS : RESIL_PATH_TCP;
	port->end.ip = address->ip;
	memcpy(port->interface, address->interface, sizeof(port->interface));
	domain->ports_up |= 1U << (domain->port_count - 1);
}

static int open_port(struct rdm_domain *domain, const char *backend,
		     const struct resil_rail *rail)
{
	struct resil_addr source;
	struct fi_info info = {.caps = FI_MSG,
			       .domain_attr = &(struct fi_domain_attr){0}};
	int ret;

	resil_addr_from_ip(&source, &rail->address->ip);
	info.addr_format = source.sa.sa_family == AF_INET ? FI_SOCKADDR_IN :
							    FI_SOCKADDR_IN6;
	info.src_addr = source.bytes;
	info.src_addrlen = source.len;
	ret = rdm_port_open(domain, backend, &info);
	if (!ret)
		describe(domain, rail->port, rail->address);
	return ret;
}

static const struct resil_port *find(const struct picking *picking, bool hca,
				     const struct resil_ip *ip)
{
	const struct resil_address *ignored;

	return resil_inventory_find(&picking->inventory, hca, ip, &ignored);
}

static bool may_join(const struct picking *picking,
		     const struct resil_rail *rail)
{
	const struct rdm_domain *domain = picking->domain;
	const struct resil_port *first =
		find(picking, domain->ports->is_hca, &domain->ports->end.ip);
	bool is_hca = resil_port_is_hca(rail->port);
	const struct rdm_port *port;
	unsigned int alike = 0;

	for (port = domain->ports; port < domain->ports + domain->port_count;
	     port++) {
		if (find(picking, port->is_hca, &port->end.ip) == rail->port)
			return false;
		alike += port->is_hca == is_hca;
	}
	/* A name has no room for the scope of a link-local address. */
	return rail->offered && domain->port_count < RESIL_MAX_PATHS &&
	       alike < MOST_OF_A_KIND &&
	       !(rail->address->ip.family == AF_INET6 &&
		 resil_ip_is_link_local(&rail->address->ip)) &&
	       rail->port->loopback == (first && first->loopback);
}

static void add(struct picking *picking, const char *backend,
		const struct resil_rail *rail)
{
	int ret = open_port(picking->domain, backend, rail);

	if (!ret)
		return;
	resil_text_add(picking->missed, "%s", picking->missed->len ? "; " : "");
	write_label(picking->missed, backend, rail->port);
	resil_text_add(picking->missed, " (%s)", fi_strerror(-ret));
}

/* The ports that work, best first, each with its addresses of the first port's
 * family. */
static size_t list_rails(const struct picking *picking, bool hcas,
			 struct resil_rail *rails)
{
	const struct resil_inventory *inventory = &picking->inventory;
	struct resil_hca_pin pin = resil_settings()->hca;
	size_t count = resil_rails_list(
		inventory, hcas, picking->domain->ports->end.ip.family, rails);
	struct resil_rail_wishes wishes;

	if (!hcas)
		resil_hca_pin_for_interfaces(&pin, inventory);
	resil_rail_wishes_read(&wishes);
	wishes.pin = &pin;
	wishes.policy = RESIL_HCA_ALL;
	resil_rails_choose(rails, count, &wishes);
	return count;
}

/* An interface that would go down together with an HCA's port comes last. */
static int add_kind(struct picking *picking, const char *backend, bool hcas)
{
	struct resil_rail *rails, *rail;
	size_t count;

	if (!backend)
		return 0;
	rails = calloc(picking->inventory.count * RESIL_MAX_ADDRESSES,
		       sizeof(*rails));
	if (!rails)
		return -FI_ENOMEM;

	count = list_rails(picking, hcas, rails);
	for (int pass = 0; pass < 2; pass++) {
		for (rail = rails; rail < rails + count; rail++) {
			if (pass == (!hcas &&
				     find(picking, true, &rail->address->ip)) &&
			    may_join(picking, rail))
				add(picking, backend, rail);
		}
	}
	free(rails);
	return 0;
}

static const char *allowed_tcp(const struct rdm_domain *domain)
{
	const struct resil_backend_list *backends = &domain->standby->backends;

	if (!domain->ports->is_hca)
		return domain->ports->backend;
	for (size_t i = 0; i < backends->count; i++) {
		if (resil_transport_of(backends->names[i])->uses_interfaces)
			return backends->names[i];
	}
	return NULL;
}

static void report(const struct picking *picking)
{
	const struct rdm_domain *domain = picking->domain;
	RESIL_TEXT(paths, 400);

	for (unsigned int i = 0; i < domain->port_count; i++)
		resil_text_add(&paths, "%s%s", i ? ", " : "",
			       domain->ports[i].label);
	if (picking->missed->len)
		resil_report(RESIL_FAILOVER_LIMITED,
			     "failover does without %s; its paths are: %s",
			     picking->missed->buf, paths.buf);
	else
		resil_report(RESIL_FAILOVER_PATHS, "the paths are: %s",
			     paths.buf);
}

static int add_best(struct picking *picking)
{
	struct rdm_domain *domain = picking->domain;
	int ret = domain->ports->is_hca ?
			  add_kind(picking, domain->ports->backend, true) :
			  0;

	return ret ? ret : add_kind(picking, allowed_tcp(domain), false);
}

static void note_down_ports(const struct picking *picking)
{
	struct rdm_standby *standby = picking->domain->standby;
	const struct resil_port *port = picking->inventory.ports;

	for (; port < picking->inventory.ports + picking->inventory.count &&
	       standby->awaited_count < MOST_AWAITED;
	     port++) {
		if (*port->interface &&
		    !is_running(standby, port->interface, true))
			memcpy(standby->awaited[standby->awaited_count++]
				       .interface,
			       port->interface, IF_NAMESIZE);
	}
}

/* With "auto" the program runs on, since nothing has been promised to peers. */
static int do_without(struct rdm_domain *domain)
{
	bool is_needed = domain->shape.needs_failover;

	resil_report(is_needed ? RESIL_BACKEND_UNUSABLE :
				 RESIL_FAILOVER_LIMITED,
		     "failover over %s needs an endpoint with the IP address "
		     "of one of this host's ports",
		     domain->ports->backend);
	domain->shape.fails_over = false;
	return is_needed ? -FI_EADDRNOTAVAIL : 0;
}

static int pick(struct picking *picking)
{
	struct rdm_domain *domain = picking->domain;
	const struct resil_address *address;
	const struct resil_port *first = NULL;
	struct resil_ip ip;
	int ret;

	if (resil_ip_of(domain->ports->lower_info->src_addr, &ip))
		first = resil_inventory_find(&picking->inventory,
					     domain->ports->is_hca, &ip,
					     &address);
	if (!first)
		return do_without(domain);
	describe(domain, first, address);
	ret = add_best(picking);
	if (ret)
		return ret;
	note_down_ports(picking);
	report(picking);
	return 0;
}

int rdm_standby_open(struct rdm_domain *domain)
{
	RESIL_TEXT(missed, 400);
	struct picking picking = {domain, .missed = &missed};
	int ret;

	domain->standby = calloc(1, sizeof(*domain->standby));
	if (!domain->standby)
		return -FI_ENOMEM;
	domain->standby->sock = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (domain->standby->sock < 0)
		return -errno;
	resil_allowed_backends(RESIL_CORE_NAME, &domain->standby->backends);
	ret = resil_inventory_read(&picking.inventory);
	if (ret)
		return ret;
	ret = pick(&picking);
	resil_inventory_free(&picking.inventory);
	return ret;
}

void rdm_standby_close(struct rdm_domain *domain)
{
	if (domain->standby && domain->standby->sock >= 0)
		close(domain->standby->sock);
	free(domain->standby);
}

static bool has_come_up(struct rdm_standby *standby, uint64_t now)
{
	struct awaited *one = standby->awaited;
	bool any = false;

	for (; one < standby->awaited + standby->awaited_count; one++) {
		if (one->tries >= JOIN_TRIES || now < one->due ||
		    !is_running(standby, one->interface, false))
			continue;
		one->due = now + (JOIN_PAUSE << one->tries++);
		any = true;
	}
	return any;
}

static void pick_again(struct rdm_domain *domain)
{
	RESIL_TEXT(missed, 400);
	struct picking picking = {domain, .missed = &missed};
	unsigned int before = domain->port_count;

	if (resil_inventory_read(&picking.inventory))
		return;
	if (!add_best(&picking) && (domain->port_count > before || missed.len))
		report(&picking);
	resil_inventory_free(&picking.inventory);
}

void rdm_standby_look(struct rdm_domain *domain, uint64_t now)
{
	struct rdm_standby *standby = domain->standby;

	if (now < standby->due)
		return;
	standby->due = now + LOOK_PAUSE;
	if (now >= standby->join_due && domain->port_count < RESIL_MAX_PATHS) {
		standby->join_due = now + JOIN_PAUSE;
		if (has_come_up(standby, now))
			pick_again(domain);
	}
	/* One that cannot be asked is left to the watch on each connection. */
	domain->ports_up = 0;
	for (unsigned int i = 0; i < domain->port_count; i++)
		domain->ports_up |=
			(unsigned int) is_running(
				standby, domain->ports[i].interface, true)
			<< i;
}
