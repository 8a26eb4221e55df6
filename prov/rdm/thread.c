/* SPDX-License-Identifier: BSD-2-Clause */
/* Automatic progress: one thread for a domain. */
#include <pthread.h>

#include "waiter.h"

struct rdm_thread {
	struct rdm_waiter waiter;
	pthread_t thread;
	bool must_stop;
};

static bool must_stop(const void *arg)
{
	return ((const struct rdm_thread *) arg)->must_stop;
}

static void *run(void *arg)
{
	struct rdm_thread *thread = arg;

	rdm_lock(thread->waiter.domain);
	while (!thread->must_stop)
		(void) rdm_waiter_sleep(&thread->waiter, RESIL_NEVER, must_stop,
					thread);
	rdm_unlock(thread->waiter.domain);
	return NULL;
}

int rdm_thread_start(struct rdm_domain *domain)
{
	struct rdm_thread *thread = calloc(1, sizeof(*thread));
	int ret;

	if (!thread)
		return -FI_ENOMEM;
	thread->waiter = (struct rdm_waiter){.domain = domain,
					     .kind = FI_WAIT_FD,
					     .needs_fds = true};
	ret = rdm_waiter_open(&thread->waiter, NULL);
	if (ret)
		goto free_thread;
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

void rdm_thread_stop(struct rdm_domain *domain)
{
	struct rdm_thread *thread = domain->thread;

	if (!thread)
		return;
	rdm_lock(domain);
	thread->must_stop = true;
	rdm_waiter_ring(&thread->waiter);
	rdm_unlock(domain);
	(void) pthread_join(thread->thread, NULL);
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
	return domain->thread &&
	       pthread_equal(domain->thread->thread, pthread_self());
}
