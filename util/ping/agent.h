/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What each rank does.  Its agent takes requests from the control channel and
 * has a worker, a child with a time limit, make the fabric calls:
 *
 *   list                       -> stack, ports: [{name, backend, ip, rate,
 *                                 virtual, dealt, problem}]
 *   open  port                 -> address
 *   run   peer, leads, size    -> busy; from the leader latency, bandwidth
 *
 * A job gets the first of the ports.
 * Every request carries the timeouts.  A reply may have "failure", "own" if
 * that cannot be the peer's doing, "stopped" and "warnings".  Three more
 * messages get no reply of their own: idle, stop and end.
 */
#ifndef PING_AGENT_H
#define PING_AGENT_H

#include <rdma/fi_domain.h>

#include "channel.h"
#include "resil_inventory.h"

#define MAX_PORTS	16
#define MAX_WARNINGS	8
#define PORT_NAME_SIZE	80
#define STACK_NAME_SIZE 64
#define MAX_ADDRESS	256
#define MIN_MESSAGE	8
#define MAX_MESSAGE	(64 << 20)
/* resil's verdict on a connect comes up to 2 s after the deadline. */
#define VERDICT_TIME (3 * RESIL_SEC)

struct timeouts {
	/* For a connect, and again for the transfers. */
	uint64_t traffic;
	/* For libfabric to start, or to open a port. */
	uint64_t open;
};

/* How many large messages are under way at once. */
#define WINDOW	     16
#define WINDOW_BYTES (8 << 20)

static inline size_t window_for(size_t size)
{
	return RESIL_MIN(RESIL_MAX(WINDOW_BYTES / size, 1), WINDOW);
}

/* The first send sets up buffers before resil's deadline starts.  The leader's
 * time runs out first, since it has more to tell. */
static inline uint64_t first_message_limit(struct timeouts timeouts, bool leads)
{
	return timeouts.open + timeouts.traffic +
	       (leads ? 1 : 2) * VERDICT_TIME;
}

/* For all the transfers, once the first has passed. */
static inline uint64_t transfer_limit(struct timeouts timeouts)
{
	return timeouts.traffic + RESIL_SEC / 2;
}

/* How long a worker may take over a request, and its agent over the reply. */
static inline uint64_t worker_limit(struct timeouts timeouts, bool runs)
{
	return runs ? first_message_limit(timeouts, false) + timeouts.traffic +
			       VERDICT_TIME :
		      timeouts.open;
}

static inline uint64_t agent_limit(struct timeouts timeouts, bool runs)
{
	return worker_limit(timeouts, runs) + 3 * RESIL_SEC;
}

/* A finding is {cause, text, fix}.  These return NULL without memory. */
RESIL_PRINTF(2, 3)
json_t *finding_new(enum resil_cause cause, const char *format, ...);
json_t *finding_of_resil(const struct resil_finding *finding);
/* Replaces the cause's usual fix, and returns the finding. */
json_t *finding_with_fix(json_t *finding, const char *fix);
/* A bounded copy of another process's; NULL also if it is none. */
json_t *finding_copy(const json_t *foreign);
bool finding_is(const json_t *finding, enum resil_cause cause);

/* Serves until "end" comes, and returns its status; or -errno. */
int agent_serve(struct channel *control, uint64_t first_by);

struct worker_setup {
	struct timeouts timeouts;
	/* resil's events go here, where they outlast the worker. */
	int events_fd;
	int control_fd;
};

void worker_run(struct channel *agent, const void *setup);

/* The ports to test: those that resil offers, and those that it cannot. */
struct port_list {
	struct fi_info *all;
	json_t *described;
	json_t *warnings;
	struct fi_info *infos[MAX_PORTS];
	/* A job's ranks would be dealt different ones.  Set by the caller. */
	bool dealt;
};

/* 0 or fi_getinfo's error. */
int port_list_read(struct port_list *list);
/* The same for processes that share their addresses; "" if unknown. */
void network_stack_name(struct resil_text *name);
struct fi_info *port_list_find(const struct port_list *list, const char *name);

struct endpoint {
	struct fid_fabric *fabric;
	struct fid_domain *domain;
	struct fid_av *av;
	struct fid_cq *cq;
	struct fid_ep *ep;
	fi_addr_t peer;
};

struct traffic {
	bool leads;
	size_t size;
	struct timeouts timeouts;
	/* The leader's results: one way in nanoseconds, and bytes a second. */
	uint64_t latency;
	uint64_t bandwidth;
	/* It lacked a processor for much of the time. */
	bool busy;
	json_t *failure;
};

/* After a failure the endpoint has operations pending, and must not be used. */
bool traffic_run(const struct endpoint *endpoint, struct traffic *traffic);

#endif
