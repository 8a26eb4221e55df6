/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Whether a path is a black hole, lossy or slow, from a series of looks at one
 * connection.  Congestion looks like the last two, so evidence counts only
 * while the port is nearly idle.  Pure.
 */
#ifndef RESIL_HEALTH_H
#define RESIL_HEALTH_H

#include "resil_text.h"

/* A port's bytes so far, of all processes. */
struct resil_traffic {
	/* When they were read; 0 if they could not be. */
	uint64_t at;
	uint64_t received, sent;
};

struct resil_path_sample {
	uint64_t now;
	/* So far: bytes acknowledged, packets sent, and packets lost. */
	uint64_t acked;
	uint32_t packets, lost;
	/* Retransmissions since anything was last acknowledged. */
	uint32_t tries;
	/* Something has got through since the last look, if only in part. */
	bool has_moved;
	/* Something is unacknowledged, and not because of the receiver. */
	bool awaits_ack;
	/* It is enough to tell the path's rate by. */
	bool has_backlog;
	/* Packets wait in a queue on the way, which explains their loss. */
	bool is_queued;
	/* So does a queue that is too short to show a slow link. */
	bool is_crowded;
	/* The backend's estimate in bytes a second, or 0 if it has none. */
	uint64_t rate;
	struct resil_traffic port;
};

enum resil_verdict {
	RESIL_PATH_SOUND,
	RESIL_PATH_BLACK_HOLE,
	RESIL_PATH_LOSSY,
	RESIL_PATH_SLOW,
};

struct resil_loss_evidence {
	/* Looks that have found new loss, with movement between them. */
	uint32_t events;
	uint32_t packets, lost;
	uint64_t time;
	bool has_moved;
};

struct resil_slow_evidence {
	/* Looks that have found it slow, and the time before each. */
	uint32_t looks;
	uint64_t slow_time;
	/* All since the first of them. */
	uint64_t bytes, time;
	uint32_t moves;
};

/* All zeroes at first. */
struct resil_health {
	struct resil_path_sample last;
	/* Where the present measurement of the port's traffic began. */
	struct resil_traffic round;
	/* The last one's result, in the busier direction; or UINT64_MAX. */
	uint64_t port_load;
	uint64_t stuck_time;
	/* Since a look last found anything amiss. */
	uint64_t calm_time;
	struct resil_loss_evidence loss;
	struct resil_slow_evidence slow;
};

/* Rates are in bytes a second.  A port's is 0 if it is not known. */
/* Below this a path is slow, unless its port carries more. */
uint64_t resil_slow_rate(uint64_t port_rate);
/* The traffic on a port that can explain loss. */
uint64_t resil_congested_rate(uint64_t port_rate);
uint64_t resil_rate_of(uint64_t bytes, uint64_t duration);
void resil_text_rate(struct resil_text *text, uint64_t rate);

enum resil_verdict resil_health_step(struct resil_health *health,
				     const struct resil_path_sample *sample,
				     uint64_t port_rate);
/* Drops the evidence that so much traffic on either end's port explains. */
void resil_health_acquit(struct resil_health *health, uint64_t load,
			 uint64_t port_rate);
/* Whether it has some evidence of loss or slowness, if not yet enough. */
bool resil_health_is_suspect(const struct resil_health *health);
/* Whether it holds nothing that is worth keeping. */
bool resil_health_is_calm(const struct resil_health *health);

#endif
