/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdio.h>

#include "msg.h"
#include "resil_gni.h"

static void fabric_free(struct resil_fabric *fabric)
{
	pthread_mutex_destroy(&fabric->lock);
	free(fabric->name);
	free(fabric);
}

static int fabric_close(struct fid *fid)
{
	struct resil_fabric *fabric = resil_fabric_of(fid);
	int ret;

	if (fabric->users)
		return -FI_EBUSY;
	ret = fabric->retired ? fi_close(&fabric->retired->fid) : 0;
	if (ret)
		return ret;
	fabric->retired = NULL;
	ret = fi_close(&fabric->lower->fid);
	if (!ret)
		fabric_free(fabric);
	return ret;
}

static int fabric_domain(struct fid_fabric *fabric, struct fi_info *info,
			 struct fid_domain **domain, void *context)
{
	return resil_domain_open(fabric, info, domain, 0, context);
}

static struct fi_ops fabric_fi_ops =
	RESIL_WRAPPER_OPS(fabric_close, resil_forward_bind,
			  resil_forward_control, resil_forward_ops_open);

static struct fi_ops_fabric fabric_ops = {
	.size = sizeof(struct fi_ops_fabric),
	.domain = fabric_domain,
	.passive_ep = resil_pep_open,
	.eq_open = resil_eq_open,
	.wait_open = resil_wait_open,
	.trywait = resil_trywait,
	.domain2 = resil_domain_open,
};

int resil_msg_fabric(const char *backend, const char *name,
		     enum resil_owner owner, const struct fi_fabric_attr *attr,
		     struct fid_fabric **fabric_fid, void *context)
{
	struct resil_fabric *fabric = calloc(1, sizeof(*fabric));
	int ret;

	if (!fabric)
		return -FI_ENOMEM;
	ret = -pthread_mutex_init(&fabric->lock, NULL);
	if (ret) {
		free(fabric);
		return ret;
	}

	fabric->transport = resil_transport_of(backend);
	fabric->name = strdup(name);
	if (!fabric->name)
		ret = -FI_ENOMEM;
	else if (fabric->transport->fabric)
		ret = fabric->transport->fabric(backend,
						owner != RESIL_OWNER_PROGRAM,
						attr, &fabric->lower, context);
	else
		ret = resil_backend_fabric(backend, attr, &fabric->lower,
					   context);
	if (ret) {
		fabric_free(fabric);
		return ret;
	}

	(void) snprintf(fabric->backend, sizeof(fabric->backend), "%s",
			backend);
	if (fabric->transport->uses_kdreg)
		resil_gni_fabric_opened(
			(struct resil_gni_fabrics){&fabric->lower,
						   &fabric->retired},
			attr->name);
	fabric->owner = owner;
	fabric->under_rdm = owner != RESIL_OWNER_PROGRAM;
	resil_fid_init(&fabric->fabric.fid, FI_CLASS_FABRIC, &fabric_fi_ops,
		       context);
	fabric->fabric.ops = &fabric_ops;
	fabric->fabric.api_version = attr->api_version;
	*fabric_fid = &fabric->fabric;
	return 0;
}
