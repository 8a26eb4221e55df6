/* SPDX-License-Identifier: BSD-2-Clause */
/* Containers for the readers.  Running out of memory ends the command. */
#ifndef READ_TABLE_H
#define READ_TABLE_H

#include "resil_text.h"

#include <uthash.h>

#include "../fi_resil.h"

/* Returns its argument, unless that is NULL. */
__attribute__((returns_nonnull)) void *must_have(void *memory);
/* After this, jansson's calls fail only on bad input. */
void json_must_have_memory(void);
char *copy_span(struct resil_span span);

/* The first member of whatever a table holds. */
struct entry {
	UT_hash_handle hh;
	const char *key;
};

/* Keeps the order of insertion. */
struct table {
	struct entry *first;
};

#define TABLE_FOREACH(table, item)                     \
	for ((item) = (void *) (table)->first; (item); \
	     (item) = ((const struct entry *) (item))->hh.next)

void *table_find(const struct table *table, struct resil_span key);
/* Adds a zeroed item of that size if the key is new. */
void *table_get(struct table *table, struct resil_span key, size_t size);
/* Frees the item too. */
void table_remove(struct table *table, void *item);
size_t table_count(const struct table *table);
/* "release" frees what an item points to; may be NULL. */
void table_free(struct table *table, void (*release)(void *item));

/* A table of bare keys is a set. */
static inline void set_add(struct table *set, const char *key)
{
	(void) table_get(set, resil_span_of(key), sizeof(struct entry));
}

struct list {
	void **items;
	size_t count;
	size_t room;
};

void list_add(struct list *list, void *item);
/* In a sorted list: whether the key is there, and its place in either case. */
bool list_seek(const struct list *list, const void *key,
	       int (*order)(const void *key, const void *item), size_t *at);
void list_insert(struct list *list, size_t at, void *item);
/* A list as a set of pointers.  A table would start at 600 bytes. */
void list_include(struct list *list, void *item);
bool list_includes(const struct list *list, const void *item);
/* "order" gets pointers to two elements, as from qsort. */
void list_sort(struct list *list, int (*order)(const void *, const void *));
struct list list_of(const struct table *table);
void list_free(struct list *list);

/* Terminated once anything, however short, has been added. */
struct buffer {
	char *bytes;
	size_t len;
	size_t room;
};

void buffer_add(struct buffer *buffer, struct resil_span more);
RESIL_PRINTF(2, 3)
void buffer_printf(struct buffer *buffer, const char *format, ...);

#endif
