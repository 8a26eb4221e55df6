/* SPDX-License-Identifier: BSD-2-Clause */
/* Single ways of losing a peer, and peers that only look lost. */
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "../stand-ins/adapter.h"
#include "pair.h"

#define TIMEOUT	     4.0
#define LONG_MESSAGE (64 * MIB)

static const enum fi_ep_type types[] = {FI_EP_MSG, FI_EP_RDM};

static void setup(void)
{
	use_resil();
	capture_messages();
	setenv("FI_RESIL_PEER_TIMEOUT", format("%g", TIMEOUT), 1);
}

TEST_FILE(.on = ANY_BACKEND, .setup = setup)

static void greet(struct side *side)
{
	receive_pattern(&side->node, 1, 0);
	pair_meet(side);
}

static void start(struct side *side, struct node model,
		  void (*far)(struct side *side))
{
	pair_start(&(struct pair){model, .far = far}, side);
	send_pattern(&side->node, side->peer, 1, 0);
	pair_meet(side);
}

static void stand_still(struct side *side)
{
	greet(side);
	pause();
}

static void post_send(struct side *side, size_t len)
{
	OK(SETTLED(&side->node, fi_send(side->node.ep, side->node.buf, len,
					side->node.desc, side->peer, side)));
}

static struct fi_cq_err_entry first_error(struct node *node)
{
	struct fi_cq_err_entry entry;

	do {
		entry = await_completion(node);
	} while (!entry.err);
	return entry;
}

TEST(sleeper_wakes_for_a_failed_send)
{
	struct fi_cq_err_entry entry;
	struct side side;
	struct node *node = &side.node;

	start(&side, (struct node){FI_EP_RDM, .wait = FI_WAIT_UNSPEC},
	      stand_still);
	post_send(&side, MIB);
	peer_kill(side.other);
	MUST_BE(fi_cq_sread(node->cq, &entry, 1, NULL, 20000), -FI_EAVAIL);
	MUST_CONTAIN(messages(), "resil: error [peer-lost]");
	entry = await_completion(node);
	MUST(entry.err == FI_ECONNRESET && entry.op_context == &side);
	MUST_CONTAIN(fi_cq_strerror(node->cq, entry.prov_errno, NULL, NULL, 0),
		     "peer-lost");
	node_close(node);
}

/* It never reads its event queue. */
TEST(connected_endpoint_fails_its_read)
{
	struct side side;
	struct node *node = &side.node;

	start(&side, (struct node){FI_EP_MSG}, stand_still);
	OK(kill(side.other.pid, SIGSTOP));
	post_send(&side, MIB);
	OK(fi_read(node->ep, node->buf, 8, node->desc, 0, side.rma_address,
		   side.rma_key, &side));
	peer_kill(side.other);
	MUST(first_error(node).op_context == &side);
	MUST_CONTAIN(messages(), "resil: error [peer-lost]");
}

static void offer_and_stand_still(struct side *side)
{
	greet(side);
	post_send(side, MIB);
	pair_meet(side);
	pause();
}

TEST(unmatched_message_of_a_dead_sender_fails_later)
{
	struct fi_cq_err_entry entry;
	struct side side;
	struct node *node = &side.node;
	double end;

	start(&side, (struct node){FI_EP_RDM}, offer_and_stand_still);
	pair_meet(&side);
	progress_for(node, 0.2);
	end = seconds();
	peer_kill(side.other);
	while (!node_counters(node).errors)
		MUST(!poll_completion(node, &entry) &&
		     seconds() < end + PATIENCE);

	OK(fi_recv(node->ep, node->buf, MIB, node->desc, FI_ADDR_UNSPEC,
		   &side));
	entry = await_completion(node);
	MUST(entry.err == FI_ECONNRESET && entry.op_context == &side);
	node_close(node);
}

static void start_sending_and_stop(struct side *side)
{
	int i;

	greet(side);
	(void) hear(side->other);
	fill(side->node.buf, 100000, 1);
	for (i = 0; i < 1000; i++)
		(void) fi_send(side->node.ep, side->node.buf, 100000,
			       side->node.desc, side->peer, NULL);
	tell(side->other, 0);
	pause();
}

/* More is sent than the backend takes, so the last message is cut off. */

TEST(endpoint_closes_in_the_middle_of_a_message)
{
	struct side side;

	start(&side, (struct node){FI_EP_RDM}, start_sending_and_stop);
	tell(side.other, 0);
	(void) hear(side.other);
	progress_for(&side.node, 0.5);
	node_close(&side.node);
	peer_kill(side.other);
}

