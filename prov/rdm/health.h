/* SPDX-License-Identifier: BSD-2-Clause */
/* Connections whose path drops large packets, loses many, or is slow. */
#ifndef RDM_HEALTH_H
#define RDM_HEALTH_H

#include "conn.h"

/* An HCA counts no packets for a connection; each this many bytes are one. */
#define RDM_HCA_PACKET 4096

struct rdm_sickness {
	enum {
		RDM_BLACK_HOLE,
		RDM_LOSSY,
		RDM_SLOW,
	} kind;
	/* What a slow one carries, in bytes a second. */
	uint64_t rate;
	/* The evidence, as in "41% of its packets have to be sent again". */
	const char *seen;
};

/*
 * For a connection that is up.  It comes at each survey while conn->health is
 * set, and otherwise when the connection has its turn; with failover, also
 * every 50 ms while something is pending.  "now" is resil_coarse_now.  It may
 * post packets and end the connection, but not free it.
 */
void rdm_health_look(struct rdm_conn *conn, const struct resil_link *link,
		     uint64_t now);
/* Its route has passed a trial, so congestion was the cause. */
void rdm_health_acquit(struct rdm_conn *conn);
/* Its lower endpoint is about to be closed. */
void rdm_health_forget(struct rdm_conn *conn);
void rdm_meter_free(struct rdm_port *port);
/* Of all connections on the port so far, read anew; 0 if not known. */
uint32_t rdm_meter_retries(struct rdm_rail *rail);
/* In bytes a second. */
bool rdm_rate_is_slow(const struct rdm_port *port, uint64_t rate);
/* Whether the port of that answer has too much traffic to be called slow. */
bool rdm_load_is_high(const struct rdm_port *own,
		      const struct resil_load *load);
/* The same, to be called lossy.  On a port of 10 Gbit/s or more they agree. */
bool rdm_load_explains_loss(const struct rdm_port *own,
			    const struct resil_load *load);
/*
 * The answer is for conn->ep->rails[header.data], goes back on conn, and has
 * the same "data".  RDM_THIS_RAIL there stands for the connection's own rail;
 * rdm_take_load_answer ignores all others.
 */
#define RDM_THIS_RAIL RESIL_MAX_PATHS
rdm_take_fn rdm_take_load, rdm_take_load_answer;

/*
 * move.c: has failover look for a better rail, and never ends the connection
 * at once.  It may be called at each look.  False if there is no other rail, or
 * none has been better; only then is a warning due.
 */
bool rdm_move_off(struct rdm_conn *conn, const struct rdm_sickness *sickness);

#endif
