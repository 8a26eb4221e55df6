/* SPDX-License-Identifier: BSD-2-Clause */
/* Storage that a message does not have to allocate. */
#ifndef RDM_SLAB_H
#define RDM_SLAB_H

#include "resil.h"

/* Items start as zeroes, and keep all but their first word when they are
 * reused. */
struct rdm_slab {
	size_t item_size;
	void *free;
	void *chunks;
};

void *rdm_slab_grow(struct rdm_slab *slab);
void rdm_slab_close(struct rdm_slab *slab);

/* NULL without memory. */
static inline void *rdm_slab_get(struct rdm_slab *slab)
{
	void *item = slab->free;

	if (RESIL_UNLIKELY(!item) && !(item = rdm_slab_grow(slab)))
		return NULL;
	__builtin_memcpy(&slab->free, item, sizeof(item));
	return item;
}

static inline void rdm_slab_put(struct rdm_slab *slab, void *item)
{
	__builtin_memcpy(item, &slab->free, sizeof(item));
	slab->free = item;
}

/* Gives objects the small numbers by which peers name them. */
struct rdm_table {
	struct rdm_slot {
		void *object;
		uint32_t next_free;
	} * slots;
	uint32_t size, first_free;
};

int rdm_table_add(struct rdm_table *table, void *object, uint32_t *index);
void rdm_table_remove(struct rdm_table *table, uint32_t index);
void rdm_table_close(struct rdm_table *table);

static inline void *rdm_table_at(const struct rdm_table *table, uint64_t index)
{
	return index < table->size ? table->slots[index].object : NULL;
}

#endif
