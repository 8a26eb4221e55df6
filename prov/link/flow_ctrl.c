/* SPDX-License-Identifier: BSD-2-Clause */
#include "flow_ctrl.h"
#include "rxm_conn.h"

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

	/* For a voided packet, ep_fid may be a shared receive context. */
	if (credits && ep->lower)
		ep->domain->flow_ctrl->add_credits(ep->lower, credits);
}

/* The same function for every domain. */
static resil_send_credits_fn *_Atomic rxms_handler;

/* What the handler sends on.  It finds the connection by the context. */
struct credit_ep {
	struct fid_ep ep;
	struct fid_ep *lower;
};

/* Shows where rxm keeps a packet, so that a failed credit is known as one. */
static ssize_t send_credit(struct fid_ep *ep, const struct fi_msg *msg,
			   uint64_t flags)
{
	resil_rxm_learn_offset(&resil_rxm_tx_offset, msg->msg_iov->iov_base,
			       msg->context);
	return fi_sendmsg(((struct credit_ep *) ep)->lower, msg, flags);
}

static ssize_t send_credits(struct fid_ep *lower, uint64_t credits)
{
	static struct fi_ops_msg ops = {sizeof(ops), .sendmsg = send_credit};
	struct credit_ep own = {{lower->fid, .msg = &ops}, lower};

	return rxms_handler(&own.ep, credits);
}

static void flow_set_send_handler(struct fid_domain *domain_fid,
				  resil_send_credits_fn *handler)
{
	struct resil_domain *domain = resil_domain_of(domain_fid);

	rxms_handler = handler;
	domain->flow_ctrl->set_send_handler(domain->lower, send_credits);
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
