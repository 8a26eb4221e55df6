/* SPDX-License-Identifier: BSD-2-Clause */
/* Connected endpoints: opening, binding and closing. */
#include "dial.h"
#include "loss.h"
#include "replay.h"

int resil_ep_open_lower(struct resil_ep *ep, struct fi_info *lower_info,
			uint64_t flags)
{
	struct fid_ep *lower;
	int ret;

	/* With our own context: the owner's callbacks go by it. */
	do {
		ret = fi_endpoint2(ep->domain->lower, lower_info, &lower, flags,
				   ep->ep.fid.context);
	} while (!lower_info->handle && resil_files_raised(ret));

	lower_info->handle = NULL;
	if (!ret)
		ep->lower = lower;
	return ret;
}

int resil_ep_close_lower(struct resil_ep *ep)
{
	int ret;

	if (!ep->lower)
		return 0;

	if (ep->wire.sock >= 0)
		ret = resil_sock_close_gently(ep->wire.sock, ep->lower);
	else
		ret = fi_close(&ep->lower->fid);
	if (ret && !ep->replay)
		return ret;

	if (ep->eq)
		resil_eq_leave(ep->eq, &ep->member);
	ep->lower = NULL;
	ep->wire.sock = -1;
	return 0;
}

static int bind_lower_eq(struct resil_ep *ep, struct resil_eq *eq,
			 uint64_t flags)
{
	int ret = resil_eq_join(eq, &ep->member, &ep->lower->fid);

	if (!ret)
		ret = fi_ep_bind(ep->lower, &eq->lower->fid, flags);
	if (ret)
		resil_eq_leave(eq, &ep->member);
	return ret;
}

int resil_ep_bind_lower(struct resil_ep *ep, struct fid *bfid, uint64_t flags)
{
	int ret;

	if (resil_is_wrapper(bfid, FI_CLASS_EQ))
		return bind_lower_eq(ep, resil_eq_of(bfid), flags);

	if (resil_is_wrapper(bfid, FI_CLASS_CQ)) {
		ret = resil_shard_reserve(resil_cq_of(bfid), ep);
		if (ret)
			return ret;
		if (ep->shard)
			bfid = &ep->shard->lower->fid;
	}
	return fi_ep_bind(ep->lower, resil_lower_fid(bfid), flags);
}

static int check_bind(const struct resil_ep *ep, const struct fid *bfid,
		      uint64_t flags)
{
	if (!bfid)
		return -FI_EINVAL;
	if (bfid->fclass == FI_CLASS_EQ &&
	    (ep->eq || !resil_is_wrapper(bfid, FI_CLASS_EQ) ||
	     resil_eq_of(bfid)->fabric != ep->domain->fabric))
		return -FI_EINVAL;
	if (bfid->fclass != FI_CLASS_CQ)
		return 0;

	if (!resil_is_wrapper(bfid, FI_CLASS_CQ) ||
	    (flags & FI_TRANSMIT && ep->tx_cq) ||
	    (flags & FI_RECV && ep->rx_cq))
		return -FI_EINVAL;
	return ep->dial && ep->replay ? -FI_EOPBADSTATE : 0;
}

static void note_bind(struct resil_ep *ep, struct fid *bfid, uint64_t flags)
{
	if (bfid->fclass == FI_CLASS_EQ) {
		ep->eq = resil_eq_of(bfid);
		ep->eq->users++;
	}
	if (bfid->fclass == FI_CLASS_CQ && flags & FI_TRANSMIT) {
		ep->tx_cq = resil_cq_of(bfid);
		ep->tx_cq->users++;
	}
	if (bfid->fclass == FI_CLASS_CQ && flags & FI_RECV) {
		ep->rx_cq = resil_cq_of(bfid);
		ep->rx_cq->users++;
	}
	if (bfid->fclass == FI_CLASS_SRX_CTX)
		ep->srx = bfid;
}

