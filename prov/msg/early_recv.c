/* SPDX-License-Identifier: BSD-2-Clause */
/* Receives that were posted before the connection was there. */
#include "replay.h"

struct resil_early_recv {
	struct resil_early_recv *prev, *next;
	/* Ready, so that cancelling cannot fail. */
	struct resil_comp *comp;
	struct fi_msg_tagged msg;
	bool tagged;
	bool has_flags;
	uint64_t flags;
	/* Followed by as many descriptors. */
	struct iovec iov[];
};

ssize_t resil_replay_hold(struct resil_ep *ep, bool tagged,
			  const struct fi_msg_tagged *msg,
			  const uint64_t *flags)
{
	struct resil_replay *replay = ep->replay;
	size_t count = msg->iov_count, limit = replay->info->rx_attr->iov_limit;
	struct resil_early_recv *recv;

	if (!ep->rx_cq)
		return -FI_ENOCQ;
	if (count > (limit ? limit : UINT8_MAX))
		return -FI_EINVAL;
	if (ep->rx_size && replay->recv_count == ep->rx_size)
		return -FI_EAGAIN;

	recv = calloc(1, sizeof(*recv) + count * (sizeof(struct iovec) +
						  sizeof(void *)));
	if (!recv)
		return -FI_ENOMEM;
	recv->comp = calloc(1, sizeof(*recv->comp));
	if (!recv->comp) {
		free(recv);
		return -FI_ENOMEM;
	}

	recv->msg = *msg;
	recv->msg.msg_iov = recv->iov;
	recv->msg.desc = (void **) &recv->iov[count];
	if (count)
		memcpy(recv->iov, msg->msg_iov, count * sizeof(struct iovec));
	if (count && msg->desc)
		memcpy(recv->msg.desc, msg->desc, count * sizeof(void *));
	recv->tagged = tagged;
	recv->has_flags = flags;
	recv->flags = flags ? *flags : 0;

	DL_APPEND(replay->recvs, recv);
	replay->recv_count++;
	return 0;
}

static ssize_t post(struct fid_ep *lower, const struct resil_early_recv *recv)
{
	const struct fi_msg_tagged *msg = &recv->msg;
	struct fi_msg untagged = {
		.msg_iov = msg->msg_iov,
		.desc = msg->desc,
		.iov_count = msg->iov_count,
		.addr = msg->addr,
		.context = msg->context,
	};

	if (!recv->tagged && recv->has_flags)
		return fi_recvmsg(lower, &untagged, recv->flags);
	if (!recv->tagged)
		return fi_recvv(lower, msg->msg_iov, msg->desc, msg->iov_count,
				msg->addr, msg->context);
	if (!lower->tagged)
		return -FI_ENOSYS;
	if (recv->has_flags)
		return fi_trecvmsg(lower, msg, recv->flags);
	return fi_trecvv(lower, msg->msg_iov, msg->desc, msg->iov_count,
			 msg->addr, msg->tag, msg->ignore, msg->context);
}

/* An err of 0 means that the lower endpoint has the receive now. */
static void release(struct resil_ep *ep, struct resil_early_recv *recv, int err,
		    int prov_errno)
{
	if (err) {
		recv->comp->entry = (struct fi_cq_err_entry){
			.op_context = recv->msg.context,
			.flags = FI_RECV | (recv->tagged ? FI_TAGGED : FI_MSG),
			.err = err,
			.prov_errno = prov_errno,
		};
		resil_cq_deliver(ep->rx_cq, recv->comp);
	} else {
		free(recv->comp);
	}
	DL_DELETE(ep->replay->recvs, recv);
	ep->replay->recv_count--;
	free(recv);
}

void resil_replay_post_all(struct resil_ep *ep)
{
	struct resil_early_recv *recv, *next;

	DL_FOREACH_SAFE(ep->replay->recvs, recv, next)
		release(ep, recv, (int) -post(ep->lower, recv), 0);
}

void resil_replay_cancel(struct resil_ep *ep, const void *context)
{
	struct resil_early_recv *recv;

	DL_SEARCH_SCALAR(ep->replay->recvs, recv, msg.context, context);
	if (recv)
		release(ep, recv, FI_ECANCELED, 0);
}

void resil_replay_cancel_all(struct resil_ep *ep, int prov_errno)
{
	struct resil_early_recv *recv, *next;

	DL_FOREACH_SAFE(ep->replay->recvs, recv, next)
		release(ep, recv, FI_ECANCELED, prov_errno);
}
