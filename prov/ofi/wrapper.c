/* SPDX-License-Identifier: BSD-2-Clause */
/* From a wrapper to what it wraps, and the calls that only pass through. */
#include <string.h>

#include "resil_wrapper.h"

/* By this entry, since a tap may have replaced the table but copies it. */
bool resil_is_wrapper(const struct fid *fid, size_t fclass)
{
	return fid && fid->fclass == fclass && fid->ops &&
	       fid->ops->size > offsetof(struct fi_ops, tostr) &&
	       fid->ops->tostr == resil_forward_tostr;
}

struct fid *resil_lower_fid(struct fid *fid)
{
	static const size_t sizes[] = {
		[FI_CLASS_FABRIC] = sizeof(struct fid_fabric),
		[FI_CLASS_DOMAIN] = sizeof(struct fid_domain),
		[FI_CLASS_EP] = sizeof(struct fid_ep),
		[FI_CLASS_PEP] = sizeof(struct fid_pep),
		[FI_CLASS_EQ] = sizeof(struct fid_eq),
		[FI_CLASS_CQ] = sizeof(struct fid_cq),
		[FI_CLASS_WAIT] = sizeof(struct fid_wait),
		[FI_CLASS_POLL] = sizeof(struct fid_poll),
	};
	struct fid *lower;

	if (!fid || fid->fclass == FI_CLASS_CONNREQ ||
	    !resil_is_wrapper(fid, fid->fclass))
		return fid;
	memcpy(&lower, (char *) fid + sizes[fid->fclass], sizeof(lower));
	return lower;
}

void resil_fid_init(struct fid *fid, size_t fclass, struct fi_ops *ops,
		    void *context)
{
	fid->fclass = fclass;
	fid->context = context;
	fid->ops = ops;
}

#define FORWARD(fid, call, ...)                                            \
	do {                                                               \
		struct fid *lower = resil_lower_fid((struct fid *) (fid)); \
                                                                           \
		if (!lower)                                                \
			return -FI_EOPBADSTATE;                            \
		if (!FI_CHECK_OP(lower->ops, struct fi_ops, call))         \
			return -FI_ENOSYS;                                 \
		return lower->ops->call(lower, __VA_ARGS__);               \
	} while (0)

int resil_forward_bind(struct fid *fid, struct fid *bfid, uint64_t flags)
{
	FORWARD(fid, bind, resil_lower_fid(bfid), flags);
}

int resil_forward_control(struct fid *fid, int command, void *arg)
{
	FORWARD(fid, control, command, arg);
}

int resil_forward_ops_open(struct fid *fid, const char *name, uint64_t flags,
			   void **ops, void *context)
{
	FORWARD(fid, ops_open, name, flags, ops, context);
}

int resil_forward_ops_set(struct fid *fid, const char *name, uint64_t flags,
			  void *ops, void *context)
{
	FORWARD(fid, ops_set, name, flags, ops, context);
}

int resil_forward_tostr(const struct fid *fid, char *buf, size_t len)
{
	FORWARD(fid, tostr, buf, len);
}
