/* SPDX-License-Identifier: BSD-2-Clause */
/* Every kind of transfer, on connected and on RDM endpoints. */
#include "pair.h"

TEST_FILE(.on = ANY_BACKEND)

static const enum fi_ep_type types[] = {FI_EP_MSG, FI_EP_RDM};
/* Inline, eager, segmented and rendezvous, as rxm sees them. */
static const size_t sizes[] = {0, 1, 64, 4096, 16384, 16385, 100000, MIB};

static void echo_sizes(struct side *side)
{
	int i;

	for (i = 0; i < COUNT(sizes); i++) {
		receive_pattern(&side->node, sizes[i], i);
		send_pattern(&side->node, side->peer, sizes[i], i + 100);
	}
}

static void exchange_sizes(const struct pair *pair)
{
	struct side side;
	int i;

	capture_messages();
	pair_start(pair, &side);
	for (i = 0; i < COUNT(sizes); i++) {
		send_pattern(&side.node, side.peer, sizes[i], i);
		receive_pattern(&side.node, sizes[i], i + 100);
	}
	if (pair->prepare_near != use_plain)
		MUST_BE(node_counters(&side.node).connections, 1);
	if (side.node.counted)
		OK(fi_cntr_wait(side.node.cntr, (uint64_t) 2 * COUNT(sizes),
				5000));
	pair_finish(&side);
	ck_assert_str_eq(messages(), "");
}

static const struct node variants[] = {
	{FI_EP_MSG, .cq_format = FI_CQ_FORMAT_CONTEXT,
	 .threading = FI_THREAD_DOMAIN},
	{FI_EP_MSG, .cq_format = FI_CQ_FORMAT_MSG,
	 .threading = FI_THREAD_COMPLETION},

	{FI_EP_RDM, .cq_format = FI_CQ_FORMAT_CONTEXT,
	 .threading = FI_THREAD_FID},
	{FI_EP_RDM, .cq_format = FI_CQ_FORMAT_TAGGED, .counted = true},
	{FI_EP_RDM, .progress = FI_PROGRESS_AUTO,
	 .caps = FI_MSG | FI_RMA | FI_ATOMIC},
	{FI_EP_MSG, .shared_rx = true, .threading = FI_THREAD_ENDPOINT},
	{FI_EP_MSG, .cq_format = FI_CQ_FORMAT_TAGGED, .counted = true},
};

TEST(messages_of_every_size, .variants = COUNT(variants))
{
	struct pair pair = {variants[_i], .far = echo_sizes};

	skip_unless(!pair.model.shared_rx || !on_scif(),
		    "scif has no shared receive context");
	skip_unless(pair.model.type == FI_EP_RDM || !pair.model.counted ||
			    on_tcp(),
		    "only tcp counts on connected endpoints");
	/* libfabric 2 has dropped these two levels. */
	if (FI_MAJOR(fi_version()) > 1 &&
	    (pair.model.threading == FI_THREAD_FID ||
	     pair.model.threading == FI_THREAD_ENDPOINT))
		pair.model.threading = FI_THREAD_SAFE;
	exchange_sizes(&pair);
}

TEST(resil_talks_to_plain, .variants = 4, .on = "tcp verbs")
{
	exchange_sizes(&(struct pair){{types[_i / 2]},
				      .prepare_near = _i % 2 ? use_plain : NULL,
				      .prepare_far = _i % 2 ? NULL : use_plain,
				      .far = echo_sizes});
}

static void expect_each_send_call(struct side *side)
{
	struct node *node = &side->node;
	struct fi_cq_err_entry entry;
	int i;

	for (i = 0; i < 6; i++) {
		if (node->caps & FI_TAGGED)
			OK(fi_trecv(node->ep, node->buf, 64, node->desc,
				    FI_ADDR_UNSPEC, 5 - i, 0, NULL));
		else
			OK(fi_recv(node->ep, node->buf, 64, node->desc,
				   FI_ADDR_UNSPEC, NULL));
		entry = await_completion(node);
		MUST(!entry.err && entry.len == 32);
		verify(node->buf, 32, 9);
		MUST_BE(entry.flags & FI_REMOTE_CQ_DATA ? entry.data : 0,
			i >= 4 ? 77 : 0);
		memset(node->buf, 0, 32);
	}
}

TEST(each_send_call, .variants = 2)
{
	struct side side;
	struct node *node = &side.node;
	struct iovec iov;
	struct fi_msg msg = {&iov, &node->desc, 1};

	pair_start(&(struct pair){{types[_i]}, .far = expect_each_send_call},
		   &side);
	fill(node->buf, 32, 9);
	iov = (struct iovec){node->buf, 32};
	msg.addr = side.peer;

	OK(SETTLED(node, fi_send(node->ep, node->buf, 32, node->desc, side.peer,
				 NULL)));
	OK(SETTLED(node,
		   fi_sendv(node->ep, &iov, &node->desc, 1, side.peer, NULL)));
	OK(SETTLED(node, fi_sendmsg(node->ep, &msg, FI_COMPLETION)));
	OK(SETTLED(node, fi_inject(node->ep, node->buf, 32, side.peer)));
	OK(SETTLED(node, fi_senddata(node->ep, node->buf, 32, node->desc, 77,
				     side.peer, NULL)));
	OK(SETTLED(node,
		   fi_injectdata(node->ep, node->buf, 32, 77, side.peer)));
	await_successes(node, 4);
	pair_finish(&side);
}

