/* SPDX-License-Identifier: BSD-2-Clause */
/* Poll sets.  The lower one cannot see what our queues hold themselves. */
#include "msg.h"

struct resil_poll_entry {
	struct fid *fid;
	struct resil_poll_entry *next;
};

static struct resil_poll *poll_of(const void *fid)
{
	return resil_container(fid, struct resil_poll, poll);
}

/* Hold fabric->lock. */
static bool holds_something(struct fid *fid)
{
	if (resil_is_wrapper(fid, FI_CLASS_CQ))
		return resil_cq_of(fid)->has_backlog;
	return resil_is_wrapper(fid, FI_CLASS_EQ) &&
	       (resil_eq_pump(resil_eq_of(fid)) || resil_eq_of(fid)->events);
}

static int poll_poll(struct fid_poll *poll_fid, void **context, int count)
{
	struct resil_poll *poll = poll_of(poll_fid);
	struct resil_poll_entry *entry;
	int found = 0;

	resil_lock(poll->domain->fabric);
	LL_FOREACH(poll->entries, entry) {
		if (found < count && holds_something(entry->fid))
			context[found++] = entry->fid->context;
	}
	resil_unlock(poll->domain->fabric);
	return found ? found : fi_poll(poll->lower, context, count);
}

static int poll_add(struct fid_poll *poll_fid, struct fid *fid, uint64_t flags)
{
	struct resil_poll_entry *entry = calloc(1, sizeof(*entry));
	struct resil_poll *poll = poll_of(poll_fid);
	int ret;

	if (!entry)
		return -FI_ENOMEM;
	ret = fi_poll_add(poll->lower, resil_lower_fid(fid), flags);
	if (ret) {
		free(entry);
		return ret;
	}

	entry->fid = fid;
	resil_lock(poll->domain->fabric);
	LL_PREPEND(poll->entries, entry);
	resil_unlock(poll->domain->fabric);
	return 0;
}

static int poll_del(struct fid_poll *poll_fid, struct fid *fid, uint64_t flags)
{
	struct resil_poll *poll = poll_of(poll_fid);
	struct resil_poll_entry *entry;
	int ret = fi_poll_del(poll->lower, resil_lower_fid(fid), flags);

	if (ret)
		return ret;

	resil_lock(poll->domain->fabric);
	LL_SEARCH_SCALAR(poll->entries, entry, fid, fid);
	if (entry)
		LL_DELETE(poll->entries, entry);
	resil_unlock(poll->domain->fabric);
	free(entry);
	return 0;
}

static int poll_close(struct fid *fid)
{
	struct resil_poll *poll = poll_of(fid);
	struct resil_poll_entry *entry, *next;
	int ret = fi_close(&poll->lower->fid);

	if (ret)
		return ret;
	LL_FOREACH_SAFE(poll->entries, entry, next)
		free(entry);
	poll->domain->users--;
	free(poll);
	return 0;
}

static struct fi_ops poll_fi_ops =
	RESIL_WRAPPER_OPS(poll_close, resil_forward_bind, resil_forward_control,
			  resil_forward_ops_open);

static struct fi_ops_poll poll_ops = {
	.size = sizeof(struct fi_ops_poll),
	.poll = poll_poll,
	.poll_add = poll_add,
	.poll_del = poll_del,
};

int resil_poll_open(struct fid_domain *domain_fid, struct fi_poll_attr *attr,
		    struct fid_poll **poll_fid)
{
	struct resil_domain *domain = resil_domain_of(domain_fid);
	struct resil_poll *poll = calloc(1, sizeof(*poll));
	int ret;

	if (!poll)
		return -FI_ENOMEM;
	ret = fi_poll_open(domain->lower, attr, &poll->lower);
	if (ret) {
		free(poll);
		return ret;
	}

	poll->domain = domain;
	domain->users++;
	resil_fid_init(&poll->poll.fid, FI_CLASS_POLL, &poll_fi_ops, NULL);
	poll->poll.ops = &poll_ops;
	*poll_fid = &poll->poll;
	return 0;
}
