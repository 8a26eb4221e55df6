/* SPDX-License-Identifier: BSD-2-Clause */
/* A circular list whose entries can leave without knowing its head. */
#ifndef RESIL_LIST_H
#define RESIL_LIST_H

#include "resil.h"

struct resil_list {
	struct resil_list *next, *prev;
};

static inline void resil_list_init(struct resil_list *head)
{
	head->next = head->prev = head;
}

static inline bool resil_list_is_empty(const struct resil_list *head)
{
	return head->next == head;
}

/* Before the head is at the end. */
static inline void resil_list_insert(struct resil_list *before,
				     struct resil_list *entry)
{
	struct resil_list *prev = before->prev;

	entry->next = before;
	entry->prev = prev;
	prev->next = before->prev = entry;
}

static inline void resil_list_remove(struct resil_list *entry)
{
	entry->prev->next = entry->next;
	entry->next->prev = entry->prev;
}

/* So that it may be removed again, and counts as empty. */
static inline void resil_list_leave(struct resil_list *entry)
{
	resil_list_remove(entry);
	resil_list_init(entry);
}

#define RESIL_LIST_FOREACH(head, entry) \
	for ((entry) = (head)->next; (entry) != (head); (entry) = (entry)->next)

/* The body may remove the entry, but no other. */
#define RESIL_LIST_FOREACH_SAFE(head, entry, after) \
	for ((entry) = (head)->next;                \
	     (after) = (entry)->next, (entry) != (head); (entry) = (after))

#endif
