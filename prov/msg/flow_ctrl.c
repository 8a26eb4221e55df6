/* SPDX-License-Identifier: BSD-2-Clause */
#include "flow_ctrl.h"

static bool flow_available(struct fid_ep *ep_fid)
{
	struct resil_ep *ep = resil_ep_of(ep_fid);

	return ep->lower && ep->domain->flow_ctrl->available(ep->lower);
}

static int flow_enable(struct fid_ep *ep_fid, uint64_t threshold)
{
	struct resil_ep *ep = resil_ep_of(ep_fid);

	return ep->lower ? ep->domain->flow_ctrl->enable(ep->lower, threshold) :
			   -FI_EOPBADSTATE;
}

static void flow_add_credits(struct fid_ep *ep_fid, uint64_t credits)
{
	struct resil_ep *ep = resil_ep_of(ep_fid);

	if (ep->lower)
		ep->domain->flow_ctrl->add_credits(ep->lower, credits);
}

static void flow_set_send_handler(struct fid_domain *domain_fid,
				  resil_send_credits_fn *handler)
{
	struct resil_domain *domain = resil_domain_of(domain_fid);

	/* It gets the lower endpoint, whose context is that of ours. */
	domain->flow_ctrl->set_send_handler(domain->lower, handler);
}

struct resil_ops_flow_ctrl *
resil_flow_ctrl_wrap(struct resil_domain *domain,
		     struct resil_ops_flow_ctrl *lower_ops)
{
	static struct resil_ops_flow_ctrl ops = {
		.size = sizeof(ops),
		.available = flow_available,
		.enable = flow_enable,
		.add_credits = flow_add_credits,
		.set_send_handler = flow_set_send_handler,
	};

	domain->flow_ctrl = lower_ops;
	return &ops;
}
