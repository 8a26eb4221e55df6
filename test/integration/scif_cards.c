/* SPDX-License-Identifier: BSD-2-Clause */
/* Cards that boot, hang and get lost.  Only the test device can stage these. */
#include <stdio.h>
#include <sys/stat.h>

#include "pair.h"

static const enum fi_ep_type types[] = {FI_EP_MSG, FI_EP_RDM};

static const char *in_network(const char *path)
{
	return format("%s/%s", scratch_folder(), path);
}

/* By renaming, so that nobody sees it half written. */
static void set_card(const char *state)
{
	write_file(in_network("new"), state, strlen(state));
	OK(rename(in_network("new"), in_network("sys/class/mic/mic0/state")));
}

static void setup(void)
{
	static const char *const folders[] = {
		"sys", "sys/class", "sys/class/mic", "sys/class/mic/mic0"};
	int i;

	for (i = 0; i < COUNT(folders); i++)
		OK(mkdir(in_network(folders[i]), 0755));
	OK(chmod(scratch_folder(), 0755));
	set_card("online");
	setenv("SCIF_TEST_DIR", scratch_folder(), 1);
	setenv("TEST_FAR_ADDRESS", "1", 1);
	setenv("FI_RESIL_CONNECT_TIMEOUT", "1s", 1);
	use_resil();
	capture_messages();
}

TEST_FILE(.on = "scif", .needs = "cards", .setup = setup)

TEST(unusable_device_is_explained, .variants = 2)
{
	struct fi_info *info;

	if (_i)
		write_file(in_network("denied"), "", 0);
	else
		setenv("SCIF_TEST_ABI", "none", 1);
	MUST_BE(fi_getinfo(TEST_API, NULL, NULL, 0, NULL, &info), -FI_ENODATA);
	MUST_CONTAIN(messages(), _i ? "[scif-denied]" : "[scif-no-device]");
	MUST_CONTAIN(messages(), _i ? "scif: Permission denied" :
				      "there is no /dev/mic/scif");
}

TEST(host_with_a_card_picks_scif)
{
	struct fi_info *info;

	setenv("FI_PROVIDER", "resil", 1);
	OK(fi_getinfo(TEST_API, NULL, NULL, 0, NULL, &info));
	MUST_CONTAIN(info->fabric_attr->prov_name, "resil;scif;");
	fi_freeinfo(info);
}

static const struct {
	const char *node;
	const char *state;
	bool is_retried;
	const char *cause;
	const char *seen;
} absences[] = {
	{"mic0", "online", true, "[connect-refused]",
	 "node 1 port 40 from scif (node 0) over scif: mic0 is \"online\", but "
	 "nothing listens on that port"},
	{"1", "booting", true, "[scif-card-down]", "mic0 is \"booting\""},
	{"1", "boot failed", false, "[scif-card-down]",
	 "mic0 is \"boot failed\""},
	{"7", "online", false, "[scif-no-node]",
	 "node 7 port 40 from scif (node 0) over scif: this host has no card "
	 "mic6"},
};

TEST(listener_that_never_comes_is_explained, .variants = COUNT(absences))
{
	struct node node = {.type = FI_EP_RDM};
	fi_addr_t peer;
	ssize_t ret;

	set_card(absences[_i].state);
	node_open(&node);
	peer = node_insert_at(&node, absences[_i].node, 40);
	ret = SETTLED(&node, fi_inject(node.ep, "x", 1, peer));
	MUST(ret && ret != -FI_EAGAIN);
	MUST_BE(node_counters(&node).connect_attempts > 1,
		absences[_i].is_retried);
	MUST_CONTAIN(messages(), absences[_i].cause);
	MUST_CONTAIN(messages(), absences[_i].seen);
	node_close(&node);
}

static void boot_and_listen(struct peer client, int port)
{
	struct node node = {.port = (uint16_t) port};

	(void) hear(client);
	set_card("online");
	node.address = go_far();
	node_open(&node);
	node_accept(&node);
	receive_pattern(&node, 100, 1);
}

TEST(booting_card_is_waited_for)
{
	struct node node = {.port = unused_port(),
			    .client = true,
			    .address = "mic0"};
	struct peer card = peer_start(boot_and_listen, node.port);
	struct cm_event event;

	setenv("FI_RESIL_CONNECT_TIMEOUT", "30s", 1);
	set_card("booting");
	node_open(&node);
	OK(fi_connect(node.ep, node.info->dest_addr, NULL, 0));
	while (node_counters(&node).connect_failures < 3)
		MUST(!poll_event(&node, &event));
	tell(card, 0);
	await_event(&node, &event, FI_CONNECTED);
	send_pattern(&node, 0, 100, 1);
	peer_join(card);
	node_close(&node);
	ck_assert_str_eq(messages(), "");
}

static void take_one_and_stand_still(struct side *side)
{
	receive_pattern(&side->node, 1, 0);
	tell(side->other, 0);
	pause();
}

static void start_quiet_pair(struct side *side, enum fi_ep_type type)
{
	pair_start(&(struct pair){{type, .wait = FI_WAIT_UNSPEC},
				  .far = take_one_and_stand_still},
		   side);
	send_pattern(&side->node, side->peer, 1, 0);
	progress_until_told(&side->node, side->other);
}

TEST(lost_card_fails_what_is_pending, .variants = 2)
{
	struct fi_cq_err_entry entry = {0};
	struct side side;
	struct node *node = &side.node;

	start_quiet_pair(&side, types[_i]);
	OK(fi_write(node->ep, node->buf, MIB, node->desc, side.peer,
		    side.rma_address, side.rma_key, &side));
	set_card("lost");
	MUST_BE(fi_cq_sread(node->cq, &entry, 1, NULL, 20000), -FI_EAVAIL);
	entry = await_completion(node);
	MUST(entry.err == FI_ECONNRESET && entry.op_context == &side);
	MUST_CONTAIN(messages(), "resil: error [scif-card-lost]");
	MUST_CONTAIN(messages(), "to node 1 port");
	MUST_CONTAIN(messages(), "mic0 is \"lost\"");
	node_close(node);
	peer_kill(side.other);
}

/* While it is stalled, a call that waited for the card would never return. */
TEST(hung_card_blocks_no_connect_and_no_close)
{
	struct node second = {.port = unused_port(),
			      .client = true,
			      .address = "mic0"};
	struct cm_event event;
	struct side side;

	start_quiet_pair(&side, FI_EP_MSG);
	write_file(in_network("stalled"), "", 0);
	node_close(&side.node);

	node_open(&second);
	OK(fi_connect(second.ep, second.info->dest_addr, NULL, 0));
	await_event(&second, &event, 0);
	MUST_CONTAIN(messages(), "[connect-no-answer]");
	MUST_CONTAIN(messages(), "\"online\", but the node does not answer");
	node_close(&second);
	OK(unlink(in_network("stalled")));
	peer_kill(side.other);
}

/* This network has no module parameter that turns the limit on. */
TEST(limit_that_the_driver_ignores_costs_nothing)
{
	struct node node = {.port = unused_port(), .client = true};

	setenv("SCIF_TEST_ABI", "mpss3", 1);
	become_user(4096, 4096);
	node_open(&node);
	node_close(&node);
	/* libibverbs has its own word on the limit. */
	OK(occurrences(messages(), "resil:"));
}
