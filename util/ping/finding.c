/* SPDX-License-Identifier: BSD-2-Clause */
/* Findings as they travel between the processes. */
#include <string.h>

#include "agent.h"

static json_t *cut(const char *string, size_t size)
{
	RESIL_TEXT(text, RESIL_MESSAGE_SIZE + 1);

	resil_text_add(&text, "%.*s", (int) size, string);
	return json_text(text.buf);
}

static json_t *pack(const char *cause, const char *text, const char *fix)
{
	return json_pack("{sososo}", "cause", cut(cause, 64), "text",
			 cut(text, RESIL_MESSAGE_SIZE), "fix",
			 cut(fix ? fix : "", 512));
}

json_t *finding_new(enum resil_cause cause, const char *format, ...)
{
	RESIL_TEXT(text, RESIL_MESSAGE_SIZE);
	va_list args;

	va_start(args, format);
	resil_text_addv(&text, format, args);
	va_end(args);
	return pack(resil_causes[cause].id, text.buf, resil_causes[cause].fix);
}

json_t *finding_of_resil(const struct resil_finding *finding)
{
	const struct resil_cause_def *def = &resil_causes[finding->cause];

	return pack(def->id, finding->text.buf,
		    finding->fix.len ? finding->fix.buf : def->fix);
}

json_t *finding_with_fix(json_t *finding, const char *fix)
{
	if (!json_object_set_new(finding, "fix", json_text(fix)))
		return finding;
	json_decref(finding);
	return NULL;
}

json_t *finding_copy(const json_t *foreign)
{
	if (!*text_at(foreign, "cause"))
		return NULL;
	return pack(text_at(foreign, "cause"), text_at(foreign, "text"),
		    text_at(foreign, "fix"));
}

bool finding_is(const json_t *finding, enum resil_cause cause)
{
	return !strcmp(text_at(finding, "cause"), resil_causes[cause].id);
}
