/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The application's domain, tapped.  Ours need nothing more.  rxm's, or the
 * backend's own for DGRAM or RDM, must be given their own names and objects.
 */
#include "front.h"
#include "resil_gni.h"
#include "resil_status.h"

struct front_domain {
	struct resil_tap tap;
	RESIL_TABLE(fi_ops_domain) ops;
	struct fi_ops_domain *lower_ops;
	RESIL_TABLE(fi_ops_mr) mr_ops;
	struct fi_ops_mr *lower_mr_ops;
	struct resil_handle handle;
	struct resil_stack stack;
	struct resil_pin_plan plan;
	atomic_int *fabric_users;
	/* NULL for an RDM domain of ours, which has its own. */
	struct resil_status *status;
};

static struct front_domain *domain_of(struct fid_domain *domain_fid)
{
	return resil_tap_of(&domain_fid->fid);
}

static int open_lower_ep(struct fid_domain *domain_fid, struct fi_info *info,
			 struct fid_ep **ep, bool scalable, uint64_t flags,
			 void *context)
{
	struct fi_ops_domain *ops = domain_of(domain_fid)->lower_ops;

	if (scalable)
		return ops->scalable_ep(domain_fid, info, ep, context);
	if (!flags)
		return ops->endpoint(domain_fid, info, ep, context);
	if (!FI_CHECK_OP(ops, struct fi_ops_domain, endpoint2))
		return -FI_ENOSYS;
	return ops->endpoint2(domain_fid, info, ep, flags, context);
}

static int open_ep(struct fid_domain *domain_fid, struct fi_info *info,
		   struct fid_ep **ep, bool scalable, uint64_t flags,
		   void *context)
{
	const struct resil_stack *stack = &domain_of(domain_fid)->stack;
	RESIL_TEXT(name, RESIL_STACK_NAME_SIZE);
	struct fi_info *inner;
	int ret;

	if (!info)
		return -FI_EINVAL;
	resil_stack_inner_name(stack, &name);
	inner = resil_info_for_lower(info, name.buf);
	if (!inner)
		return -FI_ENOMEM;
	/* Before libfabric 2, rxm's thread reads completions only for an
	 * endpoint with atomics. */
	if (stack->kind == RESIL_STACK_RXM &&
	    resil_transport_of(stack->backend)->target_takes_part &&
	    inner->domain_attr &&
	    inner->domain_attr->data_progress == FI_PROGRESS_AUTO)
		inner->caps |= FI_ATOMIC;

	ret = open_lower_ep(domain_fid, inner, ep, scalable, flags, context);
	resil_freeinfo(inner);
	if (ret)
		return ret;
	if (stack->kind == RESIL_STACK_BACKEND && !scalable && info->ep_attr &&
	    info->ep_attr->type == FI_EP_RDM)
		return resil_front_adopt_native_ep(stack, *ep);
	return resil_tap_or_close(&(*ep)->fid);
}

static int front_endpoint(struct fid_domain *domain, struct fi_info *info,
			  struct fid_ep **ep, void *context)
{
	return open_ep(domain, info, ep, false, 0, context);
}

static int front_endpoint2(struct fid_domain *domain, struct fi_info *info,
			   struct fid_ep **ep, uint64_t flags, void *context)
{
	return open_ep(domain, info, ep, false, flags, context);
}

static int front_scalable_ep(struct fid_domain *domain, struct fi_info *info,
			     struct fid_ep **sep, void *context)
{
	return open_ep(domain, info, sep, true, 0, context);
}

/* The next three may meet an event queue or wait set of the msg layer. */
static int native_av_open(struct fid_domain *domain, struct fi_av_attr *attr,
			  struct fid_av **av, void *context)
{
	int ret = domain_of(domain)->lower_ops->av_open(domain, attr, av,
							context);

	return ret ? ret : resil_tap_or_close(&(*av)->fid);
}

static int native_cq_open(struct fid_domain *domain, struct fi_cq_attr *attr,
			  struct fid_cq **cq, void *context)
{
	struct fid_wait *own = attr->wait_set;
	int ret;

	attr->wait_set = resil_lower_wait_set(attr->wait_obj, own);
	resil_front_is_below = true;
	ret = domain_of(domain)->lower_ops->cq_open(domain, attr, cq, context);
	resil_front_is_below = false;
	attr->wait_set = own;
	return ret;
}

