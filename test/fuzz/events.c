/* SPDX-License-Identifier: BSD-2-Clause */
/* The input of "fi_resil events". */
#include "command.h"

/* Each event is counted once by its cause, and once by its node. */
static void check_sums(const json_t *result)
{
	size_t by_cause = 0, by_node = 0, i;
	const json_t *item, *count;
	const char *cause;

	json_array_foreach(json_object_get(result, "causes"), i, item) {
		assert(count_hosts(item, "nodes") <= count_at(item, "count"));
		by_cause += count_at(item, "count");
	}
	json_array_foreach(json_object_get(result, "by_node"), i, item) {
		json_object_foreach(json_object_get(item, "counts"), cause,
				    count)
			by_node += count_hosts(item, "nodes") *
				   (size_t) json_integer_value(count);
	}
	assert(by_cause == count_at(result, "events") && by_node == by_cause);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const json_t *suspect;
	json_t *result;
	size_t i;

	if (names_many_hosts(span_of(data, size)))
		return 0;
	result = result_of(&events_command, span_of(data, size));
	check_sums(result);
	json_array_foreach(json_object_get(result, "blamed"), i, suspect) {
		assert(count_hosts(suspect, "by"));
		assert(count_at(suspect, "processes") <=
		       count_at(result, "events"));
	}
	json_decref(result);
	return 0;
}
