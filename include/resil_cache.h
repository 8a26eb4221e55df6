/* SPDX-License-Identifier: BSD-2-Clause */
/* Opening a backend's domain so that it has a cache of registrations. */
#ifndef RESIL_CACHE_H
#define RESIL_CACHE_H

#include "resil_backend.h"

/* For a backend that uses libfabric's cache: imports our monitor if libfabric's
 * will not start. */
int resil_open_cached_domain(const char *backend,
			     const struct resil_domain_request *request,
			     struct fid_domain **domain);

/*
 * libfabric 2.6 takes nodes for its cache's tree without the lock.  So with our
 * monitor, registrations and notices take turns.  Pass the result to the
 * second.
 */
bool resil_cache_enter(void);
void resil_cache_leave(bool entered);
/* As libfabric unloads. */
void resil_cache_cleanup(void);

#endif
