/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdio.h>

#include "op.h"

static struct rdm_cq *cq_of(const void *fid)
{
	return resil_container(fid, struct rdm_cq, cq);
}

/* A constant size for each, so that the copy is inline. */
static inline void copy_entry(void *to, const struct rdm_op *op, size_t size)
{
	if (size == sizeof(struct fi_cq_tagged_entry))
		memcpy(to, &op->entry, sizeof(struct fi_cq_tagged_entry));
	else if (size == sizeof(struct fi_cq_data_entry))
		memcpy(to, &op->entry, sizeof(struct fi_cq_data_entry));
	else if (size == sizeof(struct fi_cq_msg_entry))
		memcpy(to, &op->entry, sizeof(struct fi_cq_msg_entry));
	else
		memcpy(to, &op->entry, sizeof(struct fi_cq_entry));
}

static inline ssize_t take(struct rdm_cq *cq, char *buf, size_t count,
			   fi_addr_t *sources)
{
	struct rdm_op *op;
	size_t taken;

	for (taken = 0; !resil_list_is_empty(&cq->ended); taken++) {
		op = rdm_op_of(cq->ended.next);
		if (RESIL_UNLIKELY(op->err))
			return taken ? (ssize_t) taken : -FI_EAVAIL;
		if (taken == count)
			return (ssize_t) taken;
		copy_entry(buf + taken * cq->entry_size, op, cq->entry_size);
		if (sources)
			sources[taken] = op->source;
		resil_list_remove(&op->posted.link);
		rdm_slab_put(&cq->waiter.domain->ops, op);
	}
	return taken ? (ssize_t) taken : -FI_EAGAIN;
}

static inline ssize_t read_entries(struct fid_cq *cq_fid, void *buf,
				   size_t count, fi_addr_t *sources)
{
	struct rdm_cq *cq = cq_of(cq_fid);
	struct rdm_domain *domain = cq->waiter.domain;
	ssize_t ret;

	rdm_lock(domain);
	/* A read of no entries asks only for progress. */
	if (resil_list_is_empty(&cq->ended) || !count)
		rdm_progress_each(&cq->waiter);
	ret = take(cq, buf, count, sources);
	rdm_unlock(domain);
	return ret;
}

static RESIL_FLATTEN ssize_t cq_read(struct fid_cq *cq, void *buf, size_t count)
{
	return read_entries(cq, buf, count, NULL);
}

static ssize_t cq_readfrom(struct fid_cq *cq, void *buf, size_t count,
			   fi_addr_t *sources)
{
	return read_entries(cq, buf, count, sources);
}

/* The program's structure ends where its version of the API did. */
static void copy_error(uint32_t version, const struct rdm_op *op,
		       struct fi_cq_err_entry *entry)
{
	bool has_size = FI_VERSION_GE(version, FI_VERSION(1, 5));

	memcpy(entry, &op->entry, sizeof(op->entry));
	entry->olen = op->overflow;
	entry->err = op->err;
	entry->prov_errno = op->prov_errno;
	if (!has_size || !entry->err_data_size)
		entry->err_data = NULL;
	if (has_size)
		entry->err_data_size = 0;
	if (FI_VERSION_GE(version, RESIL_ERR_SOURCE_SINCE))
		memcpy(&entry->err_data_size + 1, &op->source,
		       sizeof(op->source));
}

static ssize_t cq_readerr(struct fid_cq *cq_fid, struct fi_cq_err_entry *entry,
			  uint64_t flags)
{
	struct rdm_cq *cq = cq_of(cq_fid);
	struct rdm_domain *domain = cq->waiter.domain;
	ssize_t ret = -FI_EAGAIN;
	struct rdm_op *op;

	rdm_lock(domain);
	op = rdm_op_of(cq->ended.next);
	if (!resil_list_is_empty(&cq->ended) && op->err) {
		copy_error(domain->api_version, op, entry);
		resil_list_remove(&op->posted.link);
		rdm_op_free(domain, op);
		ret = 1;
	}
	rdm_unlock(domain);
	return ret;
}

static bool ends_wait(const void *arg)
{
	const struct rdm_cq *cq = arg;

	return cq->is_signaled || !resil_list_is_empty(&cq->ended);
}

