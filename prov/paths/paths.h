/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Failover: connected endpoints for RDM, each of which outlives the backends'
 * connections that carry it.  docs/failover.md has the whole picture.
 *
 * A path is one port with its backend's domain.  A hub is all that one RDM
 * endpoint opens, and has a lane on each path.  A leg is one connection of a
 * backend, and a conn is what RDM takes for one.
 *
 * domain->lock guards everything.  Entry points and the keeper thread take it;
 * all that is declared here expects it to be held, unless it opens an object.
 */
#ifndef RESIL_PATHS_PRIVATE_H
#define RESIL_PATHS_PRIVATE_H

#include "resil.h"

#include <stdlib.h>
#include <string.h>
#include <uthash.h>

#include "resil_course.h"
#include "resil_lock.h"
#include "resil_mem.h"
#include "resil_paths.h"
#include "resil_resume.h"
#include "resil_wait.h"

#define PATHS_INJECT_SIZE 256
/* One of RDM's packets, at its usual size. */
#define PATHS_LARGEST_COPY (16384 + 128)
#define PATHS_IOV_LIMIT	   4
/* Of messages for each frame, and of receives for each round of posting. */
#define PATHS_BATCH	 16
#define PATHS_LABEL_SIZE 96

/* How long to leave it to the peer to make the next leg. */
#define PATHS_COURTESY (20 * RESIL_MSEC)

#define PATHS_BROKEN "it has broken the protocol of failover"
#define PATHS_HOLE                                                       \
	"the last connection to it was lost with messages that had not " \
	"arrived"
#define PATHS_PEER_LEFT "the peer gave up that path"

struct paths_path {
	char backend[RESIL_NAME_SIZE];
	const struct resil_transport *transport;
	struct resil_path_end end;
	char interface[IF_NAMESIZE];
	/* "verbs on mlx5_0:1" */
	char label[PATHS_LABEL_SIZE];
	struct fi_info *info;
	struct fid_fabric *fabric;
	struct fid_domain *domain;
};

struct paths_domain {
	struct fid_domain domain;
	atomic_int lock;
	struct paths_path paths[RESIL_MAX_PATHS];
	unsigned path_count;
	/* A bit for each path whose interface is running. */
	unsigned paths_up;
	/* For the second HCA port; the front has seen to the first. */
	struct resil_pin_plan plan;
	struct paths_hub *hubs;
	struct paths_entry *book;
	struct paths_key *keys;
	uint64_t last_key;
	size_t mr_count;

	/* See keeper.c. */
	struct paths_keeper *keeper;
	atomic_int is_hurried;
	uint64_t clock, clock_read_at;
};

struct paths_mr {
	struct fid_mr mr;
	struct paths_domain *domain;
	/* On the paths that need local registrations. */
	struct fid_mr *lower[RESIL_MAX_PATHS];
	void *desc[RESIL_MAX_PATHS];
	struct paths_key *key;
};

/* The context of all that is posted below. */
struct paths_tag {
	enum {
		PATHS_TAG_ARRIVAL,
		PATHS_TAG_GREETING,
		PATHS_TAG_SENT,
		PATHS_TAG_RMA,
	} kind;
	struct paths_leg *leg;
};

/* A message, or one piece of a read or write. */
struct paths_op {
	struct resil_item item;
	enum resil_frame frame;
	/* It has a completion to give. */
	bool is_awaited;
	void *context;
	void *buf;
	size_t len;
	struct paths_mr *mr;
	/* Where buf has to go back to, if it is a copy. */
	struct paths_shelf *shelf;
	uint64_t addr, key;
	struct paths_tag tag;
};

/* Unused operations, each with a buffer. */
struct paths_shelf {
	struct resil_item *unused;
	/* From twice "scarce" on, peers are asked for their counts at once. */
	size_t left, scarce;
};

struct paths_store {
	struct paths_shelf small, large;
	/* Those without a buffer. */
	struct resil_item *bare;
	struct paths_op *ops;
	char *memory;
	struct paths_mr *mr;
};

/* A descriptor for RDM to sleep on: the lower queues', and a bell of ours. */
struct paths_bell {
	int epoll_fd, event_fd;
	bool has_sleeper;
};

struct paths_comp {
	struct fi_cq_data_entry entry;
	int err;
};

/* Those from head to tail wait for RDM.  There is room for all that are
 * promised. */
