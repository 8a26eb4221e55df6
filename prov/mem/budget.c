/* SPDX-License-Identifier: BSD-2-Clause */
/* Pins, and their account.  One budget for the process, as the limit is. */
#include <stdatomic.h>

#include "resil_mem.h"

/* Programs leave keys with this bit to the provider. */
#define OWN_KEY	  (UINT64_C(1) << 31)
#define KEY_TRIES 1024

static struct resil_budget plan;
static atomic_bool started;
static _Atomic uint64_t used, used_by_program;

const struct resil_budget *resil_budget(void)
{
	return started ? &plan : NULL;
}

void resil_budget_start(const struct resil_budget *budget)
{
	plan = *budget;
	started = true;
}

uint64_t resil_budget_room(void)
{
	return plan.total - used;
}

static bool add_within(_Atomic uint64_t *sum, uint64_t bytes, uint64_t ceiling)
{
	uint64_t before = *sum;

	do {
		if (bytes > ceiling || before > ceiling - bytes)
			return false;
	} while (!atomic_compare_exchange_weak(sum, &before, before + bytes));
	return true;
}

static bool take(enum resil_pin_use use, uint64_t bytes)
{
	if (!add_within(&used, bytes, plan.total))
		return false;
	if (use == RESIL_PIN_POOL ||
	    add_within(&used_by_program, bytes, plan.whole))
		return true;
	used -= bytes;
	return false;
}

static void give(enum resil_pin_use use, uint64_t bytes)
{
	used -= bytes;
	if (use == RESIL_PIN_PROGRAM)
		used_by_program -= bytes;
}

int resil_pin(struct resil_pinner *pinner, enum resil_pin_use use,
	      const void *buf, size_t len, uint64_t access,
	      struct resil_pin *pin)
{
	uint64_t charge = pinner->has_budget ? resil_pin_size(buf, len) : 0;
	/* The cache would keep pages pinned behind the budget's back. */
	uint64_t flags = pinner->has_budget || use == RESIL_PIN_POOL ?
				 RESIL_MR_NOCACHE :
				 0;
	int tries = KEY_TRIES, ret;
	struct fid_mr *mr;

	if (charge && !take(use, charge))
		return -RESIL_ERR_NO_ROOM;
	do {
		ret = fi_mr_reg(pinner->domain, buf, len, access, 0,
				++pinner->last_key | OWN_KEY,
				flags | RESIL_MR_QUIET, &mr, NULL);
	} while (ret == -FI_ENOKEY && --tries);

	if (!ret)
		*pin = (struct resil_pin){mr, charge};
	else if (charge)
		give(use, charge);
	return ret;
}

void resil_unpin(struct resil_pin *pin, enum resil_pin_use use)
{
	if (pin->mr)
		(void) fi_close(&pin->mr->fid);
	if (pin->charge)
		give(use, pin->charge);
	*pin = (struct resil_pin){0};
}
