/* SPDX-License-Identifier: BSD-2-Clause */
/* The application gets rxm's fabric or the link's, tapped. */
#include "query.h"

struct front_fabric {
	struct resil_tap tap;
	RESIL_TABLE(fi_ops_fabric) ops;
	struct fi_ops_fabric *lower_ops;
	struct resil_handle handle;
	struct resil_stack stack;
};

static int open_lower_domain(struct fid_fabric *fabric_fid,
			     struct fi_info *info, struct fid_domain **domain,
			     uint64_t flags, void *context)
{
	struct front_fabric *fabric = resil_tap_of(&fabric_fid->fid);
	struct fi_ops_fabric *ops = fabric->lower_ops;

	if (!flags)
		return ops->domain(fabric_fid, info, domain, context);
	if (!FI_CHECK_OP(ops, struct fi_ops_fabric, domain2))
		return -FI_ENOSYS;
	return ops->domain2(fabric_fid, info, domain, flags, context);
}

/* The one case in which rxm gives up on a domain and yet returns 0. */
static int lacks_collectives(void)
{
	RESIL_FINDING(finding);

	finding.cause = RESIL_BACKEND_UNUSABLE;
	resil_text_add(&finding.text,
		       "FI_COLLECTIVE needs libfabric's off_coll provider, "
		       "which is hidden or missing");
	resil_text_add(&finding.fix, "add \",off_coll\" to FI_PROVIDER");
	resil_report_finding(&finding);
	return -FI_ENODATA;
}

/*
 * The link copies a segmented message in place of a read, which neither device
 * memory nor rendezvous by write allows.  There the senders do without
 * segments, unless rendezvous would itself give wrong bytes.
 */
static bool may_join_segments(const struct fi_info *info)
{
	bool by_write = resil_env_flag("FI_OFI_RXM_USE_RNDV_WRITE");

	if (!by_write && !(info->caps & FI_HMEM))
		return true;
	if (!by_write || fi_version() >= RESIL_RXM_WRITES_TO_LOCAL_MR ||
	    (info->domain_attr && !(info->domain_attr->mr_mode & FI_MR_LOCAL)))
		(void) setenv("FI_OFI_RXM_SAR_LIMIT", "0", 0);
	return false;
}

static int open_inner_domain(struct fid_fabric *fabric_fid,
			     struct fi_info *info, struct fid_domain **domain,
			     uint64_t flags, void *context,
			     const struct resil_pin_plan *plan)
{
	struct front_fabric *fabric = resil_tap_of(&fabric_fid->fid);
	struct resil_rxm_call call = {
		.backend = fabric->stack.backend,
		.framed = !info->ep_attr ||
			  info->ep_attr->protocol != FI_PROTO_RXM_TCP,
		.joins_segments = fabric->stack.rxm && may_join_segments(info),
		.fit = plan->fit,
	};
	RESIL_TEXT(name, RESIL_STACK_NAME_SIZE);
	RESIL_FINDING(finding);
	uint64_t errors = resil_errors_of_thread;
	struct fi_info *inner;
	int ret;

	resil_stack_inner_name(&fabric->stack, &name);
	inner = resil_info_for_lower(info, name.buf);
	if (!inner)
		return -FI_ENOMEM;

	resil_rxm_call = fabric->stack.rxm ? &call : NULL;
	*domain = NULL;
	ret = open_lower_domain(fabric_fid, inner, domain, flags, context);
	resil_rxm_call = NULL;
	resil_freeinfo(inner);

	if (!ret && !*domain)
		ret = lacks_collectives();
	if (ret && errors == resil_errors_of_thread) {
		resil_describe_failed_open(call.backend, info, ret, &finding);
		resil_report_finding(&finding);
	}
	if (ret)
		return ret;

	if (resil_settings()->failover && !call.paths)
		resil_report(RESIL_FAILOVER_LIMITED,
			     "this domain's endpoints have one path: failover "
			     "is for RDM endpoints over verbs and tcp");
	return resil_front_adopt_domain(&fabric->stack, plan, call.paths,
					*domain);
}

static int front_domain2(struct fid_fabric *fabric_fid, struct fi_info *info,
			 struct fid_domain **domain, uint64_t flags,
			 void *context)
{
	struct front_fabric *fabric = resil_tap_of(&fabric_fid->fid);
	const struct resil_stack *stack = &fabric->stack;
	struct resil_pin_plan plan = {0};
	int ret = info ? 0 : -FI_EINVAL;

	if (!ret && stack->rxm &&
	    resil_transport_of(stack->backend)->pins_memory)
		ret = resil_preflight(info, &plan);
	if (!ret)
		ret = open_inner_domain(fabric_fid, info, domain, flags,
					context, &plan);
	if (ret)
		resil_preflight_release(&plan);
	return ret;
}

static int front_domain(struct fid_fabric *fabric, struct fi_info *info,
			struct fid_domain **domain, void *context)
{
	return front_domain2(fabric, info, domain, 0, context);
}

static int fabric_close(struct fid *fid)
{
	struct front_fabric *fabric = resil_tap_of(fid);

	return resil_handle_close(&fabric->handle, resil_tap_close);
}

static int open_rxm(const struct resil_stack *stack, struct fi_fabric_attr attr,
		    struct fid_fabric **fabric, void *context)
{
	struct resil_rxm_call call = {.backend = stack->backend};
	int ret;

	attr.prov_name = RESIL_LINK_NAME ";" RESIL_RXM_NAME;
	attr.prov_version = 0;
	attr.fabric = NULL;
	resil_rxm_call = &call;
	ret = fi_fabric(&attr, fabric, context);
	resil_rxm_call = NULL;
	return ret;
}

static int parse_stack(const char *prov_name, struct resil_stack *stack)
{
	struct resil_stack_name name =
		resil_stack_name_parse(resil_span_of(prov_name));
	struct resil_backend_list list = {0};

	if (name.foreign || !resil_backend_list_add(&list, name.backend))
		return -FI_EINVAL;
	memcpy(stack->backend, list.names[0], sizeof(stack->backend));
	stack->rxm = name.rxm;
	return 0;
}

int resil_front_fabric(struct fi_fabric_attr *attr,
		       struct fid_fabric **fabric_fid, void *context)
{
	struct front_fabric *fabric;
	int ret;

	if (!resil_settings_check())
		return -FI_EINVAL;
	fabric = calloc(1, sizeof(*fabric));
	if (!fabric)
		return -FI_ENOMEM;

	ret = parse_stack(attr->prov_name, &fabric->stack);
	if (!ret && fabric->stack.rxm)
		ret = open_rxm(&fabric->stack, *attr, fabric_fid, context);
	else if (!ret)
		ret = resil_link_fabric(fabric->stack.backend, attr->prov_name,
					attr, fabric_fid, context);
	if (ret) {
		free(fabric);
		return ret;
	}

	resil_tap_install(&fabric->tap, &(*fabric_fid)->fid);
	fabric->tap.ops.known.close = fabric_close;
	fabric->lower_ops = (*fabric_fid)->ops;
	RESIL_COPY_OPS(&fabric->ops, fabric->lower_ops);
	fabric->ops.known.domain = front_domain;
	fabric->ops.known.domain2 = front_domain2;
	(*fabric_fid)->ops = &fabric->ops.known;
	resil_handle_add(&fabric->handle, &(*fabric_fid)->fid);
	resil_unmet_forget(true);
	return 0;
}
