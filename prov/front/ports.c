/* SPDX-License-Identifier: BSD-2-Clause */
/* Applies the pin and the policy to a backend's entries. */
#include <arpa/inet.h>

#include "query.h"

#define SOCKADDR_IB_GID 8

void resil_ports_init(struct ports *ports, const struct query *query,
		      const char *backend,
		      const struct resil_inventory *inventory)
{
	const struct fi_info *hints = query->hints;

	ports->backend = backend;
	ports->inventory = inventory;
	ports->hcas = resil_transport_of(backend)->uses_hcas;
	ports->needs_ip =
		!ports->hcas || !hints ||
		(hints->addr_format != FI_SOCKADDR_IB &&
		 (!hints->ep_attr || hints->ep_attr->type != FI_EP_DGRAM));
	ports->pin = resil_settings()->hca;
	if (resil_transport_of(backend)->uses_interfaces)
		resil_hca_pin_for_interfaces(&ports->pin, inventory);
}

static void pin_error(const struct ports *ports, enum resil_cause cause,
		      const char *what, struct resil_finding *finding)
{
	finding->cause = cause;
	resil_text_add(&finding->text, "FI_RESIL_HCA=");
	resil_text_pin(&finding->text, &resil_settings()->hca);
	resil_text_add(&finding->text, " %s; the ports for %s are: ", what,
		       ports->backend);
	resil_text_ports(&finding->text, ports->inventory, ports->hcas);
}

/* Whether the term has a port that works; else adds why not to the finding. */
static bool term_works(const struct ports *ports,
		       const struct resil_hca_pin_term *term,
		       struct resil_finding *problems)
{
	size_t i, start = problems->text.len;
	const struct resil_port *port;
	enum resil_cause cause;

	for (i = 0; i < ports->inventory->count; i++) {
		port = &ports->inventory->ports[i];
		if (resil_port_is_hca(port) != ports->hcas ||
		    !resil_term_matches_port(term, port))
			continue;
		resil_text_add(&problems->text, problems->text.len ? "; " : "");
		cause = resil_port_problem(port, ports->needs_ip,
					   &problems->text);
		if (cause == RESIL_CAUSE_COUNT) {
			problems->text.buf[problems->text.len = start] = '\0';
			return true;
		}
		problems->cause = cause;
	}

	if (problems->text.len == start) {
		resil_text_add(&problems->text, start ? "; " : "");
		resil_text_pin_term(&problems->text, term);
		resil_text_add(&problems->text, " matches no port");
	}
	return false;
}

/* One pin may name an HCA for verbs, and an interface in case tcp is used. */
static bool is_for_tcp(const struct ports *ports,
		       const struct resil_hca_pin_term *term)
{
	const struct resil_port *port;
	bool matches = false;
	size_t i;

	for (i = 0; ports->hcas && i < ports->inventory->count; i++) {
		port = &ports->inventory->ports[i];
		if (!resil_term_matches_port(term, port))
			continue;
		if (resil_port_is_hca(port))
			return false;
		matches = true;
	}
	return matches;
}

bool resil_ports_check_pin(const struct ports *ports,
			   struct resil_finding *why_not)
{
	const struct resil_transport *transport =
		resil_transport_of(ports->backend);
	bool works = false;
	size_t i;
	RESIL_FINDING(problems);

	/* Other backends' devices show only in their entries. */
	if (!transport->uses_hcas && !transport->uses_interfaces)
		return true;

	problems.cause = RESIL_PIN_UNMATCHED;
	for (i = 0; i < ports->pin.count; i++) {
		if (!ports->pin.terms[i].excludes &&
		    !is_for_tcp(ports, &ports->pin.terms[i]))
			works |= term_works(ports, &ports->pin.terms[i],
					    &problems);
	}
	if (!problems.text.len)
		return true;

	if (works)
		resil_report(RESIL_PIN_PARTIAL,
			     "using the rest of FI_RESIL_HCA: %s",
			     problems.text.buf);
	else if (problems.cause == RESIL_PIN_UNMATCHED)
		pin_error(ports, RESIL_PIN_UNMATCHED, "matches no port",
			  why_not);
	else
		resil_text_add(&why_not->text,
			       "%s, and FI_RESIL_HCA allows no other",
			       problems.text.buf);
	if (!works)
		why_not->cause = problems.cause;
	return works;
}

