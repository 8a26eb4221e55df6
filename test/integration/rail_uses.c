/* SPDX-License-Identifier: BSD-2-Clause */
/* Failover on two rails, with each kind of address, memory and operation. */
#include <stdio.h>

#include "device.h"
#include "rails.h"

TEST_FILE(.needs = "rails", .timeout = 240, .setup = rails_record_events,
	  .tags = "moves")

static void move_and_return(struct stream *stream, const char *what)
{
	await_traffic_on(stream, 0);
	fault(stream, what);
	await_traffic_on(stream, 1);
	fault(stream, "mend 0");
	await_traffic_on(stream, 0);
	rails_finish(stream);
	MUST(!strstr(messages(), "resil: error"));
}

TEST(auto_learns_the_rails_at_first_contact)
{
	char name[sizeof(struct sockaddr_in)];
	size_t len = sizeof(name);
	struct stream stream;

	setenv("FI_RESIL_FAILOVER", "auto", 1);
	rails_start(&stream);
	OK(fi_getname(&stream.side.node.ep->fid, name, &len));
	move_and_return(&stream, "drop 0");
}

TEST(stream_moves_within_a_memlock_budget, .on = "verbs")
{
	struct stream stream;

	rails_memlock = 8 * MIB;
	rails_start(&stream);
	move_and_return(&stream, "down 0");
	MUST_CONTAIN(messages(), "[memlock-fit]");
	MUST(!strstr(messages(), "[failover-limited]"));
}

TEST(stream_moves_over_ipv6, .on = "tcp")
{
	struct stream stream;

	run_shell("ip -6 rule add pref 100 lookup local; ip -6 rule del pref 0;"
		  "for rail in 0 1; do for end in a:1:2 b:2:1; do"
		  "  dev=${end%%:*}$rail me=${end#*:}; me=fd1$rail::${me%:*};"
		  "  peer=fd1$rail::${end##*:} table=6$rail${end##*:};"
		  "  ip addr add $me/64 dev $dev nodad &&"
		  "  ip -6 rule add pref 10 iif $dev lookup local &&"
		  "  ip -6 rule add pref 20 from $me to $peer iif lo lookup "
		  "$table &&"
		  "  ip route add $peer dev $dev table $table || exit; done; "
		  "done");
	setenv("TEST_ADDRESS", "fd10::1", 1);
	setenv("TEST_FAR_ADDRESS", "fd10::2", 1);
	rails_start(&stream);
	move_and_return(&stream, "drop 0");
	MUST_CONTAIN(messages(), "the connection to [fd10::2]");
}

TEST(port_that_was_down_at_first_joins, .on = "tcp")
{
	struct stream stream;

	rails_first_fault = "down 1";
	rails_start(&stream);
	await_traffic_on(&stream, 0);
	fault(&stream, "mend 1");
	stream_for(&stream, 3);
	fault(&stream, "down 0");
	await_traffic_on(&stream, 1);
	rails_finish(&stream);
}

static const size_t write_sizes[] = {8, 100000, MIB};
static size_t write_size;

static void write_when_told(struct side *side)
{
	struct node *node = &side->node;

	receive_pattern(node, 100, 1);
	progress_until_told(node, side->other);
	memset(node->buf, 1, write_size);
	OK(SETTLED(node, fi_write(node->ep, node->buf, write_size, node->desc,
				  side->peer, side->rma_address, side->rma_key,
				  node)));
	await_successes(node, 1);
	pair_meet(side);
}

/* The write arrives and its acknowledgement is lost.  Its target, which polls
 * the last byte, has by then used the memory again. */
TEST(write_lands_once, .variants = COUNT(write_sizes))
{
	double end = seconds() + PATIENCE;
	struct side side;
	struct node *node = &side.node;

	write_size = write_sizes[_i];
	rails_pair(&side, (struct node){FI_EP_RDM}, write_when_told);
	send_pattern(node, side.peer, 100, 1);
	progress_for(node, 0.5);
	memset(node->buf, 0, write_size);
	fault(NULL, "drop-one-way 0");
	tell(side.other, 0);
	while (!rails_peek(node, write_size - 1))
		MUST(seconds() < end);
	MUST(!memchr(node->buf, 0, write_size));

	fill(node->buf, write_size, 2);
	pair_meet(&side);
	verify(node->buf, write_size, 2);
	MUST(rails_events("path-moved"));
	pair_finish(&side);
}

