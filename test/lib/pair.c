/* SPDX-License-Identifier: BSD-2-Clause */
#include "pair.h"

static struct pair current;
static uint16_t ports[2];

void pair_share_buffers(struct side *side)
{
	tell(side->other, node_rma_address(&side->node));
	tell(side->other, fi_mr_key(side->node.mr));
	side->rma_address = hear(side->other);
	side->rma_key = hear(side->other);
}

static void introduce(struct side *side, const char *host, uint16_t port)
{
	if (side->node.type == FI_EP_RDM)
		side->peer = node_insert_at(&side->node, host, port);
	pair_share_buffers(side);
}

void pair_meet(struct side *side)
{
	tell(side->other, 0);
	progress_until_told(&side->node, side->other);
}

static void run_far(struct peer near, int unused)
{
	struct side side = {current.model, near};

	(current.prepare_far ? current.prepare_far : use_resil)();
	side.node.address = go_far();
	side.node.port = ports[1];
	node_open(&side.node);
	tell(near, 0);
	if (side.node.type == FI_EP_MSG)
		node_accept(&side.node);
	introduce(&side, test_address(), ports[0]);

	current.far(&side);
	pair_meet(&side);
	node_close(&side.node);
}

void pair_start(const struct pair *pair, struct side *near)
{
	current = *pair;
	ports[0] = unused_port();
	ports[1] = unused_port();
	*near = (struct side){pair->model, peer_start(run_far, 0)};

	(pair->prepare_near ? pair->prepare_near : use_resil)();
	near->node.client = pair->model.type != FI_EP_RDM;
	near->node.port = ports[near->node.client];
	if (near->node.client)
		near->node.address = far_address();
	node_open(&near->node);
	(void) hear(near->other);
	if (near->node.client)
		node_connect(&near->node);
	introduce(near, far_address(), ports[1]);
}

void pair_finish(struct side *near)
{
	pair_meet(near);
	node_close(&near->node);
	peer_join(near->other);
}