static int ep_bind(struct fid *fid, struct fid *bfid, uint64_t flags)
{
	struct resil_step step = {RESIL_STEP_BIND, .bfid = bfid,
				  .flags = flags};
	struct resil_ep *ep = resil_ep_of(fid);
	int ret;

	resil_lock(ep->domain->fabric);
	ret = check_bind(ep, bfid, flags);
	if (!ret)
		ret = resil_ep_step(ep, &step);
	if (!ret)
		note_bind(ep, bfid, flags);
	resil_unlock(ep->domain->fabric);
	return ret;
}

static int ep_control(struct fid *fid, int command, void *arg)
{
	struct resil_step step = {RESIL_STEP_CONTROL, .name = command};
	struct resil_ep *ep = resil_ep_of(fid);
	int ret;

	if (command == FI_SETOPSFLAG) {
		step.value = arg;
		step.len = sizeof(uint64_t);
	}

	resil_lock(ep->domain->fabric);
	if (command == FI_ENABLE || command == FI_SETOPSFLAG)
		ret = resil_ep_step(ep, &step);
	else
		ret = resil_forward_control(fid, command, arg);
	resil_unlock(ep->domain->fabric);
	return ret;
}

static int ep_ops_open(struct fid *fid, const char *name, uint64_t flags,
		       void **ops, void *context)
{
	struct resil_fabric *fabric = resil_ep_of(fid)->domain->fabric;
	int ret;

	resil_lock(fabric);
	ret = resil_forward_ops_open(fid, name, flags, ops, context);
	resil_unlock(fabric);
	return ret;
}

/*
 * rxm may post to an endpoint that it has just closed, as it empties its queue.
 */
static void retire(struct resil_ep *ep)
{
	ep->state = RESIL_EP_DOWN;
	resil_ep_gate_xfers(ep);
	free(ep->rx_cq->retired);
	ep->rx_cq->retired = ep;
}

/* Hold fabric->lock.  The lower endpoint is closed already. */
static void ep_free(struct resil_ep *ep)
{
	resil_dial_free(ep);
	resil_replay_free(ep);
	resil_watch_stop(ep);
	resil_shard_release(ep);
	if (ep->eq) {
		resil_eq_forget(ep->eq, &ep->ep.fid);
		ep->eq->users--;
	}
	if (ep->tx_cq)
		ep->tx_cq->users--;
	if (ep->rx_cq)
		ep->rx_cq->users--;
	ep->domain->users--;
	resil_loss_free(ep);
	if (ep->domain->fabric->owner == RESIL_OWNER_RXM && ep->rx_cq)
		retire(ep);
	else
		free(ep);
}

int resil_msg_close_now(struct fid_ep *ep_fid)
{
	struct resil_ep *ep = resil_ep_of(ep_fid);
	struct resil_fabric *fabric = ep->domain->fabric;
	int ret;

	if (fabric->under_rdm && ep->tx_cq && ep->state != RESIL_EP_CONNECTING)
		resil_sock_end_reads(ep->wire.sock, ep->tx_cq->first.lower);

	resil_lock(fabric);
	ret = resil_ep_close_lower(ep);
	if (!ret)
		ep_free(ep);
	resil_unlock(fabric);
	return ret;
}

static int ep_close(struct fid *fid)
{
	resil_msg_drain(&resil_ep_of(fid)->ep);
	return resil_msg_close_now(&resil_ep_of(fid)->ep);
}

static struct fi_ops ep_fi_ops =
	RESIL_WRAPPER_OPS(ep_close, ep_bind, ep_control, ep_ops_open);

static struct fi_info *lower_info_of(const struct resil_ep *ep,
				     const struct fi_info *info)
{
	struct fi_info *lower_info =
		resil_info_for_lower(info, ep->domain->fabric->backend);

	if (!lower_info)
		return NULL;
	lower_info->handle = resil_lower_fid(info->handle);
	if (!info->src_addr && !info->handle && ep->domain->source.len &&
	    resil_info_set_source(lower_info, &ep->domain->source)) {
		resil_freeinfo(lower_info);
		return NULL;
	}
	return lower_info;
}

