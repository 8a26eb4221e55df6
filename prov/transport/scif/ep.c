/* SPDX-License-Identifier: BSD-2-Clause */
/* Endpoints: opening, binding, options and closing. */
#include "scif.h"

static int bind_cq(struct scif_ep *ep, struct scif_cq *cq, uint64_t flags)
{
	struct scif_queue *queues[] = {flags & FI_TRANSMIT ? &ep->tx : NULL,
				       flags & FI_RECV ? &ep->rx : NULL};
	size_t i;

	if (cq->fabric != ep->fabric)
		return -FI_EINVAL;
	if (!(flags & (FI_TRANSMIT | FI_RECV)))
		return -FI_EBADFLAGS;

	for (i = 0; i < RESIL_COUNT(queues); i++) {
		if (!queues[i])
			continue;
		if (ep->tx.cq != cq && ep->rx.cq != cq)
			DL_APPEND(cq->watch.members, &queues[i]->member);
		queues[i]->cq = cq;
		queues[i]->is_selective = flags & FI_SELECTIVE_COMPLETION;
	}
	return 0;
}

/*
 * The msg layer has refused a second queue of a kind, and any that is not ours.
 */
static int ep_bind(struct fid *fid, struct fid *bfid, uint64_t flags)
{
	struct scif_ep *ep = scif_ep_of(fid);
	int ret = 0;

	scif_lock(ep->fabric);
	if (ep->state > SCIF_EP_REQUESTED) {
		ret = -FI_EOPBADSTATE;
	} else if (bfid->fclass == FI_CLASS_CQ) {
		ret = bind_cq(ep, resil_container(bfid, struct scif_cq, cq),
			      flags);
	} else if (bfid->fclass == FI_CLASS_EQ) {
		ep->eq = resil_container(bfid, struct scif_eq, eq);
		DL_APPEND(ep->eq->watch.members, &ep->eq_member);
	} else {
		ret = -FI_EINVAL;
	}
	scif_unlock(ep->fabric);
	return ret;
}

static int op_flags(struct scif_ep *ep, int command, uint64_t *flags)
{
	uint64_t side = flags ? *flags & (FI_TRANSMIT | FI_RECV) : 0;
	struct scif_queue *queue = side == FI_RECV ? &ep->rx : &ep->tx;

	if (side != FI_TRANSMIT && side != FI_RECV)
		return -FI_EINVAL;
	if (command == FI_GETOPSFLAG)
		*flags = queue->op_flags;
	else
		queue->op_flags = *flags & ~side;
	return 0;
}

static int ep_control(struct fid *fid, int command, void *arg)
{
	struct scif_ep *ep = scif_ep_of(fid);
	int ret = -FI_ENOSYS;

	scif_lock(ep->fabric);
	if (command == FI_ENABLE)
		ret = ep->eq ? 0 : -FI_ENOEQ;
	else if (command == FI_GETOPSFLAG || command == FI_SETOPSFLAG)
		ret = op_flags(ep, command, arg);
	scif_unlock(ep->fabric);
	return ret;
}

static void leave_cq(struct scif_queue *queue)
{
	if (queue->member.prev)
		DL_DELETE(queue->cq->watch.members, &queue->member);
}

static int ep_close(struct fid *fid)
{
	struct scif_ep *ep = scif_ep_of(fid);

	scif_lock(ep->fabric);
	/* rxm frees its buffers only when it sees them cancelled. */
	scif_ep_hang_up(ep, FI_ECANCELED);
	leave_cq(&ep->tx);
	leave_cq(&ep->rx);
	if (ep->eq) {
		scif_eq_withdraw(ep->eq, &ep->outcome);
		scif_eq_withdraw(ep->eq, &ep->shutdown);
		DL_DELETE(ep->eq->watch.members, &ep->eq_member);
	}
	scif_unlock(ep->fabric);
	free(ep);
	return 0;
}

static ssize_t ep_cancel(fid_t fid, void *context)
{
	struct scif_ep *ep = scif_ep_of(fid);
	struct scif_op *op;

	scif_lock(ep->fabric);
	DL_SEARCH_SCALAR(ep->receives, op, context, context);
	/* Too late for one that a message has begun to fill. */
	if (op && (op != ep->receives || ep->inbound.type != SCIF_FRAME_SEND)) {
		DL_DELETE(ep->receives, op);
		scif_op_finish(ep, op, FI_ECANCELED);
	}
	scif_unlock(ep->fabric);
	return 0;
}

static ssize_t no_size_left(struct fid_ep *ep)
{
	return -FI_ENOSYS;
}

static struct fi_ops ep_fi_ops = {
	.size = sizeof(struct fi_ops),
	.close = ep_close,
	.bind = ep_bind,
	.control = ep_control,
};

static struct fi_ops_ep ep_ops = {
	.size = sizeof(struct fi_ops_ep),
	.cancel = ep_cancel,
	.getopt = scif_getopt,
	.setopt = scif_setopt,
	.rx_size_left = no_size_left,
	.tx_size_left = no_size_left,
};

/* On failure the request stays, for fi_reject. */
static int adopt_request(struct scif_ep *ep, const struct fid *handle)
{
	struct scif_request *request = scif_request_of(ep->fabric, handle);
	int ret = request ? scif_conn_make_window(request->conn) : -FI_EINVAL;

	if (ret)
		return ret;
	ep->state = SCIF_EP_REQUESTED;
	ep->conn = request->conn;
	ep->name = request->pep->name;
	ep->peer = ep->conn->peer;
	request->conn = NULL;
	scif_request_free(request);
	return 0;
}

static int open_fresh(struct scif_ep *ep, const struct fi_info *info)
{
	int ret = scif_info_source(info, &ep->fabric->device, &ep->name);

	if (!ret)
		ret = scif_conn_open(&ep->fabric->device, &ep->conn);
	if (!ret)
		ret = scif_conn_make_window(ep->conn);
	if (ret)
		scif_conn_close(ep->conn);
	return ret;
}

static void init_queue(struct scif_ep *ep, struct scif_queue *queue,
		       size_t size, uint64_t flags)
{
	queue->member.ep = ep;
	queue->size = size ? size : SCIF_QUEUE_SIZE;
	queue->op_flags = flags;
}

int scif_ep_open(struct fid_domain *domain_fid, struct fi_info *info,
		 struct fid_ep **ep_fid, void *context)
{
	struct scif_ep *ep;
	int ret;

	if (info->tx_attr->size > SCIF_MOST_OPS)
		return -FI_EINVAL;
	ep = calloc(1, sizeof(*ep));
	if (!ep)
		return -FI_ENOMEM;

	ep->ep = (struct fid_ep){RESIL_FID(FI_CLASS_EP, &ep_fi_ops, context),
				 .ops = &ep_ops, .cm = &scif_ep_cm_ops,
				 .msg = &scif_msg_ops, .rma = &scif_rma_ops};
	ep->domain = resil_container(domain_fid, struct scif_domain, domain);
	ep->fabric = ep->domain->fabric;
	ep->eq_member.ep = ep;
	ep->reader.ready = scif_ep_ready;
	init_queue(ep, &ep->tx, info->tx_attr->size, info->tx_attr->op_flags);
	init_queue(ep, &ep->rx, info->rx_attr->size, info->rx_attr->op_flags);

	scif_lock(ep->fabric);
	ret = info->handle ? adopt_request(ep, info->handle) :
			     open_fresh(ep, info);
	scif_unlock(ep->fabric);
	if (ret)
		free(ep);
	else
		*ep_fid = &ep->ep;
	return ret;
}
