/* SPDX-License-Identifier: BSD-2-Clause */
/* Poll sets and fi_trywait: what takes queues and counters alike. */
#include <utlist.h>

#include "ep.h"

struct member {
	struct fid *fid;
	struct member *next;
};

struct rdm_poll {
	struct fid_poll poll;
	struct rdm_domain *domain;
	struct member *members;
};

struct rdm_waiter *rdm_waiter_of(struct fid *fid)
{
	struct rdm_cntr *cntr = rdm_cntr_of(fid);
	struct rdm_cq *cq = rdm_cq_of(fid);

	if (cq)
		return &cq->waiter;
	return cntr ? &cntr->waiter : NULL;
}

int resil_rdm_trywait(struct fid *fid)
{
	struct rdm_waiter *waiter = rdm_waiter_of(fid);

	return waiter ? rdm_waiter_try(waiter) : -FI_ENOSYS;
}

static struct rdm_poll *poll_of(const void *fid)
{
	return resil_container(fid, struct rdm_poll, poll);
}

static int poll_poll(struct fid_poll *poll_fid, void **contexts, int count)
{
	struct rdm_poll *poll = poll_of(poll_fid);
	struct rdm_waiter *waiter;
	struct member *member;
	int found = 0;

	rdm_lock(poll->domain);
	LL_FOREACH(poll->members, member) {
		waiter = rdm_waiter_of(member->fid);
		rdm_progress_each(waiter);
		if (found < count && waiter->is_ready(waiter))
			contexts[found++] = member->fid->context;
	}
	rdm_unlock(poll->domain);
	return found;
}

static int poll_add(struct fid_poll *poll_fid, struct fid *fid, uint64_t flags)
{
	struct rdm_waiter *waiter = fid ? rdm_waiter_of(fid) : NULL;
	struct rdm_poll *poll = poll_of(poll_fid);
	struct member *member;

	if (!waiter || waiter->domain != poll->domain)
		return -FI_EINVAL;
	member = malloc(sizeof(*member));
	if (!member)
		return -FI_ENOMEM;
	member->fid = fid;
	rdm_lock(poll->domain);
	LL_APPEND(poll->members, member);
	waiter->polls++;
	rdm_unlock(poll->domain);
	return 0;
}

static void remove_member(struct rdm_poll *poll, struct member *member)
{
	rdm_waiter_of(member->fid)->polls--;
	LL_DELETE(poll->members, member);
	free(member);
}

static int poll_del(struct fid_poll *poll_fid, struct fid *fid, uint64_t flags)
{
	struct rdm_poll *poll = poll_of(poll_fid);
	struct member *member;

	rdm_lock(poll->domain);
	LL_SEARCH_SCALAR(poll->members, member, fid, fid);
	if (member)
		remove_member(poll, member);
	rdm_unlock(poll->domain);
	return 0;
}

static int poll_close(struct fid *fid)
{
	struct rdm_poll *poll = poll_of(fid);

	rdm_lock(poll->domain);
	while (poll->members)
		remove_member(poll, poll->members);
	poll->domain->users--;
	rdm_unlock(poll->domain);
	free(poll);
	return 0;
}

static struct fi_ops poll_fi_ops =
	RDM_FI_OPS(poll_close, rdm_no_bind, rdm_no_control);
static struct fi_ops_poll poll_ops = {sizeof(struct fi_ops_poll), poll_poll,
				      poll_add, poll_del};

int rdm_poll_open(struct fid_domain *domain, struct fi_poll_attr *attr,
		  struct fid_poll **poll_fid)
{
	struct rdm_poll *poll;

	if (attr && attr->flags)
		return -FI_EINVAL;
	poll = calloc(1, sizeof(*poll));
	if (!poll)
		return -FI_ENOMEM;
	poll->poll = (struct fid_poll){
		RESIL_FID(FI_CLASS_POLL, &poll_fi_ops, NULL), &poll_ops};
	poll->domain = rdm_domain_of(domain);
	rdm_domain_hold(poll->domain);
	*poll_fid = &poll->poll;
	return 0;
}
