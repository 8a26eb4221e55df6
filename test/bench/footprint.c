/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The memory of a process whose one RDM endpoint has heard from PEERS others.
 */
#include <stdio.h>

#include "node.h"

#define MOST_PEERS 128
#define MESSAGES   20
#define SIZE	   4096

static uint16_t port;
static bool is_native;

/* The peers share a domain, a queue and a buffer. */
static void serve(struct peer parent, int count)
{
	struct node node = {FI_EP_RDM, FI_TAGGED, .size = SIZE,
			    .native = is_native, .port = port};
	struct fid_ep *eps[MOST_PEERS];
	struct fi_cq_err_entry entry;
	fi_addr_t measured;
	int i, round;

	setenv("FI_OFI_RXM_MSG_RX_SIZE", "8", 1);
	setenv("FI_OFI_RXM_USE_SRX", "0", 1);
	node_open(&node);
	measured = node_insert(&node, (uint16_t) hear(parent));
	((struct sockaddr_in *) node.info->src_addr)->sin_port = 0;
	for (i = 0; i < count; i++) {
		eps[i] = node_endpoint(&node, node.info);
		OK(fi_enable(eps[i]));
	}
	for (round = 0; round < MESSAGES; round++) {
		for (i = 0; i < count; i++)
			OK(SETTLED(&node,
				   fi_tsend(eps[i], node.buf, SIZE, node.desc,
					    measured, 1, NULL)));
	}
	while (!has_spoken(parent))
		(void) poll_completion(&node, &entry);
}

int main(int argc, char **argv)
{
	int count = argc == 3 ? (int) strtol(argv[2], NULL, 10) : 0, i;
	struct node node = {FI_EP_RDM, FI_TAGGED, .size = SIZE};
	struct peer peers;

	if (count < 1 || count > MOST_PEERS)
		return puts("usage: footprint rdm|native PEERS"), 2;
	node.native = is_native = !strcmp(argv[1], "native");
	port = unused_port();
	node.port = unused_port();
	peers = peer_start(serve, count);
	setenv("FI_UNIVERSE_SIZE", argv[2], 1);
	node_open(&node);
	tell(peers, node.port);
	for (i = 0; i < count * MESSAGES; i++) {
		OK(fi_trecv(node.ep, node.buf, SIZE, node.desc, FI_ADDR_UNSPEC,
			    1, 0, NULL));
		await_successes(&node, 1);
	}
	printf("resident-%d,KiB %zu\n", count, usage_now().resident >> 10);
	printf("pinned-%d,KiB %ld\n", count, usage_now().pinned);
	peer_kill(peers);
	return 0;
}
