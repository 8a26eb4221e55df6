/* SPDX-License-Identifier: BSD-2-Clause */
/* The SCIF backend's data path.  These run on a real device too. */
#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "../../prov/transport/scif/wire.h"
#include "pair.h"

#define KIB	((size_t) 1024)
#define STREAM	300
#define AT_ONCE 8

static const enum fi_ep_type types[] = {FI_EP_MSG, FI_EP_RDM};

static void setup(void)
{
	use_resil();
	capture_messages();
}

TEST_FILE(.on = "scif", .setup = setup)

/* From nothing to several rings, at any alignment. */
static struct iovec place_of(struct node *node, int number)
{
	uint64_t state = (uint64_t) number * 7919 + 1;
	size_t most = (size_t) 2 << next_random(&state) % 19;

	return (struct iovec){node->buf + number % AT_ONCE * MIB +
				      next_random(&state) % 128,
			      next_random(&state) % most};
}

static void receive_stream(struct side *side)
{
	struct node *node = &side->node;
	struct fi_cq_err_entry entry;
	int i;

	for (i = 0; i < STREAM; i++) {
		OK(fi_recv(node->ep, node->buf + i % 61, MIB, node->desc,
			   FI_ADDR_UNSPEC, NULL));
		entry = await_completion(node);
		MUST(!entry.err && entry.len == place_of(node, i).iov_len);
		verify(node->buf + i % 61, entry.len, (uint64_t) i);
	}
}

/*
 * A buffer is spoilt as soon as its send completes, so that must not be early.
 */
TEST(mixed_sizes_arrive_whole_and_in_order, .variants = 2)
{
	struct iovec places[AT_ONCE] = {0}, *place;
	struct fi_cq_err_entry entry;
	struct side side;
	int i;

	pair_start(&(struct pair){{types[_i], .size = AT_ONCE * MIB},
				  .far = receive_stream},
		   &side);
	for (i = 0; i < STREAM + AT_ONCE; i++) {
		while (places[i % AT_ONCE].iov_base) {
			entry = await_completion(&side.node);
			place = entry.op_context;
			OK(entry.err);
			memset(place->iov_base, 0, place->iov_len);
			place->iov_base = NULL;
		}
		if (i >= STREAM)
			continue;
		place = &places[i % AT_ONCE];
		*place = place_of(&side.node, i);
		fill(place->iov_base, place->iov_len, (uint64_t) i);
		OK(SETTLED(&side.node, fi_send(side.node.ep, place->iov_base,
					       place->iov_len, side.node.desc,
					       side.peer, place)));
	}
	pair_finish(&side);
	ck_assert_str_eq(messages(), "");
}

static void expect_write_then_send(struct side *side)
{
	struct node *node = &side->node;
	struct iovec halves[] = {{node->buf + 2 * MIB, 5000},
				 {node->buf + 3 * MIB, 95000}};
	struct fi_cq_err_entry entry = await_completion(node);

	MUST(!entry.err && entry.flags & FI_REMOTE_WRITE && entry.data == 9);
	verify(node->buf, MIB, 1);

	OK(fi_recvv(node->ep, halves, NULL, 2, 0, NULL));
	entry = await_completion(node);
	MUST(entry.err == FI_ETRUNC && entry.len == 100000);
	MUST_BE(entry.olen, MIB - 100000);
	verify(node->buf, MIB, 2);
	memmove(node->buf + 2 * MIB + 5000, node->buf + 3 * MIB, 95000);
	verify(node->buf + 2 * MIB, 100000, 1);
	receive_pattern(node, 10, 3);
}

