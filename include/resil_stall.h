/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * When to ask a peer that has long been waited for, and when to warn of it; and
 * the search for a circle of waits.  Time counts only while the program is in
 * libfabric, so neither computing nor a suspension adds to it.  Pure.
 */
#ifndef RESIL_STALL_H
#define RESIL_STALL_H

#include "resil_wire.h"

/* Starts as zeroes. */
struct resil_stall {
	uint64_t progress;
	uint64_t waited;
	/* In the time of "waited": of the latest probe, or of its answer. */
	uint64_t probed_at;
	bool is_asking, has_warned;
	/* By its last answer, the peer waits too and has not moved. */
	bool peer_is_stuck;
};

enum resil_stall_step {
	RESIL_STALL_WAIT,
	RESIL_STALL_ASK,
	RESIL_STALL_WARN,
};

/* For an answer, and between two probes. */
static inline uint64_t resil_stall_interval(uint64_t limit)
{
	return RESIL_MAX(limit / 5, RESIL_SEC);
}

/* The wait starts anew whenever "progress" changes. */
enum resil_stall_step resil_stall_step(struct resil_stall *stall,
				       uint64_t progress, uint64_t elapsed,
				       uint64_t limit);
void resil_stall_answer(struct resil_stall *stall, bool peer_is_stuck);

enum resil_trace_step {
	RESIL_TRACE_DROP,
	RESIL_TRACE_PASS_ON,
	RESIL_TRACE_IS_CIRCLE,
};

/*
 * Each stuck process passes a trace on to one stuck peer that it waits for.  It
 * comes back only to the highest instance of a circle, so that one speaks for
 * all.  A new trace has an origin and zeroes.  "rank" has 12 bytes.
 */
enum resil_trace_step resil_trace_step(struct resil_trace *trace,
				       uint64_t instance, const char *rank);

#endif
