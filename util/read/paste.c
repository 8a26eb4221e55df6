/* SPDX-License-Identifier: BSD-2-Clause */
#include "paste.h"

#define DIGITS		 "0123456789"
#define LONGEST_BRACKETS 80
#define MOST_PREFIXES	 6

static const struct {
	const char *from;
	char to;
} escapes[] = {
	/* JSON and C. */
	{"\\n", '\n'},
	{"\\r", ' '},
	{"\\t", ' '},
	{"\\\"", '"'},
	{"\\/", '/'},
	{"\\u003c", '<'},
	{"\\u003e", '>'},
	{"\\u0026", '&'},
	{"\\u0027", '\''},
	/* HTML. */
	{"&amp;lt;", '<'},
	{"&amp;gt;", '>'},
	{"&lt;", '<'},
	{"&gt;", '>'},
	{"&amp;", '&'},
	{"&quot;", '"'},
	{"&apos;", '\''},
	{"&nbsp;", ' '},
	{"<br>", '\n'},
	{"<br/>", '\n'},
	{"<br />", '\n'},
	{"</p>", '\n'},
	/* rsyslog, and quoted-printable mail. */
	{"#012", '\n'},
	{"#011", ' '},
	{"=3D", '='},
	/* Typeset text: a hard blank, a minus sign and a dash. */
	{"\xc2\xa0", ' '},
	{"\xe2\x88\x92", '-'},
	{"\xe2\x80\x93", '-'},
};

/* How ESC [ looks after a pager, a shell, JSON, rsyslog or a browser. */
static const char *const colour_starts[] = {
	"\033[",    "^[[",   "\\033[", "\\x1b[",	"\\e[",
	"\\u001b[", "#033[", "[",      "\xef\xbf\xbd[",
};

static size_t span_of_set(struct resil_span text, size_t at, const char *set)
{
	while (at < text.len && text.ptr[at] && strchr(set, text.ptr[at]))
		at++;
	return at;
}

static void advance(struct resil_span *text, size_t len)
{
	text->ptr += len;
	text->len -= len;
}

static bool skip(struct resil_span *text, const char *prefix)
{
	size_t i;

	for (i = 0; prefix[i]; i++) {
		if (i == text->len || text->ptr[i] != prefix[i])
			return false;
	}
	advance(text, i);
	return true;
}

static bool skip_colour(struct resil_span *text)
{
	struct resil_span rest;
	size_t end, i;

	for (i = 0; i < RESIL_COUNT(colour_starts); i++) {
		rest = *text;
		if (!skip(&rest, colour_starts[i]))
			continue;
		end = span_of_set(rest, 0, DIGITS ";");
		/* Without its ESC, "[m" is as likely to begin "[mpiexec]". */
		if (end == rest.len || (!end && *text->ptr == '[') ||
		    (rest.ptr[end] != 'm' && rest.ptr[end] != 'K'))
			return false;
		advance(&rest, end + 1);
		*text = rest;
		return true;
	}
	return false;
}

/* "&#39;" and "&#x27;".  What is not ASCII becomes a blank. */
static bool take_entity(struct resil_span *text, char *c)
{
	static const char digits[] = DIGITS "abcdef";
	struct resil_span rest = *text;
	unsigned code = 0, base;
	size_t end, i;

	if (!skip(&rest, "&#"))
		return false;
	base = skip(&rest, "x") ? 16 : 10;
	end = span_of_set(rest, 0, DIGITS "abcdefABCDEF");
	if (!end || end > 6 || end == rest.len || rest.ptr[end] != ';')
		return false;
	for (i = 0; i < end; i++)
		code = code * base +
		       (unsigned) (strchr(digits, resil_lower(rest.ptr[i])) -
				   digits);
	*c = (char) (code && code < 0x80 ? code : ' ');
	advance(&rest, end + 1);
	*text = rest;
	return true;
}

static bool take_escape(struct resil_span *text, char *c)
{
	size_t i;

	for (i = 0; i < RESIL_COUNT(escapes); i++) {
		if (skip(text, escapes[i].from)) {
			*c = escapes[i].to;
			return true;
		}
	}
	return take_entity(text, c);
}

