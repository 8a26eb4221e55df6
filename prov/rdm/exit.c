/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The goodbye of a process that exits with its endpoints open.  Nothing is
 * progressed, since the buffers of its receives may be gone with main().  The
 * endpoints stay usable, for the exit handlers that run after this one.
 */
#include <time.h>
#include <unistd.h>

#include "conn.h"

/* For a thread that is in libfabric to come out. */
#define LOCK_WAIT   (100 * RESIL_MSEC)
#define NAP_TIME    RESIL_MSEC
#define THREAD_WAIT RESIL_SEC

static atomic_int lock;
static struct resil_list domains = {&domains, &domains};
static atomic_bool is_unloaded;
/* A child has the connections too, and may be the one that carries on. */
static bool is_shared;

static void nap(uint64_t time)
{
	(void) nanosleep(&(struct timespec){.tv_nsec = (long) time}, NULL);
}

void rdm_exit_await(struct rdm_domain *domain)
{
	do {
		domain->is_entered = false;
		nap(NAP_TIME);
		domain->is_entered = true;
	} while (domain->is_exiting);
}

/* rdm_lock has no barrier between its store and its load; the first nap gives
 * that store the time to be seen here. */
static bool seize(struct rdm_domain *domain)
{
	uint64_t end = resil_now() + LOCK_WAIT;

	if (domain->is_locked)
		return resil_mutex_await(&domain->lock, end);
	domain->is_exiting = true;
	do {
		nap(NAP_TIME);
		if (!domain->is_entered)
			return true;
	} while (resil_now() < end);
	domain->is_exiting = false;
	return false;
}

static uint64_t say_goodbye(struct rdm_domain *domain)
{
	struct resil_list *entry;
	uint64_t longest = 0, time;

	if (is_shared || domain->pid != getpid() || !seize(domain))
		return 0;
	RESIL_LIST_FOREACH(&domain->eps, entry) {
		time = rdm_conns_say_goodbye(
			resil_container(entry, struct rdm_ep, in_domain));
		longest = RESIL_MAX(longest, time);
	}
	if (domain->is_locked)
		resil_mutex_unlock(&domain->lock);
	domain->is_exiting = false;
	return longest;
}

static void at_exit(int status, void *unused)
{
	uint64_t longest = 0, time;
	struct rdm_domain *domain;
	struct resil_list *entry;

	if (is_unloaded || !resil_mutex_await(&lock, resil_now() + LOCK_WAIT))
		return;
	RESIL_LIST_FOREACH(&domains, entry) {
		domain = resil_container(entry, struct rdm_domain, in_process);
		/* The program has not asked for it, so it must not run into the
		 * unloading of libfabric. */
		if (!domain->shape.has_auto_progress)
			rdm_thread_end(domain, resil_now() + THREAD_WAIT);
		/* Any other status is a failure, which peers must not wait out.
		 */
		time = status & 0xff ? 0 : say_goodbye(domain);
		longest = RESIL_MAX(longest, time);
	}
	resil_mutex_unlock(&lock);
	if (longest)
		nap(longest);
}

static void take_lock(void)
{
	resil_mutex_lock(&lock);
}

static void drop_lock(void)
{
	resil_mutex_unlock(&lock);
}

/* A child must not inherit a domain that its thread is in the middle of. */
static void prepare_fork(void)
{
	uint64_t end = resil_now() + THREAD_WAIT;
	struct rdm_domain *domain;
	struct resil_list *entry;

	take_lock();
	RESIL_LIST_FOREACH(&domains, entry) {
		domain = resil_container(entry, struct rdm_domain, in_process);
		domain->is_held_for_fork =
			domain->thread && resil_mutex_await(&domain->lock, end);
	}
}

static void finish_fork(void)
{
	struct rdm_domain *domain;
	struct resil_list *entry;

	RESIL_LIST_FOREACH(&domains, entry) {
		domain = resil_container(entry, struct rdm_domain, in_process);
		if (domain->is_held_for_fork)
			resil_mutex_unlock(&domain->lock);
	}
	drop_lock();
}

static void go_on_as_parent(void)
{
	is_shared |= !resil_settings()->close_on_fork &&
		     !resil_list_is_empty(&domains);
	finish_fork();
}

static void go_on_as_child(void)
{
	is_shared = false;
	finish_fork();
}

/* Without memory for these, peers take the exit for a kill. */
static void register_handlers(void)
{
	if (!pthread_atfork(prepare_fork, go_on_as_parent, go_on_as_child))
		(void) on_exit(at_exit, NULL);
}

void rdm_exit_join(struct rdm_domain *domain)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	(void) pthread_once(&once, register_handlers);
	/* libfabric also cleans up a module that it has found twice. */
	is_unloaded = false;
	domain->pid = getpid();
	take_lock();
	resil_list_insert(&domains, &domain->in_process);
	drop_lock();
}

void rdm_exit_leave(struct rdm_domain *domain)
{
	take_lock();
	resil_list_remove(&domain->in_process);
	drop_lock();
}

void rdm_exit_adopt(struct rdm_domain *domain)
{
	if (!domain->status.is_inherited)
		return;
	domain->pid = getpid();
	resil_status_refresh(&domain->status);
	rdm_thread_adopt(domain);
}

void resil_rdm_cleanup(void)
{
	is_unloaded = true;
}
