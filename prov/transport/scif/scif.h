/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The SCIF backend's objects.  Only the msg layer holds them, so they have just
 * the calls that the msg layer passes on.
 *
 * One lock, the fabric's, guards them all.  Hold it for every function here
 * that is no entry of a table of calls.
 */
#ifndef RESIL_SCIF_PRIVATE_H
#define RESIL_SCIF_PRIVATE_H

#include "resil.h"

#include <errno.h>
#include <rdma/fi_rma.h>
#include <stdlib.h>
#include <string.h>
#include <uthash.h>
#include <utlist.h>

#include "conn.h"
#include "resil_backend.h"

#define SCIF_IOV_LIMIT	 4
#define SCIF_INJECT_SIZE 256
#define SCIF_QUEUE_SIZE	 256
/* A smaller transfer fits in the ring, and need not wait for the peer. */
#define SCIF_LARGE (SCIF_FULL_RING / 2)
#define SCIF_TX_FLAGS                                     \
	(FI_COMPLETION | FI_INJECT | FI_INJECT_COMPLETE | \
	 FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE)
/* The prov_errno of a refusal that came from the peer's program. */
#define SCIF_REJECTED ECONNREFUSED

/* A transfer, from its posting until its completion has been read. */
struct scif_op {
	struct scif_op *prev, *next;
	/* An enum scif_frame_type; 0 for a receive. */
	uint8_t type;
	/* Its success is reported; not even its failure is. */
	bool is_reported, is_silent;
	bool has_data;
	bool needs_confirming;
	int err;
	void *context;
	/* As the completion shows them. */
	uint64_t flags;
	uint64_t data;
	size_t len;
	size_t done;
	uint64_t key;
	uint64_t addr;
	/* Its frames' place in the peer's ring; for a reply, its request's. */
	uint64_t begin, end;
	size_t iov_count;
	/* For the first buffer.  Only compared, since it need not be valid. */
	const void *desc;
	struct iovec iov[SCIF_IOV_LIMIT];
	unsigned char injected[SCIF_INJECT_SIZE];
};

struct scif_fabric {
	struct fid_fabric fabric;
	struct scif_device device;
	pthread_mutex_t lock;
	struct scif_op *unused_ops;
	struct scif_request *requests;
	/* Its endpoints always post more receives, as rxm's do. */
	bool keeps_receiving;
};

struct scif_domain {
	struct fid_domain domain;
	struct scif_fabric *fabric;
	bool by_address;
	bool picks_keys;
	uint64_t last_key;
	/* Those that peers may reach, by key; and how many there are in all. */
	struct scif_mr *mrs;
	size_t mr_count;
	/* The application keeps the same pages under its registrations. */
	bool may_pin;
	struct scif_mr *large;
};

struct scif_mr {
	struct fid_mr mr;
	struct scif_domain *domain;
	struct iovec memory;
	uint64_t access;
	/* The address by which peers know its first byte. */
	uint64_t base;
	UT_hash_handle hh;

	/* In domain->large, if it may have panes. */
	struct scif_mr *prev, *next;
	struct scif_pane *panes;
	/* Bytes that a pane would have spared a copy. */
	uint64_t copied;
};

/* What to do when a descriptor is readable or has hung up. */
struct scif_reader {
	void (*ready)(struct scif_reader *reader);
};

struct scif_member {
	struct scif_member *prev, *next;
	struct scif_ep *ep;
};

/* What both kinds of queue have: endpoints, and a descriptor to sleep on. */
struct scif_watch {
	struct scif_member *members;
	int epoll_fd;
	int event_fd;
	bool signaled;
};

struct scif_event {
	struct scif_event *prev, *next;
	uint32_t type;
	int err;
	int prov_errno;
	struct fid *fid;
	struct fi_info *info;
	size_t len;
	unsigned char data[SCIF_CM_DATA_SIZE];
};

struct scif_eq {
	struct fid_eq eq;
	struct scif_fabric *fabric;
	struct scif_watch watch;
	struct scif_pep *peps;
	struct scif_event *events;
};

struct scif_cq {
	struct fid_cq cq;
	struct scif_fabric *fabric;
	struct scif_watch watch;
	size_t entry_size;
	bool can_wait;
	bool interrupted;
	struct scif_op *done;
	struct timespec served_at;
};

/* A connection that the driver has accepted, and the application not yet. */
struct scif_request {
	struct fid handle;
	struct scif_request *prev, *next;
	struct scif_reader reader;
	struct scif_pep *pep;
	struct scif_conn *conn;
	bool is_announced;
	struct scif_event event;
};

struct scif_pep {
	struct fid_pep pep;
	struct scif_pep *prev, *next;
	struct scif_fabric *fabric;
	struct scif_eq *eq;
	struct fi_info *info;
	struct resil_scif_name name;
	/* Bound from the first time that its port is needed. */
	struct scif_conn *bound;
	struct scif_listener *listener;
};

