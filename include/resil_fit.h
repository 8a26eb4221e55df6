/* SPDX-License-Identifier: BSD-2-Clause */
/* The locked-memory preflight, and the budget of a process that is short. */
#ifndef RESIL_FIT_H
#define RESIL_FIT_H

#include "resil_abi.h"
#include "resil_limits.h"

/* Has verbs page on demand, where it can, if the limit is short.  Call early.
 */
void resil_preflight_ask_for_paging(void);

/* Whether rxm can run on the device at all.  May raise the limit. */
bool resil_preflight_allows(const char *device, struct resil_finding *why_not);

struct resil_pin_plan {
	/* Work within the process's budget. */
	bool fit;
	/* There is a limit, so pinning may fail later. */
	bool limited;
	/* Not pinned yet, but spoken for until resil_preflight_release. */
	uint64_t promised;
};

/* Decides for a new rxm domain, and says so if it will be slower or cannot be.
 */
int resil_preflight(const struct fi_info *info, struct resil_pin_plan *plan);
/* Whether there is room to pin all that on a second device too. */
bool resil_preflight_another(const char *device, struct resil_pin_plan *plan);
void resil_preflight_release(const struct resil_pin_plan *plan);

/* Who pins decides how deep into the budget it may go. */
enum resil_pin_use {
	RESIL_PIN_WHOLE,
	RESIL_PIN_FOR_PEER,
	RESIL_PIN_LOCAL,
};

/* NULL until a domain has needed one. */
const struct resil_budget *resil_budget(void);
void resil_budget_start(const struct resil_budget *budget);
/* The bytes that pinning this range counts as. */
uint64_t resil_pin_size(const void *buf, size_t len);
bool resil_budget_take(enum resil_pin_use use, uint64_t bytes);
/* Takes as much as an endpoint's slots may have; 0 if that is too little. */
uint64_t resil_budget_take_slots(void);
void resil_budget_give(uint64_t bytes);

#endif
