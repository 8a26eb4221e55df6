/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A child of fork() would keep its parent's connections up after the parent has
 * died, so that no peer noticed.  It gets /dev/null in their place.
 */
#include <fcntl.h>
#include <stdatomic.h>
#include <unistd.h>

#include "resil_backend.h"

/* One for tcp and one for verbs. */
static resil_fd_test *_Atomic tests[2];
static atomic_bool is_needed;

static bool replace_if_ours(int fd, const void *null)
{
	resil_fd_test *is_ours;
	size_t i;

	for (i = 0; i < RESIL_COUNT(tests); i++) {
		is_ours = tests[i];
		if (is_ours && is_ours(fd))
			(void) dup3(*(const int *) null, fd, O_CLOEXEC);
	}
	return false;
}

static void close_in_child(void)
{
	int null;

	if (!atomic_exchange(&is_needed, false))
		return;
	null = open("/dev/null", O_RDWR | O_CLOEXEC);
	if (null < 0)
		return;
	(void) resil_find_fd(replace_if_ours, &null);
	close(null);
}

static void watch_forks(void)
{
	(void) pthread_atfork(NULL, NULL, close_in_child);
}

static bool is_a_rank(void)
{
	struct resil_job job;

	resil_job_identify(&job);
	return job.rank;
}

void resil_close_after_fork(resil_fd_test *is_ours, bool has_connection)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	resil_fd_test *known;
	size_t i;

	if (!resil_settings()->close_on_fork)
		return;
	(void) pthread_once(&once, watch_forks);
	for (i = 0; i < RESIL_COUNT(tests); i++) {
		known = NULL;
		if (atomic_compare_exchange_strong(&tests[i], &known,
						   is_ours) ||
		    known == is_ours)
			break;
	}
	/* A server may begin to listen, and then become a daemon. */
	if (has_connection || is_a_rank())
		is_needed = true;
}
