/* SPDX-License-Identifier: BSD-2-Clause */
/* The account of pinned memory.  One for the process, as the limit is. */
#include <stdatomic.h>
#include <unistd.h>

#include "resil_fit.h"

static struct resil_budget plan;
static atomic_bool started;
static _Atomic uint64_t used;

const struct resil_budget *resil_budget(void)
{
	return started ? &plan : NULL;
}

void resil_budget_start(const struct resil_budget *budget)
{
	plan = *budget;
	started = true;
}

uint64_t resil_pin_size(const void *buf, size_t len)
{
	uint64_t page = (uint64_t) getpagesize();

	return ((uintptr_t) buf % page + len + page - 1) / page * page;
}

/*
 * A piece pinned for a peer stays until that peer gets round to it; a local one
 * only until the adapter is done.  So the last piece is for local use, and then
 * no two ranks can wait for each other.
 */
bool resil_budget_take(enum resil_pin_use use, uint64_t bytes)
{
	static const uint64_t pieces_left[] = {
		[RESIL_PIN_WHOLE] = 3,
		[RESIL_PIN_FOR_PEER] = 1,
		[RESIL_PIN_LOCAL] = 0,
	};
	uint64_t ceiling = plan.total - pieces_left[use] * plan.piece;
	uint64_t before = used;

	do {
		if (bytes > ceiling || before > ceiling - bytes)
			return false;
	} while (!atomic_compare_exchange_weak(&used, &before, before + bytes));
	return true;
}

uint64_t resil_budget_take_slots(void)
{
	uint64_t bytes = plan.slots;

	while (bytes >= RESIL_FEWEST_SLOTS * plan.slot_size) {
		if (resil_budget_take(RESIL_PIN_WHOLE,
				      resil_pin_size(NULL, bytes)))
			return resil_pin_size(NULL, bytes);
		bytes /= 2;
	}
	return 0;
}

void resil_budget_give(uint64_t bytes)
{
	used -= bytes;
}
