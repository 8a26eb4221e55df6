/* SPDX-License-Identifier: BSD-2-Clause */
/* Completion queues: opening, closing and waiting. */
#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "msg.h"

int resil_cq_trywait(struct resil_cq *cq)
{
	struct resil_shard *shard = &cq->first;
	struct fid *lower;
	int ret;

	do {
		lower = &shard->lower->fid;
		ret = fi_trywait(cq->domain->fabric->lower, &lower, 1);
	} while (!ret && (shard = shard->next));

	/* Last, because the lower call clears the signal of a delivery. */
	return !ret && cq->has_backlog ? -FI_EAGAIN : ret;
}

static int cq_control(struct fid *fid, int command, void *arg)
{
	struct resil_cq *cq = resil_cq_of(fid);

	if (cq->epoll_fd < 0 ||
	    (command != FI_GETWAIT && command != FI_GETWAITOBJ))
		return resil_forward_control(fid, command, arg);
	return resil_getwait(cq->epoll_fd, FI_WAIT_FD, command, arg);
}

static void cq_free(struct resil_cq *cq)
{
	struct resil_marker *marker, *next_marker;
	struct resil_comp *comp, *next;

	DL_FOREACH_SAFE(cq->backlog, comp, next)
		free(comp);
	LL_FOREACH_SAFE(cq->unused, comp, next)
		free(comp);
	DL_FOREACH_SAFE(cq->markers, marker, next_marker)
		free(marker);
	LL_FOREACH_SAFE(cq->unused_markers, marker, next_marker)
		free(marker);
	if (cq->epoll_fd >= 0)
		close(cq->epoll_fd);
	pthread_mutex_destroy(&cq->lock);
	free(cq->retired);
	free(cq);
}

static int cq_close(struct fid *fid)
{
	struct resil_cq *cq = resil_cq_of(fid);
	struct resil_domain *domain = cq->domain;
	struct resil_shard *shard;
	int ret;

	ret = cq->users ? -FI_EBUSY : fi_close(&cq->first.lower->fid);
	if (ret)
		return ret;

	/* Only endpoints use the further shards, and there are none left. */
	while ((shard = cq->first.next)) {
		cq->first.next = shard->next;
		(void) fi_close(&shard->lower->fid);
		free(shard);
	}

	resil_lock(domain->fabric);
	DL_DELETE(domain->fabric->cqs, cq);
	resil_unlock(domain->fabric);
	cq_free(cq);
	domain->users--;
	return 0;
}

static struct fi_ops cq_fi_ops = RESIL_WRAPPER_OPS(
	cq_close, resil_forward_bind, cq_control, resil_forward_ops_open);

static int prepare_waiting(struct resil_cq *cq)
{
	struct resil_fabric *fabric = cq->domain->fabric;

	if (cq->attr.wait_obj == FI_WAIT_SET) {
		cq->wait_set = resil_wait_of(cq->attr.wait_set);
		if (!cq->wait_set || !cq->wait_set->lower)
			return -FI_EINVAL;
		cq->attr.wait_set = cq->wait_set->lower;
	} else if (cq->attr.wait_obj == FI_WAIT_FD && fabric->under_rdm &&
		   fabric->transport->fixed_size_cq) {
		cq->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
		if (cq->epoll_fd < 0)
			return -errno;
	}
	return 0;
}

static int open_once(struct fid_domain *domain_fid, struct fi_cq_attr *attr,
		     struct fid_cq **cq_fid, void *context)
{
	struct resil_domain *domain = resil_domain_of(domain_fid);
	struct resil_cq *cq = calloc(1, sizeof(*cq));
	int ret;

	if (!cq)
		return -FI_ENOMEM;
	ret = -pthread_mutex_init(&cq->lock, NULL);
	if (ret) {
		free(cq);
		return ret;
	}

	resil_fid_init(&cq->cq.fid, FI_CLASS_CQ, &cq_fi_ops, context);
	cq->cq.ops = resil_cq_ops(domain->fabric);
	cq->domain = domain;
	cq->attr = *attr;
	cq->turn = &cq->first;
	cq->epoll_fd = -1;

	ret = prepare_waiting(cq);
	if (!ret)
		ret = resil_shard_open(cq, &cq->first);
	if (ret) {
		cq_free(cq);
		return ret;
	}

	/* The backend may have filled in what was left open. */
	attr->format = cq->attr.format;
	if (!attr->size)
		attr->size = cq->attr.size;
	cq->read_first = cq->first.lower->ops->read;
	cq->entry_size = resil_cq_entry_size(cq->attr.format);

	domain->users++;
	resil_lock(domain->fabric);
	DL_APPEND(domain->fabric->cqs, cq);
	resil_unlock(domain->fabric);
	*cq_fid = &cq->cq;
	return 0;
}

int resil_cq_open(struct fid_domain *domain_fid, struct fi_cq_attr *attr,
		  struct fid_cq **cq_fid, void *context)
{
	int ret;

	do {
		ret = open_once(domain_fid, attr, cq_fid, context);
	} while (resil_files_raised(ret));
	return ret;
}
