/* SPDX-License-Identifier: BSD-2-Clause */
/* tcp connections in an outage, and after one end has closed. */
#include "pair.h"

#define TIMEOUT	 4.0
#define MESSAGES 100
#define SIZE	 10000

static void setup(void)
{
	enter_own_network();
	use_resil();
	capture_messages();
	setenv("FI_RESIL_PEER_TIMEOUT", format("%g", TIMEOUT), 1);
}

TEST_FILE(.on = "tcp", .setup = setup)

static void answer_greeting(struct side *side)
{
	receive_pattern(&side->node, 1, 0);
	pair_meet(side);
}

static void greet(struct side *side, enum fi_ep_type type,
		  void (*far)(struct side *side))
{
	pair_start(&(struct pair){{type, .size = 32 * MIB}, .far = far}, side);
	send_pattern(&side->node, side->peer, 1, 0);
	pair_meet(side);
}

static void post_send(struct side *side, size_t len)
{
	OK(SETTLED(&side->node, fi_send(side->node.ep, side->node.buf, len,
					side->node.desc, side->peer, side)));
}

static void receive_one(struct side *side)
{
	answer_greeting(side);
	receive_pattern(&side->node, MIB, 1);
}

static void idle_for(struct node *node, double duration)
{
	double end = seconds() + duration;

	for (; seconds() < end; nap(0.002))
		progress(node);
}

/* With data in flight, the kernel's next try comes well after the timeout. */
TEST(shorter_outage_is_survived, .variants = 4)
{
	bool has_traffic = _i & 1;
	struct side side;
	struct node *node = &side.node;

	greet(&side, _i & 2 ? FI_EP_MSG : FI_EP_RDM, receive_one);
	fill(node->buf, MIB, 1);
	/* The longest silence: the outage begins just before a keepalive. */
	idle_for(node, has_traffic ? 0 : 0.8);
	drop_packets("");
	if (has_traffic)
		post_send(&side, MIB);
	idle_for(node, TIMEOUT - 0.5);
	pass_packets();
	idle_for(node, 1.5);
	if (!has_traffic)
		post_send(&side, MIB);
	await_successes(node, 1);
	MUST_BE(node_counters(node).connections, 1);
	pair_finish(&side);
	ck_assert_str_eq(messages(), "");
}

static void stand_still(struct side *side)
{
	answer_greeting(side);
	pause();
}

static void await_loss(struct side *side, const char *reason)
{
	double cut_at = seconds();
	struct fi_cq_err_entry entry;

	while (!poll_completion(&side->node, &entry)) {
		MUST(seconds() < cut_at + PATIENCE);
		nap(0.002);
	}
	MUST(entry.err && entry.op_context == side);
	ck_assert_double_gt(seconds() - cut_at, TIMEOUT - 0.1);
	MUST_CONTAIN(messages(), reason);
	peer_kill(side->other);
}

/* By then the kernel asks about the window only every few seconds. */
TEST(host_vanishes_behind_a_closed_window)
{
	struct side side;
	double cut_at;

	greet(&side, FI_EP_MSG, stand_still);
	post_send(&side, side.node.size);
	idle_for(&side.node, 7);
	drop_packets("");
	cut_at = seconds();
	await_loss(&side, "its host has stopped answering");
	ck_assert_double_lt(seconds() - cut_at, TIMEOUT + 1.5);
}

TEST(connection_is_blocked_though_its_host_answers)
{
	struct side side;

	greet(&side, FI_EP_MSG, stand_still);
	drop_packets(format("tcp dport %u", side.node.port));
	post_send(&side, side.node.size);
	await_loss(&side, "its host answers, but acknowledges nothing");
}

/* Without the limit on segments, a filter would see them still joined. */
static void use_mtu(int mtu)
{
	run_shell(format("ip link set lo mtu %d gso_max_segs 1", mtu));
}

