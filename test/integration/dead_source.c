/* SPDX-License-Identifier: BSD-2-Clause */
/* Receives that name a source which dies, leaves, comes back or only looks
 * dead. */
#include <signal.h>
#include <sys/wait.h>

#include "pair.h"

#define TIMEOUT (on_tcp() ? 1.0 : 2.0)
#define CAPS	(FI_TAGGED | FI_MSG | FI_DIRECTED_RECV)

static const struct node model = {FI_EP_RDM, CAPS};

static void setup(void)
{
	use_resil();
	capture_messages();
	setenv("FI_RESIL_PEER_TIMEOUT", format("%g", TIMEOUT), 1);
	setenv("FI_RESIL_CONNECT_TIMEOUT", format("%g", 2 * TIMEOUT), 1);
}

TEST_FILE(.on = ANY_BACKEND, .setup = setup)

static void as_rank_7(void)
{
	setenv("PMI_RANK", "7", 1);
}

static void post(struct side *side, uint64_t tag)
{
	OK(fi_trecv(side->node.ep, side->node.buf, 64, side->node.desc,
		    side->peer, tag, 0, side));
}

static void send_tag(struct side *side, uint64_t tag)
{
	OK(SETTLED(&side->node,
		   fi_tsend(side->node.ep, side->node.buf, 8, side->node.desc,
			    side->peer, tag, side)));
	await_successes(&side->node, 1);
}

static void greet(struct side *side)
{
	receive_pattern(&side->node, 1, 0);
	pair_meet(side);
}

static void start_with(struct side *side, struct pair pair)
{
	pair_start(&pair, side);
	send_pattern(&side->node, side->peer, 1, 0);
	pair_meet(side);
}

static void start(struct side *side, void (*far)(struct side *side))
{
	start_with(side, (struct pair){model, NULL, as_rank_7, far});
}

static void stand_still(struct side *side)
{
	greet(side);
	pause();
}

static void expect_nothing(struct side *side, double duration)
{
	struct fi_cq_err_entry entry;
	double end = seconds() + duration;

	for (; seconds() < end; nap(0.001))
		MUST(!poll_completion(&side->node, &entry));
}

static struct fi_cq_err_entry expect_failure(struct side *side, int err)
{
	struct fi_cq_err_entry entry = await_completion(&side->node);

	MUST_BE(entry.err, err);
	MUST(entry.op_context == side && entry.flags & FI_RECV);
	return entry;
}

static void send_two_and_stand_still(struct side *side)
{
	greet(side);
	send_tag(side, 1);
	send_tag(side, 2);
	tell(side->other, 0);
	pause();
}

TEST(killed_source_fails_what_it_has_not_sent, .variants = 2)
{
	struct fi_cq_err_entry entry;
	struct side side;
	struct node *node = &side.node;
	double killed_at;

	skip_unless(!_i || (!on_scif() && !getenv("FI_RESIL_FAILOVER")),
		    "needs a plain peer");
	start_with(&side, (struct pair){model, NULL, _i ? use_plain : as_rank_7,
					send_two_and_stand_still});
	post(&side, 3);
	post(&side, 1);
	OK(fi_trecv(node->ep, node->buf, 64, node->desc, FI_ADDR_UNSPEC, 4, 0,
		    node));
	await_successes(node, 1);
	progress_until_told(node, side.other);
	peer_kill(side.other);
	killed_at = seconds();

	entry = expect_failure(&side, FI_ECONNRESET);
	ck_assert_double_gt(seconds() - killed_at, TIMEOUT - 0.1);
	MUST_CONTAIN(fi_cq_strerror(node->cq, entry.prov_errno, NULL, NULL, 0),
		     "[peer-lost]");
	MUST_BE(occurrences(messages(), "resil: error"), 1);
	MUST(_i || strstr(messages(), "; it is rank 7 on "));

	post(&side, 2);
	await_successes(node, 1);
	post(&side, 2);
	(void) expect_failure(&side, FI_ECONNRESET);
	/* The wildcard stays. */
	expect_nothing(&side, 0.3);
	node_close(node);
}

