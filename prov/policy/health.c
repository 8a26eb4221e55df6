/* SPDX-License-Identifier: BSD-2-Clause */
#include "resil_health.h"

#define SLOW_FACTOR 64
/* In bytes a second.  One connection seldom fills a faster port. */
#define LEAST_PORT_RATE (UINT64_C(1000000000) / 8)
#define MOST_PORT_RATE	(100 * LEAST_PORT_RATE)

/* After a longer pause the program has been away, or suspended. */
#define LONGEST_STEP (2 * RESIL_SEC)
#define ROUND_TIME   RESIL_SEC

/* tcp makes its fourth try after this; an HCA tries more seldom. */
#define BLACK_HOLE_TIME	 (3 * RESIL_SEC)
#define BLACK_HOLE_TRIES 2

/* One drop can cost dozens of segments, so a high share alone is not enough. */
#define HEAVY_EVENTS  6
#define HEAVY_PERCENT 25
/* tcp's backoff can keep a connection from having more for long. */
#define LATE_EVENTS   3
#define LATE_TIME     (15 * RESIL_SEC)
#define LIGHT_EVENTS  20
#define LIGHT_PERCENT 5

#define SLOW_LOOKS   8
#define SLOW_TIME    (2 * RESIL_SEC)
#define SLOW_PERCENT 60
/* A path on which nothing moves is not slow. */
#define SLOW_MOVES 3

/* Evidence is halved at this age, and dropped after that much calm. */
#define LOSS_AGE  (40 * RESIL_SEC)
#define LOSS_CALM (10 * RESIL_SEC)
#define SLOW_AGE  (16 * RESIL_SEC)
#define SLOW_CALM (2 * RESIL_SEC)

uint64_t resil_slow_rate(uint64_t port_rate)
{
	return RESIL_MIN(RESIL_MAX(port_rate, LEAST_PORT_RATE),
			 MOST_PORT_RATE) /
	       SLOW_FACTOR;
}

/* tcp still carries tens of Mbit/s at 40% loss, if the round trip is short. */
uint64_t resil_congested_rate(uint64_t port_rate)
{
	uint64_t rate = port_rate ? RESIL_MIN(port_rate, LEAST_PORT_RATE) :
				    LEAST_PORT_RATE;

	return RESIL_MAX(rate / 8, resil_slow_rate(port_rate));
}

uint64_t resil_rate_of(uint64_t bytes, uint64_t duration)
{
	uint64_t msec = RESIL_MAX(duration / RESIL_MSEC, 1);

	return RESIL_MIN(bytes, UINT64_MAX / 1000) * 1000 / msec;
}

void resil_text_rate(struct resil_text *text, uint64_t rate)
{
	static const char units[] = "kMGT";
	uint64_t tenths = RESIL_MIN(rate, UINT64_MAX / 8) * 8 / 100;
	const char *unit = units;

	for (; tenths >= 10000 && unit[1]; unit++)
		tenths /= 1000;
	resil_text_add(text, "%llu", (unsigned long long) (tenths / 10));
	if (tenths < 100 && tenths % 10)
		resil_text_add(text, ".%u", (unsigned int) (tenths % 10));
	resil_text_add(text, " %cbit/s", *unit);
}

void resil_health_acquit(struct resil_health *health, uint64_t load,
			 uint64_t port_rate)
{
	if (load >= resil_congested_rate(port_rate))
		health->loss = (struct resil_loss_evidence){0};
	if (load >= resil_slow_rate(port_rate))
		health->slow = (struct resil_slow_evidence){0};
}

/* A counter that was reset makes the port seem busy, which does no harm. */
static void note_traffic(struct resil_health *health,
			 const struct resil_traffic *port, uint64_t port_rate)
{
	const struct resil_traffic *start = &health->round;
	uint64_t bytes = RESIL_MAX(port->received - start->received,
				   port->sent - start->sent);

	if (port->at && start->at && port->at - start->at < ROUND_TIME)
		return;
	health->port_load = port->at && start->at ?
				    resil_rate_of(bytes, port->at - start->at) :
				    UINT64_MAX;
	resil_health_acquit(health, health->port_load, port_rate);
	health->round = *port;
}

/* An outage loses everything, but nothing moves in it, so it is one event. */
static bool note_loss(struct resil_loss_evidence *loss,
		      const struct resil_path_sample *last,
		      const struct resil_path_sample *sample)
{
	/* It falls when a retransmission turns out to have been needless. */
	int32_t lost = (int32_t) (sample->lost - last->lost);
	bool is_new = lost > 0 && !sample->is_queued && !sample->is_crowded;

	if (!loss->events && !is_new)
		return false;
	loss->time += sample->now - last->now;
	loss->packets += sample->packets - last->packets;
	loss->has_moved |= sample->has_moved;
	if (is_new)
		loss->lost += (uint32_t) lost;
	else if (lost < 0)
		loss->lost -= RESIL_MIN(last->lost - sample->lost, loss->lost);
	if (is_new && (loss->has_moved || !loss->events)) {
		loss->events++;
		loss->has_moved = false;
	}
	if (loss->time > LOSS_AGE)
		*loss = (struct resil_loss_evidence){
			loss->events / 2, loss->packets / 2, loss->lost / 2,
			loss->time / 2, loss->has_moved};
	return is_new;
}

