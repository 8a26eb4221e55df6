/* SPDX-License-Identifier: BSD-2-Clause */
/* The RDM endpoint. */
#ifndef RDM_EP_H
#define RDM_EP_H

#include "av.h"
#include "cq.h"
#include "resil_match.h"

#define RDM_RAIL_FDS (1 + RESIL_EQ_FDS)
#define RDM_EP_FDS   ((size_t) RESIL_MAX_PATHS * RDM_RAIL_FDS)

enum rdm_counted {
	RDM_COUNT_SEND,
	RDM_COUNT_RECV,
	RDM_COUNT_WRITE,
	RDM_COUNT_READ,
	RDM_COUNT_REMOTE_WRITE,
	RDM_COUNT_REMOTE_READ,
	RDM_COUNTED,
};

/* The program's transmits, or its receives. */
struct rdm_side {
	struct rdm_cq *cq;
	/* For the calls without flags; and for all, FI_COMPLETION unless it is
	 * selective. */
	uint64_t op_flags, forced_flags;
};

/* The receives that the backend has: a connection's, or the shared ones. */
struct rdm_receives {
	struct fid_ep *lower;
	/* Those that wait to be posted again keep their buffers, or sends would
	 * take them. */
	struct resil_list works, resting;
	uint32_t count, wanted;
};

/* What an endpoint has on one of its domain's ports. */
struct rdm_rail {
	struct rdm_ep *ep;
	struct rdm_port *port;
	struct rdm_rail *next_polled;
	/* The MSG endpoints that connections have on it. */
	size_t users;
	/* send.c: payloads shorter than these need no buffer, and no work. */
	size_t short_bound, inject_bound;

	/* listener.c */
	struct fi_info *lower_info;
	/* cm.c: a copy, so that our own attempts have deadlines of their own.
	 */
	struct fi_info *contact_info;
	/* resume.c: another, for the same reason. */
	struct fi_info *move_info;
	struct fid_pep *pep;
	struct fid_eq *eq;
	struct fid_cq *cq;
	size_t entry_size, cm_data_size;
	/* The first rail's is the endpoint's. */
	struct resil_addr name;

	/* buffers.c */
	struct resil_pool pool;
	struct rdm_receives shared;
	uint32_t most_shared;
	/* What sends hold, what is kept for them, and the receives beyond each
	 * connection's first. */
	size_t buffers_out, send_reserve, extra_receives;
	uint64_t grow_after;
};

#define RDM_EACH_RAIL(ep, rail)                                            \
	for ((rail) = (ep)->rails; (rail) < (ep)->rails + RESIL_MAX_PATHS; \
	     (rail)++)                                                     \
		if ((rail)->pep)

#define RDM_UNEXPECTED_SHOWN 64

/* survey.c and stall.c */
struct rdm_survey {
	uint64_t due, at;
	unsigned int turn;
	/* How long the program has been in libfabric with that count of moves.
	 */
	uint64_t idle, moves;
	enum resil_reach reach;
	uint64_t reach_at;
	struct resil_status_peer *status;
	struct resil_status_op *unexpected[RDM_UNEXPECTED_SHOWN];

	/* Of the peers that are stuck too, the one that is awaited longest. */
	struct rdm_peer *next_in_circle;
	/* In the time of "idle". */
	uint64_t traced_at;
	bool has_told_circle;
	uint64_t warn_after;
};

/* failover.c */
struct rdm_failover {
	/* Of the first rail_count of the domain's ports, those that listen. */
	struct resil_path_name name;
	unsigned int rail_count;
	/* listener.c: a socket that keeps tcp off the first address, or -1. */
	int name_holder;
	/* Stands still while the process does, so that no peer gets the blame.
	 */
	uint64_t clock, clock_read_at;
	uint64_t due, closing_since;
	bool is_pending;
	struct resil_list moving, trials, retired;
	unsigned int dials, own_trials;
};

struct rdm_ep {
	struct fid_ep ep;
	struct rdm_domain *domain;
	struct resil_list in_domain;
	/* An empty one until it is bound. */
	struct rdm_av *av;
	struct rdm_side tx, rx;
	struct rdm_cntr *cntrs[RDM_COUNTED];
	bool is_directed;
	/* While it closes it reports nothing, and at the end it no longer reads
	 * completions. */
	bool is_enabled, is_closing, is_over;
	/* Names it to resil peers. */
	uint64_t instance;

