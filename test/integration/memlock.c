/* SPDX-License-Identifier: BSD-2-Clause */
/* Verbs for a user with little locked memory.  Runs in the guest, as root at
 * first. */
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "pair.h"
#include "resil_limits.h"

TEST_FILE(.on = "verbs")

#define KIB	((rlim_t) 1024)
#define LARGEST (8 * MIB)

static const size_t sizes[] = {0,      64,     4096, 16385,
			       100000, 300001, MIB,  LARGEST};
static rlim_t near_limit, far_limit;

static void use_resil_within(rlim_t limit)
{
	use_resil();
	become_user(limit, limit);
}

static void limit_near(void)
{
	use_resil_within(near_limit);
}

static void limit_far(void)
{
	use_resil_within(far_limit);
}

static void serve_everything(struct side *side)
{
	struct node *node = &side->node;
	struct fi_cq_err_entry entry;
	int i;

	for (i = 0; i < COUNT(sizes); i++) {
		receive_pattern(node, sizes[i], i);
		send_pattern(node, side->peer, sizes[i], i + 50);
	}
	pair_meet(side);

	/* The data must come once, and only after the last piece. */
	entry = await_completion(node);
	MUST(!entry.err && entry.flags & FI_REMOTE_CQ_DATA && entry.data == 9);
	verify(node->buf + 1, LARGEST - 1, 3);
	pair_meet(side);
	pair_meet(side);
	MUST(!poll_completion(node, &entry));
}

static void access_everything(struct side *side)
{
	struct node *node = &side->node;
	struct iovec iov[] = {{node->buf, 3 * MIB + 5},
			      {node->buf, 0},
			      {node->buf + 3 * MIB + 5, 5 * MIB - 6}};
	void *desc[] = {node->desc, node->desc, node->desc};

	fill(node->buf, LARGEST - 1, 3);
	OK(SETTLED(node,
		   fi_writedata(node->ep, node->buf, LARGEST - 1, node->desc, 9,
				side->peer, side->rma_address + 1,
				side->rma_key, NULL)));
	await_successes(node, 1);
	pair_meet(side);

	memset(node->buf, 0, LARGEST);
	OK(SETTLED(node, fi_readv(node->ep, iov, desc, 3, side->peer,
				  side->rma_address + 1, side->rma_key, NULL)));
	await_successes(node, 1);
	verify(node->buf, LARGEST - 1, 3);

	OK(SETTLED(node,
		   fi_write(node->ep, node->buf, 0, node->desc, side->peer,
			    side->rma_address, side->rma_key, NULL)));
	await_successes(node, 1);

	/* A read does not overtake a write, though that has no completion. */
	OK(SETTLED(node, fi_inject_write(node->ep, "order", 6, side->peer,
					 side->rma_address, side->rma_key)));
	OK(SETTLED(node, fi_read(node->ep, node->buf, 6, node->desc, side->peer,
				 side->rma_address, side->rma_key, NULL)));
	await_successes(node, 1);
	ck_assert_str_eq((char *) node->buf, "order");
	pair_meet(side);
}

static const rlim_t limits[][2] = {
	{8 * MIB, 8 * MIB},	{MIB, MIB},
	{MIB, RLIM_INFINITY},	{RLIM_INFINITY, MIB},
	{272 * KIB, 272 * KIB}, {64 * KIB, 64 * KIB},
};

TEST(any_size_goes_through_any_limit, .variants = COUNT(limits))
{
	struct side side;
	int i;

	near_limit = limits[_i][0];
	far_limit = limits[_i][1];
	capture_messages();
	pair_start(&(struct pair){{FI_EP_RDM, .size = LARGEST},
				  limit_near,
				  limit_far,
				  serve_everything},
		   &side);
	for (i = 0; i < COUNT(sizes); i++) {
		send_pattern(&side.node, side.peer, sizes[i], i);
		receive_pattern(&side.node, sizes[i], i + 50);
	}
	pair_meet(&side);
	access_everything(&side);
	pair_finish(&side);

	OK(resil_pinned());
	MUST_BE(occurrences(messages(), "warning [memlock-fit]"),
		near_limit == far_limit ? 2 : 1);
	MUST_BE(occurrences(messages(), "] "),
		occurrences(messages(), "[memlock-fit]"));
}

static void stay_idle(struct side *side)
{
}