struct paths_comps {
	struct paths_comp *start, *head, *tail, *end;
	size_t unpromised;
};

/* A lower completion queue. */
struct paths_queue {
	struct paths_queue *next, *next_in_use;
	struct paths_lane *lane;
	struct fid_cq *cq;
	size_t legs, most_legs;
};

struct paths_lane {
	struct paths_hub *hub;
	struct paths_path *path;
	unsigned number;
	struct fi_info *info;
	struct fid_eq *eq;
	struct fid_pep *pep;
};

struct paths_hub {
	struct fid_eq eq;
	struct fid_pep pep;
	struct fid_cq cq;
	struct paths_domain *domain;
	struct paths_hub *prev, *next;
	bool has_eq, has_cq, is_listening;
	/* RDM's, as the model for requests. */
	struct fi_info *info;
	struct paths_lane lanes[RESIL_MAX_PATHS];
	struct resil_path_name name;
	uint32_t instance;
	/* See listen.c. */
	int name_holder;

	struct paths_queue *queues, *queues_in_use;
	struct paths_comps comps;
	struct paths_bell cq_bell, eq_bell;
	struct paths_store store;

	/* By token. */
	struct paths_conn *conns;
	/* Those with events for RDM, with things to post, and with a course to
	 * steer. */
	struct paths_conn *with_news, *with_chores, *restless;
	/* Legs that belong to no conn, yet or any more. */
	struct paths_leg *strays;
};

/* One leg's greetings, in memory of their own: the store may be used up. */
struct paths_greetings {
	struct resil_greeting in, out;
};

struct paths_leg {
	/* NULL until the address is resolved, and once it is closed. */
	struct fid_ep *ep;
	struct paths_conn *conn;
	struct paths_lane *lane;
	struct paths_queue *queue;
	size_t inject_size;
	/*
	 * Transmits that have a completion to come, and those that have had it.
	 */
	size_t in_flight;
	uint64_t completed;
	struct paths_tag arrival, greeting, sent;
	/* See rma.c. */
	bool owes_witness;

	struct paths_leg *prev, *next;
	struct resil_route route;
	struct resil_wire wire;
	/* The peer's number for its path; and, if we dialled, the way. */
	unsigned peers_path;
	int way;
	bool is_connected, is_greeted, has_spoken, is_return;
	/* Nothing that it delivers from now on counts. */
	bool is_deaf;
	/* Receives that have ended without being taken. */
	uint32_t wasted;
	/* It is a stray that only waits to be closed; see leg.c. */
	bool is_retired;
	/* Why it has failed, or 0. */
	int err;
	bool is_rejected;
	/* The peer's host is up, but does not take the dial. */
	bool is_dropped;
	uint64_t began;

	/* See watch.c. */
	uint64_t heard_at, asked_at, progress;

	struct fid_mr *greetings_mr;
	/* Never across pages, so that each leg pins just one. */
	_Alignas(512) struct paths_greetings greetings;
};

enum paths_state {
	PATHS_IDLE,
	PATHS_CALLING,
	/* RDM has yet to accept it; then, the caller has yet to show that it
	 * knows. */
	PATHS_REQUESTED,
	PATHS_ACCEPTED,
	PATHS_CONNECTED,
	PATHS_OVER,
};

enum paths_news {
	PATHS_NEWS_REQUEST = 1,
	PATHS_NEWS_CONNECTED = 2,
	PATHS_NEWS_OVER = 4,
};

struct paths_receive {
	void *buf;
	size_t len;
	struct paths_mr *mr;
	void *context;
};

struct paths_conn {
	struct fid_ep ep;
	struct paths_domain *domain;
	struct paths_hub *hub;
	enum paths_state state;
	/* The leg that is attached, offered or requested; and one that is being
	 * made. */
	struct paths_leg *leg, *dial;
	/*
	 * The same leg once both ends are attached, until it fails; else NULL.
	 */
	struct paths_leg *live;
	struct resil_resume resume;

	/* Operations in the ledger, and messages among them that hold back a
	 * completion. */
	size_t op_count, held_count;
	uint64_t finished;
	/* The count that the peer was last sent. */
	uint64_t told;
	/* The peer wants the rest soon; and the leg has refused a count. */
	bool must_tell, must_retell;
	/* See book.c. */
	bool owes_error;
	uint32_t rx_head, rx_posted, rx_tail;

