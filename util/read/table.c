/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <sys/resource.h>

#include "table.h"

void *must_have(void *memory)
{
	struct rlimit limit;

	if (memory)
		return memory;
	if (getrlimit(RLIMIT_AS, &limit) || limit.rlim_cur == RLIM_INFINITY)
		complain("out of memory");
	else
		complain("out of memory: \"ulimit -v\" allows only %llu KiB",
			 (unsigned long long) limit.rlim_cur / 1024);
	exit(STATUS_FAILURE);
}

static void *allocate(size_t size)
{
	return must_have(malloc(size));
}

void json_must_have_memory(void)
{
	json_set_alloc_funcs(allocate, free);
}

char *copy_span(struct resil_span span)
{
	return must_have(strndup(span.ptr, span.len));
}

void *table_find(const struct table *table, struct resil_span key)
{
	struct entry *entry;

	HASH_FIND(hh, table->first, key.ptr, key.len, entry);
	return entry;
}

void *table_get(struct table *table, struct resil_span key, size_t size)
{
	struct entry *entry = table_find(table, key);

	if (entry)
		return entry;
	entry = must_have(calloc(1, size + key.len + 1));
	entry->key = memcpy((char *) entry + size, key.ptr, key.len);
	HASH_ADD_KEYPTR(hh, table->first, entry->key, key.len, entry);
	(void) must_have(entry->hh.tbl);
	return entry;
}

void table_remove(struct table *table, void *item)
{
	struct entry *entry = item;

	HASH_DELETE(hh, table->first, entry);
	free(entry);
}

size_t table_count(const struct table *table)
{
	return HASH_COUNT(table->first);
}

void table_free(struct table *table, void (*release)(void *item))
{
	struct entry *entry = table->first, *next;

	HASH_CLEAR(hh, table->first);
	for (; entry; entry = next) {
		next = entry->hh.next;
		if (release)
			release(entry);
		free(entry);
	}
}

void list_add(struct list *list, void *item)
{
	if (list->count == list->room) {
		list->room = list->room ? 2 * list->room : 4;
		list->items = must_have(
			realloc(list->items, list->room * sizeof(item)));
	}
	list->items[list->count++] = item;
}

bool list_seek(const struct list *list, const void *key,
	       int (*order)(const void *key, const void *item), size_t *at)
{
	size_t end = list->count, middle;
	int side;

	for (*at = 0; *at < end;) {
		middle = *at + (end - *at) / 2;
		side = order(key, list->items[middle]);
		if (!side) {
			*at = middle;
			return true;
		}
		if (side < 0)
			end = middle;
		else
			*at = middle + 1;
	}
	return false;
}

void list_insert(struct list *list, size_t at, void *item)
{
	list_add(list, item);
	memmove(list->items + at + 1, list->items + at,
		(list->count - 1 - at) * sizeof(item));
	list->items[at] = item;
}

static int pointer_order(const void *key, const void *item)
{
	RESIL_LOWER_FIRST((uintptr_t) key, (uintptr_t) item);
	return 0;
}

void list_include(struct list *list, void *item)
{
	size_t at;

	if (!list_seek(list, item, pointer_order, &at))
		list_insert(list, at, item);
}

bool list_includes(const struct list *list, const void *item)
{
	size_t at;

	return list_seek(list, item, pointer_order, &at);
}

void list_sort(struct list *list, int (*order)(const void *, const void *))
{
	if (list->count)
		qsort(list->items, list->count, sizeof(*list->items), order);
}

struct list list_of(const struct table *table)
{
	struct list list = {0};
	struct entry *entry;

	TABLE_FOREACH(table, entry)
		list_add(&list, entry);
	return list;
}

void list_free(struct list *list)
{
	free(list->items);
	*list = (struct list){0};
}

void buffer_add(struct buffer *buffer, struct resil_span more)
{
	if (!buffer->bytes || buffer->len + more.len >= buffer->room) {
		buffer->room = 2 * (buffer->len + more.len) + 16;
		buffer->bytes = must_have(realloc(buffer->bytes, buffer->room));
	}
	if (more.len)
		memcpy(buffer->bytes + buffer->len, more.ptr, more.len);
	buffer->len += more.len;
	buffer->bytes[buffer->len] = '\0';
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	va_end(args);
	buffer_add(buffer, resil_span_of(must_have(text)));
	free(text);
}