TEST(access_beyond_an_unpinned_region_is_denied)
{
	struct side side;
	struct node *node = &side.node;
	struct fi_cq_err_entry entry;

	far_limit = MIB;
	capture_messages();
	pair_start(&(struct pair){{FI_EP_RDM, .size = LARGEST},
				  NULL,
				  limit_far,
				  stay_idle},
		   &side);
	OK(SETTLED(node, fi_write(node->ep, node->buf, 8, node->desc, side.peer,
				  side.rma_address + LARGEST - 4, side.rma_key,
				  &side)));
	entry = await_completion(node);
	MUST(entry.err == FI_EACCES && entry.op_context == &side);

	OK(SETTLED(node, fi_read(node->ep, node->buf, 8, node->desc, side.peer,
				 side.rma_address, side.rma_key + 1, NULL)));
	MUST_BE(await_completion(node).err, FI_EACCES);
	pair_finish(&side);
}

static void make_no_calls(struct side *side)
{
	(void) hear(side->other);
	verify(side->node.buf, LARGEST, 4);
}

TEST(automatic_progress_serves_an_unpinned_region)
{
	struct side side;
	struct node *node = &side.node;

	far_limit = MIB;
	capture_messages();
	pair_start(&(struct pair){{FI_EP_RDM, .size = LARGEST,
				   .progress = FI_PROGRESS_AUTO},
				  NULL,
				  limit_far,
				  make_no_calls},
		   &side);
	fill(node->buf, LARGEST, 4);
	OK(SETTLED(node,
		   fi_write(node->ep, node->buf, LARGEST, node->desc, side.peer,
			    side.rma_address, side.rma_key, NULL)));
	await_successes(node, 1);
	tell(side.other, 0);
	pair_finish(&side);
}

static void receive_late(struct side *side)
{
	send_pattern(&side->node, side->peer, 1, 0);
	pair_meet(side);
	receive_pattern(&side->node, 3 * MIB, 1);
}

TEST(wait_for_room_towards_a_plain_peer_ends)
{
	struct side side;
	struct node *node = &side.node;
	void *large = malloc(5 * MIB);
	struct fid_mr *mr;
	double began;

	near_limit = 12 * MIB;
	capture_messages();
	setenv("FI_RESIL_CONNECT_TIMEOUT", "3s", 1);
	pair_start(&(struct pair){{FI_EP_RDM, .size = 3 * MIB},
				  limit_near,
				  use_plain,
				  receive_late},
		   &side);
	receive_pattern(node, 1, 0);
	fill(node->buf, 3 * MIB, 1);
	OK(SETTLED(node, fi_send(node->ep, node->buf, 3 * MIB, node->desc,
				 side.peer, NULL)));
	/* It would fit alone, but the peer does not take the first message. */
	mr = node_register(node, large, 5 * MIB);
	began = seconds();
	MUST_BE(SETTLED(node, fi_send(node->ep, large, 5 * MIB, fi_mr_desc(mr),
				      side.peer, NULL)),
		-FI_ENOMEM);
	MUST(seconds() - began >= 3);
	OK(fi_close(&mr->fid));
	free(large);
	pair_meet(&side);
	await_successes(node, 1);
	pair_finish(&side);
}

static void plain_peer(struct side *side)
{
	if (hear(side->other))
		send_pattern(&side->node, side->peer, 1, 0);
	receive_pattern(&side->node, 3 * MIB, 1);
	send_pattern(&side->node, side->peer, 3 * MIB, 2);
}

TEST(plain_peer_works_up_to_the_budget, .variants = 2)
{
	struct side side;
	struct node *node = &side.node;
	void *large = malloc(LARGEST);
	struct fid_mr *mr;

	near_limit = 8 * MIB;
	capture_messages();
	pair_start(&(struct pair){{FI_EP_RDM, .size = 3 * MIB},
				  limit_near,
				  use_plain,
				  plain_peer},
		   &side);
	/* Either side may be the one that connects. */
	tell(side.other, _i);
	if (_i)
		receive_pattern(node, 1, 0);
	send_pattern(node, side.peer, 3 * MIB, 1);

	mr = node_register(node, large, LARGEST);
	MUST_CONTAIN(messages(), "warning [memlock-plain-peer]");
	MUST_BE(SETTLED(node, fi_send(node->ep, large, LARGEST, fi_mr_desc(mr),
				      side.peer, NULL)),
		-FI_ENOMEM);
	MUST_CONTAIN(node_last_cause(node).text,
		     "needs 8 MiB pinned in one piece");
	MUST_CONTAIN(node_last_cause(node).text,
		     "the limit is 8 MiB (soft and hard)");
	OK(fi_close(&mr->fid));
	free(large);

	receive_pattern(node, 3 * MIB, 2);
	pair_finish(&side);
}