static void take_writes(struct side *side)
{
	struct fi_cq_err_entry entry;

	for (int i = 0; i < 2 * COUNT(write_sizes); i++) {
		entry = await_completion(&side->node);
		MUST(!entry.err && entry.flags & FI_REMOTE_CQ_DATA);
		MUST_BE(entry.data, UINT64_MAX - (uint64_t) i);
		MUST_BE(entry.len, write_sizes[i % COUNT(write_sizes)]);
		verify(side->node.buf, entry.len, (uint64_t) i);
		pair_meet(side);
	}
}

TEST(write_with_data_has_its_length_on_each_rail)
{
	struct side side;
	struct node *node = &side.node;
	size_t len;

	rails_pair(&side, (struct node){FI_EP_RDM}, take_writes);
	for (int i = 0; i < 2 * COUNT(write_sizes); i++) {
		if (i == COUNT(write_sizes))
			fault(NULL, "drop 0");
		len = write_sizes[i % COUNT(write_sizes)];
		fill(node->buf, len, (uint64_t) i);
		OK(SETTLED(node,
			   fi_writedata(node->ep, node->buf, len, node->desc,
					UINT64_MAX - (uint64_t) i, side.peer,
					side.rma_address, side.rma_key, node)));
		await_successes(node, 1);
		pair_meet(&side);
	}
	pair_finish(&side);
}

static void idle(struct side *side)
{
	receive_pattern(&side->node, 100, 1);
	while (!has_spoken(side->other)) {
		progress(&side->node);
		nap(0.001);
	}
	(void) hear(side->other);
	receive_pattern(&side->node, 100, 2);
}

/* Its peer is inserted by name, in a vector that another endpoint shares. */
TEST(lost_inject_fails_the_endpoint_that_sent_it, .on = "tcp")
{
	struct sockaddr_in peer;
	size_t len = sizeof(peer);
	struct side side;
	struct node *node = &side.node;
	struct fid_ep *other;

	setenv("FI_RESIL_FAILOVER", "auto", 1);
	setenv("FI_RESIL_PEER_TIMEOUT", "1", 1);
	rails_pair(&side, (struct node){FI_EP_RDM}, idle);
	OK(fi_av_lookup(node->av, side.peer, &peer, &len));
	OK(fi_av_remove(node->av, &side.peer, 1, 0));
	MUST_BE(fi_av_insertsvc(node->av, far_address(),
				format("%u", ntohs(peer.sin_port)), &side.peer,
				0, NULL),
		1);
	other = node_endpoint(node, node->info);
	OK(fi_enable(other));
	send_pattern(node, side.peer, 100, 1);
	progress_for(node, 0.5);
	fault(NULL, "drop 0 1");
	OK(fi_inject(node->ep, "x", 1, side.peer));
	progress_for(node, 3);
	fault(NULL, "mend 0 1");

	tell(side.other, 0);
	fill(node->buf, 100, 2);
	OK(SETTLED(node, fi_send(other, node->buf, 100, node->desc, side.peer,
				 node)));
	await_successes(node, 1);
	MUST_BE(SETTLED(node, fi_inject(node->ep, "y", 1, side.peer)),
		-FI_ECONNRESET);
	OK(fi_close(&other->fid));
	pair_finish(&side);
}

static const size_t device_sizes[] = {64, 16384, 100000, MIB};

static void echo_on_device(struct side *side)
{
	struct node *node = &side->node;
	struct fid_mr *mr = device_register(node);

	for (int i = 0; i < 2 * COUNT(device_sizes); i++) {
		OK(fi_recv(node->ep, DEVICE_BASE, MIB, fi_mr_desc(mr),
			   FI_ADDR_UNSPEC, NULL));
		await_successes(node, 1);
		OK(SETTLED(node, fi_send(node->ep, DEVICE_BASE,
					 device_sizes[i % COUNT(device_sizes)],
					 fi_mr_desc(mr), side->peer, NULL)));
		await_successes(node, 1);
	}
	OK(fi_close(&mr->fid));
}

