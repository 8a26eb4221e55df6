/* SPDX-License-Identifier: BSD-2-Clause */
/* What resil's RDM endpoint does that the differential test cannot show. */
#include <pthread.h>
#include <time.h>

#include "pair.h"

TEST_FILE(.on = ANY_BACKEND, .setup = capture_messages)

#define TAGGED (FI_MSG | FI_TAGGED | FI_RMA)

static void post_tagged(struct side *side, size_t len, uint64_t tag,
			uint64_t flags)
{
	struct node *node = &side->node;
	struct fi_msg_tagged msg = {&(struct iovec){node->buf, len},
				    &node->desc, 1, side->peer, tag};

	OK(SETTLED(node, fi_tsendmsg(node->ep, &msg, flags)));
}

static void take_tagged(struct node *node, size_t len, uint64_t tag)
{
	struct fi_cq_err_entry entry;

	memset(node->buf, 0, len);
	OK(fi_trecv(node->ep, node->buf, len, node->desc, FI_ADDR_UNSPEC, tag,
		    0, NULL));
	entry = await_completion(node);
	MUST(!entry.err && entry.len == len);
	verify(node->buf, len, 1);
}

/* More than the endpoint would have under way. */
#define FLOOD	   2500
#define FIRST_WAVE 100

static size_t flood_size;

/* It pauses once the limit is passed, and so hears from the receiver. */
static void flood(struct side *side)
{
	struct node *node = &side->node;
	struct fi_cq_err_entry entry;
	int i, left = FLOOD + 1;

	fill(node->buf, flood_size, 1);
	for (i = 0; i < FLOOD; i++) {
		if (flood_size == 1000)
			OK(SETTLED(node,
				   fi_tinject(node->ep, node->buf, flood_size,
					      side->peer, (uint64_t) i)));
		else
			post_tagged(side, flood_size, (uint64_t) i,
				    FI_COMPLETION);
		if (i == FIRST_WAVE) {
			pair_meet(side);
			pair_meet(side);
			progress_for(node, 0.3);
		}
		left -= poll_completion(node, &entry) + (flood_size == 1000);
	}
	post_tagged(side, 8, FLOOD, FI_COMPLETION);
	await_successes(node, left);
}

TEST(flood_stays_with_its_sender, .variants = 3, .tags = "slow")
{
	static const size_t sizes[] = {1000, 10000, 40000};
	struct side side;
	size_t before;
	int i;

	flood_size = sizes[_i];
	setenv("FI_RESIL_UNEXPECTED_LIMIT", "64K", 1);
	pair_start(&(struct pair){{FI_EP_RDM, TAGGED}, .far = flood}, &side);
	pair_meet(&side);
	while (!*messages())
		progress_for(&side.node, 0.1);
	progress_for(&side.node, 0.3);
	before = usage_now().heap;
	pair_meet(&side);
	take_tagged(&side.node, 8, FLOOD);
	/* Each has its record here. */
	ck_assert_uint_le(usage_now().heap - before,
			  (size_t) FLOOD * 600 + FIRST_WAVE * flood_size);
	MUST_BE(occurrences(messages(), "warning [unexpected-flood]"), 1);
	for (i = 0; i < FLOOD; i++)
		take_tagged(&side.node, flood_size, (uint64_t) i);
	pair_finish(&side);
}

static size_t delivered_size;

static void take_when_told(struct side *side)
{
	struct node *node = &side->node;

	receive_pattern(node, 1, 0);
	OK(fi_trecv(node->ep, node->buf, delivered_size, node->desc,
		    FI_ADDR_UNSPEC, 1, 0, NULL));
	pair_meet(side);
	(void) hear(side->other);
	await_successes(node, 1);
}

TEST(delivery_is_complete_only_when_the_receiver_has_it, .variants = 3)
{
	static const size_t sizes[] = {8, 5000, 40000};
	struct fi_cq_err_entry entry;
	struct side side;
	double end;

	delivered_size = sizes[_i];
	pair_start(&(struct pair){{FI_EP_RDM, TAGGED}, .far = take_when_told},
		   &side);
	send_pattern(&side.node, side.peer, 1, 0);
	pair_meet(&side);
	nap(0.2);
	post_tagged(&side, delivered_size, 1,
		    FI_COMPLETION | FI_DELIVERY_COMPLETE);
	for (end = seconds() + 0.3; seconds() < end; relax())
		MUST(!poll_completion(&side.node, &entry));
	tell(side.other, 0);
	await_successes(&side.node, 1);
	pair_finish(&side);
}

