/* SPDX-License-Identifier: BSD-2-Clause */
/* fi_getinfo: picks the backend, and lists what its stacks offer. */
#include "front.h"

struct query {
	uint32_t version;
	const char *node;
	const char *service;
	uint64_t flags;
	const struct fi_info *hints;
	struct resil_stack_name hinted;
};

static int ask_rxm(const struct query *query, const struct resil_stack *stack,
		   struct fi_info **list)
{
	struct resil_rxm_call call = {.backend = stack->backend};
	struct fi_info *hints = NULL;
	RESIL_TEXT(name, RESIL_STACK_NAME_SIZE);
	int ret;

	/* No hints must stay no hints: rxm answers empty ones differently. */
	if (query->hints) {
		resil_stack_inner_name(stack, &name);
		hints = resil_info_for_lower(query->hints, name.buf);
		if (!hints)
			return -FI_ENOMEM;
	}

	resil_rxm_call = &call;
	ret = resil_getinfo(query->version, query->node, query->service,
			    query->flags | RESIL_GETINFO_INTERNAL, hints, list);
	resil_rxm_call = NULL;
	resil_freeinfo(hints);
	return ret;
}

/*
 * A backend with connected endpoints gets RDM from rxm over the link, where
 * connects can be seen.  So tcp's own RDM endpoints are not offered.
 */
static bool belongs(const struct resil_stack *stack, const struct fi_info *info)
{
	if (stack->rxm)
		return !strcmp(info->fabric_attr->prov_name,
			       RESIL_LINK_NAME ";" RESIL_RXM_NAME);
	return info->ep_attr->type != FI_EP_RDM ||
	       !resil_transport_of(stack->backend)->rdm_by_rxm;
}

static bool needs_rxm(const char *backend)
{
	struct fi_info *list, *info;
	bool has_rdm = false;

	if (resil_transport_of(backend)->rdm_by_rxm)
		return true;
	if (resil_backend_getinfo(backend, fi_version(), NULL, NULL, 0, NULL,
				  &list))
		return false;

	for (info = list; info; info = info->next)
		has_rdm |= info->ep_attr->type == FI_EP_RDM;
	resil_freeinfo(list);
	return !has_rdm;
}

/* libfabric adds the front's own name to each entry. */
static int present(const struct resil_stack *stack, struct fi_info *info)
{
	RESIL_TEXT(name, RESIL_STACK_NAME_SIZE);

	resil_text_add(&name, RESIL_LINK_NAME ";%s%s", stack->backend,
		       stack->rxm ? ";" RESIL_RXM_NAME : "");
	resil_info_show_handles(info);
	return resil_info_rename(info, name.buf);
}

/* Appends the stack's entries at *tail.  Having none is no error. */
static int list_stack(const struct query *query,
		      const struct resil_stack *stack, struct fi_info ***tail)
{
	struct fi_info *list = NULL, *info;
	int ret;

	if (stack->rxm)
		ret = ask_rxm(query, stack, &list);
	else
		ret = resil_backend_getinfo(stack->backend, query->version,
					    query->node, query->service,
					    query->flags, query->hints, &list);
	if (ret)
		return ret == -FI_ENODATA ? 0 : ret;

	while ((info = list)) {
		list = info->next;
		info->next = NULL;
		if (ret || !belongs(stack, info)) {
			resil_freeinfo(info);
			continue;
		}
		ret = present(stack, info);
		**tail = info;
		*tail = &info->next;
	}
	return ret;
}

static int list_backend(const struct query *query, const char *backend,
			struct fi_info **list)
{
	const struct fi_info *hints = query->hints;
	enum fi_ep_type type =
		hints && hints->ep_attr ? hints->ep_attr->type : FI_EP_UNSPEC;
	bool by_rxm = needs_rxm(backend);
	struct resil_stack stack = {0};
	struct fi_info **tail = list;
	int ret = 0;

	*list = NULL;
	memcpy(stack.backend, backend, strlen(backend));
	if (!query->hinted.rxm && !(by_rxm && type == FI_EP_RDM))
		ret = list_stack(query, &stack, &tail);

	/* A whole name, as it was reported, asks for just that stack. */
	stack.rxm = true;
	if (!ret && by_rxm && (type == FI_EP_UNSPEC || type == FI_EP_RDM) &&
	    (query->hinted.rxm || !query->hinted.front ||
	     !query->hinted.backend.len))
		ret = list_stack(query, &stack, &tail);

	if (ret) {
		resil_freeinfo(*list);
		*list = NULL;
	}
	return ret || *list ? ret : -FI_ENODATA;
}

/* Without the application's hints: MPI tries some that it expects to fail. */
static bool is_usable(const char *backend)
{
	struct fi_info *list;

	if (resil_backend_getinfo(backend, fi_version(), NULL, NULL, 0, NULL,
				  &list))
		return false;
	resil_freeinfo(list);
	return true;
}

static bool memlock_allows(const char *backend, const struct fi_info *list,
			   struct resil_finding *why_not)
{
	for (; list && resil_transport_of(backend)->pins_memory;
	     list = list->next) {
		if (list->ep_attr->type == FI_EP_RDM)
			return resil_preflight_allows(list->domain_attr->name,
						      why_not);
	}
	return true;
}

/* With why_not filled in if it is the backend's fault, and not the hints'. */
static int try_backend(const struct query *query, const char *backend,
		       struct fi_info **info, struct resil_finding *why_not)
{
	int ret = list_backend(query, backend, info);

	if (!ret && !memlock_allows(backend, *info, why_not)) {
		resil_freeinfo(*info);
		*info = NULL;
		return -FI_ENODATA;
	}
	if (ret == -FI_ENODATA && !is_usable(backend)) {
		(void) resil_files_raised(ret);
		why_not->cause = RESIL_BACKEND_UNUSABLE;
		resil_text_add(&why_not->text,
			       "libfabric finds no device for %s", backend);
	}
	return ret;
}

static int list_first_usable(const struct query *query,
			     const struct resil_backend_list *backends,
			     struct fi_info **info)
{
	size_t i;
	int ret;

	for (i = 0; i < backends->count; i++) {
		RESIL_FINDING(why_not);

		ret = try_backend(query, backends->names[i], info, &why_not);
		if (!why_not.text.len)
			return ret;
		if (i + 1 < backends->count) {
			why_not.cause = RESIL_BACKEND_FALLBACK;
			resil_text_add(&why_not.text, "; trying %s instead",
				       backends->names[i + 1]);
		}
		resil_report_finding(&why_not);
	}
	return -FI_ENODATA;
}

int resil_front_getinfo(uint32_t version, const char *node, const char *service,
			uint64_t flags, const struct fi_info *hints,
			struct fi_info **info)
{
	const char *hint = hints && hints->fabric_attr ?
				   hints->fabric_attr->prov_name :
				   NULL;
	struct query query = {version, node, service, flags, hints};
	const char *filter = getenv("FI_PROVIDER");
	struct resil_backend_list defaults, backends;

	/* Queries from providers, ourselves included, would never end. */
	if (flags & RESIL_PRIVATE_GETINFO_FLAGS || resil_rxm_call ||
	    !resil_is_named(filter, hint))
		return -FI_ENODATA;
	if (!resil_settings_check())
		return -FI_EINVAL;

	resil_files_ensure();
	defaults = resil_settings()->backends;
	if (!defaults.count)
		resil_host_backends(&defaults);
	resil_choose_backends(filter, hint, &defaults, &backends);

	query.hinted = resil_stack_name_parse(resil_span_of(hint ? hint : ""));
	return list_first_usable(&query, &backends, info);
}
