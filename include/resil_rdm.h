/* SPDX-License-Identifier: BSD-2-Clause */
/* resil's RDM endpoint, as the front sees it. */
#ifndef RESIL_RDM_H
#define RESIL_RDM_H

#include "resil_mem.h"

struct resil_rdm_request {
	const char *backend;
	uint32_t api_version;
	const struct fi_info *info;
	struct resil_pin_plan plan;
	void *context;
};

int resil_rdm_domain(const struct resil_rdm_request *request,
		     struct fid_domain **domain);

/* libfabric is being unloaded, so no backend may be called any more. */
void resil_rdm_cleanup(void);

/* fi_trywait on one object; -FI_ENOSYS if it is no queue or counter of ours. */
int resil_rdm_trywait(struct fid *fid);

#endif
