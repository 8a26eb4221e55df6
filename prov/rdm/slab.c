/* SPDX-License-Identifier: BSD-2-Clause */
#include <rdma/fi_errno.h>
#include <stdlib.h>

#include "slab.h"

#define CHUNK_ITEMS 32
#define FIRST_SLOTS 64
/* rxm takes the number of a connection for an int. */
#define MOST_SLOTS (1U << 30)

struct chunk {
	struct chunk *next;
	_Alignas(max_align_t) char items[];
};

void *rdm_slab_grow(struct rdm_slab *slab)
{
	struct chunk *chunk =
		calloc(1, sizeof(*chunk) + CHUNK_ITEMS * slab->item_size);
	size_t i = CHUNK_ITEMS;

	if (!chunk)
		return NULL;
	chunk->next = slab->chunks;
	slab->chunks = chunk;
	while (i--)
		rdm_slab_put(slab, chunk->items + i * slab->item_size);
	return slab->free;
}

void rdm_slab_close(struct rdm_slab *slab)
{
	struct chunk *chunk;

	while ((chunk = slab->chunks)) {
		slab->chunks = chunk->next;
		free(chunk);
	}
	slab->free = NULL;
}

static int grow_table(struct rdm_table *table)
{
	uint32_t size = table->size ? 2 * table->size : FIRST_SLOTS;
	struct rdm_slot *slots =
		size <= MOST_SLOTS ?
			realloc(table->slots, size * sizeof(*slots)) :
			NULL;

	if (!slots)
		return -FI_ENOMEM;
	for (table->slots = slots; table->size < size; table->size++)
		slots[table->size] = (struct rdm_slot){NULL, table->size + 1};
	return 0;
}

int rdm_table_add(struct rdm_table *table, void *object, uint32_t *index)
{
	if (table->first_free == table->size && grow_table(table))
		return -FI_ENOMEM;
	*index = table->first_free;
	table->first_free = table->slots[*index].next_free;
	table->slots[*index].object = object;
	return 0;
}

void rdm_table_remove(struct rdm_table *table, uint32_t index)
{
	table->slots[index] = (struct rdm_slot){NULL, table->first_free};
	table->first_free = index;
}

void rdm_table_close(struct rdm_table *table)
{
	free(table->slots);
	*table = (struct rdm_table){0};
}
