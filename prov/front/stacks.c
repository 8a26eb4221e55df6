/* SPDX-License-Identifier: BSD-2-Clause */
/* What a backend offers, itself and as RDM, with the names that resil gives. */
#include "query.h"

/* Our atomics are packets, which their target takes in turn. */
#define ATOMIC_ORDER                                                       \
	(FI_ORDER_ATOMIC_RAR | FI_ORDER_ATOMIC_RAW | FI_ORDER_ATOMIC_WAR | \
	 FI_ORDER_ATOMIC_WAW)
/* So these, which span atomics and the backend's RMA, cannot hold. */
#define MIXED_ORDER                                                  \
	(FI_ORDER_RAR | FI_ORDER_RAW | FI_ORDER_WAR | FI_ORDER_WAW | \
	 FI_ORDER_SAR | FI_ORDER_SAW)

/* The one of them that rxm would refuse over most backends. */
static uint64_t extra_order_of(const struct fi_info *hints)
{
	uint64_t order = 0;

	if (hints && hints->tx_attr)
		order |= hints->tx_attr->msg_order;
	if (hints && hints->rx_attr)
		order |= hints->rx_attr->msg_order;
	return order & FI_ORDER_ATOMIC_WAR;
}

static void change_order(struct fi_info *info, uint64_t add, uint64_t drop)
{
	if (info->tx_attr)
		info->tx_attr->msg_order =
			(info->tx_attr->msg_order | add) & ~drop;
	if (info->rx_attr)
		info->rx_attr->msg_order =
			(info->rx_attr->msg_order | add) & ~drop;
}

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
	if (stack->kind == RESIL_STACK_RDM && query->hints)
		change_order(hints, 0, FI_ORDER_ATOMIC_WAR);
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

/* MPICH first asks so, and then for just the capabilities that it saw. */
static bool is_mpichs_survey(const struct query *query)
{
	return !query->hints && !query->version;
}

/*
 * Without this, MPICH's receives name no source, and so cannot be failed.  Any
 * other program would have its src_addr heeded unasked.
 */
static void offer_directed_receives(struct fi_info *info)
{
	if (resil_settings()->on_loss == RESIL_ON_LOSS_WAIT)
		return;
	info->caps |= FI_DIRECTED_RECV;
	info->rx_attr->caps |= FI_DIRECTED_RECV;
}

/*
 * For the name without ofi_rxm, MPICH has no preset and goes by the entry.  It
 * copies FI_MR_BASIC into its hints, and then takes that for no mode at all.
 */
static void suit_mpich(struct fi_info *info)
{
	if (info->domain_attr->mr_mode == FI_MR_BASIC)
		info->domain_attr->mr_mode = RESIL_BY_ADDRESS;
	info->caps |= FI_ATOMIC;
	info->tx_attr->caps |= FI_ATOMIC;
	info->rx_attr->caps |= FI_ATOMIC;
	change_order(info, ATOMIC_ORDER, MIXED_ORDER);
}

/* Which names an RDM entry of ours is listed under. */
enum names {
	SHORT_NAME = 1,
	RXM_NAME = 2,
};

/* libfabric adds the front's own name to each entry. */
static int append(struct fi_info *info, const char *backend, bool names_rxm,
		  struct fi_info ***tail)
{
	RESIL_TEXT(name, RESIL_STACK_NAME_SIZE);

	if (!info)
		return -FI_ENOMEM;
	**tail = info;
	*tail = &info->next;
	resil_text_add(&name, RESIL_CORE_NAME ";%s%s", backend,
		       names_rxm ? ";" RESIL_RXM_NAME : "");
	return resil_info_rename(info, name.buf);
}

/*
 * Open MPI's BTL refuses a name with ofi_rxm in it, so that one comes second.
 * It is there for those who look for it, and for entries that are rxm's.
 */
static int present(const struct query *query, const struct resil_stack *stack,
		   enum names names, struct fi_info *info,
		   struct fi_info ***tail)
{
	int ret;

	if (stack->kind == RESIL_STACK_RDM) {
		drop_collectives(info);
		change_order(info, extra_order_of(query->hints), 0);
		if (is_mpichs_survey(query))
			offer_directed_receives(info);
	}
	if (stack->kind != RESIL_STACK_BACKEND && resil_rxm_reason(info)) {
		resil_rxm_note_offer();
		names = RXM_NAME;
	}
	resil_info_show_handles(info);
	ret = append(info, stack->backend, names == RXM_NAME, tail);
	if (!ret && names == (SHORT_NAME | RXM_NAME))
		ret = append(resil_dupinfo(info), stack->backend, true, tail);
	if (stack->kind == RESIL_STACK_RDM && names != RXM_NAME &&
	    is_mpichs_survey(query))
		suit_mpich(info);
	return ret;
}

/* Appends the stack's entries at *tail.  Having none is no error. */
static int list_stack(const struct query *query,
		      const struct resil_stack *stack, enum names names,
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
		ret = present(query, stack, names, info, tail);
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

/*
 * Open MPI 4 crashes in one-sided calls if its BTL takes the entry.  With full
 * failover, a rank on tcp must name memory by address as its peers on verbs do,
 * and MPICH allows that only for rxm.
 */
static bool needs_rxm_name(const struct query *query, const char *backend)
{
	return resil_is_old_open_mpi() ||
	       (is_mpichs_survey(query) && resil_needs_failover(backend));
}

static enum names names_for(const struct query *query,
			    struct resil_stack_name hinted, const char *backend)
{
	if (hinted.rxm)
		return RXM_NAME;
	if (hinted.front && hinted.backend.len)
		return SHORT_NAME;
	if (needs_rxm_name(query, backend) &&
	    !has_short_name(getenv("FI_PROVIDER"), backend))
		return RXM_NAME;
	return SHORT_NAME | RXM_NAME;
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
	struct resil_stack_name hinted =
		resil_stack_name_parse(resil_span_of(name ? name : ""));
	bool builds_rdm = resil_builds_rdm(backend);
	struct resil_stack stack = {0};
	struct fi_info **tail = list;
	int ret = 0;

	*list = NULL;
	memcpy(stack.backend, backend, strlen(backend));
	if (!hinted.rxm && !(builds_rdm && type == FI_EP_RDM))
		ret = list_stack(query, &stack, SHORT_NAME, &tail);

	stack.kind =
		resil_rxm_reason(hints) ? RESIL_STACK_RXM : RESIL_STACK_RDM;
	if (!ret && builds_rdm && (type == FI_EP_UNSPEC || type == FI_EP_RDM))
		ret = list_stack(query, &stack,
				 names_for(query, hinted, backend), &tail);

	if (ret) {
		resil_freeinfo(*list);
		*list = NULL;
	}
	return ret || *list ? ret : -FI_ENODATA;
}