static int ask_for_rdm(struct fi_info **info)
{
	capture_messages();
	return fi_getinfo(TEST_API, NULL, NULL, 0,
			  node_hints(&(struct node){FI_EP_RDM}), info);
}

static const struct {
	const char *mode, *rdm;
	rlim_t limit;
	const char *need, *shown;
} hopeless[] = {
	{"fit", "resil", 32 * KIB, "3.1 MiB", "32 KiB"},
	{"strict", "resil", 2 * MIB, "3.1 MiB", "2 MiB"},
	{"fit", "rxm", 8 * MIB, "33 MiB", "8 MiB"},
};

TEST(hopeless_limit_stops_at_start_up, .variants = COUNT(hopeless))
{
	struct fi_info *info;

	use_resil_within(hopeless[_i].limit);
	setenv("FI_RESIL_MEMLOCK", hopeless[_i].mode, 1);
	setenv("FI_RESIL_RDM", hopeless[_i].rdm, 1);
	setenv("SLURM_JOB_ID", format("%d", getpid()), 1);
	MUST_BE(ask_for_rdm(&info), -FI_ENODATA);
	MUST_CONTAIN(messages(), "error [memlock-low]");
	MUST_CONTAIN(messages(),
		     format("verbs on rxe0 needs %s of locked memory",
			    hopeless[_i].need));
	MUST_CONTAIN(messages(), format("the limit is %s (soft and hard)",
					hopeless[_i].shown));
	MUST_CONTAIN(messages(),
		     "fix: set LimitMEMLOCK=infinity in slurmd's unit");
}

TEST(hopeless_limit_moves_to_tcp_if_allowed)
{
	struct fi_info *info;

	become_user(32 * KIB, 32 * KIB);
	setenv("FI_PROVIDER", "resil;verbs,resil;tcp", 1);
	OK(ask_for_rdm(&info));
	ck_assert_str_eq(info->fabric_attr->prov_name, "resil;tcp;ofi_resil");
	MUST_CONTAIN(messages(), "warning [backend-fallback]");
	MUST_CONTAIN(messages(), "the limit is 32 KiB");
}

static void low_soft_limit(void)
{
	use_resil();
	become_user(64 * KIB, RLIM_INFINITY);
}

static void receive_one(struct side *side)
{
	receive_pattern(&side->node, MIB, 1);
}

TEST(soft_limit_is_raised_in_silence, .variants = 2)
{
	struct side side;

	capture_messages();
	pair_start(&(struct pair){{_i ? FI_EP_RDM : FI_EP_MSG},
				  low_soft_limit,
				  low_soft_limit,
				  receive_one},
		   &side);
	send_pattern(&side.node, side.peer, MIB, 1);
	ck_assert_uint_ge(resil_pinned(), _i ? 3 * MIB : MIB);
	pair_finish(&side);
	ck_assert_str_eq(messages(), "");
}

TEST(soft_limit_stays_if_the_user_says_so)
{
	struct fi_info *info;

	use_resil();
	become_user(32 * KIB, RLIM_INFINITY);
	setenv("FI_RESIL_RAISE_LIMITS", "no", 1);
	MUST_BE(ask_for_rdm(&info), -FI_ENODATA);
	MUST_CONTAIN(messages(), "32 KiB (soft), unlimited (hard)");
	MUST_CONTAIN(messages(), "ulimit -l hard");
}

TEST(capability_counts_only_outside_a_user_namespace, .variants = 2)
{
	struct fi_info *info;

	use_resil();
	OK(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){32 * KIB, 32 * KIB}));
	if (_i)
		OK(unshare(CLONE_NEWUSER));
	MUST_BE(ask_for_rdm(&info), _i ? -FI_ENODATA : 0);
}

TEST(registration_beyond_the_limit_is_explained)
{
	struct node node = {FI_EP_MSG, .size = 4096};
	void *large = calloc(1, MIB);
	struct fid_mr *mr;

	use_resil_within(64 * KIB);
	capture_messages();
	node_open(&node);
	MUST_BE(fi_mr_reg(node.domain, large, MIB, FI_RECV, 0, 0, 0, &mr, NULL),
		-FI_ENOMEM);
	MUST_CONTAIN(messages(), "needs 1 MiB more locked memory");
	MUST_CONTAIN(messages(), "the limit is 64 KiB");
	free(large);
}

