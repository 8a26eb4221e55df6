/* SPDX-License-Identifier: BSD-2-Clause */
/* fi_resil explain: what a cause, an error number or a job's log means. */
#include <ctype.h>
#include <stdlib.h>
#include <unistd.h>

#include "log.h"
#include "show.h"

static void show_evidence(const json_t *list)
{
	const json_t *evidence;
	size_t i;

	json_array_foreach(list, i, evidence) {
		show_line(INDENT "%s:%zu: %s", text_at(evidence, "file"),
			  count_at(evidence, "line"),
			  text_at(evidence, "text"));
		if (*text_at(evidence, "note"))
			show_line(INDENT "  %s", text_at(evidence, "note"));
	}
}

static void show_cause(const json_t *cause, const char *heading)
{
	const json_t *evidence = json_object_get(cause, "evidence");
	const json_t *against = json_object_get(cause, "against");
	size_t more = count_at(cause, "lines") - json_array_size(evidence);

	show_level(heading);
	show_line("[%s] %s", text_at(cause, "cause"),
		  *text_at(cause, "meaning") ?
			  text_at(cause, "meaning") :
			  "This fi_resil does not know that cause.");
	show_evidence(evidence);
	if (more)
		show_line(INDENT "and %zu more line%s", more, plural(more));
	if (against) {
		show_line(INDENT "but:");
		show_evidence(against);
	}
	show_field(cause, "confirm");
	show_field(cause, "fix");
}

static void show_causes(const json_t *result)
{
	const json_t *cause;
	size_t i;

	json_array_foreach(json_object_get(result, "causes"), i, cause)
		show_cause(cause, text_at(cause, "level"));
}

static void show_errno(const json_t *result)
{
	const json_t *cause;
	size_t i;

	show("%s (%zu)", text_at(result, "name"), count_at(result, "errno"));
	if (*text_at(result, "text"))
		show(": %s", text_at(result, "text"));
	putchar('\n');
	show_line("%s", *text_at(result, "meaning") ?
				text_at(result, "meaning") :
				"It points at no cause that resil knows.");
	json_array_foreach(json_object_get(result, "causes"), i, cause)
		show_cause(cause, "possible");
}

static void show_log(const json_t *result)
{
	const json_t *aftermath = json_object_get(result, "aftermath");
	const json_t *causes = json_object_get(result, "causes"), *cause;
	size_t i;

	json_array_foreach(causes, i, cause)
		show_cause(cause, text_at(cause, "certainty"));
	if (json_array_size(aftermath)) {
		show_level("also");
		show_line("These may only follow from a failure:");
		show_evidence(aftermath);
	}
	if (!json_array_size(causes))
		show_line("No known message names a cause. Try \"fi_resil "
			  "doctor\" on the job's nodes, or run the job again "
			  "through resil with FI_LOG_LEVEL=warn.");
}

/* From "first" up to, and without, "end". */
static int explain_causes(int first, int end, bool as_json)
{
	json_t *causes = json_array();

	for (; first < end; first++)
		json_array_append_new(
			causes, cause_json((enum resil_cause) first, false));
	return result_print(result_new("explain", STATUS_FINE,
				       json_pack("{so}", "causes", causes)),
			    as_json, show_causes);
}

static int conclude(struct log *log, enum status status, bool as_json)
{
	json_t *body = leads_conclude(&log->leads, &status);

	leads_free(&log->leads);
	return result_print(result_new("explain", status, body), as_json,
			    show_log);
}

static int explain_files(char **paths, int count, bool as_json)
{
	struct log log = {0};
	bool is_read = count || log_take_file(&log, "-");
	int i;

	for (i = 0; i < count; i++)
		is_read &= log_take_file(&log, paths[i]);
	if (is_read && count < 2 && !log.lines.number)
		complain("the log is empty; a job's messages go to standard "
			 "error, so add 2>&1");
	return conclude(&log, is_read ? STATUS_FINE : STATUS_FAILURE, as_json);
}

static int unknown(struct resil_span words)
{
	size_t least = words.len / 2, distance, i;
	const char *nearest = NULL;

	for (i = 0; i < RESIL_CAUSE_COUNT && words.len < 40; i++) {
		distance = resil_span_distance(words, resil_causes[i].id);
		if (words.len > 3 &&
		    memmem(resil_causes[i].id, strlen(resil_causes[i].id),
			   words.ptr, words.len))
			distance = 1;
		if (distance < least) {
			least = distance;
			nearest = resil_causes[i].id;
		}
	}
	return misuse(
		&explain_command,
		"\"%.*s\" is no cause, error, file or known message; %s%s",
		RESIL_SPAN_ARG(words),
		nearest ? "the nearest cause is " : "--list shows the causes",
		nearest ? nearest : "");
}

static bool is_file(const char *path)
{
	return !strcmp(path, "-") || !access(path, F_OK);
}

/* "words" is all the arguments in one, since a message may come unquoted. */
static int explain_words(struct resil_span words, char **argv, int argc,
			 bool as_json)
{
	enum resil_cause cause = cause_find(words);
	struct log log = {0};
	json_t *error;

	if (cause != NO_CAUSE)
		return explain_causes((int) cause, (int) cause + 1, as_json);
	error = errno_json(words);
	if (error)
		return result_print(result_new("explain", STATUS_FINE, error),
				    as_json, show_errno);
	if (is_file(argv[0]))
		return explain_files(argv, argc, as_json);

	log_take_bytes(&log, "argument", words);
	if (table_count(&log.leads.by_key))
		return conclude(&log, STATUS_FINE, as_json);
	leads_free(&log.leads);
	return unknown(words);
}

/* Not getopt, which would take -61 and -FI_ENODATA for options. */
static int explain(int argc, char **argv)
{
	bool as_json = false, lists = false;
	struct buffer words = {0};
	int count = 0, status, i;

	for (i = 1; i < argc; i++) {
		if (!strcmp(argv[i], "--json"))
			as_json = true;
		else if (!strcmp(argv[i], "--list"))
			lists = true;
		else if (!strncmp(argv[i], "--", 2) &&
			 isalpha((unsigned char) argv[i][2]))
			return misuse(&explain_command, "there is no option %s",
				      argv[i]);
		else if (strcmp(argv[i], "--") != 0)
			argv[count++] = argv[i];
	}
	json_must_have_memory();
	if (lists && count)
		return misuse(&explain_command, "--list takes no argument");
	if (lists)
		return explain_causes(0, RESIL_CAUSE_COUNT, as_json);
	if (!count && isatty(STDIN_FILENO))
		return misuse(&explain_command,
			      "name a cause or an error, or pipe a log in");
	if (!count)
		return explain_files(argv, 0, as_json);

	for (i = 0; i < count; i++)
		buffer_printf(&words, "%s ", argv[i]);
	status = explain_words(resil_span_unquote(resil_span_of(words.bytes)),
			       argv, count, as_json);
	free(words.bytes);
	return status;
}

const struct command explain_command = {
	.name = "explain",
	.arguments = "[--json] [--list | CAUSE | ERRNO | MESSAGE | FILE...]",
	.summary = "Say what a cause, an error number or a job's log means.",
	.options = "  --list  explain every cause\n"
		   "  --json  print one line of JSON\n"
		   "\n"
		   "  fi_resil explain memlock-low\n"
		   "  fi_resil explain -61\n"
		   "  fi_resil explain <slurm-88.out\n",
	.run = explain,
};
