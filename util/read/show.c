/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "show.h"

size_t count_at(const json_t *object, const char *key)
{
	return (size_t) json_integer_value(json_object_get(object, key));
}

json_t *result_new(const char *kind, enum status status, json_t *body)
{
	json_t *result = json_pack("{si ss ss}", "version", REPORT_VERSION,
				   "kind", kind, "status", status_name(status));

	json_object_update(result, must_have(body));
	json_decref(body);
	return result;
}

enum status result_print(json_t *result, bool as_json,
			 void (*show_result)(const json_t *result))
{
	enum status status = STATUS_FAILURE;

	(void) status_parse(text_at(result, "status"), &status);
	if (!as_json)
		show_result(result);
	else if (json_dumpf(result, stdout, REPORT_FORMAT) ||
		 putchar('\n') == EOF)
		status = STATUS_FAILURE;
	json_decref(result);
	return status;
}

RESIL_PRINTF(1, 0) static void showv(const char *format, va_list args)
{
	char *text;

	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	print_text(stdout, must_have(text));
	free(text);
}

void show(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	showv(format, args);
	va_end(args);
}

void show_line(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	showv(format, args);
	va_end(args);
	putchar('\n');
}

void show_level(const char *level)
{
	enum status status = STATUS_FINE;

	(void) status_parse(level, &status);
	printf("%s%s", status ? status_word(status) : level,
	       &INDENT[RESIL_MIN(strlen(level), strlen(INDENT) - 1)]);
}

void show_hosts(const json_t *hosts)
{
	show("%s", text_at(hosts, "hostlist"));
	if (count_at(hosts, "count") > 1)
		show(" (%zu nodes)", count_at(hosts, "count"));
}

void show_field(const json_t *object, const char *key)
{
	if (*text_at(object, key))
		show_line(INDENT "%s: %s", key, text_at(object, key));
}
