/* SPDX-License-Identifier: BSD-2-Clause */
/* Puts a log's lines together into messages, and holds the rules against them.
 */
#ifndef READ_MESSAGES_H
#define READ_MESSAGES_H

#include "leads.h"

struct messages;

/* For one file.  What it finds goes to "leads". */
struct messages *messages_open(struct leads *leads);
/* "place" has a line that paste_decode gave.  It may be judged only later. */
void messages_take(struct messages *messages, const struct place *place);
/* Judges the lines that wait; no message goes on beyond them. */
void messages_flush(struct messages *messages);
/* Flushes and frees. */
void messages_close(struct messages *messages);

#endif