/* Under tcp's other name, the stand-in gets failover too. */
TEST(device_memory_is_reached_from_each_rail, .on = "tcp")
{
	struct side side;
	struct node *node = &side.node;
	size_t len;

	device_map();
	setenv("TEST_STAND_IN_NAME", "net", 1);
	setenv("TEST_PROVIDER", "resil;net", 1);
	rails_pair(&side, (struct node){FI_EP_RDM, FI_MSG | FI_HMEM},
		   echo_on_device);
	for (int i = 0; i < 2 * COUNT(device_sizes); i++) {
		if (i == COUNT(device_sizes))
			fault(NULL, "drop 0");
		len = device_sizes[i % COUNT(device_sizes)];
		send_pattern(node, side.peer, len, (uint64_t) i);
		receive_pattern(node, len, (uint64_t) i);
	}
	MUST_CONTAIN(messages(), "to net on a1");
	pair_finish(&side);
}

static void take_two_and_tell(struct side *side)
{
	receive_pattern(&side->node, 100, 1);
	receive_pattern(&side->node, 100, 2);
	tell(side->other, 0);
}

TEST(idle_endpoint_moves_while_the_program_uses_another)
{
	double end = seconds() + PATIENCE;
	struct side side;
	struct node other;

	rails_pair(&side, (struct node){FI_EP_RDM}, take_two_and_tell);
	other = side.node;
	OK(fi_cq_open(other.domain, &(struct fi_cq_attr){0}, &other.cq, NULL));
	other.ep = node_endpoint(&other, other.info);
	OK(fi_enable(other.ep));
	send_pattern(&side.node, side.peer, 100, 1);
	fault(NULL, "drop 0");

	send_pattern(&side.node, side.peer, 100, 2);
	for (; !has_spoken(side.other); progress(&other))
		MUST(seconds() < end);
	(void) hear(side.other);
	OK(fi_close(&other.ep->fid));
	OK(fi_close(&other.cq->fid));
	pair_finish(&side);
}

#define FLOOD	   200
#define FLOOD_SIZE 10000

static void take_flood_in_an_outage(struct side *side)
{
	progress_until_told(&side->node, side->other);
	for (int i = 0; i < FLOOD / 2; i++)
		receive_pattern(&side->node, FLOOD_SIZE, (uint64_t) i);
	tell(side->other, 0);
	for (int i = FLOOD / 2; i < FLOOD; i++)
		receive_pattern(&side->node, FLOOD_SIZE, (uint64_t) i);
	pair_meet(side);
	pair_meet(side);
}

/* Otherwise a send would wait for its receive from then on. */
TEST(throttle_ends_though_the_flood_ended_in_a_move, .on = "tcp")
{
	struct side side;
	struct node *node = &side.node;
	int sent = 0;

	setenv("FI_RESIL_UNEXPECTED_LIMIT", "900k", 1);
	rails_pair(&side, (struct node){FI_EP_RDM}, take_flood_in_an_outage);
	/* The limit is passed with the last few of these. */
	while (sent < FLOOD / 2) {
		fill(node->buf, FLOOD_SIZE, (uint64_t) sent++);
		OK(SETTLED(node, fi_inject(node->ep, node->buf, FLOOD_SIZE,
					   side.peer)));
	}
	progress_for(node, 0.5);
	MUST_CONTAIN(messages(), "[unexpected-flood]");
	fault(NULL, "down 0 1");
	progress_for(node, 1.2);
	tell(side.other, 0);
	progress_for(node, 0.5);
	fault(NULL, "mend 0 1");
	progress_until_told(node, side.other);
	while (sent < FLOOD)
		send_pattern(node, side.peer, FLOOD_SIZE, (uint64_t) sent++);
	pair_meet(&side);
	send_pattern(node, side.peer, FLOOD_SIZE, 0);
	pair_meet(&side);
	pair_finish(&side);
}
