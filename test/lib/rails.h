/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A pair with failover, on the rails that test/integration/with-rails sets up.
 */
#ifndef TEST_RAILS_H
#define TEST_RAILS_H

#include "stream.h"

/* Set these before a start: a limit for both sides, and a fault that is there
 * first. */
extern rlim_t rails_memlock;
extern const char *rails_first_fault;

/* A test's set-up; and the count of this process's events of that cause. */
void rails_record_events(void);
int rails_events(const char *cause);
/* Makes progress, and reads a byte of the buffer that a peer may write. */
unsigned char rails_peek(struct node *node, size_t offset);

/* The near side is in *side.  They exchange their whole names, as MPI does. */
void rails_pair(struct side *side, struct node model,
		void (*far)(struct side *side));
/* The far side streams until the near one calls rails_finish. */
void rails_start(struct stream *stream);
void rails_finish(struct stream *stream);
/* Has the far side make no call for that long; or tell what it holds. */
void rails_far_computes(struct stream *stream, double duration);
struct usage rails_far_usage(struct stream *stream);

/* Takes the arguments of test/guest/fault.  The stream, if any, goes on
 * meanwhile. */
void fault(struct stream *stream, const char *arguments);
/*
 * Streams until the interfaces' counters show that rail carrying the traffic.
 */
void await_traffic_on(struct stream *stream, int rail);

#endif
