/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Usage: with-rails tcp|verbs|mixed pause
 *
 * The longest wait for a message of a busy stream whose rail fails.
 */
#include <stdio.h>

#include "rails.h"

#define ROUNDS 5
/* Past the stream's 5 MiB read, which holds Soft-RoCE up for seconds. */
#define SETTLING_STEPS 90

static const char *const faults[] = {"down 0", "drop 0"};

/* A new stream each time, since one shuns a rail that has failed it before. */
static void measure(struct peer parent, int kind)
{
	struct stream stream;

	rails_start(&stream);
	while (stream.rma_steps < SETTLING_STEPS)
		stream_step(&stream);
	await_traffic_on(&stream, 0);
	stream.pause = 0;
	fault(&stream, faults[kind]);
	await_traffic_on(&stream, 1);
	tell(parent, (uint64_t) (stream.pause * 1e3));
	rails_finish(&stream);
}

int main(void)
{
	double pauses[ROUNDS], typical;
	struct peer child;
	int i, round;

	setenv("FI_RESIL_LOG", "error", 1);
	for (i = 0; i < COUNT(faults); i++) {
		for (round = 0; round < ROUNDS; round++) {
			child = peer_start(measure, i);
			pauses[round] = (double) hear(child) / 1e3;
			peer_join(child);
		}
		typical = median(pauses, ROUNDS);
		printf("%s, %.4s: median %.2f s, from %.2f to %.2f\n",
		       getenv("TEST_RAILS"), faults[i], typical, pauses[0],
		       pauses[ROUNDS - 1]);
		OK(fflush(stdout));
	}
	return 0;
}
