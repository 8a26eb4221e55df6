/* SPDX-License-Identifier: BSD-2-Clause */
/* rxm's collectives, which find a rank by looking up the endpoint's name. */
#include <rdma/fi_collective.h>

#include "pair.h"

static enum {
	USUAL,
	WITH_FAILOVER,
	UNDER_HOOK,
	WAYS
} way;

static void prepare(void)
{
	setenv("FI_RESIL_FAILOVER", way == WITH_FAILOVER ? "yes" : "no", 1);
	setenv("FI_PROVIDER", format("resil;%s,off_coll", backend()), 1);
	if (way == UNDER_HOOK) {
		use_hook();
		setenv("FI_PROVIDER", format("%s;ofi_rxm,off_coll", backend()),
		       1);
	}
}

static void await_join(struct node *node)
{
	double end = seconds() + PATIENCE;
	struct fi_eq_entry entry;
	uint32_t event;

	while (fi_eq_read(node->eq, &event, &entry, sizeof(entry), 0) ==
	       -FI_EAGAIN) {
		MUST(seconds() < end);
		progress(node);
	}
	MUST_BE(event, FI_JOIN_COMPLETE);
}

/* Both sides must have the ranks in the same order. */
static void sum_as(struct side *side, fi_addr_t rank)
{
	/* Empty, in the one way that all releases take. */
	struct fi_av_set_attr attr = {.count = 2, .start_addr = 1, .stride = 1};
	struct node *node = &side->node;
	fi_addr_t self = node_insert(node, node->port), all;
	uint64_t own = 10 + rank, sum = 0;
	struct fid_av_set *set;
	struct fid_mc *group;

	OK(fi_av_set(node->av, &attr, &set, NULL));
	OK(fi_av_set_insert(set, rank ? side->peer : self));
	OK(fi_av_set_insert(set, rank ? self : side->peer));
	OK(fi_av_set_addr(set, &all));
	OK(fi_join_collective(node->ep, all, set, 0, &group, NULL));
	await_join(node);

	OK(fi_allreduce(node->ep, &own, 1, NULL, &sum, NULL, fi_mc_addr(group),
			FI_UINT64, FI_SUM, 0, node));
	await_successes(node, 1);
	MUST_BE(sum, 21);
	pair_meet(side);
	OK(fi_close(&group->fid));
	OK(fi_close(&set->fid));
}

static void be_second(struct side *side)
{
	sum_as(side, 1);
}

TEST(two_ranks_add_up, .variants = WAYS)
{
	struct side side;

	way = _i;
	pair_start(&(struct pair){{FI_EP_RDM, FI_MSG | FI_COLLECTIVE},
				  prepare,
				  prepare,
				  be_second},
		   &side);
	sum_as(&side, 0);
	pair_finish(&side);
}

/* rxm then reports success, and gives no domain. */
TEST(hidden_helper_is_a_clear_error)
{
	struct node node = {FI_EP_RDM, FI_MSG | FI_COLLECTIVE};
	struct fi_info *hints = node_hints(&node);

	skip_unless(FI_VERSION_GE(fi_version(), FI_VERSION(1, 22)),
		    "needs libfabric 1.22");
	use_resil();
	capture_messages();
	OK(fi_getinfo(TEST_API, test_address(), NULL, FI_SOURCE, hints,
		      &node.info));
	OK(fi_fabric(node.info->fabric_attr, &node.fabric, NULL));
	MUST_BE(fi_domain(node.fabric, node.info, &node.domain, NULL),
		-FI_ENODATA);
	MUST_CONTAIN(messages(), "add \",off_coll\" to FI_PROVIDER");
	fi_freeinfo(hints);
	node_close(&node);
}
