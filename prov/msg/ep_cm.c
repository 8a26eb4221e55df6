/* SPDX-License-Identifier: BSD-2-Clause */
/* An endpoint's connection: the calls that change it, and its events. */
#include "dial.h"
#include "loss.h"
#include "replay.h"

/* By this, fi_resil events knows whose an address is. */
static void add_own_end(struct resil_text *text, const struct resil_ep *ep)
{
	struct resil_addr own;
	size_t len = sizeof(own.bytes);
	char name[sizeof(own.bytes)];

	if (!ep->lower || fi_getname(&ep->lower->fid, name, &len) ||
	    resil_addr_set(&own, FI_FORMAT_UNSPEC, name, len))
		return;
	resil_addr_set_port(&own, 0);
	resil_text_add(text, " from %s (", ep->domain->name);
	resil_text_addr(text, &own);
	resil_text_add(text, ")");
}

static void report_connected(const struct resil_ep *ep)
{
	RESIL_TEXT(text, 400);
	RESIL_TEXT(peer, 160);

	resil_text_addr(&peer, &ep->peer);
	resil_text_add(&text, "%s %s over %s on %s",
		       ep->attempts ? "connected to" : "accepted", peer.buf,
		       ep->domain->fabric->backend, ep->domain->name);
	add_own_end(&text, ep);
	if (ep->attempts)
		resil_text_add(&text, " at attempt %u", ep->attempts);
	(void) resil_report_event(
		&(struct resil_event){.cause = RESIL_CONNECTED,
				      .text = text.buf,
				      .peer = peer.buf});
}

void resil_msg_report_connected(struct fid_ep *ep_fid)
{
	struct resil_ep *ep = resil_ep_of(ep_fid);

	if (!resil_reports_info())
		return;
	resil_lock(ep->domain->fabric);
	report_connected(ep);
	resil_unlock(ep->domain->fabric);
}

static void become_connected(struct resil_ep *ep)
{
	resil_count(RESIL_COUNT_CONNECTIONS);
	if (ep->dial)
		ep->attempts = (uint32_t) RESIL_MAX(
			ep->dial->waiter->peer->backoff.attempts, 1);
	if (resil_reports_info() &&
	    ep->domain->fabric->owner != RESIL_OWNER_RDM)
		report_connected(ep);
	resil_dial_free(ep);
	resil_peers_reached(ep->domain->fabric, &ep->peer);
	ep->state = RESIL_EP_CONNECTED;
	resil_watch_start(ep);

	if (ep->replay) {
		/* First, so that no later receive can overtake them. */
		resil_replay_post_all(ep);
		resil_replay_free(ep);
		resil_ep_pass_xfers(ep);
	}
}

bool resil_ep_event(struct resil_ep *ep, struct resil_eq_event *event)
{
	bool ends = event->is_error || event->type == FI_SHUTDOWN;

	if (!ends && event->type != FI_CONNECTED)
		return true;

	switch (ep->state) {
	case RESIL_EP_CONNECTING:
		if (ends)
			return resil_dial_event(ep, event);
		become_connected(ep);
		return true;
	case RESIL_EP_ACCEPTING:
	case RESIL_EP_CONNECTED:
		if (ends)
			return resil_loss_event(ep, event);
		become_connected(ep);
		return true;
	default:
		/* It has been told that this attempt, or the connection, is
		 * over. */
		return !ep->domain->fabric->under_rdm && !ep->loss;
	}
}

static int ep_connect(struct fid_ep *ep_fid, const void *addr,
		      const void *param, size_t paramlen)
{
	struct resil_ep *ep = resil_ep_of(ep_fid);
	int ret;

	resil_lock(ep->domain->fabric);
	ret = resil_dial_connect(ep, addr, param, paramlen);
	resil_unlock(ep->domain->fabric);
	return ret;
}