TEST(sleeper_wakes_for_the_failure)
{
	struct pair pair = {model, NULL, as_rank_7, stand_still};
	struct fi_cq_err_entry entry;
	struct side side;

	pair.model.wait = FI_WAIT_UNSPEC;
	start_with(&side, pair);
	post(&side, 1);
	peer_kill(side.other);
	MUST_BE(fi_cq_sread(side.node.cq, &entry, 1, NULL, 20000), -FI_EAVAIL);
	(void) expect_failure(&side, FI_ECONNRESET);
	node_close(&side.node);
}

TEST(peek_at_a_dead_source_fails_too)
{
	struct fi_cq_err_entry entry;
	struct side side;
	double end;

	start(&side, stand_still);
	peer_kill(side.other);
	end = seconds() + PATIENCE;
	do {
		OK(fi_trecvmsg(side.node.ep,
			       &(struct fi_msg_tagged){.addr = side.peer,
						       .context = &side},
			       FI_PEEK));
		entry = await_completion(&side.node);
		relax();
	} while (entry.err == FI_ENOMSG && seconds() < end);
	MUST_BE(entry.err, FI_ECONNRESET);
	node_close(&side.node);
}

/* Over verbs it needs the guest's rails, and over tcp a network of its own. */
TEST(vanished_host_fails_the_receive, .on = "tcp verbs")
{
	struct side side;
	double cut_at;

	skip_unless(on_tcp() || getenv("TEST_FAR_ADDRESS"), "needs rails");
	if (on_tcp())
		enter_own_network();
	start(&side, stand_still);
	post(&side, 1);
	drop_packets("");
	cut_at = seconds();
	(void) expect_failure(&side, FI_ECONNRESET);
	cut_at = seconds() - cut_at;
	pass_packets();
	ck_assert_double_gt(cut_at, TIMEOUT - 0.2);
	ck_assert_double_lt(cut_at, TIMEOUT + 3);
	MUST_CONTAIN(messages(), "; it is rank 7 on ");
	peer_kill(side.other);
}

static void compute_and_send(struct side *side)
{
	greet(side);
	(void) hear(side->other);
	send_tag(side, 1);
}

TEST(busy_or_stopped_source_fails_nothing, .variants = 2, .tags = "slow")
{
	struct side side;

	start(&side, compute_and_send);
	post(&side, 1);
	OK(kill(side.other.pid, _i ? SIGSTOP : 0));
	expect_nothing(&side, 5 * TIMEOUT);
	OK(kill(side.other.pid, SIGCONT));
	tell(side.other, 0);
	await_successes(&side.node, 1);
	pair_finish(&side);
	ck_assert_str_eq(messages(), "");
}

enum ending {
	CLOSES,
	EXITS,
	EXITS_UNLOCKED,
	EXITS_WITH_AN_ERROR,
	ENDINGS
};

static enum ending ending;

static void end(struct side *side)
{
	greet(side);
	(void) hear(side->other);
	if (ending == CLOSES)
		node_close(&side->node);
	exit(ending == EXITS_WITH_AN_ERROR);
}

TEST(only_a_normal_end_leaves_the_receive_to_be_cancelled, .variants = ENDINGS)
{
	struct pair pair = {model, NULL, as_rank_7, end};
	struct side side;

	ending = (enum ending) _i;
	pair.model.threading =
		_i == EXITS_UNLOCKED ? FI_THREAD_DOMAIN : FI_THREAD_SAFE;
	start_with(&side, pair);
	post(&side, 1);
	tell(side.other, 0);
	if (_i == EXITS_WITH_AN_ERROR) {
		(void) expect_failure(&side, FI_ECONNRESET);
	} else {
		expect_nothing(&side, 3 * TIMEOUT);
		OK(fi_cancel(&side.node.ep->fid, &side));
		(void) expect_failure(&side, FI_ECANCELED);
		ck_assert_str_eq(messages(), "");
	}
	MUST_BE(waitpid(side.other.pid, NULL, 0), side.other.pid);
	node_close(&side.node);
}

TEST(end_without_a_goodbye_is_reported_with_nothing_pending)
{
	const char *events = format("%s/events", scratch_folder());
	struct side side;
	double end;

	setenv("FI_RESIL_EVENTS", events, 1);
	start(&side, send_two_and_stand_still);
	progress_until_told(&side.node, side.other);
	peer_kill(side.other);
	for (end = seconds() + PATIENCE; !*messages() && seconds() < end;)
		progress(&side.node);
	MUST_CONTAIN(messages(), "without a goodbye; it is rank 7 on ");
	MUST_CONTAIN(read_file(getenv("FI_RESIL_EVENTS")),
		     "\"peer_rank\":\"7\"");
	node_close(&side.node);
}

