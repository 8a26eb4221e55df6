/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A wrapper is an object of ours in front of a backend's.  It starts with its
 * fid_ep or the like, and the pointer to what it wraps comes next.
 */
#ifndef RESIL_WRAPPER_H
#define RESIL_WRAPPER_H

#include "resil_info.h"

#define RESIL_ASSERT_WRAPPER(type, fid_type, member)    \
	_Static_assert(offsetof(struct type, member) == \
			       sizeof(struct fid_type), \
		       "a wrapper's layout")

bool resil_is_wrapper(const struct fid *fid, size_t fclass);
void resil_fid_init(struct fid *fid, size_t fclass, struct fi_ops *ops,
		    void *context);

/* Entries for any wrapper's fi_ops. */
int resil_forward_bind(struct fid *fid, struct fid *bfid, uint64_t flags);
int resil_forward_control(struct fid *fid, int command, void *arg);
int resil_forward_ops_open(struct fid *fid, const char *name, uint64_t flags,
			   void **ops, void *context);
int resil_forward_ops_set(struct fid *fid, const char *name, uint64_t flags,
			  void *ops, void *context);
int resil_forward_tostr(const struct fid *fid, char *buf, size_t len);

#define RESIL_WRAPPER_OPS(close_, bind_, control_, ops_open_)          \
	{                                                              \
		.size = sizeof(struct fi_ops), .close = (close_),      \
		.bind = (bind_), .control = (control_),                \
		.ops_open = (ops_open_), .tostr = resil_forward_tostr, \
		.ops_set = resil_forward_ops_set,                      \
	}

#endif
