/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Fits an RDM endpoint's one completion queue to the device.  verbs does not
 * keep a queue from overrunning, so each endpoint reserves all that it can have
 * in flight, and another lower queue is opened when that no longer fits.
 */
#include "resil_mem.h"
#include "shortage.h"

#define SMALLEST_SHARD 256

static bool is_fitted(const struct resil_cq *cq)
{
	return cq->domain->fabric->under_rdm &&
	       cq->domain->fabric->transport->fixed_size_cq;
}

/* libfabric does not tell the device's limit, so find it by halving. */
static int open_largest(struct resil_cq *cq, struct resil_shard *shard)
{
	size_t wanted = cq->attr.size;
	int ret;

	for (;;) {
		ret = fi_cq_open(cq->domain->lower, &cq->attr, &shard->lower,
				 cq->cq.fid.context);
		if (!is_fitted(cq) ||
		    (ret != -FI_EINVAL && ret != -FI_ENOMEM) ||
		    cq->attr.size / 2 < SMALLEST_SHARD)
			break;
		cq->attr.size /= 2;
		cq->is_at_limit = true;
	}

	shard->size = cq->attr.size;
	if (ret)
		cq->attr.size = wanted;
	else if (is_fitted(cq) && shard->size != wanted)
		resil_report(RESIL_QUEUE_FITTED,
			     "%s takes no completion queue of %zu entries; "
			     "using %zu at a time",
			     cq->domain->name, wanted, shard->size);
	return ret;
}

int resil_shard_open(struct resil_cq *cq, struct resil_shard *shard)
{
	int ret = resil_shortage(cq->domain, RESIL_SHORT_OF_QUEUES, 0,
				 open_largest(cq, shard));

	if (ret || cq->epoll_fd < 0)
		return ret;

	ret = resil_epoll_add_fid(cq->epoll_fd, &shard->lower->fid);
	if (ret)
		(void) fi_close(&shard->lower->fid);
	return ret;
}

/* A shared receive context may put all its completions on any one shard. */
static size_t own_entries(const struct resil_ep *ep)
{
	return (size_t) ep->tx_size + (ep->srx ? 0 : ep->rx_size);
}

static bool try_reserve(struct resil_shard *shard, struct resil_ep *ep)
{
	size_t need = own_entries(ep);

	if (ep->srx && !shard->has_srx_room)
		need += ep->rx_size;
	if (need > shard->size - shard->reserved)
		return false;

	shard->reserved += need;
	shard->has_srx_room |= ep->srx != NULL;
	ep->shard = shard;
	return true;
}

static int add_shard(struct resil_cq *cq, struct resil_shard *last,
		     struct resil_ep *ep)
{
	struct resil_shard *shard = calloc(1, sizeof(*shard));
	int ret;

	if (!shard)
		return -FI_ENOMEM;
	do {
		ret = resil_shard_open(cq, shard);
	} while (resil_files_raised(ret));
	if (ret)
		goto free_shard;

	if (!try_reserve(shard, ep)) {
		ret = -FI_ENOSPC;
		goto close_lower;
	}

	if (last == &cq->first)
		cq->attention++;
	last->next = shard;
	resil_report(RESIL_QUEUE_FITTED,
		     "opened another completion queue of %zu entries on %s",
		     shard->size, cq->domain->name);
	return 0;

close_lower:
	(void) fi_close(&shard->lower->fid);
free_shard:
	free(shard);
	return ret;
}

int resil_shard_reserve(struct resil_cq *cq, struct resil_ep *ep)
{
	struct resil_shard *shard = &cq->first;

	if (!is_fitted(cq) || ep->shard)
		return 0;

	while (!try_reserve(shard, ep)) {
		if (!shard->next) {
			/* Each shard slows every read, so ours have few. */
			if (cq->domain->fabric->owner == RESIL_OWNER_RDM &&
			    !cq->is_at_limit && !resil_budget())
				cq->attr.size *= 2;
			/* Room for one endpoint, whatever was asked for. */
			cq->attr.size =
				RESIL_MAX(cq->attr.size,
					  (size_t) ep->tx_size + ep->rx_size);
			return add_shard(cq, shard, ep);
		}
		shard = shard->next;
	}
	return 0;
}

/* Closing a verbs endpoint empties the device's queue into a list. */
void resil_shard_release(struct resil_ep *ep)
{
	if (ep->shard)
		ep->shard->reserved -= own_entries(ep);
	ep->shard = NULL;
}
