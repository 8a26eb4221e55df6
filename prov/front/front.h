/* SPDX-License-Identifier: BSD-2-Clause */
/* The front provider: the application's way into a stack. */
#ifndef RESIL_FRONT_H
#define RESIL_FRONT_H

#include <stdlib.h>

#include "resil_backend.h"
#include "resil_fit.h"
#include "resil_link.h"
#include "resil_paths.h"
#include "resil_report.h"
#include "resil_tap.h"
#include "resil_xfer.h"

#define RESIL_STACK_NAME_SIZE (RESIL_NAME_SIZE + 48)

/* What lies beneath the front. */
struct resil_stack {
	char backend[RESIL_NAME_SIZE];
	bool rxm;
};

/* The name that the provider just below the front is asked for by. */
void resil_stack_inner_name(const struct resil_stack *stack,
			    struct resil_text *name);

int resil_front_getinfo(uint32_t version, const char *node, const char *service,
			uint64_t flags, const struct fi_info *hints,
			struct fi_info **info);
int resil_front_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric,
		       void *context);

/* Each takes over an object that was just opened, and closes it on failure. */
int resil_front_adopt_domain(const struct resil_stack *stack,
			     const struct resil_pin_plan *plan,
			     struct paths_domain *paths,
			     struct fid_domain *domain);
int resil_front_adopt_rxm_av(struct fid_av *av, struct paths_domain *paths);
int resil_front_adopt_rxm_cq(struct fid_cq *cq);
int resil_front_adopt_native_ep(const struct resil_stack *stack,
				struct fid_ep *ep);

/* The tap on an RDM endpoint. */
struct front_ep {
	struct resil_tap tap;
	struct resil_eq *link_eq;
	/* With failover: what has its whole name. */
	struct paths_hub *hub;
	RESIL_TABLE(fi_ops_cm) cm;
	struct fi_ops_cm *lower_cm;
	/* Reading either drives rxm. */
	struct fid_cq *cq;
	struct fid_cntr *cntr;

	/* If its transmits are watched: its own tables, and ours. */
	struct fid_ep lower;
	struct {
		RESIL_TABLE(fi_ops_msg) msg;
		RESIL_TABLE(fi_ops_tagged) tagged;
		RESIL_TABLE(fi_ops_rma) rma;
		RESIL_TABLE(fi_ops_atomic) atomic;
	} own;
	_Atomic uint64_t starving_since;
};

/* Cannot fail, since older rxm crashes if it is closed before it is bound. */
void resil_front_adopt_rxm_ep(struct front_ep *ep, struct fid_ep *ep_fid,
			      const struct resil_pin_plan *plan,
			      const struct resil_rxm_call *call);

#define RESIL_OWN_TABLE(table)                                         \
	do {                                                           \
		if (ep_fid->table) {                                   \
			RESIL_COPY_OPS(&ep->own.table, ep_fid->table); \
			ep_fid->table = &ep->own.table.known;          \
		}                                                      \
	} while (0)

static inline void resil_front_own_tables(struct front_ep *ep,
					  struct fid_ep *ep_fid)
{
	ep->lower = *ep_fid;
	RESIL_OWN_TABLE(msg);
	RESIL_OWN_TABLE(tagged);
	RESIL_OWN_TABLE(rma);
	RESIL_OWN_TABLE(atomic);
}

void resil_front_watch_starving(struct front_ep *ep, struct fid_ep *ep_fid);

#endif
