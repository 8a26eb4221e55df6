/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "resil_match.h"

#define FIRST_BITS	6
#define MOST_LOOSE_BITS 8

static size_t bucket_count(const struct resil_buckets *buckets)
{
	return (size_t) 1 << (64 - buckets->shift);
}

static void empty_buckets(struct resil_buckets *buckets)
{
	size_t i;

	for (i = 0; i < bucket_count(buckets); i++)
		resil_list_init(&buckets->heads[i]);
}

/*
 * Leaves them empty.  Without memory they keep their size, and only get slower.
 */
static void resize(struct resil_buckets *buckets, size_t entries)
{
	unsigned int bits = FIRST_BITS;
	struct resil_list *heads;

	while ((size_t) 1 << bits < 4 * entries)
		bits++;
	buckets->limit = (size_t) 1 << (bits - 1);
	heads = malloc(sizeof(*heads) << bits);
	if (heads) {
		free(buckets->heads);
		buckets->heads = heads;
		buckets->shift = 64 - bits;
	}
	if (buckets->heads)
		empty_buckets(buckets);
}

bool resil_matcher_open(struct resil_matcher *matcher)
{
	*matcher = (struct resil_matcher){0};
	resil_list_init(&matcher->wildcards);
	resil_list_init(&matcher->arrivals);
	resize(&matcher->posted, 0);
	resize(&matcher->by_source, 0);
	resize(&matcher->by_tag, 0);
	return matcher->posted.heads && matcher->by_source.heads &&
	       matcher->by_tag.heads;
}

void resil_matcher_close(struct resil_matcher *matcher)
{
	free(matcher->posted.heads);
	free(matcher->by_source.heads);
	free(matcher->by_tag.heads);
}

static struct resil_posted *posted_of(struct resil_list *link)
{
	return resil_container(link, struct resil_posted, link);
}

static void file_receive(struct resil_matcher *matcher,
			 struct resil_posted *posted)
{
	struct resil_list *head =
		posted->ignore & ~matcher->loose_bits ?
			&matcher->wildcards :
			resil_bucket(matcher, &matcher->posted, posted->source,
				     posted->tag);
	struct resil_list *before = head;

	while (before->prev != head &&
	       posted_of(before->prev)->order > posted->order)
		before = before->prev;
	resil_list_insert(before, &posted->link);
}

static void move_all(struct resil_list *from, struct resil_list *to)
{
	struct resil_list *entry, *after;

	RESIL_LIST_FOREACH_SAFE(from, entry, after)
		resil_list_insert(to, entry);
	resil_list_init(from);
}

static void gather_receives(struct resil_matcher *matcher,
			    struct resil_list *all)
{
	size_t i;

	resil_list_init(all);
	for (i = 0; i < bucket_count(&matcher->posted); i++)
		move_all(&matcher->posted.heads[i], all);
	move_all(&matcher->wildcards, all);
}

static void refile_receives(struct resil_matcher *matcher)
{
	struct resil_list all, *entry, *after;

	gather_receives(matcher, &all);
	if (matcher->posted_count > matcher->posted.limit)
		resize(&matcher->posted, matcher->posted_count);
	RESIL_LIST_FOREACH_SAFE(&all, entry, after)
		file_receive(matcher, posted_of(entry));
}

static void file_message(struct resil_matcher *matcher,
			 struct resil_unexpected *message)
{
	resil_list_insert(resil_bucket(matcher, &matcher->by_source,
				       message->source, message->tag),
			  &message->by_source);
	resil_list_insert(
		resil_bucket(matcher, &matcher->by_tag, NULL, message->tag),
		&message->by_tag);
}

static void refile_messages(struct resil_matcher *matcher)
{
	struct resil_list *entry;

	resize(&matcher->by_source, matcher->unexpected_count);
	resize(&matcher->by_tag, matcher->unexpected_count);
	RESIL_LIST_FOREACH(&matcher->arrivals, entry)
		file_message(matcher,
			     resil_container(entry, struct resil_unexpected,
					     in_order));
}

