/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Usage: pingpong msg|rdm SIZE ROUNDS
 *
 * Sends messages between two endpoints of one thread, so that no time goes to
 * waiting and an instruction count repeats.  FI_PROVIDER picks the stack.
 */
#include <stdio.h>

#include "node.h"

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

static void transfer(struct node *from, struct node *to, size_t size)
{
	bool tagged = from->type == FI_EP_RDM;
	ssize_t ret;

	OK(tagged ? fi_trecv(to->ep, to->buf, size, to->desc, FI_ADDR_UNSPEC, 1,
			     0, to) :
		    fi_recv(to->ep, to->buf, size, to->desc, FI_ADDR_UNSPEC,
			    to));
	while ((ret = tagged ? fi_tsend(from->ep, from->buf, size, from->desc,
					0, 1, from) :
			       fi_send(from->ep, from->buf, size, from->desc, 0,
				       from)) == -FI_EAGAIN) {
		progress(from);
		progress(to);
	}
	OK(ret);
	complete(to, from);
	complete(from, to);
}

/* What the instruction count covers. */
static __attribute__((noinline)) void
measured_rounds(struct node *a, struct node *b, size_t size, long rounds)
{
	while (rounds--) {
		transfer(a, b, size);
		transfer(b, a, size);
	}
}

int main(int argc, char **argv)
{
	struct node a = {.threading = FI_THREAD_DOMAIN,
			 .progress = FI_PROGRESS_MANUAL},
		    b;
	double start;
	long rounds;

	if (argc != 4)
		return puts("usage: pingpong msg|rdm SIZE ROUNDS"), 2;
	a.type = strcmp(argv[1], "rdm") ? FI_EP_MSG : FI_EP_RDM;
	a.caps = a.type == FI_EP_RDM ? FI_TAGGED : FI_MSG;
	a.size = strtoul(argv[2], NULL, 10);
	rounds = strtol(argv[3], NULL, 10);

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

	transfer(&a, &b, a.size);
	transfer(&b, &a, a.size);
	start = seconds();
	measured_rounds(&a, &b, a.size, rounds);
	printf("%.2f\n", (seconds() - start) / (double) rounds / 2 * 1e6);
	return 0;
}
