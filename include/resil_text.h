/* SPDX-License-Identifier: BSD-2-Clause */
/* Bounded text building, and making foreign text safe to show. */
#ifndef RESIL_TEXT_H
#define RESIL_TEXT_H

#include <stdarg.h>

#include "resil.h"

#define RESIL_MESSAGE_SIZE 1024

/* Always terminated.  What does not fit is cut off. */
struct resil_text {
	char *buf;
	size_t size;
	size_t len;
};

/* Declares an empty text with its storage on the stack. */
#define RESIL_TEXT(name, bytes)     \
	char name##_storage[bytes]; \
	struct resil_text name = resil_text_on(name##_storage, bytes)

struct resil_text resil_text_on(char *buf, size_t size);
RESIL_PRINTF(2, 3)
void resil_text_add(struct resil_text *text, const char *format, ...);
RESIL_PRINTF(2, 0)
void resil_text_addv(struct resil_text *text, const char *format, va_list args);

/* Control characters and broken UTF-8 become \xNN. */
void resil_text_printable(struct resil_text *text, const char *str);
/* A JSON string with its quotes; null for NULL.  Valid even when cut off. */
void resil_text_json(struct resil_text *text, const char *str);
void resil_text_duration(struct resil_text *text, uint64_t duration);
/* In decimal where it could be an MPI's own. */
void resil_text_tag(struct resil_text *text, uint64_t tag);
void resil_text_bytes(struct resil_text *text, uint64_t bytes);

/* Writes one character, of up to four bytes, and returns its length. */
size_t resil_utf8_encode(uint32_t code, char *to);

/* FNV-1a. */
#define RESIL_HASH_START UINT64_C(0xcbf29ce484222325)
uint64_t resil_hash_bytes(uint64_t hash, const void *bytes, size_t len);
uint64_t resil_hash_text(uint64_t hash, const char *str);

/* A piece of a longer string; not terminated. */
struct resil_span {
	const char *ptr;
	size_t len;
};

#define RESIL_SPAN_ARG(span) (int) RESIL_MIN((span).len, 200), (span).ptr

struct resil_span resil_span_of(const char *str);
struct resil_span resil_span_trim(struct resil_span span);
/* Trims, and drops one pair of enclosing quotes. */
struct resil_span resil_span_unquote(struct resil_span span);
/* The length of the quotation that it starts with, quotes and all; or 0. */
size_t resil_span_quoted(struct resil_span span);
/* Moves the part before the next separator to *part; false after the last. */
bool resil_span_next(struct resil_span *rest, char separator,
		     struct resil_span *part);
/* These two ignore letter case, whatever the locale. */
bool resil_span_is(struct resil_span span, const char *word);
bool resil_span_skip(struct resil_span *span, const char *prefix);
/* Decimal digits alone, up to "most". */
bool resil_span_number(struct resil_span span, unsigned most, unsigned *number);
/* Edits needed to turn one into the other, ignoring case. */
size_t resil_span_distance(struct resil_span span, const char *word);

static inline char resil_lower(char c)
{
	if (c >= 'A' && c <= 'Z')
		c += 'a' - 'A';
	return c;
}

#endif