TEST(writes_sends_and_reads_keep_their_order)
{
	struct side side;
	struct node *node = &side.node;
	struct iovec thirds[3];

	pair_start(&(struct pair){{.size = 4 * MIB},
				  .far = expect_write_then_send},
		   &side);
	fill(node->buf, MIB, 1);
	fill(node->buf + MIB, MIB, 2);
	thirds[0] = (struct iovec){node->buf, 7};
	thirds[1] = (struct iovec){node->buf + 7, 70000};
	thirds[2] = (struct iovec){node->buf + 70007, MIB - 70007};

	OK(fi_writedata(node->ep, node->buf, MIB, node->desc, 9, 0,
			side.rma_address, side.rma_key, NULL));
	await_successes(node, 1);
	nap(0.2);
	OK(fi_write(node->ep, node->buf + MIB, MIB, node->desc, 0,
		    side.rma_address, side.rma_key, NULL));
	OK(fi_read(node->ep, node->buf + 2 * MIB, MIB, node->desc, 0,
		   side.rma_address, side.rma_key, NULL));
	OK(fi_sendv(node->ep, thirds, NULL, 3, 0, NULL));
	await_successes(node, 3);
	verify(node->buf + 2 * MIB, MIB, 2);
	send_pattern(node, 0, 10, 3);
	pair_finish(&side);
}

static void stay_untouched(struct side *side)
{
	struct cm_event event;
	size_t i;

	while (!poll_event(&side->node, &event))
		progress(&side->node);
	MUST_BE(event.type, FI_SHUTDOWN);
	for (i = 0; i < side->node.size; i++)
		MUST(!side->node.buf[i]);
}

TEST(rma_outside_a_region_is_refused_whole, .variants = 4)
{
	bool wrong_key = _i % 2;
	struct fi_cq_err_entry entry;
	struct side side;
	struct node *node = &side.node;
	uint64_t address, key;

	pair_start(&(struct pair){.far = stay_untouched}, &side);
	address = side.rma_address + !wrong_key;
	key = side.rma_key + wrong_key;
	fill(node->buf, MIB, 1);
	OK(_i < 2 ? fi_write(node->ep, node->buf, MIB, node->desc, 0, address,
			     key, &side) :
		    fi_read(node->ep, node->buf, MIB, node->desc, 0, address,
			    key, &side));
	entry = await_completion(node);
	MUST(entry.err == FI_EACCES && entry.op_context == &side);
	pair_finish(&side);
	MUST_CONTAIN(messages(), "[scif-rma-refused]");
}

static void echo_asleep(struct side *side)
{
	struct node *node = &side->node;
	struct fi_cq_data_entry entry;
	int i;

	for (i = 0; i < 2000; i++) {
		OK(fi_recv(node->ep, node->buf, 8, node->desc, FI_ADDR_UNSPEC,
			   NULL));
		if (node->client || i)
			OK(fi_inject(node->ep, &i, sizeof(i), side->peer));
		MUST_BE(fi_cq_sread(node->cq, &entry, 1, NULL, 20000), 1);
	}
	if (!node->client)
		OK(fi_inject(node->ep, &i, sizeof(i), side->peer));
}

TEST(no_wake_up_is_lost_and_waiting_is_idle)
{
	struct fi_cq_data_entry entry;
	struct rusage before, after;
	struct side side;

	pair_start(&(struct pair){{.wait = FI_WAIT_FD}, .far = echo_asleep},
		   &side);
	echo_asleep(&side);

	getrusage(RUSAGE_THREAD, &before);
	MUST_BE(fi_cq_sread(side.node.cq, &entry, 1, NULL, 300), -FI_EAGAIN);
	getrusage(RUSAGE_THREAD, &after);
	ck_assert_int_gt(after.ru_nvcsw, before.ru_nvcsw);
	ck_assert_int_lt(after.ru_nvcsw - before.ru_nvcsw, 20);
	pair_finish(&side);
}

static void stand_still(struct side *side)
{
	pause();
}

static void wait_to_be_killed(struct peer parent, int unused)
{
	pause();
}

/* Often enough that both ends have pinned their buffers. */
static void exchange(struct side *side, int rounds)
{
	while (rounds--) {
		if (side->node.client)
			send_pattern(&side->node, 0, MIB, (uint64_t) rounds);
		receive_pattern(&side->node, MIB,
				(uint64_t) rounds + side->node.client);
		if (!side->node.client)
			send_pattern(&side->node, 0, MIB,
				     (uint64_t) rounds + 1);
	}
}

static void exchange_around_a_fork(struct side *side)
{
	struct peer child;

	exchange(side, 4);
	child = peer_start(wait_to_be_killed, 0);
	exchange(side, 4);
	peer_kill(child);
}

