/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>

#include "resil_text.h"

#define LONGEST_COMPARED 64

/* Text pasted from a web page brings no-break spaces and curly quotes. */
static const char *const blanks[] = {" ",  "\t", "\r",	    "\n",
				     "\v", "\f", "\xc2\xa0"};
static const char *const quotes[][2] = {
	{"\"", "\""},
	{"'", "'"},
	{"\xe2\x80\x9c", "\xe2\x80\x9d"},
	{"\xe2\x80\x98", "\xe2\x80\x99"},
};

struct resil_span resil_span_of(const char *str)
{
	return (struct resil_span){str, strlen(str)};
}

bool resil_span_skip(struct resil_span *span, const char *prefix)
{
	size_t i;

	for (i = 0; prefix[i]; i++) {
		if (i == span->len ||
		    resil_lower(span->ptr[i]) != resil_lower(prefix[i]))
			return false;
	}
	span->ptr += i;
	span->len -= i;
	return true;
}

bool resil_span_is(struct resil_span span, const char *word)
{
	return resil_span_skip(&span, word) && !span.len;
}

static bool drop_suffix(struct resil_span *span, const char *suffix)
{
	size_t len = strlen(suffix);

	if (len > span->len ||
	    memcmp(span->ptr + span->len - len, suffix, len) != 0)
		return false;
	span->len -= len;
	return true;
}

struct resil_span resil_span_trim(struct resil_span span)
{
	size_t i = 0;

	while (i < RESIL_COUNT(blanks)) {
		if (resil_span_skip(&span, blanks[i]) ||
		    drop_suffix(&span, blanks[i]))
			i = 0;
		else
			i++;
	}
	return span;
}

struct resil_span resil_span_unquote(struct resil_span span)
{
	struct resil_span inner;
	size_t i;

	span = resil_span_trim(span);
	for (i = 0; i < RESIL_COUNT(quotes); i++) {
		inner = span;
		if (resil_span_skip(&inner, quotes[i][0]) &&
		    drop_suffix(&inner, quotes[i][1]))
			return resil_span_trim(inner);
	}
	return span;
}

size_t resil_span_quoted(struct resil_span span)
{
	struct resil_span rest = span;
	const char *end;
	size_t i;

	for (i = 0; i < RESIL_COUNT(quotes); i++) {
		if (!resil_span_skip(&rest, quotes[i][0]))
			continue;
		end = memmem(rest.ptr, rest.len, quotes[i][1],
			     strlen(quotes[i][1]));
		return end ? (size_t) (end - span.ptr) + strlen(quotes[i][1]) :
			     0;
	}
	return 0;
}

bool resil_span_next(struct resil_span *rest, char separator,
		     struct resil_span *part)
{
	const char *end;

	if (!rest->ptr)
		return false;

	*part = *rest;
	end = memchr(rest->ptr, separator, rest->len);
	if (end) {
		part->len = (size_t) (end - rest->ptr);
		*rest = (struct resil_span){end + 1, rest->len - part->len - 1};
	} else {
		*rest = (struct resil_span){NULL, 0};
	}
	return true;
}

size_t resil_span_distance(struct resil_span span, const char *word)
{
	size_t len = strnlen(word, LONGEST_COMPARED);
	size_t row[LONGEST_COMPARED + 1];
	size_t i, j, diagonal, replace;

	for (j = 0; j <= len; j++)
		row[j] = j;

	for (i = 0; i < RESIL_MIN(span.len, LONGEST_COMPARED); i++) {
		diagonal = row[0]++;
		for (j = 1; j <= len; j++) {
			replace = diagonal + (resil_lower(span.ptr[i]) !=
					      resil_lower(word[j - 1]));
			diagonal = row[j];
			row[j] = RESIL_MIN(row[j], row[j - 1]) + 1;
			row[j] = RESIL_MIN(row[j], replace);
		}
	}
	return row[len];
}

bool resil_span_number(struct resil_span span, unsigned most, unsigned *number)
{
	uint64_t value = 0;
	size_t i;

	for (i = 0; i < span.len; i++) {
		if (span.ptr[i] < '0' || span.ptr[i] > '9')
			return false;
		value = value * 10 + (uint64_t) (span.ptr[i] - '0');
		if (value > most)
			return false;
	}
	*number = (unsigned) value;
	return span.len;
}