/* A connection that waits to retransmit says nothing of the path's rate. */
static bool note_slowness(struct resil_slow_evidence *slow,
			  const struct resil_path_sample *last,
			  const struct resil_path_sample *sample,
			  uint64_t slow_rate)
{
	uint64_t elapsed = sample->now - last->now;
	uint64_t bytes = sample->acked - last->acked;
	uint64_t rate =
		sample->rate ? sample->rate : resil_rate_of(bytes, elapsed);
	bool is_slow = sample->has_backlog && rate < slow_rate &&
		       !sample->tries &&
		       (sample->is_queued || sample->lost == last->lost);

	if (is_slow) {
		slow->looks++;
		slow->slow_time += elapsed;
	}
	if (slow->looks) {
		slow->time += elapsed;
		slow->bytes += bytes;
		slow->moves += sample->has_moved;
	}
	if (slow->time > SLOW_AGE)
		*slow = (struct resil_slow_evidence){
			slow->looks / 2, slow->slow_time / 2, slow->bytes / 2,
			slow->time / 2, slow->moves / 2};
	return is_slow;
}

static bool has_lost(const struct resil_loss_evidence *loss, uint32_t events,
		     uint64_t percent)
{
	return loss->events >= events &&
	       loss->lost * UINT64_C(100) >= loss->packets * percent;
}

static bool is_mostly_slow(const struct resil_slow_evidence *slow,
			   uint32_t looks)
{
	return slow->looks >= looks && slow->moves >= SLOW_MOVES &&
	       slow->slow_time * 100 >= slow->time * SLOW_PERCENT;
}

/* The port's load must have been measured since the loss began. */
static bool is_lossy(const struct resil_health *health, uint64_t port_rate)
{
	const struct resil_loss_evidence *loss = &health->loss;
	uint32_t events = loss->time < LATE_TIME ? HEAVY_EVENTS : LATE_EVENTS;

	return health->port_load < resil_congested_rate(port_rate) &&
	       loss->time >= ROUND_TIME &&
	       (has_lost(loss, events, HEAVY_PERCENT) ||
		has_lost(loss, LIGHT_EVENTS, LIGHT_PERCENT));
}

static enum resil_verdict verdict_of(const struct resil_health *health,
				     uint64_t port_rate)
{
	if (is_lossy(health, port_rate))
		return RESIL_PATH_LOSSY;
	if (health->stuck_time >= BLACK_HOLE_TIME &&
	    health->last.tries >= BLACK_HOLE_TRIES)
		return RESIL_PATH_BLACK_HOLE;
	if (health->port_load < resil_slow_rate(port_rate) &&
	    health->slow.slow_time >= SLOW_TIME &&
	    is_mostly_slow(&health->slow, SLOW_LOOKS))
		return RESIL_PATH_SLOW;
	return RESIL_PATH_SOUND;
}

enum resil_verdict resil_health_step(struct resil_health *health,
				     const struct resil_path_sample *sample,
				     uint64_t port_rate)
{
	struct resil_path_sample last = health->last;
	uint64_t elapsed = sample->now - last.now;
	bool is_stuck = sample->awaits_ack && sample->acked == last.acked;
	bool is_amiss = is_stuck;

	health->last = *sample;
	if (!last.now || elapsed > LONGEST_STEP) {
		health->round = sample->port;
		health->port_load = UINT64_MAX;
		health->stuck_time = 0;
		return RESIL_PATH_SOUND;
	}

	health->stuck_time =
		is_stuck && last.awaits_ack ? health->stuck_time + elapsed : 0;
	is_amiss |= note_loss(&health->loss, &last, sample);
	is_amiss |= note_slowness(&health->slow, &last, sample,
				  resil_slow_rate(port_rate));
	note_traffic(health, &sample->port, port_rate);

	health->calm_time = is_amiss ? 0 : health->calm_time + elapsed;
	if (health->calm_time >= SLOW_CALM)
		health->slow = (struct resil_slow_evidence){0};
	if (health->calm_time >= LOSS_CALM)
		health->loss = (struct resil_loss_evidence){0};
	return verdict_of(health, port_rate);
}

bool resil_health_is_suspect(const struct resil_health *health)
{
	return has_lost(&health->loss, LATE_EVENTS, LIGHT_PERCENT) ||
	       is_mostly_slow(&health->slow, SLOW_LOOKS / 2);
}

bool resil_health_is_calm(const struct resil_health *health)
{
	return health->calm_time >= SLOW_CALM && !health->loss.events;
}