bool resil_specific_ip(const struct fi_info *info, struct resil_ip *ip)
{
	static const struct resil_ip any;
	struct resil_addr source;

	return info &&
	       !resil_addr_set(&source, info->addr_format, info->src_addr,
			       info->src_addrlen) &&
	       resil_addr_is_ip(&source) && resil_ip_of(&source.sa, ip) &&
	       memcmp(ip->bytes, any.bytes, sizeof(any.bytes)) != 0;
}

static bool names_source(const struct query *query)
{
	struct resil_ip ip;

	if (query->flags & FI_SOURCE && query->node)
		return strcmp(query->node, "0.0.0.0") != 0 &&
		       strcmp(query->node, "::") != 0;
	return resil_specific_ip(query->hints, &ip);
}

static const char *named_domain(const struct query *query)
{
	return query->hints && query->hints->domain_attr ?
		       query->hints->domain_attr->name :
		       NULL;
}

/* verbs adds "-dgram" to a device's name. */
static bool is_device_of(const char *domain, const struct resil_port *port)
{
	size_t len = strlen(port->name);

	return !strncmp(domain, port->name, len) &&
	       (!domain[len] || domain[len] == '-');
}

static bool has_gid(const struct resil_port *port, const struct fi_info *info)
{
	size_t i;

	if (info->addr_format != FI_SOCKADDR_IB ||
	    info->src_addrlen < SOCKADDR_IB_GID + 16)
		return true;
	for (i = 0; i < port->gid_count; i++) {
		if (!memcmp(port->gids[i].bytes,
			    (char *) info->src_addr + SOCKADDR_IB_GID, 16))
			return true;
	}
	return false;
}

/* Without an IP address, an entry stands for the first working port of its
 * device.  verbs' DGRAM always uses port 1. */
static const struct resil_port *port_by_device(const struct ports *ports,
					       const struct fi_info *info)
{
	const struct resil_port *port, *found = NULL;
	size_t i;

	for (i = 0; ports->hcas && i < ports->inventory->count; i++) {
		port = &ports->inventory->ports[i];
		if (resil_port_is_hca(port) &&
		    is_device_of(info->domain_attr->name, port) &&
		    has_gid(port, info) &&
		    (info->ep_attr->type != FI_EP_DGRAM || port->number == 1) &&
		    (!found || found->state != RESIL_PORT_ACTIVE))
			found = port;
	}
	return found;
}

/* What the inventory does not know is a port of the domain's name, one for
 * each. */
static const struct resil_port *stranger(struct resil_inventory *strangers,
					 const struct fi_info *info)
{
	const char *name =
		info->domain_attr->name ? info->domain_attr->name : "";
	struct resil_port *port;

	for (port = strangers->ports;
	     port < strangers->ports + strangers->count; port++) {
		if (!strncmp(port->name, name, sizeof(port->name) - 1))
			return port;
	}
	strangers->count++;
	memcpy(port->name, name, strnlen(name, sizeof(port->name) - 1));
	port->state = RESIL_PORT_ACTIVE;
	return port;
}

/*
 * For an entry that names no address: the one by which the pin would allow it.
 */
static const struct resil_address *
standing_address(const struct ports *ports, const struct resil_port *port)
{
	const struct resil_address *usual = resil_port_address(port);
	size_t i;

	for (i = 0; resil_hca_pin_rank(&ports->pin, port, usual) < 0 &&
		    i < port->address_count;
	     i++) {
		if (resil_hca_pin_rank(&ports->pin, port,
				       &port->addresses[i]) >= 0)
			return &port->addresses[i];
	}
	return usual;
}

/* Older verbs gives mlx5_10 the addresses of mlx5_1. */
static bool has_anothers_address(const struct ports *ports,
				 const struct fi_info *info,
				 const struct resil_port *owner)
{
	const struct resil_port *port;
	bool is_hca = false;
	size_t i;

	for (i = 0; ports->hcas && i < ports->inventory->count; i++) {
		port = &ports->inventory->ports[i];
		if (!resil_port_is_hca(port))
			continue;
		is_hca |= is_device_of(info->domain_attr->name, port);
		if (info->addr_format == FI_SOCKADDR_IB &&
		    has_gid(port, info) && !owner)
			owner = port;
	}
	return is_hca && owner &&
	       !is_device_of(info->domain_attr->name, owner) &&
	       !strncmp(info->domain_attr->name, owner->name,
			strlen(owner->name));
}

