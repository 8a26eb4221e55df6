/* SPDX-License-Identifier: BSD-2-Clause */
/* resil passes pointers to device memory on without following them. */
#include "device.h"
#include "pair.h"

TEST_FILE(.on = "tcp")

static void use_device(void)
{
	setenv("FI_PROVIDER", "resil;devmem", 1);
	device_map();
}

static void receive_on_device(struct side *side)
{
	struct fid_mr *mr = device_register(&side->node);

	OK(fi_recv(side->node.ep, DEVICE_BASE, MIB, fi_mr_desc(mr),
		   FI_ADDR_UNSPEC, NULL));
	await_successes(&side->node, 1);
	verify(device_bytes(DEVICE_BASE), MIB, 1);

	pair_meet(side);
	verify(device_bytes(DEVICE_BASE + MIB), MIB, 1);
	OK(fi_close(&mr->fid));
}

TEST(device_memory_is_never_touched, .variants = 2)
{
	struct side side;
	struct node *node = &side.node;
	struct iovec iov = {DEVICE_BASE, MIB};
	struct fi_rma_iov target = {MIB, MIB, 999};
	void *desc;
	struct fi_msg_rma write = {&iov, &desc, 1, 0, &target, 1};
	struct fid_mr *mr;

	pair_start(&(struct pair){{_i ? FI_EP_RDM : FI_EP_MSG,
				   FI_MSG | FI_RMA | FI_HMEM},
				  use_device,
				  use_device,
				  receive_on_device},
		   &side);
	MUST(node->info->caps & FI_HMEM);
	MUST_CONTAIN(node->info->fabric_attr->prov_name, "resil;devmem;");
	mr = device_register(node);
	desc = fi_mr_desc(mr);
	fill(device_bytes(DEVICE_BASE), MIB, 1);

	OK(SETTLED(node,
		   fi_send(node->ep, DEVICE_BASE, MIB, desc, side.peer, NULL)));
	await_successes(node, 1);
	write.addr = side.peer;
	OK(SETTLED(node, fi_writemsg(node->ep, &write,
				     FI_COMPLETION | FI_DELIVERY_COMPLETE)));
	await_successes(node, 1);
	pair_meet(&side);
	OK(fi_close(&mr->fid));
	pair_finish(&side);
}

static const size_t sizes[] = {1, 64, 193, 16384, 16385, 100000};

static void echo_from_device(struct side *side)
{
	struct node *node = &side->node;
	struct fid_mr *mr = device_register(node);
	uint64_t *word = device_bytes(DEVICE_BASE + MIB);
	int i;

	*word = 40;
	for (i = 0; i < COUNT(sizes); i++) {
		/* So that every other one is unexpected. */
		if (i % 2)
			progress_for(node, 0.05);
		OK(fi_recv(node->ep, DEVICE_BASE, MIB, fi_mr_desc(mr),
			   FI_ADDR_UNSPEC, NULL));
		await_successes(node, 1);
		verify(device_bytes(DEVICE_BASE), sizes[i], (uint64_t) i);
		OK(SETTLED(node, fi_send(node->ep, DEVICE_BASE, sizes[i],
					 fi_mr_desc(mr), side->peer, NULL)));
		await_successes(node, 1);
	}
	pair_meet(side);
	MUST_BE(*word, 42);
	OK(fi_close(&mr->fid));
}

TEST(short_messages_and_atomics_reach_device_memory)
{
	struct side side;
	struct node *node = &side.node;
	uint64_t *word = device_bytes(DEVICE_BASE);
	struct fid_mr *mr;
	int i;

	pair_start(&(struct pair){{FI_EP_RDM,
				   FI_MSG | FI_RMA | FI_ATOMIC | FI_HMEM},
				  use_device,
				  use_device,
				  echo_from_device},
		   &side);
	for (i = 0; i < COUNT(sizes); i++) {
		send_pattern(node, side.peer, sizes[i], (uint64_t) i);
		receive_pattern(node, sizes[i], (uint64_t) i);
	}

	mr = device_register(node);
	word[0] = 2;
	OK(SETTLED(node,
		   fi_fetch_atomic(node->ep, DEVICE_BASE, 1, fi_mr_desc(mr),
				   DEVICE_BASE + 8, fi_mr_desc(mr), side.peer,
				   MIB, 999, FI_UINT64, FI_SUM, NULL)));
	await_successes(node, 1);
	MUST_BE(word[1], 40);
	pair_meet(&side);
	OK(fi_close(&mr->fid));
	pair_finish(&side);
}
