/* SPDX-License-Identifier: BSD-2-Clause */
/* What a backend offers, itself and as RDM, with the names that resil gives. */
#include "query.h"

/* Which attributes programs get differs between releases, and rxm's answer is
 * what they expect. */
static int ask_rxm(const struct query *query, const struct resil_stack *stack,
		   struct fi_info **list)
{
	RESIL_TEXT(name, RESIL_STACK_NAME_SIZE);
	struct fi_info *hints;
	int ret;

	resil_stack_inner_name(stack, &name);
	hints = resil_info_for_lower(query->hints, name.buf);
	if (!hints)
		return -FI_ENOMEM;
	if (!query->hints)
		resil_info_allow_everything(hints, query->version);
	if (stack->kind == RESIL_STACK_RDM || !query->hints)
		hints->mode &= ~RESIL_BUFFERED_RECV;
	ret = resil_getinfo(query->version, query->node, query->service,
			    query->flags | RESIL_GETINFO_INTERNAL, hints, list);
	resil_freeinfo(hints);
	return ret;
}

/*
 * tcp's own RDM endpoints are not offered, since their connects cannot be seen.
 */
static bool belongs(const struct resil_stack *stack, const struct fi_info *info)
{
	if (stack->kind != RESIL_STACK_BACKEND)
		return !strcmp(info->fabric_attr->prov_name,
			       RESIL_CORE_NAME ";" RESIL_RXM_NAME);
	return info->ep_attr->type != FI_EP_RDM ||
	       !resil_transport_of(stack->backend)->rdm_over_msg;
}

bool resil_builds_rdm(const char *backend)
{
	struct fi_info *list, *info;
	bool has_rdm = false;

	if (resil_transport_of(backend)->rdm_over_msg)
		return true;
	if (resil_backend_getinfo(backend, fi_version(), NULL, NULL, 0, NULL,
				  &list))
		return false;
	for (info = list; info; info = info->next)
		has_rdm |= info->ep_attr->type == FI_EP_RDM;
	resil_freeinfo(list);
	return !has_rdm;
}

/* Hints without capabilities get all that there are, and must not lose our
 * endpoint by that. */
static void drop_collectives(struct fi_info *info)
{
	info->caps &= ~(uint64_t) FI_COLLECTIVE;
	info->tx_attr->caps &= ~(uint64_t) FI_COLLECTIVE;
	info->rx_attr->caps &= ~(uint64_t) FI_COLLECTIVE;
}

/*
 * MPICH first asks with no hints and API version 0, and then for just the
 * capabilities that it saw.  Without this one its receives name no source, and
 * so cannot be failed.  Any other program would have its src_addr heeded
 * unasked.
 */
static void offer_directed_receives(const struct query *query,
				    struct fi_info *info)
{
	if (query->hints || query->version ||
	    resil_settings()->on_loss == RESIL_ON_LOSS_WAIT)
		return;
	info->caps |= FI_DIRECTED_RECV;
	info->rx_attr->caps |= FI_DIRECTED_RECV;
}

/* libfabric adds the front's own name to each entry. */
static int present(const struct resil_stack *stack, bool names_rxm,
		   struct fi_info *info)
{
	RESIL_TEXT(name, RESIL_STACK_NAME_SIZE);

	if (stack->kind == RESIL_STACK_RDM)
		drop_collectives(info);
	if (stack->kind != RESIL_STACK_BACKEND && resil_rxm_reason(info)) {
		resil_rxm_note_offer();
		names_rxm = true;
	}
	resil_text_add(&name, RESIL_CORE_NAME ";%s%s", stack->backend,
		       names_rxm ? ";" RESIL_RXM_NAME : "");
	resil_info_show_handles(info);
	return resil_info_rename(info, name.buf);
}

/* Appends the stack's entries at *tail.  Having none is no error. */
static int list_stack(const struct query *query,
		      const struct resil_stack *stack, bool names_rxm,
		      struct fi_info ***tail)
{
	struct fi_info *list = NULL, *info;
	int ret;

	if (stack->kind != RESIL_STACK_BACKEND)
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
		if (stack->kind == RESIL_STACK_RDM)
			offer_directed_receives(query, info);
		ret = present(stack, names_rxm, info);
		**tail = info;
		*tail = &info->next;
	}
	return ret;
}

/* Whether one in the list is the backend's whole name, without ofi_rxm. */
static bool has_short_name(const char *names, const char *backend)
{
	struct resil_span rest = resil_span_of(names ? names : ""), part;
	struct resil_stack_name name;

	while (resil_span_next(&rest, ',', &part)) {
		name = resil_stack_name_parse(part);
		if (name.front && !name.rxm &&
		    resil_span_is(name.backend, backend))
			return true;
	}
	return false;
}

int resil_list_stacks(const struct query *query, const char *backend,
		      struct fi_info **list)
{
	const struct fi_info *hints = query->hints;
	enum fi_ep_type type =
		hints && hints->ep_attr ? hints->ep_attr->type : FI_EP_UNSPEC;
	const char *name = hints && hints->fabric_attr ?
				   hints->fabric_attr->prov_name :
				   NULL;
	bool hints_rxm =
		resil_stack_name_parse(resil_span_of(name ? name : "")).rxm;
	bool builds_rdm = resil_builds_rdm(backend);
	struct resil_stack stack = {0};
	struct fi_info **tail = list;
	int ret = 0;

	*list = NULL;
	memcpy(stack.backend, backend, strlen(backend));
	if (!hints_rxm && !(builds_rdm && type == FI_EP_RDM))
		ret = list_stack(query, &stack, false, &tail);

	stack.kind =
		resil_rxm_reason(hints) ? RESIL_STACK_RXM : RESIL_STACK_RDM;
	if (!ret && builds_rdm && (type == FI_EP_UNSPEC || type == FI_EP_RDM))
		ret = list_stack(query, &stack,
				 hints_rxm ||
					 !(has_short_name(name, backend) ||
					   has_short_name(getenv("FI_PROVIDER"),
							  backend)),
				 &tail);

	if (ret) {
		resil_freeinfo(*list);
		*list = NULL;
	}
	return ret || *list ? ret : -FI_ENODATA;
}
