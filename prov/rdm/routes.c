/* SPDX-License-Identifier: BSD-2-Clause */
/* The rails of a peer: those in its name, for a first contact, and those that
 * it tells of. */
#include <errno.h>

#include "move.h"

/* When the peer's host is asked about an attempt. */
#define KNOCK_TIME RESIL_SEC
/* At start-up, a subnet manager has many paths to look up. */
#define ROUTE_TIME (3 * RESIL_SEC)

/* False if its name is a plain address. */
static bool plan(const struct rdm_ep *ep, const struct rdm_address *address,
		 struct resil_path_name *name, struct resil_course *course)
{
	if (!address->rails || resil_path_name_parse(address->rails, name) < 0)
		return false;
	*course = (struct resil_course){0};
	resil_course_plan(course, &ep->failover.name, name);
	return true;
}

static int report_no_route(const struct rdm_peer *peer)
{
	RESIL_TEXT(text, 400);
	RESIL_TEXT(name, 160);

	resil_text_addr(&name, &peer->address->addr);
	resil_text_add(&text,
		       "cannot connect to %s: it has no path of a kind, and on "
		       "a subnet, that this process has too",
		       name.buf);
	(void) resil_report_event(&(struct resil_event){
		RESIL_FAILOVER_NO_WAY, text.buf, NULL, name.buf});
	return -EAFNOSUPPORT;
}

/* With none up, they still take turns, so that the error can say why. */
static uint8_t next_route(const struct rdm_peer *peer,
			  const struct resil_course *course)
{
	int first = peer->route_since ? peer->route + 1 : 0, route;

	for (route = first; route < first + course->count; route++) {
		if (resil_course_is_up(course, route % course->count,
				       peer->ep->domain->ports_up))
			break;
	}
	return (uint8_t) (route % course->count);
}

int rdm_route_pick(struct rdm_peer *peer, struct rdm_rail **rail,
		   struct resil_addr *dest)
{
	uint64_t now = resil_coarse_now();
	const struct resil_rail_pair *route;
	struct resil_path_name name;
	struct resil_course course;

	*rail = peer->ep->rails;
	*dest = peer->address->addr;
	if (!plan(peer->ep, peer->address, &name, &course))
		return 0;
	if (!course.count)
		return report_no_route(peer);
	if (!peer->route_since || peer->route_has_failed ||
	    peer->route >= course.count ||
	    now - peer->route_since > ROUTE_TIME) {
		peer->route = next_route(peer, &course);
		peer->route_since = now;
		peer->route_has_failed = false;
	}
	route = &course.routes[peer->route];
	*rail += route->own;
	rdm_name_of_end(&name.ends[route->peers], dest);
	return route->peers;
}

void rdm_route_watch(struct rdm_conn *conn, uint64_t now)
{
	uint64_t age = now - conn->peer->route_since;
	struct resil_path_name name;
	struct resil_course course;
	bool is_down;

	if (!conn->lower || age < KNOCK_TIME ||
	    !plan(conn->ep, conn->address, &name, &course) || course.count < 2)
		return;
	is_down = !resil_course_is_up(&course, conn->peer->route,
				      conn->ep->domain->ports_up);
	/* The layer below ends one that the host does not answer at all. */
	if ((!resil_msg_attempt_is_held(conn->lower) || is_down) &&
	    age > ROUTE_TIME)
		rdm_conn_lose(conn, NULL);
}

static void forget(struct rdm_rail *rail, const struct resil_addr *dest,
		   bool of_contacts)
{
	struct fi_info *info =
		of_contacts ? rail->contact_info : rail->lower_info;

	if (info)
		resil_msg_forget_attempts(rail->port->lower_fabric, info, dest);
}

void rdm_routes_forget(struct rdm_ep *ep, const struct rdm_address *address,
		       bool of_contacts)
{
	struct resil_path_name name;
	struct resil_course course;
	struct resil_addr dest;
	struct rdm_rail *rail;

	if (!address) {
		RDM_EACH_RAIL(ep, rail)
			forget(rail, NULL, of_contacts);
	} else if (!plan(ep, address, &name, &course)) {
		forget(ep->rails, &address->addr, of_contacts);
	} else {
		for (int i = 0; i < course.count; i++) {
			rdm_name_of_end(&name.ends[course.routes[i].peers],
					&dest);
			forget(&ep->rails[course.routes[i].own], &dest,
			       of_contacts);
		}
	}
}

