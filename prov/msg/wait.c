/* SPDX-License-Identifier: BSD-2-Clause */
/* Wait sets, fi_trywait, and sleeping on descriptors. */
#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "msg.h"

struct resil_wait *resil_wait_of(struct fid_wait *wait_fid)
{
	if (!resil_is_wrapper((struct fid *) wait_fid, FI_CLASS_WAIT))
		return NULL;
	return resil_container(wait_fid, struct resil_wait, wait);
}

/* Hold fabric->lock. */
static bool eq_has_events(struct resil_eq *eq)
{
	/* A lower error is the reader's to see. */
	return resil_eq_pump(eq) || eq->events;
}

static int eq_trywait(struct resil_eq *eq)
{
	struct fid *lower = &eq->lower->fid;
	int ret;

	if (eq->wait_obj == FI_WAIT_NONE)
		return -FI_EINVAL;

	resil_lock(eq->fabric);
	ret = eq_has_events(eq) ? -FI_EAGAIN :
				  fi_trywait(eq->fabric->lower, &lower, 1);
	resil_unlock(eq->fabric);
	return ret;
}

/* Whether a member holds something that the lower wait set cannot see. */
static bool members_hold_something(struct resil_wait *wait)
{
	struct resil_wait_member *member;
	struct resil_eq *eq;
	struct resil_cq *cq;
	bool found = false;

	resil_lock(wait->fabric);
	DL_FOREACH(wait->fabric->eqs, eq)
		found |= eq->wait_set == wait && eq_has_events(eq);
	DL_FOREACH(wait->fabric->cqs, cq)
		found |= cq->wait_set == wait && cq->has_backlog;
	DL_FOREACH(wait->members, member)
		found |= member->trywait(member) != 0;
	resil_unlock(wait->fabric);
	return found;
}

static int set_trywait(struct resil_wait *wait)
{
	struct fid *lower = (struct fid *) wait->lower;
	int ret = lower ? fi_trywait(wait->fabric->lower, &lower, 1) : 0;

	/* Last, because the lower call clears the signal that a member sent. */
	if (!ret && members_hold_something(wait))
		return -FI_EAGAIN;
	return ret;
}

int resil_trywait(struct fid_fabric *fabric_fid, struct fid **fids, int count)
{
	int i, ret = 0;

	for (i = 0; i < count && !ret; i++) {
		if (resil_is_wrapper(fids[i], FI_CLASS_CQ))
			ret = resil_cq_trywait(resil_cq_of(fids[i]));
		else if (resil_is_wrapper(fids[i], FI_CLASS_EQ))
			ret = eq_trywait(resil_eq_of(fids[i]));
		else if (resil_is_wrapper(fids[i], FI_CLASS_WAIT))
			ret = set_trywait((struct resil_wait *) fids[i]);
		else
			ret = fi_trywait(resil_fabric_of(fabric_fid)->lower,
					 &fids[i], 1);
	}
	return ret;
}

int resil_wait_join(struct fid_wait *set, struct resil_wait_member *member)
{
	struct resil_wait *wait = resil_wait_of(set);

	if (!wait)
		return -FI_EINVAL;
	resil_lock(wait->fabric);
	DL_APPEND(wait->members, member);
	resil_unlock(wait->fabric);
	return wait->epoll_fd;
}

void resil_wait_leave(struct fid_wait *set, struct resil_wait_member *member)
{
	struct resil_wait *wait = resil_wait_of(set);

	resil_lock(wait->fabric);
	DL_DELETE(wait->members, member);
	resil_unlock(wait->fabric);
}

static int wait_wait(struct fid_wait *wait_fid, int timeout)
{
	struct resil_wait *wait = resil_wait_of(wait_fid);
	int ret = set_trywait(wait);

	if (ret)
		return ret == -FI_EAGAIN ? 0 : ret;

	ret = resil_sleep_on(wait->epoll_fd, resil_timeout_end(timeout));
	return ret == -FI_EAGAIN ? -FI_ETIMEDOUT : ret;
}

static int wait_control(struct fid *fid, int command, void *arg)
{
	struct resil_wait *wait = (struct resil_wait *) fid;

	if (command != FI_GETWAIT && command != FI_GETWAITOBJ)
		return resil_forward_control(fid, command, arg);
	return resil_getwait(wait->epoll_fd, wait->wait_obj, command, arg);
}

static int wait_close(struct fid *fid)
{
	struct resil_wait *wait = (struct resil_wait *) fid;
	int ret = wait->members ? -FI_EBUSY :
		  wait->lower	? fi_close(&wait->lower->fid) :
				  0;

	if (ret)
		return ret;
	close(wait->epoll_fd);
	wait->fabric->users--;
	free(wait);
	return 0;
}

static struct fi_ops wait_fi_ops = RESIL_WRAPPER_OPS(
	wait_close, resil_forward_bind, wait_control, resil_forward_ops_open);

static struct fi_ops_wait wait_ops = {
	.size = sizeof(struct fi_ops_wait),
	.wait = wait_wait,
};

int resil_wait_open(struct fid_fabric *fabric_fid, struct fi_wait_attr *attr,
		    struct fid_wait **wait_fid)
{
	struct resil_fabric *fabric = resil_fabric_of(fabric_fid);
	struct fi_wait_attr lower_attr = *attr;
	struct resil_wait *wait;
	int ret;

	/* Whatever the kind, it must also wake for a retry: so a descriptor. */
	if (attr->wait_obj == FI_WAIT_MUTEX_COND)
		return -FI_ENOSYS;
	if (attr->wait_obj != FI_WAIT_NONE && attr->wait_obj != FI_WAIT_SET)
		lower_attr.wait_obj = FI_WAIT_FD;

	wait = calloc(1, sizeof(*wait));
	if (!wait)
		return -FI_ENOMEM;
	ret = fi_wait_open(fabric->lower, &lower_attr, &wait->lower);
	/* RDM endpoints have wait sets over any backend. */
	if (ret == -FI_ENOSYS && fabric->transport->rdm_over_msg)
		wait->lower = NULL;
	else if (ret)
		goto free_wait;

	wait->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (wait->epoll_fd < 0) {
		ret = -errno;
		goto close_lower;
	}
	ret = wait->lower ?
		      resil_epoll_add_fid(wait->epoll_fd, &wait->lower->fid) :
		      0;
	if (ret)
		goto close_epoll;

	wait->fabric = fabric;
	wait->wait_obj = attr->wait_obj;
	fabric->users++;
	resil_fid_init(&wait->wait.fid, FI_CLASS_WAIT, &wait_fi_ops, NULL);
	wait->wait.ops = &wait_ops;
	*wait_fid = &wait->wait;
	return 0;

close_epoll:
	close(wait->epoll_fd);
close_lower:
	if (wait->lower)
		(void) fi_close(&wait->lower->fid);
free_wait:
	free(wait);
	return ret;
}
