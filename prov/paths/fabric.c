/* SPDX-License-Identifier: BSD-2-Clause */
/* The fabric, which holds nothing: each path has one of its backend's. */
#include <stdio.h>

#include "paths.h"

static int hub_trywait(struct fid *fid)
{
	bool is_cq = fid->fclass == FI_CLASS_CQ;
	struct paths_hub *hub =
		is_cq ? resil_container(fid, struct paths_hub, cq) :
			resil_container(fid, struct paths_hub, eq);
	int ret;

	paths_lock(hub->domain);
	ret = is_cq ? paths_cq_trywait(hub) : paths_eq_trywait(hub);
	paths_unlock(hub->domain);
	return ret;
}

static int fabric_trywait(struct fid_fabric *fabric, struct fid **fids,
			  int count)
{
	int i, ret = 0;

	for (i = 0; i < count && !ret; i++)
		ret = hub_trywait(fids[i]);
	return ret;
}

static int fabric_close(struct fid *fid)
{
	free(fid);
	return 0;
}

static struct fi_ops fabric_fi_ops = {
	.size = sizeof(struct fi_ops),
	.close = fabric_close,
};

static struct fi_ops_fabric fabric_ops = {
	.size = sizeof(struct fi_ops_fabric),
	.domain = paths_domain_open,
	.passive_ep = paths_pep_open,
	.eq_open = paths_eq_open,
	.trywait = fabric_trywait,
};

int paths_fabric_open(const char *backend, bool under_rdm,
		      const struct fi_fabric_attr *attr,
		      struct fid_fabric **fabric, void *context)
{
	struct paths_fabric *own = calloc(1, sizeof(*own));

	if (!own)
		return -FI_ENOMEM;
	(void) snprintf(own->backend, sizeof(own->backend), "%s", backend);
	*fabric = &own->fabric;
	own->fabric = (struct fid_fabric){
		RESIL_FID(FI_CLASS_FABRIC, &fabric_fi_ops, context),
		&fabric_ops, attr->api_version};
	return 0;
}
