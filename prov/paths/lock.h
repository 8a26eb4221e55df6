/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A mutex that is taken and released inline.  A message takes it four times,
 * and pthread's would alone use half of what failover may cost.
 */
#ifndef RESIL_PATHS_LOCK_H
#define RESIL_PATHS_LOCK_H

#include <stdatomic.h>

#include "resil.h"

enum {
	PATHS_FREE,
	PATHS_TAKEN,
	PATHS_WANTED
};

/* False if "end", by resil_now, comes first. */
bool paths_mutex_await(atomic_int *mutex, uint64_t end);
/* Until the word may have changed from that value, or "end". */
void paths_sleep_on(atomic_int *word, int value, uint64_t end);
void paths_wake(atomic_int *word);

static inline void paths_mutex_lock(atomic_int *mutex)
{
	int state = PATHS_FREE;

	if (RESIL_UNLIKELY(!atomic_compare_exchange_strong(mutex, &state,
							   PATHS_TAKEN)))
		(void) paths_mutex_await(mutex, RESIL_NEVER);
}

static inline void paths_mutex_unlock(atomic_int *mutex)
{
	if (RESIL_UNLIKELY(atomic_exchange(mutex, PATHS_FREE) == PATHS_WANTED))
		paths_wake(mutex);
}

#endif
