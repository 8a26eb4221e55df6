/* SPDX-License-Identifier: BSD-2-Clause */
/* What resil needs to know of a backend beyond libfabric's interface. */
#ifndef RESIL_BACKEND_H
#define RESIL_BACKEND_H

#include <rdma/fi_rma.h>

#include "resil_info.h"
#include "resil_report.h"

enum resil_stage {
	/* fi_endpoint, binding and enabling. */
	RESIL_STAGE_OPEN,
	/* fi_connect's own return. */
	RESIL_STAGE_CONNECT,
	/* An error event, or what a probe found. */
	RESIL_STAGE_EVENT,
};

/* Why an attempt to connect failed. */
struct resil_failure {
	enum resil_stage stage;
	/* Positive. */
	int err;
	int prov_errno;
	/* The peer's process said no. */
	bool rejected;
	/* Because of a request of its own to us, it says. */
	bool has_crossed;
	/* Waiting may mend it. */
	bool passing;
};

enum resil_pulse {
	/* The peer's host holds our request. */
	RESIL_PULSE_ALIVE,
	/* Its host is up, but drops our request. */
	RESIL_PULSE_DROPPED,
	/* A new question went out just now. */
	RESIL_PULSE_ASKED,
	RESIL_PULSE_SILENT,
	/* It could not be asked, for no fault of the network. */
	RESIL_PULSE_UNASKED,
};

struct resil_probe;

/* What lies under one lower endpoint. */
struct resil_wire {
	/* Borrowed from the lower endpoint; -1 if there is none. */
	int sock;
	/* The first while it connects; then the one for tcp or for verbs. */
	union {
		struct resil_probe *probe;
		struct resil_sock_watch *watch;
		struct resil_probing *probing;
	};
	struct resil_mtu_watch *mtu;
};

struct resil_route {
	struct resil_addr source;
	struct resil_addr dest;
};

/* Any call may be NULL. */
struct resil_transport {
	/* RDM is made of its connected endpoints, even if the backend has its
	 * own. */
	bool rdm_over_msg;
	/* An event queue can be waited on even with FI_WAIT_NONE. */
	bool always_waitable;
	/* It locks nothing between event and data threads unless told to. */
	bool needs_safe_domain;
	/* Its registrations count against RLIMIT_MEMLOCK. */
	bool pins_memory;
	/* It uses libfabric's cache of registrations, and hence a memory
	 * monitor. */
	bool needs_monitor;
	/* A registration from that cache is the same object again. */
	bool cache_shares_objects;
	/* Its domains may need /dev/kdreg. */
	bool uses_kdreg;
	/* Accepting takes a descriptor, and fails in silence without one. */
	bool accepts_sockets;
	/* Which of the inventory's ports are its own; it may be neither. */
	bool uses_hcas;
	bool uses_interfaces;
	/* An overrun of the device's completion queue is fatal. */
	bool fixed_size_cq;
	/*
	 * An empty RMA write needs no key, and completes after earlier sends.
	 */
	bool empty_write_flushes;
	/* RMA moves only while its target reads completions. */
	bool target_takes_part;

	/* A backend that is built into resil has these three. */
	int (*getinfo)(uint32_t version, const char *node, const char *service,
		       uint64_t flags, const struct fi_info *hints,
		       struct fi_info **info);
	int (*fabric)(const char *backend, bool under_rdm,
		      const struct fi_fabric_attr *attr,
		      struct fid_fabric **fabric, void *context);
	bool (*is_usable)(struct resil_finding *why_not);

	/* Before fi_getinfo: narrows the hints so that it cannot block. */
	int (*narrow)(const char *node, uint64_t flags, struct fi_info *hints);
	/* After it: whether resil can work with the entry. */
	bool (*supports)(const struct fi_info *entry,
			 const struct fi_info *hints);

