/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "hostlist.h"
#include "records.h"

#define MOST_SKIPS_NAMED  100
#define MOST_STRAYS_NAMED 5
/* srun forwards a longer line in pieces of this size. */
#define SRUN_PIECE 1024
/* A short label over a long line must not claim gigabytes. */
#define MOST_GATHERED_HOSTS 100000
#define MOST_GATHERED_BYTES ((size_t) 256 << 20)
#define LINE_OVERHEAD	    64

/* The lines that have one label. */
struct stream {
	struct entry entry;
	struct buffer text;
	/* Its label, if that is a host's name. */
	const char *host;
	size_t first_line;
	/* 0 between records. */
	size_t depth;
	bool in_string;
	bool escaped;
	/* The record is followed to its end, but not kept. */
	bool refused;
};

struct input {
	struct reader *reader;
	struct lines lines;
	struct heading heading;
	struct table streams;
	/* Records that srun has mixed, and whose line end is still to come. */
	size_t mixed;
	size_t gathered_bytes;
};

/* How all our records begin.  It cannot stand unescaped within a string. */
static bool is_head(struct resil_span text)
{
	return resil_span_skip(&text, "{\"version\":1,") &&
	       (resil_span_skip(&text, "\"kind\":") ||
		resil_span_skip(&text, "\"time\":"));
}

static struct resil_span from(struct resil_span text, size_t at)
{
	return (struct resil_span){text.ptr + at, text.len - at};
}

/* text.len if there is none. */
static size_t find_head(struct resil_span text, size_t at)
{
	while (at < text.len &&
	       (text.ptr[at] != '{' || !is_head(from(text, at))))
		at++;
	return at;
}

/* Even a record that does not parse mostly tells whose it is. */
static void add_owner(struct resil_text *text, const struct stream *stream)
{
	static const char field[] = "\"host\":";
	const char *host =
		stream->text.len ? strstr(stream->text.bytes, field) : NULL;

	if (host)
		host = strchr(host + strlen(field), '"');
	if (stream->host)
		resil_text_add(text, " of %s", stream->host);
	else if (host && strchr(host + 1, '"'))
		resil_text_add(text, " of %.*s", (int) strcspn(host + 1, "\""),
			       host + 1);
	else if (*stream->entry.key)
		resil_text_add(text, " labelled %s", stream->entry.key);
}

static void skip(struct input *input, const struct stream *stream,
		 const char *why)
{
	RESIL_TEXT(owner, 100);

	if (input->reader->skipped++ >= MOST_SKIPS_NAMED)
		return;
	add_owner(&owner, stream);
	complain("%s:%zu: %s the %s%s: %s", input->lines.name,
		 stream->first_line, stream->refused ? "refused" : "skipped",
		 input->reader->noun, owner.buf, why);
}

static void reset(struct stream *stream)
{
	free(stream->text.bytes);
	*stream = (struct stream){.entry = stream->entry, .host = stream->host};
}

static void cut_off(struct input *input, struct stream *stream)
{
	if (stream->depth && !stream->refused)
		skip(input, stream, "it is cut off");
	reset(stream);
}

static void parse(struct input *input, const struct stream *stream)
{
	struct reader *reader = input->reader;
	json_error_t error;
	json_t *record = json_loadb(stream->text.bytes, stream->text.len,
				    JSON_REJECT_DUPLICATES, &error);
	const char *wrong =
		record ? reader->take(reader->context, record, stream->host) :
			 error.text;

	if (wrong)
		skip(input, stream, wrong);
	else
		reader->taken++;
	json_decref(record);
}

/* Follows strings and brackets.  Returns how much belongs to this record. */
static size_t scan(struct stream *stream, struct resil_span text)
{
	size_t at;
	char c;

	for (at = 0; at < text.len; at++) {
		c = text.ptr[at];
		if (c == '{' && stream->depth && is_head(from(text, at)))
			break;
		if (stream->escaped)
			stream->escaped = false;
		else if (c == '"')
			stream->in_string = !stream->in_string;
		else if (stream->in_string)
			stream->escaped = c == '\\';
		else if (c == '{' || c == '[')
			stream->depth++;
		else if (c == '}' || c == ']')
			stream->depth--;
		if (!stream->depth ||
		    (stream->depth > DEEPEST_RECORD && !stream->refused))
			return at + 1;
	}
	return at;
}

static void keep(struct input *input, struct stream *stream,
		 struct resil_span part)
{
	bool too_large = stream->text.len + part.len > LARGEST_RECORD;

	part.len = RESIL_MIN(part.len, LARGEST_RECORD - stream->text.len);
	buffer_add(&stream->text, part);
	if (!too_large && stream->depth <= DEEPEST_RECORD)
		return;
	stream->refused = input->reader->failed = true;
	skip(input, stream,
	     too_large ? "it is larger than 256 KiB" :
			 "it is nested more than 32 deep");
}

/* Returns what is left of the line. */
static struct resil_span extend(struct input *input, struct stream *stream,
				struct resil_span text)
{
	size_t len = scan(stream, text);

	if (!stream->refused)
		keep(input, stream, (struct resil_span){text.ptr, len});
	text = from(text, len);
	if (!stream->depth && !stream->refused)
		parse(input, stream);
	if (!stream->depth || is_head(text))
		cut_off(input, stream);
	return text;
}

/* Passes over an enclosing array's signs, and a prefix such as syslog's. */
static struct resil_span to_start(struct resil_span text, bool *is_stray)
{
	size_t at = 0;

