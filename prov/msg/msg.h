/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Connected endpoints and their queues.  Each object wraps one of the
 * backend's.
 *
 * Locks: fabric->lock guards all connection state, and is taken before
 * cq->lock.  A connected endpoint's data path takes neither.
 */
#ifndef RESIL_MSG_PRIVATE_H
#define RESIL_MSG_PRIVATE_H

#include "resil.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <uthash.h>
#include <utlist.h>

#include "resil_backend.h"
#include "resil_limits.h"
#include "resil_msg.h"
#include "resil_report.h"
#include "resil_tap.h"
#include "resil_wire.h"
#include "resil_wrapper.h"

#define RESIL_CM_DATA_MAX  1024
#define RESIL_ERR_DATA_MAX 256
/* Of a connect: the peer does not agree about failover. */
#define RESIL_ERR_MISMATCH EPROTONOSUPPORT

struct resil_fabric {
	struct fid_fabric fabric;
	struct fid_fabric *lower;
	/* gni's first, if it had to be replaced for kdreg's sake. */
	struct fid_fabric *retired;
	const struct resil_transport *transport;
	char backend[RESIL_NAME_SIZE];
	/* The provider name in the fi_info of a connection request. */
	char *name;
	enum resil_owner owner;
	/* The owner is an RDM endpoint: ours, or rxm's. */
	bool under_rdm;
	atomic_int users;

	pthread_mutex_t lock;
	struct resil_eq *eqs;
	struct resil_cq *cqs;
	/* The peers that RDM endpoints are trying to reach. */
	struct resil_peer *peers;
	bool is_resolving;
};

struct resil_domain {
	struct fid_domain domain;
	struct fid_domain *lower;
	struct resil_fabric *fabric;
	struct resil_ops_flow_ctrl *flow_ctrl;
	/*
	 * An adapter gives up on a connection that does not answer in seconds.
	 */
	bool has_retry_limit;
	char name[64];
	/* With a pin: the address for endpoints that bring none. */
	struct resil_addr source;
	/* How many of each enum resil_resource the device has. */
	size_t device_limits[3];
	_Atomic uint64_t last_shortage;
	atomic_int users;
};

struct resil_wait {
	struct fid_wait wait;
	/* NULL if the backend has no wait sets. */
	struct fid_wait *lower;
	struct resil_fabric *fabric;
	enum fi_wait_obj wait_obj;
	int epoll_fd;
	/* fabric->lock guards the list. */
	struct resil_wait_member *members;
};

struct resil_poll {
	struct fid_poll poll;
	struct fid_poll *lower;
	struct resil_domain *domain;
	struct resil_poll_entry *entries;
};

/* An event that waits for the application. */
struct resil_eq_event {
	struct resil_eq_event *prev, *next;
	/* The msg layer's object that it is about, or NULL. */
	struct fid *owner;
	bool is_error;
	uint32_t type;
	size_t len;
	/* An error's err_data is in "data". */
	struct fi_eq_err_entry error;
	_Alignas(max_align_t) unsigned char data[];
};

/* Finds our endpoint or passive endpoint from the lower one in an event. */
struct resil_member {
	struct fid *lower;
	UT_hash_handle hh;
};

struct resil_eq {
	struct fid_eq eq;
	struct fid_eq *lower;
	struct resil_fabric *fabric;
	struct resil_eq *prev, *next;
	struct resil_member *members;
	int users;

	struct resil_eq_event *events;
	/* Ready for the next lower event, which must never be lost. */
	struct resil_eq_event *spare;
	/* Owns the err_data that the application was last shown. */
	struct resil_eq_event *last_error;

	struct resil_dial *dials;
	/* No dial needs attention before this. */
	uint64_t dials_due;
	/* Nor does any connection; see watch.c. */
	uint64_t watch_due;
	/* Nor does an RDM endpoint that owns the queue. */
	uint64_t owner_due;
	/* When all connections were last looked at. */
	uint64_t watched_at;

