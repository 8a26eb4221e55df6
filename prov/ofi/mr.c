/* SPDX-License-Identifier: BSD-2-Clause */
/* The other ways to register, for a domain of ours that has only fi_mr_regv. */
#include "resil_abi.h"

int resil_mr_reg_by_vector(struct fid *fid, const void *buf, size_t len,
			   uint64_t access, uint64_t offset, uint64_t key,
			   uint64_t flags, struct fid_mr **mr, void *context)
{
	return fi_mr_regv(resil_container(fid, struct fid_domain, fid),
			  &(struct iovec){(void *) buf, len}, 1, access, offset,
			  key, flags, mr, context);
}

/* Without FI_HMEM, which they do not offer, "iface" means nothing. */
int resil_mr_regattr_by_vector(struct fid *fid, const struct fi_mr_attr *attr,
			       uint64_t flags, struct fid_mr **mr)
{
	return fi_mr_regv(resil_container(fid, struct fid_domain, fid),
			  attr->mr_iov, attr->iov_count, attr->access,
			  attr->offset, attr->requested_key, flags, mr,
			  attr->context);
}
