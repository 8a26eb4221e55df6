/* SPDX-License-Identifier: BSD-2-Clause */
/* An RDM endpoint's completion queue on a device that takes only a small one.
 */
#include "node.h"

TEST_FILE(.on = "verbs")

#define SENDERS	 5
#define MESSAGES 300

static uint16_t port;

static void flood(struct peer receiver, int id)
{
	struct node node = {FI_EP_RDM};
	uint32_t message[2] = {id};
	fi_addr_t peer;

	(void) hear(receiver);
	node_open(&node);
	peer = node_insert(&node, port);
	for (; message[1] < MESSAGES; message[1]++) {
		OK(SETTLED(&node,
			   fi_inject(node.ep, message, sizeof(message), peer)));
		if (!message[1])
			progress_until_told(&node, receiver);
	}
	progress_until_told(&node, receiver);
	node_close(&node);
}

static void receive_numbers(struct node *node, uint32_t *next, int count)
{
	uint32_t *message = (uint32_t *) node->buf;
	struct fi_cq_data_entry entry;

	while (count--) {
		OK(fi_recv(node->ep, message, 8, node->desc, FI_ADDR_UNSPEC,
			   NULL));
		MUST_BE(fi_cq_sread(node->cq, &entry, 1, NULL, 30000), 1);
		MUST(message[0] < SENDERS);
		MUST_BE(message[1], next[message[0]]++);
	}
}

/* A universe of one asks for a queue that holds a single connection. */
TEST(more_connections_than_one_queue_holds)
{
	struct node node = {FI_EP_RDM, .wait = FI_WAIT_FD};
	struct peer senders[SENDERS];
	uint32_t next[SENDERS] = {0};
	int i;

	use_resil();
	node.port = port = unused_port();
	for (i = 0; i < SENDERS; i++)
		senders[i] = peer_start(flood, i);

	capture_messages();
	setenv("FI_UNIVERSE_SIZE", "1", 1);
	setenv("FI_RESIL_LOG", "info", 1);
	node_open(&node);
	for (i = 0; i < SENDERS; i++)
		tell(senders[i], 0);
	receive_numbers(&node, next, SENDERS);

	for (i = 0; i < SENDERS; i++)
		tell(senders[i], 0);
	nap(3);
	receive_numbers(&node, next, SENDERS * (MESSAGES - 1));
	/* The second holds three. */
	MUST_BE(occurrences(messages(), "another completion queue"), 2);

	for (i = 0; i < SENDERS; i++)
		tell(senders[i], 0);
	node_close(&node);
	for (i = 0; i < SENDERS; i++)
		peer_join(senders[i]);
}