/* Its two ends must not be confused with each other, nor with a peer's. */
TEST(long_message_to_oneself_leaves_nothing_behind)
{
	struct node node = {FI_EP_RDM, .size = 2 * MIB, .port = unused_port()};
	fi_addr_t self;
	int i;

	node_open(&node);
	self = node_insert(&node, node.port);
	for (i = 0; i < 3; i++) {
		fill(node.buf, MIB, (uint64_t) i);
		OK(fi_recv(node.ep, node.buf + MIB, MIB, node.desc,
			   FI_ADDR_UNSPEC, NULL));
		OK(SETTLED(&node, fi_send(node.ep, node.buf, MIB, node.desc,
					  self, NULL)));
		await_successes(&node, 2);
		verify(node.buf + MIB, MIB, (uint64_t) i);
	}
	node_close(&node);
	ck_assert_str_eq(messages(), "");
}

static void finish_early(struct side *side)
{
	int i;

	greet(side);
	for (i = 0; i < 200; i++)
		send_pattern(&side->node, side->peer, i % 50 ? 64 : MIB, 1);
	node_close(&side->node);
	_exit(0);
}

TEST(peer_that_finishes_causes_no_message, .variants = 2)
{
	struct fi_cq_err_entry entry;
	struct side side;
	double end;
	int i;

	start(&side, (struct node){types[_i]}, finish_early);
	for (i = 0; i < 200; i++)
		receive_pattern(&side.node, i % 50 ? 64 : MIB, 1);
	for (end = seconds() + 1.5; seconds() < end;)
		MUST(!poll_completion(&side.node, &entry));
	peer_join(side.other);
	node_close(&side.node);
	ck_assert_str_eq(messages(), "");
}

#define FLOOD 20

static void take_the_flood(struct side *side)
{
	int i;

	greet(side);
	(void) hear(side->other);
	for (i = 0; i < FLOOD; i++)
		receive_pattern(&side->node, MIB, 1);
}

/* With more than a socket holds, so that tcp's window closes. */
TEST(stopped_peer_is_not_taken_for_dead, .variants = 2)
{
	struct fi_cq_err_entry entry;
	struct side side;
	int left = FLOOD, i;
	double end;

	setenv("FI_RESIL_PEER_TIMEOUT", "2", 1);
	start(&side, (struct node){types[_i]}, take_the_flood);
	OK(kill(side.other.pid, SIGSTOP));
	fill(side.node.buf, MIB, 1);
	for (i = 0; i < FLOOD; i++)
		post_send(&side, MIB);
	for (end = seconds() + 5; seconds() < end; nap(0.001)) {
		left -= poll_completion(&side.node, &entry);
		OK(entry.err);
	}
	MUST(left);
	OK(kill(side.other.pid, SIGCONT));
	tell(side.other, 0);
	await_successes(&side.node, left);
	pair_finish(&side);
	ck_assert_str_eq(messages(), "");
}

/* Over verbs it needs the guest's rails, and over tcp a network of its own. */
TEST(vanished_host_is_noticed, .variants = 4, .on = "tcp verbs")
{
	bool sends_after_cut = _i < 2;
	struct side side;
	double cut_at;

	skip_unless(on_tcp() || getenv("TEST_FAR_ADDRESS"), "needs rails");
	skip_unless(_i || on_tcp(), "verbs MSG is left to its retry limit");
	skip_unless(_i < 3 || on_verbs(), "needs an HCA");
	if (on_tcp())
		enter_own_network();
	if (_i == 3)
		adapter_hide_parent("ra0");
	start(&side, (struct node){types[!!_i], .size = 8 * MIB}, stand_still);
	if (!sends_after_cut) {
		post_send(&side, MIB);
		nap(0.3);
	}
	drop_packets("");
	cut_at = seconds();
	if (sends_after_cut)
		post_send(&side, 8 * MIB);

	MUST(first_error(&side.node).op_context == &side);
	cut_at = seconds() - cut_at;
	pass_packets();
	ck_assert_double_gt(cut_at, TIMEOUT - 0.5);
	ck_assert_double_lt(cut_at, TIMEOUT + 1);
	MUST_CONTAIN(messages(), "its host has stopped answering");
	peer_kill(side.other);
}

static void start_helper(struct side *side, bool executes)
{
	pid_t helper = 0;

	greet(side);
	if (executes) {
		OK(posix_spawnp(&helper, "sleep", NULL, NULL,
				(char *[]){"sleep", "100", NULL}, environ));
	} else if (!(helper = fork())) {
		nap(100);
		_exit(0);
	}
	/* Its start is no harm to the connection. */
	receive_pattern(&side->node, 100, 1);
	tell(side->other, (uint64_t) helper);
	pause();
}

