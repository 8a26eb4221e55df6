/* SPDX-License-Identifier: BSD-2-Clause */
/* fi_resil settings: each value in force, and where it came from. */
#include <stdlib.h>
#include <string.h>

#include "node.h"

#define NAME_WIDTH  25
#define VALUE_WIDTH 20

void node_setting_text(enum resil_setting setting, struct resil_text *text)
{
	const struct resil_setting_def *def = &resil_setting_defs[setting];

	/* The site file may name another, which is not read. */
	if (setting == RESIL_SET_CONFIG)
		resil_text_add(text, "%s", resil_site_file());
	else
		def->type->show(def,
				(const char *) resil_settings() + def->offset,
				text);
}

static void add_setting(json_t *list, const char *name, const char *value,
			enum resil_origin origin)
{
	static const char *const origins[] = {"default", "site file",
					      "environment"};

	if (json_array_append_new(list, json_pack("{sssoss}", "name", name,
						  "value", json_text(value),
						  "origin", origins[origin])))
		note_cause(RESIL_CHECK_FAILED, "no memory to list %s", name);
}

static json_t *list_settings(void)
{
	static const char *const libfabrics[] = {"FI_PROVIDER",
						 "FI_PROVIDER_PATH"};
	json_t *list = json_array();
	const char *given;
	size_t i;

	for (i = 0; i < RESIL_COUNT(libfabrics); i++) {
		given = getenv(libfabrics[i]);
		add_setting(list, libfabrics[i], given ? given : "",
			    given ? RESIL_FROM_ENVIRONMENT :
				    RESIL_FROM_DEFAULT);
	}
	for (i = 0; i < RESIL_SETTING_COUNT; i++) {
		RESIL_TEXT(value, (size_t) 2 * RESIL_VALUE_SIZE);

		node_setting_text(i, &value);
		add_setting(list,
			    note_name(RESIL_SETTING_PREFIX "%s",
				      resil_setting_defs[i].name)
				    .text,
			    value.buf, resil_settings()->origin[i]);
	}
	return list;
}

static void print_settings(const json_t *list)
{
	const char *name, *value, *origin;
	size_t i;

	for (i = 0; !json_unpack(json_array_get(list, i), "{ssssss}", "name",
				 &name, "value", &value, "origin", &origin);
	     i++) {
		if (!*value)
			value = "(none)";
		printf("%-*s ", NAME_WIDTH, name);
		print_text(stdout, value);
		printf("%*s %s",
		       RESIL_MAX(VALUE_WIDTH - (int) strlen(value), 0), "",
		       origin);
		if (!strcmp(origin, "site file")) {
			putchar(' ');
			print_text(stdout, resil_site_file());
		}
		putchar('\n');
	}
}

static bool print_json(json_t *report, json_t *list)
{
	return !json_object_set_new(report, "kind", json_string("settings")) &&
	       !json_object_del(report, "facts") &&
	       !json_object_del(report, "details") &&
	       !json_object_set(report, "settings", list) &&
	       !json_dumpf(report, stdout, REPORT_FORMAT) &&
	       putchar('\n') != EOF;
}

static int settings(int argc, char **argv)
{
	bool json = argc > 1 && !strcmp(argv[1], "--json"), written;
	json_t *list, *report;

	if (argc > 1 + json)
		return misuse(&settings_command, "there is no option %s",
			      argv[1 + json]);

	(void) check_settings();
	list = list_settings();
	report = notes_report();
	written = report && (!json || print_json(report, list));
	if (written && !json) {
		node_print_findings(stderr, report, STATUS_WARNINGS);
		print_settings(list);
	}
	json_decref(list);
	json_decref(report);
	if (written)
		return notes_status();
	complain("cannot write the settings");
	return STATUS_FAILURE;
}

const struct command settings_command = {
	.name = "settings",
	.arguments = "[--json]",
	.summary = "Show each value in force, and where it came from.",
	.options = "  --json  print one line of JSON\n",
	.run = settings,
};
