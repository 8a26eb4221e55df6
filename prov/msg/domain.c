/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A domain of connected endpoints.  Counters, registrations, address vectors
 * and shared contexts are the backend's own objects.
 */
#include <rdma/fi_atomic.h>
#include <rdma/fi_collective.h>
#include <stdio.h>

#include "flow_ctrl.h"
#include "resil_cache.h"
#include "resil_gni.h"
#include "resil_tap.h"
#include "shortage.h"

static struct fid_domain *lower_of(const void *fid)
{
	return resil_domain_of(fid)->lower;
}

static int domain_av_open(struct fid_domain *domain, struct fi_av_attr *attr,
			  struct fid_av **av, void *context)
{
	int ret = fi_av_open(lower_of(domain), attr, av, context);

	return ret ? ret : resil_tap_or_close(&(*av)->fid);
}

static int domain_endpoint(struct fid_domain *domain, struct fi_info *info,
			   struct fid_ep **ep, void *context)
{
	return resil_ep_open(domain, info, ep, 0, context);
}

static int domain_scalable_ep(struct fid_domain *domain, struct fi_info *info,
			      struct fid_ep **sep, void *context)
{
	int ret = fi_scalable_ep(lower_of(domain), info, sep, context);

	return ret ? ret : resil_tap_or_close(&(*sep)->fid);
}

static int domain_cntr_open(struct fid_domain *domain,
			    struct fi_cntr_attr *attr, struct fid_cntr **cntr,
			    void *context)
{
	struct fi_cntr_attr lower_attr;

	if (!attr || attr->wait_obj != FI_WAIT_SET)
		return fi_cntr_open(lower_of(domain), attr, cntr, context);

	lower_attr = *attr;
	lower_attr.wait_set = resil_lower_wait_set(FI_WAIT_SET, attr->wait_set);
	return fi_cntr_open(lower_of(domain), &lower_attr, cntr, context);
}

static int domain_stx_ctx(struct fid_domain *domain, struct fi_tx_attr *attr,
			  struct fid_stx **stx, void *context)
{
	int ret = fi_stx_context(lower_of(domain), attr, stx, context);

	return ret ? ret : resil_tap_or_close(&(*stx)->fid);
}

static int domain_srx_ctx(struct fid_domain *domain, struct fi_rx_attr *attr,
			  struct fid_ep **srx, void *context)
{
	int ret = fi_srx_context(lower_of(domain), attr, srx, context);

	return ret ? ret : resil_tap_or_close(&(*srx)->fid);
}

static int domain_query_atomic(struct fid_domain *domain, enum fi_datatype type,
			       enum fi_op op, struct fi_atomic_attr *attr,
			       uint64_t flags)
{
	return fi_query_atomic(lower_of(domain), type, op, attr, flags);
}

static int domain_query_collective(struct fid_domain *domain,
				   enum fi_collective_op op,
				   struct fi_collective_attr *attr,
				   uint64_t flags)
{
	return fi_query_collective(lower_of(domain), op, attr, flags);
}

static int domain_ops_open(struct fid *fid, const char *name, uint64_t flags,
			   void **ops, void *context)
{
	int ret = resil_forward_ops_open(fid, name, flags, ops, context);

	if (!ret && !strcasecmp(name, RESIL_OPS_FLOW_CTRL))
		*ops = resil_flow_ctrl_wrap(resil_domain_of(fid), *ops);
	return ret;
}

static int domain_close(struct fid *fid)
{
	struct resil_domain *domain = resil_domain_of(fid);
	int ret;

	if (domain->users)
		return -FI_EBUSY;
	ret = fi_close(&domain->lower->fid);
	if (ret)
		return ret;

	domain->fabric->users--;
	free(domain);
	return 0;
}

static struct fi_ops domain_fi_ops = {
	.size = sizeof(struct fi_ops),
	.close = domain_close,
	.bind = resil_forward_bind,
	.control = resil_forward_control,
	.ops_open = domain_ops_open,
	.tostr = resil_forward_tostr,
	.ops_set = resil_forward_ops_set,
};

