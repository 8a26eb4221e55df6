/* SPDX-License-Identifier: BSD-2-Clause */
/* The stall warning's timing, and its search for circles in seeded graphs. */
#include "harness.h"
#include "resil_stall.h"

#define LIMIT	  (600 * RESIL_SEC)
#define TICK	  (RESIL_SEC / 2)
#define PROCESSES 200

/* How long it takes to the next step that is not a wait; 0 if for ever. */
static uint64_t until_step(struct resil_stall *stall,
			   enum resil_stall_step expected)
{
	enum resil_stall_step step;
	uint64_t time;

	for (time = TICK; time < 5 * LIMIT; time += TICK) {
		step = resil_stall_step(stall, 1, TICK, LIMIT);
		if (step != RESIL_STALL_WAIT) {
			MUST_BE(step, expected);
			return time;
		}
	}
	return 0;
}

TEST(peer_that_answers_is_asked_again_and_one_that_does_not_is_named_once)
{
	struct resil_stall stall = {0};

	MUST_BE(until_step(&stall, RESIL_STALL_ASK), LIMIT);
	MUST_BE(resil_stall_step(&stall, 1, TICK, LIMIT), RESIL_STALL_WAIT);
	resil_stall_answer(&stall, false);
	MUST_BE(until_step(&stall, RESIL_STALL_ASK), LIMIT / 5);
	MUST_BE(until_step(&stall, RESIL_STALL_WARN), LIMIT / 5);
	stall.has_warned = true;
	MUST_BE(until_step(&stall, RESIL_STALL_WAIT), 0);

	MUST_BE(resil_stall_step(&stall, 2, TICK, LIMIT), RESIL_STALL_WAIT);
	MUST_BE(until_step(&stall, RESIL_STALL_ASK), LIMIT);
}

static int next[PROCESSES];
static uint64_t instances[PROCESSES];

/* 0 unless it comes back. */
static uint32_t send_trace(int origin, long *packets)
{
	struct resil_trace trace = {instances[origin]};
	enum resil_trace_step step;
	char rank[12] = "";
	int at = origin;

	while ((step = resil_trace_step(&trace, instances[at], rank)) ==
	       RESIL_TRACE_PASS_ON) {
		at = next[at];
		++*packets;
		MUST(trace.hops <= 4 * PROCESSES);
	}
	return step == RESIL_TRACE_IS_CIRCLE ? trace.hops : 0;
}

/* The length of its circle if it has the highest instance there; else 0. */
static uint32_t leads_circle(int origin)
{
	uint32_t length = 1;
	int at;

	for (at = next[origin]; at != origin; at = next[at]) {
		if (length++ > PROCESSES || instances[at] > instances[origin])
			return 0;
	}
	return length;
}

TEST(one_process_of_each_circle_finds_it)
{
	uint64_t seed = 1;
	long packets = 0;
	int round, i;

	for (round = 0; round < 200; round++) {
		for (i = 0; i < PROCESSES; i++) {
			instances[i] = (uint64_t) next_random(&seed) << 32 |
				       (uint64_t) i;
			next[i] =
				round % 10 ?
					(int) (next_random(&seed) % PROCESSES) :
					(i + 1) % PROCESSES;
		}
		for (i = 0; i < PROCESSES; i++)
			MUST_BE(send_trace(i, &packets), leads_circle(i));
	}
	ck_assert_int_lt(packets, 10L * round * PROCESSES);
}
