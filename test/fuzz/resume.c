/* SPDX-License-Identifier: BSD-2-Clause */
/* Failover's greetings and frames, from a peer that may say anything. */
#include "fuzz.h"
#include "resil_resume.h"

#define MOST_ITEMS 64

static struct resil_resume resume;
static struct resil_item items[MOST_ITEMS];
static bool is_finished[MOST_ITEMS], was_posted[MOST_ITEMS];
static size_t item_count, finished_messages;

/* Whatever the peer claims, nothing ends twice or before it was sent. */
static void finish(struct resil_ledger *ledger, struct resil_item *item)
{
	assert(was_posted[item - items] && !is_finished[item - items]);
	assert(item->kind != RESIL_ITEM_READ);
	is_finished[item - items] = true;
	finished_messages += item->kind == RESIL_ITEM_MESSAGE;
}

static void add(struct resil_span *input)
{
	if (item_count == MOST_ITEMS)
		return;
	items[item_count].kind = next_byte(input) % (RESIL_ITEM_READ + 1);
	resil_ledger_add(&resume.ledger, &items[item_count++]);
}

static void post(void)
{
	if (resume.phase != RESIL_ATTACHED || !resume.ledger.unposted)
		return;
	was_posted[resume.ledger.unposted - items] = true;
	resil_ledger_note_posted(&resume.ledger);
}

static void take_frame(struct resil_span *input)
{
	struct resil_ledger *ledger = &resume.ledger, before = *ledger;
	uint32_t frame = resil_frame_pack(RESIL_FRAME_DATA, ledger->received,
					  ledger->confirmed);

	disturb(input, &frame, sizeof(frame));
	if (resume.phase != RESIL_ATTACHED)
		return;
	if (resil_ledger_arrived(ledger, frame)) {
		assert((uint16_t) ledger->confirmed == (uint16_t) frame);
		return;
	}
	assert(ledger->received == before.received &&
	       ledger->confirmed == before.confirmed);
}

static bool read_greeting(struct resil_span *input,
			  enum resil_greeting_kind kind,
			  struct resil_greeting *greeting)
{
	struct resil_greeting wire = {.kind = kind,
				      .epoch = resume.epoch,
				      .received = resume.ledger.confirmed},
			      again;

	memcpy(wire.shown, resume.own_token, RESIL_TOKEN_SIZE);
	resil_greeting_to_wire(&wire);
	disturb(input, &wire, offsetof(struct resil_greeting, shown) + 1);
	*greeting = wire;
	if (!resil_greeting_from_wire(greeting,
				      sizeof(wire) - next_byte(input) / 128))
		return false;

	assert(greeting->data_len <= sizeof(greeting->data) &&
	       greeting->path < RESIL_MAX_PATHS);
	again = *greeting;
	resil_greeting_to_wire(&again);
	assert(!memcmp(&again, &wire, sizeof(wire)));
	return true;
}

static void call(struct resil_span *input)
{
	struct resil_greeting offer, answer;
	uint64_t epoch = resume.epoch;

	resil_resume_detach(&resume);
	resil_resume_offer(&resume, &offer);
	assert(offer.epoch > epoch && offer.epoch % 2 == resume.is_caller);
	if (!read_greeting(input, RESIL_GREET_WELCOME, &answer))
		return;
	if (resil_resume_answered(&resume, &answer) != RESIL_ANSWER_WELCOME) {
		assert(resume.phase == RESIL_ADRIFT);
		return;
	}
	assert(!memcmp(answer.shown, resume.own_token, RESIL_TOKEN_SIZE));
	assert(resume.ledger.posted == answer.received);
}

static void be_called(struct resil_span *input)
{
	struct resil_greeting offer, answer;
	uint64_t epoch = resume.epoch;

	if (!read_greeting(input, RESIL_GREET_RESUME, &offer) ||
	    !resil_resume_yields(&resume, &offer, &answer))
		return;
	assert(resume.epoch > epoch);
	resil_resume_detach(&resume);
	if (resil_resume_take(&resume, &offer, &answer))
		assert(resume.ledger.posted == offer.received);
}

static void check_ledger(void)
{
	const struct resil_item *item;
	size_t accounted = 0, i;

	DL_COUNT(resume.ledger.items, item, accounted);
	for (i = 0; i < item_count; i++)
		accounted += is_finished[i];
	assert(accounted == item_count);
	assert(resume.ledger.confirmed == finished_messages &&
	       resume.ledger.confirmed <= resume.ledger.posted);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint8_t tokens[2 * RESIL_TOKEN_SIZE] = {1};
	struct resil_span input = span_of(data, size);

	resume = (struct resil_resume){.ledger.finish = finish};
	item_count = finished_messages = 0;
	memset(is_finished, 0, sizeof(is_finished));
	memset(was_posted, 0, sizeof(was_posted));
	if (next_byte(&input) % 2)
		resil_resume_be_called(&resume, &(struct resil_greeting){0});
	else
		resil_resume_call(&resume, tokens);

	while (input.len) {
		switch (next_byte(&input) % 5) {
		case 0:
			call(&input);
			break;
		case 1:
			be_called(&input);
			break;
		case 2:
			add(&input);
			break;
		case 3:
			post();
			break;
		default:
			take_frame(&input);
		}
		check_ledger();
	}
	return 0;
}
