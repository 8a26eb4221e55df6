/* SPDX-License-Identifier: BSD-2-Clause */
/* Connections that end without our asking: noticing, and saying so. */
#ifndef RESIL_LOSS_H
#define RESIL_LOSS_H

#include "msg.h"

/* Made when a connection is first seen to be gone. */
struct resil_loss {
	uint64_t at;
	char seen[RESIL_SEEN_SIZE];
	/* Of the message about it; 0 until there has been one. */
	int prov_errno;
	/* It deserves a message even if nothing was pending. */
	bool is_news;
	/* It has taken FI_RESIL_PEER_TIMEOUT to show. */
	bool is_overdue;
	bool is_mtu_fault;
	/* The lower endpoint has been told, or has told us. */
	bool is_final;
	/* For an RDM endpoint, if the backend will not say so. */
	struct resil_eq_event *shutdown;
};

/* loss.c.  Hold fabric->lock for all but the last. */
/* Takes the backend's word.  False if the application is not to see it now. */
bool resil_loss_event(struct resil_ep *ep, const struct resil_eq_event *event);
/* Ends a connection that the backend still believes in, and says why. */
void resil_loss_condemn(struct resil_ep *ep, const char *seen);
void resil_loss_broke(struct resil_ep *ep);
void resil_loss_free(struct resil_ep *ep);
/* A transfer has failed: finds the peer that is to blame, and names it. */
void resil_loss_explain(struct resil_cq *cq, int prov_errno);

/* knock.c */
struct resil_route resil_ep_route(struct resil_ep *ep);

/* watch.c: for peers whose host vanishes.  Hold fabric->lock. */
void resil_watch_start(struct resil_ep *ep);
void resil_watch_run(struct resil_eq *eq);
void resil_watch_stop(struct resil_ep *ep);

/* Each of the queue's members that is an endpoint. */
#define RESIL_EACH_EP(eq, ep_, member)                             \
	for ((member) = (eq)->members; (member);                   \
	     (member) = (struct resil_member *) (member)->hh.next) \
		if ((member)->lower->fclass == FI_CLASS_EP &&      \
		    ((ep_) = resil_ep_of(resil_member_owner(member))))

#endif
