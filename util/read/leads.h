/* SPDX-License-Identifier: BSD-2-Clause */
/* Collects what a log's messages point at, and weighs it. */
#ifndef READ_LEADS_H
#define READ_LEADS_H

#include "clues.h"

struct place {
	const char *file;
	size_t line;
	struct resil_span text;
};

struct lead;

/* Starts zeroed. */
struct leads {
	/* By a cause's id, or by the note of an aftermath. */
	struct table by_key;
	/* By cause: the first evidence against it. */
	json_t *against[RESIL_CAUSE_COUNT];
	/* Counts up, to order leads across files. */
	size_t clock;
};

/* "weight" is the rule's, or less. */
void leads_add_rule(struct leads *leads, const struct rule *rule,
		    enum weight weight, const struct place *place);
/* For a message of resil's, whose id this version may not know. */
struct lead *leads_add_own(struct leads *leads, struct resil_span id,
			   enum weight weight, const struct place *place);
/* resil's own fix is more exact than the catalogue's.  The first is kept. */
void lead_set_fix(struct lead *lead, struct resil_span fix);
/* {"causes": [...], "aftermath": [...]}, the most likely first. */
json_t *leads_conclude(struct leads *leads, enum status *status);
void leads_free(struct leads *leads);

#endif
