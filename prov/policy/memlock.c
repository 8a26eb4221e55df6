/* SPDX-License-Identifier: BSD-2-Clause */
#include "resil_memlock.h"

#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)

/* rxm grows its send and receive pools by this many buffers at a time. */
#define POOL_STEP 1024
/* Its bookkeeping for each: under 500 bytes in 1.15 to 2.6. */
#define BUFFER_OVERHEAD 512
#define PACKET_HEADER	64
/* Without a budget every message is pinned whole, and fails if it cannot be. */
#define MESSAGE_ROOM (256 * MIB)

/* Upper bounds from mlx5's layouts: a send with inline data, a receive, a CQE.
 */
#define SEND_ENTRY	  512
#define RECV_ENTRY	  64
#define SHARED_RECV_ENTRY 128
#define CQ_ENTRY	  64

static uint64_t round_up(uint64_t value, uint64_t step)
{
	return (value + step - 1) / step * step;
}

/* Drivers round a queue up to a power of two. */
static uint64_t queue_bytes(const struct resil_rxm_shape *shape,
			    uint64_t entries, uint64_t entry_size)
{
	uint64_t bytes = shape->page;

	while (bytes < entries * entry_size)
		bytes *= 2;
	return bytes;
}

static uint64_t queue_memory(const struct resil_rxm_shape *shape,
			     uint64_t cq_size)
{
	uint64_t receives =
		shape->shared_receives ?
			queue_bytes(shape, 2 * shape->receives + 1,
				    SHARED_RECV_ENTRY) :
			shape->connections *
				queue_bytes(shape, shape->receives, RECV_ENTRY);
	uint64_t each =
		queue_bytes(shape, shape->sends, SEND_ENTRY) + shape->page;

	if (!shape->pins_queues)
		return 0;
	return queue_bytes(shape, cq_size + 1, CQ_ENTRY) +
	       shape->connections * each + receives;
}

uint64_t resil_memlock_need(const struct resil_rxm_shape *shape)
{
	uint64_t holders = shape->shared_receives ? 1 : shape->connections;
	uint64_t cq_size =
		shape->sends * shape->universe +
		shape->receives *
			(shape->shared_receives ? 1 : shape->universe);
	/* One more, to replace a buffer that holds an unexpected message. */
	uint64_t buffers =
		POOL_STEP + round_up(holders * shape->receives + 1, POOL_STEP);

	return buffers * (shape->buffer_size + BUFFER_OVERHEAD) + shape->store +
	       queue_memory(shape, cq_size);
}

uint64_t resil_memlock_comfort(const struct resil_rxm_shape *shape)
{
	return resil_memlock_need(shape) + MESSAGE_ROOM;
}

static uint64_t slot_size(const struct resil_rxm_shape *shape)
{
	return round_up(shape->buffer_size + PACKET_HEADER, 64);
}

static uint64_t fit_queue_memory(struct resil_rxm_shape shape)
{
	shape.receives = RESIL_FIT_RECEIVES;
	shape.shared_receives = true;
	shape.sends = RESIL_FIT_SENDS;
	return queue_memory(&shape,
			    RESIL_MAX(RESIL_FIT_CQ_SIZE,
				      2 * shape.connections * shape.sends));
}

/* Slots get a quarter, and a piece, which is a sixteenth, at least a page. */
uint64_t resil_memlock_least(const struct resil_rxm_shape *shape)
{
	uint64_t slots =
		round_up(RESIL_FEWEST_SLOTS * slot_size(shape), shape->page);

	return RESIL_MAX(4 * slots, RESIL_MAX(256 * KIB, 16 * shape->page)) +
	       fit_queue_memory(*shape);
}

static void divide(const struct resil_rxm_shape *shape, uint64_t total,
		   struct resil_budget *budget)
{
	budget->total = total / shape->page * shape->page;
	budget->slot_size = slot_size(shape);
	budget->slots = RESIL_MIN(
		total / 4 / shape->page * shape->page,
		round_up(RESIL_MOST_SLOTS * budget->slot_size, shape->page));
	budget->piece =
		RESIL_MIN(total / 16 / shape->page * shape->page, 2 * MIB);
	/* Three pieces are kept back, so that large transfers always advance.
	 */
	budget->whole = budget->total - budget->slots - 3 * budget->piece;
}

enum resil_memlock_plan resil_memlock_plan(const struct resil_rxm_shape *shape,
					   enum resil_memlock_mode mode,
					   uint64_t available,
					   struct resil_budget *budget)
{
	if (mode == RESIL_MEMLOCK_OFF ||
	    available >= resil_memlock_comfort(shape))
		return RESIL_PLAN_FULL;

	if (mode == RESIL_MEMLOCK_FIT_IN &&
	    available >= resil_memlock_least(shape)) {
		divide(shape, available - fit_queue_memory(*shape), budget);
		return RESIL_PLAN_FIT;
	}
	return available >= resil_memlock_need(shape) ? RESIL_PLAN_FULL :
							RESIL_PLAN_REFUSE;
}
