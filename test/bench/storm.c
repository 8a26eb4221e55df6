/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Simulates 100,000 clients that start within 100 ms, 5 s before their server.
 * It accepts 5,000 a second, and refuses what its backlog of 4,096 cannot hold.
 */
#include <stdio.h>

#include "harness.h"
#include "resil_backoff.h"

#define CLIENTS	  100000
#define SERVER_AT 5000
#define ACCEPTS	  5
#define BACKLOG	  4096
/* The steps are milliseconds. */
#define DEADLINE   60000UL
#define STEPS	   (2 * DEADLINE)
#define NCCL_TRIES 34

static struct client {
	struct client *next;
	struct resil_backoff backoff;
	uint64_t began;
	int tries;
} clients[CLIENTS], *due[STEPS];

struct policy {
	const char *name;
	/* The step of the client's next attempt; 0 if it gives up. */
	uint64_t (*retry)(const struct policy *policy, struct client *client,
			  uint64_t step);
	uint64_t wait;
};

static uint64_t random_state = 1;

static uint64_t by_resil(const struct policy *policy, struct client *client,
			 uint64_t step)
{
	struct resil_retry_policy retry = {DEADLINE * RESIL_MSEC,
					   10 * RESIL_MSEC,
					   policy->wait * RESIL_MSEC};
	uint64_t now = step * RESIL_MSEC, since = client->began * RESIL_MSEC,
		 until;

	resil_backoff_begin(&client->backoff, now);
	resil_backoff_fail(&client->backoff, &retry, since + retry.timeout, now,
			   next_random(&random_state));
	if (resil_backoff_step(&client->backoff, &retry, since, now, &until) ==
	    RESIL_BACKOFF_EXPIRED)
		return 0;
	return (until + RESIL_MSEC - 1) / RESIL_MSEC;
}

static uint64_t by_interval(const struct policy *policy, struct client *client,
			    uint64_t step)
{
	return step < client->began + DEADLINE ? step + policy->wait : 0;
}

static uint64_t by_nccl(const struct policy *policy, struct client *client,
			uint64_t step)
{
	return client->tries > NCCL_TRIES ?
		       0 :
		       step + policy->wait * (uint64_t) client->tries;
}

static void schedule(struct client *client, uint64_t step)
{
	client->next = due[step];
	due[step] = client;
}

static void simulate(const struct policy *policy)
{
	long attempts = 0, recent = 0, peak = 0, failed = 0, backlog = 0;
	uint64_t step, next, done = 0;
	struct client *client;

	for (client = clients; client < clients + CLIENTS; client++) {
		*client = (struct client){
			.began = 1 + next_random(&random_state) % 100};
		schedule(client, client->began);
	}
	for (step = 0; step < STEPS; step++) {
		done = backlog ? step : done;
		backlog -= RESIL_MIN(backlog, ACCEPTS);
		recent = step % 100 ? recent : 0;
		while ((client = due[step])) {
			due[step] = client->next;
			client->tries++;
			attempts++;
			recent += step >= SERVER_AT;
			if (step >= SERVER_AT && backlog < BACKLOG)
				backlog++;
			else if ((next = policy->retry(policy, client, step)))
				schedule(client, next);
			else
				failed++;
		}
		peak = RESIL_MAX(peak, recent);
	}
	printf("%-22s %8.1f %8ld %9.1f %10ld\n", policy->name,
	       (double) done / 1000, failed, (double) attempts / CLIENTS, peak);
}

int main(void)
{
	static const struct policy policies[] = {
		{"resil, up to 1 s", by_resil, 1000},
		{"resil, up to 250 ms", by_resil, 250},
		{"resil, up to 4 s", by_resil, 4000},
		{"every 100 ms", by_interval, 100},
		{"every 1 s", by_interval, 1000},
		{"NCCL's linear", by_nccl, 100},
	};
	int i;

	puts("policy                  done, s  gave up  attempts  peak/100ms");
	for (i = 0; i < COUNT(policies); i++)
		simulate(&policies[i]);
	return 0;
}
