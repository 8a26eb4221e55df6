/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Copies a man page from input to output, filling in the tables that it names.
 */
#include <stdio.h>
#include <string.h>

#include "resil_settings.h"

static void print_roff(const char *text)
{
	(void) fputs("\\&", stdout);
	for (; *text; text++) {
		if (*text == '\\' || *text == '-')
			(void) putchar('\\');
		(void) putchar(*text);
	}
}

static void print_settings(void)
{
	const struct resil_setting_def *def = resil_setting_defs;

	for (; def < resil_setting_defs + RESIL_SETTING_COUNT; def++) {
		RESIL_TEXT(text, 2048);

		resil_text_add(&text, "%s Allowed: ", def->help);
		resil_setting_allowed(def, &text);
		resil_text_add(&text, ". Default: %s.",
			       *def->initial ? def->initial : "unset");
		printf(".TP\n.B %s%s\n", RESIL_SETTING_PREFIX, def->name);
		print_roff(text.buf);
		(void) putchar('\n');
	}
}

static void print_causes(void)
{
	const struct resil_cause_def *def = resil_causes;

	for (; def < resil_causes + RESIL_CAUSE_COUNT; def++) {
		printf(".TP\n\\fB");
		print_roff(def->id);
		printf("\\fR (%s)\n", resil_level_names[def->level]);
		print_roff(def->meaning);
		if (def->fix) {
			printf("\nFix: ");
			print_roff(def->fix);
			(void) putchar('.');
		}
		(void) putchar('\n');
	}
}

int main(void)
{
	char line[1024];

	while (fgets(line, sizeof(line), stdin)) {
		if (!strcmp(line, "@SETTINGS@\n"))
			print_settings();
		else if (!strcmp(line, "@CAUSES@\n"))
			print_causes();
		else
			(void) fputs(line, stdout);
	}
	return ferror(stdin) || fflush(stdout);
}
