/* SPDX-License-Identifier: BSD-2-Clause */
/* The matcher against two plain lists. */
#include "harness.h"
#include "resil_match.h"

#define SLOTS 600

static struct resil_matcher matcher;
static struct resil_posted receives[SLOTS];
static struct resil_unexpected arrivals[SLOTS];
/* When each came, or 0 if its slot is free. */
static long posted_at[SLOTS], arrived_at[SLOTS], now;
static char sources[4];

static int oldest(const long *times, bool (*fits)(int slot, int other),
		  int other)
{
	int best = -1, i;

	for (i = 0; i < SLOTS; i++) {
		if (times[i] && fits(i, other) &&
		    (best < 0 || times[i] < times[best]))
			best = i;
	}
	return best;
}

static bool takes(int receive, int message)
{
	return (receives[receive].tag | receives[receive].ignore) ==
		       (arrivals[message].tag | receives[receive].ignore) &&
	       (!receives[receive].source ||
		receives[receive].source == arrivals[message].source);
}

static bool is_taken_by(int message, int receive)
{
	return takes(receive, message);
}

static void post(int slot, uint64_t *seed, uint32_t tags)
{
	/* The last but one does not fit into the bits that the hash can leave
	 * out. */
	static const uint64_t masks[] = {
		0, 0, 0, 0, 1, 6, UINT64_C(0x1f) << 40, 0xf00, ~UINT64_C(0)};
	struct resil_posted *receive = &receives[slot];
	int expected;

	receive->source =
		next_random(seed) % 3 ? &sources[next_random(seed) % 4] : NULL;
	receive->tag = next_random(seed) % tags;
	receive->ignore = masks[next_random(seed) %
				RESIL_MIN(1 + now / 300, COUNT(masks))];
	expected = oldest(arrived_at, is_taken_by, slot);
	MUST(resil_match_find_message(&matcher, receive) ==
	     (expected < 0 ? NULL : &arrivals[expected]));
	if (expected < 0) {
		resil_match_post(&matcher, receive);
		posted_at[slot] = now;
	} else {
		resil_match_take(&matcher, &arrivals[expected]);
		arrived_at[expected] = 0;
	}
}

static void arrive(int slot, uint64_t *seed, uint32_t tags)
{
	struct resil_unexpected *message = &arrivals[slot];
	int expected;

	message->source = &sources[next_random(seed) % 4];
	message->tag = next_random(seed) % tags;
	expected = oldest(posted_at, takes, slot);
	MUST(resil_match_find_receive(&matcher, message->source,
				      message->tag) ==
	     (expected < 0 ? NULL : &receives[expected]));
	if (expected < 0) {
		resil_match_keep(&matcher, message);
		arrived_at[slot] = now;
	} else {
		resil_match_unpost(&matcher, &receives[expected]);
		posted_at[expected] = 0;
	}
}

TEST(each_gets_the_oldest_that_fits, .variants = 3)
{
	static const uint32_t tags[] = {3, 40, 4000};
	uint64_t seed = 1 + (uint64_t) _i;
	int slot;

	MUST(resil_matcher_open(&matcher));
	for (now = 1; now < 30000; now++) {
		slot = (int) (next_random(&seed) % SLOTS);
		/* In spells, so that each side grows long. */
		if (next_random(&seed) % 8 < (now / 700 % 2 ? 1 : 7)) {
			if (!posted_at[slot])
				post(slot, &seed, tags[_i]);
		} else if (!arrived_at[slot]) {
			arrive(slot, &seed, tags[_i]);
		}
	}
	resil_matcher_close(&matcher);
}

/* With the bits that Open MPI and MPICH ignore in every receive. */
TEST(exact_tags_are_not_searched_for)
{
	struct resil_list *head, *entry;
	int longest = 0, length, i;

	MUST(resil_matcher_open(&matcher));
	for (i = 0; i < SLOTS; i++) {
		receives[i] =
			(struct resil_posted){.source = &sources[i % 4],
					      .tag = (uint64_t) i / 4,
					      .ignore = UINT64_C(3) << 32};
		resil_match_post(&matcher, &receives[i]);
	}
	MUST(resil_list_is_empty(&matcher.wildcards));
	for (i = 0; i < SLOTS; i++) {
		head = resil_bucket(&matcher, &matcher.posted,
				    receives[i].source, receives[i].tag);
		length = 0;
		RESIL_LIST_FOREACH(head, entry)
			length++;
		longest = RESIL_MAX(longest, length);
	}
	ck_assert_int_le(longest, 6);
	resil_matcher_close(&matcher);
}