TEST(connection_survives_a_fork)
{
	struct side side;

	pair_start(&(struct pair){.far = exchange_around_a_fork}, &side);
	exchange_around_a_fork(&side);
	pair_finish(&side);
}

static void see_shutdown(struct side *side)
{
	struct cm_event event;

	await_event(&side->node, &event, FI_SHUTDOWN);
}

TEST(forked_child_does_not_hide_a_shutdown)
{
	struct peer child;
	struct side side;

	pair_start(&(struct pair){.far = see_shutdown}, &side);
	child = peer_start(wait_to_be_killed, 0);
	OK(fi_shutdown(side.node.ep, 0));
	pair_finish(&side);
	peer_kill(child);
}

static void fetch_too_late(struct side *side)
{
	struct node *node = &side->node;

	exchange(side, 4);
	(void) hear(side->other);
	OK(fi_recv(node->ep, node->buf, MIB, node->desc, 0, NULL));
	MUST_BE(await_completion(node).err, FI_ECONNRESET);
}

/* A send that fits the ring stays open only if its buffer was lent. */
TEST(buffer_that_was_taken_back_is_not_delivered)
{
	struct fi_cq_err_entry entry;
	struct side side;
	struct node *node = &side.node;

	setenv("FI_RESIL_PEER_TIMEOUT", "300ms", 1);
	pair_start(&(struct pair){.far = fetch_too_late}, &side);
	exchange(&side, 4);
	OK(fi_send(node->ep, node->buf, 130 * KIB, node->desc, 0, &side));
	OK(fi_shutdown(node->ep, 0));
	entry = await_completion(node);
	MUST(entry.err == FI_ECANCELED && entry.op_context == &side);
	MUST_CONTAIN(messages(), "[close-unsent]");
	tell(side.other, 0);
	pair_finish(&side);
}

static void register_anew(struct side *side)
{
	struct node *node = &side->node;
	int i;

	for (i = 0; i < 5; i++) {
		exchange(side, 3);
		OK(fi_close(&node->mr->fid));
		free(node->buf);
		node->buf = calloc(1, node->size);
		node->mr = node_register(node, node->buf, node->size);
		node->desc = fi_mr_desc(node->mr);
	}
}

TEST(closed_registration_leaves_no_stale_pages)
{
	struct side side;

	/* So that the same address gets new pages. */
	MUST(mallopt(M_MMAP_THRESHOLD, 128 * KIB));
	pair_start(&(struct pair){.far = register_anew}, &side);
	register_anew(&side);
	pair_finish(&side);
}

TEST(killed_peer_fails_all_that_is_pending)
{
	struct fi_cq_err_entry entry;
	struct cm_event event;
	struct side side;
	struct node *node = &side.node;
	char failed[4] = {0};
	int i;

	pair_start(&(struct pair){.far = stand_still}, &side);
	OK(fi_recv(node->ep, node->buf, 8, node->desc, 0, &failed[0]));
	OK(fi_read(node->ep, node->buf, 8, node->desc, 0, side.rma_address,
		   side.rma_key, &failed[1]));
	OK(fi_write(node->ep, node->buf, 8, node->desc, 0, side.rma_address,
		    side.rma_key, &failed[2]));
	OK(fi_send(node->ep, node->buf, MIB, node->desc, 0, &failed[3]));
	peer_kill(side.other);

	for (i = 0; i < COUNT(failed); i++) {
		entry = await_completion(node);
		MUST_BE(entry.err, entry.op_context == failed ? FI_ECANCELED :
								FI_ECONNRESET);
		MUST(!(*(char *) entry.op_context)++);
	}
	await_event(node, &event, FI_SHUTDOWN);
	MUST(!poll_completion(node, &entry));
	MUST_BE(fi_inject(node->ep, "x", 1, 0), -FI_ENOTCONN);
	node_close(node);
}

/* A peer that speaks to the driver itself, and may say anything. */
struct rogue {
	struct scif_fd end;
	unsigned char *window;
	struct scif_hello own, answer;
};

static uint16_t port;

