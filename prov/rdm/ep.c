/* SPDX-License-Identifier: BSD-2-Clause */
/* Opening, binding, enabling and closing an endpoint. */
#include "message.h"

#define USUAL_TRANSMITS 2048
#define WAITERS		(2 + RDM_COUNTED + 1)

/* FI_OPT_CUDA_API_PERMITTED, which is newer than our oldest headers. */
#define OPT_CUDA_API_PERMITTED 10

static struct rdm_av no_av;

static const uint64_t counted_flags[RDM_COUNTED] = {
	[RDM_COUNT_SEND] = FI_SEND,
	[RDM_COUNT_RECV] = FI_RECV,
	[RDM_COUNT_WRITE] = FI_WRITE,
	[RDM_COUNT_READ] = FI_READ,
	[RDM_COUNT_REMOTE_WRITE] = FI_REMOTE_WRITE,
	[RDM_COUNT_REMOTE_READ] = FI_REMOTE_READ,
};

/* One may come more than once. */
static size_t list_waiters(struct rdm_ep *ep,
			   struct rdm_waiter *waiters[WAITERS])
{
	size_t count = 0, i;

	if (ep->tx.cq)
		waiters[count++] = &ep->tx.cq->waiter;
	if (ep->rx.cq)
		waiters[count++] = &ep->rx.cq->waiter;
	for (i = 0; i < RDM_COUNTED; i++) {
		if (ep->cntrs[i])
			waiters[count++] = &ep->cntrs[i]->waiter;
	}
	if (ep->domain->thread)
		waiters[count++] = rdm_thread_waiter(ep->domain);
	return count;
}

void rdm_ep_wake(struct rdm_ep *ep)
{
	struct rdm_waiter *waiters[WAITERS];
	size_t count = list_waiters(ep, waiters);

	while (count--)
		rdm_waiter_wake(waiters[count]);
}

static void set_op_flags(struct rdm_ep *ep, uint64_t tx_flags,
			 uint64_t rx_flags)
{
	ep->tx.op_flags = (tx_flags & RDM_TX_FLAGS & ~FI_REMOTE_CQ_DATA) |
			  ep->tx.forced_flags;
	ep->rx.op_flags = (rx_flags & RDM_RX_FLAGS) | ep->rx.forced_flags;
	ep->send_flags = ep->tx.op_flags;
	/* MPICH sets this for all, for RMA's sake.  An adapter's own
	 * acknowledgement has to do for those sends. */
	if (ep->domain->ports->is_hca && !ep->domain->ports->is_iwarp)
		ep->send_flags &= ~(uint64_t) (FI_TRANSMIT_COMPLETE |
					       FI_DELIVERY_COMPLETE);
}

static int attach(struct rdm_ep *ep, struct rdm_waiter *waiter)
{
	return waiter->domain == ep->domain ? rdm_waiter_attach(waiter, ep) :
					      -FI_EINVAL;
}

static int bind_cq(struct rdm_ep *ep, struct rdm_cq *cq, uint64_t flags)
{
	struct rdm_side bound = {
		cq, 0, flags & FI_SELECTIVE_COMPLETION ? 0 : FI_COMPLETION};
	uint64_t tx_flags = ep->tx.op_flags, rx_flags = ep->rx.op_flags;
	int ret;

	if (flags & ~(FI_TRANSMIT | FI_RECV | FI_SELECTIVE_COMPLETION))
		return -FI_EBADFLAGS;
	if ((flags & FI_TRANSMIT && ep->tx.cq) ||
	    (flags & FI_RECV && ep->rx.cq))
		return -FI_EINVAL;
	if (!(flags & (FI_TRANSMIT | FI_RECV)))
		return 0;
	ret = attach(ep, &cq->waiter);
	if (ret)
		return ret;
	if (flags & FI_TRANSMIT)
		ep->tx = bound;
	if (flags & FI_RECV)
		ep->rx = bound;
	set_op_flags(ep, tx_flags, rx_flags);
	return rdm_waiter_watch(&cq->waiter, ep);
}