#define BURST 200

static long bytes_on_loopback(void)
{
	const char *count = strstr(read_file("/proc/net/dev"), " lo:");

	MUST(count);
	return strtol(count + strlen(" lo:"), NULL, 10);
}

static void take_burst_when_told(struct side *side)
{
	int i;

	receive_pattern(&side->node, 1, 0);
	pair_meet(side);
	(void) hear(side->other);
	for (i = 0; i < BURST; i++)
		take_tagged(&side->node, 8, 1);
}

/* MPICH asks for that completion on all its sends. */
TEST(burst_of_deliveries_is_acknowledged_in_few_packets, .on = "tcp")
{
	struct side side;
	long before;
	int i;

	pair_start(&(struct pair){{FI_EP_RDM, TAGGED},
				  .far = take_burst_when_told},
		   &side);
	send_pattern(&side.node, side.peer, 1, 0);
	pair_meet(&side);
	nap(0.2);
	fill(side.node.buf, 8, 1);
	for (i = 0; i < BURST; i++)
		post_tagged(&side, 8, 1, FI_COMPLETION | FI_DELIVERY_COMPLETE);
	progress_for(&side.node, 0.2);
	before = bytes_on_loopback();
	tell(side.other, 0);
	await_successes(&side.node, BURST);
	/* Less than a header for each. */
	ck_assert_int_le(bytes_on_loopback() - before, BURST * 48L);
	pair_finish(&side);
}

static void check_offset_write(struct side *side)
{
	size_t size;

	pair_meet(side);
	verify(side->node.buf, 1000, 3);
	pair_meet(side);
	for (size = 8; size <= 512 << 10; size *= 4)
		receive_pattern(&side->node, size, size);
}

TEST(rma_goes_by_offset_if_the_program_is_told_so, .on = "tcp scif")
{
	struct side side;
	struct node *node = &side.node;
	size_t size;

	pair_start(&(struct pair){{FI_EP_RDM, TAGGED, .by_offset = true},
				  .far = check_offset_write},
		   &side);
	MUST_BE(node->info->domain_attr->mr_mode, 0);
	fill(node->buf, 1000, 3);
	OK(SETTLED(node, fi_write(node->ep, node->buf, 1000, NULL, side.peer, 0,
				  side.rma_key, NULL)));
	await_successes(node, 1);
	OK(SETTLED(node, fi_read(node->ep, node->buf + 1000, 1000, NULL,
				 side.peer, 0, side.rma_key, NULL)));
	await_successes(node, 1);
	verify(node->buf + 1000, 1000, 3);
	pair_meet(&side);
	pair_meet(&side);
	for (size = 8; size <= 512 << 10; size *= 4)
		send_pattern(node, side.peer, size, size);
	pair_finish(&side);
}

static void sleep_then_look(struct side *side)
{
	receive_pattern(&side->node, 1, 0);
	pair_meet(side);
	(void) hear(side->other);
}

static void inject_to_sleeper(struct side *side)
{
	uint64_t flags = FI_TRANSMIT | FI_DELIVERY_COMPLETE;
	struct node *node = &side->node;

	pair_start(&(struct pair){{FI_EP_RDM, .counts_each_kind = true},
				  .far = sleep_then_look},
		   side);
	send_pattern(node, side->peer, 1, 0);
	pair_meet(side);
	nap(0.2);
	OK(fi_control(&node->ep->fid, FI_SETOPSFLAG, &flags));
	OK(SETTLED(node, fi_inject_write(node->ep, "x", 1, side->peer,
					 side->rma_address, side->rma_key)));
}

/*
 * MPICH's fence relies on it, and plain rxm lets a later get overtake the put.
 */
TEST(counter_counts_an_injected_write_at_its_delivery, .on = "tcp")
{
	struct side side;
	struct node *node = &side.node;

	inject_to_sleeper(&side);
	MUST_BE(fi_cntr_wait(node->write_cntr, 1, 300), -FI_ETIMEDOUT);
	tell(side.other, 0);
	OK(fi_cntr_wait(node->write_cntr, 1, 20000));
	pair_finish(&side);
}

/* MPICH never reads its counter's errors. */
TEST(injected_write_that_is_lost_gets_an_entry, .on = "tcp")
{
	struct fi_cq_err_entry entry;
	struct side side;
	struct node *node = &side.node;

	capture_messages();
	inject_to_sleeper(&side);
	peer_kill(side.other);
	entry = await_completion(node);
	MUST(entry.err && entry.flags & FI_WRITE && !entry.op_context);
	MUST_BE(fi_cntr_readerr(node->write_cntr), 1);
}

