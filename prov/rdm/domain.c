/* SPDX-License-Identifier: BSD-2-Clause */
#include <rdma/fi_collective.h>

#include "conn.h"
#include "message.h"
#include "resil_inventory.h"

int rdm_no_bind(struct fid *fid, struct fid *bfid, uint64_t flags)
{
	return -FI_ENOSYS;
}

int rdm_no_control(struct fid *fid, int command, void *arg)
{
	return -FI_ENOSYS;
}

int rdm_ops_open(struct fid *fid, const char *name, uint64_t flags, void **ops,
		 void *context)
{
	return resil_ext_ops_open(name, ops) ? 0 : -FI_ENOSYS;
}

void rdm_domain_hold(struct rdm_domain *domain)
{
	rdm_lock(domain);
	domain->users++;
	rdm_unlock(domain);
}

void rdm_domain_release(struct rdm_domain *domain)
{
	rdm_lock(domain);
	domain->users--;
	rdm_unlock(domain);
}

static void domain_free(struct rdm_domain *domain)
{
	rdm_thread_stop(domain);
	if (domain->copier)
		resil_copier_close(domain->copier);
	rdm_standby_close(domain);
	rdm_ports_close(domain);
	rdm_slab_close(&domain->ops);
	rdm_slab_close(&domain->works);
	rdm_slab_close(&domain->receives);
	rdm_slab_close(&domain->messages);
	rdm_slab_close(&domain->peers);
	resil_status_close(&domain->status);
	free(domain);
}

static int domain_close(struct fid *fid)
{
	struct rdm_domain *domain = rdm_domain_of(fid);
	bool is_busy;

	rdm_lock(domain);
	is_busy = domain->users;
	rdm_unlock(domain);
	if (is_busy)
		return -FI_EBUSY;
	rdm_exit_leave(domain);
	domain_free(domain);
	return 0;
}

/* There are no events of a domain, since registration is synchronous. */
static int domain_bind(struct fid *fid, struct fid *bfid, uint64_t flags)
{
	if (!bfid || bfid->fclass != FI_CLASS_EQ)
		return -FI_EINVAL;
	return flags ? -FI_EBADFLAGS : 0;
}

static int no_scalable_ep(struct fid_domain *domain, struct fi_info *info,
			  struct fid_ep **sep, void *context)
{
	return -FI_ENOSYS;
}

static int no_stx_ctx(struct fid_domain *domain, struct fi_tx_attr *attr,
		      struct fid_stx **stx, void *context)
{
	return -FI_ENOSYS;
}

static int no_srx_ctx(struct fid_domain *domain, struct fi_rx_attr *attr,
		      struct fid_ep **srx, void *context)
{
	return -FI_ENOSYS;
}

static int no_collectives(struct fid_domain *domain, enum fi_collective_op op,
			  struct fi_collective_attr *attr, uint64_t flags)
{
	return -FI_ENOSYS;
}

static struct fi_ops domain_fi_ops =
	RDM_FI_OPS(domain_close, domain_bind, rdm_no_control);

static RESIL_TABLE(fi_ops_domain) domain_ops = {
	.known =
		{
			.size = sizeof(struct fi_ops_domain),
			.av_open = rdm_av_open,
			.cq_open = rdm_cq_open,
			.endpoint = rdm_ep_open,
			.scalable_ep = no_scalable_ep,
			.cntr_open = rdm_cntr_open,
			.poll_open = rdm_poll_open,
			.stx_ctx = no_stx_ctx,
			.srx_ctx = no_srx_ctx,
			.query_atomic = rdm_query_atomic,
			.query_collective = no_collectives,
		},
	.newer = RESIL_NO_NEWER_CALLS};

static int open_status(struct rdm_domain *domain)
{
	RESIL_TEXT(path, 160);

	resil_text_add(&path, "%s on %s", domain->ports->backend,
		       domain->ports->lower_info->domain_attr->name);
	return resil_status_open(&domain->status, path.buf, true);
}

static void write_hello(struct rdm_domain *domain)
{
	const struct fi_info *info = domain->ports->lower_info;
	struct resil_hello *hello = &domain->hello;
	struct resil_addr own;
	struct resil_job job;

	resil_job_identify(&job);
	hello->resil_version = RESIL_PROV_VERSION;
	hello->libfabric_version = fi_version();
	memcpy(hello->host, job.host, strnlen(job.host, sizeof(hello->host)));
	if (job.rank)
		memcpy(hello->rank, job.rank,
		       strnlen(job.rank, sizeof(hello->rank)));
	if (!resil_addr_set(&own, info->addr_format, info->src_addr,
			    info->src_addrlen) &&
	    resil_addr_is_ip(&own))
		hello->mtu = resil_mtu_of(&own.sa);
}

int resil_rdm_domain(const struct resil_rdm_request *request,
		     struct fid_domain **domain_fid)
{
	const struct fi_info *info = request->info;
	struct rdm_domain *domain;
	bool has_thread;
	int ret;

	if (!info->domain_attr)
		return -FI_EINVAL;
	domain = calloc(1, sizeof(*domain));
	if (!domain)
		return -FI_ENOMEM;
	domain->domain = (struct fid_domain){
		RESIL_FID(FI_CLASS_DOMAIN, &domain_fi_ops, request->context),
		&domain_ops.known, &rdm_mr_ops};
	domain->ops.item_size = sizeof(struct rdm_op);
	domain->works.item_size = sizeof(struct rdm_work);
	domain->receives.item_size = offsetof(struct rdm_work, op);
	domain->messages.item_size = sizeof(struct rdm_message);
	domain->peers.item_size = sizeof(struct rdm_peer);
	resil_list_init(&domain->eps);
	domain->api_version = request->api_version;
	domain->plan = request->plan;

	rdm_shape_domain(domain, request->backend, info);
	ret = rdm_port_open(domain, request->backend, info);
	if (ret)
		goto free_domain;
	domain->addr_format = info->addr_format ?
				      info->addr_format :
				      domain->ports->lower_info->addr_format;
	ret = domain->shape.fails_over ? rdm_standby_open(domain) : 0;
	has_thread =
		domain->shape.has_auto_progress || domain->shape.fails_over;
	domain->is_locked =
		has_thread || info->domain_attr->threading != FI_THREAD_DOMAIN;
	if (!ret)
		ret = open_status(domain);
	if (ret)
		goto free_domain;
	ret = rdm_slab_grow(&domain->ops) && rdm_slab_grow(&domain->works) &&
			      rdm_slab_grow(&domain->messages) ?
		      0 :
		      -FI_ENOMEM;
	if (!ret && has_thread)
		ret = rdm_thread_start(domain);
	if (ret)
		goto free_domain;
	write_hello(domain);
	rdm_exit_join(domain);
	*domain_fid = &domain->domain;
	return 0;

free_domain:
	domain_free(domain);
	return ret;
}
