/* SPDX-License-Identifier: BSD-2-Clause */
/* An endpoint's fi_ops_ep, also while it has no lower endpoint. */
#include "replay.h"

/* A passive endpoint knows the backend's limits and needs no peer. */
static int ask_passive_ep(struct resil_ep *ep, int level, int name, void *value,
			  size_t *len)
{
	struct fi_info *info = resil_dupinfo(resil_replay_info(ep));
	struct fid_pep *pep;
	int ret;

	if (!info)
		return -FI_ENOMEM;
	free(info->src_addr);
	info->src_addr = NULL;
	info->src_addrlen = 0;

	ret = fi_passive_ep(ep->domain->fabric->lower, info, &pep, NULL);
	resil_freeinfo(info);
	if (ret)
		return ret;
	ret = fi_getopt(&pep->fid, level, name, value, len);
	(void) fi_close(&pep->fid);
	return ret;
}

/* Hold fabric->lock. */
static int get_option(struct resil_ep *ep, int level, int name, void *value,
		      size_t *len)
{
	const struct resil_step *step;

	if (ep->lower)
		return fi_getopt(&ep->lower->fid, level, name, value, len);
	if (!ep->replay)
		return -FI_EOPBADSTATE;

	step = resil_replay_option(ep, level, name);
	if (!step)
		return ask_passive_ep(ep, level, name, value, len);

	return resil_copy_out(step->value, step->len, value, len);
}

size_t resil_ep_cm_data_size(struct resil_ep *ep)
{
	size_t size = SIZE_MAX, len = sizeof(size);

	if (get_option(ep, FI_OPT_ENDPOINT, FI_OPT_CM_DATA_SIZE, &size, &len))
		return SIZE_MAX;
	return size;
}

static int ep_getopt(fid_t fid, int level, int name, void *value, size_t *len)
{
	struct resil_ep *ep = resil_ep_of(fid);
	int ret;

	resil_lock(ep->domain->fabric);
	ret = get_option(ep, level, name, value, len);
	resil_unlock(ep->domain->fabric);
	return ret;
}

static int ep_setopt(fid_t fid, int level, int name, const void *value,
		     size_t len)
{
	struct resil_step step = {RESIL_STEP_OPTION, .level = level,
				  .name = name, .value = (void *) value,
				  .len = len};
	struct resil_ep *ep = resil_ep_of(fid);
	int ret;

	resil_lock(ep->domain->fabric);
	ret = resil_ep_step(ep, &step);
	resil_unlock(ep->domain->fabric);
	return ret;
}

static ssize_t ep_cancel(fid_t fid, void *context)
{
	struct resil_ep *ep = resil_ep_of(fid);
	ssize_t ret = 0;

	resil_lock(ep->domain->fabric);
	if (ep->replay)
		resil_replay_cancel(ep, context);
	else if (ep->lower)
		ret = fi_cancel(&ep->lower->fid, context);
	resil_unlock(ep->domain->fabric);
	return ret;
}

/* Contexts belong to scalable endpoints, which are never connected ones. */
static int ep_tx_ctx(struct fid_ep *sep, int index, struct fi_tx_attr *attr,
		     struct fid_ep **tx_ep, void *context)
{
	return -FI_ENOSYS;
}

static int ep_rx_ctx(struct fid_ep *sep, int index, struct fi_rx_attr *attr,
		     struct fid_ep **rx_ep, void *context)
{
	return -FI_ENOSYS;
}

static ssize_t size_left(struct fid_ep *ep_fid, bool receives)
{
	struct resil_ep *ep = resil_ep_of(ep_fid);
	ssize_t ret = -FI_EOPBADSTATE;

	resil_lock(ep->domain->fabric);
	if (ep->lower && receives)
		ret = ep->lower->ops->rx_size_left(ep->lower);
	else if (ep->lower)
		ret = ep->lower->ops->tx_size_left(ep->lower);
	resil_unlock(ep->domain->fabric);
	return ret;
}

static ssize_t ep_rx_size_left(struct fid_ep *ep)
{
	return size_left(ep, true);
}

static ssize_t ep_tx_size_left(struct fid_ep *ep)
{
	return size_left(ep, false);
}

static RESIL_TABLE(fi_ops_ep) ops = {
	.known =
		{
			.size = sizeof(struct fi_ops_ep),
			.cancel = ep_cancel,
			.getopt = ep_getopt,
			.setopt = ep_setopt,
			.tx_ctx = ep_tx_ctx,
			.rx_ctx = ep_rx_ctx,
			.rx_size_left = ep_rx_size_left,
			.tx_size_left = ep_tx_size_left,
		},
	.newer = RESIL_NO_NEWER_CALLS};

struct fi_ops_ep *const resil_ep_option_ops = &ops.known;
