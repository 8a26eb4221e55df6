/* SPDX-License-Identifier: BSD-2-Clause */
/* Completion queues.  An entry is the operation itself, so none overruns. */
#include <sched.h>
#include <stdio.h>
#include <time.h>

#include "scif.h"

static struct scif_cq *cq_of(const void *fid)
{
	return resil_container(fid, struct scif_cq, cq);
}

void scif_cq_push(struct scif_cq *cq, struct scif_op *op)
{
	DL_APPEND(cq->done, op);
	scif_watch_signal(&cq->watch);
}

/* A system call, so a busy reader looks for hang-ups once a clock tick. */
static void serve_now_and_then(struct scif_cq *cq)
{
	struct timespec now;

	if (!clock_gettime(CLOCK_MONOTONIC_COARSE, &now) &&
	    now.tv_nsec == cq->served_at.tv_nsec &&
	    now.tv_sec == cq->served_at.tv_sec)
		return;
	cq->served_at = now;
	scif_watch_serve(&cq->watch);
}

static void progress(struct scif_cq *cq)
{
	struct scif_member *member;

	DL_FOREACH(cq->watch.members, member)
		scif_ep_progress(member->ep);
}

static int arm(struct scif_ep *ep)
{
	int ret;

	/* Its errand is about to end, and wakes only the event queue. */
	if (ep->state == SCIF_EP_ACCEPTING)
		return -FI_EAGAIN;
	if (ep->state != SCIF_EP_CONNECTED)
		return 0;

	ret = scif_arm(ep);
	if (ret && ret != -EAGAIN)
		scif_ep_broke(ep, ret);
	return ret ? -FI_EAGAIN : 0;
}

int scif_cq_trywait(struct scif_cq *cq)
{
	struct scif_member *member;

	if (!cq->can_wait)
		return -FI_EINVAL;
	if (cq->interrupted) {
		cq->interrupted = false;
		return -FI_EAGAIN;
	}

	scif_watch_serve(&cq->watch);
	progress(cq);
	if (cq->done)
		return -FI_EAGAIN;
	DL_FOREACH(cq->watch.members, member) {
		if (arm(member->ep))
			return -FI_EAGAIN;
	}
	/* No sooner: until now, another sleeper had to wake and arm them. */
	scif_watch_clear(&cq->watch);
	return 0;
}

static struct fi_cq_err_entry pop(struct scif_cq *cq)
{
	struct scif_op *op = cq->done;
	struct fi_cq_err_entry entry = {
		.op_context = op->context,
		.flags = op->flags,
		.len = RESIL_MIN(op->done, op->len),
		.data = op->flags & FI_REMOTE_CQ_DATA ? op->data : 0,
		.olen = op->done > op->len ? op->done - op->len : 0,
		.err = op->err,
		.prov_errno = op->err,
	};

	DL_DELETE(cq->done, op);
	scif_op_free(cq->fabric, op);
	return entry;
}

static ssize_t read_locked(struct scif_cq *cq, char *buf, size_t count)
{
	struct fi_cq_err_entry entry;
	size_t taken = 0;

	serve_now_and_then(cq);
	progress(cq);
	if (!cq->done)
		return -FI_EAGAIN;
	if (cq->done->err)
		return -FI_EAVAIL;

	/* Every format of entry is a prefix of this one. */
	while (taken < count && cq->done && !cq->done->err) {
		entry = pop(cq);
		memcpy(buf + taken++ * cq->entry_size, &entry, cq->entry_size);
	}
	return (ssize_t) taken;
}

static ssize_t cq_read(struct fid_cq *cq_fid, void *buf, size_t count)
{
	struct scif_cq *cq = cq_of(cq_fid);
	ssize_t ret;

	scif_lock(cq->fabric);
	ret = read_locked(cq, buf, count);
	scif_unlock(cq->fabric);
	return ret;
}

static ssize_t cq_readerr(struct fid_cq *cq_fid, struct fi_cq_err_entry *entry,
			  uint64_t flags)
{
	struct scif_cq *cq = cq_of(cq_fid);
	ssize_t ret = -FI_EAGAIN;

	scif_lock(cq->fabric);
	if (cq->done && cq->done->err) {
		*entry = pop(cq);
		ret = 1;
	}
	scif_unlock(cq->fabric);
	return ret;
}

