/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Follows rxm's connections and its long messages, which rxm sends in several
 * steps and would drop half-way at close.  rxm makes all these calls one at a
 * time, under its endpoint's lock.
 */
#ifndef RESIL_RXM_CONN_H
#define RESIL_RXM_CONN_H

#include "link.h"
#include "rxm_wire.h"

/* rxm posts each receive buffer with a context this far before the packet. */
extern atomic_size_t resil_rxm_rx_offset;

static inline void resil_rxm_learn_offset(const void *buf, const void *context)
{
	atomic_store_explicit(
		&resil_rxm_rx_offset,
		(size_t) ((const char *) buf - (const char *) context),
		memory_order_relaxed);
}

static inline struct rxm_packet *resil_rxm_received(void *context)
{
	return (struct rxm_packet *) ((char *) context +
				      atomic_load_explicit(
					      &resil_rxm_rx_offset,
					      memory_order_relaxed));
}

/* rxm does nothing with no credits, and posts the buffer again. */
static inline void resil_rxm_void_packet(struct rxm_packet *packet)
{
	packet->type = RXM_CREDIT;
	packet->control = 0;
}

/* rxm_conn.c */
/* rxm has read this event, and acts on it next in the same thread. */
void resil_rxm_event_read(const struct resil_eq_event *event);
/* rxm's fi_connect and fi_accept, and its FI_CONNECTED.  Hold fabric->lock. */
int resil_rxm_connect(struct resil_ep *ep, const void *addr, const void *param,
		      size_t len);
int resil_rxm_accept(struct resil_ep *ep, const void *param, size_t len);
int resil_rxm_connected(struct resil_ep *ep,
			const struct resil_eq_event *event);
void resil_rxm_closing(struct resil_ep *ep);
void resil_rxm_sent(struct resil_ep *ep, const struct rxm_packet *packet);
void resil_rxm_arrived(struct resil_cq *cq, struct rxm_packet *packet);

/* rxm_xfer.c */
extern struct fi_ops_msg resil_rxm_msg_ops;
extern struct fi_ops_cq resil_rxm_cq_ops;
void resil_rxm_ops_init(void);
/* Closes the context on failure. */
int resil_rxm_tap_srx(struct fid_ep *srx);

#endif