	/* Finds what lies under an endpoint that is connecting or connected. */
	void (*attach)(struct resil_wire *wire, struct fid_ep *lower,
		       const struct resil_addr *peer);
	/* The same for one that has begun to listen. */
	void (*listening)(struct fid_pep *lower);
	/* Corrects the general verdict on a failure. */
	void (*judge)(const struct resil_wire *wire,
		      struct resil_failure *failure);
	/* Words what is known of a peer that was not reached; may change the
	 * cause. */
	enum resil_cause (*explain)(const struct resil_addr *dest,
				    const struct resil_failure *failure,
				    enum resil_cause cause,
				    struct resil_text *observed);
	/*
	 * Does ahead of time, without blocking, what would block fi_endpoint.
	 * Returns 0, an error, or -FI_EAGAIN to be called again.
	 */
	int (*resolve)(struct resil_probe **probe,
		       const struct resil_route *route);
	/* Called again and again while a request goes unanswered. */
	enum resil_pulse (*pulse)(struct resil_wire *wire, struct fid_ep *lower,
				  const struct resil_route *route);
	void (*probe_free)(struct resil_probe *probe);
	/* In place of fi_reject. */
	int (*reject)(struct fid_pep *pep, fid_t handle, const void *param,
		      size_t len);
	/*
	 * Before a close: -FI_EAGAIN until the peer's host has all that was
	 * sent. *steps changes as long as something moves.
	 */
	int (*flush)(struct fid_ep *lower, uint64_t *steps);
};

extern const struct resil_transport resil_scif_transport, resil_tcp_transport,
	resil_verbs_transport;

/*
 * For a backend whose fi_getpeer answers once the peer's host has the request.
 */
enum resil_pulse resil_pulse_by_getpeer(struct resil_wire *wire,
					struct fid_ep *lower,
					const struct resil_route *route);

static inline int resil_reject(const struct resil_transport *transport,
			       struct fid_pep *pep, fid_t handle,
			       const void *param, size_t len)
{
	return (transport->reject ? transport->reject : fi_reject)(pep, handle,
								   param, len);
}

static inline int resil_listen(const struct resil_transport *transport,
			       struct fid_pep *pep)
{
	int ret = fi_listen(pep);

	if (!ret && transport->listening)
		transport->listening(pep);
	return ret;
}

typedef bool resil_fd_test(int fd);

/* Keeps the descriptors that pass the test from the children of fork(). */
void resil_close_after_fork(resil_fd_test *is_ours, bool has_connection);

/*
 * For a write of no bytes.  verbs takes stack room for iov_count entries and
 * always fills one, so a count of 0 overwrites its frame.
 */
static inline void resil_rma_make_empty(struct fi_msg_rma *msg)
{
	static const struct iovec nothing;

	msg->msg_iov = &nothing;
	msg->desc = NULL;
	msg->iov_count = 1;
}

/* A socket that does not block, on any port of that address; or -1. */
int resil_probe_socket(struct resil_addr source, int type);

/* Needs no key, and the peer's adapter answers it. */
ssize_t resil_post_empty_write(struct fid_ep *ep, void *context);

const struct resil_transport *resil_transport_of(const char *backend);

/*
 * fi_getinfo and fi_fabric on the backend itself, though FI_PROVIDER hides it.
 */
int resil_backend_getinfo(const char *backend, uint32_t version,
			  const char *node, const char *service, uint64_t flags,
			  const struct fi_info *hints, struct fi_info **info);
/* For a program that has itself given no hints. */
int resil_backend_getinfo_unhinted(const char *backend, uint32_t version,
				   const char *node, const char *service,
				   uint64_t flags, struct fi_info **info);
int resil_backend_fabric(const char *backend, const struct fi_fabric_attr *attr,
			 struct fid_fabric **fabric, void *context);

/* The arguments of fi_domain2. */
struct resil_domain_request {
	struct fid_fabric *fabric;
	struct fi_info *info;
	uint64_t flags;
	void *context;
};

/* Returns 0 or -errno, even where the backend's code is positive. */
int resil_domain_request_open(const struct resil_domain_request *request,
			      struct fid_domain **domain);

struct resil_trial {
	struct fi_info *list;
	struct fid_fabric *fabric;
	struct fid_domain *domain;
};

/* Opens the named domain, or the first.  On failure nothing stays open. */
int resil_trial_open(const char *backend, const char *domain,
		     struct resil_trial *trial);
void resil_trial_close(struct resil_trial *trial);
/* Opens and closes the domain of that entry. */
int resil_trial_run(const char *backend, const struct fi_info *info);

/* How a connection is doing, by what is known without asking anybody. */
struct resil_link {
	/* Something that was sent has not been acknowledged in good time. */
	bool is_unanswered;
	/* When the peer's host was last heard; 0 if that is not known. */
	uint64_t heard_at;

