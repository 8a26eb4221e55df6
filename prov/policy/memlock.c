/* SPDX-License-Identifier: BSD-2-Clause */
#include "resil_memlock.h"
#include "resil_wire.h"

#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)

/* rxm grows its send and receive pools by this many buffers at a time. */
#define RXM_POOL_STEP 1024
/* Its bookkeeping for each: under 500 bytes in 1.15 to 2.6. */
#define RXM_OVERHEAD 512
/* For the program's own small registrations. */
#define SLACK (64 * KIB)
/* With less room than this, cached registrations would soon fill the limit. */
#define MESSAGE_ROOM (256 * MIB)
/* What a budget keeps for the pools, if it is large enough. */
#define POOL_ROOM (16 * MIB)
#define FEW_PEERS 8

/*
 * Upper bounds from mlx5's layouts: a send with inline data, a receive, a CQE.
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
static uint64_t queue_bytes(const struct resil_pin_shape *shape,
			    uint64_t entries, uint64_t entry_size)
{
	uint64_t bytes = shape->page;

	while (bytes < entries * entry_size)
		bytes *= 2;
	return bytes;
}

uint64_t resil_buffer_stride(uint64_t buffer_size)
{
	return round_up(sizeof(struct resil_header) +
				RESIL_MAX(buffer_size, RESIL_SHORT_PAYLOAD),
			64);
}

uint64_t resil_extra_buffers(uint64_t connections)
{
	return RESIL_MIN(2 * (RESIL_MAX(connections, FEW_PEERS) - FEW_PEERS),
			 RESIL_MOST_SHARED_RECEIVES - RESIL_SHARED_RECEIVES);
}

/* Fewer than 4 would answer each grant of credits with another. */
uint64_t resil_unshared_receives(uint64_t buffer_size, uint64_t connections)
{
	uint64_t fitting =
		10 * MIB / resil_buffer_stride(buffer_size) / connections;

	return RESIL_MAX(RESIL_MIN(fitting, 20) / 2 * 2, 4);
}

static uint64_t all_receives(const struct resil_pin_shape *shape)
{
	if (!shape->shared_receives)
		return shape->connections * shape->receives;
	return shape->receives +
	       (shape->rxm_universe ? 0 :
				      resil_extra_buffers(shape->connections));
}

static uint64_t queue_memory(const struct resil_pin_shape *shape)
{
	uint64_t peers =
		shape->rxm_universe ? shape->rxm_universe : shape->connections;
	uint64_t cq_size = shape->sends * peers +
			   (shape->shared_receives ? all_receives(shape) :
						     shape->receives * peers);
	uint64_t receives =
		shape->shared_receives ?
			queue_bytes(shape, 2 * all_receives(shape) + 1,
				    SHARED_RECV_ENTRY) :
			shape->connections *
				queue_bytes(shape, shape->receives, RECV_ENTRY);
	uint64_t each =
		queue_bytes(shape, shape->sends, SEND_ENTRY) + shape->page;

	if (!shape->pins_queues)
		return 0;
	return (queue_bytes(shape, cq_size + 1, CQ_ENTRY) + receives) *
		       (1 + shape->has_standby) +
	       shape->connections * each;
}

static uint64_t pool_memory(const struct resil_pin_shape *shape)
{
	uint64_t step = round_up(
		RESIL_POOL_STEP * resil_buffer_stride(shape->buffer_size),
		shape->page);

	/*
	 * rxm takes one more, to replace a buffer with an unexpected message.
	 */
	if (shape->rxm_universe)
		return (RXM_POOL_STEP +
			round_up(all_receives(shape) + 1, RXM_POOL_STEP)) *
		       (shape->buffer_size + RXM_OVERHEAD);
	return round_up(
		       all_receives(shape) + RESIL_SEND_BUFFERS +
			       (shape->has_standby ? RESIL_STANDBY_BUFFERS : 0),
		       RESIL_POOL_STEP) /
		       RESIL_POOL_STEP * step +
	       SLACK;
}

uint64_t resil_memlock_need(const struct resil_pin_shape *shape)
{
	return pool_memory(shape) + queue_memory(shape);
}

uint64_t resil_memlock_comfort(const struct resil_pin_shape *shape)
{
	return resil_memlock_need(shape) + MESSAGE_ROOM;
}

static uint64_t least_pool(const struct resil_pin_shape *shape)
{
	uint64_t count = shape->shared_receives ? RESIL_FEWEST_BUFFERS : 16;

	return round_up(count * resil_buffer_stride(shape->buffer_size),
			shape->page);
}

static uint64_t fit_queue_memory(struct resil_pin_shape shape,
				 uint64_t most_connections)
{
	shape.sends = RESIL_FIT_SENDS;
	shape.connections = RESIL_MIN(shape.connections, most_connections);
	return queue_memory(&shape);
}

/* Few ranks talk to all others, so a job is not refused on that account. */
uint64_t resil_memlock_least(const struct resil_pin_shape *shape)
{
	if (shape->rxm_universe)
		return resil_memlock_need(shape);
	return least_pool(shape) + fit_queue_memory(*shape, FEW_PEERS);
}

static void divide(const struct resil_pin_shape *shape, uint64_t available,
		   struct resil_budget *budget)
{
	uint64_t spare = available - resil_memlock_least(shape);
	uint64_t queues =
		RESIL_MIN(fit_queue_memory(*shape, UINT64_MAX),
			  fit_queue_memory(*shape, FEW_PEERS) + spare / 4 * 3);

	budget->total = (available - queues) / shape->page * shape->page;
	budget->whole = budget->total -
			RESIL_MAX(RESIL_MIN(budget->total / 2, POOL_ROOM),
				  least_pool(shape));
}

enum resil_memlock_plan resil_memlock_plan(const struct resil_pin_shape *shape,
					   enum resil_memlock_mode mode,
					   uint64_t available,
					   struct resil_budget *budget)
{
	if (mode == RESIL_MEMLOCK_OFF ||
	    available >= resil_memlock_comfort(shape))
		return RESIL_PLAN_FULL;

	if (mode == RESIL_MEMLOCK_FIT_IN && !shape->rxm_universe &&
	    available >= resil_memlock_least(shape)) {
		divide(shape, available, budget);
		return RESIL_PLAN_FIT;
	}
	return available >= resil_memlock_need(shape) ? RESIL_PLAN_FULL :
							RESIL_PLAN_REFUSE;
}
