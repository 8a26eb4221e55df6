/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>

#include "gni_cache.h"
#include "gni_ext.h"

static int choose_cache(struct fid *domain, enum resil_gni_cache cache)
{
	const char *present, *udreg = "udreg";
	struct gni_domain_ops *ops;
	int32_t lazy = 0;
	int ret = fi_open_ops(domain, GNI_DOMAIN_OPS, 0, (void **) &ops, NULL);

	if (!ret)
		ret = ops->set_val(domain, GNI_LAZY_DEREGISTRATION, &lazy);
	if (ret || cache == RESIL_GNI_PROMPT)
		return ret;

	ret = ops->get_val(domain, GNI_CACHE_TYPE, &present);
	if (!ret && !strcmp(present, "none"))
		return 1;
	if (!ret)
		ret = ops->set_val(domain, GNI_CACHE_TYPE, &udreg);
	lazy = cache == RESIL_GNI_LAZY_UDREG;
	return ret ? ret : ops->set_val(domain, GNI_LAZY_DEREGISTRATION, &lazy);
}

int resil_gni_open_with_cache(const struct resil_domain_request *request,
			      enum resil_gni_cache cache,
			      struct fid_domain **domain)
{
	int ret = resil_domain_request_open(request, domain);

	if (ret)
		return ret;
	ret = choose_cache(&(*domain)->fid, cache);
	if (ret)
		(void) fi_close(&(*domain)->fid);
	return ret;
}

/*
 * udreg fails only at a registration, after which the program could not choose
 * a cache itself; hence a domain apart.  A lazy entry would keep that alive.
 */
int resil_gni_try_udreg(const struct resil_domain_request *request)
{
	static char byte;
	struct fid_domain *domain;
	struct fid_mr *mr;
	int ret = resil_gni_open_with_cache(request, RESIL_GNI_PROMPT_UDREG,
					    &domain);

	if (ret)
		return ret;
	ret = fi_mr_reg(domain, &byte, 1, FI_RECV, 0, 0, 0, &mr, NULL);
	if (!ret)
		(void) fi_close(&mr->fid);
	(void) fi_close(&domain->fid);
	return ret;
}

int resil_gni_late_failure(int ret)
{
	if (ret == -FI_ENOSPC)
		resil_report(RESIL_UDREG_FULL,
			     "gni has no room for a registration; with udreg's "
			     "cache, that means that MPI has taken the node's "
			     "entries");
	return ret;
}
