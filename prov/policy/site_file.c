/* SPDX-License-Identifier: BSD-2-Clause */
/* The site file's syntax: NAME=value lines, as people really save them. */
#include <string.h>

#include "resil_settings.h"

#define UTF8_BOM "\xef\xbb\xbf"

/* Windows tools save UTF-16.  Names and values are ASCII but for paths. */
static size_t narrow_utf16(char *content, size_t len)
{
	size_t low, from, to = 0;
	unsigned code;

	if (len >= 2 && !memcmp(content, "\xff\xfe", 2))
		low = 0;
	else if (len >= 2 && !memcmp(content, "\xfe\xff", 2))
		low = 1;
	else
		return len;

	for (from = 2; from + 1 < len; from += 2) {
		code = (unsigned char) content[from + low] |
		       (unsigned) (unsigned char) content[from + !low] << 8;
		if (code < 0x80) {
			content[to++] = (char) code;
		} else if (code < 0x800) {
			content[to++] = (char) (0xc0 | code >> 6);
			content[to++] = (char) (0x80 | (code & 0x3f));
		} else {
			/* No room to widen in place; the line is refused. */
			content[to++] = '\0';
		}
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

/* As in a shell, "#" starts a comment only at a word's start, unquoted. */
static struct resil_span drop_comment(struct resil_span line)
{
	char quote = 0, c, previous = ' ';
	size_t i;

	for (i = 0; i < line.len; i++, previous = c) {
		c = line.ptr[i];
		if (quote && c == quote)
			quote = 0;
		else if (!quote && (c == '"' || c == '\''))
			quote = c;
		else if (!quote && c == '#' &&
			 (previous == ' ' || previous == '\t'))
			break;
	}
	return resil_span_trim((struct resil_span){line.ptr, i});
}

static void read_line(struct resil_settings *settings, struct resil_span line,
		      const char *place, struct resil_complaints *complaints)
{
	struct resil_span name, value;

	line = resil_span_trim(line);
	(void) resil_span_skip(&line, UTF8_BOM);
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

void resil_settings_read_site_file(struct resil_settings *settings,
				   const char *path, char *content, size_t len,
				   struct resil_complaints *complaints)
{
	struct resil_span rest = {content, narrow_utf16(content, len)}, line;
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
