/* SPDX-License-Identifier: BSD-2-Clause */
/* Faults on two rails, under test/integration/with-rails. */
#include <signal.h>
#include <stdio.h>

#include "rails.h"

#define TIMEOUT 4

static const char *const faults[] = {"down 0", "drop 0", "drop-one-way 0"};

TEST_FILE(.needs = "rails", .timeout = 240, .setup = rails_record_events)

static void shorten_timeout(void)
{
	setenv("FI_RESIL_PEER_TIMEOUT", format("%d", TIMEOUT), 1);
}

TEST(healthy_stream_stays_and_says_nothing, .tags = "moves")
{
	struct stream stream;

	rails_start(&stream);
	await_traffic_on(&stream, 0);
	stream_for(&stream, 2);
	rails_finish(&stream);
	ck_assert_str_eq(messages(), "");
}

TEST(stream_moves_and_returns, .variants = COUNT(faults), .tags = "moves")
{
	struct stream stream;

	rails_start(&stream);
	await_traffic_on(&stream, 0);
	fault(&stream, faults[_i]);
	await_traffic_on(&stream, 1);
	MUST(rails_events("path-moved") && !rails_events("path-restored"));
	MUST_CONTAIN(messages(), format("has moved from %s on ", backend()));

	fault(&stream, "mend 0");
	await_traffic_on(&stream, 0);
	MUST_BE(node_counters(&stream.side.node).moves,
		rails_events("path-moved") + rails_events("path-restored"));
	MUST(rails_events("path-restored"));
	rails_finish(&stream);
	MUST(!strstr(messages(), "resil: error"));
}

/*
 * Endpoints end at every kind of moment, and each shares a queue with earlier
 * ones.
 */
TEST(stream_survives_many_resets, .on = "tcp", .tags = "moves")
{
	double end = seconds() + 4 * PATIENCE;
	struct stream stream;
	uint64_t moves;

	rails_start(&stream);
	await_traffic_on(&stream, 0);
	fault(&stream, "reset 0 1");
	while ((moves = node_counters(&stream.side.node).moves) < 100) {
		MUST(seconds() < end);
		stream.keeps_reading = moves % 20 < 10;
		stream_for(&stream, 0.1);
	}
	fault(&stream, "mend 0 1");
	rails_finish(&stream);
	MUST(!strstr(messages(), "resil: error"));
}

TEST(read_that_the_adapter_only_claims_is_repeated, .on = "verbs",
     .tags = "moves")
{
	struct stream stream;
	double end;

	rails_start(&stream);
	await_traffic_on(&stream, 0);
	fault(&stream, "stifle-reads 0 1");
	for (end = seconds() + 2 * PATIENCE;
	     node_counters(&stream.side.node).moves == 0 && seconds() < end;)
		stream_step(&stream);
	MUST(seconds() < end);
	stream_for(&stream, 3);
	fault(&stream, "mend 0 1");
	rails_finish(&stream);
}

static void offer_when_told(struct side *side)
{
	struct node *node = &side->node;

	receive_pattern(node, 100, 1);
	(void) hear(side->other);
	OK(SETTLED(node, fi_send(node->ep, node->buf, MIB, node->desc,
				 side->peer, node)));
	for (;;)
		progress(node);
}

TEST(without_failover_such_a_read_fails_the_receive, .on = "verbs",
     .tags = "moves")
{
	struct side side;
	struct node *node = &side.node;

	setenv("FI_RESIL_FAILOVER", "no", 1);
	rails_pair(&side, (struct node){FI_EP_RDM}, offer_when_told);
	send_pattern(node, side.peer, 100, 1);
	fault(NULL, "stifle-reads 0");
	OK(fi_recv(node->ep, node->buf, MIB, node->desc, FI_ADDR_UNSPEC, node));
	tell(side.other, 0);
	MUST_BE(await_completion(node).err, FI_ECONNRESET);
	MUST_CONTAIN(messages(), "[peer-lost]");
	peer_kill(side.other);
}

/* The names are known, but no connection has been made. */
static void begin_when_told(struct side *side)
{
	struct stream stream = {*side};

	(void) hear(side->other);
	stream_start(&stream);
	while (!has_spoken(side->other))
		stream_step(&stream);
	(void) hear(side->other);
	stream_finish(&stream);
}

