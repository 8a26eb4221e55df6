/* SPDX-License-Identifier: BSD-2-Clause */
/* The application's fabric, tapped: the msg layer's, rxm's or the backend's. */
#include "query.h"
#include "resil_cache.h"
#include "resil_wrapper.h"

struct front_fabric {
	struct resil_tap tap;
	RESIL_TABLE(fi_ops_fabric) ops;
	struct fi_ops_fabric *lower_ops;
	struct resil_handle handle;
	/* Its kind is RESIL_STACK_RXM if the fabric is rxm's. */
	struct resil_stack stack;
	/* The name has ofi_rxm in it, and so is only for RDM. */
	bool is_rdm_only;
	/* It is the backend's own, with no msg layer between. */
	bool is_bare;
	/* Under the hook, the msg layer's fabric beneath rxm's; or NULL. */
	struct fid_fabric *core;
	atomic_int domains;
};

_Thread_local bool resil_front_is_below;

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

static int open_cached_domain(const char *backend,
			      const struct resil_domain_request *request,
			      struct fid_domain **domain)
{
	int ret;

	resil_front_is_below = true;
	ret = resil_open_cached_domain(backend, request, domain);
	resil_front_is_below = false;
	return ret;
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

static int open_inner_domain(struct fid_fabric *fabric_fid,
			     const struct resil_stack *stack,
			     struct fi_info *info, struct fid_domain **domain,
			     uint64_t flags, void *context)
{
	RESIL_TEXT(name, RESIL_STACK_NAME_SIZE);
	const struct front_fabric *fabric = resil_tap_of(&fabric_fid->fid);
	struct fi_info *inner;
	int ret;

	resil_stack_inner_name(stack, &name);
	inner = resil_info_for_lower(info, name.buf);
	if (!inner)
		return -FI_ENOMEM;
	*domain = NULL;
	if (fabric->is_bare &&
	    resil_transport_of(stack->backend)->needs_monitor)
		ret = open_cached_domain(
			stack->backend,
			&(struct resil_domain_request){fabric_fid, inner, flags,
						       context},
			domain);
	else
		ret = open_lower_domain(fabric_fid, inner, domain, flags,
					context);
	resil_freeinfo(inner);
	return ret || *domain ? ret : lacks_collectives();
}

static enum resil_stack_kind kind_for(const struct front_fabric *fabric,
				      const struct fi_info *info)
{
	if (fabric->stack.kind == RESIL_STACK_RXM && resil_rxm_reason(info))
		return RESIL_STACK_RXM;
	if (fabric->is_rdm_only || (!fabric->stack.is_hooked && info->ep_attr &&
				    info->ep_attr->type == FI_EP_RDM &&
				    resil_builds_rdm(fabric->stack.backend)))
		return RESIL_STACK_RDM;
	return RESIL_STACK_BACKEND;
}

static void warn_of_limits(const struct resil_stack *stack,
			   const struct fi_info *info)
{
	if (!stack->is_hooked)
		resil_use_check_name(stack->backend);
	if (stack->kind == RESIL_STACK_RXM)
		resil_rxm_warn(info);
	else if (resil_settings()->failover &&
		 !(stack->kind == RESIL_STACK_RDM &&
		   resil_fails_over(stack->backend)))
		resil_report(RESIL_FAILOVER_LIMITED,
			     "this domain's endpoints have one path: failover "
			     "is for RDM endpoints over verbs and tcp");
}

/* What fi_getinfo and fi_fabric would have refused, were it not the hook. */
static int admit(const struct resil_stack *stack, const struct fi_info *info)
{
	const struct resil_transport *transport =
		resil_transport_of(stack->backend);

	if (!info)
		return -FI_EINVAL;
	if (!stack->is_hooked)
		return 0;
	if (!resil_settings_check())
		return -FI_EINVAL;
	if (transport->supports && info->ep_attr && info->domain_attr &&
	    !transport->supports(info, info))
		return -FI_EOPNOTSUPP;
	return resil_ports_admit(stack->backend, info);
}

static int open_domain(struct fid_fabric *fabric_fid, struct fi_info *info,
		       struct fid_domain **domain, uint64_t flags,
		       void *context)
{
	struct front_fabric *fabric = resil_tap_of(&fabric_fid->fid);
	struct resil_stack stack = fabric->stack;
	struct resil_rdm_request request = {stack.backend,
					    fabric_fid->api_version, info,
					    .context = context};
	uint64_t errors = resil_errors_of_thread;
	RESIL_FINDING(finding);
	int ret;

	if (fabric->is_bare && resil_front_is_below)
		return open_lower_domain(fabric_fid, info, domain, flags,
					 context);
	ret = admit(&stack, info);
	if (ret)
		return ret;
	stack.kind = kind_for(fabric, info);
	if (stack.kind == RESIL_STACK_RDM && flags)
		return -FI_EBADFLAGS;
	if (stack.kind != RESIL_STACK_BACKEND &&
	    resil_transport_of(stack.backend)->pins_memory)
		ret = resil_preflight(info, stack.kind == RESIL_STACK_RXM,
				      &request.plan);
	if (ret)
		return ret;

	if (stack.kind == RESIL_STACK_RDM)
		ret = resil_rdm_domain(&request, domain);
	else
		ret = open_inner_domain(fabric_fid, &stack, info, domain, flags,
					context);
	if (ret && errors == resil_errors_of_thread) {
		resil_describe_failed_open(stack.backend, info, ret, &finding);
		resil_report_finding(&finding);
	}
	if (!ret)
		ret = resil_front_adopt_domain(&stack, &request.plan,
					       &fabric->domains, *domain);
	if (ret)
		resil_preflight_release(&request.plan);
	else
		warn_of_limits(&stack, info);
	return ret;
}

/* Under the hook, rxm offers verbs' XRC domains.  Ours use the same device. */
static int front_domain2(struct fid_fabric *fabric_fid, struct fi_info *info,
			 struct fid_domain **domain, uint64_t flags,
			 void *context)
{
	const struct front_fabric *fabric = resil_tap_of(&fabric_fid->fid);
	const char *name =
		info && info->domain_attr ? info->domain_attr->name : NULL;
	const char *suffix = name && fabric->core ? strstr(name, "-xrc") : NULL;
	struct fi_info *plain;
	int ret;

	if (!suffix || resil_rxm_reason(info))
		return open_domain(fabric_fid, info, domain, flags, context);
	plain = resil_dupinfo(info);
	if (!plain)
		return -FI_ENOMEM;
	plain->domain_attr->name[suffix - name] = '\0';
	resil_report(RESIL_XRC_UNUSED,
		     "XRC is asked for, but %s is used in place of %s",
		     plain->domain_attr->name, name);
	ret = open_domain(fabric_fid, plain, domain, flags, context);
	resil_freeinfo(plain);
	return ret;
}

static int front_trywait(struct fid_fabric *fabric_fid, struct fid **fids,
			 int count)
{
	struct front_fabric *fabric = resil_tap_of(&fabric_fid->fid);
	int ret = 0, i;

	for (i = 0; i < count && !ret; i++) {
		ret = resil_rdm_trywait(fids[i]);
		if (ret != -FI_ENOSYS)
			continue;
		if (fabric->core && resil_lower_fid(fids[i]) != fids[i])
			ret = fi_trywait(fabric->core, &fids[i], 1);
		else
			ret = fabric->lower_ops->trywait(fabric_fid, &fids[i],
							 1);
	}
	return ret;
}

static int front_domain(struct fid_fabric *fabric, struct fi_info *info,
			struct fid_domain **domain, void *context)
{
	return front_domain2(fabric, info, domain, 0, context);
}

static int front_passive_ep(struct fid_fabric *fabric_fid, struct fi_info *info,
			    struct fid_pep **pep, void *context)
{
	const struct front_fabric *fabric = resil_tap_of(&fabric_fid->fid);
	int ret = admit(&fabric->stack, info);

