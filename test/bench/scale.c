/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What each endpoint costs, from 100 to 1,000 of them in one process: to open
 * and call, to wait for a server that is not there, and to wait once connected.
 */
#include <stdio.h>
#include <time.h>

#include "crowd.h"

#define WAIT 5.0

static uint16_t port;

static double cpu_seconds(void)
{
	return (double) clock() / CLOCKS_PER_SEC;
}

static void serve_when_told(struct peer clients, int count)
{
	struct crowd server;

	(void) hear(clients);
	crowd_serve(&server, port, count, NULL);
	(void) hear(clients);
}

static void measure(struct peer parent, int count)
{
	struct peer server = peer_start(serve_when_told, count);
	double cpu, calling, retrying;
	struct crowd clients;
	struct cm_event event;
	size_t heap;

	/* What does not depend on the number. */
	crowd_call(&clients, port, 1);
	crowd_close(&clients);
	heap = usage_now().heap;
	cpu = cpu_seconds();
	crowd_call(&clients, port, 1);
	calling = cpu_seconds() - cpu;
	heap = usage_now().heap - heap;
	crowd_close(&clients);

	heap += usage_now().heap;
	cpu = cpu_seconds();
	crowd_call(&clients, port, count);
	calling = cpu_seconds() - cpu - calling;
	MUST(!crowd_await(&clients, 3));
	cpu = cpu_seconds();
	MUST(!crowd_await(&clients, WAIT));
	retrying = cpu_seconds() - cpu;

	tell(server, 0);
	MUST(crowd_await(&clients, PATIENCE));
	while (poll_event(&clients.node, &event))
		;
	cpu = cpu_seconds();
	MUST_BE(fi_eq_sread(clients.node.eq, &event.type, event.room,
			    sizeof(event.room), (int) (WAIT * 1000), 0),
		-FI_EAGAIN);
	printf("%9d %11.0f %11zu %14.0f %14.2f\n", count, calling / count * 1e6,
	       (usage_now().heap - heap) / count, retrying / WAIT / count * 1e6,
	       (cpu_seconds() - cpu) / WAIT / count * 1e6);
	OK(fflush(stdout));
	tell(server, 0);
	peer_join(server);
}

int main(void)
{
	static const int counts[] = {100, 300, 1000};
	int i;

	use_resil();
	puts("endpoints  call, us    heap, B  retrying, us/s  connected, us/s");
	OK(fflush(stdout));
	for (i = 0; i < COUNT(counts); i++) {
		port = unused_port();
		peer_join(peer_start(measure, counts[i]));
	}
	return 0;
}