static RESIL_TABLE(fi_ops_domain) domain_ops = {
	.known =
		{
			.size = sizeof(struct fi_ops_domain),
			.av_open = domain_av_open,
			.cq_open = resil_cq_open,
			.endpoint = domain_endpoint,
			.scalable_ep = domain_scalable_ep,
			.cntr_open = domain_cntr_open,
			.poll_open = resil_poll_open,
			.stx_ctx = domain_stx_ctx,
			.srx_ctx = domain_srx_ctx,
			.query_atomic = domain_query_atomic,
			.query_collective = domain_query_collective,
			.endpoint2 = resil_ep_open,
		},
	.newer = RESIL_NO_NEWER_CALLS};

static bool is_connected_kind(const struct fi_info *info)
{
	return !info->ep_attr || (info->ep_attr->type != FI_EP_DGRAM &&
				  info->ep_attr->type != FI_EP_RDM);
}

static int open_lower(struct resil_fabric *fabric, const struct fi_info *info,
		      struct fid_domain **lower, uint64_t flags, void *context)
{
	struct fi_info *lower_info =
		resil_info_for_lower(info, fabric->backend);
	struct resil_domain_request request = {fabric->lower, lower_info,
					       flags & ~RESIL_DOMAIN_NOCACHE,
					       context};
	bool is_cached = !(flags & RESIL_DOMAIN_NOCACHE);
	int ret;

	if (!lower_info)
		return -FI_ENOMEM;
	/*
	 * A retry, in whichever thread reads events, touches completion queues.
	 */
	if (fabric->transport->needs_safe_domain && !fabric->under_rdm &&
	    is_connected_kind(info))
		lower_info->domain_attr->threading = FI_THREAD_SAFE;
	if (fabric->transport->uses_kdreg)
		ret = resil_open_gni_domain(
			request,
			(struct resil_gni_fabrics){&fabric->lower,
						   &fabric->retired},
			lower);
	else if (fabric->transport->needs_monitor && is_cached)
		ret = resil_open_cached_domain(fabric->backend, &request,
					       lower);
	else
		ret = resil_domain_request_open(&request, lower);
	resil_freeinfo(lower_info);
	return ret;
}

static void describe(struct resil_domain *domain, const struct fi_info *info)
{
	const struct fi_domain_attr *attr = info->domain_attr;

	(void) snprintf(domain->name, sizeof(domain->name), "%s",
			attr->name ? attr->name : "");
	if (resil_settings()->hca.count)
		(void) resil_addr_set(&domain->source, info->addr_format,
				      info->src_addr, info->src_addrlen);
	resil_addr_set_port(&domain->source, 0);
	domain->has_retry_limit = !resil_is_soft_hca(domain->name);
	domain->device_limits[RESIL_SHORT_OF_REGIONS] = attr->mr_cnt;
	domain->device_limits[RESIL_SHORT_OF_QUEUES] = attr->cq_cnt;
	domain->device_limits[RESIL_SHORT_OF_QUEUE_PAIRS] = attr->ep_cnt;
}

int resil_domain_open(struct fid_fabric *fabric_fid, struct fi_info *info,
		      struct fid_domain **domain_fid, uint64_t flags,
		      void *context)
{
	struct resil_fabric *fabric = resil_fabric_of(fabric_fid);
	struct resil_domain *domain;
	int ret;

	if (!info || !info->domain_attr)
		return -FI_EINVAL;

	/* There are no connections to look after in any other kind. */
	if (!is_connected_kind(info))
		return open_lower(fabric, info, domain_fid, flags, context);

	domain = calloc(1, sizeof(*domain));
	if (!domain)
		return -FI_ENOMEM;
	ret = open_lower(fabric, info, &domain->lower, flags, context);
	if (ret) {
		free(domain);
		return ret;
	}

	describe(domain, info);
	domain->fabric = fabric;
	fabric->users++;
	resil_fid_init(&domain->domain.fid, FI_CLASS_DOMAIN, &domain_fi_ops,
		       context);
	domain->domain.ops = &domain_ops.known;
	domain->domain.mr = &resil_mr_ops;
	*domain_fid = &domain->domain;
	return 0;
}