static void fork_helper(struct side *side)
{
	start_helper(side, false);
}

static void spawn_helper(struct side *side)
{
	start_helper(side, true);
}

TEST(child_does_not_hide_its_parents_death, .variants = 2, .on = "tcp verbs")
{
	struct side side;
	struct node *node = &side.node;
	pid_t helper;
	ssize_t ret;

	setenv("FI_RESIL_CONNECT_TIMEOUT", "1", 1);
	start(&side, (struct node){FI_EP_RDM}, _i ? fork_helper : spawn_helper);
	send_pattern(node, side.peer, 100, 1);
	progress_for(node, 0.1);
	helper = (pid_t) hear(side.other);
	post_send(&side, MIB);
	peer_kill(side.other);
	MUST(first_error(node).op_context == &side);

	/* Nor does it keep listening. */
	ret = SETTLED(node, fi_inject(node->ep, "x", 1, side.peer));
	OK(kill(helper, SIGKILL));
	MUST_BE(ret, -FI_ECONNREFUSED);
}

static void listen_and_become_a_daemon(struct peer client, int port)
{
	struct node node = {FI_EP_RDM, .port = (uint16_t) port};

	node_open(&node);
	if (fork())
		_exit(0);
	receive_pattern(&node, 100, 1);
	tell(client, 0);
}

TEST(daemon_keeps_what_its_parent_opened, .on = "tcp")
{
	uint16_t port = unused_port();
	struct peer server = peer_start(listen_and_become_a_daemon, port);
	struct node node = {FI_EP_RDM};

	MUST_BE(waitpid(server.pid, NULL, 0), server.pid);
	node_open(&node);
	send_pattern(&node, node_insert(&node, port), 100, 1);
	progress_until_told(&node, server);
}

static void carry_on_in_a_child(struct side *side)
{
	greet(side);
	if (fork())
		_exit(0);
	receive_pattern(&side->node, 100, 1);
	tell(side->other, 0);
	pause();
}

TEST(child_keeps_the_connection_if_the_user_says_so, .on = "tcp")
{
	struct side side;

	setenv("FI_RESIL_CLOSE_ON_FORK", "no", 1);
	start(&side, (struct node){FI_EP_RDM}, carry_on_in_a_child);
	MUST_BE(waitpid(side.other.pid, NULL, 0), side.other.pid);
	send_pattern(&side.node, side.peer, 100, 1);
	progress_until_told(&side.node, side.other);
}

/* The sockets hold only a part, and the other side takes none meanwhile. */
static void half_answer(struct side *side)
{
	greet(side);
	post_send(side, LONG_MESSAGE);
	(void) hear(side->other);
	progress_for(&side->node, 0.2);
	tell(side->other, side->node.port);
	pause();
}

static void start_anew(struct peer survivor, int unused)
{
	struct side side = {{FI_EP_RDM, .size = LONG_MESSAGE}, survivor};
	int i;

	side.node.port = (uint16_t) hear(survivor);
	node_open(&side.node);
	side.peer = node_insert(&side.node, (uint16_t) hear(survivor));
	for (i = 0; i < 2; i++)
		send_pattern(&side.node, side.peer, LONG_MESSAGE, i);
	pair_meet(&side);
}

/* Older tcp spoils the queue that the survivor's other connections share. */
TEST(host_restarts_in_the_middle_of_a_read, .on = "tcp")
{
	struct side side;
	struct node *node = &side.node;
	struct peer successor;
	uint64_t port;
	int i;

	enter_own_network();
	successor = peer_start(start_anew, 0);
	start(&side, (struct node){FI_EP_RDM, .size = LONG_MESSAGE},
	      half_answer);
	OK(fi_recv(node->ep, node->buf, LONG_MESSAGE, node->desc,
		   FI_ADDR_UNSPEC, &side));
	progress_for(node, 0.3);
	tell(side.other, 0);
	port = hear(side.other);
	progress_for(node, 0.3);
	drop_packets(format("tcp sport %lu", port));
	peer_kill(side.other);

	side.other = successor;
	tell(successor, port);
	tell(successor, node->port);
	MUST(first_error(node).op_context == &side);
	MUST_CONTAIN(messages(), "it has started anew");
	for (i = 0; i < 2; i++)
		receive_pattern(node, LONG_MESSAGE, i);
	pair_meet(&side);
	peer_join(successor);
	node_close(node);
}
