/* SPDX-License-Identifier: BSD-2-Clause */
/* The backends' completion queues, and what becomes of each completion. */
#include "paths.h"

#define BATCH 32
/*
 * verbs does not keep a queue from overrunning, so each leg has its own room.
 */
#define LEG_ENTRIES (2 * RESIL_PATHS_QUEUE + 1)
#define FEWEST_LEGS 16
#define MOST_LEGS   1024
/* IBV_WC_REM_ACCESS_ERR */
#define VERBS_ACCESS_REFUSED 10

static int open_lower(struct paths_lane *lane, struct paths_queue *queue)
{
	struct fi_cq_attr attr = {.format = FI_CQ_FORMAT_DATA};
	/* A moving connection has two. */
	size_t legs = RESIL_MIN(
		RESIL_MAX(2 * resil_expected_connections(), FEWEST_LEGS),
		MOST_LEGS);
	int ret;

	if (lane->hub->cq_bell.epoll_fd >= 0)
		attr.wait_obj = FI_WAIT_FD;
	if (!lane->path->transport->fixed_size_cq) {
		queue->most_legs = SIZE_MAX;
		return fi_cq_open(lane->path->domain, &attr, &queue->cq, NULL);
	}

	/* libfabric does not tell the device's limit. */
	do {
		queue->most_legs = legs;
		attr.size = legs * LEG_ENTRIES;
		ret = fi_cq_open(lane->path->domain, &attr, &queue->cq, NULL);
	} while ((ret == -FI_EINVAL || ret == -FI_ENOMEM) && (legs /= 2));
	return ret;
}

static int add_queue(struct paths_lane *lane, struct paths_queue **result)
{
	struct paths_queue *queue = calloc(1, sizeof(*queue));
	struct paths_hub *hub = lane->hub;
	int ret = queue ? open_lower(lane, queue) : -FI_ENOMEM;

	if (!ret) {
		ret = paths_bell_add(&hub->cq_bell, &queue->cq->fid);
		if (ret)
			(void) fi_close(&queue->cq->fid);
	}
	if (ret) {
		free(queue);
		return ret;
	}
	queue->lane = lane;
	LL_APPEND(hub->queues, queue);
	/* A sleeper has yet to arm it. */
	paths_bell_ring(&hub->cq_bell);
	*result = queue;
	return 0;
}

int paths_queue_take(struct paths_leg *leg)
{
	struct paths_hub *hub = leg->lane->hub;
	struct paths_queue *queue = hub->queues;
	int ret;

	while (queue &&
	       (queue->lane != leg->lane || queue->legs == queue->most_legs))
		queue = queue->next;
	ret = queue ? 0 : add_queue(leg->lane, &queue);
	if (ret)
		return ret;
	if (!queue->legs++)
		LL_PREPEND2(hub->queues_in_use, queue, next_in_use);
	leg->queue = queue;
	return 0;
}

void paths_queue_give(struct paths_leg *leg)
{
	if (leg->queue && !--leg->queue->legs)
		LL_DELETE2(leg->lane->hub->queues_in_use, leg->queue,
			   next_in_use);
}

void paths_queues_close(struct paths_hub *hub)
{
	struct paths_queue *queue;

	while ((queue = hub->queues)) {
		hub->queues = queue->next;
		(void) fi_close(&queue->cq->fid);
		free(queue);
	}
}

static void greeted(struct paths_leg *leg, size_t len)
{
	if (!resil_greeting_from_wire(&leg->greetings.in, len)) {
		leg->wasted++;
		paths_leg_fail(leg, EPROTO);
		return;
	}
	leg->is_greeted = true;
	if (leg->conn)
		paths_stir(leg->conn);
	else
		paths_hurry(leg->lane->hub->domain);
}

static RESIL_SLOW_PATH void take_other(struct paths_tag *tag,
				       const struct fi_cq_data_entry *entry)
{
	struct resil_ledger *ledger;
	struct paths_op *op;

	if (tag->kind == PATHS_TAG_GREETING) {
		greeted(tag->leg, entry->len);
		return;
	}
	tag->leg->in_flight--;
	tag->leg->completed++;
	if (tag->kind == PATHS_TAG_RMA) {
		op = resil_container(tag, struct paths_op, tag);
		ledger = &tag->leg->conn->resume.ledger;
		resil_ledger_remove(ledger, &op->item);
		paths_finish(ledger, &op->item);
	}
}

/* The operation stays in the ledger, for the next leg. */
static RESIL_SLOW_PATH bool take_error(struct paths_queue *queue)
{
	struct resil_cq_err_entry roomy = {0};
	struct paths_tag *tag;
	bool is_transmit;

	if (fi_cq_readerr(queue->cq, &roomy.entry, 0) <= 0)
		return false;
	tag = roomy.entry.op_context;
	if (!tag)
		return true;

	is_transmit = tag->kind == PATHS_TAG_RMA || tag->kind == PATHS_TAG_SENT;
	tag->leg->in_flight -= is_transmit;
	tag->leg->wasted += !is_transmit;
	tag->leg->is_deaf |= tag->kind == PATHS_TAG_ARRIVAL;
	if (is_transmit && paths_is_verbs(tag->leg->lane->path) &&
	    roomy.entry.prov_errno == VERBS_ACCESS_REFUSED)
		tag->leg->err = FI_EACCES;
	paths_leg_fail(tag->leg, FI_EIO);
	return true;
}

bool paths_queue_read(struct paths_queue *queue)
{
	struct fi_cq_data_entry entries[BATCH];
	ssize_t i, count = fi_cq_read(queue->cq, entries, BATCH);
	struct paths_tag *tag;

	for (i = 0; i < count; i++) {
		tag = entries[i].op_context;
		if (RESIL_UNLIKELY(!tag))
			continue;
		if (RESIL_LIKELY(tag->kind == PATHS_TAG_ARRIVAL))
			paths_arrived(tag->leg, &entries[i]);
		else
			take_other(tag, &entries[i]);
	}
	return count > 0 || (count == -FI_EAVAIL && take_error(queue));
}
