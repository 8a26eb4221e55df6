/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "lock.h"
#include "resil_host.h"

void paths_sleep_on(atomic_int *word, int value, uint64_t end)
{
	struct timespec until = {(time_t) (end / RESIL_SEC),
				 (long) (end % RESIL_SEC)};
	int saved_errno = errno;

	(void) syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, value,
		       end == RESIL_NEVER ? NULL : &until, NULL,
		       FUTEX_BITSET_MATCH_ANY);
	errno = saved_errno;
}

void paths_wake(atomic_int *word)
{
	(void) syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1);
}

bool paths_mutex_await(atomic_int *mutex, uint64_t end)
{
	while (atomic_exchange(mutex, PATHS_WANTED) != PATHS_FREE) {
		if (resil_now() >= end)
			return false;
		paths_sleep_on(mutex, PATHS_WANTED, end);
	}
	return true;
}