/* Ends without a close, so only what the socket has is delivered. */
static void send_until_stalled(struct side *side)
{
	struct fi_cq_err_entry entry;
	uint64_t completed;
	double end;

	fill(side->node.buf, 64, 1);
	send_pattern(&side->node, side->peer, 1, 0);
	pair_meet(side);
	for (completed = 0; completed < 1000000; completed++) {
		OK(fi_send(side->node.ep, side->node.buf, 1, NULL, side->peer,
			   NULL));
		for (end = seconds() + 0.5;
		     !poll_completion(&side->node, &entry) && seconds() < end;)
			;
		if (seconds() >= end)
			break;
	}
	tell(side->other, completed);
	_exit(0);
}

/* tcp itself completes sends into a buffer of 9,000 bytes. */
TEST(short_send_completes_no_sooner_than_tcps, .on = "tcp", .tags = "slow")
{
	struct side side;
	uint64_t completed;

	pair_start(&(struct pair){{FI_EP_RDM}, .far = send_until_stalled},
		   &side);
	receive_pattern(&side.node, 1, 0);
	pair_meet(&side);
	for (completed = hear(side.other); completed > 9000 / 65; completed--)
		receive_pattern(&side.node, 1, 0);
}

#define LONG_READ (32 * MIB)

static void read_and_stall(struct side *side)
{
	struct node *node = &side->node;
	int i;

	for (i = 0; i < 10; i++)
		receive_pattern(node, 8, 0);
	pair_meet(side);
	OK(SETTLED(node, fi_read(node->ep, node->buf, LONG_READ, node->desc,
				 side->peer, side->rma_address, side->rma_key,
				 NULL)));
	tell(side->other, 0);
	(void) hear(side->other);
	await_successes(node, 1);
	receive_pattern(node, 8, 0);
}

/* tcp answers the read by itself, and so fills the socket behind our back. */
TEST(short_send_waits_behind_the_answer_to_a_read, .on = "tcp")
{
	struct fi_cq_err_entry entry;
	struct side side;
	struct node *node = &side.node;
	int i;

	/* Else tcp has room of its own for short sends. */
	setenv("FI_TCP_STAGING_SBUF_SIZE", "0", 1);
	pair_start(&(struct pair){{FI_EP_RDM, .size = LONG_READ},
				  .far = read_and_stall},
		   &side);
	for (i = 0; i < 10; i++)
		send_pattern(node, side.peer, 8, 0);
	pair_meet(&side);
	(void) hear(side.other);
	progress_for(node, 0.3);
	OK(fi_send(node->ep, node->buf, 8, node->desc, side.peer, NULL));
	MUST(!poll_completion(node, &entry));
	tell(side.other, 0);
	await_successes(node, 1);
	pair_finish(&side);
}

static void send_one(struct side *side)
{
	OK(SETTLED(&side->node,
		   fi_inject(side->node.ep, "message", 8, side->peer)));
}

TEST(release_of_a_multi_receive_buffer_is_always_reported)
{
	struct fi_cq_err_entry entry;
	struct side side;
	struct node *node = &side.node;

	pair_start(&(struct pair){{FI_EP_RDM, FI_MSG | FI_MULTI_RECV,
				   .selective = true, .min_multi_recv = 100},
				  .far = send_one},
		   &side);
	OK(fi_recvmsg(node->ep,
		      &(struct fi_msg){&(struct iovec){node->buf, 104},
				       &node->desc, 1, FI_ADDR_UNSPEC, &side},
		      FI_MULTI_RECV));
	entry = await_completion(node);
	MUST(!entry.err && entry.op_context == &side &&
	     entry.flags & FI_MULTI_RECV);
	pair_finish(&side);
}

#define LAST_WORDS 6

static uint16_t survivor_port;

static void send_last_words(struct peer parent, int port)
{
	struct node node = {FI_EP_RDM, .port = (uint16_t) port};
	fi_addr_t survivor;
	int i;

	use_resil();
	(void) hear(parent);
	node_open(&node);
	survivor = node_insert(&node, survivor_port);
	send_pattern(&node, survivor, 8, 0);
	tell(parent, 0);
	(void) hear(parent);
	for (i = 0; i < LAST_WORDS; i++)
		send_pattern(&node, survivor, 8, 0);
	_exit(0);
}