static ssize_t cq_sread(struct fid_cq *cq_fid, void *buf, size_t count,
			const void *cond, int timeout)
{
	struct scif_cq *cq = cq_of(cq_fid);
	uint64_t end = resil_timeout_end(timeout);
	bool interrupted, may_sleep;
	ssize_t ret;

	if (!cq->can_wait)
		return -FI_ENOSYS;
	for (;;) {
		scif_lock(cq->fabric);
		ret = read_locked(cq, buf, count);
		interrupted = cq->interrupted;
		may_sleep = ret == -FI_EAGAIN && !scif_cq_trywait(cq);
		scif_unlock(cq->fabric);

		if (ret != -FI_EAGAIN || interrupted || resil_now() >= end)
			return ret;
		if (!may_sleep)
			(void) sched_yield();
		else if (resil_sleep_on(cq->watch.epoll_fd, end))
			return -FI_EAGAIN;
	}
}

static int cq_signal(struct fid_cq *cq_fid)
{
	struct scif_cq *cq = cq_of(cq_fid);

	scif_lock(cq->fabric);
	cq->interrupted = true;
	scif_watch_signal(&cq->watch);
	scif_unlock(cq->fabric);
	return 0;
}

const char *scif_strerror(int prov_errno, char *buf, size_t len)
{
	if (!buf || !len)
		return fi_strerror(prov_errno);
	(void) snprintf(buf, len, "%s", fi_strerror(prov_errno));
	return buf;
}

static const char *cq_strerror(struct fid_cq *cq, int prov_errno,
			       const void *err_data, char *buf, size_t len)
{
	return scif_strerror(prov_errno, buf, len);
}

static int cq_control(struct fid *fid, int command, void *arg)
{
	return cq_of(fid)->can_wait ?
		       scif_watch_control(&cq_of(fid)->watch, command, arg) :
		       -FI_ENODATA;
}

static int cq_close(struct fid *fid)
{
	struct scif_cq *cq = cq_of(fid);

	scif_lock(cq->fabric);
	while (cq->done)
		(void) pop(cq);
	scif_unlock(cq->fabric);
	scif_watch_close(&cq->watch);
	free(cq);
	return 0;
}

static struct fi_ops cq_fi_ops = {
	.size = sizeof(struct fi_ops),
	.close = cq_close,
	.control = cq_control,
};

static struct fi_ops_cq cq_ops = {
	.size = sizeof(struct fi_ops_cq),
	.read = cq_read,
	.readerr = cq_readerr,
	.sread = cq_sread,
	.signal = cq_signal,
	.strerror = cq_strerror,
};

int scif_cq_open(struct fid_domain *domain_fid, struct fi_cq_attr *attr,
		 struct fid_cq **cq_fid, void *context)
{
	struct scif_cq *cq;
	int ret;

	if ((attr->wait_obj != FI_WAIT_NONE &&
	     attr->wait_obj != FI_WAIT_UNSPEC &&
	     attr->wait_obj != FI_WAIT_YIELD && attr->wait_obj != FI_WAIT_FD) ||
	    attr->format > FI_CQ_FORMAT_TAGGED)
		return -FI_ENOSYS;
	cq = calloc(1, sizeof(*cq));
	if (!cq)
		return -FI_ENOMEM;
	ret = scif_watch_open(&cq->watch);
	if (ret) {
		free(cq);
		return ret;
	}

	if (attr->format == FI_CQ_FORMAT_UNSPEC)
		attr->format = FI_CQ_FORMAT_CONTEXT;
	cq->cq = (struct fid_cq){RESIL_FID(FI_CLASS_CQ, &cq_fi_ops, context),
				 &cq_ops};
	cq->fabric =
		resil_container(domain_fid, struct scif_domain, domain)->fabric;
	cq->entry_size = resil_cq_entry_size(attr->format);
	cq->can_wait = attr->wait_obj != FI_WAIT_NONE;
	*cq_fid = &cq->cq;
	return 0;
}