static int bind_cntr(struct rdm_ep *ep, struct rdm_cntr *cntr, uint64_t flags)
{
	uint64_t unknown = flags;
	size_t i;
	int ret;

	for (i = 0; i < RDM_COUNTED; i++) {
		if (flags & counted_flags[i] && ep->cntrs[i])
			return -FI_EINVAL;
		unknown &= ~counted_flags[i];
	}
	if (unknown || !flags)
		return unknown ? -FI_EBADFLAGS : 0;
	ret = attach(ep, &cntr->waiter);
	if (ret)
		return ret;
	for (i = 0; i < RDM_COUNTED; i++) {
		if (flags & counted_flags[i])
			ep->cntrs[i] = cntr;
	}
	return rdm_waiter_watch(&cntr->waiter, ep);
}

static int bind_av(struct rdm_ep *ep, struct rdm_av *av)
{
	if (ep->av != &no_av || av->domain != ep->domain)
		return -FI_EINVAL;
	ep->av = av;
	av->users++;
	return 0;
}

/* An event queue may be bound, but gets no events. */
static int ep_bind(struct fid *fid, struct fid *bfid, uint64_t flags)
{
	struct rdm_ep *ep = rdm_ep_of(fid);
	int ret = -FI_EINVAL;

	if (!bfid)
		return ret;
	rdm_lock(ep->domain);
	if (rdm_cq_of(bfid))
		ret = bind_cq(ep, rdm_cq_of(bfid), flags);
	else if (rdm_cntr_of(bfid))
		ret = bind_cntr(ep, rdm_cntr_of(bfid), flags);
	else if (rdm_av_of(bfid))
		ret = bind_av(ep, rdm_av_of(bfid));
	else if (bfid->fclass == FI_CLASS_EQ)
		ret = 0;
	rdm_unlock(ep->domain);
	return ret;
}

int rdm_ep_watch(struct rdm_ep *ep)
{
	struct rdm_waiter *waiters[WAITERS];
	size_t count = list_waiters(ep, waiters);
	int ret = 0;

	while (count-- && !ret)
		ret = rdm_waiter_watch(waiters[count], ep);
	return ret;
}

static int enable(struct rdm_ep *ep)
{
	struct rdm_waiter *waiters[WAITERS];
	size_t count = list_waiters(ep, waiters), i;
	bool needs_fds = false;
	int ret;

	if (ep->is_enabled)
		return 0;
	if (ep->av == &no_av)
		return -FI_ENOAV;
	/* The thread of failover alone is no way to make progress. */
	if (count == (size_t) (ep->domain->thread &&
			       !ep->domain->shape.has_auto_progress))
		return -FI_ENOCQ;
	for (i = 0; i < count; i++)
		needs_fds |= waiters[i]->needs_fds;
	ret = rdm_listener_open(ep, needs_fds);
	if (!ret && ep->domain->thread)
		ret = rdm_waiter_attach(rdm_thread_waiter(ep->domain), ep);
	if (!ret)
		ret = rdm_ep_watch(ep);
	ep->is_enabled = !ret;
	if (!ret)
		rdm_survey_start(ep);
	return ret;
}

static int access_op_flags(struct rdm_ep *ep, bool sets, uint64_t *flags)
{
	bool is_tx = flags && *flags & FI_TRANSMIT;

	if (!flags || is_tx == !!(*flags & FI_RECV))
		return -FI_EINVAL;
	if (sets)
		set_op_flags(ep, is_tx ? *flags : ep->tx.op_flags,
			     is_tx ? ep->rx.op_flags : *flags);
	else
		*flags = is_tx ? ep->tx.op_flags : ep->rx.op_flags;
	return 0;
}

static int ep_control(struct fid *fid, int command, void *arg)
{
	struct rdm_ep *ep = rdm_ep_of(fid);
	int ret = -FI_ENOSYS;

	rdm_lock(ep->domain);
	if (command == FI_ENABLE)
		ret = enable(ep);
	else if (command == FI_GETOPSFLAG || command == FI_SETOPSFLAG)
		ret = access_op_flags(ep, command == FI_SETOPSFLAG, arg);
	rdm_unlock(ep->domain);
	return ret;
}

