/* SPDX-License-Identifier: BSD-2-Clause */
/* The input of "fi_resil why". */
#include "command.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const json_t *finding;
	size_t waiting = 0, i;
	json_t *result;
	char *drawing;

	if (names_many_hosts(span_of(data, size)))
		return 0;
	result = result_of(&why_command, span_of(data, size));
	/* No rank is counted twice. */
	json_array_foreach(json_object_get(result, "findings"), i, finding)
		waiting += count_at(finding, "waiting");
	assert(waiting <= count_at(result, "reported") &&
	       *text_at(result, "verdict"));
	json_decref(result);
	(void) run_on(&why_command, "--dot", span_of(data, size), &drawing);
	free(drawing);
	return 0;
}