static void finish_with_one_who_was_told(struct stream *stream)
{
	tell(stream->side.other, 0);
	stream_finish(stream);
	pair_finish(&stream->side);
	MUST(!strstr(messages(), "resil: error"));
}

TEST(fault_before_first_contact, .variants = 2, .tags = "moves")
{
	struct stream stream;

	rails_pair(&stream.side, stream_model(), begin_when_told);
	fault(NULL, faults[_i]);
	tell(stream.side.other, 0);
	stream_start(&stream);
	await_traffic_on(&stream, 1);
	MUST_CONTAIN(messages(), "[path-moved]");
	finish_with_one_who_was_told(&stream);
}

/* The far side has yet to make its first call. */
TEST(fault_during_set_up, .variants = 2, .tags = "moves")
{
	struct stream stream;

	rails_pair(&stream.side, stream_model(), begin_when_told);
	stream_start(&stream);
	stream_for(&stream, 1);
	fault(&stream, faults[_i]);
	tell(stream.side.other, 0);
	await_traffic_on(&stream, 1);
	finish_with_one_who_was_told(&stream);
}

TEST(fault_during_another_failover, .tags = "moves")
{
	struct stream stream;

	rails_start(&stream);
	await_traffic_on(&stream, 0);
	fault(&stream, "drop 0");
	stream_for(&stream, 1.2);
	fault(&stream, "drop 1");
	stream_for(&stream, 2);
	fault(&stream, "mend 0");
	await_traffic_on(&stream, 0);
	rails_finish(&stream);
}

TEST(one_path_rides_out_a_flap, .variants = 2)
{
	struct stream stream;

	setenv("FI_RESIL_HCA", "a0", 1);
	rails_start(&stream);
	await_traffic_on(&stream, 0);
	fault(&stream, faults[_i]);
	stream_for(&stream, 3);
	fault(&stream, "mend 0");
	await_traffic_on(&stream, 0);
	rails_finish(&stream);
	MUST(!strstr(messages(), "resil: error"));
}

static void receive_three(struct side *side)
{
	int i;

	for (i = 0; i < 3; i++)
		receive_pattern(&side->node, 100, (uint64_t) i);
}

/* The connection is made before the cables are pulled, or afterwards. */
TEST(one_host_needs_no_carrier, .variants = 2, .on = "tcp")
{
	const char *ports = getenv("TEST_PORTS");
	struct side side;

	shorten_timeout();
	setenv("TEST_FAR_ADDRESS", test_address(), 1);
	MUST(ports);
	setenv("TEST_FAR_PORTS", ports, 1);
	rails_pair(&side, (struct node){FI_EP_RDM}, receive_three);
	if (_i)
		fault(NULL, "down 0 1");
	progress_for(&side.node, 0.5);
	send_pattern(&side.node, side.peer, 100, 0);
	fault(NULL, "down 0 1");
	send_pattern(&side.node, side.peer, 100, 1);
	progress_for(&side.node, TIMEOUT + 2);
	send_pattern(&side.node, side.peer, 100, 2);
	pair_finish(&side);
	ck_assert_str_eq(messages(), "");
}

TEST(outage_of_nearly_the_timeout_is_survived, .variants = 2, .on = "tcp")
{
	struct stream stream;

	shorten_timeout();
	rails_start(&stream);
	await_traffic_on(&stream, 0);
	fault(&stream, "drop 0 1");
	stream_for(&stream, TIMEOUT - 0.5);
	fault(&stream, _i ? "mend 1" : "mend 0");
	await_traffic_on(&stream, _i);
	rails_finish(&stream);
	MUST(!strstr(messages(), "resil: error"));
}

/* While it computes, or is stopped; with a fault meanwhile, or with none. */
TEST(busy_peer_is_not_taken_for_dead, .variants = 4)
{
	bool is_stopped = _i & 1, has_fault = _i & 2;
	struct stream stream;

	shorten_timeout();
	rails_start(&stream);
	await_traffic_on(&stream, 0);
	if (is_stopped)
		OK(kill(stream.side.other.pid, SIGSTOP));
	else
		rails_far_computes(&stream, 3 * TIMEOUT);
	if (has_fault)
		fault(&stream, "drop 0");
	stream_for(&stream, 3 * TIMEOUT);
	OK(kill(stream.side.other.pid, SIGCONT));

	await_traffic_on(&stream, has_fault);
	rails_finish(&stream);
	MUST_LACK(messages(), has_fault ? "resil: error" : "resil:");
}

