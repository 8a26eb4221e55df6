/* SPDX-License-Identifier: BSD-2-Clause */
/* Gives a connection in doubt a record, has it judged, and acts on that. */
#include "health_record.h"

/* Less is in flight for too short a time to tell a rate by. */
#define LEAST_BACKLOG 32768
#define COMPARE_TIME  (5 * RESIL_SEC)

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

bool rdm_is_same_host(const struct resil_addr *a, const struct resil_addr *b)
{
	struct resil_addr hosts[] = {*a, *b};

	rdm_addr_set_port(&hosts[0], 0);
	rdm_addr_set_port(&hosts[1], 0);
	return !memcmp(hosts[0].bytes, hosts[1].bytes, sizeof(a->bytes));
}

static bool is_queued(const struct resil_link *link)
{
	return link->rtt - link->least_rtt >= RESIL_DELAYED_ACK;
}

/* Messages that fit the congestion window never lower delivery_rate. */
static uint64_t socket_rate(const struct resil_link *link)
{
	if (!is_queued(link))
		return link->delivery_rate;
	return RESIL_MIN(link->delivery_rate,
			 resil_rate_of(link->backlog, link->rtt));
}

static bool socket_is_in_doubt(const struct rdm_conn *conn,
			       const struct resil_link *link)
{
	const struct rdm_meter *meter = conn->rail->port->meter;

	if (link->lost > conn->last_seen || (link->awaits_ack && link->tries))
		return true;
	return link->backlog >= LEAST_BACKLOG &&
	       socket_rate(link) <
		       resil_slow_rate(meter ? meter->rate : UINT64_MAX);
}

static void socket_sample(const struct rdm_conn *conn,
			  const struct resil_link *link,
			  struct resil_path_sample *sample)
{
	sample->acked = link->acked;
	sample->packets = link->segments;
	sample->lost = link->lost;
	sample->tries = link->tries;
	sample->has_moved = link->acked != conn->health->judge.last.acked;
	sample->awaits_ack = link->awaits_ack;
	sample->has_backlog = link->backlog >= LEAST_BACKLOG;
	sample->is_queued = is_queued(link);
	sample->rate = socket_rate(link);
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
		socket_sample(conn, link, &sample);
	if (!health->judge.last.now) {
		health->first_packets = sample.packets;
		health->first_acked = sample.acked;
	}
	health->was_queued |= sample.is_queued;

	verdict = resil_health_step(&health->judge, &sample, meter->rate);
	if (!resil_health_is_suspect(&health->judge))
		health->question = (struct rdm_load_question){0};
	else if (!meter->has_warned[verdict])
		meter->compare_until = now + COMPARE_TIME;
	if (verdict != RESIL_PATH_SOUND)
		act(conn, verdict, now);
}

static bool needs_record(const struct rdm_conn *conn,
			 const struct resil_link *link, uint64_t now)
{
	const struct rdm_port *port = conn->rail->port;

	if (port->meter && now < port->meter->compare_until)
		return true;
	return port->is_hca ? rdm_hca_is_in_doubt(conn, now) :
			      socket_is_in_doubt(conn, link);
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
