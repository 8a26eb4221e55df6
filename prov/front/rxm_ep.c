/* SPDX-License-Identifier: BSD-2-Clause */
/* rxm's endpoint, tapped so that closing it loses no send. */
#include "front.h"

static void note_counter(struct front_ep *ep, struct fid_cntr *cntr,
			 uint64_t flags)
{
	struct resil_counters *counters = resil_link_counters(ep->link_eq);

	ep->cntr = cntr;
	if (flags & FI_SEND)
		counters->send = cntr;
	if (flags & FI_WRITE)
		counters->write = cntr;
	if (flags & FI_READ)
		counters->read = cntr;
}

static int ep_bind(struct fid *fid, struct fid *bfid, uint64_t flags)
{
	struct front_ep *ep = resil_tap_of(fid);
	int ret = resil_tap_bind(fid, bfid, flags);

	if (!ret && bfid->fclass == FI_CLASS_CQ)
		ep->cq = resil_container(bfid, struct fid_cq, fid);
	if (!ret && bfid->fclass == FI_CLASS_CNTR)
		note_counter(ep, resil_container(bfid, struct fid_cntr, fid),
			     flags);
	return ret;
}

/* Takes nothing from the application: a read of no entries only progresses. */
static void progress(void *arg)
{
	struct front_ep *ep = arg;

	if (ep->cq)
		(void) fi_cq_read(ep->cq, NULL, 0);
	else if (ep->cntr)
		(void) fi_cntr_read(ep->cntr);
}

static int ep_close(struct fid *fid)
{
	struct front_ep *ep = resil_tap_of(fid);

	resil_link_finish_sends(ep->link_eq, progress, ep);
	return resil_tap_close(fid);
}

/* rxm then seeks its own name among its addresses, to find its rank. */
static _Thread_local bool is_joining;

static int ep_getname(fid_t fid, void *addr, size_t *len)
{
	struct front_ep *ep = resil_tap_of(fid);

	return is_joining ? ep->lower_cm->getname(fid, addr, len) :
			    resil_paths_getname(ep->hub, addr, len);
}

static int ep_join(struct fid_ep *ep_fid, const void *addr, uint64_t flags,
		   struct fid_mc **mc, void *context)
{
	struct front_ep *ep = resil_tap_of(&ep_fid->fid);
	int ret;

	is_joining = true;
	ret = ep->lower_cm->join(ep_fid, addr, flags, mc, context);
	is_joining = false;
	return ret;
}

void resil_front_adopt_rxm_ep(struct front_ep *ep, struct fid_ep *ep_fid,
			      const struct resil_pin_plan *plan,
			      const struct resil_rxm_call *call)
{
	ep->link_eq = call->eq;
	ep->hub = call->hub;
	if (ep->hub) {
		ep->lower_cm = ep_fid->cm;
		RESIL_COPY_OPS(&ep->cm, ep_fid->cm);
		ep->cm.known.getname = ep_getname;
		ep->cm.known.join = ep_join;
		ep_fid->cm = &ep->cm.known;
	}
	resil_tap_install(&ep->tap, &ep_fid->fid);
	ep->tap.ops.known.bind = ep_bind;
	ep->tap.ops.known.close = ep_close;
	if (plan->limited && !plan->fit)
		resil_front_watch_starving(ep, ep_fid);
}
