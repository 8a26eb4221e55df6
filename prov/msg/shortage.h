/* SPDX-License-Identifier: BSD-2-Clause */
/* Names the limit behind a backend's bare "Cannot allocate memory". */
#ifndef RESIL_SHORTAGE_H
#define RESIL_SHORTAGE_H

#include "msg.h"

enum resil_resource {
	RESIL_SHORT_OF_REGIONS,
	RESIL_SHORT_OF_QUEUES,
	RESIL_SHORT_OF_QUEUE_PAIRS,
};

/*
 * For a call that was to pin "bytes" (0 if unknown) and returned "ret". Reports
 * a shortage, and returns the error to pass on: never -FI_EAGAIN.
 */
int resil_shortage(struct resil_domain *domain, enum resil_resource resource,
		   uint64_t bytes, int ret);
/* Reports it, and returns -FI_ENOMEM. */
int resil_short_of_memlock(struct resil_domain *domain, const char *what,
			   uint64_t bytes);

/* A domain's registrations, where they are the backend's own. */
extern struct fi_ops_mr resil_mr_ops;
/* Newer verbs drops a queue pair's EAGAIN, so this limit looks like silence. */
bool resil_is_at_cgroup_limit(struct resil_domain *domain);

#endif
