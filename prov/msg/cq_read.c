/* SPDX-License-Identifier: BSD-2-Clause */
/* Reading a completion queue.  With nothing to attend to, a read goes straight
 * down. */
#include <time.h>

#include "loss.h"

/* How often a thread that sleeps on completions looks after a connect. */
#define DIAL_SLICE (50 * RESIL_MSEC)
/* The longest time between two looks for lost peers. */
#define LOSS_SLICE (500 * RESIL_MSEC)
/* After how many empty reads one that polls looks at the clock. */
#define IDLE_READS 16
#define MARKER_NAP (200 * RESIL_USEC)

/*
 * A program may wait for its messages without ever reading events.  Returns
 * when a connection next needs a look.
 */
static uint64_t look_after_connections(struct resil_fabric *fabric, bool all)
{
	uint64_t due = RESIL_NEVER;
	struct resil_eq *eq;

	if (pthread_mutex_trylock(&fabric->lock))
		return due;
	DL_FOREACH(fabric->eqs, eq) {
		if (all || eq->dials)
			(void) resil_eq_pump(eq);
		due = RESIL_MIN(due, eq->watch_due);
	}
	resil_unlock(fabric);
	return due;
}

static RESIL_SLOW_PATH void look_for_losses(struct resil_cq *cq)
{
	uint64_t now = resil_now(), due = RESIL_NEVER;

	if (now < cq->look_due)
		return;
	if (!cq->domain->fabric->under_rdm)
		due = look_after_connections(cq->domain->fabric, true);
	cq->look_due = RESIL_MIN(due, now + LOSS_SLICE);
}

/* Threads may miscount between them; that costs less than an atomic add. */
static RESIL_NOINLINE ssize_t found_nothing(struct resil_cq *cq)
{
	unsigned reads =
		atomic_load_explicit(&cq->idle_reads, memory_order_relaxed);

	atomic_store_explicit(&cq->idle_reads, reads + 1, memory_order_relaxed);
	if (!(reads % IDLE_READS))
		look_for_losses(cq);
	return -FI_EAGAIN;
}

/* The rest of the static functions here need resil_cq_lock. */
static ssize_t take_backlog(struct resil_cq *cq, char *buf, size_t count)
{
	struct resil_comp *comp;
	size_t taken = 0;

	if (cq->backlog->entry.err)
		return -FI_EAVAIL;

	while (taken < count && cq->backlog && !cq->backlog->entry.err) {
		comp = resil_cq_pop(cq);
		memcpy(buf + taken++ * cq->entry_size, &comp->entry,
		       cq->entry_size);
		resil_comp_free(cq, comp);
	}
	return (ssize_t) taken;
}

/* Finishes a lower read that returned "ret".  0 if that has left nothing,
 * though there may be more. */
static ssize_t sift_read(struct resil_cq *cq, struct resil_shard *shard,
			 char *buf, ssize_t ret)
{
	size_t size = cq->entry_size, kept = 0, i;
	int fetched;

	if (ret == -FI_EAVAIL) {
		fetched = resil_cq_fetch(cq, shard, true);
		return !fetched && cq->backlog ? -FI_EAGAIN : fetched;
	}
	if (ret <= 0)
		return ret ? ret : -FI_EAGAIN;

	for (i = 0; i < (size_t) ret; i++) {
		if (resil_cq_sift(cq, buf + i * size, NULL))
			memmove(buf + kept++ * size, buf + i * size, size);
	}
	return (ssize_t) kept;
}

/* The shards take turns, so that a busy one cannot starve the others. */
static ssize_t read_shards(struct resil_cq *cq, void *buf, size_t count)
{
	struct resil_shard *start = cq->turn, *shard;
	ssize_t ret;

	do {
		shard = cq->turn;
		cq->turn = shard->next ? shard->next : &cq->first;
		do {
			ret = sift_read(cq, shard, buf,
					fi_cq_read(shard->lower, buf, count));
		} while (!ret);
	} while (ret == -FI_EAGAIN && !cq->backlog && cq->turn != start);
	return ret;
}

static RESIL_NOINLINE ssize_t read_slow(struct resil_cq *cq, void *buf,
					size_t count)
{
	ssize_t ret = -FI_EAGAIN;

	if (cq->dialing)
		(void) look_after_connections(cq->domain->fabric, false);
	resil_cq_lock(cq);
	/* A read of no entries asks only for progress. */
	if (!cq->backlog || !count)
		ret = read_shards(cq, buf, count);
	if (ret == -FI_EAGAIN && cq->backlog)
		ret = take_backlog(cq, buf, count);
	resil_cq_unlock(cq);
	return ret;
}

/* An RDM endpoint reads one at a time, and reads its events too. */
static ssize_t read_for_rdm(struct fid_cq *cq_fid, void *buf, size_t count)
{
	struct resil_cq *cq = resil_cq_of(cq_fid);

	if (RESIL_UNLIKELY(
		    atomic_load_explicit(&cq->attention, memory_order_relaxed)))
		return read_slow(cq, buf, count);
	return cq->read_first(cq->first.lower, buf, count);
}

static ssize_t cq_read(struct fid_cq *cq_fid, void *buf, size_t count)
{
	struct resil_cq *cq = resil_cq_of(cq_fid);
	ssize_t ret;

	cq->readers++;
	if (RESIL_UNLIKELY(cq->attention)) {
		cq->readers--;
		return read_slow(cq, buf, count);
	}
	ret = cq->read_first(cq->first.lower, buf, count);
	cq->readers--;
	return ret == -FI_EAGAIN ? found_nothing(cq) : ret;
}

