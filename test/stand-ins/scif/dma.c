/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Asynchronous copies and signals, as disorderly as a card may be.  Left
 * alone, a copy takes much longer than a signal, so that a missing fence shows.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "device.h"

#define MAX_JOBS   512
#define PIECES	   8
#define LAST_PIECE (1U << (PIECES - 1))
#define CACHE_LINE 64

#define COPY_DELAY   (5 * MILLISECOND)
#define PIECE_DELAY  (MILLISECOND / 4)
#define SIGNAL_DELAY (MILLISECOND / 10)

struct job {
	unsigned int number;
	int64_t due;
	/* A bit for each piece still to land; a signal has one. */
	unsigned int pieces;
	bool is_signal, ordered;
	/* How far the peer's copies must have come. */
	unsigned int peer_number;
	struct copy copy;
	struct signal signal;
};

static unsigned int random_below(struct endpoint *ep, unsigned int limit)
{
	ep->settings.seed = ep->settings.seed * 6364136223846793005U + 1;
	return (ep->settings.seed >> 33) % limit;
}

/* Between half of the delay and one and a half times it. */
static int64_t after_about(struct endpoint *ep, int64_t delay)
{
	return now() + delay / 2 + random_below(ep, delay);
}

static uint64_t piece_start(const struct job *job, unsigned int piece)
{
	uint64_t length = job->copy.length;

	if (!job->ordered || piece == PIECES)
		return length * piece / PIECES;
	/* The last piece is the last cache line. */
	return (length - MIN(length, CACHE_LINE)) * piece / (PIECES - 1);
}

static void land_piece(struct endpoint *ep, struct job *job)
{
	unsigned int choices = job->pieces, piece = random_below(ep, PIECES);

	if (job->ordered && choices != LAST_PIECE)
		choices &= ~LAST_PIECE;
	while (!(choices & 1U << piece))
		piece = (piece + 1) % PIECES;
	job->pieces &= ~(1U << piece);
	/* A copy whose memory has gone meanwhile is lost. */
	copy_part(ep, &job->copy, piece_start(job, piece),
		  piece_start(job, piece + 1));
}

/* Finishes the copies among the first count jobs, their pieces mixed. */
static void land_copies(struct endpoint *ep, int count)
{
	struct job *open[MAX_JOBS];
	unsigned int left = 0;

	for (int i = 0; i < count; i++) {
		if (ep->jobs[i].pieces && !ep->jobs[i].is_signal)
			open[left++] = &ep->jobs[i];
	}
	while (left) {
		unsigned int pick = random_below(ep, left);

		land_piece(ep, open[pick]);
		if (!open[pick]->pieces)
			open[pick] = open[--left];
	}
}

/* Returns false if the signal still waits for the peer's copies. */
static bool land_signal(struct endpoint *ep, int index)
{
	struct job *job = &ep->jobs[index];

	if (!job->signal.after_peer)
		land_copies(ep, index);
	else if (ep->sides[THEIRS]->copies_landed < job->peer_number)
		return false;
	signal_store(ep, &job->signal);
	job->pieces = 0;
	return true;
}

/* Drops the finished jobs, and tells the peer how far the copies have come. */
static void sweep(struct endpoint *ep)
{
	unsigned int landed = ep->sides[OURS]->jobs_started;
	int kept = 0;

	for (int i = 0; i < ep->job_count; i++) {
		const struct job *job = &ep->jobs[i];

		if (!job->pieces)
			continue;
		if (!job->is_signal)
			landed = MIN(landed, job->number - 1);
		ep->jobs[kept++] = *job;
	}
	ep->job_count = kept;
	ep->sides[OURS]->copies_landed = landed;
}

void dma_land_through(struct endpoint *ep, unsigned int number)
{
	bool blocked = false;
	int count = 0;

	for (; count < ep->job_count && ep->jobs[count].number <= number;
	     count++) {
		if (ep->jobs[count].is_signal && !blocked)
			blocked = !land_signal(ep, count);
	}
	land_copies(ep, count);
	sweep(ep);
}

void dma_drain(struct endpoint *ep)
{
	if (ep->job_count)
		dma_land_through(ep, ep->sides[OURS]->jobs_started);
}

/* Lands what is due, and returns when to come back. */
int64_t dma_progress(struct endpoint *ep)
{
	int64_t time = now(), next = NEVER;
	bool signal_ahead = false;

	if (!ep->job_count)
		return NEVER;
	for (int i = 0; i < ep->job_count; i++) {
		struct job *job = &ep->jobs[i];

		if (!job->pieces || (job->is_signal && signal_ahead))
			continue;
		if (job->due <= time) {
			if (job->is_signal)
				land_signal(ep, i);
			else
				land_piece(ep, job);
			job->due = after_about(ep, PIECE_DELAY);
		}
		if (job->pieces) {
			signal_ahead |= job->is_signal;
			next = MIN(next, job->due);
		}
	}
	sweep(ep);
	return next;
}

static int queue(struct endpoint *ep, struct job job)
{
	if (!ep->jobs)
		ep->jobs = calloc(MAX_JOBS, sizeof(job));
	if (!ep->jobs || worker_start())
		return -ENOMEM;
	if (ep->job_count == MAX_JOBS)
		dma_land_through(ep, ep->jobs[MAX_JOBS / 2].number);
	if (ep->job_count == MAX_JOBS)
		return -ENOMEM;

	job.number = ++ep->sides[OURS]->jobs_started;
	ep->jobs[ep->job_count++] = job;
	device_wake();
	return 0;
}

int dma_queue_copy(struct endpoint *ep, const struct copy *copy, bool ordered)
{
	struct job job = {
		.due = after_about(ep, COPY_DELAY),
		.pieces = (1U << PIECES) - 1,
		.ordered = ordered,
		.copy = *copy,
	};

	return queue(ep, job);
}

int dma_queue_signal(struct endpoint *ep, const struct signal *signal)
{
	struct job job = {
		.due = after_about(ep, SIGNAL_DELAY),
		.pieces = 1,
		.is_signal = true,
		.peer_number = ep->sides[THEIRS]->jobs_started,
		.signal = *signal,
	};

	return queue(ep, job);
}
