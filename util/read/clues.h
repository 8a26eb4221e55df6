/* SPDX-License-Identifier: BSD-2-Clause */
/* What messages and error numbers say about the cause of a failure. */
#ifndef READ_CLUES_H
#define READ_CLUES_H

#include "lines.h"

#define NO_CAUSE RESIL_CAUSE_COUNT

enum weight {
	/* It follows from a failure, and does not say which. */
	AFTERMATH,
	POSSIBLE,
	LIKELY,
	/* resil saw it happen. */
	CERTAIN,
};

struct signature {
	enum weight weight;
	enum resil_cause cause;
	/* In lower case; one line must have them all. */
	const char *words[3];
	/* What the message means. */
	const char *note;
	/* If set, that line or one shortly before it must have this too. */
	const char *after;
};

/* The first that matches a line counts, so the more exact come first. */
extern const struct signature signatures[];
extern const size_t signature_count;

/* A job's log.  Starts zeroed. */
struct log {
	/* What has been found, by cause. */
	struct table leads;
	struct lines lines;
	struct buffer lowered;
	/* For each signature, the last line that had its "after". */
	size_t *after_seen;
	/* The lead that resil's next "fix:" line belongs to. */
	struct lead *awaits_fix;
};

void log_take_bytes(struct log *log, const char *name, struct resil_span bytes);
bool log_take_file(struct log *log, const char *path);
/* {"causes": [...], "aftermath": [...]}, the most likely first. */
json_t *log_conclude(const struct log *log, enum status *status);
void log_free(struct log *log);

/* Takes any letter case, _ for -, and brackets round it.  Or NO_CAUSE. */
enum resil_cause cause_find(struct resil_span id);
/* Its id, level, meaning, how to confirm it, and its fix. */
json_t *cause_json(enum resil_cause cause);
/* From 111, -111, ECONNREFUSED, -FI_ECONNREFUSED or its text.  Or NULL. */
json_t *errno_json(struct resil_span word);

#endif
