/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * rxm over verbs within a budget of pinned memory.
 *
 * A "limited" rank pins none of rxm's pools: packets are copied through a few
 * pinned slots.  It pins a registration whole if that fits, and else gives it a
 * "soft" key.  A resil peer, limited or not, reaches such memory a piece at a
 * time: it asks, the owner pins the piece and grants its real key, and the peer
 * does ordinary RMA.
 *
 * As in rxm_conn.h, rxm makes the calls on one endpoint one at a time.  Only
 * registrations and leases are shared between endpoints, and have a lock.
 */
#ifndef RESIL_FIT_PRIVATE_H
#define RESIL_FIT_PRIVATE_H

#include <rdma/fi_rma.h>

#include "../link/rxm_conn.h"
#include "resil_fit.h"

/* Follows rxm's connect or accept data if either end is limited. */
struct resil_fit_greeting {
	char magic[6];
	uint8_t version;
	uint8_t limited;
};

/* Far from rxm's own types. */
enum resil_fit_type {
	/* From an unlimited rank whose request could not know to greet. */
	RESIL_FIT_HELLO = 0xf0,
	/* Gives back the previous piece, if any, and asks for the next. */
	RESIL_FIT_ASK,
	RESIL_FIT_GRANT,
	RESIL_FIT_RELEASE,
};

/* Starts like an rxm packet, and is small enough to be sent inline. */
struct resil_fit_packet {
	uint8_t version;
	uint8_t type;
	uint8_t writes;
	/* In a grant: the errno for which access is denied, or 0. */
	uint8_t denied;
	uint32_t key;
	uint64_t conn_index;
	uint64_t addr;
	uint64_t len;
};

/* Keys stay within verbs' 32 bits.  A real key like this is never handed out.
 */
static inline bool resil_is_soft_key(uint64_t key)
{
	return key >> 24 == 0xff;
}

/* Part of a range, pinned and charged to the budget. */
struct resil_pin {
	struct fid_mr *mr;
	size_t len;
	uint64_t charge;
};

/* Every registration in a limited domain; its own descriptor. */
struct resil_region {
	struct fid_mr mr;
	struct resil_domain *domain;
	char *base;
	size_t len;
	uint64_t access;
	/* Empty unless it is pinned whole. */
	struct resil_pin pin;
	/* Nonzero if peers must ask for it. */
	uint32_t soft_key;
	/* rxm's own, for one message. */
	bool transient;
	UT_hash_handle hh;
};

/* A piece of a region that is pinned for one peer. */
struct resil_lease {
	struct resil_region *region;
	struct resil_pin pin;
	struct resil_lease *prev, *next;
};

enum resil_piece_step {
	RESIL_PIECE_NONE,
	RESIL_PIECE_TO_ASK,
	RESIL_PIECE_ASKED,
	RESIL_PIECE_TO_POST,
	RESIL_PIECE_POSTED,
	RESIL_PIECE_TO_RELEASE,
};

#define RESIL_FIT_IOV_LIMIT 4

/* A read or write that goes in pieces. */
struct resil_pieces {
	enum resil_piece_step step;
	bool writes;
	uint64_t flags;
	uint64_t data;
	struct iovec iov[RESIL_FIT_IOV_LIMIT];
	void *desc[RESIL_FIT_IOV_LIMIT];
	/* What is left: iov[next] onwards, and this remote range. */
	size_t next;
	struct fi_rma_iov remote;
	/* How much of that the peer has pinned, and under which key. */
	uint64_t granted;
	uint64_t granted_key;
	size_t posted;
	struct resil_pin pin;
	/* Of an injected write. */
	void *copy;
	struct resil_marker *marker;
	/* Filled in and delivered at the end, unless the call has no
	 * completion. */
	struct resil_comp *comp;
};

enum resil_peer_kind {
	RESIL_PEER_UNKNOWN,
	RESIL_PEER_PLAIN,
	RESIL_PEER_RESIL,
};

