/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "lines.h"

#define UTF8_MARK     "\xef\xbb\xbf"
#define LONGEST_MAGIC 4

static void deliver(struct lines *lines)
{
	struct resil_span line = {lines->partial.bytes, lines->partial.len},
			  part;

	/* On any line, since files get joined. */
	(void) resil_span_skip(&line, UTF8_MARK);
	while (line.len && line.ptr[line.len - 1] == '\r')
		line.len--;
	lines->number++;
	/* A lone CR parts lines too, but grep and editors do not count it. */
	while (resil_span_next(&line, '\r', &part))
		lines->take(lines->context, part);
	lines->partial.len = 0;
}

static void split(struct lines *lines, struct resil_span text)
{
	struct resil_span part;

	while (!lines->refusal && resil_span_next(&text, '\n', &part)) {
		if (lines->partial.len + part.len > LONGEST_LINE) {
			lines->refusal = "the line is longer than 16 MiB";
			return;
		}
		buffer_add(&lines->partial, part);
		if (text.ptr)
			deliver(lines);
	}
}

/* Windows' shell redirects into UTF-16.  A surrogate becomes U+FFFD. */
static void split_utf16(struct lines *lines, const unsigned char *unit)
{
	bool big = lines->encoding == ENCODING_UTF16_BE;
	unsigned code = (unsigned) unit[!big] << 8 | unit[big];
	char utf8[3];

	if (code >= 0xd800 && code <= 0xdfff)
		code = 0xfffd;
	split(lines, (struct resil_span){utf8, resil_utf8_encode(code, utf8)});
}

static bool begins_with(const struct buffer *raw, const char *magic)
{
	return raw->len >= strlen(magic) &&
	       !memcmp(raw->bytes, magic, strlen(magic));
}

static void detect(struct lines *lines)
{
	static const char *const packed[] = {"\x1f\x8b", "\3757zX", "BZh9",
					     "\x28\xb5\x2f\xfd", "PK\3\4"};
	size_t i;

	lines->encoding = ENCODING_UTF8;
	if (begins_with(&lines->raw, "\xff\xfe"))
		lines->encoding = ENCODING_UTF16_LE;
	if (begins_with(&lines->raw, "\xfe\xff"))
		lines->encoding = ENCODING_UTF16_BE;
	for (i = 0; i < RESIL_COUNT(packed); i++) {
		if (begins_with(&lines->raw, packed[i]))
			lines->refusal = "it is compressed; unpack it first";
	}
}

static void decode(struct lines *lines)
{
	struct buffer *raw = &lines->raw;
	size_t at;

	if (!lines->encoding)
		detect(lines);
	if (lines->encoding == ENCODING_UTF8) {
		split(lines, (struct resil_span){raw->bytes, raw->len});
		raw->len = 0;
		return;
	}
	for (at = 0; at + 2 <= raw->len; at += 2)
		split_utf16(lines, (unsigned char *) raw->bytes + at);
	raw->len -= at;
	memmove(raw->bytes, raw->bytes + at, raw->len);
}

void lines_feed(struct lines *lines, struct resil_span bytes)
{
	buffer_add(&lines->raw, bytes);
	if (lines->encoding || lines->raw.len >= LONGEST_MAGIC)
		decode(lines);
}

void lines_end(struct lines *lines)
{
	if (lines->raw.len)
		decode(lines);
	if (lines->partial.len && !lines->refusal)
		deliver(lines);
	free(lines->raw.bytes);
	free(lines->partial.bytes);
	lines->raw = lines->partial = (struct buffer){0};
}

static int feed_from(struct lines *lines, int fd)
{
	char block[65536];
	ssize_t got;

	while (!lines->refusal && (got = read(fd, block, sizeof(block)))) {
		if (got > 0)
			lines_feed(lines,
				   (struct resil_span){block, (size_t) got});
		else if (errno != EINTR)
			return errno;
	}
	return 0;
}

bool lines_read(struct lines *lines)
{
	bool is_stdin = !strcmp(lines->name, "-");
	int fd = is_stdin ? STDIN_FILENO :
			    open(lines->name, O_RDONLY | O_CLOEXEC);
	int err = fd < 0 ? errno : 0;

	if (is_stdin)
		lines->name = "stdin";
	if (!err)
		err = feed_from(lines, fd);
	lines_end(lines);
	if (fd >= 0 && !is_stdin)
		close(fd);

	if (err)
		complain("cannot read %s: %s", lines->name, strerror(err));
	else if (lines->refusal)
		complain("%s:%zu: refused: %s", lines->name, lines->number + 1,
			 lines->refusal);
	return !err && !lines->refusal;
}
