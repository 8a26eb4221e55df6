/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What the application did to its endpoint before the connection, kept so that
 * it can be done again to each new lower endpoint.  Receives are held back
 * until then: a failed lower endpoint would flush them to the application.
 * Hold fabric->lock for every call.
 */
#ifndef RESIL_REPLAY_H
#define RESIL_REPLAY_H

#include <rdma/fi_tagged.h>

#include "msg.h"

enum resil_step_kind {
	RESIL_STEP_BIND,
	RESIL_STEP_OPTION,
	RESIL_STEP_NAME,
	RESIL_STEP_CONTROL,
};

struct resil_step {
	enum resil_step_kind kind;
	struct fid *bfid;
	uint64_t flags;
	int level;
	/* The option or the command. */
	int name;
	/* Copied when the step is kept. */
	void *value;
	size_t len;
	struct resil_step *prev, *next;
};

/* Takes over lower_info. */
int resil_replay_start(struct resil_ep *ep, struct fi_info *lower_info,
		       uint64_t flags);
void resil_replay_free(struct resil_ep *ep);
const struct fi_info *resil_replay_info(const struct resil_ep *ep);

/* Does a step to the lower endpoint, and keeps it if there may be another. */
int resil_ep_step(struct resil_ep *ep, const struct resil_step *step);
/* The option as it was last set, or NULL. */
const struct resil_step *resil_replay_option(const struct resil_ep *ep,
					     int level, int name);
/* Opens a new lower endpoint and repeats every step. */
int resil_replay_rebuild(struct resil_ep *ep);

/* "flags" is NULL for the calls that use the endpoint's own. */
ssize_t resil_replay_hold(struct resil_ep *ep, bool tagged,
			  const struct fi_msg_tagged *msg,
			  const uint64_t *flags);
void resil_replay_post_all(struct resil_ep *ep);
void resil_replay_cancel(struct resil_ep *ep, const void *context);
void resil_replay_cancel_all(struct resil_ep *ep, int prov_errno);

struct resil_replay {
	struct fi_info *info;
	uint64_t flags;
	struct resil_step *steps;
	struct resil_early_recv *recvs;
	size_t recv_count;
};

#endif
