/* SPDX-License-Identifier: BSD-2-Clause */
/* The link provider, as the front sees it. */
#ifndef RESIL_LINK_H
#define RESIL_LINK_H

#include <rdma/providers/fi_prov.h>

#include "resil_abi.h"

/* The entry points of the two modules.  "version" is the module's own. */
struct fi_provider *resil_link_provider(const char *version);
struct fi_provider *resil_front_provider(const char *version);

struct resil_eq;

/*
 * The link answers rxm only while the front is calling rxm, and learns from
 * the front what rxm does not pass on.
 */
struct resil_rxm_call {
	const char *backend;
	/* rxm sends its own packets, and not the application's bare data. */
	bool framed;
	/* The link may copy into the application's receive buffers. */
	bool joins_segments;
	/* Work within the budget of locked memory. */
	bool fit;
	/* The answer is for the application, and rxm opens nothing with it. */
	bool only_asks;
	/* Out: the most that the backend can inject. */
	size_t inject_size;
	/* Out: the event queue that a new rxm endpoint opened. */
	struct resil_eq *eq;
	/* With failover.  Out of fi_domain and into fi_endpoint; and out of
	 * that. */
	struct paths_domain *paths;
	struct paths_hub *hub;
};

/* Set by the front around each call, for the calling thread. */
extern _Thread_local struct resil_rxm_call *resil_rxm_call;

/* The front is in one of rxm's sends; and rxm has failed to pin a pool. */
extern _Thread_local bool resil_rxm_sending, resil_pool_starved;

/* A fabric for the application's own use, which knows it as "name". */
int resil_link_fabric(const char *backend, const char *name,
		      const struct fi_fabric_attr *attr,
		      struct fid_fabric **fabric, void *context);

/*
 * Readies the rxm endpoint that opened "eq" for closing: runs "progress" until
 * rxm has nothing left to send, and has its connections drain as they close.
 */
void resil_link_finish_sends(struct resil_eq *eq, void (*progress)(void *arg),
			     void *arg);

int resil_epoll_add(int epoll_fd, int fd);
int resil_epoll_add_fid(int epoll_fd, struct fid *fid);

/* Answers FI_GETWAIT and FI_GETWAITOBJ with a single descriptor. */
int resil_getwait(int fd, enum fi_wait_obj wait_obj, int command, void *arg);

/* Those that the application has bound to an rxm endpoint. */
struct resil_counters {
	struct fid_cntr *send, *write, *read;
};

struct resil_counters *resil_link_counters(struct resil_eq *eq);
/* Whether rxm's error stands for a message whose sender was lost. */
bool resil_link_is_failed_receive(const struct fi_cq_err_entry *entry,
				  int *prov_errno);

#endif