/* A connection with a limited rank at either end. */
struct resil_fit_conn {
	struct resil_ep *ep;
	/* Packets can overtake the event from which the next three are set. */
	atomic_bool greeted;
	enum resil_peer_kind kind;
	bool peer_limited;
	/* The index that our packets must carry. */
	uint64_t remote_index;
	/* When we first needed to know the kind, or 0. */
	uint64_t wondering_since;
	/* Since when an offer waits for room, and eq->send_steps at that time.
	 */
	uint64_t waiting_since;
	uint64_t steps_seen;
	size_t slots_held;

	/* One at a time; other transmits wait, which keeps their order. */
	struct resil_pieces pieces;

	/* What the peer asked for, or the grant that could not be sent yet. */
	struct resil_fit_packet request;
	struct resil_lease lease;

	/* In cq->fit_busy while there is work for either. */
	struct resil_fit_conn *prev, *next;
};

/* region.c */
extern struct fi_ops_mr resil_fit_mr_ops;
/* -FI_EAGAIN if the budget has no room just now. */
int resil_pin(struct resil_domain *domain, enum resil_pin_use use, void *buf,
	      size_t len, uint64_t access, struct resil_pin *pin);
void resil_unpin(struct resil_pin *pin);
/* As resil_pin(), for the start of a range; pin->len says how much of it. */
int resil_pin_piece(struct resil_domain *domain, enum resil_pin_use use,
		    void *buf, size_t len, uint64_t access,
		    struct resil_pin *pin);
/* Turns a request into its grant.  -FI_EAGAIN as above. */
int resil_lease_grant(struct resil_domain *domain, struct resil_lease *lease,
		      struct resil_fit_packet *packet);
void resil_lease_end(struct resil_lease *lease);
/* Warns if a plain peer and memory that it cannot reach have both been seen. */
void resil_regions_note_plain_peer(void);
void resil_report_beyond_plain(enum resil_cause cause, uint64_t len);

/* slots.c */
int resil_slots_open(struct resil_domain *domain, struct fi_rx_attr *attr,
		     struct fid_ep **srx, void *context);
void resil_slots_bind(struct resil_cq *cq, struct fid *srx);
ssize_t resil_slots_send(struct resil_fit_conn *conn, const struct iovec *iov,
			 size_t count, void *context);
/* How many entries a read may take without running out of rxm's buffers. */
size_t resil_slots_room(const struct resil_slots *slots);
/* Makes a slot's completion into rxm's.  False if it is not for rxm. */
bool resil_slots_sift(struct resil_cq *cq, struct fi_cq_data_entry *entry,
		      bool failed);
void resil_slots_forget(struct resil_slots *slots,
			const struct resil_fit_conn *conn);

/* conn.c */
/* Our greeting, if one is due, goes to *out; returns its size.  Or -errno. */
int resil_fit_connecting(struct resil_ep *ep, struct resil_fit_greeting *out);
int resil_fit_accepting(struct resil_ep *ep,
			const struct resil_fit_greeting *theirs,
			uint64_t remote_index, struct resil_fit_greeting *out);
int resil_fit_connected(struct resil_ep *ep,
			const struct resil_fit_greeting *theirs,
			uint64_t remote_index);
/* The lower endpoint is closed already. */
void resil_fit_closing(struct resil_ep *ep);
ssize_t resil_fit_send_control(struct resil_fit_conn *conn,
			       struct resil_fit_packet packet);
/* True if the packet was one of ours. */
bool resil_fit_arrived(struct resil_cq *cq, const void *packet, size_t len);
void resil_fit_set_busy(struct resil_fit_conn *conn);
void resil_fit_progress(struct resil_cq *cq);

/* xfer.c */
void resil_fit_take_xfers(struct resil_ep *ep);

/* pieces.c */
ssize_t resil_pieces_start(struct resil_fit_conn *conn,
			   const struct fi_msg_rma *msg, uint64_t flags,
			   bool writes);
void resil_pieces_advance(struct resil_fit_conn *conn);
void resil_pieces_granted(struct resil_fit_conn *conn,
			  const struct resil_fit_packet *grant);
void resil_pieces_end(struct resil_fit_conn *conn, int err);

#endif
