/* SPDX-License-Identifier: BSD-2-Clause */
/* Opening a backend's domain so that it has a cache of registrations. */
#ifndef RESIL_CACHE_H
#define RESIL_CACHE_H

#include "resil_abi.h"
#include "resil_report.h"

/* The values of FI_RESIL_MR_CACHE. */
enum resil_cache_mode {
	RESIL_CACHE_TRY,
	RESIL_CACHE_REQUIRE,
	RESIL_CACHE_OFF,
};

/* The arguments of fi_domain2. */
struct resil_domain_request {
	struct fid_fabric *fabric;
	struct fi_info *info;
	uint64_t flags;
	void *context;
};

/* Returns 0 or -errno, even where the backend's code is positive. */
int resil_domain_request_open(const struct resil_domain_request *request,
			      struct fid_domain **domain);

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

/* If kdreg is in the way, *fabric moves to the gni without it; *retired is then
 * the first. */
struct resil_gni_fabrics {
	struct fid_fabric **fabric;
	struct fid_fabric **retired;
};

/* Moves at once if it can tell, since gni binds only objects of one fabric. */
void resil_gni_fabric_opened(struct resil_gni_fabrics fabrics, char *name);
int resil_open_gni_domain(struct resil_domain_request request,
			  struct resil_gni_fabrics fabrics,
			  struct fid_domain **domain);
/* False only if kdreg is in the way and there is no alternative.  Never takes
 * the device. */
bool resil_gni_usable(const struct fi_info *info,
		      struct resil_finding *why_not);
/* Explains udreg's failure to make its cache.  Returns ret. */
int resil_gni_late_failure(int ret);

#endif
