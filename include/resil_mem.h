/* SPDX-License-Identifier: BSD-2-Clause */
/* Locked memory: the preflight, the budget, pins, and the pool of buffers. */
#ifndef RESIL_MEM_H
#define RESIL_MEM_H

#include <errno.h>

#include "resil_abi.h"
#include "resil_limits.h"

/*
 * Has verbs page on demand, where it can, if the limit is short.  Call early.
 */
void resil_preflight_ask_for_paging(void);

/*
 * Whether an RDM endpoint can run on the device at all.  May raise the limit.
 */
bool resil_preflight_allows(const char *device, bool by_rxm,
			    struct resil_finding *why_not);

struct resil_pin_plan {
	/* The limit is short, so queues are to be small. */
	bool is_short;
	/* Pins count against the budget.  With on-demand paging they do not. */
	bool has_budget;
	/* Not pinned yet, but spoken for until resil_preflight_release. */
	uint64_t promised;
};

/*
 * Decides for a new RDM domain, and says so if it will be slower or cannot be.
 */
int resil_preflight(const struct fi_info *info, bool by_rxm,
		    struct resil_pin_plan *plan);
void resil_preflight_release(const struct resil_pin_plan *plan);

/* NULL until a domain has needed one. */
const struct resil_budget *resil_budget(void);
void resil_budget_start(const struct resil_budget *budget);
uint64_t resil_budget_room(void);
/* The budget's refusal, as against the backend's. */
#define RESIL_ERR_NO_ROOM ENOBUFS
/* fi_mr_reg on resil's domain of connected endpoints: report no failure. */
#define RESIL_MR_QUIET (UINT64_C(1) << 63)

struct resil_pinner {
	struct fid_domain *domain;
	bool has_budget;
	_Atomic uint32_t last_key;
};

enum resil_pin_use {
	RESIL_PIN_PROGRAM,
	RESIL_PIN_POOL,
};

/* A registration that resil has made for itself. */
struct resil_pin {
	struct fid_mr *mr;
	/* What it has taken from the budget. */
	uint64_t charge;
};

int resil_pin(struct resil_pinner *pinner, enum resil_pin_use use,
	      const void *buf, size_t len, uint64_t access,
	      struct resil_pin *pin);
void resil_unpin(struct resil_pin *pin, enum resil_pin_use use);

struct resil_buffer {
	struct resil_buffer *next;
	void *bytes;
	void *desc;
};

/* Buffers of one size.  It only grows. */
struct resil_pool {
	/* NULL if the backend needs no registration. */
	struct resil_pinner *pinner;
	size_t stride;
	struct resil_buffer *free;
	size_t free_count;
	struct resil_pool_chunk *chunks;
};

/* Grows until that many are free.  Returns resil_pin's errors. */
int resil_pool_ensure(struct resil_pool *pool, size_t count);
void resil_pool_close(struct resil_pool *pool);

static inline struct resil_buffer *resil_pool_get(struct resil_pool *pool)
{
	struct resil_buffer *buffer = pool->free;

	pool->free = buffer->next;
	pool->free_count--;
	return buffer;
}

static inline void resil_pool_put(struct resil_pool *pool,
				  struct resil_buffer *buffer)
{
	buffer->next = pool->free;
	pool->free = buffer;
	pool->free_count++;
}

/* Copies to and from device memory, by the backend's RMA to this process. */
struct resil_copier;

/* The objects and the fi_info are the backend's own. */
int resil_copier_open(struct fid_fabric *fabric, struct resil_pinner *pinner,
		      struct fid_domain *domain, const struct fi_info *info,
		      struct resil_copier **copier);
void resil_copier_close(struct resil_copier *copier);
/* Returns when it is done.  "desc" is that of the device's memory. */
int resil_copier_run(struct resil_copier *copier, bool to_device, void *device,
		     void *desc, void *host, size_t len);

#endif