static void tell_port_and_stand_still(struct side *side)
{
	greet(side);
	tell(side->other, side->node.port);
	pause();
}

/* It only listens, and computes for longer than the timeout. */
static void start_anew(struct peer survivor, int unused)
{
	struct side side = {model, survivor};

	side.node.address = go_far();
	side.node.port = (uint16_t) hear(survivor);
	node_open(&side.node);
	side.peer = node_insert(&side.node, (uint16_t) hear(survivor));
	tell(survivor, 0);
	(void) hear(survivor);
	send_tag(&side, 1);
	pair_meet(&side);
	node_close(&side.node);
}

TEST(source_that_comes_back_in_time_is_used_again, .on = "tcp")
{
	struct peer successor = peer_start(start_anew, 0);
	struct side side;
	uint64_t port;

	start(&side, tell_port_and_stand_still);
	port = hear(side.other);
	post(&side, 1);
	peer_kill(side.other);
	side.other = successor;
	tell(successor, port);
	tell(successor, side.node.port);
	(void) hear(successor);
	expect_nothing(&side, TIMEOUT + 3);
	tell(successor, 0);
	await_successes(&side.node, 1);
	pair_finish(&side);
}

static void send_into_the_void(struct side *side)
{
	greet(side);
	if (hear(side->other))
		send_tag(side, 1);
	tell(side->other, 0);
	progress_until_told(&side->node, side->other);
	send_tag(side, 1);
}

/* Both ends live on.  The second variant loses a send that had completed. */
TEST(reset_fails_the_receive_only_if_a_message_is_lost, .variants = 2,
     .on = "tcp")
{
	struct side side;

	skip_unless(!getenv("FI_RESIL_FAILOVER"),
		    "failover would send it again");
	enter_own_network();
	/* The link is mended at the first message, which may take a second. */
	setenv("FI_RESIL_PEER_TIMEOUT", "20", 1);
	start(&side, send_into_the_void);
	post(&side, 1);
	/* A delayed ACK of the greeting would bring the reset too early. */
	nap(0.3);
	run_shell("nft 'add table inet cut; add chain inet cut in { type "
		  "filter hook input "
		  "priority 0; }; add rule inet cut in tcp flags != rst tcp "
		  "flags != rst,ack reject with tcp reset'");
	tell(side.other, (uint64_t) _i);
	(void) hear(side.other);
	while (!*messages())
		progress(&side.node);
	pass_packets();
	tell(side.other, 0);
	MUST_BE(await_completion(&side.node).err, _i ? FI_ECONNRESET : 0);
	MUST(!_i || strstr(node_last_cause(&side.node).text,
			   "its last 1 message never arrived"));
	pair_finish(&side);
}

TEST(wait_leaves_the_receive_posted)
{
	struct side side;

	setenv("FI_RESIL_ON_LOSS", "wait", 1);
	start(&side, stand_still);
	post(&side, 1);
	peer_kill(side.other);
	expect_nothing(&side, TIMEOUT + 1.5);
	node_close(&side.node);
}

static void wait_for_any(struct peer parent, int leaves)
{
	struct side side;

	setenv("FI_RESIL_ON_LOSS", "exit", 1);
	ending = leaves ? CLOSES : EXITS_WITH_AN_ERROR;
	start(&side, end);
	tell(side.other, 0);
	expect_nothing(&side, leaves ? TIMEOUT + 1.5 : PATIENCE);
}

TEST(exit_ends_a_process_that_names_nobody, .variants = 2)
{
	struct peer survivor = peer_start(wait_for_any, _i);
	int status;

	MUST_BE(waitpid(survivor.pid, &status, 0), survivor.pid);
	MUST(WIFEXITED(status));
	MUST_BE(WEXITSTATUS(status), _i ? 0 : 69);
	MUST_BE(occurrences(messages(), "error [exit-on-loss]"), !_i);
}

