/* SPDX-License-Identifier: BSD-2-Clause */
/* What the subcommands of fi_resil share. */
#ifndef FI_RESIL_H
#define FI_RESIL_H

#include <jansson.h>
#include <stdio.h>
#include <sys/types.h>

#include "resil_report.h"

#define REPORT_VERSION 1
/* ASCII, since a terminal may obey the controls that JSON lets through. */
#define REPORT_FORMAT (JSON_COMPACT | JSON_ENSURE_ASCII)

#define MIN_TIMEOUT	(100 * RESIL_MSEC)
#define MAX_TIMEOUT	(3600 * RESIL_SEC)
#define TIMEOUT_ALLOWED "a duration from 100ms to 1h"

enum status {
	STATUS_FINE,
	STATUS_WARNINGS,
	STATUS_FAILURE,
	STATUS_MISUSE,
};

struct command {
	const char *name;
	/* What follows the name in a usage line. */
	const char *arguments;
	const char *summary;
	/* Lines for --help, each with its line end; may be NULL. */
	const char *options;
	/* argv[0] is the name.  Returns an enum status. */
	int (*run)(int argc, char **argv);
};

extern const struct command compare_command, doctor_command, events_command,
	explain_command, ping_command, run_command, settings_command,
	status_command, why_command;

/* Says what is wrong, and the usage line.  Returns STATUS_MISUSE. */
RESIL_PRINTF(2, 3)
int misuse(const struct command *command, const char *format, ...);
/* For what getopt_long returns, given ":", when it fails. */
int bad_option(const struct command *command, int option, char **argv);
bool timeout_parse(const char *text, uint64_t *timeout);
/* One line on standard error. */
RESIL_PRINTF(1, 2) void complain(const char *format, ...);

/* Foreign text, with control characters and broken UTF-8 made harmless. */
void print_text(FILE *to, const char *text);
/* The same to standard output, for a place between double quotes. */
void print_quoted(const char *text);
/* A JSON string, whatever the bytes; null for NULL.  NULL without memory. */
json_t *json_text(const char *text);
/* "" for a member that is missing or of another type. */
const char *text_at(const json_t *object, const char *key);

const char *status_name(enum status status);
/* Takes "warn" too, and "info" as fine; false for another word. */
bool status_parse(const char *name, enum status *status);
/* "error", "warning" or "ok", in colour if standard output is a terminal. */
const char *status_word(enum status status);

/* Waits for a child until "end".  Sets *status only if there is one to tell. */
bool reap_by(pid_t pid, uint64_t end, int *status);
/* False if it does not die, as when it is stuck in a driver. */
bool reap_now(pid_t pid, int *status);

/* What the launcher calls this node, as in its host lists; or "". */
const char *launcher_node_name(void);

#endif
