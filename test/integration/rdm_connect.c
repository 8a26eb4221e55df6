/* SPDX-License-Identifier: BSD-2-Clause */
/* Backoff and the deadline as RDM endpoints, and so MPI, meet them. */
#include "node.h"

static uint16_t port;

static void setup(void)
{
	use_resil();
	capture_messages();
	setenv("FI_RESIL_CONNECT_TIMEOUT", "1s", 1);
	port = unused_port();
}

TEST_FILE(.on = ANY_BACKEND, .setup = setup)

enum {
	PROMPT,
	BUSY,
	OTHER_BUFFER_SIZE,
	SLOW_TO_REJECT
};

static void receiver(struct peer sender, int kind)
{
	struct node node = {.type = FI_EP_RDM, .port = port};

	if (kind >= OTHER_BUFFER_SIZE) {
		setenv("FI_OFI_RXM_BUFFER_SIZE", "20000", 1);
		setenv("FI_OFI_RXM_EAGER_LIMIT", "20000", 1);
	}
	(void) hear(sender);
	node_open(&node);
	tell(sender, 0);
	if (kind == BUSY)
		nap(3.5);
	if (kind < OTHER_BUFFER_SIZE)
		receive_pattern(&node, 64, 1);
	while (kind == SLOW_TO_REJECT && !has_spoken(sender)) {
		progress(&node);
		nap(0.8);
	}
	progress_until_told(&node, sender);
	node_close(&node);
}

static void start_now(struct peer peer)
{
	tell(peer, 0);
	(void) hear(peer);
}

static void finish(struct node *node, struct peer peer)
{
	tell(peer, 0);
	node_close(node);
	peer_join(peer);
}

static ssize_t try_send(struct node *node, struct fid_ep *ep, fi_addr_t peer)
{
	return fi_send(ep, node->buf, 64, node->desc, peer, NULL);
}

TEST(dead_peer_fails_and_is_reached_later)
{
	struct peer late = peer_start(receiver, PROMPT);
	struct node node = {.type = FI_EP_RDM};
	fi_addr_t peer;
	double start;

	node_open(&node);
	peer = node_insert(&node, port);
	start = seconds();
	MUST_BE(SETTLED(&node, try_send(&node, node.ep, peer)),
		-FI_ECONNREFUSED);
	MUST(seconds() - start >= 1 && seconds() - start < 3);
	ck_assert_uint_le(node_counters(&node).connect_attempts, 10);

	MUST_CONTAIN(messages(), "resil: error [connect-refused]");
	MUST_CONTAIN(messages(),
		     format("%s from %s (%s) over %s", shown_address(port),
			    node.info->domain_attr->name, shown_address(0),
			    backend()));
	MUST_CONTAIN(messages(), " attempts in 1");
	MUST_CONTAIN(messages(), "last error: Connection refused");
	ck_assert_str_eq(node_last_cause(&node).id, "connect-refused");

	start_now(late);
	send_pattern(&node, peer, 64, 1);
	finish(&node, late);
}

TEST(other_peers_are_not_held_up)
{
	struct peer live = peer_start(receiver, PROMPT);
	struct node node = {.type = FI_EP_RDM};
	fi_addr_t dead_peer, live_peer;

	setenv("FI_RESIL_CONNECT_TIMEOUT", "inf", 1);
	node_open(&node);
	dead_peer = node_insert(&node, unused_port());
	live_peer = node_insert(&node, port);
	while (node_counters(&node).connect_failures < 3)
		MUST_BE(try_send(&node, node.ep, dead_peer), -FI_EAGAIN);

	start_now(live);
	send_pattern(&node, live_peer, 64, 1);
	MUST_BE(try_send(&node, node.ep, dead_peer), -FI_EAGAIN);
	finish(&node, live);
	ck_assert_str_eq(messages(), "");
}

