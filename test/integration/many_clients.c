/* SPDX-License-Identifier: BSD-2-Clause */
/* 1,000 clients that start before their server.  TEST_PROCESSES says in how
 * many. */
#include <stdio.h>

#include "crowd.h"

TEST_FILE(.on = "tcp", .tags = "long", .timeout = 300)

#define CLIENTS 1000

static uint16_t port;

static void call_and_wait(struct peer test, int count)
{
	struct crowd crowd;

	crowd_call(&crowd, port, count);
	tell(test, 0);
	MUST(crowd_await(&crowd, 4 * PATIENCE));
	tell(test, node_counters(&crowd.node).connect_attempts);
	(void) hear(test);
}

/* The most that came within a tenth of the longest wait. */
static int densest(const double *times)
{
	int first = 0, last, most = 0;

	for (last = 0; last < CLIENTS; last++) {
		while (times[last] - times[first] > 0.1)
			first++;
		if (last - first + 1 > most)
			most = last - first + 1;
	}
	return most;
}

TEST(all_connect_and_their_attempts_are_spread_out)
{
	int count = (int) number_from("TEST_PROCESSES", 20), i;
	static struct peer clients[CLIENTS];
	static double times[CLIENTS];
	uint64_t attempts = 0;
	struct crowd server;
	double began = seconds();

	use_resil();
	setenv("FI_RESIL_CONNECT_TIMEOUT", "5m", 1);
	port = unused_port();
	for (i = 0; i < count; i++)
		clients[i] = peer_start(call_and_wait, CLIENTS / count);
	for (i = 0; i < count; i++)
		(void) hear(clients[i]);
	/* Until the waits have grown to their longest. */
	nap(3);

	crowd_serve(&server, port, CLIENTS, times);
	for (i = 0; i < count; i++)
		attempts += hear(clients[i]);
	printf("# %lu attempts in %.1f s; the requests took %.2f s, at most %d "
	       "in 100 ms\n",
	       attempts, seconds() - began, times[CLIENTS - 1] - times[0],
	       densest(times));
	ck_assert_int_lt(densest(times), CLIENTS / 2);
	/* Eight as the wait doubles, and then at most two a second. */
	MUST((double) attempts < CLIENTS * (8 + 2 * (seconds() - began)));

	for (i = 0; i < count; i++) {
		tell(clients[i], 0);
		peer_join(clients[i]);
	}
	crowd_close(&server);
}
