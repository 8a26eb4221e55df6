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
#define LOCK_WAIT (100 * RESIL_MSEC)
#define NAP_TIME  RESIL_MSEC
/* For goodbyes to leave before the kernel ends the connections. */
#define LEAVING_TIME (20 * RESIL_MSEC)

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

static bool say_goodbye(struct rdm_domain *domain)
{
	struct resil_list *entry;
	bool any = false;

	if (is_shared || domain->pid != getpid() || !seize(domain))
		return false;
	RESIL_LIST_FOREACH(&domain->eps, entry)
		any |= rdm_conns_say_goodbye(
			resil_container(entry, struct rdm_ep, in_domain));
	if (domain->is_locked)
		resil_mutex_unlock(&domain->lock);
	domain->is_exiting = false;
	return any;
}

/* Any other status is a failure, which its peers must not wait out. */
static void at_exit(int status, void *unused)
{
	struct resil_list *entry;
	bool any = false;

	if (status & 0xff || is_unloaded ||
	    !resil_mutex_await(&lock, resil_now() + LOCK_WAIT))
		return;
	RESIL_LIST_FOREACH(&domains, entry)
		any |= say_goodbye(
			resil_container(entry, struct rdm_domain, in_process));
	resil_mutex_unlock(&lock);
	if (any)
		nap(LEAVING_TIME);
}

static void take_lock(void)
{
	resil_mutex_lock(&lock);
}

static void drop_lock(void)
{
	resil_mutex_unlock(&lock);
}

static void go_on_as_parent(void)
{
	is_shared |= !resil_settings()->close_on_fork &&
		     !resil_list_is_empty(&domains);
	drop_lock();
}

static void go_on_as_child(void)
{
	is_shared = false;
	drop_lock();
}

/* Without memory for these, peers take the exit for a kill. */
static void register_handlers(void)
{
	if (!pthread_atfork(take_lock, go_on_as_parent, go_on_as_child))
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
}

void resil_rdm_cleanup(void)
{
	is_unloaded = true;
}