TEST(endpoints_share_the_attempts_and_each_gets_the_error)
{
	struct node node = {.type = FI_EP_RDM};
	ssize_t results[2] = {-FI_EAGAIN, -FI_EAGAIN};
	double end = seconds() + PATIENCE;
	struct fid_ep *eps[2];
	fi_addr_t peer;
	int i;

	setenv("FI_RESIL_BACKOFF_MIN", "200ms", 1);
	setenv("FI_RESIL_BACKOFF_MAX", "200ms", 1);
	setenv("FI_RESIL_CONNECT_TIMEOUT", "3s", 1);
	node_open(&node);
	eps[0] = node.ep;
	eps[1] = node_endpoint(&node, node.info);
	OK(fi_enable(eps[1]));
	peer = node_insert(&node, port);

	for (i = 0; results[0] == -FI_EAGAIN || results[1] == -FI_EAGAIN;
	     i = !i) {
		if (results[i] == -FI_EAGAIN)
			results[i] = try_send(&node, eps[i], peer);
		MUST(seconds() < end);
	}
	MUST(results[0] == -FI_ECONNREFUSED && results[1] == -FI_ECONNREFUSED);
	/* Waits average 150 ms, so two schedules would make about 40. */
	ck_assert_uint_le(node_counters(&node).connect_attempts, 32);
	MUST_BE(occurrences(messages(), "[connect-refused]"), 1);
	OK(fi_close(&eps[1]->fid));
	node_close(&node);
}

TEST(peer_that_keeps_rejecting_fails, .variants = 2)
{
	struct peer odd =
		peer_start(receiver, _i ? SLOW_TO_REJECT : OTHER_BUFFER_SIZE);
	struct node node = {.type = FI_EP_RDM};
	fi_addr_t peer;

	node_open(&node);
	peer = node_insert(&node, port);
	start_now(odd);
	MUST_BE(SETTLED(&node, try_send(&node, node.ep, peer)),
		-FI_ECONNREFUSED);
	MUST_CONTAIN(messages(), "[connect-rejected]");
	MUST_CONTAIN(messages(), "FI_OFI_RXM_BUFFER_SIZE");
	finish(&node, odd);
}

TEST(peer_may_compute_for_three_deadlines)
{
	struct peer busy = peer_start(receiver, BUSY);
	struct node node = {.type = FI_EP_RDM};

	node_open(&node);
	start_now(busy);
	send_pattern(&node, node_insert(&node, port), 64, 1);
	finish(&node, busy);
	ck_assert_str_eq(messages(), "");
}

TEST(old_refusal_does_not_fail_a_peer_that_is_there_now)
{
	struct peer late = peer_start(receiver, PROMPT);
	struct node node = {.type = FI_EP_RDM};
	fi_addr_t peer;

	node_open(&node);
	peer = node_insert(&node, port);
	while (node_counters(&node).connect_attempts < 2)
		MUST_BE(try_send(&node, node.ep, peer), -FI_EAGAIN);
	nap(3.2);
	start_now(late);
	send_pattern(&node, peer, 64, 1);
	finish(&node, late);
}

/* Only in the guest, whose network leads nowhere. */
TEST(missing_route_differs_from_silence, .variants = 2, .on = "verbs",
     .tags = "alone")
{
	static const char *const cases[][3] = {
		{"10.99.0.1", "[connect-unreachable]",
		 "it is on another subnet than 10.0.0.1/24"},
		{"10.0.0.99", "[connect-no-answer]", "10.0.0.99"},
	};
	struct sockaddr_in address = address_of(cases[_i][0], port);
	struct node node = {.type = FI_EP_RDM};
	fi_addr_t peer;
	ssize_t ret;

	node_open(&node);
	MUST_BE(fi_av_insert(node.av, &address, 1, &peer, 0, NULL), 1);
	ret = SETTLED(&node, try_send(&node, node.ep, peer));
	MUST(ret && ret != -FI_EAGAIN);
	MUST_CONTAIN(messages(), cases[_i][1]);
	MUST_CONTAIN(messages(), cases[_i][2]);
}

TEST(send_that_is_never_repeated_holds_no_descriptor, .on = "verbs",
     .tags = "alone")
{
	double end = seconds() + PATIENCE;
	struct node node = {FI_EP_RDM};
	fi_addr_t peer;
	int before, i;

	node_open(&node);
	before = usage_now().files;
	/*
	 * So that each address is still being resolved when the send returns.
	 */
	run_shell("ip link set d0 arp on");
	for (i = 0; i < 5; i++) {
		peer = node_insert_at(&node, format("10.0.0.%d", 90 + i), port);
		MUST_BE(try_send(&node, node.ep, peer), -FI_EAGAIN);
	}
	run_shell("ip link set d0 arp off");
	while (usage_now().files > before && seconds() < end) {
		progress(&node);
		nap(0.01);
	}
	MUST_BE(usage_now().files, before);
}