static void take_two_and_tell(struct side *side)
{
	receive_pattern(&side->node, 100, 1);
	receive_pattern(&side->node, 100, 2);
	tell(side->other, 0);
}

TEST(completed_send_arrives_while_its_sender_computes)
{
	struct side side;

	rails_pair(&side, (struct node){FI_EP_RDM}, take_two_and_tell);
	send_pattern(&side.node, side.peer, 100, 1);
	fault(NULL, "drop 0");
	send_pattern(&side.node, side.peer, 100, 2);
	(void) hear(side.other);
	pair_finish(&side);
}

static void take_two(struct side *side)
{
	take_two_and_tell(side);
	_exit(0);
}

TEST(closing_moves_what_is_not_there_yet)
{
	struct side side;

	rails_pair(&side, (struct node){FI_EP_RDM}, take_two);
	send_pattern(&side.node, side.peer, 100, 1);
	fault(NULL, "drop 0");
	send_pattern(&side.node, side.peer, 100, 2);
	node_close(&side.node);
	peer_join(side.other);
}

static void take_one_and_idle(struct side *side)
{
	receive_pattern(&side->node, 100, 1);
	for (;;) {
		progress(&side->node);
		nap(0.001);
	}
}

static void start_with_short_timeout(struct side *side)
{
	shorten_timeout();
	rails_pair(side, (struct node){FI_EP_RDM}, take_one_and_idle);
	send_pattern(&side->node, side->peer, 100, 1);
}

/* A long send that waits for its receive, and then a read and a write. */
TEST(all_fails_when_no_path_is_left, .variants = 3)
{
	struct side side;
	struct node *node = &side.node;
	struct fi_cq_err_entry entry;
	int contexts[3] = {0}, posted = 1, i;
	double cut_at;
	ssize_t ret;

	start_with_short_timeout(&side);
	OK(SETTLED(node, fi_send(node->ep, node->buf, MIB, node->desc,
				 side.peer, &contexts[0])));
	nap(0.5);
	if (_i == 2) {
		OK(kill(side.other.pid, SIGSTOP));
		fault(NULL, "drop 1");
		peer_kill(side.other);
	} else {
		fault(NULL, _i ? "drop 1 0" : "down 1 0");
	}
	cut_at = seconds();
	/* Once the move has begun, the call itself gets the error. */
	ret = SETTLED(node,
		      fi_read(node->ep, node->buf, 100, node->desc, side.peer,
			      side.rma_address, side.rma_key, &contexts[1]));
	if (!ret) {
		posted++;
		ret = SETTLED(node,
			      fi_write(node->ep, node->buf, 100, node->desc,
				       side.peer, side.rma_address,
				       side.rma_key, &contexts[2]));
		posted += !ret;
	}
	MUST(!ret || ret == -FI_ECONNRESET);

	for (i = 0; i < posted; i++) {
		entry = await_completion(node);
		MUST_BE(entry.err, FI_ECONNRESET);
		MUST_BE(++*(int *) entry.op_context, 1);
	}
	ck_assert_double_lt(seconds() - cut_at, TIMEOUT + 2);
	MUST_CONTAIN(messages(), "[peer-lost]");
	MUST_CONTAIN(messages(), "no path to it has worked");
	if (_i != 2)
		peer_kill(side.other);
}

/* It would otherwise go on over a new connection, with a hole in its stream. */
TEST(sender_of_lost_injects_gets_an_error)
{
	double end = 0;
	struct side side;
	ssize_t ret = 0;

	start_with_short_timeout(&side);
	fault(NULL, "drop 1 0");
	for (end = seconds() + TIMEOUT + 2; !ret || ret == -FI_EAGAIN;
	     progress(&side.node)) {
		MUST(seconds() < end);
		ret = fi_inject(side.node.ep, "x", 1, side.peer);
	}
	MUST_CONTAIN(messages(), "[peer-lost]");
	peer_kill(side.other);
}

static void call_again_when_told(struct side *side)
{
	receive_pattern(&side->node, 100, 1);
	while (!has_spoken(side->other))
		progress(&side->node);
	send_pattern(&side->node, side->peer, 100, 2);
	for (;;)
		progress(&side->node);
}