static void chatter(struct side *side)
{
	answer_greeting(side);
	for (;; nap(0.02)) {
		(void) fi_inject(side->node.ep, "x", 1, side->peer);
		progress(&side->node);
	}
}

/* A peer that goes on sending is never silent. */
TEST(narrow_path_is_named, .variants = 4)
{
	bool is_rdm = _i & 2;
	struct side side;
	double cut_at;

	use_mtu(9000);
	greet(&side, is_rdm ? FI_EP_RDM : FI_EP_MSG,
	      _i == 3 ? chatter : stand_still);
	drop_packets(_i & 1 ? "meta length gt 1500" : "meta length gt 4500");
	post_send(&side, is_rdm ? 15000 : side.node.size);
	/* A rendezvous alone would send only small packets from here. */
	if (is_rdm) {
		await_successes(&side.node, 1);
		post_send(&side, MIB);
	}
	cut_at = seconds();
	await_loss(&side, format("packets of %d bytes reach its host, but ours "
				 "of 9000 do not; the MTU is 9000 here%s;",
				 _i & 1 ? 1500 : 4200,
				 is_rdm ? " and 9000 there at its start" : ""));
	ck_assert_double_lt(seconds() - cut_at, TIMEOUT + 1.5);
	MUST_CONTAIN(messages(), "fix: give both nodes and the switch ports");
}

/* As fi_pingpong waits: its send has completed, and its receive names nobody.
 */
TEST(narrow_path_to_the_only_peer_fails_a_wildcard)
{
	struct side side;

	use_mtu(9000);
	greet(&side, FI_EP_RDM, stand_still);
	drop_packets("meta length gt 1500");
	post_send(&side, 15000);
	await_successes(&side.node, 1);
	OK(fi_recv(side.node.ep, side.node.buf, 1, side.node.desc,
		   FI_ADDR_UNSPEC, &side));
	await_loss(&side, "but ours of 9000 do not");
}

/*
 * In the second variant only the probes are dropped, after an outage.  Two of
 * them agree before the kernel's next try, and both are wrong.
 */
TEST(path_that_is_mended_in_time_is_kept, .variants = 2)
{
	struct side side;

	use_mtu(9000);
	greet(&side, FI_EP_MSG, receive_one);
	fill(side.node.buf, MIB, 1);
	drop_packets(_i ? "" : "meta length gt 1500");
	post_send(&side, MIB);
	idle_for(&side.node, TIMEOUT - 0.5);
	pass_packets();
	if (_i)
		drop_packets("udp length gt 1500");
	await_successes(&side.node, 1);
	pair_finish(&side);
	ck_assert_str_eq(messages(), "");
}

static int message_count;

static void send_and_end(struct side *side, bool closes)
{
	int i;

	answer_greeting(side);
	(void) hear(side->other);
	for (i = 0; i < message_count; i++)
		send_pattern(&side->node, side->peer, SIZE, (uint64_t) i);
	if (closes)
		node_close(&side->node);
	_exit(0);
}

static void send_and_close(struct side *side)
{
	send_and_end(side, true);
}

static void send_and_exit(struct side *side)
{
	send_and_end(side, false);
}

/*
 * Many stay with the sender's kernel; a few reach ours, which it then forgets.
 */
TEST(completed_sends_wait_for_a_late_receiver, .variants = 4)
{
	struct side side;
	int i;

	message_count = _i & 2 ? 4 : MESSAGES;
	/*
	 * As the usual 60 s do, it outlasts the one keepalive that may be due.
	 */
	run_shell("sysctl -qw net.ipv4.tcp_fin_timeout=2");
	greet(&side, FI_EP_RDM, _i & 1 ? send_and_exit : send_and_close);
	tell(side.other, 0);
	peer_join(side.other);
	nap(TIMEOUT + 1);
	for (i = 0; i < message_count; i++)
		receive_pattern(&side.node, SIZE, (uint64_t) i);
	node_close(&side.node);
	ck_assert_str_eq(messages(), "");
}
