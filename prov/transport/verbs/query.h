/* SPDX-License-Identifier: BSD-2-Clause */
/* What to ask verbs' fi_getinfo, and which of its answers to use. */
#ifndef RESIL_VERBS_QUERY_H
#define RESIL_VERBS_QUERY_H

#include "resil_backend.h"

int resil_verbs_narrow(const char *node, uint64_t flags, struct fi_info *hints);
bool resil_verbs_supports(const struct fi_info *entry,
			  const struct fi_info *hints);

#endif
