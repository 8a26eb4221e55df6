/* SPDX-License-Identifier: BSD-2-Clause */
/* What a backend offers, itself and under rxm, with the names that resil gives.
 */
#include "query.h"

static int ask_rxm(const struct query *query, const struct resil_stack *stack,
		   struct fi_info **list)
{
	struct resil_rxm_call call = {.backend = stack->backend,
				      .only_asks = true};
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
	else if (!query->hints)
		ret = resil_backend_getinfo_unhinted(
			stack->backend, query->version, query->node,
			query->service, query->flags, &list);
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

int resil_list_stacks(const struct query *query, const char *backend,
		      struct fi_info **list)
{
	const struct fi_info *hints = query->hints;
	enum fi_ep_type type =
		hints && hints->ep_attr ? hints->ep_attr->type : FI_EP_UNSPEC;
	bool by_rxm = needs_rxm(backend);
	const char *name = hints && hints->fabric_attr ?
				   hints->fabric_attr->prov_name :
				   NULL;
	struct resil_stack_name hinted =
		resil_stack_name_parse(resil_span_of(name ? name : ""));
	struct resil_stack stack = {0};
	struct fi_info **tail = list;
	int ret = 0;

	*list = NULL;
	memcpy(stack.backend, backend, strlen(backend));
	if (!hinted.rxm && !(by_rxm && type == FI_EP_RDM))
		ret = list_stack(query, &stack, &tail);

	/* A whole name, as it was reported, asks for just that stack. */
	stack.rxm = true;
	if (!ret && by_rxm && (type == FI_EP_UNSPEC || type == FI_EP_RDM) &&
	    (hinted.rxm || !hinted.front || !hinted.backend.len))
		ret = list_stack(query, &stack, &tail);

	if (ret) {
		resil_freeinfo(*list);
		*list = NULL;
	}
	return ret || *list ? ret : -FI_ENODATA;
}
