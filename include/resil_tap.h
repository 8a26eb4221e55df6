/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A tap gives another provider's object a copy of its fi_ops, so that resil
 * sees its control calls.  Unlike a wrapper it keeps the object's identity
 * and adds nothing to its data path.
 */
#ifndef RESIL_TAP_H
#define RESIL_TAP_H

#include <string.h>

#include "resil_abi.h"

/* Lives at the start of a malloc'ed block, which a successful close frees. */
struct resil_tap {
	struct fi_ops ops;
	struct fi_ops *lower;
};

void resil_tap_install(struct resil_tap *tap, struct fid *fid);
/* For objects that need no more than to be bound to the link's objects. */
int resil_tap_or_close(struct fid *fid);

/* The tap's own entries, for those who put theirs in front. */
int resil_tap_close(struct fid *fid);
int resil_tap_bind(struct fid *fid, struct fid *bfid, uint64_t flags);

static inline void *resil_tap_of(const struct fid *fid)
{
	return resil_container(fid->ops, struct resil_tap, ops);
}

/* Tables grow between releases; each starts with its own size. */
#define RESIL_COPY_OPS(to, from)                                          \
	do {                                                              \
		memcpy(to, from, RESIL_MIN((from)->size, sizeof(*(to)))); \
		(to)->size = RESIL_MIN((from)->size, sizeof(*(to)));      \
	} while (0)

#endif
