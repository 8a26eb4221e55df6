/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "resil_host.h"
#include "resil_lock.h"

void resil_futex_wait(atomic_int *word, int value, uint64_t end)
{
	struct timespec until = {(time_t) (end / RESIL_SEC),
				 (long) (end % RESIL_SEC)};
	int saved_errno = errno;

	(void) syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, value,
		       end == RESIL_NEVER ? NULL : &until, NULL,
		       FUTEX_BITSET_MATCH_ANY);
	errno = saved_errno;
}

void resil_futex_wake(atomic_int *word)
{
	(void) syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1);
}

bool resil_mutex_await(atomic_int *mutex, uint64_t end)
{
	while (atomic_exchange(mutex, RESIL_MUTEX_WANTED) != RESIL_MUTEX_FREE) {
		if (resil_now() >= end)
			return false;
		resil_futex_wait(mutex, RESIL_MUTEX_WANTED, end);
	}
	return true;
}
