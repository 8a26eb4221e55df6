/* SPDX-License-Identifier: BSD-2-Clause */
/* Opening a backend just to see whether it opens. */
#include <stdlib.h>
#include <string.h>

#include "resil_backend.h"

void resil_trial_close(struct resil_trial *trial)
{
	if (trial->domain)
		(void) fi_close(&trial->domain->fid);
	if (trial->fabric)
		(void) fi_close(&trial->fabric->fid);
	resil_freeinfo(trial->list);
	*trial = (struct resil_trial){0};
}

int resil_trial_open(const char *backend, const char *domain,
		     struct resil_trial *trial)
{
	struct fi_info *info;
	int ret;

	*trial = (struct resil_trial){0};
	ret = resil_backend_getinfo(backend, fi_version(), NULL, NULL, 0, NULL,
				    &trial->list);
	if (ret)
		return ret;

	for (info = trial->list; info; info = info->next) {
		if (!domain || !strcmp(info->domain_attr->name, domain))
			break;
	}
	ret = info ? resil_backend_fabric(backend, info->fabric_attr,
					  &trial->fabric, NULL) :
		     -FI_ENODATA;
	if (!ret)
		ret = fi_domain(trial->fabric, info, &trial->domain, NULL);
	if (ret) {
		trial->domain = NULL;
		resil_trial_close(trial);
	}
	return ret;
}
