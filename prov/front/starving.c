/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * rxm answers -FI_EAGAIN for ever when it cannot pin its pool of send buffers.
 * An endpoint that has a memlock limit gets a real error in the end instead.
 */
#include "front.h"

/* Sends that are under way free their buffers well within this time. */
#define LONGEST_STARVATION (2 * RESIL_SEC)

static ssize_t judge_send(struct front_ep *ep, ssize_t ret)
{
	uint64_t since = ep->starving_since;

	resil_rxm_sending = false;
	if (!ret && since)
		ep->starving_since = 0;
	if (ret != -FI_EAGAIN || !resil_pool_starved)
		return ret;

	if (!since)
		ep->starving_since = since = resil_now();
	return resil_now() - since < LONGEST_STARVATION ? ret : -FI_ENOMEM;
}

#define DEFINE(table, call, peer, params, args)                                \
	static ssize_t watch_##table##_##call(struct fid_ep *ep_fid,           \
					      RESIL_UNPACK params)             \
	{                                                                      \
		struct front_ep *ep = resil_tap_of(&ep_fid->fid);              \
                                                                               \
		resil_pool_starved = false;                                    \
		resil_rxm_sending = true;                                      \
		return judge_send(                                             \
			ep, ep->lower.table->call(ep_fid, RESIL_UNPACK args)); \
	}

RESIL_TRANSMIT_CALLS(DEFINE)

#define TAKE(table, call, ...) \
	ep->own.table.known.call = watch_##table##_##call;

void resil_front_watch_starving(struct front_ep *ep, struct fid_ep *ep_fid)
{
	resil_front_own_tables(ep, ep_fid);
	RESIL_TRANSMIT_CALLS(TAKE)
}