TEST(source_never_contacted_fails_only_under_a_launcher, .variants = 2)
{
	struct side side = {model};
	double began;

	if (_i)
		as_rank_7();
	node_open(&side.node);
	side.peer = node_insert(&side.node, unused_port());
	post(&side, 1);
	began = seconds();
	if (_i) {
		(void) expect_failure(&side, FI_ECONNREFUSED);
		ck_assert_double_gt(seconds() - began, 2 * TIMEOUT);
		MUST_CONTAIN(messages(), "error [connect-refused]");
	} else {
		expect_nothing(&side, 3 * TIMEOUT);
		MUST_BE(node_counters(&side.node).connect_attempts, 0);
	}
	node_close(&side.node);
}

static void compute_and_finish(struct side *side)
{
	if (hear(side->other))
		send_tag(side, 1);
	node_close(&side->node);
	_exit(0);
}

/* The contact waits in its backlog, until it sends or closes. */
TEST(contact_with_a_busy_source_fails_nothing, .variants = 2, .tags = "slow")
{
	struct side side;

	skip_unless(_i || !on_tcp() || fi_version() >= FI_VERSION(1, 17),
		    "this tcp drops the data of a reject");
	pair_start(&(struct pair){model, as_rank_7, NULL, compute_and_finish},
		   &side);
	post(&side, 1);
	expect_nothing(&side, 4 * TIMEOUT);
	MUST(node_counters(&side.node).connect_attempts);
	tell(side.other, (uint64_t) _i);
	if (_i)
		await_successes(&side.node, 1);
	expect_nothing(&side, _i ? 1.5 : 4 * TIMEOUT);
	peer_join(side.other);
	node_close(&side.node);
	ck_assert_str_eq(messages(), "");
}

static void make_contact(struct side *side)
{
	post(side, 1);
	while (!node_counters(&side->node).connections)
		progress(&side->node);
	progress_for(&side->node, 1.5);
	tell(side->other, 0);
	pause();
}

TEST(source_that_has_only_made_contact_is_missed_too)
{
	struct side side;

	pair_start(&(struct pair){model, NULL, as_rank_7, make_contact}, &side);
	post(&side, 1);
	progress_until_told(&side.node, side.other);
	progress_for(&side.node, 0.2);
	peer_kill(side.other);
	(void) expect_failure(&side, FI_ECONNRESET);
	node_close(&side.node);
}

/* It may have ended normally.  A silent host has not. */
TEST(job_that_moves_is_not_failed_for_a_closed_port, .variants = 2, .on = "tcp",
     .tags = "slow")
{
	struct side side = {model};
	struct fi_cq_err_entry entry = {0};
	uint16_t port;
	fi_addr_t self;
	double end;

	as_rank_7();
	enter_own_network();
	side.node.port = unused_port();
	port = (uint16_t) (side.node.port + 100);
	if (_i)
		drop_packets(format("tcp dport %d-%d", port - 8, port + 8));
	node_open(&side.node);
	self = node_insert(&side.node, side.node.port);
	side.peer = node_insert(&side.node, port);
	post(&side, 1);
	for (end = seconds() + (_i ? PATIENCE : 7);
	     seconds() < end && !entry.err; nap(0.02)) {
		OK(SETTLED(&side.node,
			   fi_tinject(side.node.ep, "x", 1, self, 9)));
		(void) poll_completion(&side.node, &entry);
	}
	MUST_BE(entry.err, _i ? FI_ETIMEDOUT : 0);
	node_close(&side.node);
}

static struct side late;

static void finish_late(void)
{
	progress_until_told(&late.node, late.other);
	progress_for(&late.node, 1.5);
	node_close(&late.node);
}

static void exit_and_go_on(struct peer parent, int port)
{
	late = (struct side){model, parent};
	OK(atexit(finish_late));
	late.node.address = go_far();
	node_open(&late.node);
	(void) hear(parent);
	send_pattern(&late.node, node_insert(&late.node, (uint16_t) port), 1,
		     0);
	exit(0);
}

TEST(exit_handler_may_still_use_the_endpoint)
{
	struct node node = model;
	struct peer peer;

	node.port = unused_port();
	peer = peer_start(exit_and_go_on, node.port);
	node_open(&node);
	tell(peer, 0);
	receive_pattern(&node, 1, 0);
	progress_for(&node, 0.5);
	node_close(&node);
	tell(peer, 0);
	peer_join(peer);
	ck_assert_str_eq(messages(), "");
}
