/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Registrations.  They pin nothing at first.  RMA is frames like any other, and
 * the owner checks each against them to the byte.
 */
#include "scif.h"

static struct scif_mr *find(struct scif_domain *domain, uint64_t key)
{
	struct scif_mr *mr;

	HASH_FIND(hh, domain->mrs, &key, sizeof(key), mr);
	return mr;
}

static bool holds(const struct scif_mr *mr, uint64_t at, uint64_t len)
{
	return len <= mr->memory.iov_len && at <= mr->memory.iov_len - len;
}

bool scif_mr_resolve(struct scif_domain *domain, struct scif_op *op,
		     uint64_t access)
{
	const struct scif_mr *mr = find(domain, op->key);

	if (!mr || !(mr->access & access) ||
	    !holds(mr, op->addr - mr->base, op->len))
		return !op->len;
	op->iov[0] = (struct iovec){
		(char *) mr->memory.iov_base + (op->addr - mr->base), op->len};
	op->iov_count = 1;
	op->desc = mr;
	return true;
}

struct scif_mr *scif_mr_for_panes(struct scif_domain *domain, const void *desc,
				  struct iovec piece)
{
	struct scif_mr *mr;

	DL_FOREACH(domain->large, mr) {
		if (mr == desc)
			return holds(mr,
				     (uintptr_t) piece.iov_base -
					     (uintptr_t) mr->memory.iov_base,
				     piece.iov_len) ?
				       mr :
				       NULL;
	}
	return NULL;
}

void scif_mr_note_copy(struct scif_domain *domain, const void *desc,
		       struct iovec piece)
{
	struct scif_mr *mr = scif_mr_for_panes(domain, desc, piece);

	if (mr)
		mr->copied += piece.iov_len;
}

static bool is_remote(const struct scif_mr *mr)
{
	return mr->access & (FI_REMOTE_READ | FI_REMOTE_WRITE);
}

static int mr_close(struct fid *fid)
{
	struct scif_mr *mr = resil_container(fid, struct scif_mr, mr);

	scif_lock(mr->domain->fabric);
	if (is_remote(mr))
		HASH_DELETE(hh, mr->domain->mrs, mr);
	if (mr->prev)
		DL_DELETE(mr->domain->large, mr);
	scif_panes_leave_mr(mr);
	mr->domain->mr_count--;
	scif_unlock(mr->domain->fabric);
	free(mr);
	return 0;
}

static int mr_bind(struct fid *fid, struct fid *bfid, uint64_t flags)
{
	return -FI_ENOSYS;
}

static int mr_control(struct fid *fid, int command, void *arg)
{
	return command == FI_ENABLE ? 0 : -FI_ENOSYS;
}

static int mr_ops_open(struct fid *fid, const char *name, uint64_t flags,
		       void **ops, void *context)
{
	return -FI_ENOSYS;
}

/* The application holds these itself, so every call must be there. */
static struct fi_ops mr_fi_ops = {
	.size = sizeof(struct fi_ops),
	.close = mr_close,
	.bind = mr_bind,
	.control = mr_control,
	.ops_open = mr_ops_open,
};

static int add(struct scif_domain *domain, struct scif_mr *mr)
{
	if (domain->picks_keys)
		mr->mr.key = ++domain->last_key;
	if (is_remote(mr)) {
		if (find(domain, mr->mr.key))
			return -FI_ENOKEY;
		HASH_ADD(hh, domain->mrs, mr.key, sizeof(mr->mr.key), mr);
		if (!mr->hh.tbl)
			return -FI_ENOMEM;
	}
	/* Pinned for reading alone, a page could be left behind by a store. */
	if (domain->may_pin && mr->memory.iov_len >= SCIF_LARGE &&
	    mr->access & (FI_RECV | FI_READ | FI_REMOTE_WRITE))
		DL_PREPEND(domain->large, mr);
	domain->mr_count++;
	return 0;
}

static int mr_regv(struct fid *fid, const struct iovec *iov, size_t count,
		   uint64_t access, uint64_t offset, uint64_t key,
		   uint64_t flags, struct fid_mr **mr_fid, void *context)
{
	struct scif_domain *domain =
		resil_container(fid, struct scif_domain, domain);
	struct scif_mr *mr;
	int ret;

	if (count != 1 || !iov || offset || flags & RESIL_MR_DMABUF)
		return -FI_EINVAL;
	mr = calloc(1, sizeof(*mr));
	if (!mr)
		return -FI_ENOMEM;

	mr->mr = (struct fid_mr){RESIL_FID(FI_CLASS_MR, &mr_fi_ops, context),
				 mr, key};
	mr->domain = domain;
	mr->memory = *iov;
	mr->access = access;
	mr->base = domain->by_address ? (uintptr_t) iov->iov_base : 0;

	scif_lock(domain->fabric);
	ret = add(domain, mr);
	scif_unlock(domain->fabric);
	if (ret)
		free(mr);
	else
		*mr_fid = &mr->mr;
	return ret;
}

struct fi_ops_mr scif_mr_ops = {
	.size = sizeof(struct fi_ops_mr),
	.reg = resil_mr_reg_by_vector,
	.regv = mr_regv,
	.regattr = resil_mr_regattr_by_vector,
};
