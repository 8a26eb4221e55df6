/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>

#include "resil_stall.h"

enum resil_stall_step resil_stall_step(struct resil_stall *stall,
				       uint64_t progress, uint64_t elapsed,
				       uint64_t limit)
{
	if (progress != stall->progress)
		*stall = (struct resil_stall){progress};
	stall->waited += elapsed;
	if (stall->waited < limit || stall->has_warned ||
	    (stall->probed_at &&
	     stall->waited - stall->probed_at < resil_stall_interval(limit)))
		return RESIL_STALL_WAIT;
	if (stall->is_asking) {
		stall->peer_is_stuck = false;
		return RESIL_STALL_WARN;
	}
	stall->is_asking = true;
	stall->probed_at = stall->waited;
	return RESIL_STALL_ASK;
}

void resil_stall_answer(struct resil_stall *stall, bool peer_is_stuck)
{
	if (!stall->is_asking)
		return;
	stall->is_asking = stall->has_warned = false;
	stall->probed_at = stall->waited;
	stall->peer_is_stuck = peer_is_stuck;
}

/* One that has come into a circle from outside ends at its mark (Brent). */
enum resil_trace_step resil_trace_step(struct resil_trace *trace,
				       uint64_t instance, const char *rank)
{
	if (trace->hops && trace->origin == instance)
		return RESIL_TRACE_IS_CIRCLE;
	if (trace->origin < instance || trace->hops == UINT32_MAX ||
	    (trace->hops && trace->mark == instance))
		return RESIL_TRACE_DROP;
	if (trace->hops < RESIL_TRACE_RANKS)
		memcpy(trace->ranks[trace->hops], rank, sizeof(*trace->ranks));
	if (!(trace->hops & (trace->hops - 1)))
		trace->mark = instance;
	trace->hops++;
	return RESIL_TRACE_PASS_ON;
}
