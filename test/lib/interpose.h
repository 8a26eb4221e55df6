/* SPDX-License-Identifier: BSD-2-Clause */
/* Stands in front of the C library, to see resil's calls and to fail them. */
#ifndef TEST_INTERPOSE_H
#define TEST_INTERPOSE_H

#include <stdbool.h>

enum call_kind {
	CALL_ALLOCATES,
	CALL_LOCKS,
	/* For a descriptor, a mapping or a thread. */
	CALL_ASKS_KERNEL,
};

/* Sees each such call from libresil; true fails it, unless it locks. */
extern bool (*_Atomic on_resils_call)(enum call_kind kind, const char *name);

/*
 * The blocks that libresil has allocated while it was watched, and still has.
 */
int blocks_held(void);

#endif