	/* The rest is 0 without a socket.  Bytes in both directions: */
	uint64_t bytes;
	/* Data segments: all, those sent again, and those that needed it. */
	uint32_t segments, retransmits, lost;
	/* Retransmissions and probes since the last acknowledgement. */
	uint32_t tries;
	/* There is data that the peer's host does not have yet. */
	bool has_queued;
	/* Data is unacknowledged or unsent, and the peer's window is open. */
	bool awaits_ack;
	/* Bytes so far, and those that wait for the path, not the receiver. */
	uint64_t acked, backlog;
	/* An ACK has come since all of it left, so it is still on its way. */
	bool is_under_way;
	uint64_t rtt, least_rtt;
	/* How long it has had data to send, in all; 0 before Linux 4.10. */
	uint64_t busy_time;
	/* In bytes a second.  While it is not in full use, it only rises. */
	uint64_t delivery_rate;
};

/* Linux delays an ACK by 40 ms, so a longer round trip has another cause. */
#define RESIL_DELAYED_ACK (60 * RESIL_MSEC)

struct resil_sock_state {
	bool established;
	/* Written, but not yet acknowledged by the peer's host. */
	uint64_t unacked;
	uint64_t acked;
	uint64_t received;
};

int resil_sock_state(int sock, struct resil_sock_state *state);
/* Whether the provider would write to it, if it had anything left. */
bool resil_sock_has_room(int sock);
/* In the bytes that the kernel charges, which include its overhead. */
size_t resil_sock_room(int sock);

#define RESIL_HOST_SILENT "its host has stopped answering"
#define RESIL_MTU_FAULT	  "its path drops large packets"

/* One look at a queue's connections. */
struct resil_look {
	uint64_t timeout, now;
	/* It is for all of them, and not only for those that are in doubt. */
	bool is_periodic;
	/* When the last such look was. */
	uint64_t previous;
	/* Out: lowered to when one of them needs the next. */
	uint64_t due;
	unsigned int mtu_probes;
};

/* In the bytes of IP packets. */
struct resil_mtu_fault {
	uint32_t own_mtu, dropped;
	/* The largest of the usual MTUs that arrives. */
	uint32_t passes;
};

/* A connection on which something awaits its acknowledgement. */
struct resil_mtu_sample {
	/* It changes whenever anything is acknowledged. */
	uint64_t progress;
	/* Since when nothing has been; 0 if that is not yet unusual. */
	uint64_t since;
	/* It changes with each retransmission. */
	uint32_t tries;
	uint32_t own_mtu;
	/* Its largest IP packet, and one with all that is pending. */
	uint32_t full_size;
	uint64_t pending;
	bool is_host_silent;
};

uint32_t resil_ip_header(const struct resil_addr *peer);
/* True once nothing has been acknowledged for the timeout, for that reason. */
bool resil_mtu_step(struct resil_wire *wire, const struct resil_route *route,
		    const struct resil_mtu_sample *sample,
		    struct resil_look *look);
/* What two probes have agreed on, even before the timeout; or NULL. */
const struct resil_mtu_fault *resil_mtu_finding(const struct resil_wire *wire);
void resil_mtu_stop(struct resil_wire *wire);

/* Asks the host of "dest" whether it is there, from the address of "sock". */
enum resil_pulse resil_tcp_probe(struct resil_probe **probe, int sock,
				 const struct resil_addr *dest);
void resil_sock_watch_start(struct resil_wire *wire, uint64_t timeout);
/* NULL, or the reason to take the peer for lost. */
const char *resil_sock_watch(struct resil_wire *wire,
			     const struct resil_addr *peer,
			     struct resil_look *look);
void resil_sock_watch_stop(struct resil_wire *wire);
/* Whether the kernel has tried in vain for that long.  sock may be -1. */
bool resil_sock_went_silent(int sock, uint64_t duration);
void resil_sock_link(int sock, struct resil_link *link);
/* Ends the connection under the backend, and drops what is unsent. */
void resil_sock_abandon(int sock);
/* Call before closing an endpoint that may have a read under way. */
void resil_sock_end_reads(int sock, struct fid_cq *lower);
/* Closes an endpoint and its socket without resetting the connection. */
int resil_sock_close_gently(int sock, struct fid_ep *lower);

#endif
