/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <unistd.h>

#include "parts.h"
#include "show.h"

#define MOST_PARTS 64

static bool is_too_long(const json_t *part)
{
	return json_dumpb(part, NULL, 0, REPORT_FORMAT) > LONGEST_PART;
}

static json_t *add_part(json_t *parts, const json_t *report)
{
	json_t *part = must_have(json_pack(
		"{si ss ss ss si si s[] s{} s{}}", "version", REPORT_VERSION,
		"kind", "doctor", "host", text_at(report, "host"), "status",
		text_at(report, "status"), "part",
		(int) json_array_size(parts) + 1, "parts", MOST_PARTS,
		"findings", "facts", "details"));

	json_array_append_new(parts, part);
	return part;
}

/* Without a key, the member is a list. */
static void put(json_t *part, const char *member, const char *key, json_t *item)
{
	if (key)
		json_object_set(json_object_get(part, member), key, item);
	else
		json_array_append(json_object_get(part, member), item);
}

static void place(json_t *parts, const json_t *report, const char *member,
		  const char *key, json_t *item)
{
	json_t *last = json_array_get(parts, json_array_size(parts) - 1);
	json_t *trial = must_have(json_deep_copy(last));

	put(trial, member, key, item);
	if (is_too_long(trial) && json_array_size(parts) < MOST_PARTS)
		last = add_part(parts, report);
	put(last, member, key, item);
	json_decref(trial);
}

static json_t *split(json_t *report)
{
	json_t *parts = json_array(), *item;
	const char *key;
	size_t i;

	(void) add_part(parts, report);
	json_array_foreach(json_object_get(report, "findings"), i, item)
		place(parts, report, "findings", NULL, item);
	json_object_foreach(json_object_get(report, "facts"), key, item)
		place(parts, report, "facts", key, item);
	json_object_foreach(json_object_get(report, "details"), key, item)
		place(parts, report, "details", key, item);
	json_array_foreach(parts, i, item)
		json_integer_set(json_object_get(item, "parts"),
				 (json_int_t) json_array_size(parts));
	return parts;
}

bool print_json_line(const json_t *json)
{
	char *line = must_have(json_dumps(json, REPORT_FORMAT));
	size_t len = strlen(line);
	int ret;

	line[len] = '\n';
	ret = resil_write_quietly(STDOUT_FILENO, line, len + 1);
	free(line);
	return !ret;
}

bool srun_would_mix(void)
{
	const char *tasks = getenv("SLURM_STEP_NUM_TASKS");

	return tasks && strcmp(tasks, "1") != 0 && !getenv("SLURM_LABELIO");
}

bool report_print(json_t *report)
{
	bool is_printed = true;
	json_t *parts, *part;
	size_t i;

	if (!srun_would_mix() || !is_too_long(report))
		return print_json_line(report);

	json_must_have_memory();
	parts = split(report);
	json_array_foreach(parts, i, part)
		is_printed &= print_json_line(part);
	json_decref(parts);
	return is_printed;
}

const char *assembly_add(struct assembly *assembly, json_t *part,
			 json_t **whole)
{
	size_t number = count_at(part, "part"), parts = count_at(part, "parts");
	uint64_t bit;

	if (!number || number > parts || parts > MOST_PARTS)
		return "its \"part\" is not one of up to 64 \"parts\"";
	if (!assembly->report || assembly->parts != parts) {
		json_decref(assembly->report);
		assembly->report = json_pack("{s[] s{}}", "findings", "facts");
		assembly->parts = parts;
		assembly->seen = 0;
	}

	/* Several tasks on a node repeat each part. */
	bit = UINT64_C(1) << (number - 1);
	if (assembly->seen & bit)
		return NULL;
	assembly->seen |= bit;
	json_object_set(assembly->report, "status",
			json_object_get(part, "status"));
	json_object_update(json_object_get(assembly->report, "facts"),
			   json_object_get(part, "facts"));
	if (json_object_get(part, "findings"))
		json_array_extend(json_object_get(assembly->report, "findings"),
				  json_object_get(part, "findings"));
	if (assembly->seen == UINT64_MAX >> (MOST_PARTS - parts)) {
		*whole = assembly->report;
		assembly->report = NULL;
	}
	return NULL;
}
