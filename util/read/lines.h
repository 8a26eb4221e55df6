/* SPDX-License-Identifier: BSD-2-Clause */
/* Cuts files, or any bytes, into lines. */
#ifndef READ_LINES_H
#define READ_LINES_H

#include "table.h"

#define LONGEST_LINE ((size_t) 16 << 20)

enum encoding {
	ENCODING_UNKNOWN,
	ENCODING_UTF8,
	ENCODING_UTF16_LE,
	ENCODING_UTF16_BE,
};

/* One input.  The caller sets the first three members and zeroes the rest. */
struct lines {
	const char *name;
	/* Gets each line without its end; "number" is then that line's. */
	void (*take)(void *context, struct resil_span line);
	void *context;

	size_t number;
	/* Why reading stopped early, or NULL. */
	const char *refusal;
	enum encoding encoding;
	/* Bytes that are not decoded yet, and a line that has not ended yet. */
	struct buffer raw;
	struct buffer partial;
};

/* The bytes may be cut anywhere. */
void lines_feed(struct lines *lines, struct resil_span bytes);
/* Delivers a last line that has no end, and frees the buffers. */
void lines_end(struct lines *lines);
/* Both, for the file "name"; "-" is standard input.  Complains if false. */
bool lines_read(struct lines *lines);

#endif
