/* SPDX-License-Identifier: BSD-2-Clause */
/* The site file's syntax: NAME=value lines, as people really save them. */
#include <stdlib.h>
#include <string.h>

#include "resil_settings.h"

#define UTF8_BOM "\xef\xbb\xbf"

/* Windows tools save UTF-16. */
static bool is_utf16(const char *content, size_t len)
{
	return len >= 2 && (!memcmp(content, "\xff\xfe", 2) ||
			    !memcmp(content, "\xfe\xff", 2));
}

static uint32_t unit_at(const char *content, size_t at)
{
	const unsigned char *unit = (const unsigned char *) content + at;
	bool big = *content == '\xfe';

	return (uint32_t) unit[!big] << 8 | unit[big];
}

/* Not by iconv, which would load modules into the job, and stop at a fault. */
static size_t narrow_utf16(const char *content, size_t len, char *narrow)
{
	size_t from, to = 0;
	uint32_t code, low;

	for (from = 2; from + 1 < len; from += 2) {
		code = unit_at(content, from);
		low = from + 3 < len ? unit_at(content, from + 2) : 0;
		if ((code & 0xfc00) == 0xd800 && (low & 0xfc00) == 0xdc00) {
			code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
			from += 2;
		} else if ((code & 0xf800) == 0xd800) {
			/* Half a pair; its line is refused. */
			code = 0;
		}
		to += resil_utf8_encode(code, narrow + to);
	}
	return to;
}

static void unify_line_ends(char *content, size_t len)
{
	size_t i;

	for (i = 0; i < len; i++) {
		if (content[i] == '\r' &&
		    (i + 1 == len || content[i + 1] != '\n'))
			content[i] = '\n';
	}
}

/* "#" starts a comment only at a word's start, and not in a quoted value. */
static struct resil_span drop_comment(struct resil_span line)
{
	struct resil_span before, value;
	bool in_value = false;
	size_t i = 0;

	while (i < line.len) {
		if (line.ptr[i] == '#') {
			before = resil_span_trim(
				(struct resil_span){line.ptr, i});
			if (!i || before.len < i)
				return before;
		}
		if (line.ptr[i++] == '=' && !in_value) {
			in_value = true;
			value = resil_span_trim((struct resil_span){
				line.ptr + i, line.len - i});
			i = (size_t) (value.ptr - line.ptr) +
			    resil_span_quoted(value);
		}
	}
	return line;
}

static void read_line(struct resil_settings *settings, struct resil_span line,
		      const char *place, struct resil_complaints *complaints)
{
	struct resil_span name, value;

	/* On any line, since files get joined; and some tools add a second. */
	do {
		line = resil_span_trim(line);
	} while (resil_span_skip(&line, UTF8_BOM));
	line = drop_comment(line);
	if (!line.len)
		return;

	value = line;
	(void) (resil_span_skip(&value, "export ") ||
		resil_span_skip(&value, "export\t"));
	(void) resil_span_next(&value, '=', &name);
	name = resil_span_trim(name);

	if (!value.ptr || !name.len || memchr(line.ptr, '\0', line.len))
		resil_complain(&complaints->invalid_site_file,
			       "%s\"%.*s\" is not a line of NAME=value text",
			       place, RESIL_SPAN_ARG(line));
	else
		resil_settings_assign(settings, name, value,
				      RESIL_FROM_SITE_FILE, place, complaints);
}

static void read_lines(struct resil_settings *settings, const char *path,
		       char *content, size_t len,
		       struct resil_complaints *complaints)
{
	struct resil_span rest = {content, len}, line;
	char storage[RESIL_VALUE_SIZE + 32];
	struct resil_text place;
	unsigned number = 0;

	unify_line_ends(content, rest.len);
	while (resil_span_next(&rest, '\n', &line)) {
		place = resil_text_on(storage, sizeof(storage));
		resil_text_add(&place, "%s:%u: ", path, ++number);
		read_line(settings, line, place.buf, complaints);
	}
}

void resil_settings_read_site_file(struct resil_settings *settings,
				   const char *path, char *content, size_t len,
				   struct resil_complaints *complaints)
{
	char *narrow;

	if (!is_utf16(content, len)) {
		read_lines(settings, path, content, len, complaints);
		return;
	}

	/* Two bytes become at most three. */
	narrow = malloc(len / 2 * 3);
	if (narrow)
		read_lines(settings, path, narrow,
			   narrow_utf16(content, len, narrow), complaints);
	else
		resil_complain(&complaints->invalid_site_file,
			       "%s: no memory to convert it from UTF-16", path);
	free(narrow);
}
