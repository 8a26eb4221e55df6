/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <sys/mman.h>

#include "resil_mem.h"

/* Mapped, so that it shares no page with the program and is resident only once
 * used. */
struct resil_pool_chunk {
	struct resil_pool_chunk *next;
	char *bytes;
	size_t len;
	struct resil_pin pin;
	struct resil_buffer buffers[];
};

static int add_chunk(struct resil_pool *pool, size_t count)
{
	struct resil_pool_chunk *chunk =
		calloc(1, sizeof(*chunk) + count * sizeof(*chunk->buffers));
	int ret = -FI_ENOMEM;

	if (!chunk)
		return ret;
	chunk->len = count * pool->stride;
	chunk->bytes = mmap(NULL, chunk->len, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (chunk->bytes == MAP_FAILED)
		goto free_chunk;
	ret = pool->pinner ? resil_pin(pool->pinner, RESIL_PIN_POOL,
				       chunk->bytes, chunk->len,
				       FI_SEND | FI_RECV | FI_READ | FI_WRITE,
				       &chunk->pin) :
			     0;
	if (ret)
		goto unmap;

	while (count--) {
		chunk->buffers[count].bytes =
			chunk->bytes + count * pool->stride;
		chunk->buffers[count].desc =
			chunk->pin.mr ? fi_mr_desc(chunk->pin.mr) : NULL;
		resil_pool_put(pool, &chunk->buffers[count]);
	}
	chunk->next = pool->chunks;
	pool->chunks = chunk;
	return 0;

unmap:
	(void) munmap(chunk->bytes, chunk->len);
free_chunk:
	free(chunk);
	return ret;
}

int resil_pool_ensure(struct resil_pool *pool, size_t count)
{
	size_t missing, rounded;

	if (pool->free_count >= count)
		return 0;
	missing = count - pool->free_count;
	rounded = (missing + RESIL_POOL_STEP - 1) / RESIL_POOL_STEP *
		  RESIL_POOL_STEP;
	if (rounded > missing && !(pool->pinner && pool->pinner->has_budget) &&
	    !add_chunk(pool, rounded))
		return 0;
	return add_chunk(pool, missing);
}

void resil_pool_close(struct resil_pool *pool)
{
	struct resil_pool_chunk *chunk;

	while ((chunk = pool->chunks)) {
		pool->chunks = chunk->next;
		resil_unpin(&chunk->pin, RESIL_PIN_POOL);
		(void) munmap(chunk->bytes, chunk->len);
		free(chunk);
	}
	pool->free = NULL;
	pool->free_count = 0;
}
