/* SPDX-License-Identifier: BSD-2-Clause */
/* Undoes what terminals, mail, web pages and log collectors do to a line. */
#ifndef READ_PASTE_H
#define READ_PASTE_H

#include "table.h"

/*
 * Replaces the buffer's text with the line, less its colours and escapes.  An
 * escaped line break becomes a real one, and a NUL becomes a blank.
 */
void paste_decode(struct buffer *to, struct resil_span line);

/* The first word of the line before, if a colon ended it.  Starts zeroed. */
struct last_label {
	char text[64];
	size_t len;
};

/*
 * Skips quote marks, labels and timestamps.  True if there was one of the last
 * two, which a program writes at a line's start and a mailer does not.
 */
bool paste_skip_prefix(struct resil_span *line, struct last_label *last);

#endif
