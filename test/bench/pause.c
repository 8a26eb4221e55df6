/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Usage: with-rails tcp|verbs|mixed pause
 *
 * The longest wait for a message of a busy stream whose rail fails.
 */
#include <stdio.h>

#include "rails.h"

#define ROUNDS 5

static double pause_at(struct stream *stream, const char *arguments)
{
	double pause;

	await_traffic_on(stream, 0);
	stream->pause = 0;
	fault(stream, arguments);
	await_traffic_on(stream, 1);
	pause = stream->pause;
	fault(stream, "mend 0");
	return pause;
}

int main(void)
{
	static const char *const faults[] = {"down 0", "drop 0"};
	double pauses[ROUNDS], typical;
	struct stream stream;
	int i, round;

	setenv("FI_RESIL_LOG", "error", 1);
	rails_start(&stream);
	for (i = 0; i < COUNT(faults); i++) {
		for (round = 0; round < ROUNDS; round++)
			pauses[round] = pause_at(&stream, faults[i]);
		typical = median(pauses, ROUNDS);
		printf("%s, %.4s: median %.2f s, from %.2f to %.2f\n",
		       getenv("TEST_RAILS"), faults[i], typical, pauses[0],
		       pauses[ROUNDS - 1]);
	}
	rails_finish(&stream);
	return 0;
}
