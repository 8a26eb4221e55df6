/* SPDX-License-Identifier: BSD-2-Clause */
/* Opening gni whether or not /dev/kdreg can be had. */
#ifndef RESIL_GNI_H
#define RESIL_GNI_H

#include "resil_backend.h"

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
