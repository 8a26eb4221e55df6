/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdio.h>
#include <string.h>

#include "resil_text.h"

struct resil_text resil_text_on(char *buf, size_t size)
{
	buf[0] = '\0';
	return (struct resil_text){.buf = buf, .size = size};
}

void resil_text_addv(struct resil_text *text, const char *format, va_list args)
{
	size_t room = text->size - text->len;
	int len = vsnprintf(text->buf + text->len, room, format, args);

	if (len > 0)
		text->len += RESIL_MIN((size_t) len, room - 1);
}

void resil_text_add(struct resil_text *text, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	resil_text_addv(text, format, args);
	va_end(args);
}

/* The length of the character at str; 0 for a control code or broken UTF-8. */
static int printable_len(const char *str)
{
	static const uint32_t least[] = {0, 0, 0xa0, 0x800, 0x10000};
	const unsigned char *byte = (const unsigned char *) str;
	uint32_t code;
	int len, i;

	if (byte[0] < 0x80)
		return byte[0] >= ' ' && byte[0] != 0x7f;
	if (byte[0] < 0xc0 || byte[0] > 0xf4)
		return 0;

	len = 2 + (byte[0] >= 0xe0) + (byte[0] >= 0xf0);
	code = byte[0] & (0x7fU >> len);
	for (i = 1; i < len; i++) {
		if ((byte[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (byte[i] & 0x3fU);
	}
	if (code < least[len] || code > 0x10ffff ||
	    (code >= 0xd800 && code <= 0xdfff))
		return 0;
	return len;
}

size_t resil_utf8_encode(uint32_t code, char *to)
{
	size_t len = 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000),
	       i;

	for (i = len - 1; i; i--, code >>= 6)
		to[i] = (char) (0x80 | (code & 0x3f));
	to[0] = (char) (len == 1 ? code : 0xf00U >> len | code);
	return len;
}

void resil_text_printable(struct resil_text *text, const char *str)
{
	int len;

	while (*str && text->len + sizeof("\\xff") < text->size) {
		len = printable_len(str);
		if (len)
			resil_text_add(text, "%.*s", len, str);
		else
			resil_text_add(text, "\\x%02x", (unsigned char) *str);
		str += len ? len : 1;
	}
}

void resil_text_json(struct resil_text *text, const char *str)
{
	int len;

	if (!str) {
		resil_text_add(text, "null");
		return;
	}

	resil_text_add(text, "\"");
	while (*str && text->len + sizeof("\\u00ff\"") < text->size) {
		len = printable_len(str);
		if (*str == '"' || *str == '\\')
			resil_text_add(text, "\\%c", *str);
		else if (len)
			resil_text_add(text, "%.*s", len, str);
		else
			resil_text_add(text, "\\u%04x", (unsigned char) *str);
		str += len ? len : 1;
	}
	resil_text_add(text, "\"");
}

/* By hand, because %f would follow the application's locale. */
static void add_tenths(struct resil_text *text, uint64_t value, uint64_t unit,
		       const char *suffix)
{
	uint64_t tenths =
		value / unit * 10 + (value % unit * 10 + unit / 2) / unit;

	resil_text_add(text, "%llu", (unsigned long long) (tenths / 10));
	if (tenths % 10)
		resil_text_add(text, ".%u", (unsigned) (tenths % 10));
	resil_text_add(text, " %s", suffix);
}

void resil_text_duration(struct resil_text *text, uint64_t duration)
{
	if (duration == RESIL_NEVER)
		resil_text_add(text, "inf");
	else if (duration >= RESIL_SEC)
		add_tenths(text, duration, RESIL_SEC, "s");
	else
		add_tenths(text, duration, RESIL_MSEC, "ms");
}

void resil_text_bytes(struct resil_text *text, uint64_t bytes)
{
	static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
	size_t unit = 0;

	if (bytes == UINT64_MAX) {
		resil_text_add(text, "unlimited");
		return;
	}
	while (unit + 1 < RESIL_COUNT(units) && bytes >> 10 * (unit + 1))
		unit++;
	add_tenths(text, bytes, UINT64_C(1) << 10 * unit, units[unit]);
}

/* Open MPI and MPICH keep the program's tag in the lowest 31 bits. */
void resil_text_tag(struct resil_text *text, uint64_t tag)
{
	if (tag <= INT32_MAX)
		resil_text_add(text, "%u", (unsigned) tag);
	else if ((uint32_t) tag <= INT32_MAX)
		resil_text_add(text, "%u (0x%llx)", (unsigned) tag,
			       (unsigned long long) tag);
	else
		resil_text_add(text, "0x%llx", (unsigned long long) tag);
}

uint64_t resil_hash_bytes(uint64_t hash, const void *bytes, size_t len)
{
	const unsigned char *byte = bytes;

	while (len--)
		hash = (hash ^ *byte++) * UINT64_C(0x100000001b3);
	return hash;
}

uint64_t resil_hash_text(uint64_t hash, const char *str)
{
	return resil_hash_bytes(hash, str, strlen(str) + 1);
}
