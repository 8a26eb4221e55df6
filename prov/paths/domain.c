/* SPDX-License-Identifier: BSD-2-Clause */
/* The domain, with a fabric and a domain of the backend on each path. */
#include "paths.h"
#include "resil_cache.h"

/* The oldest release that resil runs in, whatever the application asked for. */
#define LOWER_API FI_VERSION(1, 15)

static int ask_backend(struct paths_path *path)
{
	struct fi_info *hints = resil_dupinfo(NULL);
	struct resil_addr source;
	int ret;

	if (!hints)
		return -FI_ENOMEM;
	resil_addr_from_ip(&source, &path->end.ip);
	hints->addr_format = source.sa.sa_family == AF_INET ? FI_SOCKADDR_IN :
							      FI_SOCKADDR_IN6;
	hints->caps = FI_MSG | FI_RMA;
	hints->mode = FI_RX_CQ_DATA;
	hints->ep_attr->type = FI_EP_MSG;
	hints->tx_attr->size = RESIL_PATHS_QUEUE;
	/* One more for the greeting. */
	hints->rx_attr->size = RESIL_PATHS_QUEUE + 1;
	hints->domain_attr->threading = FI_THREAD_DOMAIN;
	hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
	if (fi_version() >= RESIL_CONTROL_UNIFIED_SINCE)
		hints->domain_attr->control_progress = RESIL_CONTROL_UNIFIED;
	hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR |
				      FI_MR_ALLOCATED | FI_MR_PROV_KEY;

	ret = resil_info_set_source(hints, &source);
	if (!ret)
		ret = resil_backend_getinfo(path->backend, LOWER_API, NULL,
					    NULL, 0, hints, &path->info);
	resil_freeinfo(hints);
	if (ret)
		return ret;

	/* tcp is to take the key and the addresses that verbs goes by. */
	if (!paths_is_verbs(path))
		path->info->domain_attr->mr_mode = FI_MR_VIRT_ADDR;
	return resil_info_set_source(path->info, &source);
}

static void path_close(struct paths_path *path)
{
	if (path->domain)
		(void) fi_close(&path->domain->fid);
	if (path->fabric)
		(void) fi_close(&path->fabric->fid);
	resil_freeinfo(path->info);
	path->domain = NULL;
	path->fabric = NULL;
	path->info = NULL;
}

int paths_path_open(struct paths_path *path)
{
	struct resil_domain_request request = {0};
	struct fid_domain *domain = NULL;
	int ret = ask_backend(path);

	if (!ret)
		ret = resil_backend_fabric(path->backend,
					   path->info->fabric_attr,
					   &request.fabric, NULL);
	if (!ret) {
		path->fabric = request.fabric;
		request.info = path->info;
		ret = path->transport->needs_monitor ?
			      resil_open_cached_domain(path->backend, &request,
						       &domain) :
			      resil_domain_request_open(&request, &domain);
	}
	if (ret)
		path_close(path);
	else
		path->domain = domain;
	return ret;
}

static void domain_free(struct paths_domain *domain)
{
	unsigned i;

	for (i = 0; i < domain->path_count; i++)
		path_close(&domain->paths[i]);
	resil_preflight_release(&domain->plan);
	paths_book_free(domain);
	free(domain);
}

static int domain_close(struct fid *fid)
{
	struct paths_domain *domain = paths_domain_of(fid);
	bool is_busy;

	paths_lock(domain);
	is_busy = domain->hubs || domain->mr_count;
	paths_unlock(domain);
	if (is_busy)
		return -FI_EBUSY;

	paths_keeper_stop(domain);
	domain_free(domain);
	return 0;
}

static struct fi_ops domain_fi_ops = {
	.size = sizeof(struct fi_ops),
	.close = domain_close,
};

/* All that RDM uses. */
static struct fi_ops_domain domain_ops = {
	.size = sizeof(struct fi_ops_domain),
	.cq_open = paths_cq_open,
	.endpoint = paths_ep_open,
};

int paths_domain_open(struct fid_fabric *fabric, struct fi_info *info,
		      struct fid_domain **domain_fid, void *context)
{
	struct paths_domain *domain;
	int ret;

	domain = calloc(1, sizeof(*domain));
	if (!domain)
		return -FI_ENOMEM;

	ret = paths_pick(domain, paths_fabric_of(fabric)->backend, info);
	if (!ret)
		ret = paths_keeper_start(domain);
	if (ret) {
		domain_free(domain);
		return ret;
	}

	domain->domain = (struct fid_domain){
		RESIL_FID(FI_CLASS_DOMAIN, &domain_fi_ops, context),
		&domain_ops, &paths_mr_ops};
	paths_fabric_of(fabric)->domain = domain;
	*domain_fid = &domain->domain;
	return 0;
}
