/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A domain's thread.  With automatic progress it serves all the time.  With
 * failover alone it stands in while the program is away, since a send that has
 * completed may have to go again.
 */

#include <pthread.h>
#include <unistd.h>

#include "ep.h"

#define AWAY_TIME (30 * RESIL_MSEC)
#define WATCH_NAP (100 * RESIL_MSEC)
/* Without descriptors: how long after the last packet to look often. */
#define LIVELY_TIME (20 * RESIL_MSEC)
#define LIVELY_NAP  (200 * RESIL_USEC)

struct rdm_thread {
	struct rdm_waiter waiter;
	pthread_t thread;
	/* The process that has it, which a forked child has not; or 0. */
	pid_t pid;
	bool must_stop;
	/* It serves although the program is near, until then. */
	uint64_t eager_until;
};

static bool must_stop(const void *arg)
{
	return ((const struct rdm_thread *) arg)->must_stop;
}

static void doze(struct rdm_thread *thread, uint64_t time)
{
	struct rdm_domain *domain = thread->waiter.domain;

	rdm_unlock(domain);
	resil_futex_wait(&domain->stops_thread, false, resil_now() + time);
	rdm_lock(domain);
}

static uint64_t longest_nap(const struct rdm_waiter *waiter)
{
	uint64_t nap = WATCH_NAP;

	for (size_t i = 0; i < waiter->ep_count; i++)
		nap = RESIL_MIN(nap, rdm_failover_nap(waiter->eps[i]));
	return nap;
}

static bool needs_us(const struct rdm_thread *thread, const struct rdm_ep *ep,
		     uint64_t now)
{
	return now - ep->progressed_at >= AWAY_TIME ||
	       now < thread->eager_until;
}

static void poll_once(struct rdm_thread *thread)
{
	struct rdm_waiter *waiter = &thread->waiter;
	uint64_t now = resil_coarse_now(), nap = WATCH_NAP;
	struct rdm_ep *ep;

	for (size_t i = 0; i < waiter->ep_count; i++) {
		ep = waiter->eps[i];
		if (!needs_us(thread, ep, now))
			continue;
		rdm_progress_with_events(ep);
		nap = RESIL_MIN(nap, rdm_failover_nap(ep));
		if (ep->was_busy)
			nap = 0;
		else if (resil_now() <
			 rdm_ep_busy_at(ep, resil_now()) + LIVELY_TIME)
			nap = RESIL_MIN(nap, LIVELY_NAP);
	}
	doze(thread, nap);
}

/*
 * With failover a peer's write needs our processor.  A program that waits for
 * one by reading its memory is near, but leaves every one of them to us.
 */
static void stand_in(struct rdm_thread *thread)
{
	struct rdm_waiter *waiter = &thread->waiter;
	struct rdm_domain *domain = waiter->domain;
	uint64_t now = resil_coarse_now();
	bool has_all = true;

	if (domain->writes_of_thread > 0) {
		thread->eager_until = now + WATCH_NAP;
		domain->writes_of_thread = 0;
	}
	for (size_t i = 0; i < waiter->ep_count; i++)
		has_all &= needs_us(thread, waiter->eps[i], now);
	if (has_all && rdm_waiter_can_sleep(waiter))
		(void) rdm_waiter_sleep(waiter,
					resil_now() + longest_nap(waiter),
					must_stop, thread);
	else
		poll_once(thread);
}

static void *run(void *arg)
{
	struct rdm_thread *thread = arg;
	struct rdm_waiter *waiter = &thread->waiter;
	const struct rdm_shape *shape = &waiter->domain->shape;

	rdm_lock(waiter->domain);
	while (!thread->must_stop) {
		if (!shape->has_auto_progress)
			stand_in(thread);
		else
			(void) rdm_waiter_sleep(
				waiter,
				shape->fails_over ?
					resil_now() + longest_nap(waiter) :
					RESIL_NEVER,
				must_stop, thread);
	}
	rdm_unlock(waiter->domain);
	return NULL;
}

/* Descriptors slow tcp, but an adapter's cost nothing until they are armed. */
int rdm_thread_start(struct rdm_domain *domain)
{
	struct rdm_thread *thread = calloc(1, sizeof(*thread));
	int ret;

	if (!thread)
		return -FI_ENOMEM;
	thread->waiter = (struct rdm_waiter){
		.domain = domain,
		.kind = FI_WAIT_FD,
		.needs_fds = domain->shape.has_auto_progress ||
			     domain->ports->is_hca};
	ret = rdm_waiter_open(&thread->waiter, NULL);
	if (ret)
		goto free_thread;
	thread->pid = getpid();
	rdm_lock(domain);
	ret = resil_thread_create(&thread->thread, run, thread);
	domain->thread = ret ? NULL : thread;
	rdm_unlock(domain);
	if (ret)
		goto close_waiter;
	return 0;

close_waiter:
	(void) rdm_waiter_close(&thread->waiter);
free_thread:
	free(thread);
	return ret;
}

/* Without memory, the child does without. */
void rdm_thread_adopt(struct rdm_domain *domain)
{
	struct rdm_thread *thread = domain->thread;

	if (!thread || !thread->pid || thread->pid == getpid())
		return;
	thread->waiter.sleepers = thread->waiter.unwoken = 0;
	thread->pid = resil_thread_create(&thread->thread, run, thread) ?
			      0 :
			      getpid();
}

void rdm_thread_end(struct rdm_domain *domain, uint64_t end)
{
	struct rdm_thread *thread = domain->thread;

	if (!thread || thread->pid != getpid() ||
	    !resil_mutex_await(&domain->lock, end))
		return;
	thread->must_stop = true;
	thread->pid = 0;
	domain->stops_thread = true;
	resil_futex_wake(&domain->stops_thread);
	rdm_waiter_ring(&thread->waiter);
	rdm_unlock(domain);
	(void) pthread_join(thread->thread, NULL);
}

void rdm_thread_stop(struct rdm_domain *domain)
{
	struct rdm_thread *thread = domain->thread;

	if (!thread)
		return;
	rdm_thread_end(domain, RESIL_NEVER);
	(void) rdm_waiter_close(&thread->waiter);
	free(thread);
	domain->thread = NULL;
}

struct rdm_waiter *rdm_thread_waiter(struct rdm_domain *domain)
{
	return domain->thread ? &domain->thread->waiter : NULL;
}

bool rdm_is_own_thread(const struct rdm_domain *domain)
{
	return domain->thread && !domain->thread->must_stop &&
	       pthread_equal(domain->thread->thread, pthread_self());
}