/* False if the entry cannot work. */
static bool locate(const struct ports *ports, const struct query *query,
		   struct resil_inventory *strangers, struct resil_rail *rail)
{
	const struct fi_info *info = rail->item;
	bool has_ip;
	struct resil_ip ip;
	RESIL_TEXT(ignored, 1);

	has_ip = resil_specific_ip(info, &ip);
	if (has_ip)
		rail->port = resil_inventory_find(ports->inventory, ports->hcas,
						  &ip, &rail->address);
	if (has_anothers_address(ports, info, rail->port))
		return false;
	if (rail->port)
		return (names_source(query) || info->dest_addr ||
			resil_address_works(rail->port, rail->address)) &&
		       resil_port_problem(rail->port, false, &ignored) ==
			       RESIL_CAUSE_COUNT;

	rail->port = port_by_device(ports, info);
	if (!rail->port) {
		rail->port = stranger(strangers, info);
		return true;
	}
	rail->address = standing_address(ports, rail->port);
	/* An address that its port no longer has. */
	return !has_ip && resil_port_problem(rail->port, ports->needs_ip,
					     &ignored) == RESIL_CAUSE_COUNT;
}

static bool is_named(const struct query *query, const struct fi_info *info)
{
	return named_domain(query) && info->domain_attr->name &&
	       !strcasecmp(named_domain(query), info->domain_attr->name);
}

/* Frees the entries that cannot work, and returns how many rails are left. */
static size_t make_rails(const struct ports *ports, const struct query *query,
			 struct fi_info *list, struct resil_rail *rails,
			 struct resil_inventory *strangers)
{
	bool some_named = false;
	struct fi_info *info;
	size_t count = 0;

	/* Older tcp ignores a domain's name among the hints. */
	for (info = list; info; info = info->next)
		some_named |= is_named(query, info);

	while ((info = list)) {
		list = info->next;
		info->next = NULL;
		rails[count] = (struct resil_rail){.item = info};
		if ((!some_named || is_named(query, info)) &&
		    locate(ports, query, strangers, &rails[count]))
			count++;
		else
			resil_freeinfo(info);
	}
	return count;
}

static void warn_of_arp(const struct ports *ports,
			const struct resil_rail *rail)
{
	RESIL_FINDING(finding);

	finding.cause = RESIL_ARP_UNSAFE;
	if (rail->address &&
	    resil_arp_clash(ports->inventory, rail->port, rail->address,
			    &finding.text, &finding.fix))
		resil_report_finding(&finding);
}

static void pin_refuses(const struct ports *ports, const struct query *query,
			const struct resil_rail *rail,
			struct resil_finding *why_not)
{
	RESIL_TEXT(what, 300);

	if (!names_source(query) && !named_domain(query)) {
		pin_error(ports, RESIL_PIN_UNMATCHED,
			  "leaves none of the ports that libfabric offers",
			  why_not);
		return;
	}
	resil_text_add(&what, "does not allow ");
	resil_text_port(&what, rail->port);
	if (rail->address) {
		resil_text_add(&what, " (");
		resil_text_ip(&what, &rail->address->ip);
		resil_text_add(&what, ")");
	}
	resil_text_add(&what, ", which the program asks for");
	pin_error(ports, RESIL_PIN_CONFLICT, what.buf, why_not);
}

static int choose(const struct ports *ports, const struct query *query,
		  struct resil_rail *rails, size_t count, struct fi_info **list,
		  struct resil_finding *why_not)
{
	struct resil_rail_wishes wishes;
	size_t i, best = 0;
	int ret = 0;

	resil_rail_wishes_read(&wishes);
	wishes.pin = &ports->pin;
	/*
	 * Of devices that we do not know, we cannot tell which are connected.
	 */
	if (names_source(query) || named_domain(query) ||
	    (wishes.policy == RESIL_HCA_CONNECTED && !rails[0].address))
		wishes.policy = RESIL_HCA_ALL;
	resil_rails_choose(rails, count, &wishes);

