/* SPDX-License-Identifier: BSD-2-Clause */
/* The wait object of a queue, a counter or the progress thread, and the
 * endpoints that it drives. */
#ifndef RDM_WAITER_H
#define RDM_WAITER_H

#include "domain.h"

struct rdm_ep;

struct rdm_waiter {
	struct rdm_domain *domain;
	struct rdm_ep **eps;
	size_t ep_count;
	/* Somebody may be asleep, and has not been woken. */
	bool is_armed;
	atomic_bool is_rung;
	/* Its endpoints are to have wait objects, though that slows tcp. */
	bool needs_fds;
	/* Threads in poll(), those of them that the last ring has yet to wake,
	 * and its number. */
	unsigned int sleepers, unwoken, rings;
	enum fi_wait_obj kind;
	/* Whether there is news for the program. */
	bool (*is_ready)(struct rdm_waiter *waiter);
	int event_fd;
	/* Made when the program asks for it, or else the wait set's; -1 until
	 * then. */
	int epoll_fd;
	struct fid_wait *set;
	struct resil_wait_member member;
	/* The poll sets that it is in. */
	size_t polls;
};

/* These two take the lock.  The caller fills in the domain, kind, needs_fds and
 * is_ready. */
int rdm_waiter_open(struct rdm_waiter *waiter, struct fid_wait *set);
int rdm_waiter_close(struct rdm_waiter *waiter);
/* As do these: FI_GETWAIT and FI_GETWAITOBJ, and fi_trywait. */
int rdm_waiter_control(struct rdm_waiter *waiter, int command, void *arg);
int rdm_waiter_try(struct rdm_waiter *waiter);

/* Neither minds being repeated. */
int rdm_waiter_attach(struct rdm_waiter *waiter, struct rdm_ep *ep);
void rdm_waiter_detach(struct rdm_waiter *waiter, struct rdm_ep *ep);
/* The endpoint has been enabled, and so has its descriptors. */
int rdm_waiter_watch(struct rdm_waiter *waiter, struct rdm_ep *ep);

/* Whether all its endpoints have descriptors. */
bool rdm_waiter_can_sleep(const struct rdm_waiter *waiter);
void rdm_waiter_ring(struct rdm_waiter *waiter);
/* Needs no lock: any thread may call fi_cq_signal, whatever the threading
 * level. */
void rdm_waiter_signal(struct rdm_waiter *waiter);
/*
 * Progresses, and then drops the lock until something may have happened, or
 * "end" comes.  Returns -FI_EINTR for a signal.
 */
int rdm_waiter_sleep(struct rdm_waiter *waiter, uint64_t end,
		     bool (*is_done)(const void *arg), const void *arg);

static inline void rdm_waiter_wake(struct rdm_waiter *waiter)
{
	if (RESIL_UNLIKELY(waiter->is_armed))
		rdm_waiter_ring(waiter);
}

/* poll.c: NULL if the object is no queue or counter of ours. */
struct rdm_waiter *rdm_waiter_of(struct fid *fid);

/* thread.c */
int rdm_thread_start(struct rdm_domain *domain);
/* In a forked child that carries on: starts it anew. */
void rdm_thread_adopt(struct rdm_domain *domain);
/* Ends the thread, unless the lock cannot be had by "end".  Takes the lock. */
void rdm_thread_end(struct rdm_domain *domain, uint64_t end);
void rdm_thread_stop(struct rdm_domain *domain);
bool rdm_is_own_thread(const struct rdm_domain *domain);
/* NULL without one. */
struct rdm_waiter *rdm_thread_waiter(struct rdm_domain *domain);

#endif