/* Another host may have the address of a standby rail too. */
static uint32_t fingerprint(const struct resil_addr *addr)
{
	struct resil_ip ip = {0};
	unsigned int hash;

	(void) resil_ip_of(&addr->sa, &ip);
	HASH_VALUE(ip.bytes, addr->sa.sa_family == AF_INET ? 4 : 16, hash);
	return hash ^ resil_addr_port(addr);
}

void rdm_route_pack_first(const struct rdm_conn *conn,
			  const struct resil_cm_info *own,
			  struct resil_rail_data *data)
{
	*data = (struct resil_rail_data){
		.purpose = RESIL_RAIL_FIRST,
		.rail = (uint8_t) rdm_rail_number(conn->rail),
		.has_credits = own->has_credits,
		.instance = own->instance,
		.index = own->index,
		.addressee = fingerprint(&conn->address->addr),
		.first = {.eager_limit = own->eager_limit,
			  .port = own->listen_port,
			  .attempt = own->attempt,
			  .has_soft_keys = own->has_soft_keys,
			  .is_contact = own->is_contact}};
	memcpy(data->magic, RESIL_RAIL_MAGIC, sizeof(data->magic));
	memcpy(data->first.ip, conn->ep->failover.name.ends->ip.bytes,
	       sizeof(data->first.ip));
}

bool rdm_route_read_first(const struct rdm_ep *ep,
			  const struct resil_rail_data *data,
			  struct resil_cm_info *peer, struct resil_addr *addr)
{
	struct resil_path_end end = {.ip.family = ep->rails->name.sa.sa_family,
				     .port = data->first.port};

	if (!ep->domain->shape.fails_over || data->rail >= RESIL_MAX_PATHS ||
	    data->addressee != fingerprint(&ep->rails->name))
		return false;
	*peer = (struct resil_cm_info){.index = data->index,
				       .has_credits = data->has_credits,
				       .listen_port = data->first.port,
				       .eager_limit = data->first.eager_limit,
				       .is_resil = true,
				       .has_soft_keys =
					       data->first.has_soft_keys,
				       .answers_probes = true,
				       .is_contact = data->first.is_contact,
				       .fails_over = true,
				       .attempt = data->first.attempt,
				       .instance = data->instance};
	memcpy(end.ip.bytes, data->first.ip, sizeof(end.ip.bytes));
	rdm_name_of_end(&end, addr);
	return true;
}

void rdm_routes_plan(struct rdm_move *move)
{
	struct rdm_conn *conn = move->conn;

	rdm_trials_stop(move);
	resil_course_plan(&move->course, &conn->ep->failover.name,
			  &move->peers);
	move->course.current = resil_course_find(
		&move->course, rdm_rail_number(conn->rail), conn->peers_rail);
	move->needs_plan = false;
}

void rdm_routes_begin(struct rdm_move *move)
{
	const struct rdm_conn *conn = move->conn;
	const struct rdm_address *address = conn->address;

	if (!address->rails ||
	    resil_path_name_parse(address->rails, &move->peers) < 0) {
		(void) resil_path_name_parse(address->addr.bytes, &move->peers);
		if (!conn->peers_rail)
			move->peers.ends->kind = conn->rail->port->end.kind;
	}
	rdm_routes_plan(move);
}

void rdm_send_rails(struct rdm_conn *conn)
{
	struct rdm_op *op = rdm_control_new(conn, RESIL_PKT_RAILS, 0);

	if (!op)
		return;
	conn->move->rails_told = conn->ep->failover.rail_count;
	resil_path_name_pack(&conn->ep->failover.name,
			     rdm_op_make_payload(op, RESIL_PATH_NAME_SIZE));
	rdm_reply(op, rdm_post_control);
}

/* An attempt under way names its route by number, so the plan has to wait. */
const char *rdm_take_rails(struct rdm_conn *conn,
			   const struct resil_packet *packet, size_t payload)
{
	struct resil_path_name name;

	if (!conn->move)
		return RDM_NO_FAILOVER;
	if (payload < RESIL_PATH_NAME_SIZE ||
	    resil_path_name_parse(packet->bytes, &name) != RESIL_PATH_NAME_SIZE)
		return "it names no rails";
	conn->move->peers = name;
	if (conn->move->route < 0)
		rdm_routes_plan(conn->move);
	else
		conn->move->needs_plan = true;
	conn->is_held_back = false;
	rdm_conn_update_ready(conn);
	return NULL;
}
