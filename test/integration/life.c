/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What processes do to resil besides sending: fork, exit, and open and close.
 */
#include <sys/wait.h>

#include "pair.h"

TEST_FILE(.on = "tcp")

/* Connected endpoints, RDM, and RDM with failover. */
static enum fi_ep_type choose(int variant)
{
	setenv("FI_RESIL_FAILOVER", variant == 2 ? "yes" : "no", 1);
	use_resil();
	return variant ? FI_EP_RDM : FI_EP_MSG;
}

static void start_calling_nobody(struct node *node)
{
	uint16_t port = unused_port();
	double end;

	node->client = node->type == FI_EP_MSG;
	node->port = node->client ? port : 0;
	node_open(node);
	if (node->client)
		OK(fi_connect(node->ep, node->info->dest_addr, NULL, 0));
	else
		(void) node_insert(node, port);
	for (end = seconds() + 0.1; seconds() < end; progress(node))
		MUST_BE(fi_inject(node->ep, "x", 1, 0), -FI_EAGAIN);
	MUST(node_counters(node).connect_failures);
}

TEST(closing_in_mid_backoff_is_quick_and_quiet, .variants = 3)
{
	struct node node = {choose(_i)};
	double began;

	capture_messages();
	start_calling_nobody(&node);
	began = seconds();
	node_close(&node);
	MUST(seconds() - began < PATIENCE / 3);
	ck_assert_str_eq(messages(), "");
}

static void echo_three(struct side *side)
{
	uint64_t i;

	for (i = 0; i < 3; i++) {
		receive_pattern(&side->node, 200000, i);
		send_pattern(&side->node, side->peer, 100, i);
	}
}

static void await_child(pid_t pid)
{
	int status;

	MUST_BE(waitpid(pid, &status, 0), pid);
	OK(status);
}

/*
 * One child only exits, through the handlers; the other opens its own objects.
 */
TEST(child_of_a_fork_leaves_the_connection_alone, .variants = 3)
{
	struct node own = {choose(_i)};
	struct side side;
	uint64_t i;
	pid_t pid;

	capture_messages();
	pair_start(&(struct pair){own, .far = echo_three}, &side);
	for (i = 0; i < 3; i++) {
		send_pattern(&side.node, side.peer, 200000, i);
		receive_pattern(&side.node, 100, i);
		pid = fork();
		if (pid) {
			await_child(pid);
			continue;
		}
		if (i) {
			node_open(&own);
			node_close(&own);
		}
		exit(0);
	}
	pair_finish(&side);
	ck_assert_str_eq(messages(), "");
}

static void exit_with_all_open(struct side *side)
{
	static struct node calling;

	receive_pattern(&side->node, 100, 0);
	calling.type = side->node.type;
	start_calling_nobody(&calling);
	exit(0);
}

TEST(exit_with_objects_open_is_clean, .variants = 3)
{
	struct side side;

	capture_messages();
	pair_start(&(struct pair){{choose(_i)}, .far = exit_with_all_open},
		   &side);
	send_pattern(&side.node, side.peer, 100, 0);
	peer_join(side.other);
	ck_assert_str_eq(messages(), "");
	node_close(&side.node);
}

/* All but the fi_info, which takes most of the time and has its own tests. */
static void open_and_close(struct node *node)
{
	struct fi_eq_attr eq_attr = {0};
	struct fi_cq_attr cq_attr = {.size = 16};
	struct fi_av_attr av_attr = {FI_AV_TABLE, .count = 1};
	struct node all = {.info = fi_dupinfo(node->info)};

	OK(fi_fabric(all.info->fabric_attr, &all.fabric, NULL));
	OK(fi_domain(all.fabric, all.info, &all.domain, NULL));
	OK(fi_cq_open(all.domain, &cq_attr, &all.cq, NULL));
	if (node->type == FI_EP_RDM)
		OK(fi_av_open(all.domain, &av_attr, &all.av, NULL));
	else
		OK(fi_eq_open(all.fabric, &eq_attr, &all.eq, NULL));
	all.ep = node_endpoint(&all, all.info);
	OK(fi_enable(all.ep));
	if (all.eq)
		OK(fi_connect(all.ep, all.info->dest_addr, NULL, 0));
	node_close(&all);
}

TEST(ten_thousand_cycles_leave_nothing_behind, .variants = 3, .tags = "long",
     .timeout = 600)
{
	struct node node = {choose(_i), .client = !_i};
	long round, rounds = number_from("TEST_CYCLES", 10000);
	struct usage warm = {0}, last;

	setenv("FI_OFI_RXM_BUFFER_SIZE", "256", 1);
	setenv("FI_OFI_RXM_MSG_RX_SIZE", "16", 1);
	node.port = node.client ? unused_port() : 0;
	node_open(&node);
	/*
	 * glibc counts its cache of freed blocks as used, and fills it slowly.
	 */
	for (round = -rounds / 10; round < rounds; round++) {
		if (!round)
			warm = usage_now();
		open_and_close(&node);
	}
	last = usage_now();
	MUST_BE(last.files, warm.files);
	ck_assert_uint_lt(last.heap, warm.heap + 16384);
	node_close(&node);
}

TEST(events_file_that_cannot_be_written_stops_no_job, .variants = 3)
{
	static const char *const paths[] = {"/dev/full", "/nowhere/events",
					    "/"};
	struct side side;
	uint64_t i;

	capture_messages();
	setenv("FI_RESIL_LOG", "info", 1);
	setenv("FI_RESIL_EVENTS", paths[_i], 1);
	pair_start(&(struct pair){{choose(1)}, .far = echo_three}, &side);
	for (i = 0; i < 3; i++) {
		send_pattern(&side.node, side.peer, 200000, i);
		receive_pattern(&side.node, 100, i);
	}
	pair_finish(&side);
	MUST_CONTAIN(messages(), "[events-unwritable]");
}