/* Connected endpoints have no address vector to name a source from. */
static ssize_t no_sources(fi_addr_t *sources, ssize_t count)
{
	ssize_t i;

	for (i = 0; sources && i < count; i++)
		sources[i] = FI_ADDR_NOTAVAIL;
	return count;
}

static ssize_t cq_readfrom(struct fid_cq *cq_fid, void *buf, size_t count,
			   fi_addr_t *sources)
{
	return no_sources(sources, fi_cq_read(cq_fid, buf, count));
}

static void copy_error(struct resil_cq *cq, const struct resil_comp *comp,
		       struct fi_cq_err_entry *entry)
{
	size_t size = comp->entry.err_data_size;

	memcpy(entry, &comp->entry, offsetof(struct fi_cq_err_entry, err_data));
	/* Before 1.5 the entry ended at err_data. */
	if (FI_VERSION_LT(cq->domain->fabric->fabric.api_version,
			  FI_VERSION(1, 5))) {
		entry->err_data = NULL;
		return;
	}

	if (entry->err_data && entry->err_data_size)
		size = RESIL_MIN(size, entry->err_data_size);
	else
		entry->err_data = size ? cq->err_data : NULL;
	if (size)
		memcpy(entry->err_data, comp->err_data, size);
	entry->err_data_size = size;
}

static void explain_error(struct resil_cq *cq, struct fi_cq_err_entry *entry)
{
	if (!cq->domain->fabric->under_rdm &&
	    (!(entry->flags & FI_RECV) ||
	     (entry->err != FI_ECANCELED && entry->err != FI_ETRUNC))) {
		resil_loss_explain(cq, entry->prov_errno);
	}
}

static ssize_t cq_readerr(struct fid_cq *cq_fid, struct fi_cq_err_entry *entry,
			  uint64_t flags)
{
	struct resil_cq *cq = resil_cq_of(cq_fid);
	struct resil_shard *shard;
	struct resil_comp *comp;
	ssize_t ret = -FI_EAGAIN;

	resil_cq_lock(cq);
	for (shard = &cq->first; shard; shard = shard->next) {
		while (!cq->backlog && !resil_cq_fetch(cq, shard, true))
			;
	}
	if (cq->backlog && cq->backlog->entry.err) {
		comp = resil_cq_pop(cq);
		copy_error(cq, comp, entry);
		resil_comp_free(cq, comp);
		ret = 1;
	}
	resil_cq_unlock(cq);
	if (ret > 0)
		explain_error(cq, entry);
	return ret;
}

static ssize_t sleep_below(struct resil_cq *cq, void *buf, size_t count,
			   const void *cond, uint64_t wake)
{
	ssize_t ret = -FI_EAGAIN;
	bool marked;

	cq->readers++;
	marked = cq->marker_count;
	if (!marked && !cq->has_backlog)
		ret = fi_cq_sread(cq->first.lower, buf, count, cond,
				  resil_ms_until(wake));
	cq->readers--;

	if (marked)
		(void) nanosleep(&(struct timespec){.tv_nsec = MARKER_NAP},
				 NULL);
	return ret;
}

static ssize_t cq_sread(struct fid_cq *cq_fid, void *buf, size_t count,
			const void *cond, int timeout)
{
	struct resil_cq *cq = resil_cq_of(cq_fid);
	uint64_t end = resil_timeout_end(timeout), wake;
	ssize_t ret;

	/* We signal the lower queue too, so its -FI_EAGAIN may be ours. */
	do {
		ret = -FI_EAGAIN;
		look_for_losses(cq);
		wake = RESIL_MIN(end, cq->look_due);
		if (cq->attention) {
			ret = read_slow(cq, buf, count);
			wake = RESIL_MIN(wake, resil_now() + DIAL_SLICE);
		}
		if (ret == -FI_EAGAIN)
			ret = sleep_below(cq, buf, count, cond, wake);
	} while (ret == -FI_EAGAIN && !atomic_exchange(&cq->signaled, false) &&
		 resil_now() < end);
	return ret;
}

static ssize_t cq_sreadfrom(struct fid_cq *cq_fid, void *buf, size_t count,
			    fi_addr_t *sources, const void *cond, int timeout)
{
	return no_sources(sources, cq_sread(cq_fid, buf, count, cond, timeout));
}

static int cq_signal(struct fid_cq *cq_fid)
{
	struct resil_cq *cq = resil_cq_of(cq_fid);

	cq->signaled = true;
	return fi_cq_signal(cq->first.lower);
}

static const char *cq_strerror(struct fid_cq *cq_fid, int prov_errno,
			       const void *err_data, char *buf, size_t len)
{
	const char *own = resil_strerror(prov_errno, buf, len);

	return own ? own :
		     fi_cq_strerror(resil_cq_of(cq_fid)->first.lower,
				    prov_errno, err_data, buf, len);
}

#define OPS(read_)                           \
	{                                    \
		{sizeof(struct fi_ops_cq),   \
		 read_,                      \
		 cq_readfrom,                \
		 cq_readerr,                 \
		 cq_sread,                   \
		 cq_sreadfrom,               \
		 cq_signal,                  \
		 cq_strerror},               \
			RESIL_NO_NEWER_CALLS \
	}

struct fi_ops_cq *resil_cq_ops(const struct resil_fabric *fabric)
{
	static RESIL_TABLE(fi_ops_cq) ops[] = {OPS(cq_read), OPS(read_for_rdm)};

	return &ops[fabric->under_rdm].known;
}
