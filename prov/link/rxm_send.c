/* SPDX-License-Identifier: BSD-2-Clause */
/* rxm's packets that are steps of something longer, on their way out. */
#include "rxm_conn.h"

static void open_send(struct resil_ep *ep)
{
	ep->rxm.open_sends++;
	ep->eq->open_sends++;
}

void resil_rxm_send_is_over(struct resil_ep *ep)
{
	ep->eq->send_steps++;
	if (ep->rxm.open_sends) {
		ep->rxm.open_sends--;
		ep->eq->open_sends--;
	}
}

ssize_t resil_rxm_insist(struct resil_ep *ep, ssize_t ret)
{
	if (!ret || ret == -FI_EAGAIN || !ep->rxm.followed)
		return ret;
	/* With this one the backend is about to say so itself. */
	if (ret != -FI_ENOTCONN)
		resil_wind_down_soon(ep, fi_strerror((int) -ret));
	return -FI_EAGAIN;
}

static ssize_t post_by_role(struct resil_ep *ep, const struct fi_msg *msg,
			    enum rxm_role role, resil_rxm_post_fn *post)
{
	switch (role) {
	case RXM_ROLE_OFFER:
	case RXM_ROLE_ATOMIC:
		return resil_rxm_request(ep, msg, post);
	case RXM_ROLE_TAKEN:
		return resil_rxm_send_taken(ep, msg, post);
	case RXM_ROLE_INVITE:
		return resil_rxm_send_invite(ep, msg, post);
	default:
		return post(ep, msg);
	}
}

ssize_t resil_rxm_send_other(struct resil_ep *ep, const struct fi_msg *msg,
			     resil_rxm_post_fn *post)
{
	enum rxm_role role = rxm_role_of(msg->msg_iov->iov_base);
	ssize_t ret;

	if (!ep->rxm.followed)
		return post(ep, msg);
	if (role == RXM_ROLE_OWN)
		resil_rxm_learn_offset(&resil_rxm_tx_offset,
				       msg->msg_iov->iov_base, msg->context);
	ret = post_by_role(ep, msg, role, post);
	if (ret)
		return rxm_is_new(role) ? ret : resil_rxm_insist(ep, ret);

	ep->eq->send_steps++;
	if (role == RXM_ROLE_FIRST || role == RXM_ROLE_LAST)
		ep->rxm.sends_segments = role == RXM_ROLE_FIRST;
	if (role == RXM_ROLE_OFFER || role == RXM_ROLE_FIRST)
		open_send(ep);
	else if (role == RXM_ROLE_WRITTEN || role == RXM_ROLE_LAST)
		resil_rxm_send_is_over(ep);
	return 0;
}
