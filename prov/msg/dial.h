/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * One endpoint's way from fi_connect to a connection or an error.  For the
 * application's own endpoint it spans every attempt; under RDM, which retries
 * by itself, just one.  Hold fabric->lock for every call.
 */
#ifndef RESIL_DIAL_H
#define RESIL_DIAL_H

#include "peer.h"

struct resil_dial {
	struct resil_ep *ep;
	struct resil_waiter *waiter;
	/* In eq->dials, from fi_connect on. */
	struct resil_dial *prev, *next;
	uint64_t due;
	uint64_t began;
	/* When the peer's host was last asked whether it is there, or 0. */
	uint64_t asked_at;
	/* The error that may have ended this attempt unannounced, or 0. */
	int suspicion;
	/* Unlikely to have been that one, but it cannot be ruled out. */
	bool doubted;
	/* The peer's host has been seen to hold it. */
	bool is_held;
	bool told_busy, told_dropped;
	/* Ready for the one event that the application must get. */
	struct resil_eq_event *outcome;
	void *param;
	size_t paramlen;
};

/* Under RDM, in fi_endpoint: 0 to go ahead, -FI_EAGAIN, or the final error. */
int resil_dial_admit(struct resil_ep *ep, const struct fi_info *info);
/* Under RDM: the lower endpoint would not open.  Returns what to tell its
 * owner. */
int resil_dial_open_failed(struct resil_ep *ep, int err);

int resil_dial_connect(struct resil_ep *ep, const void *addr, const void *param,
		       size_t paramlen);
/* Takes an event of the attempt.  False if the application is not to see it. */
bool resil_dial_event(struct resil_ep *ep, struct resil_eq_event *event);
/* Stops connecting, for fi_shutdown. */
void resil_dial_hang_up(struct resil_ep *ep);
void resil_dial_free(struct resil_ep *ep);

/* Attends to the dials that are due. */
void resil_dials_run(struct resil_eq *eq);
/* Reading the lower queue failed.  True if a dial takes the blame. */
bool resil_dials_blame(struct resil_eq *eq, int err);

#endif