static int native_cntr_open(struct fid_domain *domain,
			    struct fi_cntr_attr *attr, struct fid_cntr **cntr,
			    void *context)
{
	struct fi_cntr_attr lower_attr;
	int ret;

	if (attr) {
		lower_attr = *attr;
		lower_attr.wait_set =
			resil_lower_wait_set(attr->wait_obj, attr->wait_set);
		attr = &lower_attr;
	}
	resil_front_is_below = true;
	ret = domain_of(domain)->lower_ops->cntr_open(domain, attr, cntr,
						      context);
	resil_front_is_below = false;
	return ret;
}

static int gni_mr_reg(struct fid *fid, const void *buf, size_t len,
		      uint64_t access, uint64_t offset, uint64_t key,
		      uint64_t flags, struct fid_mr **mr, void *context)
{
	const struct front_domain *domain = resil_tap_of(fid);

	return resil_gni_late_failure(domain->lower_mr_ops->reg(
		fid, buf, len, access, offset, key, flags, mr, context));
}

static int gni_mr_regattr(struct fid *fid, const struct fi_mr_attr *attr,
			  uint64_t flags, struct fid_mr **mr)
{
	const struct front_domain *domain = resil_tap_of(fid);

	return resil_gni_late_failure(
		domain->lower_mr_ops->regattr(fid, attr, flags, mr));
}

static void close_status(struct resil_status *status)
{
	if (status)
		resil_status_close(status);
	free(status);
}

static int domain_close(struct fid *fid)
{
	struct front_domain *domain = resil_tap_of(fid);
	struct resil_pin_plan plan = domain->plan;
	atomic_int *fabric_users = domain->fabric_users;
	struct resil_status *status = domain->status;
	int ret;

	if (resil_tap_close_shared(fid, &ret))
		return ret;
	ret = resil_handle_close(&domain->handle, resil_tap_close);
	if (ret)
		return ret;
	close_status(status);
	resil_preflight_release(&plan);
	--*fabric_users;
	return 0;
}

static void take_over_ops(struct front_domain *domain,
			  struct fid_domain *domain_fid)
{
	domain->lower_ops = domain_fid->ops;
	RESIL_COPY_OPS(&domain->ops, domain->lower_ops);
	domain->ops.known.endpoint = front_endpoint;
	domain->ops.known.endpoint2 = front_endpoint2;
	domain->ops.known.scalable_ep = front_scalable_ep;
	domain->ops.known.cq_open = native_cq_open;
	domain->ops.known.cntr_open = native_cntr_open;
	if (domain->stack.kind == RESIL_STACK_BACKEND)
		domain->ops.known.av_open = native_av_open;
	domain_fid->ops = &domain->ops.known;

	if (!resil_transport_of(domain->stack.backend)->uses_kdreg)
		return;
	domain->lower_mr_ops = domain_fid->mr;
	RESIL_COPY_OPS(&domain->mr_ops, domain->lower_mr_ops);
	domain->mr_ops.known.reg = gni_mr_reg;
	domain->mr_ops.known.regattr = gni_mr_regattr;
	domain_fid->mr = &domain->mr_ops.known;
}

int resil_front_adopt_domain(const struct resil_stack *stack,
			     const struct resil_pin_plan *plan,
			     atomic_int *users, struct fid_domain *domain_fid)
{
	struct fid *fid = &domain_fid->fid;
	struct front_domain *domain;

	if (resil_tap_reopen(fid, domain_close))
		return 0;
	domain = calloc(1, sizeof(*domain));
	if (!domain ||
	    (stack->kind != RESIL_STACK_RDM &&
	     (!(domain->status = calloc(1, sizeof(*domain->status))) ||
	      resil_status_open(domain->status, stack->backend, false)))) {
		if (domain)
			close_status(domain->status);
		free(domain);
		(void) fi_close(fid);
		return -FI_ENOMEM;
	}

	domain->stack = *stack;
	domain->plan = *plan;
	domain->fabric_users = users;
	++*users;
	if (stack->kind != RESIL_STACK_RDM)
		resil_use_note(RESIL_USE_MESSAGES);
	if (stack->kind != RESIL_STACK_RDM && resil_lower_fid(fid) == fid)
		take_over_ops(domain, domain_fid);
	resil_tap_install(&domain->tap, fid);
	domain->tap.ops.known.close = domain_close;
	resil_handle_add(&domain->handle, fid);
	return 0;
}
