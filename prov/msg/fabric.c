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

static void set_owner(struct resil_fabric *fabric, enum resil_owner owner)
{
	fabric->owner = owner;
	fabric->under_rdm = owner != RESIL_OWNER_PROGRAM;
}

static struct resil_fabric *fabric_new(const char *backend, const char *name)
{
	struct resil_fabric *fabric = calloc(1, sizeof(*fabric));

	if (!fabric || pthread_mutex_init(&fabric->lock, NULL)) {
		free(fabric);
		return NULL;
	}
	fabric->name = strdup(name);
	if (!fabric->name) {
		fabric_free(fabric);
		return NULL;
	}
	fabric->transport = resil_transport_of(backend);
	(void) snprintf(fabric->backend, sizeof(fabric->backend), "%s",
			backend);
	return fabric;
}

static struct fid_fabric *finish(struct resil_fabric *fabric, char *name,
				 uint32_t api_version, void *context)
{
	if (fabric->transport->uses_kdreg)
		resil_gni_fabric_opened(
			(struct resil_gni_fabrics){&fabric->lower,
						   &fabric->retired},
			name);
	resil_fid_init(&fabric->fabric.fid, FI_CLASS_FABRIC, &fabric_fi_ops,
		       context);
	fabric->fabric.ops = &fabric_ops;
	fabric->fabric.api_version = api_version;
	return &fabric->fabric;
}

int resil_msg_fabric(const char *backend, const char *name,
		     enum resil_owner owner, const struct fi_fabric_attr *attr,
		     struct fid_fabric **fabric_fid, void *context)
{
	struct resil_fabric *fabric = fabric_new(backend, name);
	int ret;

	if (!fabric)
		return -FI_ENOMEM;
	set_owner(fabric, owner);
	if (fabric->transport->fabric)
		ret = fabric->transport->fabric(backend, fabric->under_rdm,
						attr, &fabric->lower, context);
	else
		ret = resil_backend_fabric(backend, attr, &fabric->lower,
					   context);
	if (ret) {
		fabric_free(fabric);
		return ret;
	}
	*fabric_fid = finish(fabric, attr->name, attr->api_version, context);
	return 0;
}

int resil_msg_fabric_over(const char *backend, struct fid_fabric *lower,
			  struct fid_fabric **fabric_fid)
{
	struct resil_fabric *fabric = fabric_new(backend, backend);

	if (!fabric)
		return -FI_ENOMEM;
	fabric->lower = lower;
	/* Only gni needs its fabric's name, which is the same. */
	*fabric_fid = finish(fabric, fabric->backend, lower->api_version,
			     lower->fid.context);
	return 0;
}

void resil_msg_fabric_abandon(struct fid_fabric *fabric_fid)
{
	struct resil_fabric *fabric = resil_fabric_of(fabric_fid);

	if (fabric->retired)
		(void) fi_close(&fabric->lower->fid);
	fabric_free(fabric);
}

void resil_msg_fabric_give_to_rxm(struct fid_fabric *fabric)
{
	set_owner(resil_fabric_of(fabric), RESIL_OWNER_RXM);
}