static uint16_t ports[32];

/* Short of memory by its own reckoning, which makes its endpoints small. */
static void many_peers(struct peer parent, int count)
{
	static struct node nodes[COUNT(ports)];
	fi_addr_t sender;
	int i;

	setenv("FI_UNIVERSE_SIZE", "1000", 1);
	setenv("FI_RESIL_LOG", "off", 1);
	use_resil_within(200 * MIB);
	for (i = 0; i < count; i++) {
		nodes[i] =
			(struct node){FI_EP_RDM, .size = 64, .port = ports[i]};
		node_open(&nodes[i]);
	}
	tell(parent, 0);
	for (i = 0; !has_spoken(parent); i++)
		progress(&nodes[i % count]);

	sender = node_insert(nodes, (uint16_t) hear(parent));
	send_pattern(nodes, sender, 64, 0);
	tell(parent, 0);
	(void) hear(parent);
}

static struct peer start_peers(int count)
{
	struct peer peers;
	int i;

	for (i = 0; i < count; i++)
		ports[i] = unused_port();
	peers = peer_start(many_peers, count);
	(void) hear(peers);
	capture_messages();
	return peers;
}

TEST(prediction_is_just_above_the_peak, .variants = 3)
{
	static const int counts[] = {1, 8, 32};
	struct peer peers = start_peers(counts[_i]);
	struct node node = {FI_EP_RDM, .size = 64};
	struct resil_pin_shape shape;
	uint64_t need, peak;
	int i;

	setenv("FI_UNIVERSE_SIZE", format("%d", counts[_i]), 1);
	resil_pin_shape_read(&shape, "rxe0", false);
	need = resil_memlock_need(&shape);
	setenv("FI_RESIL_MEMLOCK", "strict", 1);
	use_resil_within(need);

	node.port = unused_port();
	node_open(&node);
	for (i = 0; i < counts[_i]; i++)
		send_pattern(&node, node_insert(&node, ports[i]), 64, 0);

	/* The peak comes when a message has to wait for its receive. */
	tell(peers, node.port);
	progress_until_told(&node, peers);
	progress(&node);
	peak = resil_pinned();
	printf("# %d connections: predicted %lu KiB, pinned %lu KiB\n",
	       counts[_i], need / KIB, peak / KIB);
	OK(fflush(stdout));
	MUST(need >= peak && need <= peak + peak / 4);
	peer_kill(peers);
}

/* Only without shared receives does a connection need buffers of its own. */
TEST(one_connection_too_many_is_a_real_error)
{
	struct peer peers = start_peers(7);
	struct node node = {FI_EP_RDM, .size = 64};
	fi_addr_t last;
	int i;

	setenv("FI_RESIL_MEMLOCK", "strict", 1);
	setenv("FI_OFI_RXM_USE_SRX", "0", 1);
	use_resil_within(2 * MIB);
	node_open(&node);
	for (i = 0; i < 6; i++)
		send_pattern(&node, node_insert(&node, ports[i]), 64, 0);

	last = node_insert(&node, ports[6]);
	MUST_BE(SETTLED(&node, fi_inject(node.ep, "x", 1, last)), -FI_ENOMEM);
	MUST_CONTAIN(messages(), "error [memlock-exhausted]");
	MUST_CONTAIN(
		messages(),
		"the limit is 2 MiB (soft and hard), and 1.9 MiB is pinned");
	send_pattern(&node, 0, 64, 0);
	peer_kill(peers);
}

TEST(pool_that_cannot_be_pinned_is_a_real_error)
{
	struct node node = {FI_EP_RDM, .size = 4096};

	capture_messages();
	setenv("FI_RESIL_MEMLOCK", "off", 1);
	use_resil_within(5 * MIB);
	node_open(&node);
	MUST_BE(fi_enable(node_endpoint(&node, node.info)), -FI_ENOMEM);
	MUST_CONTAIN(messages(), "error [memlock-exhausted]");
}

#define UNASKED 1200

static void flood_unasked(struct side *side)
{
	int i;

	fill(side->node.buf, 64, 1);
	for (i = 0; i < UNASKED; i++)
		OK(SETTLED(&side->node, fi_inject(side->node.ep, side->node.buf,
						  64, side->peer)));
	pair_meet(side);
}

