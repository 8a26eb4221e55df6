/* SPDX-License-Identifier: BSD-2-Clause */
/* The input of "fi_resil compare". */
#include "command.h"

static void check_sets(const json_t *list, size_t most)
{
	const json_t *item;
	size_t i, count;

	assert(json_is_array(list));
	json_array_foreach(list, i, item) {
		count = count_hosts(item, "nodes");
		assert(count && count <= most);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	size_t reported, odd;
	json_t *result;

	if (names_many_hosts(span_of(data, size)))
		return 0;
	result = result_of(&compare_command, span_of(data, size));
	reported = count_at(result, "reported");
	odd = count_hosts(result, "odd");

	assert(odd <= reported && count_hosts(result, "changed") <= reported);
	check_sets(json_object_get(result, "findings"), reported);
	check_sets(json_object_get(result, "differences"), odd);
	/* What could not be read must not pass for a healthy cluster. */
	if (!reported || odd || count_at(result, "skipped"))
		assert(strcmp(text_at(result, "status"), "ok") != 0);
	json_decref(result);
	return 0;
}
