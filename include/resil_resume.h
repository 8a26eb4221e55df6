/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The protocol by which a connection goes on over a new leg, which is one
 * connection of a backend.  Pure; docs/failover.md describes it.
 */
#ifndef RESIL_RESUME_H
#define RESIL_RESUME_H

#include <utlist.h>

#include "resil_path_name.h"

enum resil_item_kind {
	RESIL_ITEM_MESSAGE,
	RESIL_ITEM_WRITE,
	RESIL_ITEM_READ,
};

/* Something that may have to be posted again. */
struct resil_item {
	struct resil_item *prev, *next;
	enum resil_item_kind kind;
	/* A write after which a message is known to have arrived. */
	bool has_landed;
};

struct resil_ledger {
	/* In the order of posting. */
	struct resil_item *items;
	/* The first that the present leg has not been given. */
	struct resil_item *unposted;
	/* Counts of messages: given to a leg, known to be there, and got. */
	uint64_t posted, confirmed, received;
	/* Called with an item that has been taken out because it is done. */
	void (*finish)(struct resil_ledger *ledger, struct resil_item *item);
};

static inline void resil_ledger_add(struct resil_ledger *ledger,
				    struct resil_item *item)
{
	item->has_landed = false;
	DL_APPEND(ledger->items, item);
	if (!ledger->unposted)
		ledger->unposted = item;
}

static inline void resil_ledger_note_posted(struct resil_ledger *ledger)
{
	ledger->posted += ledger->unposted->kind == RESIL_ITEM_MESSAGE;
	ledger->unposted = ledger->unposted->next;
}

/* For a read or write that has completed, and for giving up. */
void resil_ledger_remove(struct resil_ledger *ledger, struct resil_item *item);
/* The peer has that many messages.  False if it cannot have. */
bool resil_ledger_confirm(struct resil_ledger *ledger, uint64_t count);

#define RESIL_TOKEN_SIZE	 16
#define RESIL_GREETING_DATA_SIZE 64

enum resil_greeting_kind {
	/* From the end that made the leg. */
	RESIL_GREET_FIRST,
	RESIL_GREET_RESUME,
	/* The answers. */
	RESIL_GREET_WELCOME,
	/* The application has said no. */
	RESIL_GREET_REJECTED,
	/* There is a newer leg. */
	RESIL_GREET_STALE,
	RESIL_GREET_UNKNOWN,
	RESIL_GREET_KINDS,
};

/*
 * The first message each way on a leg.  Numbers are little-endian on the wire.
 */
struct resil_greeting {
	uint8_t kind;
	/* The sender's own number for the path. */
	uint8_t path;
	/* The old leg worked, and this one is on a better path. */
	uint8_t is_return;
	uint8_t data_len;
	/* Tells the sender from an earlier process at its address. */
	uint8_t instance[4];
	uint64_t epoch;
	uint64_t received;
	/*
	 * The addressee's token; and, only in the first greeting, the sender's.
	 */
	uint8_t shown[RESIL_TOKEN_SIZE];
	uint8_t given[RESIL_TOKEN_SIZE];
	uint8_t sender[RESIL_PATH_NAME_SIZE];
	/* Zero if the sender knows only one plain address. */
	uint8_t addressee[RESIL_PATH_NAME_SIZE];
	/* The application's connect, accept or reject data. */
	uint8_t data[RESIL_GREETING_DATA_SIZE];
};

void resil_greeting_to_wire(struct resil_greeting *greeting);
/* False if it is none. */
bool resil_greeting_from_wire(struct resil_greeting *greeting, size_t len);

enum resil_phase {
	/* No leg can deliver anything, so the counts stand still. */
	RESIL_ADRIFT,
	RESIL_OFFERED,
	RESIL_ATTACHED,
};

struct resil_resume {
	struct resil_ledger ledger;
	enum resil_phase phase;
	bool is_caller;
	/* The peer has had the tokens. */
	bool is_known;
	/* Of our latest leg, and the highest that the peer has told of. */
	uint64_t epoch, peers_epoch;
	uint8_t own_token[RESIL_TOKEN_SIZE];
	uint8_t peers_token[RESIL_TOKEN_SIZE];
};

enum resil_answer {
	RESIL_ANSWER_WELCOME,
	RESIL_ANSWER_REJECTED,
	RESIL_ANSWER_STALE,
	/* Whoever is there is not the peer. */
	RESIL_ANSWER_STRANGER,
	/* The peer claims what cannot be. */
	RESIL_ANSWER_BROKEN,
};

/* These two start from a zeroed struct. */
void resil_resume_call(struct resil_resume *resume,
		       const uint8_t random[2 * RESIL_TOKEN_SIZE]);
void resil_resume_be_called(struct resil_resume *resume,
			    const struct resil_greeting *first);

/* The leg is closed, and all that it had delivered is counted. */
void resil_resume_detach(struct resil_resume *resume);
/* While adrift: fills in the protocol's part of the greeting for a new leg. */
void resil_resume_offer(struct resil_resume *resume,
			struct resil_greeting *offer);
/* Adrift again, unless it returns RESIL_ANSWER_WELCOME. */
enum resil_answer resil_resume_answered(struct resil_resume *resume,
					const struct resil_greeting *answer);

/* Whether the peer's offer is to replace any leg of ours; else fills in the
 * answer. */
bool resil_resume_yields(struct resil_resume *resume,
			 const struct resil_greeting *offer,
			 struct resil_greeting *answer);
/* While adrift, after yielding.  False if the offer claims what cannot be. */
bool resil_resume_take(struct resil_resume *resume,
		       const struct resil_greeting *offer,
		       struct resil_greeting *answer);

/*
 * The completion data of later messages.  One without any is RESIL_FRAME_DATA.
 */
enum resil_frame {
	RESIL_FRAME_DATA,
	/* The completion data of the write before it. */
	RESIL_FRAME_WROTE,
	RESIL_FRAME_GOODBYE,
	/* Not counted.  Its number is 1 if the sender is attached. */
	RESIL_FRAME_COUNT,
};

#define RESIL_FRAME_URGENT (1U << 29)
#define RESIL_FRAME_NUMBER 0x1fffU
/* Far below what the frame's count can tell apart. */
#define RESIL_WINDOW 96

static inline uint32_t resil_frame_pack(enum resil_frame frame, uint64_t number,
					uint64_t received)
{
	return (uint32_t) frame << 30 |
	       (uint32_t) (number & RESIL_FRAME_NUMBER) << 16 |
	       (uint16_t) received;
}

static inline enum resil_frame resil_frame_kind(uint32_t packed)
{
	return (enum resil_frame)(packed >> 30);
}

static inline bool resil_frame_has_number(uint32_t packed, uint64_t number)
{
	return !((packed >> 16 ^ number) & RESIL_FRAME_NUMBER);
}

/* Takes a frame's count, and counts the frame.  False if it is out of turn. */
static inline bool resil_ledger_arrived(struct resil_ledger *ledger,
					uint32_t packed)
{
	uint16_t more = (uint16_t) (packed - ledger->confirmed);
	bool is_counted = resil_frame_kind(packed) != RESIL_FRAME_COUNT;

	if ((is_counted && !resil_frame_has_number(packed, ledger->received)) ||
	    (more && !resil_ledger_confirm(ledger, ledger->confirmed + more)))
		return false;
	ledger->received += is_counted;
	return true;
}

#endif
