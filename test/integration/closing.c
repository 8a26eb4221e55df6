/* SPDX-License-Identifier: BSD-2-Clause */
/* Closing an endpoint loses no send that it accepted. */
#include <malloc.h>

#include "pair.h"

TEST_FILE(.on = ANY_BACKEND)

static const struct {
	enum fi_ep_type type;
	size_t size;
	/* Enough to fill a socket, or as many as verbs takes at once. */
	int tcp_count;
	int verbs_count;
	bool shuts_down;
} floods[] = {
	{FI_EP_MSG, 64, 200, 200},    {FI_EP_MSG, 64, 20, 20, true},
	{FI_EP_MSG, 200000, 100, 10}, {FI_EP_RDM, 16000, 1000, 50},
	{FI_EP_RDM, 100000, 100, 5},  {FI_EP_RDM, MIB, 20, 2},
};

static int flood;

static int flood_count(void)
{
	return on_verbs() ? floods[flood].verbs_count : floods[flood].tcp_count;
}

static void receive_late(struct side *side)
{
	int i;

	receive_pattern(&side->node, 1, 0);
	/* Left unread, this would make a plain close reset the connection. */
	OK(SETTLED(&side->node, fi_inject(side->node.ep, "x", 1, side->peer)));
	tell(side->other, 0);
	progress_until_told(&side->node, side->other);
	nap(0.3);
	for (i = 0; i < flood_count(); i++)
		receive_pattern(&side->node, floods[flood].size, 5);
}

static void close_early(struct side *side)
{
	OK(fi_close(&side->node.ep->fid));
	side->node.ep = NULL;
}

TEST(sends_arrive_after_close, .variants = COUNT(floods))
{
	struct side side;
	struct node *node = &side.node;
	int i;

	flood = _i;
	capture_messages();
	pair_start(&(struct pair){{floods[_i].type}, .far = receive_late},
		   &side);
	send_pattern(node, side.peer, 1, 0);
	(void) hear(side.other);
	fill(node->buf, floods[_i].size, 5);
	tell(side.other, 0);
	for (i = 0; i < flood_count(); i++)
		OK(SETTLED(node, fi_send(node->ep, node->buf, floods[_i].size,
					 node->desc, side.peer, NULL)));
	if (floods[_i].shuts_down)
		OK(fi_shutdown(node->ep, 0));
	close_early(&side);
	pair_finish(&side);
	ck_assert_str_eq(messages(), "");
}

static void receive_only_one(struct side *side)
{
	receive_pattern(&side->node, 1, 0);
}

TEST(peer_that_takes_nothing_cannot_hang_a_close, .variants = 2)
{
	struct side side;
	struct node *node = &side.node;
	int i;

	capture_messages();
	setenv("FI_RESIL_PEER_TIMEOUT", "500ms", 1);
	pair_start(&(struct pair){{_i ? FI_EP_RDM : FI_EP_MSG},
				  .far = receive_only_one},
		   &side);
	send_pattern(node, side.peer, 1, 0);
	for (i = 0; i < 30; i++)
		OK(SETTLED(node, fi_send(node->ep, node->buf, MIB, node->desc,
					 side.peer, NULL)));
	close_early(&side);
	MUST_CONTAIN(messages(), "resil: warning [close-unsent]");
	peer_kill(side.other);
}

#define STALLED 4

static void accept_and_stall(struct peer client, int port)
{
	struct node node = {.port = (uint16_t) port};
	int i;

	use_resil();
	node.address = go_far();
	node_open(&node);
	tell(client, 0);
	for (i = 0; i < STALLED; i++)
		node_accept(&node);
	pause();
}

/* First with more than the sockets hold, and then with less. */
TEST(stalled_endpoints_share_one_wait, .variants = 2)
{
	struct node node = {.port = unused_port(), .client = true};
	struct peer server = peer_start(accept_and_stall, node.port);
	/* verbs holds nothing, and retries of more would swamp the guest. */
	size_t size = on_verbs() ? 1 : _i ? MIB / 2 : MIB;
	struct fid_ep *eps[STALLED];
	double start;
	int i, j;

	skip_unless(!_i || on_tcp(),
		    "only tcp's kernel delivers after a close");
	use_resil();
	capture_messages();
	setenv("FI_RESIL_PEER_TIMEOUT", "2", 1);
	(void) hear(server);
	node.address = far_address();
	node_open(&node);
	for (i = 0; i < STALLED; i++) {
		if (i) {
			node.ep = node_endpoint(&node, node.info);
			OK(fi_enable(node.ep));
		}
		node_connect(&node);
		eps[i] = node.ep;
		for (j = 0; j < (_i ? 1 : 30); j++)
			OK(fi_send(node.ep, node.buf, size, node.desc, 0,
				   NULL));
	}

	start = seconds();
	for (i = 0; i < STALLED; i++)
		OK(fi_close(&eps[i]->fid));
	ck_assert_double_lt(seconds() - start, _i ? 2 : 4);
	MUST_BE(occurrences(messages(), "[close-unsent]"), !_i);
	peer_kill(server);
}

static void send_unasked(struct side *side)
{
	struct node *node = &side->node;

	receive_pattern(node, 1, 0);
	(void) hear(side->other);
	OK(SETTLED(node, fi_inject(node->ep, "x", 1, side->peer)));
	OK(SETTLED(node, fi_send(node->ep, node->buf, MIB, node->desc,
				 side->peer, NULL)));
	tell(side->other, 0);
}

/* Their answers must not be posted to a connection that has just closed. */
TEST(messages_may_arrive_during_close)
{
	struct side side;
	int i;

	pair_start(&(struct pair){{FI_EP_RDM}, .far = send_unasked}, &side);
	send_pattern(&side.node, side.peer, 1, 0);
	for (i = 0; i < 2; i++)
		OK(fi_recv(side.node.ep, side.node.buf, MIB, side.node.desc,
			   FI_ADDR_UNSPEC, NULL));
	tell(side.other, 0);
	(void) hear(side.other);
	nap(0.2);
	/* AddressSanitizer refuses this, and does better. */
	(void) mallopt(M_PERTURB, 165);
	node_close(&side.node);
	peer_kill(side.other);
}