/* Only scif keeps what has arrived from a peer that left ours unread. */
TEST(peers_that_end_together_lose_no_message, .on = "scif")
{
	struct node node = {FI_EP_RDM, .port = survivor_port = unused_port()};
	uint16_t ports[] = {unused_port(), unused_port()};
	struct fi_cq_err_entry entry;
	struct peer peers[COUNT(ports)];
	fi_addr_t addr;
	int i, j;

	for (i = 0; i < COUNT(peers); i++)
		peers[i] = peer_start(send_last_words, ports[i]);
	use_resil();
	node_open(&node);
	for (i = 0; i < COUNT(peers); i++) {
		tell(peers[i], 0);
		receive_pattern(&node, 8, 0);
		(void) hear(peers[i]);
	}
	for (i = 0; i < COUNT(peers); i++) {
		addr = node_insert(&node, ports[i]);
		for (j = 0; j < 100; j++)
			(void) fi_send(node.ep, node.buf, 16000, node.desc,
				       addr, NULL);
		while (poll_completion(&node, &entry))
			OK(entry.err);
	}
	for (i = 0; i < COUNT(peers); i++) {
		tell(peers[i], 0);
		peer_join(peers[i]);
	}
	for (i = 0; i < COUNT(peers) * LAST_WORDS; i++) {
		OK(fi_recv(node.ep, node.buf, 8, node.desc, FI_ADDR_UNSPEC,
			   &node));
		do {
			entry = await_completion(&node);
		} while (entry.op_context != &node);
		OK(entry.err);
	}
	node_close(&node);
}

static void offer_and_stop(struct side *side)
{
	send_pattern(&side->node, side->peer, 1, 0);
	OK(SETTLED(&side->node, fi_send(side->node.ep, side->node.buf, MIB / 2,
					side->node.desc, side->peer, NULL)));
	tell(side->other, 0);
	pause();
}

static void become_rank_7(void)
{
	use_resil();
	setenv("PMI_RANK", "7", 1);
}

TEST(multi_receive_buffer_is_released_by_a_lost_message, .on = "tcp")
{
	struct fi_cq_err_entry entry;
	struct side side;
	struct node *node = &side.node;
	char host[64] = "";

	pair_start(&(struct pair){{FI_EP_RDM, FI_MSG | FI_MULTI_RECV,
				   .min_multi_recv = 4096},
				  NULL,
				  become_rank_7,
				  offer_and_stop},
		   &side);
	receive_pattern(node, 1, 0);
	(void) hear(side.other);
	OK(fi_recvmsg(
		node->ep,
		&(struct fi_msg){&(struct iovec){node->buf, MIB / 2 + 100},
				 &node->desc, 1, FI_ADDR_UNSPEC, &side},
		FI_MULTI_RECV));
	progress_for(node, 0.1);
	peer_kill(side.other);
	entry = await_completion(node);
	MUST(entry.err == FI_ECONNRESET && entry.op_context == &side &&
	     entry.flags & FI_MULTI_RECV);
	OK(gethostname(host, sizeof(host) - 1));
	MUST_CONTAIN(messages(), format("it is rank 7 on %s", host));
	node_close(node);
}

static void close_when_told(struct side *side)
{
	receive_pattern(&side->node, 1, 0);
	pair_meet(side);
	node_close(&side->node);
	_exit(0);
}

TEST(peer_that_closes_is_not_said_to_have_died)
{
	struct side side;
	struct node *node = &side.node;

	pair_start(&(struct pair){{FI_EP_RDM}, .far = close_when_told}, &side);
	send_pattern(node, side.peer, 1, 0);
	OK(SETTLED(node, fi_send(node->ep, node->buf, MIB, node->desc,
				 side.peer, NULL)));
	progress_for(node, 0.2);
	tell(side.other, 0);
	MUST_BE(await_completion(node).err, FI_ECONNRESET);
	MUST_CONTAIN(messages(), "it closed its endpoint");
}

static void echo_sizes(struct side *side)
{
	struct node *node = &side->node;

	receive_pattern(node, 300000, 1);
	send_pattern(node, side->peer, 300000, 2);
	send_pattern(node, side->peer, 300000, 2);
}

