/* SPDX-License-Identifier: BSD-2-Clause */
/* The notes of the checks, and the report that they add up to. */
#include <stdlib.h>
#include <string.h>

#include "node.h"

static int diverted_to = -1;
static json_t *errors, *warnings, *facts, *details;
/* Then the report must not say that all is well. */
static bool incomplete;

void notes_divert(int fd)
{
	diverted_to = fd;
}

static void prepare(void)
{
	if (errors)
		return;
	errors = json_array();
	warnings = json_array();
	facts = json_object();
	details = json_object();
}

static bool is_listed(const json_t *list, const json_t *note)
{
	const json_t *known;
	size_t i;

	for (i = 0; (known = json_array_get(list, i)); i++) {
		if (!strcmp(text_at(known, "cause"), text_at(note, "cause")) &&
		    !strcmp(text_at(known, "text"), text_at(note, "text")))
			return true;
	}
	return false;
}

static void merge_finding(const json_t *note, enum status worst)
{
	bool error = worst == STATUS_FAILURE &&
		     !strcmp(text_at(note, "level"), "error");

	if (is_listed(errors, note) || (!error && is_listed(warnings, note)))
		return;
	if (json_array_append_new(error ? errors : warnings,
				  json_pack("{ssssssss}", "level",
					    error ? "error" : "warning",
					    "cause", text_at(note, "cause"),
					    "text", text_at(note, "text"),
					    "fix", text_at(note, "fix"))))
		incomplete = true;
}

void notes_merge(json_t *note, enum status worst)
{
	const json_t *list = json_object_get(note, "findings");
	json_t *more;
	size_t i;

	prepare();
	if (*text_at(note, "cause"))
		merge_finding(note, worst);
	for (i = 0; i < json_array_size(list); i++)
		merge_finding(json_array_get(list, i), worst);

	more = json_object_get(note, "facts");
	if (more && json_object_update(facts, more))
		incomplete = true;
	more = json_object_get(note, "details");
	if (more && json_object_update(details, more))
		incomplete = true;
}

static void send_to_parent(const json_t *note)
{
	char *line = note ? json_dumps(note, JSON_COMPACT) : NULL;
	size_t len;

	if (!line)
		_Exit(EXIT_FAILURE);
	len = strlen(line);
	line[len] = '\n';
	if (resil_write_quietly(diverted_to, line, len + 1))
		_Exit(EXIT_FAILURE);
	free(line);
}

static void take(json_t *note)
{
	if (diverted_to >= 0)
		send_to_parent(note);
	else if (note)
		notes_merge(note, STATUS_FAILURE);
	else
		incomplete = true;
	json_decref(note);
}

void note_finding(const struct resil_finding *finding, enum status worst)
{
	const struct resil_cause_def *def = &resil_causes[finding->cause];
	bool error = def->level == RESIL_ERROR && worst == STATUS_FAILURE;

	take(json_pack(
		"{sssssoso}", "level", error ? "error" : "warning", "cause",
		def->id, "text", json_text(finding->text.buf), "fix",
		json_text(finding->fix.len ? finding->fix.buf : def->fix)));
}

void note_cause(enum resil_cause cause, const char *format, ...)
{
	va_list args;
	RESIL_FINDING(finding);

	finding.cause = cause;
	va_start(args, format);
	resil_text_addv(&finding.text, format, args);
	va_end(args);
	note_finding(&finding, STATUS_FAILURE);
}

RESIL_PRINTF(3, 0)
static void note_value(const char *section, const char *name,
		       const char *format, va_list args)
{
	RESIL_TEXT(key, 4 * sizeof(struct note_name));
	RESIL_TEXT(value, (size_t) 2 * RESIL_VALUE_SIZE);

	resil_text_printable(&key, name);
	resil_text_addv(&value, format, args);
	if (value.len)
		take(json_pack("{s{so}}", section, key.buf,
			       json_text(value.buf)));
}

void note_fact(const char *name, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	note_value("facts", name, format, args);
	va_end(args);
}

void note_detail(const char *name, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	note_value("details", name, format, args);
	va_end(args);
}

void note_step(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	note_value("progress", "step", format, args);
	va_end(args);
}

struct note_name note_name(const char *format, ...)
{
	struct note_name name;
	struct resil_text text = resil_text_on(name.text, sizeof(name.text));
	va_list args;

	va_start(args, format);
	resil_text_addv(&text, format, args);
	va_end(args);
	return name;
}

const char *notes_fact(const char *name)
{
	return text_at(facts, name);
}

bool notes_have_fact(const char *name, const char *value)
{
	return !strcmp(notes_fact(name), value);
}

enum status notes_status(void)
{
	if (json_array_size(errors) || incomplete)
		return STATUS_FAILURE;
	return json_array_size(warnings) ? STATUS_WARNINGS : STATUS_FINE;
}

json_t *notes_report(void)
{
	const char *name = launcher_node_name();
	struct resil_job job;
	json_t *findings;

	prepare();
	resil_job_identify(&job);
	findings = json_copy(errors);
	if (incomplete || json_array_extend(findings, warnings)) {
		json_decref(findings);
		return NULL;
	}
	return json_pack("{sisssosssosOsO}", "version", REPORT_VERSION, "kind",
			 "doctor", "host", json_text(*name ? name : job.host),
			 "status", status_name(notes_status()), "findings",
			 findings, "facts", facts, "details", details);
}
