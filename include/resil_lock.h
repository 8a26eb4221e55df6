/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A mutex that is taken and released inline.  Each message takes one several
 * times, and pthread's costs five times as many instructions.
 */
#ifndef RESIL_LOCK_H
#define RESIL_LOCK_H

#include <stdatomic.h>

#include "resil.h"

enum {
	RESIL_MUTEX_FREE,
	RESIL_MUTEX_TAKEN,
	RESIL_MUTEX_WANTED
};

/* False if "end", by resil_now, comes first. */
bool resil_mutex_await(atomic_int *mutex, uint64_t end);
/* Until the word may have changed from that value, or "end". */
void resil_futex_wait(atomic_int *word, int value, uint64_t end);
void resil_futex_wake(atomic_int *word);

static inline void resil_mutex_lock(atomic_int *mutex)
{
	int state = RESIL_MUTEX_FREE;

	if (RESIL_UNLIKELY(!atomic_compare_exchange_strong(mutex, &state,
							   RESIL_MUTEX_TAKEN)))
		(void) resil_mutex_await(mutex, RESIL_NEVER);
}

static inline void resil_mutex_unlock(atomic_int *mutex)
{
	if (RESIL_UNLIKELY(atomic_exchange(mutex, RESIL_MUTEX_FREE) ==
			   RESIL_MUTEX_WANTED))
		resil_futex_wake(mutex);
}

#endif
