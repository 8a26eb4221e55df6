/* SPDX-License-Identifier: BSD-2-Clause */
#include <endian.h>
#include <string.h>

#include "resil_resume.h"

void resil_ledger_remove(struct resil_ledger *ledger, struct resil_item *item)
{
	if (ledger->unposted == item)
		ledger->unposted = item->next;
	DL_DELETE(ledger->items, item);
}

bool resil_ledger_confirm(struct resil_ledger *ledger, uint64_t count)
{
	struct resil_item *item, *next;

	if (count < ledger->confirmed || count > ledger->posted)
		return false;

	for (item = ledger->items; ledger->confirmed < count; item = next) {
		next = item->next;
		if (item->kind != RESIL_ITEM_MESSAGE) {
			item->has_landed = item->kind == RESIL_ITEM_WRITE;
			continue;
		}
		ledger->confirmed++;
		DL_DELETE(ledger->items, item);
		ledger->finish(ledger, item);
	}
	return true;
}

/* The count is final, so all that it does not cover is to be posted again. */
static bool attach(struct resil_resume *resume, uint64_t count)
{
	struct resil_ledger *ledger = &resume->ledger;
	struct resil_item *item, *next;

	if (!resil_ledger_confirm(ledger, count))
		return false;
	DL_FOREACH_SAFE(ledger->items, item, next) {
		if (item->has_landed) {
			resil_ledger_remove(ledger, item);
			ledger->finish(ledger, item);
		}
	}
	ledger->unposted = ledger->items;
	ledger->posted = count;
	resume->phase = RESIL_ATTACHED;
	resume->is_known = true;
	return true;
}

void resil_greeting_to_wire(struct resil_greeting *greeting)
{
	greeting->epoch = htole64(greeting->epoch);
	greeting->received = htole64(greeting->received);
}

bool resil_greeting_from_wire(struct resil_greeting *greeting, size_t len)
{
	greeting->epoch = le64toh(greeting->epoch);
	greeting->received = le64toh(greeting->received);
	return len == sizeof(*greeting) && greeting->kind < RESIL_GREET_KINDS &&
	       greeting->path < RESIL_MAX_PATHS &&
	       greeting->data_len <= sizeof(greeting->data) &&
	       greeting->epoch <= INT64_MAX;
}

void resil_resume_call(struct resil_resume *resume,
		       const uint8_t random[2 * RESIL_TOKEN_SIZE])
{
	resume->is_caller = true;
	memcpy(resume->own_token, random, RESIL_TOKEN_SIZE);
	memcpy(resume->peers_token, random + RESIL_TOKEN_SIZE,
	       RESIL_TOKEN_SIZE);
}

void resil_resume_be_called(struct resil_resume *resume,
			    const struct resil_greeting *first)
{
	resume->is_known = true;
	memcpy(resume->own_token, first->shown, RESIL_TOKEN_SIZE);
	memcpy(resume->peers_token, first->given, RESIL_TOKEN_SIZE);
}

void resil_resume_detach(struct resil_resume *resume)
{
	resume->phase = RESIL_ADRIFT;
}

static void greet(const struct resil_resume *resume,
		  enum resil_greeting_kind kind,
		  struct resil_greeting *greeting)
{
	*greeting = (struct resil_greeting){
		.kind = (uint8_t) kind,
		.epoch = resume->epoch,
		.received = resume->ledger.received,
	};
	memcpy(greeting->shown, resume->peers_token, RESIL_TOKEN_SIZE);
}

void resil_resume_offer(struct resil_resume *resume,
			struct resil_greeting *offer)
{
	uint64_t highest = RESIL_MAX(resume->epoch, resume->peers_epoch);

	/* The caller's are odd, so of two offers that cross, one is higher. */
	resume->epoch = (highest | 1) + 1 + resume->is_caller;
	resume->phase = RESIL_OFFERED;
	greet(resume, resume->is_known ? RESIL_GREET_RESUME : RESIL_GREET_FIRST,
	      offer);
	if (!resume->is_known)
		memcpy(offer->given, resume->own_token, RESIL_TOKEN_SIZE);
}

enum resil_answer resil_resume_answered(struct resil_resume *resume,
					const struct resil_greeting *answer)
{
	resume->phase = RESIL_ADRIFT;
	if (memcmp(answer->shown, resume->own_token, RESIL_TOKEN_SIZE) != 0)
		return RESIL_ANSWER_STRANGER;

	if (answer->kind == RESIL_GREET_STALE) {
		resume->peers_epoch = answer->epoch;
		return RESIL_ANSWER_STALE;
	}
	if (answer->kind == RESIL_GREET_REJECTED && !resume->is_known)
		return RESIL_ANSWER_REJECTED;
	return answer->kind == RESIL_GREET_WELCOME &&
			       attach(resume, answer->received) ?
		       RESIL_ANSWER_WELCOME :
		       RESIL_ANSWER_BROKEN;
}

bool resil_resume_yields(struct resil_resume *resume,
			 const struct resil_greeting *offer,
			 struct resil_greeting *answer)
{
	if (offer->epoch <= resume->epoch) {
		greet(resume, RESIL_GREET_STALE, answer);
		return false;
	}
	resume->epoch = offer->epoch;
	return true;
}

bool resil_resume_take(struct resil_resume *resume,
		       const struct resil_greeting *offer,
		       struct resil_greeting *answer)
{
	greet(resume, RESIL_GREET_WELCOME, answer);
	return attach(resume, offer->received);
}