static void ep_free(struct rdm_ep *ep)
{
	resil_matcher_close(&ep->matchers[RESIL_OP_MSG]);
	resil_matcher_close(&ep->matchers[RESIL_OP_TAGGED]);
	rdm_table_close(&ep->answers);
	rdm_table_close(&ep->conns);
	for (size_t i = 0; i < RESIL_MAX_PATHS; i++) {
		resil_freeinfo(ep->rails[i].lower_info);
		resil_freeinfo(ep->rails[i].contact_info);
		resil_freeinfo(ep->rails[i].move_info);
	}
	free(ep);
}

static int ep_close(struct fid *fid)
{
	struct rdm_ep *ep = rdm_ep_of(fid);
	struct rdm_domain *domain = ep->domain;
	struct rdm_waiter *waiters[WAITERS];
	size_t count;

	rdm_lock(domain);
	rdm_conns_finish_sends(ep);
	ep->is_closing = true;
	rdm_drop_receives(ep);
	rdm_conns_close(ep);
	rdm_drop_messages(ep);
	rdm_peers_close(ep);
	rdm_contact_forget(ep, NULL);
	rdm_failover_close(ep);
	rdm_survey_stop(ep);
	resil_list_remove(&ep->in_domain);
	for (count = list_waiters(ep, waiters); count--;)
		rdm_waiter_detach(waiters[count], ep);
	rdm_listener_close(ep);
	if (ep->av != &no_av)
		ep->av->users--;
	domain->users--;
	rdm_unlock(domain);
	ep_free(ep);
	return 0;
}

static int ep_getopt(fid_t fid, int level, int name, void *value, size_t *len)
{
	if (level != FI_OPT_ENDPOINT || name != FI_OPT_MIN_MULTI_RECV)
		return -FI_ENOPROTOOPT;
	return resil_copy_out(&rdm_ep_of(fid)->min_multi_recv, sizeof(size_t),
			      value, len);
}

static int ep_setopt(fid_t fid, int level, int name, const void *value,
		     size_t len)
{
	struct rdm_ep *ep = rdm_ep_of(fid);

	/* We never call a device's library. */
	if (level == FI_OPT_ENDPOINT && name == OPT_CUDA_API_PERMITTED)
		return 0;
	if (level != FI_OPT_ENDPOINT || name != FI_OPT_MIN_MULTI_RECV)
		return -FI_ENOPROTOOPT;
	if (!value || len != sizeof(size_t))
		return -FI_EINVAL;
	rdm_lock(ep->domain);
	memcpy(&ep->min_multi_recv, value, len);
	rdm_unlock(ep->domain);
	return 0;
}

static int no_tx_ctx(struct fid_ep *sep, int index, struct fi_tx_attr *attr,
		     struct fid_ep **tx_ep, void *context)
{
	return -FI_ENOSYS;
}

static int no_rx_ctx(struct fid_ep *sep, int index, struct fi_rx_attr *attr,
		     struct fid_ep **rx_ep, void *context)
{
	return -FI_ENOSYS;
}

static ssize_t no_size_left(struct fid_ep *ep)
{
	return -FI_ENOSYS;
}

static int ep_setname(fid_t fid, void *raw, size_t len)
{
	struct rdm_ep *ep = rdm_ep_of(fid);
	struct resil_addr addr;
	int ret = -FI_EOPBADSTATE;

	if (!raw || len < sizeof(struct sockaddr_in) ||
	    resil_addr_set(&addr, FI_SOCKADDR, raw, 0) || len < addr.len)
		return -FI_EINVAL;
	rdm_lock(ep->domain);
	if (!ep->is_enabled) {
		rdm_listener_close(ep);
		ret = resil_info_set_source(ep->rails->lower_info, &addr);
	}
	rdm_unlock(ep->domain);
	return ret;
}

/* Before it is enabled, nobody knows whether the program will want to sleep. */
static int ep_getname(fid_t fid, void *addr, size_t *len)
{
	struct rdm_ep *ep = rdm_ep_of(fid);
	int ret;

	rdm_lock(ep->domain);
	ret = rdm_listener_open(ep, true);
	if (!ret)
		ret = rdm_name_write_own(ep, addr, len);
	rdm_unlock(ep->domain);
	return ret;
}

static int no_getpeer(struct fid_ep *ep, void *addr, size_t *len)
{
	return -FI_ENOSYS;
}

static int no_connect(struct fid_ep *ep, const void *addr, const void *param,
		      size_t len)
{
	return -FI_ENOSYS;
}