TEST(each_tagged_send_call)
{
	struct side side;
	struct node *node = &side.node;
	struct iovec iov;
	struct fi_msg_tagged msg = {&iov, &node->desc, 1, .tag = 3};

	pair_start(&(struct pair){{FI_EP_RDM, FI_TAGGED | FI_RMA},
				  .far = expect_each_send_call},
		   &side);
	fill(node->buf, 32, 9);
	iov = (struct iovec){node->buf, 32};
	msg.addr = side.peer;

	/*
	 * In the opposite order to the receives, so the tags must do the work.
	 */
	OK(SETTLED(node,
		   fi_tinjectdata(node->ep, node->buf, 32, 77, side.peer, 0)));
	OK(SETTLED(node, fi_tsenddata(node->ep, node->buf, 32, node->desc, 77,
				      side.peer, 1, NULL)));
	OK(SETTLED(node, fi_tinject(node->ep, node->buf, 32, side.peer, 2)));
	OK(SETTLED(node, fi_tsendmsg(node->ep, &msg, FI_COMPLETION)));
	OK(SETTLED(node, fi_tsendv(node->ep, &iov, &node->desc, 1, side.peer, 4,
				   NULL)));
	OK(SETTLED(node, fi_tsend(node->ep, node->buf, 32, node->desc,
				  side.peer, 5, NULL)));
	await_successes(node, 4);
	pair_finish(&side);
}

static void be_a_target(struct side *side)
{
}

TEST(rma_writes_and_reads_back, .variants = 2)
{
	struct side side;
	struct node *node = &side.node;
	int i;

	pair_start(&(struct pair){{types[_i]}, .far = be_a_target}, &side);
	for (i = 1; i < COUNT(sizes); i++) {
		fill(node->buf, sizes[i], i);
		OK(SETTLED(node,
			   fi_write(node->ep, node->buf, sizes[i], node->desc,
				    side.peer, side.rma_address, side.rma_key,
				    NULL)));
		await_successes(node, 1);
		memset(node->buf, 0, sizes[i]);
		OK(SETTLED(node,
			   fi_read(node->ep, node->buf, sizes[i], node->desc,
				   side.peer, side.rma_address, side.rma_key,
				   NULL)));
		await_successes(node, 1);
		verify(node->buf, sizes[i], i);
	}
	pair_finish(&side);
}

TEST(atomics_add_and_swap)
{
	struct side side;
	struct node *node = &side.node;
	uint64_t *words;
	size_t count = 0;

	pair_start(&(struct pair){{FI_EP_RDM, FI_MSG | FI_RMA | FI_ATOMIC},
				  .far = be_a_target},
		   &side);
	OK(fi_fetch_atomicvalid(node->ep, FI_UINT64, FI_SUM, &count));
	MUST(count);

	words = (uint64_t *) node->buf;
	words[0] = 40;
	OK(SETTLED(node, fi_fetch_atomic(node->ep, &words[0], 1, node->desc,
					 &words[1], node->desc, side.peer,
					 side.rma_address, side.rma_key,
					 FI_UINT64, FI_SUM, NULL)));
	await_successes(node, 1);
	MUST_BE(words[1], 0);

	words[2] = 7;
	OK(SETTLED(node,
		   fi_compare_atomic(node->ep, &words[2], 1, node->desc,
				     &words[0], node->desc, &words[1],
				     node->desc, side.peer, side.rma_address,
				     side.rma_key, FI_UINT64, FI_CSWAP, NULL)));
	await_successes(node, 1);
	MUST_BE(words[1], 40);
	pair_finish(&side);
}

/* In 1.17, verbs' other atomics send a pointer as the operand. */
TEST(native_atomic_reads_a_word, .on = "verbs")
{
	struct side side;
	struct node *node = &side.node;
	uint64_t *words;

	pair_start(&(struct pair){{FI_EP_MSG, FI_MSG | FI_RMA | FI_ATOMIC},
				  .far = be_a_target},
		   &side);
	words = (uint64_t *) node->buf;
	words[0] = 40;
	OK(fi_write(node->ep, words, 8, node->desc, 0, side.rma_address,
		    side.rma_key, NULL));
	await_successes(node, 1);
	OK(fi_fetch_atomic(node->ep, NULL, 1, NULL, &words[1], node->desc, 0,
			   side.rma_address, side.rma_key, FI_UINT64,
			   FI_ATOMIC_READ, NULL));
	await_successes(node, 1);
	MUST_BE(words[1], 40);
	pair_finish(&side);
}

TEST(receive_can_be_cancelled, .variants = 2)
{
	struct side side;
	struct fi_cq_err_entry entry;

	skip_unless(_i || !on_verbs(), "verbs MSG cannot cancel");
	pair_start(&(struct pair){{types[_i]}, .far = be_a_target}, &side);
	OK(fi_recv(side.node.ep, side.node.buf, 8, side.node.desc,
		   FI_ADDR_UNSPEC, &side));
	MUST(fi_cancel(&side.node.ep->fid, &side) >= 0);
	entry = await_completion(&side.node);
	MUST(entry.err == FI_ECANCELED && entry.op_context == &side);
	pair_finish(&side);
}