	*list = NULL;
	for (i = count; i--;) {
		if (!rails[i].offered) {
			resil_freeinfo(rails[i].item);
			continue;
		}
		((struct fi_info *) rails[i].item)->next = *list;
		*list = rails[i].item;
		best = i;
		/* A stranger has only a name. */
		if (!ret && (rails[i].address || rails[i].port->number))
			ret = resil_info_describe_port(*list, rails[i].port);
	}
	if (*list)
		warn_of_arp(ports, &rails[best]);
	else
		pin_refuses(ports, query, &rails[0], why_not);
	return ret;
}

static int arrange(const struct ports *ports, const struct query *query,
		   struct fi_info **list, struct resil_finding *why_not)
{
	struct resil_inventory strangers = {0};
	struct fi_info *all = *list, *info;
	struct resil_rail *rails;
	size_t count = 1;
	int ret = 0;

	for (info = all; info; info = info->next)
		count++;
	*list = NULL;
	rails = calloc(count, sizeof(*rails));
	strangers.ports = calloc(count, sizeof(*strangers.ports));
	if (!rails || !strangers.ports) {
		free(rails);
		free(strangers.ports);
		resil_freeinfo(all);
		return -FI_ENOMEM;
	}

	count = make_rails(ports, query, all, rails, &strangers);
	if (count)
		ret = choose(ports, query, rails, count, list, why_not);
	free(rails);
	free(strangers.ports);
	if (ret) {
		resil_freeinfo(*list);
		*list = NULL;
	}
	return ret || *list ? ret : -FI_ENODATA;
}

int resil_list_ports(const struct query *query, const struct ports *ports,
		     struct fi_info **list, struct resil_finding *why_not)
{
	const struct fi_info *hints = query->hints;
	bool has_address = query->node || query->service ||
			   (hints && (hints->src_addr || hints->dest_addr));
	int ret;

	/* Left to itself, the backend would take the routing table's choice, or
	 * all. */
	if (ports->pin.count && ports->needs_ip &&
	    (ports->hcas ||
	     resil_transport_of(ports->backend)->uses_interfaces) &&
	    has_address && !names_source(query))
		ret = resil_list_from_pinned(query, ports, list);
	else
		ret = resil_list_stacks(query, ports->backend, list);
	if (!ret && ports->hcas && ports->needs_ip && !has_address) {
		ret = resil_list_shadowed(query, ports, list);
		if (ret)
			resil_freeinfo(*list);
	}
	return ret ? ret : arrange(ports, query, list, why_not);
}

int resil_ports_read(struct resil_inventory *inventory)
{
	int ret = resil_inventory_read(inventory);

	if (ret)
		resil_report(RESIL_BACKEND_UNUSABLE,
			     "cannot list the host's ports: %s",
			     fi_strerror(-ret));
	return ret;
}

static bool pin_admits(const struct ports *ports, const struct query *query,
		       struct resil_finding *why_not)
{
	struct resil_rail rail = {.item = (void *) query->hints};
	struct resil_inventory strangers = {.ports = &(struct resil_port){0}};

	if (!resil_ports_check_pin(ports, why_not))
		return false;
	/* Whether it works is for the backend to say. */
	(void) locate(ports, query, &strangers, &rail);
	if (!rail.port ||
	    resil_hca_pin_rank(&ports->pin, rail.port, rail.address) >= 0)
		return true;
	pin_refuses(ports, query, &rail, why_not);
	resil_text_add(&why_not->fix,
		       "the hook cannot choose for the program: give it an "
		       "allowed domain or address%s, or change FI_RESIL_HCA",
		       ports->hcas ? ", as by FI_VERBS_IFACE" :
		       resil_transport_of(ports->backend)->uses_interfaces ?
				     ", as by FI_TCP_IFACE" :
				     "");
	return false;
}

int resil_ports_admit(const char *backend, const struct fi_info *info)
{
	struct query query = {fi_version(), .hints = info};
	struct resil_inventory inventory;
	struct ports ports;
	RESIL_FINDING(why_not);
	int ret;

	if (!resil_settings()->hca.count || !info->domain_attr ||
	    !info->domain_attr->name || !info->ep_attr)
		return 0;
	ret = resil_ports_read(&inventory);
	if (ret)
		return ret;
	resil_ports_init(&ports, &query, backend, &inventory);
	if (!pin_admits(&ports, &query, &why_not)) {
		resil_report_finding(&why_not);
		ret = -FI_ENODEV;
	}
	resil_inventory_free(&inventory);
	return ret;
}
