/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The layer of connected endpoints, as the front and the RDM endpoint see it.
 */
#ifndef RESIL_MSG_H
#define RESIL_MSG_H

#include <rdma/providers/fi_prov.h>

#include "resil_backend.h"
#include "resil_wait.h"

/* The entry points of the modules.  "version" is the module's own. */
struct fi_provider *resil_link_provider(const char *version);
struct fi_provider *resil_front_provider(const char *version);
struct fi_provider *resil_hook_provider(const char *version);

/*
 * Who holds a fabric's endpoints.  For the program, fi_connect retries.  An RDM
 * endpoint retries by itself, and its fi_endpoint says -FI_EAGAIN until the
 * next attempt is due, or else the final error.
 */
enum resil_owner {
	RESIL_OWNER_PROGRAM,
	RESIL_OWNER_RXM,
	RESIL_OWNER_RDM,
};

/* "name" is the provider name in its connection requests. */
int resil_msg_fabric(const char *backend, const char *name,
		     enum resil_owner owner, const struct fi_fabric_attr *attr,
		     struct fid_fabric **fabric, void *context);
/* For the program, over a fabric that is open already, which it takes over. */
int resil_msg_fabric_over(const char *backend, struct fid_fabric *lower,
			  struct fid_fabric **fabric);
/* These two are for such a one while it has no objects. */
/* Frees it, and leaves the lower one open. */
void resil_msg_fabric_abandon(struct fid_fabric *fabric);
void resil_msg_fabric_give_to_rxm(struct fid_fabric *fabric);

/* How verbs names memory.  With FI_RESIL_FAILOVER=yes, tcp does so too. */
#define RESIL_BY_ADDRESS (FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY)

/* Whether the backend's RDM endpoints get several rails. */
bool resil_fails_over(const char *backend);
/* Whether they must have them: FI_RESIL_FAILOVER=yes. */
bool resil_needs_failover(const char *backend);
/* The provider name by which rxm is made to ask this layer. */
void resil_msg_rxm_name(const char *backend, enum resil_owner owner,
			struct resil_text *name);

/* A queue or counter of another layer, in one of this layer's wait sets. */
struct resil_wait_member {
	/* As fi_trywait. */
	int (*trywait)(struct resil_wait_member *member);
	struct resil_wait_member *prev, *next;
};

/* Returns the set's epoll descriptor, for the member to add its own to. */
int resil_wait_join(struct fid_wait *set, struct resil_wait_member *member);
void resil_wait_leave(struct fid_wait *set, struct resil_wait_member *member);

/* For an address vector that reports to one of the program's event queues. */
void resil_msg_eq_hold(struct fid_eq *eq, int change);
int resil_msg_eq_write_error(struct fid_eq *eq,
			     const struct fi_eq_err_entry *error);

/* The rest is for RESIL_OWNER_RDM, which makes its calls one at a time. */

/* fi_domain2: no registration will be cached, so no monitor is needed. */
#define RESIL_DOMAIN_NOCACHE (UINT64_C(1) << 63)

/* fi_endpoint2: a failed connect gets no message, since the owner has other
 * routes. */
#define RESIL_EP_QUIET (UINT64_C(1) << 63)

#define RESIL_EQ_FDS 3

/* Those behind FI_GETWAIT.  Linux limits how deeply epoll sets may nest. */
int resil_msg_eq_fds(struct fid_eq *eq, int fds[RESIL_EQ_FDS]);

/* Names the oldest answer that a connection awaits from its peer; 0 if none. */
typedef uint64_t resil_awaited_fn(void *ep_context);

void resil_msg_watch_answers(struct fid_eq *eq, resil_awaited_fn *awaited);
/* As fi_eq_read, but takes that endpoint's FI_CONNECTED ahead of all others. */
ssize_t resil_msg_take_connected(struct fid_ep *ep, void *buf, size_t len);
/* The bytes that its socket would take now, by the kernel's account; 0 without
 * one. */
size_t resil_msg_socket_room(struct fid_ep *ep);
/*
 * After fi_accept: from now on the peer goes by the address that it listens on.
 */
void resil_msg_name_peer(struct fid_ep *ep, const struct resil_addr *addr);
/* Ends the connection.  "seen" may be NULL; unless it is certain, the backend's
 * own reason stands. */
void resil_msg_lose(struct fid_ep *ep, const char *seen, bool is_certain);

#define RESIL_SEEN_SIZE 96
#define RESIL_MTU_FIX                                                      \
	"give both nodes and the switch ports between them the same MTU; " \
	"\"fi_resil ping\" on more nodes shows whose port it is"

struct resil_msg_loss {
	char seen[RESIL_SEEN_SIZE];
	/* It cannot have been the peer's normal end. */
	bool is_news;
	/* Its host has been silent for FI_RESIL_PEER_TIMEOUT. */
	bool is_overdue;
	/* Its host answers, but our full-size packets do not reach it. */
	bool is_mtu_fault;
};

/* After that.  The owner reports it, since it knows what was pending. */
void resil_msg_describe_loss(struct fid_ep *ep, struct resil_msg_loss *loss);
/* The owner does this too, once it knows the peer's name. */
void resil_msg_report_connected(struct fid_ep *ep);
void resil_msg_link(struct fid_ep *ep, struct resil_link *link);
/*
 * Has an unanswered attempt looked into at once.  True once the peer's host is
 * known to hold it for its process.
 */
bool resil_msg_attempt_is_held(struct fid_ep *ep);
/*
 * Asks the peer's host whether it is there, beside the connection.  Call it
 * again while *probe is set, or else resil_msg_stop_asking.
 */
enum resil_pulse resil_msg_ask_host(struct fid_ep *ep,
				    struct resil_probe **probe);
void resil_msg_stop_asking(struct fid_ep *ep, struct resil_probe **probe);
/*
 * Attempts with one fi_info share a deadline for each peer.  This ends it, for
 * one peer or, with NULL, for all.
 */
void resil_msg_forget_attempts(struct fid_fabric *fabric,
			       const struct fi_info *info,
			       const struct resil_addr *peer);
/* A peer that we are calling has called us, which will explain a failure. */
void resil_msg_note_caller(struct fid_fabric *fabric,
			   const struct resil_addr *caller);
/* Makes the queue's descriptors readable then, until the next such call. */
void resil_msg_wake_at(struct fid_eq *eq, uint64_t time);
/* Waits until the peer's host has all that was sent, as fi_close does. */
void resil_msg_drain(struct fid_ep *ep);
/* Closes without that wait. */
int resil_msg_close_now(struct fid_ep *ep);
/*
 * Before a close: calls "step" until it returns true, for as long as it keeps
 * changing *moves.  It shares its time limit with resil_msg_drain.
 */
void resil_msg_await_sends(bool (*step)(void *arg, uint64_t *moves), void *arg);
/* Reports why resil_pin returned "ret", and returns the error to pass on. */
int resil_msg_explain_pin(struct fid_domain *domain, uint64_t bytes, int ret);

#endif
