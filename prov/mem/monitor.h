/* SPDX-License-Identifier: BSD-2-Clause */
/* A memory monitor for libfabric's cache, on a userfaultfd that needs no
 * privilege. */
#ifndef RESIL_MONITOR_H
#define RESIL_MONITOR_H

#include <stdbool.h>
#include <stdint.h>

struct resil_range {
	uintptr_t start;
	uintptr_t end;
};

/*
 * -FI_EBUSY if a cache uses libfabric's own monitor, or another was imported.
 */
int resil_monitor_import(void);
/* Whether a cache has started it; a loadable provider's never does. */
bool resil_monitor_started(void);
/* Why it watches nothing, so that nothing is cached; NULL if it works. */
const char *resil_monitor_fault(void);

/*
 * Widens the range to whole mappings.  False unless all are private and
 * anonymous: other pages can be taken away unseen.  Allocates nothing.
 */
bool resil_widen_to_private_mappings(struct resil_range *range);

/* kernel.c */
/* A userfaultfd for the monitor; -ENOTSUP if it lacks a feature, or -EPERM. */
int resil_uffd_open(void);
bool resil_mappings_are_changing(int uffd);
/*
 * Whether that answer holds for changes that overlap.  Nobody may be reading.
 */
bool resil_kernel_counts_changes(int uffd);

#endif
