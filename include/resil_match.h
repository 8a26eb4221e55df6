/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Matches receives with messages, each with the oldest that fits.  Exact tags
 * are found by hashing; only a receive that ignores many bits searches.  Pure.
 */
#ifndef RESIL_MATCH_H
#define RESIL_MATCH_H

#include "resil_list.h"

struct resil_posted {
	struct resil_list link;
	/* NULL for any. */
	void *source;
	uint64_t tag, ignore;
	uint64_t order;
};

struct resil_unexpected {
	struct resil_list in_order, by_source, by_tag;
	void *source;
	uint64_t tag;
};

struct resil_buckets {
	struct resil_list *heads;
	unsigned int shift;
	/* When this many entries are in it, it grows. */
	size_t limit;
};

struct resil_matcher {
	/* Left out of the hash: MPIs ignore a few bits of protocol in every
	 * receive. */
	uint64_t loose_bits;
	struct resil_buckets posted;
	struct resil_list wildcards;
	size_t posted_count, directed_count;
	uint64_t next_order;

	struct resil_buckets by_source, by_tag;
	struct resil_list arrivals;
	size_t unexpected_count;
};

/* False without memory.  Close it either way. */
bool resil_matcher_open(struct resil_matcher *matcher);
void resil_matcher_close(struct resil_matcher *matcher);

/* For one with new bits to ignore, or a table that is full. */
void resil_match_post_slowly(struct resil_matcher *matcher,
			     struct resil_posted *posted);
/* The oldest that passes the test. */
struct resil_posted *resil_match_search(
	struct resil_matcher *matcher,
	bool (*test)(const struct resil_posted *posted, const void *arg),
	const void *arg);
/* In no order, but for those of one source and tag.  "visit" may unpost the one
 * that it is given. */
void resil_match_each(struct resil_matcher *matcher,
		      void (*visit)(struct resil_posted *posted, void *arg),
		      void *arg);
/* Removes them all, and hands each to "drop". */
void resil_match_clear(struct resil_matcher *matcher,
		       void (*drop)(struct resil_posted *posted, void *arg),
		       void *arg);

void resil_match_keep(struct resil_matcher *matcher,
		      struct resil_unexpected *message);
struct resil_unexpected *
resil_match_find_message(struct resil_matcher *matcher,
			 const struct resil_posted *posted);
void resil_match_take(struct resil_matcher *matcher,
		      struct resil_unexpected *message);

static inline bool resil_matches(const struct resil_posted *posted,
				 const void *source, uint64_t tag)
{
	return !((posted->tag ^ tag) & ~posted->ignore) &&
	       (!posted->source || posted->source == source);
}

static inline struct resil_list *
resil_bucket(const struct resil_matcher *matcher,
	     const struct resil_buckets *buckets, const void *source,
	     uint64_t tag)
{
	uint64_t key = (tag | matcher->loose_bits) +
		       ((uint64_t) (uintptr_t) source << 17);

	return &buckets->heads[key * UINT64_C(0x9e3779b97f4a7c15) >>
			       buckets->shift];
}

static inline void resil_match_post(struct resil_matcher *matcher,
				    struct resil_posted *posted)
{
	posted->order = matcher->next_order++;
	matcher->directed_count += posted->source != NULL;
	if (RESIL_UNLIKELY(++matcher->posted_count > matcher->posted.limit ||
			   posted->ignore & ~matcher->loose_bits))
		resil_match_post_slowly(matcher, posted);
	else
		resil_list_insert(resil_bucket(matcher, &matcher->posted,
					       posted->source, posted->tag),
				  &posted->link);
}

static inline void resil_match_unpost(struct resil_matcher *matcher,
				      struct resil_posted *posted)
{
	resil_list_remove(&posted->link);
	matcher->posted_count--;
	matcher->directed_count -= posted->source != NULL;
}

/* The first in the list that matches, if it is older than "best". */
static inline struct resil_posted *resil_match_older(struct resil_list *head,
						     struct resil_posted *best,
						     const void *source,
						     uint64_t tag)
{
	struct resil_posted *posted;
	struct resil_list *entry;

	RESIL_LIST_FOREACH(head, entry) {
		posted = resil_container(entry, struct resil_posted, link);
		if (best && posted->order > best->order)
			break;
		if (resil_matches(posted, source, tag))
			return posted;
	}
	return best;
}

/* It stays posted. */
static inline struct resil_posted *
resil_match_find_receive(struct resil_matcher *matcher, const void *source,
			 uint64_t tag)
{
	struct resil_posted *best = NULL;

	if (matcher->directed_count)
		best = resil_match_older(
			resil_bucket(matcher, &matcher->posted, source, tag),
			NULL, source, tag);
	if (matcher->directed_count != matcher->posted_count)
		best = resil_match_older(
			resil_bucket(matcher, &matcher->posted, NULL, tag),
			best, source, tag);
	return resil_match_older(&matcher->wildcards, best, source, tag);
}

#endif
