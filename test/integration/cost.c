/* SPDX-License-Identifier: BSD-2-Clause */
/* What a connection and an operation may cost. */
#include <stdio.h>

#include "interpose.h"
#include "pair.h"

#define ROUNDS	    300
#define CONNECTIONS 40

static int calls_from_resil;

static bool count_call(enum call_kind kind, const char *name)
{
	calls_from_resil++;
	return false;
}

static size_t round_size(int round)
{
	return round % 10 ? 64 : 200000;
}

static void echo(struct side *side)
{
	int i;

	for (i = 0; i <= ROUNDS; i++) {
		receive_pattern(&side->node, round_size(i), i);
		send_pattern(&side->node, side->peer, round_size(i), i);
	}
}

/* RDM looks for new connections every 10 ms; that is no operation. */
static void use_resil_undisturbed(void)
{
	use_resil();
	setenv("FI_OFI_RXM_CM_PROGRESS_INTERVAL", "2000000000", 1);
}

TEST(operations_take_no_lock_and_allocate_nothing, .variants = 2)
{
	struct side side;
	int i;

	on_resils_call = count_call;
	pair_start(&(struct pair){{_i ? FI_EP_RDM : FI_EP_MSG},
				  .prepare_near = use_resil_undisturbed,
				  .prepare_far = use_plain,
				  .far = echo},
		   &side);
	for (i = 0; i <= ROUNDS; i++) {
		send_pattern(&side.node, side.peer, round_size(i), i);
		receive_pattern(&side.node, round_size(i), i);
		if (!i) {
			MUST(calls_from_resil);
			calls_from_resil = 0;
		}
	}
	MUST_BE(calls_from_resil, 0);
	pair_finish(&side);
}

static uint16_t ports[CONNECTIONS + 1];

static void many_listeners(struct peer parent, int unused)
{
	static struct node nodes[CONNECTIONS + 1];
	int i;

	use_plain();
	setenv("FI_OFI_RXM_MSG_RX_SIZE", "8", 1);
	for (i = 0; i < COUNT(nodes); i++) {
		nodes[i] =
			(struct node){FI_EP_RDM, .size = 64, .port = ports[i]};
		node_open(&nodes[i]);
	}
	tell(parent, 0);
	for (i = 0;; i++)
		progress(&nodes[i % COUNT(nodes)]);
}

static void measure_connections(struct peer parent, int through_resil)
{
	struct node node = {FI_EP_RDM};
	size_t at_start = usage_now().resident, with_one = 0;
	int i;

	(through_resil ? use_resil : use_plain)();
	node_open(&node);
	for (i = 0; i <= CONNECTIONS; i++) {
		send_pattern(&node, node_insert(&node, ports[i]), 8, 0);
		if (!i)
			with_one = usage_now().heap;
	}
	tell(parent, (usage_now().heap - with_one) / CONNECTIONS);
	tell(parent, usage_now().resident - at_start);
}

/* rxm sets aside its records of connections beforehand, and so shows only
 * tcp's. */
TEST(connections_cost_less_than_plain_ones, .on = "tcp", .tags = "slow")
{
	struct peer listeners, measurer;
	uint64_t bytes[2], resident[2];
	int i;

	for (i = 0; i < COUNT(ports); i++)
		ports[i] = unused_port();
	listeners = peer_start(many_listeners, 0);
	(void) hear(listeners);
	for (i = 0; i < 2; i++) {
		measurer = peer_start(measure_connections, i);
		bytes[i] = hear(measurer);
		resident[i] = hear(measurer);
		peer_join(measurer);
	}
	peer_kill(listeners);
	printf("# bytes a connection: plain %lu, resil %lu\n", bytes[0],
	       bytes[1]);
	OK(fflush(stdout));
	ck_assert_uint_le(bytes[1], bytes[0] + bytes[0] / 16);
	ck_assert_uint_le(resident[1], resident[0] / 2);
}
