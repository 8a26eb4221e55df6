/* SPDX-License-Identifier: BSD-2-Clause */
/* When to try a peer again, and when to give up.  No clock, no fabric. */
#ifndef RESIL_BACKOFF_H
#define RESIL_BACKOFF_H

#include "resil.h"

/* How long a host gets to answer once it is asked whether it is there. */
#define RESIL_ANSWER_TIME (1500 * RESIL_MSEC)

struct resil_retry_policy {
	uint64_t timeout;
	uint64_t min_wait;
	uint64_t max_wait;
};

/*
 * What is known of one peer; all zeroes at first.  Several callers may share
 * it, each with its own "since": the time at which it began to want the peer.
 */
struct resil_backoff {
	uint64_t wait;
	uint64_t next_attempt;
	uint64_t last_attempt;
	/* The latest times at which the peer is known to have been so. */
	uint64_t failed_at;
	uint64_t alive_at;
	uint64_t attempts;
};

enum resil_backoff_step {
	RESIL_BACKOFF_GO,
	RESIL_BACKOFF_WAIT,
	RESIL_BACKOFF_EXPIRED,
};

uint64_t resil_backoff_deadline(const struct resil_backoff *backoff,
				const struct resil_retry_policy *policy,
				uint64_t since);

/* For RESIL_BACKOFF_WAIT, *until is when to ask again. */
enum resil_backoff_step
resil_backoff_step(const struct resil_backoff *backoff,
		   const struct resil_retry_policy *policy, uint64_t since,
		   uint64_t now, uint64_t *until);

void resil_backoff_begin(struct resil_backoff *backoff, uint64_t now);

/* The last attempt failed.  deadline is that of whoever made it. */
void resil_backoff_fail(struct resil_backoff *backoff,
			const struct resil_retry_policy *policy,
			uint64_t deadline, uint64_t now, uint32_t random);

/* When to ask whether the host behind an unanswered attempt is there. */
uint64_t resil_backoff_check_time(const struct resil_retry_policy *policy,
				  uint64_t deadline, uint64_t silent_since);

#endif
