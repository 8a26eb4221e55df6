/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Messages of every size class that wait unmatched, and are then taken oddly.
 */
#include "pair.h"

#define TAG    7
#define EACH   3
#define ROOM   (MIB / 2)
#define BUFFER ((EACH + 1) * ROOM)

static const size_t sizes[] = {0,     1,     16384,  16385,  32768,
			       50000, 65537, 131072, 131073, ROOM};

enum variant {
	RESIL_SENDER,
	PLAIN_SENDER,
	LITTLE_LOCKED_MEMORY,
	LIKE_MPI,
};

static size_t size;

static void setup(void)
{
	capture_messages();
	/* Else older tcp sends no segments. */
	setenv("FI_OFI_RXM_ENABLE_DYN_RBUF", "0", 1);
}

TEST_FILE(.on = ANY_BACKEND, .setup = setup)

static void start(struct side *side, int variant,
		  void (*far)(struct side *side))
{
	skip_unless(variant < LITTLE_LOCKED_MEMORY || on_verbs(),
		    "needs verbs");
	skip_unless(variant != PLAIN_SENDER ||
			    (!on_scif() && !getenv("FI_RESIL_FAILOVER")),
		    "plain libfabric has neither scif nor failover");
	if (variant == LITTLE_LOCKED_MEMORY)
		become_user(8 * MIB, 8 * MIB);
	pair_start(&(struct pair){{FI_EP_RDM, FI_TAGGED | FI_RMA,
				   FI_CQ_FORMAT_TAGGED, .size = BUFFER,
				   .like_mpi = variant == LIKE_MPI},
				  .prepare_far = variant == PLAIN_SENDER ?
							 use_plain :
							 use_resil,
				  .far = far},
		   side);
}

static void post_sends(struct side *side, int count)
{
	struct node *node = &side->node;
	unsigned char *buf;
	int i;

	for (i = 0; i < count; i++) {
		buf = node->buf + (size_t) i * ROOM;
		fill(buf, size, size + (size_t) i);
		OK(SETTLED(node, fi_tsend(node->ep, buf, size, node->desc,
					  side->peer, TAG, NULL)));
	}
}

static void send_every_size(struct side *side)
{
	int i;

	for (i = 0; i < COUNT(sizes); i++) {
		size = sizes[i];
		post_sends(side, EACH);
		pair_meet(side);
		await_successes(&side->node, EACH);
		pair_meet(side);
	}
}

static struct fi_cq_err_entry take(struct node *node, size_t room,
				   struct fi_context2 *context, uint64_t flags)
{
	struct iovec iov = {node->buf + EACH * ROOM, room};
	struct fi_msg_tagged msg = {&iov, &node->desc, 1,      FI_ADDR_UNSPEC,
				    TAG,  0,	       context};
	struct fi_cq_err_entry entry;

	memset(iov.iov_base, 0, ROOM);
	OK(fi_trecvmsg(node->ep, &msg, flags | FI_COMPLETION));
	entry = await_completion(node);
	MUST(entry.op_context == context);
	return entry;
}

static void claim(struct node *node, struct fi_context2 *context)
{
	double end = seconds() + PATIENCE;
	struct fi_cq_err_entry entry;

	do {
		MUST(seconds() < end);
		entry = take(node, 0, context, FI_PEEK | FI_CLAIM);
	} while (entry.err == FI_ENOMSG);
	OK(entry.err);
	MUST_BE(entry.len, size);
}

static void receive(struct node *node, struct fi_context2 *context,
		    uint64_t flags, int number)
{
	struct fi_cq_err_entry entry = take(node, ROOM, context, flags);

	OK(entry.err);
	MUST_BE(entry.len, size);
	verify(node->buf + EACH * ROOM, size, size + (size_t) number);
}