	enum fi_wait_obj wait_obj;
	struct resil_wait *wait_set;
	int epoll_fd;
	int timer_fd;
	uint64_t timer_due;
	/* Readable while there are events. */
	int event_fd;
	bool event_fd_set;
	/* See overflow.c. */
	int reserve_fd;
	bool overflowing;

	/* Set if connections are to be probed; see watch.c. */
	resil_awaited_fn *awaited;
	atomic_bool probes_due;
	/* epoll_fd has the lower queue's descriptor in it. */
	atomic_bool watches_lower;
};

/* A completion that waits for the application. */
struct resil_comp {
	struct resil_comp *prev, *next;
	/* A success if err is 0; every entry format is a prefix of this one. */
	union {
		struct fi_cq_err_entry entry;
		struct resil_cq_err_entry roomy;
	};
	unsigned char err_data[RESIL_ERR_DATA_MAX];
};

/*
 * One lower queue.  Under RDM, a queue that is full of endpoints gets another.
 */
struct resil_shard {
	struct fid_cq *lower;
	size_t size;
	size_t reserved;
	bool has_srx_room;
	struct resil_shard *_Atomic next;
};

/* The context of an operation of our own, whose completion is not passed on. */
struct resil_marker {
	struct fi_context2 context;
	struct resil_marker *prev, *next;
	bool done;
	int err;
	bool abandoned;
	/* Of a probe: who is to collect it. */
	struct resil_eq *watcher;
};

struct resil_cq {
	struct fid_cq cq;
	struct resil_shard first;
	/* The first shard's own call, to save the fast path a load. */
	ssize_t (*read_first)(struct fid_cq *cq, void *buf, size_t count);
	/* How many reasons there are not to pass a read straight down. */
	atomic_int attention;
	struct resil_domain *domain;
	struct resil_cq *prev, *next;
	struct fi_cq_attr attr;
	/* The device takes none larger than attr.size. */
	bool is_at_limit;
	struct resil_wait *wait_set;
	size_t entry_size;
	atomic_int users;
	/* Endpoints whose connect needs the event queue to be read. */
	atomic_int dialing;
	atomic_bool signaled;
	atomic_bool has_backlog;
	/* Reads without the lock; they stay out while there are markers. */
	atomic_int readers;
	atomic_int marker_count;
	/* Gathers the shards' descriptors; -1 if the lower one serves. */
	int epoll_fd;

	/*
	 * Not taken under an RDM endpoint, which makes its calls one at a time.
	 */
	pthread_mutex_t lock;
	struct resil_comp *backlog;
	struct resil_comp *unused;
	struct resil_shard *turn;
	struct resil_marker *markers;
	struct resil_marker *unused_markers;
	/* Reads that found nothing, on the application's own endpoints. */
	atomic_uint idle_reads;
	_Atomic uint64_t look_due;

	/* The endpoint that rxm closed last; see ep.c. */
	struct resil_ep *retired;
	unsigned char err_data[RESIL_ERR_DATA_MAX];
};

struct resil_pep {
	struct fid_pep pep;
	struct fid_pep *lower;
	/* Kept, because a backend may hold on to pointers into it. */
	struct fi_info *lower_info;
	struct resil_fabric *fabric;
	struct resil_eq *eq;
	struct resil_member member;
	/* Under RDM: the fi_info that its connects will come with. */
	const void *caller;
};

enum resil_ep_state {
	RESIL_EP_IDLE,
	/* Between two attempts. */
	RESIL_EP_WAITING,
	RESIL_EP_CONNECTING,
	RESIL_EP_ACCEPTING,
	RESIL_EP_CONNECTED,
	RESIL_EP_DOWN,
};

struct resil_ep {
	struct fid_ep ep;
	/* NULL between attempts and after the last. */
	struct fid_ep *lower;
	struct resil_domain *domain;
	struct resil_eq *eq;
	struct resil_cq *tx_cq, *rx_cq;
	struct resil_member member;
	enum resil_ep_state state;
	bool is_quiet;
	/* That it took to connect; 0 for one that has accepted. */
	uint32_t attempts;
	struct resil_addr peer;
	struct resil_wire wire;