static int ep_accept(struct fid_ep *ep_fid, const void *param, size_t paramlen)
{
	struct resil_ep *ep = resil_ep_of(ep_fid);
	struct resil_fabric *fabric = ep->domain->fabric;
	int ret = -FI_EINVAL;

	resil_lock(fabric);
	if (ep->state == RESIL_EP_ACCEPTING) {
		if (fabric->transport->attach)
			fabric->transport->attach(&ep->wire, ep->lower,
						  &ep->peer);
		ret = fi_accept(ep->lower, param, paramlen);
	}
	resil_unlock(fabric);
	return ret;
}

void resil_msg_name_peer(struct fid_ep *ep_fid, const struct resil_addr *addr)
{
	struct resil_ep *ep = resil_ep_of(ep_fid);

	resil_lock(ep->domain->fabric);
	ep->peer = *addr;
	resil_unlock(ep->domain->fabric);
}

size_t resil_msg_socket_room(struct fid_ep *ep)
{
	int sock = resil_ep_of(ep)->wire.sock;

	return sock < 0 ? 0 : resil_sock_room(sock);
}

static int ep_shutdown(struct fid_ep *ep_fid, uint64_t flags)
{
	struct resil_ep *ep = resil_ep_of(ep_fid);
	int ret = 0;

	resil_msg_drain(ep_fid);

	resil_lock(ep->domain->fabric);
	if (ep->dial && ep->replay) {
		resil_dial_hang_up(ep);
	} else if (ep->lower) {
		ret = fi_shutdown(ep->lower, flags);
		if (!ret && ep->state == RESIL_EP_CONNECTED)
			ep->state = RESIL_EP_DOWN;
	}
	resil_unlock(ep->domain->fabric);
	return ret;
}

static int ep_setname(fid_t fid, void *addr, size_t addrlen)
{
	struct resil_step step = {RESIL_STEP_NAME, .value = addr,
				  .len = addrlen};
	struct resil_ep *ep = resil_ep_of(fid);
	int ret;

	resil_lock(ep->domain->fabric);
	ret = resil_ep_step(ep, &step);
	resil_unlock(ep->domain->fabric);
	return ret;
}

static int copy_source(const struct fi_info *info, void *addr, size_t *addrlen)
{
	return info->src_addr ?
		       resil_copy_out(info->src_addr, info->src_addrlen, addr,
				      addrlen) :
		       -FI_EOPBADSTATE;
}

static int ep_getname(fid_t fid, void *addr, size_t *addrlen)
{
	struct resil_ep *ep = resil_ep_of(fid);
	int ret = -FI_EOPBADSTATE;

	resil_lock(ep->domain->fabric);
	if (ep->lower)
		ret = fi_getname(&ep->lower->fid, addr, addrlen);
	else if (ep->replay)
		ret = copy_source(resil_replay_info(ep), addr, addrlen);
	resil_unlock(ep->domain->fabric);
	return ret;
}

static int ep_getpeer(struct fid_ep *ep_fid, void *addr, size_t *addrlen)
{
	struct resil_ep *ep = resil_ep_of(ep_fid);
	int ret;

	resil_lock(ep->domain->fabric);
	ret = ep->lower ? fi_getpeer(ep->lower, addr, addrlen) : -FI_ENOTCONN;
	resil_unlock(ep->domain->fabric);
	return ret;
}

static int ep_listen(struct fid_pep *pep)
{
	return -FI_ENOSYS;
}

static int ep_reject(struct fid_pep *pep, fid_t handle, const void *param,
		     size_t paramlen)
{
	return -FI_ENOSYS;
}

static int ep_join(struct fid_ep *ep, const void *addr, uint64_t flags,
		   struct fid_mc **mc, void *context)
{
	return -FI_ENOSYS;
}

struct fi_ops_cm resil_ep_cm_ops = {
	.size = sizeof(struct fi_ops_cm),
	.setname = ep_setname,
	.getname = ep_getname,
	.getpeer = ep_getpeer,
	.connect = ep_connect,
	.listen = ep_listen,
	.accept = ep_accept,
	.reject = ep_reject,
	.shutdown = ep_shutdown,
	.join = ep_join,
};
