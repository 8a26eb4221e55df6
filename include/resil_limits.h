/* SPDX-License-Identifier: BSD-2-Clause */
/* This process's resource limits: reading, raising and explaining them. */
#ifndef RESIL_LIMITS_H
#define RESIL_LIMITS_H

#include "resil_memlock.h"
#include "resil_report.h"

/* Unlimited for a process that the kernel exempts. */
struct resil_limit resil_memlock_limit(void);
uint64_t resil_pinned(void);
uint64_t resil_locked(void);
/* The bytes that pinning this range counts as. */
uint64_t resil_pin_size(const void *buf, size_t len);
/* Up to the hard limit, if that is allowed and helps. */
bool resil_memlock_raise(void);
/* Adds the limit and what is pinned to the finding's text, and the fix. */
void resil_memlock_explain(struct resil_finding *finding);
/* The same, after the least that would do. */
void resil_memlock_explain_low(struct resil_finding *finding, uint64_t least);
/* Who seems to have set this process's limits. */
void resil_limits_source(struct resil_text *text);
/* What is neither pinned nor promised.  Raises the limit if that is short. */
uint64_t resil_memlock_left(uint64_t promised, uint64_t wanted);
/*
 * For a call that returned "ret".  If descriptors have run out, raises the
 * limit and returns true, to try again; or else reports that.
 */
bool resil_files_raised(int ret);
/* Before a call whose failure would be for good. */
void resil_files_ensure(void);

#endif
