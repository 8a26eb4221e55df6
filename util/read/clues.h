/* SPDX-License-Identifier: BSD-2-Clause */
/* What messages and error numbers say about the cause of a failure. */
#ifndef READ_CLUES_H
#define READ_CLUES_H

#include "table.h"

#define NO_CAUSE RESIL_CAUSE_COUNT

enum weight {
	/* It looks like an error and is none. */
	HARMLESS,
	/* It speaks against the cause. */
	CONTRARY,
	/* It follows from a failure, and does not say which. */
	AFTERMATH,
	/* A rule's "also".  Shown as possible, with that rule's own cause. */
	ALTERNATIVE,
	/* Sound jobs warn so too.  Shown as possible if nothing better is. */
	HINT,
	/* A failure that gives no reason, and what most reports of it end in.
	 */
	GUESS,
	POSSIBLE,
	/* Public reports show that it nearly always means the cause. */
	LIKELY,
	/* resil saw it happen. */
	CERTAIN,
};

#define MOST_TERMS 3

struct rule {
	enum weight weight;
	enum resil_cause cause;
	/* One message must have them all.  matcher.h says what a term is. */
	const char *terms[MOST_TERMS];
	/* What the message means; it must hold for every phrase of the terms.
	 */
	const char *note;
	/* The ids of other causes that give the same message. */
	const char *also;
	/* A term that the file must have had by then, anywhere. */
	const char *context;
};

/*
 * Tried in this order, and a line counts for the first rule that it fits.  Each
 * table ends with a rule without terms.
 */
extern const struct rule signature_rules[], launcher_rules[], gpu_rules[],
	call_rules[], symptom_rules[];
/* The term for messages that give their error some lines further on. */
extern const char banner_term[];

/* A member that is NULL leaves the catalogue's words. */
struct advice {
	const char *meaning;
	const char *confirm;
	const char *fix;
};

extern const struct advice plain_advice[RESIL_CAUSE_COUNT];

/* Takes any letter case, _ for -, and brackets round it.  Or NO_CAUSE. */
enum resil_cause cause_find(struct resil_span id);
/* Its id, level, meaning, how to confirm it, and its fix. */
json_t *cause_json(enum resil_cause cause, bool without_resil);
/* From 111, -111, ECONNREFUSED, -FI_ECONNREFUSED or its text.  Or 0. */
int errno_find(struct resil_span word);
/* From the same.  Or NULL. */
json_t *errno_json(struct resil_span word);

#endif
