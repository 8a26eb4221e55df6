/* SPDX-License-Identifier: BSD-2-Clause */
/* Gives a connection in doubt a record, has it judged, and acts on that. */
#include "health_record.h"

#define COMPARE_TIME (5 * RESIL_SEC)
/* Each costs a system call at every survey. */
#define MOST_COMPARED 64

struct rdm_health *rdm_health_get(struct rdm_conn *conn)
{
	if (!conn->health)
		conn->health = calloc(1, sizeof(*conn->health));
	return conn->health;
}

void rdm_health_forget(struct rdm_conn *conn)
{
	free(conn->health);
	conn->health = NULL;
}

void rdm_health_acquit(struct rdm_conn *conn)
{
	if (conn->health)
		resil_health_acquit(&conn->health->judge, UINT64_MAX, 0);
}

bool rdm_is_same_host(const struct resil_addr *a, const struct resil_addr *b)
{
	struct resil_addr hosts[] = {*a, *b};

	rdm_addr_set_port(&hosts[0], 0);
	rdm_addr_set_port(&hosts[1], 0);
	return !memcmp(hosts[0].bytes, hosts[1].bytes, sizeof(a->bytes));
}

static void act(struct rdm_conn *conn, enum resil_verdict verdict, uint64_t now)
{
	struct rdm_meter *meter = conn->rail->port->meter;
	RESIL_TEXT(seen, 200);
	struct rdm_sickness sickness = rdm_sickness_of(conn, verdict, &seen);

	/* Without another rail, a black hole ends in the connection's loss. */
	if (rdm_move_off(conn, &sickness) || verdict == RESIL_PATH_BLACK_HOLE ||
	    !conn->health || meter->has_warned[verdict] ||
	    !rdm_load_is_ruled_out(conn, verdict, now))
		return;
	meter->has_warned[verdict] = true;
	rdm_health_warn(conn, &sickness);
}

static void judge(struct rdm_conn *conn, const struct resil_link *link,
		  uint64_t now)
{
	struct rdm_meter *meter = conn->rail->port->meter;
	struct resil_path_sample sample = {now};
	struct rdm_health *health = conn->health;
	enum resil_verdict verdict;

	rdm_meter_read(meter, now);
	sample.port = meter->traffic;
	if (conn->rail->port->is_hca)
		rdm_hca_sample(conn, &sample);
	else
		rdm_socket_sample(conn, link, &sample);
	if (!health->judge.last.now) {
		health->first_packets = sample.packets;
		health->first_acked = sample.acked;
	}

	verdict = resil_health_step(&health->judge, &sample, meter->rate);
	if (resil_health_is_suspect(&health->judge)) {
		health->was_suspect = true;
		if (!meter->has_warned[verdict])
			meter->compare_until = now + COMPARE_TIME;
	} else {
		health->question = (struct rdm_load_question){0};
	}
	if (verdict != RESIL_PATH_SOUND)
		act(conn, verdict, now);
}

static bool needs_record(const struct rdm_conn *conn,
			 const struct resil_link *link, uint64_t now)
{
	const struct rdm_port *port = conn->rail->port;

	if (port->meter && now < port->meter->compare_until &&
	    !(conn->index % (conn->ep->conn_count / MOST_COMPARED + 1)))
		return true;
	return port->is_hca ? rdm_hca_is_in_doubt(conn, now) :
			      rdm_socket_is_in_doubt(conn, link);
}

/* SCIF has neither a socket nor counters, and loopback has no link. */
static bool can_be_judged(const struct rdm_conn *conn,
			  const struct resil_link *link)
{
	return (conn->rail->port->is_hca || link->acked) &&
	       !rdm_is_same_host(&conn->address->addr, &conn->ep->rails->name);
}

void rdm_health_look(struct rdm_conn *conn, const struct resil_link *link,
		     uint64_t now)
{
	bool is_kept = conn->health && rdm_load_answer(conn, now);
	bool is_needed = needs_record(conn, link, now);

	if ((is_needed || conn->health) && conn->state == RDM_CONNECTED &&
	    can_be_judged(conn, link) && rdm_meter_get(conn->rail) &&
	    rdm_health_get(conn)) {
		judge(conn, link, now);
		is_kept |= is_needed ||
			   (conn->health &&
			    !resil_health_is_calm(&conn->health->judge));
	}
	conn->last_seen =
		conn->rail->port->is_hca ? conn->last_serial : link->lost;
	if (!is_kept)
		rdm_health_forget(conn);
}