static int no_accept(struct fid_ep *ep, const void *param, size_t len)
{
	return -FI_ENOSYS;
}

static int no_shutdown(struct fid_ep *ep, uint64_t flags)
{
	return -FI_ENOSYS;
}

static int no_join(struct fid_ep *ep, const void *addr, uint64_t flags,
		   struct fid_mc **mc, void *context)
{
	return -FI_ENOSYS;
}

static struct fi_ops ep_fi_ops = RDM_FI_OPS(ep_close, ep_bind, ep_control);

static RESIL_TABLE(fi_ops_ep) ep_ops = {{sizeof(struct fi_ops_ep), rdm_cancel,
					 ep_getopt, ep_setopt, no_tx_ctx,
					 no_rx_ctx, no_size_left, no_size_left},
					RESIL_NO_NEWER_CALLS};

static struct fi_ops_cm ep_cm_ops = {
	.size = sizeof(struct fi_ops_cm),
	.setname = ep_setname,
	.getname = ep_getname,
	.getpeer = no_getpeer,
	.connect = no_connect,
	.accept = no_accept,
	.shutdown = no_shutdown,
	.join = no_join,
};

/* A program that calls one of these has not asked for FI_COLLECTIVE. */
static struct {
	size_t size;
	resil_newer_call *calls[RESIL_NEWER_CALLS];
} no_collectives = {sizeof(no_collectives), RESIL_NO_NEWER_CALLS};

static void set_limits(struct rdm_ep *ep, const struct fi_info *info)
{
	const struct rdm_shape *shape = &ep->domain->shape;

	ep->unexpected_limit = resil_settings()->unexpected_limit;
	ep->inject_size = ep->min_multi_recv = shape->buffer_size;
	ep->transmits_left = (ssize_t) RESIL_MIN(
		RESIL_MAX(info->tx_attr ? info->tx_attr->size : 0,
			  USUAL_TRANSMITS),
		INT32_MAX);
	ep->is_directed =
		(info->caps | (info->rx_attr ? info->rx_attr->caps : 0)) &
		FI_DIRECTED_RECV;
	ep->has_hmem =
		ep->rails->lower_info->caps & FI_HMEM && shape->reads_desc;
	set_op_flags(ep, info->tx_attr ? info->tx_attr->op_flags : 0,
		     info->rx_attr ? info->rx_attr->op_flags : 0);
}

int rdm_ep_open(struct fid_domain *domain_fid, struct fi_info *info,
		struct fid_ep **ep_fid, void *context)
{
	struct rdm_ep *ep;
	int ret = -FI_ENOMEM;

	if (!info || (info->ep_attr && info->ep_attr->type != FI_EP_RDM &&
		      info->ep_attr->type != FI_EP_UNSPEC))
		return -FI_EINVAL;
	ep = calloc(1, sizeof(*ep));
	if (!ep)
		return ret;
	ep->domain = rdm_domain_of(domain_fid);
	if (resil_matcher_open(&ep->matchers[RESIL_OP_MSG]) &&
	    resil_matcher_open(&ep->matchers[RESIL_OP_TAGGED]))
		ret = rdm_listener_prepare(ep, info);
	if (ret) {
		ep_free(ep);
		return ret;
	}

	ep->ep = (struct fid_ep){RESIL_FID(FI_CLASS_EP, &ep_fi_ops, context),
				 &ep_ops.known,
				 &ep_cm_ops,
				 &rdm_msg_ops,
				 &rdm_rma_ops,
				 &rdm_tagged_ops,
				 &rdm_atomic_ops,
				 (struct fi_ops_collective *) &no_collectives};
	ep->av = &no_av;
	ep->instance = (uint64_t) resil_random() << 32 | resil_random();
	resil_list_init(&ep->claimed);

	resil_list_init(&ep->blocked);
	resil_list_init(&ep->lost);
	resil_list_init(&ep->peers);
	rdm_failover_open(ep);
	set_limits(ep, info);
	rdm_lock(ep->domain);
	ep->domain->users++;
	resil_list_insert(&ep->domain->eps, &ep->in_domain);
	rdm_unlock(ep->domain);
	*ep_fid = &ep->ep;
	return 0;
}
