/* SPDX-License-Identifier: BSD-2-Clause */
/* Completion queues and counters. */
#ifndef RDM_CQ_H
#define RDM_CQ_H

#include "waiter.h"

struct rdm_cq {
	struct fid_cq cq;
	/* Operations that have ended, errors among them, oldest first. */
	struct resil_list ended;
	size_t entry_size;
	struct rdm_waiter waiter;
	atomic_bool is_signaled;
};

struct rdm_cntr {
	struct fid_cntr cntr;
	uint64_t value, errors;
	/* As fi_trywait or fi_poll last saw them. */
	uint64_t seen_value, seen_errors;
	struct rdm_waiter waiter;
};

/* NULL if it is not one of ours. */
struct rdm_cq *rdm_cq_of(struct fid *fid);
struct rdm_cntr *rdm_cntr_of(struct fid *fid);

static inline void rdm_cntr_count(struct rdm_cntr *cntr, bool is_error)
{
	if (!cntr)
		return;
	++*(is_error ? &cntr->errors : &cntr->value);
	rdm_waiter_wake(&cntr->waiter);
}

#endif
