/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Follows rxm's connections and its long messages, which rxm sends in several
 * steps, and would drop half-way at close or wait on for ever after a loss. rxm
 * makes all these calls one at a time, under its endpoint's lock.
 */
#ifndef RESIL_RXM_CONN_H
#define RESIL_RXM_CONN_H

#include "link.h"

/* rxm posts each buffer with a context this far before the packet. */
extern atomic_size_t resil_rxm_rx_offset, resil_rxm_tx_offset;

static inline void resil_rxm_learn_offset(atomic_size_t *offset,
					  const void *buf, const void *context)
{
	atomic_store_explicit(
		offset, (size_t) ((const char *) buf - (const char *) context),
		memory_order_relaxed);
}

static inline struct rxm_packet *resil_rxm_received(void *context)
{
	return (struct rxm_packet *) ((char *) context +
				      atomic_load_explicit(
					      &resil_rxm_rx_offset,
					      memory_order_relaxed));
}

/* On a connection to oneself, the first of the two ends.  NULL if none. */
static inline struct resil_ep *
resil_rxm_addressee(const struct resil_cq *cq, const struct rxm_packet *packet)
{
	return packet->conn_index < cq->conn_count ?
		       cq->conns[packet->conn_index] :
		       NULL;
}

/* Hands one packet to whatever lies below. */
typedef ssize_t resil_rxm_post_fn(struct resil_ep *ep,
				  const struct fi_msg *msg);

/* rxm_conn.c */
/* rxm has read this event, and acts on it next in the same thread. */
void resil_rxm_event_read(const struct resil_eq_event *event);
/* rxm's fi_connect and fi_accept, and its events.  Hold fabric->lock. */
int resil_rxm_connect(struct resil_ep *ep, const void *addr, const void *param,
		      size_t len);
int resil_rxm_accept(struct resil_ep *ep, const void *param, size_t len);
int resil_rxm_connected(struct resil_ep *ep,
			const struct resil_eq_event *event);
/* True if the request must wait for an older connection, which now has it. */
bool resil_rxm_request_waits(struct resil_eq *eq, struct resil_eq_event *event);
/* So that rxm takes the request for a new process's, and not for a repeat. */
void resil_rxm_make_newcomer(const struct resil_ep *ep,
			     struct resil_eq_event *request);
/* The lower endpoint is closed already.  Hold fabric->lock. */
void resil_rxm_closing(struct resil_ep *ep);
/* Frees the endpoint once rxm can no longer reach it. */
void resil_rxm_retire(struct resil_ep *ep);
void resil_rxm_free_retired(struct resil_cq *cq, bool all);
/* Its requests, and what it has begun to receive. */
void resil_rxm_fail_all(struct resil_ep *ep);

/* rxm_send.c */
ssize_t resil_rxm_send_other(struct resil_ep *ep, const struct fi_msg *msg,
			     resil_rxm_post_fn *post);
/* For a step that rxm cannot fail: an error ends the connection instead. */
ssize_t resil_rxm_insist(struct resil_ep *ep, ssize_t ret);
void resil_rxm_send_is_over(struct resil_ep *ep);

/* rxm_requests.c */
/* rxm has made this registration for itself. */
void resil_rxm_registered(struct fid_mr *mr);
ssize_t resil_rxm_request(struct resil_ep *ep, const struct fi_msg *msg,
			  resil_rxm_post_fn *post);
/* False if the entry has gone to the backlog. */
bool resil_rxm_answered(struct resil_ep *ep,
			const struct fi_cq_data_entry *entry);
void resil_rxm_fail_requests(struct resil_ep *ep);

/* rxm_segments.c */
/* Leaves in the buffer the packet that rxm is to see. */
void resil_rxm_segment_arrived(struct resil_ep *ep, void *context);
/* Whether all the data of that rendezvous request is here already. */
bool resil_rxm_is_joined(const struct resil_comp *offer);
ssize_t resil_rxm_read_joined(struct resil_cq *cq, struct resil_comp *offer,
			      const struct iovec *iov, size_t count);
/* Fails the message that is half here.  Call resil_rxm_doom_offers next. */
void resil_rxm_end_segments(struct resil_ep *ep);

/* rxm_inbound.c */
struct resil_comp *resil_rxm_offer_arrived(struct resil_ep *ep, void *context);
void resil_rxm_doom_offers(struct resil_ep *ep);
/* Whether offers of a lost peer point to this endpoint, or its connection. */
bool resil_rxm_has_doomed(const struct resil_ep *ep, bool own_only);
/* Whether a message that has been announced still has data at its sender. */
bool resil_rxm_needs_sender(const struct resil_ep *ep);
/* Positive if the read is to be done; else what to tell rxm. */
ssize_t resil_rxm_before_read(struct resil_ep *ep, const struct iovec *iov,
			      size_t count, void *context);
ssize_t resil_rxm_send_taken(struct resil_ep *ep, const struct fi_msg *msg,
			     resil_rxm_post_fn *post);
void resil_rxm_taken_failed(struct resil_cq *cq, struct resil_comp *offer);
ssize_t resil_rxm_send_invite(struct resil_ep *ep, const struct fi_msg *msg,
			      resil_rxm_post_fn *post);
/* These two make the error into a success; the first only if it returns true.
 */
bool resil_rxm_read_failed(struct resil_cq *cq, struct fi_cq_err_entry *entry);
void resil_rxm_shared_receive_failed(struct resil_cq *cq,
				     struct fi_cq_err_entry *entry);

/* rxm_sift.c */
/* As resil_cq_sift. */
bool resil_rxm_sift(struct resil_cq *cq, struct fi_cq_data_entry *entry,
		    struct fi_cq_err_entry *err);
/* May make it into a success. */
void resil_rxm_note_failure(struct resil_cq *cq, struct fi_cq_err_entry *entry);
void resil_rxm_deliver_error(struct resil_cq *cq,
			     struct fi_cq_err_entry *entry);
/* What the queue was summoned for. */
void resil_rxm_attend(struct resil_cq *cq);

/* rxm_wind_down.c.  Hold fabric->lock for the first three. */
void resil_wind_down_start(struct resil_ep *ep);
/* A request has come from the peer's address.  True if it has been taken. */
bool resil_wind_down_holds(struct resil_ep *ep, struct resil_eq_event *request);
void resil_wind_down_end(struct resil_ep *ep);
/* Something of the connection has failed, so all of it must. */
void resil_wind_down_soon(struct resil_ep *ep, const char *seen);
void resil_wind_down_run(struct resil_cq *cq);

/* rxm_dead_xfer.c */
void resil_rxm_take_dead_xfers(struct resil_ep *ep);

/* rxm_xfer.c */
extern struct fi_ops_msg resil_rxm_msg_ops;
extern struct fi_ops_rma resil_rxm_rma_ops;
void resil_rxm_ops_init(void);
struct fi_ops_cq *resil_rxm_cq_ops(const struct resil_domain *domain);
/* Passes on rxm's way of having tcp put data straight into its place. */
int resil_rxm_watch_placing(struct resil_domain *domain, uint64_t flags,
			    const struct resil_ops_placing *rxms,
			    void *context);
/* Closes the context on failure. */
int resil_rxm_tap_srx(struct fid_ep *srx);

#endif