	/* These two last only until the connection is made. */
	struct resil_dial *dial;
	struct resil_replay *replay;

	struct resil_shard *shard;
	uint32_t tx_size, rx_size;
	struct fid *srx;

	/* NULL until the connection is gone. */
	struct resil_loss *loss;
};

RESIL_ASSERT_WRAPPER(resil_fabric, fid_fabric, lower);
RESIL_ASSERT_WRAPPER(resil_domain, fid_domain, lower);
RESIL_ASSERT_WRAPPER(resil_wait, fid_wait, lower);
RESIL_ASSERT_WRAPPER(resil_poll, fid_poll, lower);
RESIL_ASSERT_WRAPPER(resil_eq, fid_eq, lower);
RESIL_ASSERT_WRAPPER(resil_cq, fid_cq, first.lower);
RESIL_ASSERT_WRAPPER(resil_pep, fid_pep, lower);
RESIL_ASSERT_WRAPPER(resil_ep, fid_ep, lower);

static inline struct resil_ep *resil_ep_of(const void *fid)
{
	return resil_container(fid, struct resil_ep, ep);
}

static inline struct resil_cq *resil_cq_of(const void *fid)
{
	return resil_container(fid, struct resil_cq, cq);
}

static inline struct resil_eq *resil_eq_of(const void *fid)
{
	return resil_container(fid, struct resil_eq, eq);
}

static inline struct resil_domain *resil_domain_of(const void *fid)
{
	return resil_container(fid, struct resil_domain, domain);
}

static inline struct resil_fabric *resil_fabric_of(const void *fid)
{
	return resil_container(fid, struct resil_fabric, fabric);
}

static inline struct fid *resil_member_owner(const struct resil_member *member)
{
	return member->lower->fclass == FI_CLASS_EP ?
		       &resil_container(member, struct resil_ep, member)
				->ep.fid :
		       &resil_container(member, struct resil_pep, member)
				->pep.fid;
}

static inline void resil_lock(struct resil_fabric *fabric)
{
	pthread_mutex_lock(&fabric->lock);
}

static inline void resil_unlock(struct resil_fabric *fabric)
{
	pthread_mutex_unlock(&fabric->lock);
}

/* domain.c, pep.c */
int resil_domain_open(struct fid_fabric *fabric_fid, struct fi_info *info,
		      struct fid_domain **domain_fid, uint64_t flags,
		      void *context);
int resil_pep_open(struct fid_fabric *fabric_fid, struct fi_info *info,
		   struct fid_pep **pep_fid, void *context);

/* wait.c, poll.c */
int resil_wait_open(struct fid_fabric *fabric_fid, struct fi_wait_attr *attr,
		    struct fid_wait **wait_fid);
struct resil_wait *resil_wait_of(struct fid_wait *wait_fid);
int resil_trywait(struct fid_fabric *fabric_fid, struct fid **fids, int count);
int resil_poll_open(struct fid_domain *domain_fid, struct fi_poll_attr *attr,
		    struct fid_poll **poll_fid);

/* eq.c */
int resil_eq_open(struct fid_fabric *fabric_fid, struct fi_eq_attr *attr,
		  struct fid_eq **eq_fid, void *context);

/* eq_events.c: hold fabric->lock for all of these. */
struct resil_eq_event *resil_eq_event_alloc(size_t data_size);
struct resil_eq_event *resil_eq_shutdown_event(struct fid *ep);
void resil_eq_make_shutdown(struct resil_eq_event *event, struct fid *ep);
void resil_eq_event_discard(struct resil_eq_event *event);
/* Takes in the lower queue's events and attends to dials that are due. */
int resil_eq_pump(struct resil_eq *eq);
void resil_eq_push(struct resil_eq *eq, struct resil_eq_event *event);
void resil_eq_arm(struct resil_eq *eq);
int resil_eq_join(struct resil_eq *eq, struct resil_member *member,
		  struct fid *lower);
void resil_eq_leave(struct resil_eq *eq, struct resil_member *member);
/* Drops the waiting events of an object that is closing. */
void resil_eq_forget(struct resil_eq *eq, struct fid *owner);

