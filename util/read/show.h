/* SPDX-License-Identifier: BSD-2-Clause */
/* Each reader sums up in JSON, and words that for people with these. */
#ifndef READ_SHOW_H
#define READ_SHOW_H

#include "table.h"

/* Under the text of a line that show_level began. */
#define INDENT "         "

/* 0 for a member that is missing or of another type. */
size_t count_at(const json_t *object, const char *key);

/* {"version": 1, "kind": ..., "status": ...}, with the members of "body". */
json_t *result_new(const char *kind, enum status status, json_t *body);
/* Prints one line of JSON, or else the words.  Frees it; returns its status. */
enum status result_print(json_t *result, bool as_json,
			 void (*show_result)(const json_t *result));

/* printf, with whatever the arguments hold made harmless. */
RESIL_PRINTF(1, 2) void show(const char *format, ...);
RESIL_PRINTF(1, 2) void show_line(const char *format, ...);
void show_level(const char *level);
/* "node[1-5] (5 nodes)", from what hosts_json made. */
void show_hosts(const json_t *hosts);
/* A line "name: text", unless the member is empty. */
void show_field(const json_t *object, const char *key);

static inline const char *plural(size_t count)
{
	return count == 1 ? "" : "s";
}

#endif
