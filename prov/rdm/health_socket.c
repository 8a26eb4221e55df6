/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A look at a connection over tcp.  Data may be unacknowledged only because its
 * receiver delays the ACK.  So a backlog counts if the kernel has measured a
 * low rate, or if the data is known to wait in the network.  The second is for
 * messages that fit the congestion window, which never lower that measurement.
 */
#include "health_record.h"

/* Less is in flight for too short a time to tell a rate by. */
#define LEAST_BACKLOG 32768
#define LEAST_HELD    8192
#define HELD_TIME     (1200 * RESIL_MSEC)
/* Loss alone adds less to the round trip. */
#define CROWDED_DELAY (3 * RESIL_MSEC)

static bool is_queued(const struct resil_link *link)
{
	return link->rtt - link->least_rtt >= RESIL_DELAYED_ACK;
}

static bool is_held(const struct resil_link *link)
{
	return link->backlog >= LEAST_HELD &&
	       (is_queued(link) ||
		(link->is_under_way &&
		 link->rtt >= 2 * link->least_rtt + RESIL_MSEC));
}

bool rdm_socket_is_in_doubt(const struct rdm_conn *conn,
			    const struct resil_link *link)
{
	const struct rdm_meter *meter = conn->rail->port->meter;

	if (link->lost > conn->last_seen || (link->awaits_ack && link->tries))
		return true;
	return is_held(link) ||
	       (link->backlog >= LEAST_BACKLOG &&
		link->delivery_rate <
			resil_slow_rate(meter ? meter->rate : UINT64_MAX));
}

void rdm_socket_sample(struct rdm_conn *conn, const struct resil_link *link,
		       struct resil_path_sample *sample)
{
	struct rdm_health *health = conn->health;
	/* A look tends to come just as a program has posted its next burst. */
	bool was_busy = 2 * (link->busy_time - health->busy_time) >=
			sample->now - health->judge.last.now;
	bool was_held;

	health->busy_time = link->busy_time;
	if (is_held(link))
		health->held_at = sample->now;
	was_held = health->held_at && sample->now < health->held_at + HELD_TIME;

	sample->acked = link->acked;
	sample->packets = link->segments;
	sample->lost = link->lost;
	sample->tries = link->tries;
	sample->has_moved = link->acked != health->judge.last.acked;
	sample->awaits_ack = link->awaits_ack;
	sample->has_backlog =
		was_busy && link->backlog >= (was_held ? 1 : LEAST_BACKLOG);
	sample->is_queued = is_queued(link);
	sample->is_crowded = link->backlog >= LEAST_HELD &&
			     link->rtt - link->least_rtt >= CROWDED_DELAY;
	sample->rate = was_held ? 0 : link->delivery_rate;
}