void paste_decode(struct buffer *to, struct resil_span line)
{
	static const bool may_escape[256] = {
		['\033'] = true, ['^'] = true,	['\\'] = true, ['#'] = true,
		['['] = true,	 ['&'] = true,	['<'] = true,  ['='] = true,
		[0xc2] = true,	 [0xe2] = true, [0xef] = true};
	size_t len = 0;
	bool is_special;
	char c;

	/* For the room: the result is never longer. */
	to->len = 0;
	buffer_add(to, line);
	while (line.len) {
		c = *line.ptr;
		is_special = may_escape[(unsigned char) c];
		if (is_special && skip_colour(&line))
			continue;
		if (!is_special || !take_escape(&line, &c))
			advance(&line, 1);
		to->bytes[len++] = (char) (c ? c : ' ');
	}
	/* Quoted-printable mail escapes a blank at the end of a line. */
	if (len > 4 && !memcmp(to->bytes + len - 3, "=20", 3) &&
	    span_of_set((struct resil_span){to->bytes, len}, len - 4, "ce") ==
		    len - 4)
		len -= 3;
	to->len = len;
	to->bytes[len] = '\0';
}

/* "[3]", "[n1:77]", "[ 12.5]", "[rank0]:", "[1,0]<stderr>:", "(App pid=7)". */
static bool skip_brackets(struct resil_span *line)
{
	size_t room = RESIL_MIN(line->len, LONGEST_BRACKETS), len, i;
	const char *end;

	if (*line->ptr != '[' && *line->ptr != '(')
		return false;
	end = memchr(line->ptr, *line->ptr == '[' ? ']' : ')', room);
	if (!end)
		return false;
	len = (size_t) (end - line->ptr);
	for (i = 0; i < len && (line->ptr[i] < '0' || line->ptr[i] > '9');)
		i++;
	/* "[Errno 24]" is the message. */
	if (i == len || memmem(line->ptr, len, "rrno", 4) ||
	    (*end == ')' && !memmem(line->ptr, len, "pid=", 4)))
		return false;
	advance(line, len + 1);
	if (!skip(line, "<stderr>"))
		(void) skip(line, "<stdout>");
	(void) skip(line, ":");
	return true;
}

/* "12: " of srun, "10.0.0.1: " of pdsh, a date, or a time of day. */
static bool skip_numbers(struct resil_span *line)
{
	size_t end = span_of_set(*line, 0, DIGITS ":./-+,TZ");

	if (!span_of_set(*line, 0, DIGITS) ||
	    (end < line->len && line->ptr[end] != ' ') ||
	    (!memchr(line->ptr, ':', end) && end < strlen("2026-01-31")))
		return false;
	advance(line, end);
	return true;
}

/* "E0131 09:30:00.5", of glog. */
static bool skip_glog(struct resil_span *line)
{
	if (line->len < 14 || !span_of_set(*line, 0, "IWEF") ||
	    span_of_set(*line, 1, DIGITS) != 5 || line->ptr[8] != ':')
		return false;
	advance(line, span_of_set(*line, 6, DIGITS ":."));
	return true;
}

/* "Jan 31 09:30:00 n1 job[7]: ", of syslog. */
static bool skip_syslog(struct resil_span *line)
{
	const char *end;

	if (line->len < 17 || line->ptr[3] != ' ' || line->ptr[9] != ':' ||
	    line->ptr[12] != ':' || span_of_set(*line, 3, DIGITS " :") < 16)
		return false;
	end = memmem(line->ptr, RESIL_MIN(line->len, LONGEST_BRACKETS), ": ",
		     2);
	advance(line, end ? (size_t) (end - line->ptr) + 1 : 16);
	return true;
}

/* "node1: " is a label if it has a digit, and the line before had it too. */
static bool skip_host(struct resil_span *line, struct last_label *last)
{
	size_t room = RESIL_MIN(line->len, sizeof(last->text)), len = 0;
	bool has_digit = false, is_same;

	for (; len < room && line->ptr[len] != ' '; len++)
		has_digit |= line->ptr[len] >= '0' && line->ptr[len] <= '9';
	if (!has_digit || line->ptr[len - 1] != ':' ||
	    memchr(line->ptr, '(', len) || memchr(line->ptr, '_', len))
		len = 0;
	is_same =
		len && len == last->len && !memcmp(last->text, line->ptr, len);
	memcpy(last->text, line->ptr, len);
	last->len = len;
	if (is_same)
		advance(line, len);
	return is_same;
}

bool paste_skip_prefix(struct resil_span *line, struct last_label *last)
{
	bool found = false, tried_host = false;
	size_t i;

	for (i = 0; i < MOST_PREFIXES; i++) {
		advance(line, span_of_set(*line, 0, " \t>|`"));
		if (!line->len)
			break;
		if (!skip_brackets(line) && !skip_numbers(line) &&
		    !skip_syslog(line) && !skip_glog(line)) {
			if (tried_host || !skip_host(line, last))
				break;
			tried_host = true;
		}
		found = true;
	}
	return found;
}
