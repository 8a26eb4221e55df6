/* SPDX-License-Identifier: BSD-2-Clause */
/* Completions that this layer made itself, or took early from the backend. */
#include <sched.h>

#include "msg.h"

/* Several, so that operations which come to overlap need no allocation. */
#define RESTOCK 8

static void restock(struct resil_cq *cq)
{
	struct resil_comp *comp;
	int i;

	for (i = 0; i < RESTOCK; i++) {
		comp = malloc(sizeof(*comp));
		if (!comp)
			return;
		resil_comp_free(cq, comp);
	}
}

struct resil_comp *resil_comp_alloc(struct resil_cq *cq)
{
	struct resil_comp *comp;

	if (!cq->unused)
		restock(cq);
	comp = cq->unused;
	if (comp) {
		cq->unused = comp->next;
		memset(&comp->entry, 0, sizeof(comp->entry));
	}
	return comp;
}

void resil_comp_free(struct resil_cq *cq, struct resil_comp *comp)
{
	LL_PREPEND(cq->unused, comp);
}

void resil_cq_push(struct resil_cq *cq, struct resil_comp *comp)
{
	if (!cq->backlog) {
		cq->attention++;
		cq->has_backlog = true;
	}
	DL_APPEND(cq->backlog, comp);
}

struct resil_comp *resil_cq_pop(struct resil_cq *cq)
{
	struct resil_comp *comp = cq->backlog;

	DL_DELETE(cq->backlog, comp);
	if (!cq->backlog) {
		cq->has_backlog = false;
		cq->attention--;
	}
	return comp;
}

static void wake_reader(struct resil_cq *cq)
{
	if (cq->attr.wait_obj != FI_WAIT_NONE)
		(void) fi_cq_signal(cq->first.lower);
}

void resil_cq_deliver(struct resil_cq *cq, struct resil_comp *comp)
{
	resil_cq_lock(cq);
	resil_cq_push(cq, comp);
	resil_cq_unlock(cq);
	wake_reader(cq);
}

struct resil_marker *resil_marker_add(struct resil_cq *cq)
{
	struct resil_marker *marker;

	resil_cq_lock(cq);
	marker = cq->unused_markers;
	if (marker)
		cq->unused_markers = marker->next;
	else
		marker = malloc(sizeof(*marker));
	if (marker) {
		*marker = (struct resil_marker){0};
		DL_APPEND(cq->markers, marker);
		cq->marker_count++;
		cq->attention++;
	}
	resil_cq_unlock(cq);

	/*
	 * A reader that is still below could take the marker, or overtake us.
	 */
	if (cq->readers)
		wake_reader(cq);
	while (cq->readers)
		(void) sched_yield();
	return marker;
}

static void remove_marker(struct resil_cq *cq, struct resil_marker *marker)
{
	DL_DELETE(cq->markers, marker);
	cq->marker_count--;
	cq->attention--;
	LL_PREPEND(cq->unused_markers, marker);
}

bool resil_marker_done(struct resil_cq *cq, const struct resil_marker *marker)
{
	bool done;

	resil_cq_lock(cq);
	done = marker->done;
	resil_cq_unlock(cq);
	return done;
}

void resil_marker_drop(struct resil_cq *cq, struct resil_marker *marker,
		       bool may_complete)
{
	resil_cq_lock(cq);
	if (may_complete && !marker->done)
		marker->abandoned = true;
	else
		remove_marker(cq, marker);
	resil_cq_unlock(cq);
}

bool resil_cq_sift(struct resil_cq *cq, void *entry,
		   struct fi_cq_err_entry *err)
{
	struct resil_marker *marker;

	DL_FOREACH(cq->markers, marker) {
		if (((struct fi_cq_entry *) entry)->op_context !=
		    &marker->context)
			continue;
		marker->done = true;
		marker->err = err ? err->err : 0;
		if (marker->watcher && !marker->abandoned)
			marker->watcher->probes_due = true;
		if (marker->abandoned)
			remove_marker(cq, marker);
		return false;
	}

	return true;
}

static ssize_t read_lower_error(struct fid_cq *lower, struct resil_comp *comp)
{
	struct fi_cq_err_entry *entry = &comp->entry;
	ssize_t ret;

	entry->err_data = comp->err_data;
	entry->err_data_size = sizeof(comp->err_data);
	ret = fi_cq_readerr(lower, entry, 0);
	if (ret <= 0)
		return ret;

	/* Under an old API version the fields are left as they were. */
	entry->err_data_size =
		RESIL_MIN(entry->err_data_size, sizeof(comp->err_data));
	if (entry->err_data != comp->err_data)
		entry->err_data_size = 0;
	return ret;
}

int resil_cq_fetch(struct resil_cq *cq, struct resil_shard *shard,
		   bool is_error)
{
	struct resil_comp *comp = resil_comp_alloc(cq);
	ssize_t ret = -FI_EAVAIL;
	bool is_kept;

	if (!comp)
		return -FI_ENOMEM;

	if (!is_error)
		ret = fi_cq_read(shard->lower, &comp->entry, 1);
	if (ret == -FI_EAVAIL)
		ret = read_lower_error(shard->lower, comp);

	is_kept =
		ret > 0 && resil_cq_sift(cq, &comp->entry,
					 comp->entry.err ? &comp->entry : NULL);
	if (is_kept)
		resil_cq_push(cq, comp);
	else
		resil_comp_free(cq, comp);

	if (ret > 0)
		return 0;
	return ret ? (int) ret : -FI_EAGAIN;
}

void resil_cq_pump(struct resil_cq *cq)
{
	struct resil_shard *shard;
	bool had_backlog;
	int limit, ret;

	resil_cq_lock(cq);
	had_backlog = cq->backlog;
	for (shard = &cq->first; shard; shard = shard->next) {
		/* Bounded, since other endpoints may keep the queue busy. */
		for (limit = 1024, ret = 0; limit && !ret; limit--)
			ret = resil_cq_fetch(cq, shard, false);
	}
	resil_cq_unlock(cq);

	if (!had_backlog && cq->has_backlog)
		wake_reader(cq);
}