static ssize_t cq_sreadfrom(struct fid_cq *cq_fid, void *buf, size_t count,
			    fi_addr_t *sources, const void *cond, int timeout)
{
	struct rdm_cq *cq = cq_of(cq_fid);
	uint64_t end = resil_timeout_end(timeout);
	ssize_t ret;

	if (cq->waiter.kind == FI_WAIT_NONE)
		return -FI_ENOSYS;
	rdm_lock(cq->waiter.domain);
	if (!ends_wait(cq))
		rdm_progress_each(&cq->waiter);
	while (!ends_wait(cq) &&
	       !rdm_waiter_sleep(&cq->waiter, end, ends_wait, cq) &&
	       resil_now() < end)
		;
	ret = take(cq, buf, count, sources);
	if (ret == -FI_EAGAIN)
		cq->is_signaled = false;
	rdm_unlock(cq->waiter.domain);
	return ret;
}

static ssize_t cq_sread(struct fid_cq *cq, void *buf, size_t count,
			const void *cond, int timeout)
{
	return cq_sreadfrom(cq, buf, count, NULL, cond, timeout);
}

static int cq_signal(struct fid_cq *cq_fid)
{
	struct rdm_cq *cq = cq_of(cq_fid);

	if (cq->waiter.kind == FI_WAIT_NONE)
		return -FI_ENOSYS;
	cq->is_signaled = true;
	rdm_waiter_signal(&cq->waiter);
	return 0;
}

static const char *cq_strerror(struct fid_cq *cq_fid, int prov_errno,
			       const void *err_data, char *buf, size_t len)
{
	struct rdm_waiter *waiter = &cq_of(cq_fid)->waiter;
	const char *text = resil_strerror(prov_errno, buf, len);

	if (text)
		return text;
	rdm_lock(waiter->domain);
	if (prov_errno && waiter->ep_count && waiter->eps[0]->rails->cq)
		text = fi_cq_strerror(waiter->eps[0]->rails->cq, prov_errno,
				      NULL, NULL, 0);
	rdm_unlock(waiter->domain);
	if (!text)
		text = fi_strerror(abs(prov_errno));
	if (buf && len)
		(void) snprintf(buf, len, "%s", text);
	return text;
}

static int cq_control(struct fid *fid, int command, void *arg)
{
	return rdm_waiter_control(&cq_of(fid)->waiter, command, arg);
}

static int cq_close(struct fid *fid)
{
	struct rdm_cq *cq = cq_of(fid);
	struct rdm_domain *domain = cq->waiter.domain;
	struct resil_list *entry, *after;
	int ret = rdm_waiter_close(&cq->waiter);

	if (ret)
		return ret;
	rdm_lock(domain);
	RESIL_LIST_FOREACH_SAFE(&cq->ended, entry, after)
		rdm_op_free(domain, rdm_op_of(entry));
	domain->users--;
	rdm_unlock(domain);
	free(cq);
	return 0;
}

static struct fi_ops cq_fi_ops = RDM_FI_OPS(cq_close, rdm_no_bind, cq_control);

static RESIL_TABLE(fi_ops_cq) cq_ops = {{sizeof(struct fi_ops_cq), cq_read,
					 cq_readfrom, cq_readerr, cq_sread,
					 cq_sreadfrom, cq_signal, cq_strerror},
					RESIL_NO_NEWER_CALLS};

struct rdm_cq *rdm_cq_of(struct fid *fid)
{
	return fid->ops == &cq_fi_ops ? cq_of(fid) : NULL;
}

static bool has_entries(struct rdm_waiter *waiter)
{
	return !resil_list_is_empty(
		&resil_container(waiter, struct rdm_cq, waiter)->ended);
}

int rdm_cq_open(struct fid_domain *domain, struct fi_cq_attr *attr,
		struct fid_cq **cq_fid, void *context)
{
	struct rdm_cq *cq;
	int ret;

	if (!attr || attr->format > FI_CQ_FORMAT_TAGGED ||
	    attr->flags & ~FI_AFFINITY)
		return -FI_EINVAL;
	cq = calloc(1, sizeof(*cq));
	if (!cq)
		return -FI_ENOMEM;
	cq->cq = (struct fid_cq){RESIL_FID(FI_CLASS_CQ, &cq_fi_ops, context),
				 &cq_ops.known};
	cq->entry_size = resil_cq_entry_size(attr->format);
	resil_list_init(&cq->ended);
	cq->waiter = (struct rdm_waiter){
		.domain = rdm_domain_of(domain),
		.kind = attr->wait_obj,
		.is_ready = has_entries,
		.needs_fds = attr->wait_obj != FI_WAIT_NONE &&
			     attr->wait_obj != FI_WAIT_YIELD};
	ret = rdm_waiter_open(&cq->waiter, attr->wait_set);
	if (ret) {
		free(cq);
		return ret;
	}
	rdm_domain_hold(cq->waiter.domain);
	*cq_fid = &cq->cq;
	return 0;
}
