/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "resil_info.h"
#include "resil_report.h"
#include "resil_tap.h"

int resil_no_such_call(void)
{
	return -FI_ENOSYS;
}

int resil_tap_close(struct fid *fid)
{
	struct resil_tap *tap = resil_tap_of(fid);
	int ret = tap->lower->close(fid);

	if (!ret)
		free(tap);
	return ret;
}

bool resil_tap_reopen(struct fid *fid, int (*close)(struct fid *fid))
{
	if (fid->ops->close != close)
		return false;
	((struct resil_tap *) resil_tap_of(fid))->reopenings++;
	return true;
}

bool resil_tap_close_shared(struct fid *fid, int *ret)
{
	struct resil_tap *tap = resil_tap_of(fid);
	unsigned int count = tap->reopenings;

	do {
		if (!count)
			return false;
	} while (!atomic_compare_exchange_weak(&tap->reopenings, &count,
					       count - 1));
	*ret = tap->lower->close(fid);
	if (*ret)
		tap->reopenings++;
	return true;
}

int resil_tap_bind(struct fid *fid, struct fid *bfid, uint64_t flags)
{
	struct resil_tap *tap = resil_tap_of(fid);

	if (!tap->lower->bind)
		return -FI_ENOSYS;
	return tap->lower->bind(fid, resil_lower_fid(bfid), flags);
}

static int tap_ops_open(struct fid *fid, const char *name, uint64_t flags,
			void **ops, void *context)
{
	struct resil_tap *tap = resil_tap_of(fid);

	if (resil_ext_ops_open(name, ops))
		return 0;
	if (!tap->lower->ops_open)
		return -FI_ENOSYS;
	return tap->lower->ops_open(fid, name, flags, ops, context);
}

void resil_tap_install(struct resil_tap *tap, struct fid *fid)
{
	tap->lower = fid->ops;
	RESIL_COPY_OPS(&tap->ops, tap->lower);
	tap->ops.known.close = resil_tap_close;
	tap->ops.known.bind = resil_tap_bind;
	tap->ops.known.ops_open = tap_ops_open;
	fid->ops = &tap->ops.known;
}

int resil_tap_or_close(struct fid *fid)
{
	struct resil_tap *tap = calloc(1, sizeof(*tap));

	if (!tap) {
		(void) fi_close(fid);
		return -FI_ENOMEM;
	}
	resil_tap_install(tap, fid);
	return 0;
}
