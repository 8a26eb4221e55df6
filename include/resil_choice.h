/* SPDX-License-Identifier: BSD-2-Clause */
/* Which backends FI_PROVIDER, a hint and FI_RESIL_BACKEND allow. */
#ifndef RESIL_CHOICE_H
#define RESIL_CHOICE_H

#include "resil_text.h"

#define RESIL_CORE_NAME	 "resil"
#define RESIL_FRONT_NAME "ofi_resil"
#define RESIL_HOOK_NAME	 "ofi_hook_resil"
#define RESIL_RXM_NAME	 "ofi_rxm"

#define RESIL_MAX_BACKENDS 8
#define RESIL_NAME_SIZE	   32

/* Names in lower case, in order of preference, without repeats. */
struct resil_backend_list {
	size_t count;
	char names[RESIL_MAX_BACKENDS][RESIL_NAME_SIZE];
};

/* False if name cannot be a core provider's, or the list is full. */
bool resil_backend_list_add(struct resil_backend_list *list,
			    struct resil_span name);

/* A provider name such as "resil;verbs;ofi_rxm;ofi_resil", taken apart. */
struct resil_stack_name {
	bool resil;
	bool front;
	bool rxm;
	/* Names a utility provider that resil does not stack with. */
	bool foreign;
	struct resil_span backend;
};

struct resil_stack_name resil_stack_name_parse(struct resil_span name);

/* Whether either names resil.  Both may be NULL. */
bool resil_is_named(const char *provider_filter, const char *hint);

/* The list may be NULL.  Letter case does not matter. */
size_t resil_list_count(const char *list, char separator, const char *name);
/* Whether that value of FI_HOOK, which may be NULL, names resil's hook. */
bool resil_is_hooked(const char *hooks);

/* The backends to try; "defaults" stands in where only "resil" is named. */
void resil_choose_backends(const char *provider_filter, const char *hint,
			   const struct resil_backend_list *defaults,
			   struct resil_backend_list *list);

#endif