	while (at < text.len && strchr(" \t\r[],", text.ptr[at]))
		at++;
	if (at < text.len && text.ptr[at] != '{') {
		at = find_head(text, at);
		*is_stray = at == text.len;
	}
	return from(text, at);
}

/* Returns false for text that is no part of a record. */
static bool take_text(struct input *input, const struct label *label,
		      struct resil_span text)
{
	struct stream *stream =
		table_get(&input->streams, label->text, sizeof(*stream));
	bool is_stray = false, ignored;

	/* A piece that srun has split off may start with any brace. */
	if (text.len && *text.ptr == '{' && (!label->text.len || text.len == 1))
		cut_off(input, stream);
	stream->host = label->names_hosts ? stream->entry.key : NULL;
	if (!stream->depth)
		text = to_start(text, &is_stray);
	while (text.len) {
		if (!stream->depth)
			stream->first_line = input->lines.number;
		text = extend(input, stream, text);
		if (!stream->depth)
			text = to_start(text, &ignored);
	}
	/* Each line may have a label of its own. */
	if (!stream->depth)
		table_remove(&input->streams, stream);
	return !is_stray;
}

/* clush prints once what several hosts have printed alike. */
static bool take_for_each(struct input *input, const struct label *label,
			  struct resil_span text)
{
	size_t cost = text.len + LINE_OVERHEAD;
	size_t most = (MOST_GATHERED_BYTES - input->gathered_bytes) / cost;
	struct table hosts = {0};
	bool is_taken = false;
	struct entry *host;
	size_t names;

	if (!label->names_hosts || !is_hostlist(label->text) ||
	    hostlist_count(label->text, RESIL_MIN(most, MOST_GATHERED_HOSTS),
			   &names) ||
	    hostlist_expand(label->text, names, &hosts))
		return take_text(input, label, text);

	/* Repeats count, since each took as long to expand. */
	input->gathered_bytes += cost * names;
	TABLE_FOREACH(&hosts, host)
		is_taken |= take_text(
			input, &(struct label){resil_span_of(host->key), true},
			text);
	table_free(&hosts, NULL);
	return is_taken;
}

static bool is_interrupted(struct resil_span line)
{
	struct stream trial = {.refused = true};
	size_t len;

	if (!is_head(line) || find_head(line, 1) == line.len)
		return false;
	len = scan(&trial, line);
	return trial.depth && len < line.len && len % SRUN_PIECE == 0;
}

/*
 * Without labels, srun puts pieces of different lines side by side.  One node's
 * head and another's tail make good JSON, so no line is trusted until every
 * head has had its line end.
 */
static bool skip_if_mixed(struct input *input, struct resil_span line)
{
	struct stream piece = {.entry.key = ""};
	size_t at;

	if (!input->mixed && !is_interrupted(line))
		return false;

	for (at = find_head(line, 0); at < line.len;
	     at = find_head(line, at + 1)) {
		input->mixed++;
		piece.first_line = input->lines.number;
		buffer_add(&piece.text,
			   (struct resil_span){
				   line.ptr + at,
				   RESIL_MIN(line.len - at, SRUN_PIECE)});
		skip(input, &piece,
		     "it is mixed with another; run srun with --label");
		reset(&piece);
	}
	input->mixed--;
	return true;
}

static void take_line(void *context, struct resil_span line)
{
	struct input *input = context;
	const struct buffer *heading = &input->heading.hosts;
	struct resil_span text = line;
	struct label label;

	if (heading_take(&input->heading, line) || skip_if_mixed(input, line))
		return;
	label = label_take(&text);
	if (!label.text.len && heading->len)
		label = (struct label){{heading->bytes, heading->len}, true};
	if (!take_for_each(input, &label, text) &&
	    input->reader->strays++ < MOST_STRAYS_NAMED)
		complain("%s:%zu: not part of any %s: %.*s", input->lines.name,
			 input->lines.number, input->reader->noun,
			 RESIL_SPAN_ARG(line));
}

static void finish(struct input *input)
{
	struct stream *stream;

	TABLE_FOREACH(&input->streams, stream)
		cut_off(input, stream);
	table_free(&input->streams, NULL);
	heading_free(&input->heading);
}

static void take_file(struct reader *reader, const char *path)
{
	struct input input = {reader, {path, take_line, &input}};
	size_t before = reader->taken + reader->skipped;
	bool is_read = lines_read(&input.lines);

	finish(&input);
	reader->failed |= !is_read;
	if (is_read && reader->taken + reader->skipped == before &&
	    (input.lines.number || !reader->may_be_empty) &&
	    reader->skipped++ < MOST_SKIPS_NAMED)
		complain("%s: skipped: it holds no %s", input.lines.name,
			 reader->noun);
}

void reader_take_files(struct reader *reader, char **paths, int count)
{
	int i;

	if (!count)
		take_file(reader, "-");
	for (i = 0; i < count; i++)
		take_file(reader, paths[i]);
	if (reader->skipped > MOST_SKIPS_NAMED)
		complain("skipped %zu more",
			 reader->skipped - MOST_SKIPS_NAMED);
	if (reader->strays > MOST_STRAYS_NAMED)
		complain("%zu more lines are not part of any %s",
			 reader->strays - MOST_STRAYS_NAMED, reader->noun);
}

enum status reader_status(const struct reader *reader)
{
	if (reader->failed || (reader->skipped && !reader->taken))
		return STATUS_FAILURE;
	return reader->skipped ? STATUS_WARNINGS : STATUS_FINE;
}
