/* SPDX-License-Identifier: BSD-2-Clause */
/* The front provider: the application's way into a stack. */
#ifndef RESIL_FRONT_H
#define RESIL_FRONT_H

#include <stdatomic.h>
#include <stdlib.h>

#include "resil_backend.h"
#include "resil_mem.h"
#include "resil_msg.h"

#include "resil_rdm.h"
#include "resil_report.h"
#include "resil_tap.h"
#include "resil_use.h"

#define RESIL_STACK_NAME_SIZE (RESIL_NAME_SIZE + 48)

/* What lies beneath the front. */
enum resil_stack_kind {
	/* The backend's own kinds of endpoint; connected ones through the msg
	 * layer. */
	RESIL_STACK_BACKEND,
	RESIL_STACK_RDM,
	RESIL_STACK_RXM,
};

struct resil_stack {
	char backend[RESIL_NAME_SIZE];
	enum resil_stack_kind kind;
	/* The program has its entry from a plain provider. */
	bool is_hooked;
};

/* The name that the provider just below the front is asked for by. */
void resil_stack_inner_name(const struct resil_stack *stack,
			    struct resil_text *name);

/*
 * stacks.c: whether the backend's RDM endpoints are made of its connected ones.
 */
bool resil_builds_rdm(const char *backend);

/* rxm.c: for what only libfabric's rxm can do.  NULL if ours will do; info may
 * be NULL. */
const char *resil_rxm_reason(const struct fi_info *info);
/* fi_fabric sees no fi_info, so it goes by whether the process has been offered
 * such an entry. */
void resil_rxm_note_offer(void);
/* lnx has opened a fabric, and will open domains of its links. */
void resil_rxm_note_lnx(void);
bool resil_rxm_was_offered(void);
int resil_rxm_fabric(const char *backend, struct fi_fabric_attr attr,
		     struct fid_fabric **fabric, void *context);
void resil_rxm_warn(const struct fi_info *info);

int resil_front_getinfo(uint32_t version, const char *node, const char *service,
			uint64_t flags, const struct fi_info *hints,
			struct fi_info **info);
int resil_front_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric,
		       void *context);

/* Set during calls that come back through a fabric's tap, which lets them by.
 */
extern _Thread_local bool resil_front_is_below;

/*
 * fabric.c, for the hook: each taps the fabric in place, and on failure leaves
 * it as it was.
 */
/* The msg layer's. */
int resil_front_hook_wrapper(const char *backend, struct fid_fabric *fabric);
/* The backend's own, which has no connected endpoints to look after. */
int resil_front_hook_bare(const char *backend, struct fid_fabric *fabric);
/* rxm's.  It has turned out to hold "core", from resil_front_hook_wrapper. */
int resil_front_hook_rxm(struct fid_fabric *fabric, struct fid_fabric *core);

/* Each takes over an object that was just opened, and closes it on failure. */
/* The domain counts in *users for as long as it is open. */
int resil_front_adopt_domain(const struct resil_stack *stack,
			     const struct resil_pin_plan *plan,
			     atomic_int *users, struct fid_domain *domain);
int resil_front_adopt_native_ep(const struct resil_stack *stack,
				struct fid_ep *ep);

#endif
