/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A tap gives another provider's object a copy of its fi_ops, so that resil
 * sees its control calls.  Unlike a wrapper it keeps the object's identity
 * and adds nothing to its data path.
 */
#ifndef RESIL_TAP_H
#define RESIL_TAP_H

#include <stdatomic.h>
#include <string.h>

#include "resil_abi.h"

/*
 * Tables grow between releases, and some of the newer calls do not check a
 * table's size.  So each of ours has room for more entries than we know of.
 */
#define RESIL_NEWER_CALLS 16

typedef int resil_newer_call(void);

#define RESIL_TABLE(type)                                   \
	struct {                                            \
		struct type known;                          \
		resil_newer_call *newer[RESIL_NEWER_CALLS]; \
	}

int resil_no_such_call(void);

#define RESIL_FOUR(x) x, x, x, x
/* Initialises the "newer" of a table that copies none. */
#define RESIL_NO_NEWER_CALLS                            \
	{                                               \
		RESIL_FOUR(resil_no_such_call),         \
			RESIL_FOUR(resil_no_such_call), \
			RESIL_FOUR(resil_no_such_call), \
			RESIL_FOUR(resil_no_such_call)  \
	}

/* Fills a RESIL_TABLE from another provider's, which starts with its size. */
#define RESIL_COPY_OPS(to, from)                                           \
	do {                                                               \
		memcpy(to, from, RESIL_MIN((from)->size, sizeof(*(to))));  \
		(to)->known.size = RESIL_MIN((from)->size, sizeof(*(to))); \
	} while (0)

/* Lives at the start of a malloc'ed block, which a successful close frees. */
struct resil_tap {
	RESIL_TABLE(fi_ops) ops;
	struct fi_ops *lower;
	atomic_uint reopenings;
};

void resil_tap_install(struct resil_tap *tap, struct fid *fid);
/* For objects that need no more than to be bound to the msg layer's objects. */
int resil_tap_or_close(struct fid *fid);

/*
 * psm2 and psm3 give the same fabric or domain to each who opens one.  This
 * counts such an opening, if the object's tap has that "close" already.
 */
bool resil_tap_reopen(struct fid *fid, int (*close)(struct fid *fid));
/* Takes one back, and closes for it; false if there was none. */
bool resil_tap_close_shared(struct fid *fid, int *ret);

/* The tap's own entries, for those who put theirs in front. */
int resil_tap_close(struct fid *fid);
int resil_tap_bind(struct fid *fid, struct fid *bfid, uint64_t flags);

static inline void *resil_tap_of(const struct fid *fid)
{
	return resil_container(fid->ops, struct resil_tap, ops);
}

#endif