	struct fid request;
	/* We have said goodbye; the peer has. */
	bool is_closing, is_dismissed;
	/* A dial was dropped: in this round of ways, and in the one before. */
	bool was_dropped, was_dropped_before;
	unsigned calm;
	/* What RDM knows the peer by, and all its paths. */
	struct resil_path_end addr;
	uint32_t peers_instance;
	struct resil_path_name peer;
	struct resil_course course;
	struct {
		uint8_t len, bytes[RESIL_GREETING_DATA_SIZE];
	} own_data, peers_data;

	/* The last leg: what was stuck when it began, its path, and its end. */
	uint64_t finished_before;
	bool began_busy;
	const struct paths_path *left;
	const char *why_left;
	uint64_t left_at;
	/* Of the last way that failed; then of the connection, 0 if it ended
	 * normally. */
	int err;
	const char *why_over;

	unsigned news;
	struct paths_conn *news_prev, *news_next;
	struct paths_conn *chores_prev, *chores_next;
	struct paths_conn *restless_prev, *restless_next;
	UT_hash_handle hh;
	struct paths_receive receives[RESIL_PATHS_QUEUE];
};

/* A conn is on a list if its link to the one before is set. */
#define PATHS_ENLIST(list, conn, name)                                    \
	do {                                                              \
		if (!(conn)->name##_prev)                                 \
			DL_APPEND2(list, conn, name##_prev, name##_next); \
	} while (0)

#define PATHS_DELIST(list, conn, name)                                    \
	do {                                                              \
		if ((conn)->name##_prev)                                  \
			DL_DELETE2(list, conn, name##_prev, name##_next); \
		(conn)->name##_prev = NULL;                               \
	} while (0)

static inline void paths_lock(struct paths_domain *domain)
{
	resil_mutex_lock(&domain->lock);
}

static inline void paths_unlock(struct paths_domain *domain)
{
	resil_mutex_unlock(&domain->lock);
}

static inline struct paths_domain *paths_domain_of(const void *fid)
{
	return resil_container(fid, struct paths_domain, domain);
}

static inline struct paths_conn *paths_conn_of(const void *fid)
{
	return resil_container(fid, struct paths_conn, ep);
}

static inline struct paths_op *paths_op_of(const struct resil_item *item)
{
	return resil_container(item, struct paths_op, item);
}

static inline bool paths_is_verbs(const struct paths_path *path)
{
	return path->end.kind == RESIL_PATH_VERBS;
}

/* What goes to the path's own address never reaches the cable. */
static inline bool paths_leg_is_down(const struct paths_leg *leg)
{
	const struct paths_lane *lane = leg->lane;
	struct resil_ip dest;

	return !(lane->hub->domain->paths_up >> lane->number & 1) &&
	       !(resil_ip_of(&leg->route.dest.sa, &dest) &&
		 resil_ip_equal(&dest, &lane->path->end.ip));
}

/* pick.c, domain.c: no lock. */
int paths_pick(struct paths_domain *domain, const char *backend,
	       const struct fi_info *info);
int paths_path_open(struct paths_path *path);
int paths_domain_open(struct fid_fabric *fabric, struct fi_info *info,
		      struct fid_domain **domain_fid, void *context);
/* It has one domain. */
struct paths_fabric {
	struct fid_fabric fabric;
	char backend[RESIL_NAME_SIZE];
	struct paths_domain *domain;
};

static inline struct paths_fabric *paths_fabric_of(struct fid_fabric *fabric)
{
	return resil_container(fabric, struct paths_fabric, fabric);
}

int paths_fabric_open(const char *backend, bool under_rdm,
		      const struct fi_fabric_attr *attr,
		      struct fid_fabric **fabric, void *context);

/* book.c */
bool paths_book_find(struct paths_domain *domain, const struct resil_addr *addr,
		     struct resil_path_name *name);
/*
 * Sends that had completed were lost, so the next one to that peer must fail.
 */
void paths_book_owe_error(const struct paths_conn *conn);
/* A process that has called us is owed nothing that was its forerunner's. */
bool paths_book_pay_error(const struct paths_conn *conn);
void paths_book_free(struct paths_domain *domain);

/* mr.c */
extern struct fi_ops_mr paths_mr_ops;
int paths_mr_open(struct paths_domain *domain, const struct iovec *iov,
		  uint64_t access, uint64_t flags, struct paths_mr **mr);
void paths_mr_close(struct paths_mr *mr);

/* store.c */
int paths_store_open(struct paths_store *store, struct paths_domain *domain);
void paths_store_close(struct paths_store *store);
/* With no buffer; NULL without memory. */
struct paths_op *paths_op_bare(struct paths_store *store);

/*
 * With a copy of the data; NULL if there is no room.  The last part is for
 * conns that have nothing yet, so that peers which take nothing cannot hold up
 * the rest.
 */
static inline struct paths_op *paths_op_copy(struct paths_conn *conn,
					     const void *buf, size_t len)
{
	struct paths_store *store = &conn->hub->store;
	struct paths_shelf *shelf =
		len <= PATHS_INJECT_SIZE ? &store->small : &store->large;
	struct paths_op *op;

	if (len > PATHS_LARGEST_COPY ||
	    (RESIL_UNLIKELY(shelf->left <= shelf->scarce) &&
	     (!shelf->left || conn->op_count)))
		return NULL;
	op = paths_op_of(shelf->unused);
	shelf->unused = op->item.next;
	shelf->left--;
	op->len = len;
	memcpy(op->buf, buf, len);
	return op;
}

static inline void paths_op_free(struct paths_store *store, struct paths_op *op)
{
	if (op->shelf) {
		LL_PREPEND(op->shelf->unused, &op->item);
		op->shelf->left++;
	} else {
		LL_PREPEND(store->bare, &op->item);
	}
}

/* bell.c */
int paths_bell_open(struct paths_bell *bell);
void paths_bell_close(struct paths_bell *bell);
/* Does nothing for a bell that is not open. */
int paths_bell_add(struct paths_bell *bell, struct fid *lower);
void paths_bell_ring(struct paths_bell *bell);
void paths_bell_await(struct paths_bell *bell);
int paths_bell_control(const struct paths_bell *bell, int command, void *arg);

/* eq.c */
int paths_eq_open(struct fid_fabric *fabric, struct fi_eq_attr *attr,
		  struct fid_eq **eq_fid, void *context);
int paths_eq_trywait(struct paths_hub *hub);
struct paths_hub *paths_hub_find(struct paths_domain *domain, void *context);
/* Unlocks, and frees the hub once RDM has closed both its queues. */
void paths_hub_release(struct paths_hub *hub);
void paths_tell_owner(struct paths_conn *conn, enum paths_news news);

/* listen.c */
int paths_pep_open(struct fid_fabric *fabric, struct fi_info *info,
		   struct fid_pep **pep_fid, void *context);

/* cq.c */
int paths_cq_open(struct fid_domain *domain_fid, struct fi_cq_attr *attr,
		  struct fid_cq **cq_fid, void *context);
int paths_cq_trywait(struct paths_hub *hub);
bool paths_comps_grow(struct paths_comps *comps);
void paths_comps_tidy(struct paths_hub *hub);

/* Each completion is promised first, so that giving it cannot fail. */
static inline bool paths_promise(struct paths_hub *hub)
{
	if (RESIL_UNLIKELY(!hub->comps.unpromised) &&
	    !paths_comps_grow(&hub->comps))
		return false;
	hub->comps.unpromised--;
	return true;
}

static inline struct paths_comp *
paths_complete(struct paths_hub *hub, void *context, uint64_t flags, size_t len)
{
	if (RESIL_UNLIKELY(hub->comps.tail == hub->comps.end ||
			   hub->cq_bell.has_sleeper))
		paths_comps_tidy(hub);
	*hub->comps.tail = (struct paths_comp){{context, flags, len}};
	return hub->comps.tail++;
}

/* queue.c */
int paths_queue_take(struct paths_leg *leg);
void paths_queue_give(struct paths_leg *leg);
void paths_queues_close(struct paths_hub *hub);
/* Takes in a batch of completions; false if there were none. */
bool paths_queue_read(struct paths_queue *queue);

static inline bool paths_queues_read(struct paths_hub *hub)
{
	struct paths_queue *queue;
	bool any = false;

	LL_FOREACH2(hub->queues_in_use, queue, next_in_use)
		any |= paths_queue_read(queue);
	return any;
}

/* leg.c */
/* Returns NULL without memory; any other failure is in leg->err. */
struct paths_leg *paths_leg_dial(struct paths_conn *conn, int way);
void paths_leg_accept(struct paths_lane *lane, struct fi_info *info);
/* Goes on with a dial.  True if the peer's host has just shown that it is
 * there. */
bool paths_leg_nurse(struct paths_leg *leg, uint64_t now);
void paths_leg_fail(struct paths_leg *leg, int err);
void paths_leg_stop_knocking(struct paths_leg *leg);
void paths_leg_greet(struct paths_leg *leg, struct resil_greeting *greeting);
/*
 * Counts all that it has delivered, and lets it go.  Never from within a read.
 */
void paths_leg_close(struct paths_leg *leg, bool gently);

/*
 * lane.c.  A leg's connect data, and what any other request is rejected with.
 */
extern const struct paths_password {
	char word[7];
	uint8_t version;
} paths_password;

void paths_lane_read_events(struct paths_lane *lane);

/* send.c, receive.c, rma.c */
extern struct fi_ops_msg paths_msg_ops;
extern struct fi_ops_rma paths_rma_ops;
ssize_t paths_recv(struct fid_ep *ep, void *buf, size_t len, void *desc,
		   fi_addr_t peer, void *context);
void paths_arrived(struct paths_leg *leg, const struct fi_cq_data_entry *entry);
void paths_post_receives(struct paths_conn *conn);
/* The count for the peer: no more than lets each message of its window find a
 * receive. */
uint64_t paths_count_to_tell(const struct paths_conn *conn);
void paths_cancel_receives(struct paths_conn *conn);
ssize_t paths_post_rma(struct paths_leg *leg, struct paths_op *op);
/* Posts what the leg has not been given yet, as far as it goes. */
void paths_post(struct paths_conn *conn);
/* For a post that the leg has refused. */
void paths_put_off(struct paths_conn *conn, ssize_t ret);
void paths_add_message(struct paths_conn *conn, struct paths_op *op,
		       enum resil_frame frame);
void paths_finish(struct resil_ledger *ledger, struct resil_item *item);
void paths_fail_ops(struct paths_conn *conn);
void paths_send_count(struct paths_conn *conn);
void paths_do_chores(struct paths_hub *hub);

/* The msg layer learns of the end from the event, and keeps new sends back till
 * then. */
static inline bool paths_has_room(const struct paths_conn *conn)
{
	return conn->op_count < RESIL_WINDOW && conn->state != PATHS_OVER;
}

static inline void *paths_desc(const struct paths_mr *mr,
			       const struct paths_leg *leg)
{
	return mr ? mr->desc[leg->lane->number] : NULL;
}

/* conn.c */
int paths_ep_open(struct fid_domain *domain_fid, struct fi_info *info,
		  struct fid_ep **ep_fid, void *context);
struct paths_conn *paths_conn_alloc(struct paths_domain *domain);
int paths_conn_enter(struct paths_conn *conn);
void paths_conn_free(struct paths_conn *conn);
/* Fails what is pending and tells RDM.  "why" is for a loss that needs a
 * message. */
void paths_conn_end(struct paths_conn *conn, int err, const char *why);
int paths_conn_flush(struct fid_ep *ep, uint64_t *steps);

/* greet.c */
void paths_offer(struct paths_conn *conn, bool is_return);
void paths_take_answer(struct paths_conn *conn);
void paths_take_offer(struct paths_leg *leg);
void paths_welcome(struct paths_conn *conn);
void paths_turn_down(struct paths_conn *conn);
/* Both ends are attached. */
void paths_go_live(struct paths_conn *conn);

/* steer.c */
void paths_stir(struct paths_conn *conn);
void paths_stop_dial(struct paths_conn *conn);
void paths_way_failed(struct paths_conn *conn, int way, int err);
void paths_steer(struct paths_conn *conn);
/* Closes the leg, if there is one.  It last worked at "since". */
void paths_leave_leg(struct paths_conn *conn, const char *why, uint64_t since);
/* All that is not the data path: events, greetings and courses. */
void paths_serve(struct paths_hub *hub);

/* watch.c */
void paths_watch(struct paths_hub *hub, uint64_t now);

/* announce.c */
void paths_announce(const struct paths_conn *conn);
void paths_announce_hole(const struct paths_conn *conn);

/* keeper.c: no lock for the first two. */
int paths_keeper_start(struct paths_domain *domain);
void paths_keeper_stop(struct paths_domain *domain);
/* Has the keeper look again soon. */
void paths_hurry(struct paths_domain *domain);
/*
 * Stands still while the process does, so that no peer is blamed for that time.
 */
uint64_t paths_clock(struct paths_domain *domain);

#endif