/* rxm gives wrong bytes that way if it uses the program's registrations. */
TEST(plain_peer_may_do_rendezvous_by_write, .on = "tcp verbs")
{
	struct fi_cq_err_entry entry;
	struct side side;
	struct node *node = &side.node;

	setenv("FI_OFI_RXM_USE_RNDV_WRITE", "1", 1);
	pair_start(&(struct pair){{FI_EP_RDM, .like_mpi = true},
				  NULL,
				  use_plain,
				  echo_sizes},
		   &side);
	send_pattern(node, side.peer, 300000, 1);
	receive_pattern(node, 300000, 2);
	memset(node->buf, 0, 2000);
	OK(fi_recv(node->ep, node->buf, 1000, NULL, FI_ADDR_UNSPEC, NULL));
	entry = await_completion(node);
	MUST(entry.err == FI_ETRUNC && entry.len == 1000 &&
	     entry.olen == 299000);
	verify(node->buf, 1000, 2);
	MUST(!memcmp(node->buf + 1000, (char[1000]){0}, 1000));
	pair_finish(&side);
}

static void use_rxm(void)
{
	use_resil();
	setenv("FI_RESIL_RDM", "rxm", 1);
}

TEST(site_may_go_back_to_rxm)
{
	struct side side;
	int i;

	pair_start(&(struct pair){{FI_EP_RDM}, use_rxm, NULL, echo_sizes},
		   &side);
	send_pattern(&side.node, side.peer, 300000, 1);
	for (i = 0; i < 2; i++)
		receive_pattern(&side.node, 300000, 2);
	pair_finish(&side);
	MUST_BE(occurrences(messages(), "] "), 1);
	MUST_CONTAIN(messages(), "warning [rxm-in-use]");
	MUST_CONTAIN(messages(), "FI_RESIL_RDM is rxm");
}

static void use_short_name(void)
{
	use_resil();
	setenv("FI_PROVIDER", format("resil;%s;ofi_resil", backend()), 1);
}

TEST(name_without_rxm_gives_the_same_endpoint)
{
	struct side side;
	int i;

	pair_start(
		&(struct pair){{FI_EP_RDM}, use_short_name, NULL, echo_sizes},
		&side);
	ck_assert_str_eq(side.node.info->fabric_attr->prov_name,
			 format("resil;%s;ofi_resil", backend()));
	send_pattern(&side.node, side.peer, 300000, 1);
	for (i = 0; i < 2; i++)
		receive_pattern(&side.node, 300000, 2);
	pair_finish(&side);
	ck_assert_str_eq(messages(), "");
}

static void send_later(struct side *side)
{
	(void) hear(side->other);
	nap(0.2);
	send_pattern(&side->node, side->peer, 64, 1);
}

/* The message also has to make the connection. */
TEST(each_way_of_waiting_wakes, .variants = 3, .tags = "threads")
{
	struct side side;
	struct node *node = &side.node;
	struct fi_cq_err_entry entry;
	struct fid_poll *set;
	void *context = NULL;

	pair_start(&(struct pair){{FI_EP_RDM,
				   .wait = _i ? FI_WAIT_NONE : FI_WAIT_SET,
				   .counted = _i == 1},
				  .far = send_later},
		   &side);
	OK(fi_recv(node->ep, node->buf, 64, node->desc, FI_ADDR_UNSPEC, NULL));
	tell(side.other, 0);
	if (_i == 0) {
		while (!poll_completion(node, &entry))
			OK(fi_wait(node->wait_set, 20000));
	} else if (_i == 1) {
		OK(fi_cntr_wait(node->cntr, 1, 20000));
	} else {
		OK(fi_poll_open(node->domain, &(struct fi_poll_attr){0}, &set));
		OK(fi_poll_add(set, &node->cq->fid, 0));
		while (!fi_poll(set, &context, 1))
			relax();
		MUST(context == node);
		OK(fi_close(&set->fid));
	}
	verify(node->buf, 64, 1);
	pair_finish(&side);
}

static void *sleep_on_queue(void *cq)
{
	struct fi_cq_data_entry entry;
	double end = seconds() + 1;

	while (seconds() < end)
		(void) fi_cq_sread(cq, &entry, 1, NULL, 1000);
	return NULL;
}

TEST(sleepers_on_one_queue_go_back_to_sleep, .on = "tcp", .tags = "threads")
{
	struct node node = {FI_EP_RDM, .wait = FI_WAIT_UNSPEC,
			    .threading = FI_THREAD_SAFE};
	pthread_t threads[3];
	clock_t before;
	int i;

	use_resil();
	node_open(&node);
	for (i = 0; i < COUNT(threads); i++)
		OK(pthread_create(&threads[i], NULL, sleep_on_queue, node.cq));
	nap(0.2);
	before = clock();
	OK(fi_cq_signal(node.cq));
	for (i = 0; i < COUNT(threads); i++)
		OK(pthread_join(threads[i], NULL));
	ck_assert_int_lt(clock() - before, CLOCKS_PER_SEC / 10);
	node_close(&node);
}

