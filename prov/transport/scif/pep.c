/* SPDX-License-Identifier: BSD-2-Clause */
/* Passive endpoints. */
#include "scif.h"

static struct scif_pep *pep_of(const void *fid)
{
	return resil_container(fid, struct scif_pep, pep);
}

void scif_pep_progress(struct scif_pep *pep)
{
	struct scif_request *request;

	while (pep->listener && (request = scif_listener_take(pep->listener)))
		scif_request_begin(pep, request);
}

static int take_port(struct scif_pep *pep)
{
	int ret;

	if (pep->bound)
		return 0;
	ret = scif_conn_open(&pep->fabric->device, &pep->bound);
	if (!ret)
		ret = scif_conn_bind(pep->bound, &pep->name.port);
	if (ret) {
		scif_conn_close(pep->bound);
		pep->bound = NULL;
	}
	return ret;
}

static int pep_setname(fid_t fid, void *addr, size_t len)
{
	struct scif_pep *pep = pep_of(fid);
	struct resil_scif_name name;
	int ret = -FI_EINVAL;

	scif_lock(pep->fabric);
	if (!pep->listener && resil_scif_name_of(addr, len, &name) &&
	    name.node == pep->name.node) {
		scif_conn_close(pep->bound);
		pep->bound = NULL;
		pep->name = name;
		ret = take_port(pep);
	}
	scif_unlock(pep->fabric);
	return ret;
}

static int pep_getname(fid_t fid, void *addr, size_t *len)
{
	struct scif_pep *pep = pep_of(fid);
	int ret;

	scif_lock(pep->fabric);
	ret = take_port(pep);
	if (!ret)
		ret = scif_copy_name(pep->name, addr, len);
	scif_unlock(pep->fabric);
	return ret;
}

static int pep_listen(struct fid_pep *pep_fid)
{
	struct scif_pep *pep = pep_of(pep_fid);
	int ret;

	scif_lock(pep->fabric);
	ret = pep->eq ? take_port(pep) : -FI_ENOEQ;
	if (!ret && !pep->listener)
		ret = scif_listener_start(pep->bound, pep->eq->watch.event_fd,
					  &pep->listener);
	scif_unlock(pep->fabric);
	return ret;
}

static int pep_reject(struct fid_pep *pep_fid, fid_t handle, const void *param,
		      size_t len)
{
	struct scif_fabric *fabric = pep_of(pep_fid)->fabric;
	struct scif_request *request;

	if (len > SCIF_CM_DATA_SIZE || (len && !param))
		return -FI_EINVAL;
	scif_lock(fabric);
	request = scif_request_of(fabric, handle);
	if (request)
		scif_request_refuse(request, SCIF_HELLO_REJECT, param, len);
	scif_unlock(fabric);
	return request ? 0 : -FI_EINVAL;
}

int scif_getopt(fid_t fid, int level, int name, void *value, size_t *len)
{

	if (level != FI_OPT_ENDPOINT || name != FI_OPT_CM_DATA_SIZE)
		return -FI_ENOPROTOOPT;
	return resil_copy_out(&(size_t){SCIF_CM_DATA_SIZE}, sizeof(size_t),
			      value, len);
}

int scif_setopt(fid_t fid, int level, int name, const void *value, size_t len)
{
	return -FI_ENOPROTOOPT;
}

static int pep_bind(struct fid *fid, struct fid *bfid, uint64_t flags)
{
	struct scif_pep *pep = pep_of(fid);

	if (!bfid || bfid->fclass != FI_CLASS_EQ || pep->eq)
		return -FI_EINVAL;
	scif_lock(pep->fabric);
	pep->eq = resil_container(bfid, struct scif_eq, eq);
	DL_APPEND(pep->eq->peps, pep);
	scif_unlock(pep->fabric);
	return 0;
}

static int pep_close(struct fid *fid)
{
	struct scif_pep *pep = pep_of(fid);
	struct scif_request *request, *next;

	scif_lock(pep->fabric);
	if (pep->listener)
		scif_listener_stop(pep->listener);
	else
		scif_conn_close(pep->bound);
	DL_FOREACH_SAFE(pep->fabric->requests, request, next) {
		if (request->pep == pep)
			scif_request_free(request);
	}
	if (pep->eq)
		DL_DELETE(pep->eq->peps, pep);
	scif_unlock(pep->fabric);

	resil_freeinfo(pep->info);
	free(pep);
	return 0;
}

static struct fi_ops pep_fi_ops = {
	.size = sizeof(struct fi_ops),
	.close = pep_close,
	.bind = pep_bind,
};

static struct fi_ops_ep pep_ops = {
	.size = sizeof(struct fi_ops_ep),
	.getopt = scif_getopt,
	.setopt = scif_setopt,
};

static struct fi_ops_cm pep_cm_ops = {
	.size = sizeof(struct fi_ops_cm),
	.setname = pep_setname,
	.getname = pep_getname,
	.listen = pep_listen,
	.reject = pep_reject,
};

int scif_pep_open(struct fid_fabric *fabric_fid, struct fi_info *info,
		  struct fid_pep **pep_fid, void *context)
{
	struct scif_pep *pep = calloc(1, sizeof(*pep));
	int ret;

	if (!pep)
		return -FI_ENOMEM;
	pep->pep =
		(struct fid_pep){RESIL_FID(FI_CLASS_PEP, &pep_fi_ops, context),
				 &pep_ops, &pep_cm_ops};
	pep->fabric = resil_container(fabric_fid, struct scif_fabric, fabric);
	pep->info = resil_dupinfo(info);
	ret = pep->info ?
		      scif_info_source(info, &pep->fabric->device, &pep->name) :
		      -FI_ENOMEM;
	if (ret)
		(void) pep_close(&pep->pep.fid);
	else
		*pep_fid = &pep->pep;
	return ret;
}