	return ret ? ret :
		     fabric->lower_ops->passive_ep(fabric_fid, info, pep,
						   context);
}

/* Our queues can join only the msg layer's wait sets; rxm's need its own. */
static int core_wait_open(struct fid_fabric *fabric_fid,
			  struct fi_wait_attr *attr, struct fid_wait **wait)
{
	const struct front_fabric *fabric = resil_tap_of(&fabric_fid->fid);

	if (resil_front_is_below || resil_rxm_reason(NULL))
		return fabric->lower_ops->wait_open(fabric_fid, attr, wait);
	return fi_wait_open(fabric->core, attr, wait);
}

static int rxm_eq_open(struct fid_fabric *fabric_fid, struct fi_eq_attr *attr,
		       struct fid_eq **eq, void *context)
{
	const struct front_fabric *fabric = resil_tap_of(&fabric_fid->fid);
	int ret;

	if (attr && attr->wait_obj == FI_WAIT_SET &&
	    resil_is_wrapper((struct fid *) attr->wait_set, FI_CLASS_WAIT))
		return fi_eq_open(fabric->core, attr, eq, context);
	resil_front_is_below = true;
	ret = fabric->lower_ops->eq_open(fabric_fid, attr, eq, context);
	resil_front_is_below = false;
	return ret;
}

static int fabric_close(struct fid *fid)
{
	struct front_fabric *fabric = resil_tap_of(fid);
	int ret;

	if (resil_tap_close_shared(fid, &ret))
		return ret;
	return fabric->domains ?
		       -FI_EBUSY :
		       resil_handle_close(&fabric->handle, resil_tap_close);
}

static void tap(struct front_fabric *fabric, struct fid_fabric *fabric_fid)
{
	resil_tap_install(&fabric->tap, &fabric_fid->fid);
	fabric->tap.ops.known.close = fabric_close;
	fabric->lower_ops = fabric_fid->ops;
	RESIL_COPY_OPS(&fabric->ops, fabric->lower_ops);
	fabric->ops.known.domain = front_domain;
	fabric->ops.known.domain2 = front_domain2;
	fabric->ops.known.passive_ep = front_passive_ep;
	fabric->ops.known.trywait = front_trywait;
	if (fabric->core) {
		fabric->ops.known.wait_open = core_wait_open;
		fabric->ops.known.eq_open = rxm_eq_open;
	}
	fabric_fid->ops = &fabric->ops.known;
	resil_handle_add(&fabric->handle, &fabric_fid->fid);
	resil_unmet_forget(true);
}

static int untap(struct fid *fid)
{
	struct front_fabric *fabric = resil_tap_of(fid);

	((struct fid_fabric *) fid)->ops = fabric->lower_ops;
	fid->ops = fabric->tap.lower;
	free(fabric);
	return 0;
}

static int parse_stack(const char *prov_name, struct front_fabric *fabric)
{
	struct resil_stack_name name =
		resil_stack_name_parse(resil_span_of(prov_name));
	struct resil_backend_list list = {0};

	if (name.foreign || !resil_backend_list_add(&list, name.backend))
		return -FI_EINVAL;
	memcpy(fabric->stack.backend, list.names[0],
	       sizeof(fabric->stack.backend));
	fabric->is_rdm_only = name.rxm;
	if (name.rxm && (resil_rxm_was_offered() || resil_rxm_reason(NULL)))
		fabric->stack.kind = RESIL_STACK_RXM;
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

	resil_read_rxm_params();
	ret = parse_stack(attr->prov_name, fabric);
	if (!ret && fabric->stack.kind == RESIL_STACK_RXM)
		ret = resil_rxm_fabric(fabric->stack.backend, *attr, fabric_fid,
				       context);
	else if (!ret)
		ret = resil_msg_fabric(fabric->stack.backend, attr->prov_name,
				       RESIL_OWNER_PROGRAM, attr, fabric_fid,
				       context);
	if (ret) {
		free(fabric);
		return ret;
	}

	tap(fabric, *fabric_fid);
	return 0;
}

static int hook(const char *backend, struct front_fabric pattern,
		struct fid_fabric *fabric_fid)
{
	struct front_fabric *fabric = malloc(sizeof(*fabric));

	if (!fabric)
		return -FI_ENOMEM;
	*fabric = pattern;
	fabric->stack.is_hooked = true;
	memcpy(fabric->stack.backend, backend, strlen(backend) + 1);
	tap(fabric, fabric_fid);
	return 0;
}

int resil_front_hook_wrapper(const char *backend, struct fid_fabric *fabric)
{
	return hook(backend, (struct front_fabric){0}, fabric);
}

int resil_front_hook_bare(const char *backend, struct fid_fabric *fabric)
{
	if (resil_tap_reopen(&fabric->fid, fabric_close))
		return 0;
	return hook(backend, (struct front_fabric){.is_bare = true}, fabric);
}

int resil_front_hook_rxm(struct fid_fabric *fabric, struct fid_fabric *core)
{
	struct front_fabric *beneath = resil_tap_of(&core->fid);
	int ret = hook(beneath->stack.backend,
		       (struct front_fabric){.stack.kind = RESIL_STACK_RXM,
					     .is_rdm_only = true,
					     .core = core},
		       fabric);

	/* Even after a failure, since rxm must not be taken for a program. */
	(void) resil_handle_close(&beneath->handle, untap);
	resil_msg_fabric_give_to_rxm(core);
	return ret;
}