static void expect_whole_length(struct side *side)
{
	struct fi_cq_err_entry entry = await_completion(&side->node);

	MUST(!entry.err && entry.data == 9 && entry.len == 3000);
}

/* Older tcp gives no length. */
TEST(write_from_several_buffers_is_one_write, .on = "verbs")
{
	struct side side;
	struct node *node = &side.node;

	pair_start(&(struct pair){{FI_EP_RDM}, .far = expect_whole_length},
		   &side);
	OK(SETTLED(
		node,
		fi_writemsg(node->ep,
			    &(struct fi_msg_rma){
				    (struct iovec[]){{node->buf, 1000},
						     {node->buf + 5000, 2000}},
				    (void *[]){node->desc, node->desc}, 2,
				    side.peer,
				    &(struct fi_rma_iov){side.rma_address, 3000,
							 side.rma_key},
				    1, NULL, 9},
			    FI_REMOTE_CQ_DATA)));
	await_successes(node, 1);
	pair_finish(&side);
}

TEST(address_vector_has_every_call, .on = "tcp")
{
	struct sockaddr_in given[] = {address_of("10.1.0.1", 5),
				      address_of("10.1.0.1", 0),
				      address_of("10.1.0.255", 6)},
			   found;
	struct node node = {FI_EP_RDM};
	size_t len = sizeof(found);
	fi_addr_t indices[4];
	char text[64];
	int errors[3];

	use_resil();
	node_open(&node);
	MUST_BE(fi_av_insert(node.av, given, 3, indices, FI_SYNC_ERR, errors),
		2);
	MUST(indices[0] == 0 && indices[1] == FI_ADDR_NOTAVAIL &&
	     indices[2] == 1 && !errors[0] && errors[1] && !errors[2]);
	OK(fi_av_remove(node.av, indices, 1, 0));
	MUST_BE(fi_av_lookup(node.av, 0, &found, &len), -FI_EINVAL);
	MUST_BE(fi_inject(node.ep, "x", 1, 0), -FI_EINVAL);

	/* The second is there already. */
	MUST_BE(fi_av_insertsym(node.av, "10.1.0.255", 2, "5", 2, indices, 0,
				NULL),
		4);
	MUST(indices[0] == 0 && indices[1] == 1 && indices[2] == 2 &&
	     indices[3] == 3);
	OK(fi_av_lookup(node.av, 3, &found, &len));
	len = sizeof(text);
	ck_assert_str_eq(fi_av_straddr(node.av, &found, text, &len),
			 "fi_sockaddr_in://10.1.1.0:6");
	MUST_BE(fi_av_insertsvc(node.av, "localhost", "9", indices, 0, NULL),
		1);
	MUST_BE(indices[0], 4);
	MUST_BE(fi_close(&node.av->fid), -FI_EBUSY);
	MUST_BE(fi_close(&node.domain->fid), -FI_EBUSY);
	MUST_BE(fi_close(&node.fabric->fid), -FI_EBUSY);
	node_close(&node);
}

TEST(one_domain_has_many_endpoints_with_automatic_progress, .on = "tcp",
     .tags = "threads slow")
{
	struct node node = {FI_EP_RDM, .progress = FI_PROGRESS_AUTO,
			    .size = 128};
	struct fid_ep *eps[130];
	char name[FI_NAME_MAX];
	fi_addr_t peer;
	size_t len;
	int i;

	use_resil();
	node_open(&node);
	for (i = 0; i < COUNT(eps); i++) {
		eps[i] = node_endpoint(&node, node.info);
		OK(fi_enable(eps[i]));
		len = sizeof(name);
		OK(fi_getname(&eps[i]->fid, name, &len));
		MUST_BE(fi_av_insert(node.av, name, 1, &peer, 0, NULL), 1);
		OK(fi_recv(eps[i], node.buf + 64, 64, NULL, FI_ADDR_UNSPEC,
			   NULL));
		OK(SETTLED(&node,
			   fi_send(node.ep, node.buf, 64, NULL, peer, NULL)));
		await_successes(&node, 2);
	}
	for (i = 0; i < COUNT(eps); i++)
		OK(fi_close(&eps[i]->fid));
	node_close(&node);
	ck_assert_str_eq(messages(), "");
}