/* overflow.c: hold fabric->lock. */
bool resil_overflow_reserve(struct resil_eq *eq);
void resil_overflow_begin(struct resil_eq *eq);
/* True if the request has been rejected and freed. */
bool resil_overflow_turns_away(struct resil_eq *eq, struct resil_pep *pep,
			       struct fi_info *request);

/* cq.c, cq_shard.c */
int resil_cq_open(struct fid_domain *domain_fid, struct fi_cq_attr *attr,
		  struct fid_cq **cq_fid, void *context);
int resil_cq_trywait(struct resil_cq *cq);
int resil_shard_open(struct resil_cq *cq, struct resil_shard *shard);
/* Picks ep->shard, where all of the endpoint's completions will fit. */
int resil_shard_reserve(struct resil_cq *cq, struct resil_ep *ep);
void resil_shard_release(struct resil_ep *ep);

/* cq_read.c */
struct fi_ops_cq *resil_cq_ops(const struct resil_fabric *fabric);

/* cq_backlog.c: hold resil_cq_lock for all up to resil_cq_fetch. */
struct resil_comp *resil_comp_alloc(struct resil_cq *cq);
void resil_comp_free(struct resil_cq *cq, struct resil_comp *comp);
void resil_cq_push(struct resil_cq *cq, struct resil_comp *comp);
struct resil_comp *resil_cq_pop(struct resil_cq *cq);
/* Whether an entry is for the application; err is NULL for a success. */
bool resil_cq_sift(struct resil_cq *cq, void *entry,
		   struct fi_cq_err_entry *err);
/* Moves one lower entry to the backlog; -FI_EAGAIN if there is none. */
int resil_cq_fetch(struct resil_cq *cq, struct resil_shard *shard,
		   bool is_error);
/* Pushes from outside a read, and wakes whoever waits. */
void resil_cq_deliver(struct resil_cq *cq, struct resil_comp *comp);
/* Reads in the owner's stead, and keeps it all.  Needs a marker. */
void resil_cq_pump(struct resil_cq *cq);
struct resil_marker *resil_marker_add(struct resil_cq *cq);
bool resil_marker_done(struct resil_cq *cq, const struct resil_marker *marker);
/* "may_complete" keeps it until its completion has been swallowed. */
void resil_marker_drop(struct resil_cq *cq, struct resil_marker *marker,
		       bool may_complete);

static inline void resil_cq_lock(struct resil_cq *cq)
{
	if (!cq->domain->fabric->under_rdm)
		pthread_mutex_lock(&cq->lock);
}

static inline void resil_cq_unlock(struct resil_cq *cq)
{
	if (!cq->domain->fabric->under_rdm)
		pthread_mutex_unlock(&cq->lock);
}

/*
 * ep.c: once others can see the endpoint, hold fabric->lock for the last three.
 */
int resil_ep_open(struct fid_domain *domain_fid, struct fi_info *info,
		  struct fid_ep **ep_fid, uint64_t flags, void *context);
int resil_ep_open_lower(struct resil_ep *ep, struct fi_info *lower_info,
			uint64_t flags);
int resil_ep_bind_lower(struct resil_ep *ep, struct fid *bfid, uint64_t flags);
int resil_ep_close_lower(struct resil_ep *ep);

/* ep_cm.c */
extern struct fi_ops_cm resil_ep_cm_ops;
/* Hold fabric->lock.  False if the application is not to see the event. */
bool resil_ep_event(struct resil_ep *ep, struct resil_eq_event *event);

/* ep_options.c */
extern struct fi_ops_ep *const resil_ep_option_ops;
/* The most connect data that the endpoint takes; SIZE_MAX if unknown. */
size_t resil_ep_cm_data_size(struct resil_ep *ep);

/* xfer.c: from now on, transfers go straight down, or wait for a connection. */
void resil_ep_pass_xfers(struct resil_ep *ep);
void resil_ep_gate_xfers(struct resil_ep *ep);

#endif