enum scif_ep_state {
	SCIF_EP_IDLE,
	SCIF_EP_REQUESTED,
	/* An errand runs in these two. */
	SCIF_EP_CONNECTING,
	SCIF_EP_ACCEPTING,
	SCIF_EP_AWAITING_ANSWER,
	SCIF_EP_CONNECTED,
	/* The peer is gone, but our ring still holds some of its messages. */
	SCIF_EP_DRAINING,
	SCIF_EP_DOWN,
};

struct scif_queue {
	struct scif_cq *cq;
	struct scif_member member;
	uint64_t op_flags;
	bool is_selective;
	size_t size;
	size_t used;
};

struct scif_ep {
	struct fid_ep ep;
	struct scif_domain *domain;
	struct scif_fabric *fabric;
	enum scif_ep_state state;
	/* NULL once the endpoint is down. */
	struct scif_conn *conn;
	struct resil_scif_name name, peer;
	struct scif_queue tx, rx;

	/* In the peer's ring: our frames' end, and what it has taken. */
	uint64_t written, confirmed;
	/* As in struct scif_control, once the peer has hung up. */
	uint64_t refused;
	/* Transmits with frames to write; and those that wait for each end. */
	struct scif_op *unwritten, *landing, *unconfirmed, *reads;
	size_t reply_count;

	struct scif_pane *panes;
	size_t pane_count;
	bool has_orphans;
	/* The end of the last frame whose payload the peer must fetch. */
	uint64_t lent_until;

	/* In our ring: the peer's frames' end, ours, and what it was told. */
	uint64_t head, taken, told;
	struct scif_op *receives;
	struct scif_inbound inbound;

	/* The peer will wake us at its next step. */
	bool is_armed;
	uint8_t own_naps, peer_naps;

	struct scif_reader reader;
	bool is_watched;
	struct scif_eq *eq;
	struct scif_member eq_member;
	struct scif_event outcome, shutdown;
};

static inline struct scif_ep *scif_ep_of(const void *fid)
{
	return resil_container(fid, struct scif_ep, ep);
}

static inline void scif_lock(struct scif_fabric *fabric)
{
	pthread_mutex_lock(&fabric->lock);
}

static inline void scif_unlock(struct scif_fabric *fabric)
{
	pthread_mutex_unlock(&fabric->lock);
}

/* info.c */
int scif_getinfo(uint32_t version, const char *node, const char *service,
		 uint64_t flags, const struct fi_info *hints,
		 struct fi_info **info);
int scif_info_set_names(struct fi_info *info,
			const struct resil_scif_name *source,
			const struct resil_scif_name *dest);
/* The source in the info, or else any port of our node. */
int scif_info_source(const struct fi_info *info,
		     const struct scif_device *device,
		     struct resil_scif_name *name);
int scif_copy_name(struct resil_scif_name name, void *addr, size_t *len);

/* fabric.c */
int scif_fabric_open(const char *backend, bool under_rdm,
		     const struct fi_fabric_attr *attr,
		     struct fid_fabric **fabric_fid, void *context);

/* domain.c */
int scif_domain_open(struct fid_fabric *fabric_fid, struct fi_info *info,
		     struct fid_domain **domain_fid, void *context);

/* mr.c */
extern struct fi_ops_mr scif_mr_ops;
/* Gives the operation the buffer that its key, address and length name. */
bool scif_mr_resolve(struct scif_domain *domain, struct scif_op *op,
		     uint64_t access);
/* NULL unless "desc" is one that holds the piece, and may have panes. */
struct scif_mr *scif_mr_for_panes(struct scif_domain *domain, const void *desc,
				  struct iovec piece);
void scif_mr_note_copy(struct scif_domain *domain, const void *desc,
		       struct iovec piece);

/* pane.c */
/* Makes the frame name as much of the piece as one pane has; or false. */
bool scif_pane_lend(struct scif_ep *ep, const void *desc, struct iovec piece,
		    struct scif_frame *frame);
int scif_pane_fetch(struct scif_ep *ep, const void *desc, struct iovec to,
		    int64_t remote);
void scif_panes_sweep(struct scif_ep *ep);
void scif_panes_leave_mr(struct scif_mr *mr);
void scif_panes_leave_ep(struct scif_ep *ep);

/* op.c */
/* With all before "iov" zeroed; NULL without memory. */
struct scif_op *scif_op_alloc(struct scif_fabric *fabric);
void scif_op_free(struct scif_fabric *fabric, struct scif_op *op);
/* The rest of the buffer that holds the operation's byte at "offset". */
struct iovec scif_op_piece(const struct scif_op *op, size_t offset);
void scif_op_gather(const struct scif_op *op, size_t offset, void *to,
		    size_t len);
