/* SPDX-License-Identifier: BSD-2-Clause */
/* Running out of file descriptors. */
#include <fcntl.h>
#include <sys/resource.h>

#include "node.h"

#define SOFT 64
#define HARD 512

static uint16_t port;

static void setup(void)
{
	use_resil();
	capture_messages();
	setenv("FI_RESIL_CONNECT_TIMEOUT", "1s", 1);
	port = unused_port();
}

TEST_FILE(.on = "tcp", .setup = setup)

static void limit_files(rlim_t hard)
{
	OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){SOFT, hard}));
}

static void use_up_files(void)
{
	while (open("/", O_PATH) >= 0)
		;
}

static rlim_t soft_limit(void)
{
	struct rlimit limit;

	OK(getrlimit(RLIMIT_NOFILE, &limit));
	return limit.rlim_cur;
}

static void receiver(struct peer sender, int hard_limit)
{
	struct node node = {FI_EP_RDM, .port = port};

	node_open(&node);
	if (hard_limit) {
		limit_files(hard_limit);
		use_up_files();
	}
	tell(sender, 0);
	progress_until_told(&node, sender);
}

static ssize_t send_to(struct node *node, struct peer peer)
{
	fi_addr_t address = node_insert(node, port);

	(void) hear(peer);
	return SETTLED(node, fi_inject(node->ep, "x", 1, address));
}

TEST(soft_limit_is_raised_only_when_reached, .variants = 2)
{
	struct peer peer = peer_start(receiver, 0);
	struct node node = {FI_EP_RDM};

	limit_files(HARD);
	if (_i) {
		use_up_files();
		/* Just enough for libfabric to load resil. */
		close(SOFT - 1);
		close(SOFT - 2);
	}
	node_open(&node);
	if (!_i) {
		MUST_BE(soft_limit(), SOFT);
		use_up_files();
	}
	OK(send_to(&node, peer));
	MUST_BE(soft_limit(), HARD);
	MUST_CONTAIN(messages(), "warning [files-raised]");
	MUST_CONTAIN(messages(), "select()");
	peer_kill(peer);
}

TEST(hard_limit_is_named)
{
	struct peer peer = peer_start(receiver, 0);
	struct node node = {FI_EP_RDM};

	node_open(&node);
	limit_files(SOFT);
	use_up_files();
	MUST_BE(send_to(&node, peer), -FI_EMFILE);
	close(SOFT - 1);
	MUST_CONTAIN(messages(), "[files-exhausted]");
	MUST_CONTAIN(messages(), "the limit is 64 (soft), 64 (hard)");
	peer_kill(peer);
}

TEST(listener_at_its_limit_raises_it_or_says_no, .variants = 2)
{
	struct peer peer = peer_start(receiver, _i ? SOFT : HARD);
	struct node node = {FI_EP_RDM};

	node_open(&node);
	MUST_BE(send_to(&node, peer), _i ? -FI_ECONNREFUSED : 0);
	MUST_CONTAIN(messages(), _i ? "[files-exhausted]" : "[files-raised]");
	peer_kill(peer);
}
