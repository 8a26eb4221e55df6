/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Registrations.  They pin nothing: RMA goes through the rings, and the owner
 * checks each frame against them to the byte.
 */
#include "scif.h"

struct scif_mr {
	struct fid_mr mr;
	struct scif_domain *domain;
	struct iovec memory;
	uint64_t access;
	/* The address by which peers know its first byte. */
	uint64_t base;
	UT_hash_handle hh;
};

static struct scif_mr *find(struct scif_domain *domain, uint64_t key)
{
	struct scif_mr *mr;

	HASH_FIND(hh, domain->mrs, &key, sizeof(key), mr);
	return mr;
}

void *scif_mr_resolve(struct scif_domain *domain, uint64_t key, uint64_t addr,
		      uint64_t len, uint64_t access)
{
	const struct scif_mr *mr = find(domain, key);

	if (!mr || !(mr->access & access) || addr < mr->base ||
	    len > mr->memory.iov_len ||
	    addr - mr->base > mr->memory.iov_len - len)
		return NULL;
	return (char *) mr->memory.iov_base + (addr - mr->base);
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

	mr->mr = (struct fid_mr){SCIF_FID(FI_CLASS_MR, &mr_fi_ops, context), mr,
				 key};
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

static int mr_reg(struct fid *fid, const void *buf, size_t len, uint64_t access,
		  uint64_t offset, uint64_t key, uint64_t flags,
		  struct fid_mr **mr, void *context)
{
	return mr_regv(fid, &(struct iovec){(void *) buf, len}, 1, access,
		       offset, key, flags, mr, context);
}

/* Without FI_HMEM, which we do not offer, "iface" means nothing. */
static int mr_regattr(struct fid *fid, const struct fi_mr_attr *attr,
		      uint64_t flags, struct fid_mr **mr)
{
	return mr_regv(fid, attr->mr_iov, attr->iov_count, attr->access,
		       attr->offset, attr->requested_key, flags, mr,
		       attr->context);
}

struct fi_ops_mr scif_mr_ops = {
	.size = sizeof(struct fi_ops_mr),
	.reg = mr_reg,
	.regv = mr_regv,
	.regattr = mr_regattr,
};
