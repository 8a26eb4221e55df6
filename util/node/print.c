/* SPDX-License-Identifier: BSD-2-Clause */
/* The report, for people. */
#include <stdlib.h>
#include <string.h>

#include "node.h"

#define NAME_WIDTH 28

static void print_between(FILE *to, const char *before, const char *text,
			  const char *after)
{
	(void) fputs(before, to);
	print_text(to, text);
	(void) fputs(after, to);
}

void node_print_findings(FILE *to, const json_t *report, enum status least)
{
	const json_t *list = json_object_get(report, "findings"), *finding;
	enum status status;
	const char *level;
	size_t i;

	for (i = 0; (finding = json_array_get(list, i)); i++) {
		level = text_at(finding, "level");
		if (!status_parse(level, &status) || status < least)
			continue;
		if (to == stdout)
			(void) fputs(status_word(status), to);
		else
			print_between(to, "fi_resil: ", level, "");
		print_between(to, " [", text_at(finding, "cause"), "] ");
		print_between(to, "", text_at(report, "host"), ": ");
		print_between(to, "", text_at(finding, "text"), "\n");
		print_between(to,
			      to == stdout ? "  fix: " : "fi_resil:   fix: ",
			      text_at(finding, "fix"), "\n");
	}
}

static int by_name(const void *a, const void *b)
{
	return strverscmp(*(const char *const *) a, *(const char *const *) b);
}

/* Facts and details in one table, so that all about a port stands together. */
static void print_table(json_t *table)
{
	const char **names =
		calloc(json_object_size(table) + 1, sizeof(*names));
	size_t count = 0, i;
	void *at;

	if (!names)
		return;
	for (at = json_object_iter(table); at;
	     at = json_object_iter_next(table, at))
		names[count++] = json_object_iter_key(at);
	qsort(names, count, sizeof(*names), by_name);

	for (i = 0; i < count; i++) {
		if (!strncmp(names[i], "job.", 4))
			continue;
		print_between(stdout, "  ", names[i], " ");
		printf("%*s", RESIL_MAX(NAME_WIDTH - (int) strlen(names[i]), 0),
		       "");
		print_between(stdout, "", text_at(table, names[i]), "\n");
	}
	free(names);
}

static void print_job(const json_t *table)
{
	const char *provider = text_at(table, "job.provider");

	if (*text_at(table, "job.note"))
		print_between(stdout, "", text_at(table, "job.note"), "\n");
	if (!strcmp(provider, "none")) {
		puts("A job that names resil would not run.");
		return;
	}
	print_between(stdout, "A job would use ", provider, "");
	if (*text_at(table, "job.ports"))
		print_between(stdout, " on ", text_at(table, "job.ports"), "");
	puts(".");
}

void node_print_report(const json_t *report)
{
	json_t *table = json_copy(json_object_get(report, "facts"));
	enum status status = STATUS_FAILURE;

	node_print_findings(stdout, report, STATUS_WARNINGS);
	if (json_array_size(json_object_get(report, "findings")))
		putchar('\n');

	(void) json_object_update(table, json_object_get(report, "details"));
	print_between(stdout, "", text_at(report, "host"), ": ");
	(void) status_parse(text_at(report, "status"), &status);
	puts(status_word(status));
	print_table(table);
	putchar('\n');
	print_job(table);
	json_decref(table);
}
