/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Peers that need watching.  A survey, twice a second, finds those that the
 * program waits for, so that no message has to pay for it.
 */
#ifndef RDM_WATCH_H
#define RDM_WATCH_H

#include "conn.h"
#include "resil_absence.h"
#include "resil_stall.h"

struct rdm_wait {
	enum resil_status_kind kind;
	bool is_tagged;
	uint64_t tag, since;
};

/* It holds its peer's address. */
struct rdm_watch {
	/* survey.c: the oldest operation that waits, if it has a kind. */
	struct rdm_wait oldest;
	bool has_receives;
	/* The same two, as the last survey found them. */
	bool was_awaited, had_receives;
	/* We make attempts to connect, and one of them has failed. */
	bool is_calling, was_refused;
	/* Its host has said that nothing listens there. */
	bool is_port_closed;
	/* Since when its host acknowledges nothing, or 0. */
	uint64_t silent_since;
	uint64_t link_bytes;

	/* loss.c */
	struct resil_absence absence;
	char seen[RESIL_SEEN_SIZE + 32];
	/* When to report an end without a goodbye, or 0. */
	uint64_t report_at;
	/* It cannot have been a normal end; and its giving up has been told. */
	bool is_abnormal, is_given_up;
	/* Messages that it has sent are lost, and no receive has failed yet. */
	bool has_gap;
	/* An attempt has failed here, and says nothing of the peer. */
	bool cannot_call;
	/* Its receives are to fail, in this survey; and so is the next peek. */
	bool fails_receives, fails_peek;
	int err, prov_errno;

	/* stall.c */
	struct resil_stall stall;
};

/* One survey. */
struct rdm_look {
	struct rdm_ep *ep;
	uint64_t now, period;
	/* Since the last, as far as the program was in libfabric. */
	uint64_t elapsed;
	/* Lowered to when the next is needed. */
	uint64_t due;
	/* Peers that have begun to be called. */
	unsigned int calls;
	bool fails_receives;
	uint64_t silent_since;
	/* The first peer to warn of, and how many there are. */
	struct rdm_peer *stalled;
	size_t stalled_count;
	/* Some awaited peer is not known to be stuck. */
	bool has_way_out;
};

/* survey.c */
/* NULL without memory. */
struct rdm_watch *rdm_watch_get(struct rdm_peer *peer);
/* May free the peer too, unless the caller holds its address. */
void rdm_watch_free(struct rdm_peer *peer);
/* Whether another node has answered since then. */
enum resil_reach rdm_reach(struct rdm_ep *ep, uint64_t since);
/* Whether the program has been in libfabric within that time. */
bool rdm_program_is_near(const struct rdm_domain *domain, uint64_t time);

/* loss.c */
/* The connection is about to be closed.  Sets its prov_errno. */
void rdm_loss_note(struct rdm_conn *conn, const struct resil_msg_loss *loss,
		   bool has_pending);
/* One that was never up has ended. */
void rdm_loss_note_attempt(struct rdm_conn *conn);
/* The final error of our own attempts. */
void rdm_loss_note_unreachable(struct rdm_peer *peer, int err,
			       struct rdm_look *look);
/* These two: who is at the other end is known, and the connection is up. */
void rdm_loss_identify(struct rdm_conn *conn);
void rdm_loss_end(struct rdm_conn *conn);
/* "count" is how many messages the peer has sent on earlier connections. */
void rdm_loss_check_count(struct rdm_conn *conn, uint64_t count);
/* Makes the report that has been put off, if there is one. */
void rdm_loss_flush(struct rdm_peer *peer);

/* Each of these two returns whether the peer is to be called.  conn may be
 * NULL. */
bool rdm_loss_step(struct rdm_peer *peer, struct rdm_conn *conn,
		   struct rdm_look *look);

/* stall.c */
bool rdm_stall_step(struct rdm_peer *peer, struct rdm_conn *conn,
		    struct rdm_look *look);
/* After the step of every peer. */
void rdm_stall_finish(struct rdm_look *look);
rdm_take_fn rdm_take_probe, rdm_take_probe_answer, rdm_take_trace;

#endif
