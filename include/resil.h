/* SPDX-License-Identifier: BSD-2-Clause */
/* What every part of resil needs: small macros and units. */
#ifndef RESIL_H
#define RESIL_H

#include "config.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* uthash would otherwise call exit() when memory runs out. */
#define HASH_NONFATAL_OOM 1

#define RESIL_EXPORT	   __attribute__((visibility("default")))
#define RESIL_PRINTF(f, a) __attribute__((format(printf, f, a)))
#define RESIL_SLOW_PATH	   __attribute__((noinline, cold))
#define RESIL_NOINLINE	   __attribute__((noinline))
#define RESIL_FLATTEN	   __attribute__((flatten))
#define RESIL_LIKELY(x)	   __builtin_expect(!!(x), 1)
#define RESIL_UNLIKELY(x)  __builtin_expect(!!(x), 0)
#define RESIL_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define RESIL_MIN(a, b)	   ((a) < (b) ? (a) : (b))
#define RESIL_MAX(a, b)	   ((a) > (b) ? (a) : (b))

/* One key of a comparison function. */
#define RESIL_LOWER_FIRST(a, b)                    \
	do {                                       \
		if ((a) != (b))                    \
			return (a) < (b) ? -1 : 1; \
	} while (0)

#define resil_container(ptr, type, field) \
	((type *) (void *) ((char *) (ptr) -offsetof(type, field)))

/* Times and durations are nanoseconds in a uint64_t. */
#define RESIL_USEC  UINT64_C(1000)
#define RESIL_MSEC  (1000 * RESIL_USEC)
#define RESIL_SEC   (1000 * RESIL_MSEC)
#define RESIL_NEVER UINT64_MAX

static inline uint64_t resil_after(uint64_t time, uint64_t duration)
{
	return duration > RESIL_NEVER - time ? RESIL_NEVER : time + duration;
}

#endif
