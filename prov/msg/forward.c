/* SPDX-License-Identifier: BSD-2-Clause */
/* From a wrapper to what it wraps, and the calls that only pass through. */
#include "msg.h"

/* By this entry, since a tap may have replaced the table but copies it. */
bool resil_is_wrapper(const struct fid *fid, size_t fclass)
{
	return fid && fid->fclass == fclass && fid->ops &&
	       fid->ops->size > offsetof(struct fi_ops, tostr) &&
	       fid->ops->tostr == resil_forward_tostr;
}

struct fid *resil_lower_fid(struct fid *fid)
{
	if (!fid || fid->fclass == FI_CLASS_CONNREQ ||
	    !resil_is_wrapper(fid, fid->fclass))
		return fid;

	/* Every libfabric object starts with its fid. */
	switch (fid->fclass) {
	case FI_CLASS_FABRIC:
		return (struct fid *) resil_fabric_of(fid)->lower;
	case FI_CLASS_DOMAIN:
		return (struct fid *) resil_domain_of(fid)->lower;
	case FI_CLASS_EP:
		return (struct fid *) resil_ep_of(fid)->lower;
	case FI_CLASS_PEP:
		return (struct fid *) ((struct resil_pep *) fid)->lower;
	case FI_CLASS_EQ:
		return (struct fid *) resil_eq_of(fid)->lower;
	case FI_CLASS_CQ:
		return (struct fid *) resil_cq_of(fid)->first.lower;
	case FI_CLASS_WAIT:
		return (struct fid *) ((struct resil_wait *) fid)->lower;
	default:
		return (struct fid *) ((struct resil_poll *) fid)->lower;
	}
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
