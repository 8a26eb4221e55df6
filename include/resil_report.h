/* SPDX-License-Identifier: BSD-2-Clause */
/* Telling people and programs what happened. */
#ifndef RESIL_REPORT_H
#define RESIL_REPORT_H

#include "resil_host.h"

struct resil_event {
	enum resil_cause cause;
	const char *text;
	/* NULL for the catalogue's. */
	const char *fix;
	/* The address of the peer concerned, or NULL. */
	const char *peer;
	/* If that peer's host is silent: "others", "none" or "unknown". */
	const char *reach;
	/* Printed again if the cause was a while ago, and for another peer. */
	bool is_decisive;
};

/* Both return a prov_errno from which resil_strerror gives the text again. */
int resil_report_event(const struct resil_event *event);
RESIL_PRINTF(2, 3)
int resil_report(enum resil_cause cause, const char *format, ...);

/* That of the latest error or warning. */
int resil_latest_report(void);

/* Reports what is wrong with the settings, once.  False if the job must not
 * start. */
bool resil_settings_check(void);

/* A cause that is worded in one place, and reported, or not, in another. */
struct resil_finding {
	enum resil_cause cause;
	struct resil_text text;
	/* Empty for the catalogue's. */
	struct resil_text fix;
};

#define RESIL_FINDING(name)                          \
	RESIL_TEXT(name##_text, RESIL_MESSAGE_SIZE); \
	RESIL_TEXT(name##_fix, 512);                 \
	struct resil_finding name = {.text = name##_text, .fix = name##_fix}

/*
 * If the next backend, which may be NULL, is to be tried, rewords it for that.
 */
bool resil_finding_falls_back(struct resil_finding *why_not, const char *next);
void resil_report_finding(const struct resil_finding *finding);

/* How many errors this thread has reported, so that a caller need add none. */
extern _Thread_local uint64_t resil_errors_of_thread;
/* Whether info causes go anywhere; if not, do not bother to word them. */
bool resil_reports_info(void);

/* NULL if prov_errno is not one of ours.  buf may be NULL. */
const char *resil_strerror(int prov_errno, char *buf, size_t len);

/* Answers fi_open_ops for the public header's table; false for other names. */
bool resil_ext_ops_open(const char *name, void **ops);

/* In the order of struct fi_resil_counters. */
enum resil_counter {
	RESIL_COUNT_ATTEMPTS,
	RESIL_COUNT_FAILURES,
	RESIL_COUNT_CONNECTIONS,
	RESIL_COUNT_ERRORS,
	RESIL_COUNT_WARNINGS,
	RESIL_COUNT_MOVES,
	RESIL_COUNTER_COUNT,
};

void resil_count(enum resil_counter counter);
uint64_t resil_counted(enum resil_counter counter);

#endif
