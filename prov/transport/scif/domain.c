/* SPDX-License-Identifier: BSD-2-Clause */
/* Domains.  The msg layer counts their endpoints and queues. */
#include <rdma/fi_atomic.h>
#include <rdma/fi_collective.h>

#include "scif.h"

#define NOT_OFFERED(name, ...)                                       \
	static int no_##name(struct fid_domain *domain, __VA_ARGS__) \
	{                                                            \
		return -FI_ENOSYS;                                   \
	}

NOT_OFFERED(av, struct fi_av_attr *attr, struct fid_av **av, void *context)
NOT_OFFERED(sep, struct fi_info *info, struct fid_ep **sep, void *context)
NOT_OFFERED(cntr, struct fi_cntr_attr *attr, struct fid_cntr **cntr,
	    void *context)
NOT_OFFERED(poll, struct fi_poll_attr *attr, struct fid_poll **poll)
NOT_OFFERED(stx, struct fi_tx_attr *attr, struct fid_stx **stx, void *context)
NOT_OFFERED(srx, struct fi_rx_attr *attr, struct fid_ep **srx, void *context)
NOT_OFFERED(atomic, enum fi_datatype type, enum fi_op op,
	    struct fi_atomic_attr *attr, uint64_t flags)
NOT_OFFERED(collective, enum fi_collective_op op,
	    struct fi_collective_attr *attr, uint64_t flags)

static int domain_close(struct fid *fid)
{
	struct scif_domain *domain =
		resil_container(fid, struct scif_domain, domain);

	if (domain->mr_count)
		return -FI_EBUSY;
	free(domain);
	return 0;
}

static struct fi_ops domain_fi_ops = {
	.size = sizeof(struct fi_ops),
	.close = domain_close,
};

static struct fi_ops_domain domain_ops = {
	.size = sizeof(struct fi_ops_domain),
	.av_open = no_av,
	.cq_open = scif_cq_open,
	.endpoint = scif_ep_open,
	.scalable_ep = no_sep,
	.cntr_open = no_cntr,
	.poll_open = no_poll,
	.stx_ctx = no_stx,
	.srx_ctx = no_srx,
	.query_atomic = no_atomic,
	.query_collective = no_collective,
};

int scif_domain_open(struct fid_fabric *fabric_fid, struct fi_info *info,
		     struct fid_domain **domain_fid, void *context)
{
	int mr_mode = info->domain_attr->mr_mode;
	struct scif_domain *domain;

	if (info->ep_attr && info->ep_attr->type != FI_EP_MSG &&
	    info->ep_attr->type != FI_EP_UNSPEC)
		return -FI_EINVAL;
	domain = calloc(1, sizeof(*domain));
	if (!domain)
		return -FI_ENOMEM;

	domain->domain = (struct fid_domain){
		RESIL_FID(FI_CLASS_DOMAIN, &domain_fi_ops, context),
		&domain_ops, &scif_mr_ops};
	domain->fabric =
		resil_container(fabric_fid, struct scif_fabric, fabric);
	domain->by_address = mr_mode & (FI_MR_BASIC | FI_MR_VIRT_ADDR);
	domain->may_pin = mr_mode & (FI_MR_BASIC | FI_MR_ALLOCATED);
	domain->picks_keys = mr_mode & (FI_MR_BASIC | FI_MR_PROV_KEY);
	*domain_fid = &domain->domain;
	return 0;
}