static void rogue_connect(struct rogue *rogue, struct scif_hello hello)
{
	struct scif_device device;
	uint16_t any = 0;
	size_t got = 0;
	int ret;

	rogue->window = mmap(NULL, 8 * KIB, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	rogue->own = hello;
	OK(scif_device_find(&device));
	OK(scif_open(&device, &rogue->end));
	OK(scif_bind(rogue->end, &any));
	OK(scif_connect(rogue->end,
			(struct resil_scif_name){device.own_node, port}));
	OK(scif_register(rogue->end, rogue->window, 8 * KIB,
			 &rogue->own.window));
	MUST_BE(scif_send(rogue->end, &rogue->own, sizeof(hello)),
		sizeof(hello));
	while (got < sizeof(hello)) {
		ret = scif_receive(rogue->end, (char *) &rogue->answer + got,
				   sizeof(hello) - got);
		MUST(ret >= 0);
		got += (size_t) ret;
	}
}

static const struct {
	struct scif_frame frames[2];
	uint64_t head;
	const char *seen;
} lies[] = {
	{{{SCIF_FRAME_SEND}}, 1 << 30, "a position outside the ring"},
	{{{SCIF_FRAME_SEND}}, 8, "a malformed frame"},
	{{{77}}, 64, "a malformed frame"},
	{{{SCIF_FRAME_SEND, .len = UINT32_MAX}}, 64, "a malformed frame"},
	{{{SCIF_FRAME_SEND, .gap = 60000}}, 64, "a malformed frame"},
	{{{SCIF_FRAME_SEND, .left = 9}, {SCIF_FRAME_SEND, .len = 8}},
	 128,
	 "a malformed frame"},
	{{{SCIF_FRAME_SEND, SCIF_FRAME_LENT, .len = 8, .window = 8}},
	 64,
	 /* It looks like a peer that is closing. */ ""},
	{{{SCIF_FRAME_READ_REPLY, .len = 8}}, 64, "a reply that fits no read"},
	{{{SCIF_FRAME_WRITE, .len = 8, .key = 1, .addr = UINT64_MAX - 3}},
	 64,
	 "allows the peer's RMA"},
};

static const struct scif_hello good_hello = {SCIF_MAGIC, SCIF_VERSION,
					     SCIF_HELLO_REQUEST,
					     .ring_size = SCIF_LEAST_RING};

static void tell_a_lie(struct peer server, int lie)
{
	struct rogue rogue;

	(void) hear(server);
	rogue_connect(&rogue, good_hello);
	memcpy(rogue.window + SCIF_PAGE, &lies[lie].frames[0],
	       sizeof(struct scif_frame));
	memcpy(rogue.window + SCIF_PAGE + SCIF_LINE, &lies[lie].frames[1],
	       sizeof(struct scif_frame));
	(void) hear(server);
	OK(scif_write_now(rogue.end, rogue.own.window + SCIF_PAGE,
			  rogue.answer.window + SCIF_PAGE, KIB));
	OK(scif_signal(rogue.end, -1, rogue.answer.window, lies[lie].head));
	(void) hear(server);
}

TEST(bad_frame_ends_the_connection, .variants = COUNT(lies))
{
	struct node node = {.port = port = unused_port()};
	struct peer rogue = peer_start(tell_a_lie, _i);
	struct cm_event event;

	node_open(&node);
	tell(rogue, 0);
	node_accept(&node);
	OK(fi_recv(node.ep, node.buf, 100, node.desc, 0, NULL));
	tell(rogue, 0);
	MUST(await_completion(&node).err);
	await_event(&node, &event, FI_SHUTDOWN);
	MUST_CONTAIN(messages(), lies[_i].seen);
	tell(rogue, 0);
	peer_join(rogue);
	node_close(&node);
}

static void say_bad_hellos(struct peer server, int unused)
{
	struct scif_hello hellos[] = {good_hello, good_hello, good_hello,
				      good_hello};
	struct rogue rogue;
	int i;

	hellos[0].version++;
	hellos[1].ring_size = 5000;
	hellos[2].data_len = SCIF_CM_DATA_SIZE + 1;
	hellos[3].kind = SCIF_HELLO_ACCEPT;
	(void) hear(server);
	for (i = 0; i < COUNT(hellos); i++) {
		rogue_connect(&rogue, hellos[i]);
		MUST_BE(rogue.answer.kind, SCIF_HELLO_REJECT);
	}
	tell(server, 0);
}

TEST(bad_hello_never_reaches_the_program)
{
	struct node node = {.port = port = unused_port()};
	struct peer rogue = peer_start(say_bad_hellos, 0);
	struct cm_event event;

	node_open(&node);
	tell(rogue, 0);
	while (!has_spoken(rogue))
		MUST(!poll_event(&node, &event));
	peer_join(rogue);
	node_close(&node);
}

TEST(port_is_free_again_after_close)
{
	struct node model = {.port = unused_port()}, node = model;
	struct fid_pep *second;
	int i;

	for (i = 0; i < 20; i++, node = model) {
		node_open(&node);
		node_close(&node);
	}
	node_open(&node);
	OK(fi_passive_ep(node.fabric, node.info, &second, NULL));
	OK(fi_pep_bind(second, &node.eq->fid, 0));
	MUST_BE(fi_listen(second), -FI_EADDRINUSE);
	OK(fi_close(&second->fid));
	node_close(&node);
}

/* Two hosts are both node 0, and give out the same ports. */
TEST(address_of_another_machine_is_refused)
{
	struct node node = {.type = FI_EP_RDM};
	struct sockaddr_in6 address;
	size_t len = sizeof(address);
	struct resil_scif_name name;
	fi_addr_t stranger;

	node_open(&node);
	OK(fi_getname(&node.ep->fid, &address, &len));
	MUST(resil_scif_name_of(&address, len, &name));
	name.stamp = resil_scif_own_stamp() + 2;
	address = resil_scif_address(name);
	MUST_BE(fi_av_insert(node.av, &address, 1, &stranger, 0, NULL), 1);
	MUST(SETTLED(&node, fi_inject(node.ep, "x", 1, stranger)) == -ENOTUNIQ);
	MUST_CONTAIN(messages(), "[scif-other-host]");
	node_close(&node);
}

static void limit_to_64_kib(void)
{
	become_user(64 * KIB, 64 * KIB);
}

static void echo_one(struct side *side)
{
	receive_pattern(&side->node, MIB, 1);
	send_pattern(&side->node, side->peer, MIB, 2);
}

/* The driver must enforce the limit, as MPSS 3 does with ulimit=1. */
TEST(low_memlock_limit_means_smaller_rings, .variants = 2)
{
	struct side side;

	pair_start(&(struct pair){{types[_i]},
				  .prepare_far = limit_to_64_kib,
				  .far = echo_one},
		   &side);
	send_pattern(&side.node, side.peer, MIB, 1);
	receive_pattern(&side.node, MIB, 2);
	pair_finish(&side);
	MUST_CONTAIN(messages(), "resil: warning [memlock-fit]");
	MUST_CONTAIN(messages(), "the limit is 64 KiB");
}

TEST(hopeless_memlock_limit_is_refused, .variants = 2)
{
	rlim_t limit = _i ? 64 * KIB : 4 * KIB;
	struct fi_info *info;

	setenv("FI_RESIL_MEMLOCK", _i ? "strict" : "fit", 1);
	become_user(limit, limit);
	MUST_BE(fi_getinfo(TEST_API, NULL, NULL, 0, NULL, &info), -FI_ENODATA);
	MUST_CONTAIN(messages(), "resil: error [memlock-low]");
	MUST_CONTAIN(messages(), "scif needs 260 KiB of locked memory for 1 "
				 "connection, or 8 KiB");
}

TEST(running_out_of_locked_memory_is_explained)
{
	struct node node = {.port = unused_port(), .client = true};
	struct fid_ep *ep;
	int count = 1, ret;

	limit_to_64_kib();
	node_open(&node);
	while (!(ret = SETTLED(&node,
			       fi_endpoint(node.domain, node.info, &ep, NULL))))
		MUST(count++ < 8);
	MUST(ret == -FI_ENOMEM && count == 8);
	MUST_CONTAIN(messages(), "resil: error [memlock-exhausted]");
}