TEST(unexpected_messages_pin_nothing)
{
	struct side side;
	uint64_t before;
	int i;

	near_limit = 4 * MIB;
	far_limit = RLIM_INFINITY;
	capture_messages();
	setenv("FI_RESIL_MEMLOCK", "strict", 1);
	pair_start(&(struct pair){{FI_EP_RDM, .size = 64},
				  limit_near,
				  limit_far,
				  flood_unasked},
		   &side);
	before = resil_pinned();
	pair_meet(&side);
	MUST_BE(resil_pinned(), before);
	for (i = 0; i < UNASKED; i++)
		receive_pattern(&side.node, 64, 1);
	pair_finish(&side);
	ck_assert_str_eq(messages(), "");
}

static void send_what_cannot_be_pinned(struct side *side)
{
	struct node *node = &side->node;

	OK(SETTLED(node, fi_send(node->ep, node->buf, LARGEST, node->desc,
				 side->peer, NULL)));
	MUST_BE(await_completion(node).err, FI_ENOMEM);
	send_pattern(node, side->peer, 64, 1);
}

static void register_nothing(struct side *side)
{
	struct node *node = &side->node;
	void *large = malloc(LARGEST);

	OK(fi_recv(node->ep, large, LARGEST, NULL, FI_ADDR_UNSPEC, NULL));
	MUST_BE(await_completion(node).err, FI_ENOMEM);
	free(large);
}

/* "strict" forbids the copy that would otherwise get it through. */
TEST(sender_hears_that_the_receiver_cannot_pin)
{
	struct side side;

	near_limit = 13 * MIB;
	far_limit = RLIM_INFINITY;
	capture_messages();
	setenv("FI_RESIL_MEMLOCK", "strict", 1);
	pair_start(
		&(struct pair){{FI_EP_RDM, .size = LARGEST, .like_mpi = true},
			       limit_near,
			       limit_far,
			       send_what_cannot_be_pinned},
		&side);
	register_nothing(&side);
	MUST_CONTAIN(messages(), "error [memlock-exhausted]");
	receive_pattern(&side.node, 64, 1);
	pair_finish(&side);
}

/* As on iWARP, and on adapters such as hfi1. */
static void lack_shared_receives_and_inline_data(void)
{
	use_resil();
	setenv("FI_OFI_RXM_USE_SRX", "0", 1);
	setenv("FI_VERBS_INLINE_SIZE", "0", 1);
}

TEST(device_needs_no_shared_receives_and_no_inline_data, .variants = 2)
{
	struct side side;
	int i;

	capture_messages();
	pair_start(&(struct pair){{FI_EP_RDM, .size = LARGEST},
				  lack_shared_receives_and_inline_data,
				  _i ? use_plain :
				       lack_shared_receives_and_inline_data,
				  serve_everything},
		   &side);
	for (i = 0; i < COUNT(sizes); i++) {
		send_pattern(&side.node, side.peer, sizes[i], i);
		receive_pattern(&side.node, sizes[i], i + 50);
	}
	pair_meet(&side);
	access_everything(&side);
	pair_finish(&side);
	ck_assert_str_eq(messages(), "");
}

static void put(const char *folder, const char *file, const char *text)
{
	write_file(format("%s/%s", folder, file), text, strlen(text));
}

TEST(device_limit_is_named, .tags = "alone")
{
	struct peer peers = start_peers(12);
	struct node node = {FI_EP_RDM, .size = 64};
	const char *group = "/sys/fs/cgroup/limited";
	ssize_t ret = 0;
	int i;

	(void) mount("none", "/sys/fs/cgroup", "cgroup2", 0, NULL);
	put("/sys/fs/cgroup", "cgroup.subtree_control", "+rdma");
	(void) mkdir(group, 0755);
	put(group, "rdma.max", "rxe0 hca_object=12");
	put(group, "cgroup.procs", "0");

	use_resil();
	setenv("FI_RESIL_CONNECT_TIMEOUT", "5s", 1);
	node_open(&node);
	for (i = 0; i < 12 && !ret; i++) {
		fi_addr_t peer = node_insert(&node, ports[i]);

		ret = SETTLED(&node, fi_inject(node.ep, "x", 1, peer));
	}
	/* Newer verbs hides the refusal, and the attempt runs into the
	 * deadline. */
	MUST_BE(ret, FI_MAJOR(fi_version()) < 2 ? -FI_ENOSPC : -FI_ETIMEDOUT);
	MUST_CONTAIN(messages(), "[device-exhausted]");
	MUST_CONTAIN(messages(), "rdma.max");
	MUST(!strstr(messages(), "it allows 0"));
	peer_kill(peers);
}