/* For a connection that needs no second lower endpoint. */
static int open_once(struct resil_ep *ep, const struct fi_info *info,
		     uint64_t flags)
{
	struct fi_info *lower_info = lower_info_of(ep, info);
	int ret;

	if (!lower_info)
		return -FI_ENOMEM;
	ret = resil_ep_open_lower(ep, lower_info, flags);
	resil_freeinfo(lower_info);
	if (!ret)
		resil_ep_pass_xfers(ep);
	return ret;
}

static int open_for_rdm(struct resil_ep *ep, const struct fi_info *info,
			uint64_t flags)
{
	struct resil_fabric *fabric = ep->domain->fabric;
	int ret;

	resil_lock(fabric);
	ret = resil_dial_admit(ep, info);
	resil_unlock(fabric);
	if (ret)
		return ret;

	ret = open_once(ep, info, flags);
	if (ret) {
		resil_lock(fabric);
		ret = resil_dial_open_failed(ep, ret);
		resil_unlock(fabric);
	}
	return ret;
}

static int open_for_retries(struct resil_ep *ep, const struct fi_info *info,
			    uint64_t flags)
{
	struct resil_failure failure = {.stage = RESIL_STAGE_OPEN};
	struct fi_info *lower_info = lower_info_of(ep, info);
	int ret;

	if (!lower_info)
		return -FI_ENOMEM;
	ret = resil_replay_start(ep, lower_info, flags);
	if (ret)
		return ret;

	resil_ep_gate_xfers(ep);
	ret = resil_ep_open_lower(ep, lower_info, flags);
	if (!ret || !ep->peer.len)
		return ret;

	/* Older verbs resolves the address here; fi_connect will try again. */
	failure.err = -ret;
	resil_judge(ep->domain->fabric, NULL, &failure);
	return failure.passing ? 0 : ret;
}

static int open_by_role(struct resil_ep *ep, const struct fi_info *info,
			uint64_t flags)
{
	int ret = resil_addr_set(&ep->peer, info->addr_format, info->dest_addr,
				 info->dest_addrlen);

	if (ret)
		return ret;
	if (info->handle && info->handle->fclass == FI_CLASS_CONNREQ) {
		ep->state = RESIL_EP_ACCEPTING;
		return open_once(ep, info, flags);
	}
	return ep->domain->fabric->under_rdm ?
		       open_for_rdm(ep, info, flags) :
		       open_for_retries(ep, info, flags);
}

int resil_ep_open(struct fid_domain *domain_fid, struct fi_info *info,
		  struct fid_ep **ep_fid, uint64_t flags, void *context)
{
	struct resil_domain *domain = resil_domain_of(domain_fid);
	struct resil_ep *ep;
	int ret;

	if (!info || !info->ep_attr || !info->tx_attr || !info->rx_attr ||
	    info->ep_attr->type == FI_EP_RDM ||
	    info->ep_attr->type == FI_EP_DGRAM)
		return -FI_EINVAL;

	ep = calloc(1, sizeof(*ep));
	if (!ep)
		return -FI_ENOMEM;
	resil_fid_init(&ep->ep.fid, FI_CLASS_EP, &ep_fi_ops, context);
	ep->ep.ops = resil_ep_option_ops;
	ep->ep.cm = &resil_ep_cm_ops;
	ep->domain = domain;
	ep->wire.sock = -1;
	ep->tx_size = (uint32_t) RESIL_MIN(info->tx_attr->size, UINT32_MAX);
	ep->rx_size = (uint32_t) RESIL_MIN(info->rx_attr->size, UINT32_MAX);
	domain->users++;
	ep->is_quiet = domain->fabric->under_rdm && flags & RESIL_EP_QUIET;

	ret = open_by_role(ep, info, ep->is_quiet ? 0 : flags);
	if (ret) {
		resil_lock(domain->fabric);
		ep_free(ep);
		resil_unlock(domain->fabric);
		return ret;
	}
	*ep_fid = &ep->ep;
	return 0;
}
