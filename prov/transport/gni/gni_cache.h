/* SPDX-License-Identifier: BSD-2-Clause */
/* Choosing the cache of a gni without kdreg, before its first registration. */
#ifndef RESIL_GNI_CACHE_H
#define RESIL_GNI_CACHE_H

#include "resil_gni.h"

/* Only udreg hears of unmapped pages without kdreg, so only it may be lazy. */
enum resil_gni_cache {
	/* gni's own choice, deregistering at once. */
	RESIL_GNI_PROMPT,
	RESIL_GNI_PROMPT_UDREG,
	RESIL_GNI_LAZY_UDREG,
};

int resil_gni_open_with_cache(const struct resil_domain_request *request,
			      enum resil_gni_cache cache,
			      struct fid_domain **domain);
/* 0 if udreg works; positive if gni wants no cache, as for scalable
 * registration. */
int resil_gni_try_udreg(const struct resil_domain_request *request);

#endif