/* As MPI_Mprobe twice, MPI_Recv, and MPI_Mrecv in the other order. */
TEST(claimed_messages_are_whole, .variants = 4)
{
	struct fi_context2 contexts[EACH];
	struct side side;
	struct node *node = &side.node;
	int i;

	start(&side, _i, send_every_size);
	for (i = 0; i < COUNT(sizes); i++) {
		size = sizes[i];
		pair_meet(&side);
		progress_for(node, 0.05);
		claim(node, &contexts[0]);
		claim(node, &contexts[1]);
		receive(node, &contexts[2], 0, 2);
		receive(node, &contexts[1], FI_CLAIM, 1);
		receive(node, &contexts[0], FI_CLAIM, 0);
		MUST_BE(take(node, 0, contexts, FI_PEEK).err, FI_ENOMSG);
		pair_meet(&side);
	}
	pair_finish(&side);
	MUST(!strstr(messages(), "resil: error"));
}

static void send_and_close(struct side *side)
{
	post_sends(side, EACH);
	await_successes(&side->node, EACH);
	node_close(&side->node);
	tell(side->other, 0);
	_exit(0);
}

/* Programs rely on sends of this size completing before they are matched. */
static void await_sender_gone(struct side *side, int variant)
{
	size = 50000;
	start(side, variant, send_and_close);
	progress_until_told(&side->node, side->other);
	peer_join(side->other);
	progress_for(&side->node, 0.3);
}

TEST(messages_outlive_their_sender, .variants = 4)
{
	struct fi_context2 context;
	struct side side;
	int i;

	await_sender_gone(&side, _i);
	for (i = 0; i < EACH; i++)
		receive(&side.node, &context, 0, i);
	node_close(&side.node);
	MUST(!strstr(messages(), "resil: error"));
}

TEST(discard_and_truncation_take_one_message)
{
	struct fi_cq_err_entry entry;
	struct fi_context2 context;
	struct side side;
	struct node *node = &side.node;

	await_sender_gone(&side, RESIL_SENDER);
	OK(take(node, 0, &context, FI_PEEK | FI_DISCARD).err);
	entry = take(node, 20000, &context, 0);
	MUST_BE(entry.err, FI_ETRUNC);
	MUST_BE(entry.olen, size - 20000);
	verify(node->buf + EACH * ROOM, 20000, size + 1);
	MUST_BE(node->buf[EACH * ROOM + 20000], 0);
	receive(node, &context, 0, 2);
	MUST_BE(take(node, 0, &context, FI_PEEK).err, FI_ENOMSG);
	node_close(node);
}

static void send_when_told(struct side *side)
{
	post_sends(side, 1);
	(void) hear(side->other);
	post_sends(side, 1);
	await_successes(&side->node, 2);
	tell(side->other, 0);
	pair_meet(side);
}

/* MPICH's MPI_Dist_graph_create goes wrong if a probe finds it sooner. */
TEST(peek_sees_a_new_message_as_soon_as_rxm_does, .on = "tcp")
{
	struct fi_context2 context;
	struct side side;

	size = 8;
	start(&side, RESIL_SENDER, send_when_told);
	receive(&side.node, &context, 0, 0);
	tell(side.other, 0);
	(void) hear(side.other);
	usleep(100000);
	MUST_BE(take(&side.node, 0, &context, FI_PEEK).err,
		fi_version() < FI_VERSION(2, 0) ? 0 : FI_ENOMSG);
	OK(take(&side.node, 0, &context, FI_PEEK).err);
	receive(&side.node, &context, 0, 0);
	pair_meet(&side);
	pair_finish(&side);
}

TEST(rendezvous_by_write_claims_rightly_too)
{
	struct fi_context2 contexts[EACH];
	struct side side;
	int i, j;

	setenv("FI_OFI_RXM_USE_RNDV_WRITE", "1", 1);
	start(&side, LIKE_MPI, send_every_size);
	for (i = 0; i < COUNT(sizes); i++) {
		size = sizes[i];
		pair_meet(&side);
		for (j = 0; j < EACH; j++)
			claim(&side.node, &contexts[j]);
		for (j = 0; j < EACH; j++)
			receive(&side.node, &contexts[j], FI_CLAIM, j);
		pair_meet(&side);
	}
	pair_finish(&side);
}
