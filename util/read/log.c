/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "log.h"
#include "messages.h"
#include "paste.h"

#define LONGEST_ID 64
/* From "resil:" to the end of the id. */
#define LONGEST_HEAD (LONGEST_ID + 20)

/* An error about a peer that is gone follows from that peer's own. */
static enum weight weight_of_error(struct resil_span id)
{
	return resil_span_is(id, "connect-refused") ||
			       resil_span_is(id, "exit-on-loss") ||
			       resil_span_is(id, "peer-lost") ?
		       LIKELY :
		       CERTAIN;
}

/* As the provider prints them, and as they stand in events and reports. */
static const struct {
	const char *before_id;
	enum resil_level level;
} own_forms[] = {
	{"resil: error [", RESIL_ERROR},
	{"resil: warning [", RESIL_WARN},
	{"resil: info [", RESIL_INFO},
	{"\"level\":\"error\",\"cause\":\"", RESIL_ERROR},
	{"\"level\":\"warn\",\"cause\":\"", RESIL_WARN},
	{"\"level\":\"warning\",\"cause\":\"", RESIL_WARN},
	{"\"level\":\"info\",\"cause\":\"", RESIL_INFO},
};

/* Skips the form, with any blanks in the text for each of its own, or none. */
static const char *skip_form(const char *text, const char *form)
{
	for (; *form; form++) {
		text += strspn(text, " \t");
		if (*form != ' ' && *text++ != *form)
			return NULL;
	}
	return text;
}

static bool find_id(const char *text, size_t form, struct resil_span *id)
{
	const char *mark =
		*own_forms[form].before_id == '"' ? "\"level\"" : "resil:";

	for (; (text = strstr(text, mark)); text++) {
		id->ptr = skip_form(text, own_forms[form].before_id);
		if (!id->ptr)
			continue;
		id->len = strspn(id->ptr,
				 "abcdefghijklmnopqrstuvwxyz0123456789-");
		if (id->len && id->len <= LONGEST_ID &&
		    (id->ptr[id->len] == ']' || id->ptr[id->len] == '"'))
			return true;
	}
	return false;
}

/* The place's text must be terminated. */
static bool take_own(struct log *log, const struct place *place)
{
	enum resil_level level;
	struct resil_span id;
	bool is_own = false;
	size_t i;

	for (i = 0; i < RESIL_COUNT(own_forms); i++) {
		if (!find_id(place->text.ptr, i, &id))
			continue;
		is_own = true;
		level = own_forms[i].level;
		messages_flush(log->messages);
		if (level != RESIL_INFO)
			log->awaits_fix = leads_add_own(
				&log->leads, id,
				level == RESIL_ERROR ? weight_of_error(id) :
						       POSSIBLE,
				place);
	}
	return is_own;
}

static bool take_rest_of_own(struct log *log, struct place place)
{
	struct last_label label = {0};

	if (!log->begun.len)
		return false;
	(void) paste_skip_prefix(&place.text, &label);
	buffer_add(&log->begun, place.text);
	place.text = resil_span_of(log->begun.bytes);
	log->begun.len = 0;
	if (place.line > 1)
		place.line--;
	return take_own(log, &place);
}

/* resil writes both lines at once, so only the very next line can be it. */
static bool take_fix(struct log *log, const char *mark)
{
	const char *fix = mark ? skip_form(mark, "resil: fix:") : NULL;

	if (fix && log->awaits_fix)
		lead_set_fix(log->awaits_fix, resil_span_of(fix));
	log->awaits_fix = NULL;
	return fix;
}

static void take_part(struct log *log, const char *text)
{
	struct place place = {log->lines.name, log->lines.number,
			      resil_span_of(text)};
	const char *mark = strstr(text, "resil:");

	if (take_fix(log, mark) || take_rest_of_own(log, place))
		return;
	if ((mark || strstr(text, "\"level\"")) && take_own(log, &place))
		return;
	if (mark && strlen(mark) < LONGEST_HEAD)
		buffer_add(&log->begun, resil_span_trim(resil_span_of(mark)));
	messages_take(log->messages, &place);
}

static void take_line(void *context, struct resil_span line)
{
	struct log *log = context;
	char *rest, *part;

	paste_decode(&log->decoded, line);
	rest = log->decoded.bytes;
	while ((part = strsep(&rest, "\n")))
		take_part(log, part);
}

static void begin(struct log *log, const char *name)
{
	log->messages = messages_open(&log->leads);
	log->lines = (struct lines){name, take_line, log};
}

static void end(struct log *log)
{
	messages_close(log->messages);
	free(log->decoded.bytes);
	free(log->begun.bytes);
	log->messages = NULL;
	log->decoded = log->begun = (struct buffer){0};
	log->awaits_fix = NULL;
}

void log_take_bytes(struct log *log, const char *name, struct resil_span bytes)
{
	begin(log, name);
	lines_feed(&log->lines, bytes);
	lines_end(&log->lines);
	end(log);
}

bool log_take_file(struct log *log, const char *path)
{
	bool is_read;

	begin(log, path);
	is_read = lines_read(&log->lines);
	end(log);
	return is_read;
}