	size_t inject_size;
	uint64_t send_flags;
	bool has_hmem;
	/* How many more transmits may be under way. */
	ssize_t transmits_left;

	/* op.c: those that await an answer. */
	struct rdm_table answers;
	uint32_t last_serial;
	/* Those that a close waits for, and a count of the steps that they have
	 * taken. */
	size_t owed;
	uint64_t owed_steps;

	/* recv.c and message.c, for each enum resil_packet_op of a message. */
	struct resil_matcher matchers[2];
	struct resil_list claimed;
	size_t min_multi_recv;
	uint64_t unexpected_bytes, unexpected_limit;
	bool is_flooded;

	/* listener.c: those that have not opened have no passive endpoint. */
	struct rdm_rail rails[RESIL_MAX_PATHS];
	/* The first of those whose completions are read. */
	struct rdm_rail *polled;
	bool has_fds;
	size_t fd_count;
	int fds[RDM_EP_FDS];

	/* conn.c */
	struct rdm_table conns;
	size_t conn_count, connecting;
	/* Connections with something to post, and those that have ended. */
	struct resil_list blocked, lost;

	/* peer.c */
	struct resil_list peers;
	size_t peer_count;

	/* progress.c */
	bool is_draining, was_busy;
	unsigned int busy_rounds, seen_rounds;
	uint64_t busy_at, events_due;
	/* When the program itself last made progress on it, roughly. */
	uint64_t progressed_at;

	struct rdm_survey survey;
	struct rdm_failover failover;
};

static inline unsigned int rdm_rail_number(const struct rdm_rail *rail)
{
	return (unsigned int) (rail - rail->ep->rails);
}

static inline struct rdm_ep *rdm_ep_of(const void *fid)
{
	return resil_container(fid, struct rdm_ep, ep);
}

extern struct fi_ops_msg rdm_msg_ops;
extern struct fi_ops_tagged rdm_tagged_ops;
extern struct fi_ops_rma rdm_rma_ops;
extern struct fi_ops_atomic rdm_atomic_ops;

/* Has whoever sleeps on its queues and counters progress it. */
void rdm_ep_wake(struct rdm_ep *ep);

/* Has them sleep on the descriptors of a new rail too. */
int rdm_ep_watch(struct rdm_ep *ep);

/* listener.c: the backend's objects, apart from connections. */
/* Makes the first rail ready to be opened, at the address in "info". */
int rdm_listener_prepare(struct rdm_ep *ep, const struct fi_info *info);
int rdm_listener_open(struct rdm_ep *ep, bool has_fds);
/* Listens on the ports that the domain has added meanwhile. */
void rdm_listener_join(struct rdm_ep *ep);
void rdm_listener_close(struct rdm_ep *ep);
/* "change" is 1 or -1. */
void rdm_rail_count_user(struct rdm_rail *rail, int change);

/* failover.c */
void rdm_failover_open(struct rdm_ep *ep);
/* Never call it while handling a completion. */
void rdm_failover_tend(struct rdm_ep *ep, uint64_t now);
/* How long it can do without that. */
uint64_t rdm_failover_nap(const struct rdm_ep *ep);
void rdm_failover_close(struct rdm_ep *ep);

/* survey.c */
void rdm_survey_start(struct rdm_ep *ep);
void rdm_survey_stop(struct rdm_ep *ep);
/* Never call it while handling a completion. */
void rdm_survey(struct rdm_ep *ep, uint64_t now);
void rdm_survey_soon(struct rdm_ep *ep);

/* progress.c */
void rdm_progress(struct rdm_ep *ep);
void rdm_progress_with_events(struct rdm_ep *ep);
/* Takes every completion that there is.  Only lost connections get new receives
 * meanwhile.  False if it could not. */
bool rdm_drain(struct rdm_ep *ep);
/* Ends those that are lost, and posts what waits on the others. */
void rdm_attend_to_connections(struct rdm_ep *ep);
int rdm_ep_trywait(struct rdm_ep *ep);
/* When it was last seen to have had a completion. */
uint64_t rdm_ep_busy_at(struct rdm_ep *ep, uint64_t now);

static inline void rdm_progress_each(struct rdm_waiter *waiter)
{
	size_t i;

	for (i = 0; i < waiter->ep_count; i++)
		rdm_progress(waiter->eps[i]);
}

#endif
