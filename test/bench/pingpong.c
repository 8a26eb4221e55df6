/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Usage: pingpong msg|rdm|native [ROUNDS [POSTED]]
 *
 * Sends messages between two endpoints of one thread, so that no time goes to
 * waiting and an instruction count repeats.  FI_PROVIDER picks the stack, and
 * "native" is the backend's own RDM.  With ROUNDS, it only sends that many
 * messages of 64 B each way, behind POSTED other receives; without, it prints
 * each measure.
 *
 * If descriptor 3 is open, it works only in turns of a few milliseconds: each
 * starts with a byte from standard input, and ends with one to descriptor 3.  A
 * ring of stacks then meets the same changes in the machine's speed.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>

#include "node.h"

#define BURST	   32
#define TURNS	   41
#define NEXT_STACK 3

static bool takes_turns;

static void await_turn(void)
{
	char token;

	MUST(!takes_turns || read(STDIN_FILENO, &token, 1) == 1);
}

static void end_turn(void)
{
	MUST(!takes_turns || write(NEXT_STACK, "\n", 1) == 1);
}

static void connect_both(struct node *client, struct node *server)
{
	struct cm_event event;
	int connected = 0;

	OK(fi_connect(client->ep, client->info->dest_addr, NULL, 0));
	while (connected < 2) {
		connected += poll_event(client, &event);
		if (!poll_event(server, &event))
			continue;
		if (event.type == FI_CONNECTED) {
			connected++;
			continue;
		}
		server->ep = node_endpoint(server, event.entry.info);
		OK(fi_accept(server->ep, NULL, 0));
	}
}

static void complete(struct node *node, struct node *other)
{
	struct fi_cq_tagged_entry entry;
	ssize_t ret;

	while ((ret = fi_cq_read(node->cq, &entry, 1)) == -FI_EAGAIN)
		(void) fi_cq_read(other->cq, NULL, 0);
	MUST_BE(ret, 1);
}

static void transfer(struct node *from, struct node *to, size_t size, int count)
{
	bool tagged = from->type == FI_EP_RDM;
	ssize_t ret;
	int i;

	for (i = 0; i < count; i++) {
		OK(tagged ? fi_trecv(to->ep, to->buf, size, to->desc,
				     FI_ADDR_UNSPEC, 1, 0, to) :
			    fi_recv(to->ep, to->buf, size, to->desc,
				    FI_ADDR_UNSPEC, to));
		while ((ret = tagged ? fi_tsend(from->ep, from->buf, size,
						from->desc, 0, 1, from) :
				       fi_send(from->ep, from->buf, size,
					       from->desc, 0, from)) ==
		       -FI_EAGAIN) {
			progress(from);
			progress(to);
		}
		OK(ret);
	}
	for (i = 0; i < count; i++) {
		complete(to, from);
		complete(from, to);
	}
}

/* What the instruction count covers. */
static __attribute__((noinline)) void
measured_rounds(struct node *a, struct node *b, long rounds)
{
	while (rounds--) {
		transfer(a, b, 64, 1);
		transfer(b, a, 64, 1);
	}
}

/* Receives that no message will match. */
static void post_others(struct node *node, long count)
{
	while (count--)
		OK(fi_trecv(node->ep, node->buf, 64, node->desc, FI_ADDR_UNSPEC,
			    2 + (uint64_t) count, 0, NULL));
}

static double seconds_each(struct node *a, struct node *b, size_t size,
			   int count, int repeats)
{
	double began = 0;
	int i;

	/* The first brings back what the other stacks put out of the caches. */
	for (i = -1; i < repeats; i++) {
		if (!i)
			began = seconds();
		transfer(a, b, size, count);
		transfer(b, a, size, count);
	}
	return (seconds() - began) / (2 * count * repeats);
}

static void measure(struct node *a, struct node *b)
{
	/* Eager, at its limit, in segments, and by rendezvous. */
	static const size_t sizes[] = {1 << 10, 16 << 10, 64 << 10, 256 << 10};
	double single[TURNS], burst[TURNS], large[TURNS];
	double sized[COUNT(sizes)][TURNS];
	int turn, i;

	for (turn = 0; turn < TURNS; turn++) {
		await_turn();
		single[turn] = seconds_each(a, b, 64, 1, 50);
		burst[turn] = seconds_each(a, b, 64, BURST, 2);
		large[turn] = seconds_each(a, b, MIB, 1, 2);
		for (i = 0; i < COUNT(sizes); i++)
			sized[i][turn] = seconds_each(a, b, sizes[i], 1, 4);
		end_turn();
	}
	for (i = 0; i < COUNT(sizes); i++)
		printf("%zuK,us %.3f\n", sizes[i] >> 10,
		       median(sized[i], TURNS) * 1e6);
	printf("latency,us %.3f\n", median(single, TURNS) * 1e6);
	printf("rate,k/s %.1f\n", 1e-3 / median(burst, TURNS));
	printf("bandwidth,MB/s %.1f\n",
	       (double) MIB / 1e6 / median(large, TURNS));
	printf("pinned,KiB %ld\n", usage_now().pinned);
}

/* Once a process has a second thread, each of glibc's system calls costs more.
 */
static void *stay(void *unused)
{
	pause();
	return NULL;
}

int main(int argc, char **argv)
{
	struct node a = {.threading = FI_THREAD_DOMAIN,
			 .progress = FI_PROGRESS_MANUAL},
		    b;
	double began;

	if (argc < 2 || argc > 4)
		return puts("usage: pingpong msg|rdm|native [ROUNDS [POSTED]]"),
		       2;
	a.type = strcmp(argv[1], "msg") ? FI_EP_RDM : FI_EP_MSG;
	a.native = !strcmp(argv[1], "native");
	a.caps = a.type == FI_EP_RDM ? FI_TAGGED : FI_MSG;

	if (getenv("IDLE_THREAD"))
		OK(pthread_create(&(pthread_t){0}, NULL, stay, NULL));
	takes_turns = argc == 2 && fcntl(NEXT_STACK, F_GETFD) >= 0;
	await_turn();
	began = seconds();
	b = a;
	b.port = unused_port();
	a.client = a.type == FI_EP_MSG;
	a.port = a.client ? b.port : unused_port();
	node_open(&b);
	node_open(&a);
	if (a.client) {
		connect_both(&a, &b);
	} else {
		(void) node_insert(&a, b.port);
		(void) node_insert(&b, a.port);
	}
	transfer(&a, &b, 64, 1);
	transfer(&b, &a, 64, 1);
	if (argc >= 3) {
		post_others(&a, argc == 4 ? strtol(argv[3], NULL, 10) : 0);
		post_others(&b, argc == 4 ? strtol(argv[3], NULL, 10) : 0);
		measured_rounds(&a, &b, strtol(argv[2], NULL, 10));
		return 0;
	}

	printf("start-up,ms %.2f\n", (seconds() - began) * 1e3);
	end_turn();
	measure(&a, &b);
	/* An exit is work too, and would fall in the next stack's turn. */
	await_turn();
	end_turn();
	return 0;
}