TEST(lost_inject_is_reported_though_the_peer_calls_first)
{
	struct side side;
	struct node *node = &side.node;

	shorten_timeout();
	rails_pair(&side, (struct node){FI_EP_RDM}, call_again_when_told);
	send_pattern(node, side.peer, 100, 1);
	/* Until the hellos are counted, so that only the inject is lost. */
	progress_for(node, 0.5);
	fault(NULL, "drop 1 0");
	OK(fi_inject(node->ep, "x", 1, side.peer));
	progress_for(node, TIMEOUT + 3);
	fault(NULL, "mend 0 1");
	tell(side.other, 0);

	receive_pattern(node, 100, 2);
	MUST_BE(SETTLED(node, fi_inject(node->ep, "y", 1, side.peer)),
		-FI_ECONNRESET);
	peer_kill(side.other);
}

static void must_not_grow(const char *side, struct usage warm,
			  struct usage last)
{
	printf("# %s: heap %+ld B, pinned %+ld KiB, files %+d\n", side,
	       (long) (last.heap - warm.heap), last.pinned - warm.pinned,
	       last.files - warm.files);
	OK(fflush(stdout));
	MUST(last.files <= warm.files && last.pinned <= warm.pinned);
	ck_assert_uint_lt(last.heap, warm.heap + 65536);
}

static struct usage near_usage(struct stream *stream)
{
	return usage_now();
}

/* Messages that wait for a receive are on the heap, but only for a moment. */
static struct usage least_of(struct usage (*measure)(struct stream *stream),
			     struct stream *stream)
{
	struct usage least = measure(stream), usage;
	int i;

	for (i = 0; i < 50; i++) {
		stream_for(stream, 0.01);
		usage = measure(stream);
		if (usage.heap < least.heap)
			least = usage;
	}
	return least;
}

static void cut_and_mend(struct stream *stream, uint64_t *random, long rounds)
{
	static const char *const kinds[] = {
		"down",	   "drop",    "drop-one-way",	 "narrow",
		"lose=40", "lose=10", "throttle=10mbit", "reset"};
	static const char *const rails[] = {"0", "0", "1", "1", "0 1"};
	uint64_t received;

	while (rounds--) {
		fault(stream,
		      format("%s %s", kinds[next_random(random) % COUNT(kinds)],
			     rails[next_random(random) % COUNT(rails)]));
		stream_for(stream, next_random(random) % 5000 / 1000.0);
		fault(stream, "mend 0 1");
		for (received = stream->received + 50;
		     stream->received < received;)
			stream_step(stream);
		stream_for(stream, next_random(random) % 1000 / 1000.0);
		if (rounds && rounds % 20 == 0) {
			printf("# %ld cuts to go; heap %zu B, pinned %ld KiB\n",
			       rounds, usage_now().heap, usage_now().pinned);
			OK(fflush(stdout));
		}
	}
	/* A rail that has relapsed often has minutes to wait. */
	fault(stream, "down 1");
	await_traffic_on(stream, 0);
	fault(stream, "mend 1");
	/* A trial lasts for 3 s, and Soft-RoCE's old endpoint for 4 s more. */
	stream_for(stream, 8);
}

/* TEST_ROUNDS sets the number of cuts, and TEST_SEED their kinds and times. */
TEST(stream_survives_random_cuts, .tags = "long")
{
	uint64_t random = (uint64_t) number_from("TEST_SEED", 1);
	long rounds = number_from("TEST_ROUNDS", 6);
	struct usage near, far;
	struct stream stream;

	/* Its entries grow with the longest message that a buffer has held. */
	setenv("FI_MR_CACHE_MAX_COUNT", "0", 1);
	rails_start(&stream);
	await_traffic_on(&stream, 0);
	/* Each path has its queue once it has been used. */
	fault(&stream, "down 0");
	await_traffic_on(&stream, 1);
	/* Records are kept for reuse, and grow to the deepest backlog. */
	cut_and_mend(&stream, &random, 4 + rounds / 10);
	near = least_of(near_usage, &stream);
	far = least_of(rails_far_usage, &stream);

	cut_and_mend(&stream, &random, rounds);
	printf("# %ld cuts, %lu moves, %lu messages\n", rounds,
	       node_counters(&stream.side.node).moves, stream.received);
	must_not_grow("near", near, least_of(near_usage, &stream));
	must_not_grow("far", far, least_of(rails_far_usage, &stream));
	rails_finish(&stream);
}
