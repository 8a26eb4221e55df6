/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What Soft-RoCE on x86-64 forgives, and real adapters do not.  In the guest.
 */
#include <infiniband/ib.h>

#include "../../prov/transport/verbs/probe.h"
#include "../stand-ins/adapter.h"
#include "failing_tcp.h"
#include "pair.h"

#define TIMEOUT 4.0

static int empty_writes;

/* With no iovec, verbs writes past the room that it takes on its stack. */
static void check_write(const struct fi_msg_rma *msg)
{
	MUST(msg->iov_count);
	empty_writes += !msg->msg_iov->iov_len;
}

static void setup(void)
{
	use_resil();
	capture_messages();
	setenv("FI_RESIL_PEER_TIMEOUT", format("%g", TIMEOUT), 1);
	on_backend_write = check_write;
}

TEST_FILE(.on = "verbs", .setup = setup)

static void receive_one(struct side *side)
{
	receive_pattern(&side->node, 1, 0);
}

/* Closing makes one of resil's own; within a budget, so does the program. */
TEST(empty_write_has_an_iovec, .variants = 2)
{
	struct side side;
	struct node *node = &side.node;

	if (_i)
		become_user(4 * MIB, 4 * MIB);
	pair_start(&(struct pair){{_i ? FI_EP_RDM : FI_EP_MSG},
				  .far = receive_one},
		   &side);
	send_pattern(node, side.peer, 1, 0);
	if (_i) {
		OK(SETTLED(node, fi_write(node->ep, node->buf, 0, node->desc,
					  side.peer, side.rma_address,
					  side.rma_key, NULL)));
		await_successes(node, 1);
	} else {
		OK(fi_shutdown(node->ep, 0));
	}
	MUST(empty_writes);
	pair_finish(&side);
}

static void compute_and_receive(struct side *side)
{
	nap(2);
	receive_one(side);
}

TEST(probe_has_its_own_queue_pair)
{
	struct side side;

	setenv("FI_RESIL_CONNECT_TIMEOUT", "500ms", 1);
	pair_start(&(struct pair){{FI_EP_RDM}, .far = compute_and_receive},
		   &side);
	send_pattern(&side.node, side.peer, 1, 0);
	MUST(adapter.probes);
	MUST_BE(adapter.borrowed_numbers, 0);
	pair_finish(&side);
}

TEST(probe_reaches_an_infiniband_address)
{
	struct sockaddr_ib ib = {AF_IB, 0xffff,
				 .sib_sid = htobe64(0x13f0000 | 4711)};
	struct resil_wire wire = {.sock = -1};
	double end = seconds() + PATIENCE;
	struct resil_route route;
	enum resil_pulse pulse;

	adapter.ip_for_gids = test_address();
	OK(resil_addr_set(&route.dest, FI_SOCKADDR_IB, &ib, sizeof(ib)));
	route.source = route.dest;
	while ((pulse = resil_verbs_pulse(&wire, NULL, &route)) !=
	       RESIL_PULSE_ALIVE)
		MUST(pulse != RESIL_PULSE_UNASKED && seconds() < end);
	MUST_BE(adapter.probes, 1);
}

static void receive_when_told(struct side *side)
{
	receive_one(side);
	progress_until_told(&side->node, side->other);
	receive_pattern(&side->node, MIB, 1);
}

/* An adapter would give up on a write within seconds of an outage. */
TEST(waiting_connection_carries_no_probe)
{
	struct side side;
	struct node *node = &side.node;

	adapter_hide_parent("rxe0");
	pair_start(&(struct pair){{FI_EP_RDM}, .far = receive_when_told},
		   &side);
	send_pattern(node, side.peer, 1, 0);
	progress_for(node, TIMEOUT / 2);
	MUST_BE(adapter.probes, 0);

	fill(node->buf, MIB, 1);
	OK(SETTLED(node, fi_send(node->ep, node->buf, MIB, node->desc,
				 side.peer, NULL)));
	progress_for(node, TIMEOUT + 1);
	MUST_BE(empty_writes, 0);
	MUST(adapter.probes);
	tell(side.other, 0);
	await_successes(node, 1);
	pair_finish(&side);
	ck_assert_str_eq(messages(), "");
}

static void count_xrc_entries(struct peer parent, int through_resil)
{
	struct node wish = {FI_EP_MSG, .shared_rx = true};
	struct fi_info *list, *info;
	uint64_t count = 0;

	(through_resil ? use_resil : use_plain)();
	OK(fi_getinfo(TEST_API, NULL, NULL, 0, node_hints(&wish), &list));
	for (info = list; info; info = info->next)
		count += info->ep_attr->protocol == FI_PROTO_RDMA_CM_IB_XRC;
	tell(parent, count);
}

TEST(xrc_is_not_offered)
{
	adapter.has_xrc = true;
	setenv("FI_VERBS_PREFER_XRC", "1", 1);
	MUST(hear(peer_start(count_xrc_entries, false)));
	MUST_BE(hear(peer_start(count_xrc_entries, true)), 0);
	MUST_CONTAIN(messages(), "warning [xrc-unused]");
}

TEST(xrc_domain_under_the_hook_uses_its_device)
{
	struct node node = {FI_EP_RDM, .port = unused_port()};

	adapter.has_xrc = true;
	setenv("FI_VERBS_PREFER_XRC", "1", 1);
	use_hook();
	setenv("FI_OFI_RXM_USE_SRX", "1", 1);
	node_open(&node);
	MUST_CONTAIN(node.info->domain_attr->name, "-xrc");
	OK(fi_recv(node.ep, node.buf + 1, 1, node.desc, FI_ADDR_UNSPEC, NULL));
	send_pattern(&node, node_insert(&node, node.port), 1, 1);
	await_successes(&node, 1);
	MUST_CONTAIN(messages(), "warning [xrc-unused]");
	node_close(&node);
}

static bool is_offered(const char *device)
{
	struct node wish = {FI_EP_RDM};
	struct fi_info *list, *info;

	OK(fi_getinfo(TEST_API, NULL, NULL, 0, node_hints(&wish), &list));
	for (info = list; info; info = info->next) {
		if (!strcmp(info->domain_attr->name, device))
			return true;
	}
	return false;
}

static void look_before_and_after(struct peer parent, int unused)
{
	MUST(is_offered("rxe0"));
	run_shell("ip link add late0 up type dummy && "
		  "ip addr add 10.77.0.1/24 dev late0 && "
		  "rdma link add late type rxe netdev late0");
	tell(parent, is_offered("late"));
}

TEST(late_port_is_offered_or_named, .tags = "alone")
{
	struct peer program;
	bool offered;

	setenv("FI_RESIL_HCA_POLICY", "all", 1);
	program = peer_start(look_before_and_after, 0);
	offered = hear(program);
	peer_join(program);
	run_shell("rdma link del late && ip link del late0");
	MUST_BE(offered, fi_version() >= FI_VERSION(2, 2));
	MUST_BE(occurrences(messages(), "[port-late]"), !offered);
}
