/* SPDX-License-Identifier: BSD-2-Clause */
#include "replay.h"
#include "shortage.h"

/* An endpoint made from a passive one takes its address, but only once. */
static int keep_source(struct fi_info *info)
{
	struct resil_addr name;
	size_t len = sizeof(name.bytes);

	if (fi_getname(info->handle, name.bytes, &len) || !len)
		return 0;
	name.len = (uint32_t) len;
	return resil_info_set_source(info, &name);
}

int resil_replay_start(struct resil_ep *ep, struct fi_info *lower_info,
		       uint64_t flags)
{
	ep->replay = calloc(1, sizeof(*ep->replay));
	if (!ep->replay) {
		resil_freeinfo(lower_info);
		return -FI_ENOMEM;
	}
	ep->replay->info = lower_info;
	ep->replay->flags = flags;
	return lower_info->handle ? keep_source(lower_info) : 0;
}

void resil_replay_free(struct resil_ep *ep)
{
	struct resil_step *step, *next;

	if (!ep->replay)
		return;
	resil_replay_cancel_all(ep, 0);
	DL_FOREACH_SAFE(ep->replay->steps, step, next)
		free(step);
	resil_freeinfo(ep->replay->info);
	free(ep->replay);
	ep->replay = NULL;
}

const struct fi_info *resil_replay_info(const struct resil_ep *ep)
{
	return ep->replay->info;
}

static int apply(struct resil_ep *ep, const struct resil_step *step)
{
	struct fid *lower = &ep->lower->fid;

	switch (step->kind) {
	case RESIL_STEP_BIND:
		return resil_ep_bind_lower(ep, step->bfid, step->flags);
	case RESIL_STEP_OPTION:
		return fi_setopt(lower, step->level, step->name, step->value,
				 step->len);
	case RESIL_STEP_NAME:
		return fi_setname(lower, step->value, step->len);
	default:
		return resil_shortage(
			ep->domain, RESIL_SHORT_OF_QUEUE_PAIRS, 0,
			fi_control(lower, step->name, step->value));
	}
}

int resil_ep_step(struct resil_ep *ep, const struct resil_step *step)
{
	struct resil_step *kept;
	int ret;

	if (!ep->replay || ep->state == RESIL_EP_DOWN)
		return ep->lower ? apply(ep, step) : -FI_EOPBADSTATE;
	if (step->len > RESIL_CM_DATA_MAX || (step->len && !step->value))
		return -FI_EINVAL;

	kept = malloc(sizeof(*kept) + step->len);
	if (!kept)
		return -FI_ENOMEM;
	*kept = *step;
	kept->value =
		step->len ? memcpy(kept + 1, step->value, step->len) : NULL;

	ret = ep->lower ? apply(ep, step) : 0;
	if (ret)
		free(kept);
	else
		DL_APPEND(ep->replay->steps, kept);
	return ret;
}

const struct resil_step *resil_replay_option(const struct resil_ep *ep,
					     int level, int name)
{
	const struct resil_step *step, *found = NULL;

	DL_FOREACH(ep->replay->steps, step) {
		if (step->kind == RESIL_STEP_OPTION && step->level == level &&
		    step->name == name)
			found = step;
	}
	return found;
}

int resil_replay_rebuild(struct resil_ep *ep)
{
	struct resil_replay *replay = ep->replay;
	struct resil_step *step;
	int ret = resil_ep_open_lower(ep, replay->info, replay->flags);

	for (step = replay->steps; step && !ret; step = step->next)
		ret = apply(ep, step);
	return ret;
}