void scif_op_scatter(const struct scif_op *op, size_t offset, const void *from,
		     size_t len);
/* For an operation that is in no list. */
void scif_op_finish(struct scif_ep *ep, struct scif_op *op, int err);

/* watch.c */
int scif_watch_open(struct scif_watch *watch);
void scif_watch_close(struct scif_watch *watch);
int scif_watch_add(struct scif_watch *watch, int fd,
		   struct scif_reader *reader);
void scif_watch_remove(struct scif_watch *watch, int fd);
/* Serves the descriptors that are ready. */
void scif_watch_serve(struct scif_watch *watch);
void scif_watch_signal(struct scif_watch *watch);
void scif_watch_clear(struct scif_watch *watch);
int scif_watch_control(const struct scif_watch *watch, int command, void *arg);

/* eq.c */
int scif_eq_open(struct fid_fabric *fabric_fid, struct fi_eq_attr *attr,
		 struct fid_eq **eq_fid, void *context);
void scif_eq_push(struct scif_eq *eq, struct scif_event *event);
/* Does nothing unless the event waits in the queue. */
void scif_eq_withdraw(struct scif_eq *eq, struct scif_event *event);
int scif_eq_trywait(struct scif_eq *eq);

/* cq.c */
int scif_cq_open(struct fid_domain *domain_fid, struct fi_cq_attr *attr,
		 struct fid_cq **cq_fid, void *context);
void scif_cq_push(struct scif_cq *cq, struct scif_op *op);
int scif_cq_trywait(struct scif_cq *cq);
const char *scif_strerror(int prov_errno, char *buf, size_t len);

/* listener.c: stopping it closes "bound". */
int scif_listener_start(struct scif_conn *bound, int notify_fd,
			struct scif_listener **listener);
/* The oldest new connection, in a request that has nothing else; or NULL. */
struct scif_request *scif_listener_take(struct scif_listener *listener);
void scif_listener_stop(struct scif_listener *listener);

/* pep.c */
int scif_pep_open(struct fid_fabric *fabric_fid, struct fi_info *info,
		  struct fid_pep **pep_fid, void *context);
void scif_pep_progress(struct scif_pep *pep);
int scif_getopt(fid_t fid, int level, int name, void *value, size_t *len);
int scif_setopt(fid_t fid, int level, int name, const void *value, size_t len);

/* request.c */
void scif_request_begin(struct scif_pep *pep, struct scif_request *request);
/* NULL if the handle is not, or no longer, a request. */
struct scif_request *scif_request_of(struct scif_fabric *fabric,
				     const struct fid *handle);
void scif_request_refuse(struct scif_request *request,
			 enum scif_hello_kind kind, const void *data,
			 size_t len);
void scif_request_free(struct scif_request *request);

/* ep.c */
int scif_ep_open(struct fid_domain *domain_fid, struct fi_info *info,
		 struct fid_ep **ep_fid, void *context);

/* ep_cm.c */
extern struct fi_ops_cm scif_ep_cm_ops;
void scif_ep_progress(struct scif_ep *ep);
void scif_ep_ready(struct scif_reader *reader);

/* hang_up.c.  Errors are positive. */
int scif_ep_watch(struct scif_ep *ep);
/* Has threads that sleep on its completions look again. */
void scif_ep_wake_sleepers(struct scif_ep *ep);
/* Ends the connection from this side, and fails all that is pending. */
void scif_ep_hang_up(struct scif_ep *ep, int err);
/* A call on the connection returned "ret"; in the second, in mid-frame. */
void scif_ep_broke(struct scif_ep *ep, int ret);
void scif_ep_fetch_failed(struct scif_ep *ep, int ret);
/* In SCIF_EP_DRAINING: delivers what it can, and goes down after the last. */
void scif_ep_drain(struct scif_ep *ep);
void scif_ep_refuse_rma(struct scif_ep *ep, uint64_t position, uint64_t key);
void scif_ep_distrust(struct scif_ep *ep, const char *what);

/* xfer.c */
extern struct fi_ops_msg scif_msg_ops;
extern struct fi_ops_rma scif_rma_ops;

/* send.c and receive.c: 0, or the error of a driver call. */
int scif_send_progress(struct scif_ep *ep);
void scif_retire_transmits(struct scif_ep *ep);
int scif_receive_progress(struct scif_ep *ep);

/* window.c: the peer's control words. */
int scif_publish_written(struct scif_ep *ep);
int scif_publish_taken(struct scif_ep *ep);
#define SCIF_NO_POSITION (UINT64_MAX - 1)
void scif_publish_refusal(struct scif_ep *ep, uint64_t position);
/* 0 if the peer will wake us; -EAGAIN if something is on its way. */
int scif_arm(struct scif_ep *ep);

#endif
