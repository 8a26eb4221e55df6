/* SPDX-License-Identifier: BSD-2-Clause */
#include "scif.h"

static struct scif_fabric *fabric_of(const void *fid)
{
	return resil_container(fid, struct scif_fabric, fabric);
}

static int fabric_trywait(struct fid_fabric *fabric_fid, struct fid **fids,
			  int count)
{
	int i, ret = 0;

	scif_lock(fabric_of(fabric_fid));
	for (i = 0; i < count && !ret; i++) {
		if (fids[i]->fclass == FI_CLASS_CQ)
			ret = scif_cq_trywait(
				resil_container(fids[i], struct scif_cq, cq));
		else if (fids[i]->fclass == FI_CLASS_EQ)
			ret = scif_eq_trywait(
				resil_container(fids[i], struct scif_eq, eq));
		else
			ret = -FI_EINVAL;
	}
	scif_unlock(fabric_of(fabric_fid));
	return ret;
}

static int no_wait_set(struct fid_fabric *fabric, struct fi_wait_attr *attr,
		       struct fid_wait **wait)
{
	return -FI_ENOSYS;
}

static int fabric_close(struct fid *fid)
{
	struct scif_fabric *fabric = fabric_of(fid);
	struct scif_op *op, *next;

	LL_FOREACH_SAFE(fabric->unused_ops, op, next)
		free(op);
	pthread_mutex_destroy(&fabric->lock);
	free(fabric);
	return 0;
}

static struct fi_ops fabric_fi_ops = {
	.size = sizeof(struct fi_ops),
	.close = fabric_close,
};

static struct fi_ops_fabric fabric_ops = {
	.size = sizeof(struct fi_ops_fabric),
	.domain = scif_domain_open,
	.passive_ep = scif_pep_open,
	.eq_open = scif_eq_open,
	.wait_open = no_wait_set,
	.trywait = fabric_trywait,
};

int scif_fabric_open(const char *backend, bool under_rdm,
		     const struct fi_fabric_attr *attr,
		     struct fid_fabric **fabric_fid, void *context)
{
	struct scif_fabric *fabric = calloc(1, sizeof(*fabric));
	int ret;

	if (!fabric)
		return -FI_ENOMEM;
	ret = scif_device_find(&fabric->device);
	if (!ret)
		ret = -pthread_mutex_init(&fabric->lock, NULL);
	if (ret) {
		free(fabric);
		return ret;
	}

	fabric->fabric = (struct fid_fabric){
		RESIL_FID(FI_CLASS_FABRIC, &fabric_fi_ops, context),
		&fabric_ops, attr->api_version};
	fabric->keeps_receiving = under_rdm;
	*fabric_fid = &fabric->fabric;
	return 0;
}
