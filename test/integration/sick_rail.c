/* SPDX-License-Identifier: BSD-2-Clause */
/* Failover on two rails, of which one is sick but not dead. */
#include <signal.h>

#include "rails.h"

TEST_FILE(.needs = "rails", .timeout = 300, .setup = rails_record_events)

/* A hundredth of a veth's rate; and of what the guest reaches. */
static const char *throttle(void)
{
	return on_verbs() ? "throttle=2mbit" : "throttle=100mbit";
}

static const char *sickness(int variant)
{
	return variant == 2 ? throttle() : variant ? "lose=40" : "narrow";
}

TEST(is_left_until_it_is_mended, .variants = 3, .tags = "moves")
{
	struct stream stream;

	rails_start(&stream);
	await_traffic_on(&stream, 0);
	fault(&stream, format("%s 0", sickness(_i)));
	await_traffic_on(&stream, 1);
	/* Longer than a healthy rail has to wait. */
	stream_for(&stream, 7);
	MUST_BE(rails_events("path-moved"), 1);
	MUST_BE(rails_events("path-restored"), 0);

	fault(&stream, "mend 0");
	await_traffic_on(&stream, 0);
	rails_finish(&stream);
	MUST_BE(rails_events("path-restored"), 1);
	MUST_LACK(messages(), "resil: error");
	MUST_LACK(messages(), "[link-");
}

TEST(is_named_if_the_other_is_no_better, .on = "tcp", .tags = "long")
{
	double end = seconds() + 30;
	struct stream stream;

	rails_start(&stream);
	await_traffic_on(&stream, 0);
	fault(&stream, "throttle=10mbit 0 1");
	while (!strstr(messages(), "[link-slow]")) {
		MUST(seconds() < end);
		stream_for(&stream, 0.5);
	}
	fault(&stream, "mend 0 1");
	rails_finish(&stream);
	MUST_BE(rails_events("path-moved"), 0);
}

static void receive_and_idle(struct side *side)
{
	receive_pattern(&side->node, 100, 1);
	for (;;) {
		progress(&side->node);
		nap(0.001);
	}
}

TEST(two_narrow_rails_end_in_an_error_that_names_the_mtu, .tags = "long")
{
	struct side side;
	struct node *node = &side.node;
	double cut_at;

	setenv("FI_RESIL_PEER_TIMEOUT", "4", 1);
	rails_pair(&side, (struct node){FI_EP_RDM}, receive_and_idle);
	send_pattern(node, side.peer, 100, 1);
	fault(NULL, "narrow 0 1");
	cut_at = seconds();
	OK(SETTLED(node,
		   fi_write(node->ep, node->buf, 100000, node->desc, side.peer,
			    side.rma_address, side.rma_key, node)));
	MUST_BE(await_completion(node).err, FI_ECONNRESET);
	/* Each of the two gets its time. */
	ck_assert_double_lt(seconds() - cut_at, 2 * (4 + 3));
	MUST_CONTAIN(messages(), "the MTU is");
	peer_kill(side.other);
}

TEST(mild_loss_moves_nothing, .on = "tcp")
{
	struct stream stream;

	rails_start(&stream);
	await_traffic_on(&stream, 0);
	fault(&stream, "lose=1 0");
	stream_for(&stream, (double) number_from("TEST_ROUNDS", 5));
	rails_finish(&stream);
	ck_assert_str_eq(messages(), "");
}

static void suspend_both(struct peer test, int far)
{
	for (int i = 0; i < 3; i++) {
		nap(0.3);
		OK(kill(getppid(), SIGSTOP));
		OK(kill(far, SIGSTOP));
		nap(1.5);
		OK(kill(i % 2 ? far : getppid(), SIGCONT));
		nap(0.6);
		OK(kill(i % 2 ? getppid() : far, SIGCONT));
	}
	tell(test, 0);
}

TEST(suspension_moves_nothing, .on = "tcp")
{
	struct stream stream;
	struct peer batch_system;

	setenv("FI_RESIL_PEER_TIMEOUT", "1", 1);
	rails_start(&stream);
	batch_system = peer_start(suspend_both, stream.side.other.pid);
	while (!has_spoken(batch_system))
		stream_step(&stream);
	peer_join(batch_system);
	rails_finish(&stream);
	ck_assert_str_eq(messages(), "");
}
