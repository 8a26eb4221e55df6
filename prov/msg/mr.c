/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Registrations are the backend's own objects; only failures are looked into.
 */
#include "resil_cache.h"
#include "resil_gni.h"
#include "resil_mem.h"
#include "shortage.h"

static bool may_retry(const struct resil_domain *domain, int ret)
{
	return RESIL_UNLIKELY(ret == -FI_ENOMEM || ret == -FI_EPERM) &&
	       domain->fabric->transport->pins_memory &&
	       resil_settings()->memlock != RESIL_MEMLOCK_OFF &&
	       resil_memlock_raise();
}

static int outcome(struct resil_domain *domain, const struct iovec *iov,
		   size_t count, uint64_t flags, int ret)
{
	uint64_t bytes = 0;

	if (RESIL_LIKELY(!ret) || flags & RESIL_MR_QUIET)
		return ret;

	if (domain->fabric->transport->uses_kdreg)
		return resil_gni_late_failure(ret);

	for (; count && !(flags & RESIL_MR_DMABUF); count--, iov++)
		bytes += resil_pin_size(iov->iov_base, iov->iov_len);
	return resil_shortage(domain, RESIL_SHORT_OF_REGIONS, bytes, ret);
}

enum mr_call {
	BY_BUFFER,
	BY_VECTOR,
	BY_ATTR,
};

static int call_lower(struct fid_domain *lower, enum mr_call call,
		      const struct fi_mr_attr *attr, uint64_t flags,
		      struct fid_mr **mr)
{
	if (call == BY_ATTR)
		return fi_mr_regattr(lower, attr, flags, mr);
	if (call == BY_VECTOR)
		return fi_mr_regv(lower, attr->mr_iov, attr->iov_count,
				  attr->access, attr->offset,
				  attr->requested_key, flags, mr,
				  attr->context);
	return fi_mr_reg(lower, attr->mr_iov->iov_base, attr->mr_iov->iov_len,
			 attr->access, attr->offset, attr->requested_key, flags,
			 mr, attr->context);
}

static int do_register(struct fid *fid, enum mr_call call,
		       const struct fi_mr_attr *attr, uint64_t flags,
		       struct fid_mr **mr)
{
	struct resil_domain *domain = resil_domain_of(fid);
	bool entered;
	int ret;

	do {
		entered = domain->fabric->transport->needs_monitor &&
			  resil_cache_enter();
		ret = call_lower(domain->lower, call, attr,
				 flags & ~RESIL_MR_QUIET, mr);
		resil_cache_leave(entered);
	} while (may_retry(domain, ret));

	return outcome(domain, attr->mr_iov, attr->mr_iov ? attr->iov_count : 0,
		       flags, ret);
}

static int mr_reg(struct fid *fid, const void *buf, size_t len, uint64_t access,
		  uint64_t offset, uint64_t key, uint64_t flags,
		  struct fid_mr **mr, void *context)
{
	struct fi_mr_attr attr = {&(struct iovec){(void *) buf, len},
				  1,
				  access,
				  offset,
				  key,
				  context};

	return do_register(fid, BY_BUFFER, &attr, flags, mr);
}

static int mr_regv(struct fid *fid, const struct iovec *iov, size_t count,
		   uint64_t access, uint64_t offset, uint64_t key,
		   uint64_t flags, struct fid_mr **mr, void *context)
{
	struct fi_mr_attr attr = {iov, count, access, offset, key, context};

	return do_register(fid, BY_VECTOR, &attr, flags, mr);
}

static int mr_regattr(struct fid *fid, const struct fi_mr_attr *attr,
		      uint64_t flags, struct fid_mr **mr)
{
	return attr ? do_register(fid, BY_ATTR, attr, flags, mr) : -FI_EINVAL;
}

struct fi_ops_mr resil_mr_ops = {
	.size = sizeof(struct fi_ops_mr),
	.reg = mr_reg,
	.regv = mr_regv,
	.regattr = mr_regattr,
};
