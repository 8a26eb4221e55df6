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

static int open_on(const char *backend, struct fi_info *info,
		   struct resil_trial *trial)
{
	int ret = resil_backend_fabric(backend, info->fabric_attr,
				       &trial->fabric, NULL);

	if (!ret)
		ret = fi_domain(trial->fabric, info, &trial->domain, NULL);
	if (ret) {
		trial->domain = NULL;
		resil_trial_close(trial);
	}
	return ret;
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
	if (info)
		return open_on(backend, info, trial);
	resil_trial_close(trial);
	return -FI_ENODATA;
}

int resil_trial_run(const char *backend, const struct fi_info *info)
{
	struct resil_trial trial = {resil_info_for_lower(info, backend)};
	int ret =
		trial.list ? open_on(backend, trial.list, &trial) : -FI_ENOMEM;

	resil_trial_close(&trial);
	return ret;
}