static void loosen_if_few(struct resil_matcher *matcher, uint64_t ignore)
{
	uint64_t loose = matcher->loose_bits | ignore;

	if (loose == matcher->loose_bits ||
	    __builtin_popcountll(loose) > MOST_LOOSE_BITS)
		return;
	matcher->loose_bits = loose;
	refile_receives(matcher);
	refile_messages(matcher);
}

void resil_match_post_slowly(struct resil_matcher *matcher,
			     struct resil_posted *posted)
{
	loosen_if_few(matcher, posted->ignore);
	if (matcher->posted_count > matcher->posted.limit)
		refile_receives(matcher);
	file_receive(matcher, posted);
}

struct resil_posted *resil_match_search(
	struct resil_matcher *matcher,
	bool (*test)(const struct resil_posted *posted, const void *arg),
	const void *arg)
{
	size_t count = bucket_count(&matcher->posted), i;
	struct resil_posted *best = NULL;
	struct resil_list *head, *entry;

	for (i = 0; i <= count; i++) {
		head = i < count ? &matcher->posted.heads[i] :
				   &matcher->wildcards;
		RESIL_LIST_FOREACH(head, entry) {
			if ((!best || posted_of(entry)->order < best->order) &&
			    test(posted_of(entry), arg))
				best = posted_of(entry);
		}
	}
	return best;
}

void resil_match_each(struct resil_matcher *matcher,
		      void (*visit)(struct resil_posted *posted, void *arg),
		      void *arg)
{
	size_t count = bucket_count(&matcher->posted), i;
	struct resil_list *head, *entry, *after;

	for (i = 0; i <= count && matcher->posted_count; i++) {
		head = i < count ? &matcher->posted.heads[i] :
				   &matcher->wildcards;
		RESIL_LIST_FOREACH_SAFE(head, entry, after)
			visit(posted_of(entry), arg);
	}
}

void resil_match_clear(struct resil_matcher *matcher,
		       void (*drop)(struct resil_posted *posted, void *arg),
		       void *arg)
{
	struct resil_list all, *entry, *after;

	if (!matcher->posted_count)
		return;
	gather_receives(matcher, &all);
	matcher->posted_count = matcher->directed_count = 0;
	RESIL_LIST_FOREACH_SAFE(&all, entry, after)
		drop(posted_of(entry), arg);
}

void resil_match_keep(struct resil_matcher *matcher,
		      struct resil_unexpected *message)
{
	resil_list_insert(&matcher->arrivals, &message->in_order);
	if (++matcher->unexpected_count > matcher->by_tag.limit)
		refile_messages(matcher);
	else
		file_message(matcher, message);
}

struct resil_unexpected *
resil_match_find_message(struct resil_matcher *matcher,
			 const struct resil_posted *posted)
{
	size_t offset = offsetof(struct resil_unexpected, in_order);
	struct resil_list *head = &matcher->arrivals, *entry;
	struct resil_unexpected *message;

	loosen_if_few(matcher, posted->ignore);
	if (!(posted->ignore & ~matcher->loose_bits)) {
		head = resil_bucket(matcher,
				    posted->source ? &matcher->by_source :
						     &matcher->by_tag,
				    posted->source, posted->tag);
		offset = posted->source ?
				 offsetof(struct resil_unexpected, by_source) :
				 offsetof(struct resil_unexpected, by_tag);
	}
	RESIL_LIST_FOREACH(head, entry) {
		message = (void *) ((char *) entry - offset);
		if (resil_matches(posted, message->source, message->tag))
			return message;
	}
	return NULL;
}

void resil_match_take(struct resil_matcher *matcher,
		      struct resil_unexpected *message)
{
	resil_list_remove(&message->in_order);
	resil_list_remove(&message->by_source);
	resil_list_remove(&message->by_tag);
	matcher->unexpected_count--;
}
