/* SPDX-License-Identifier: BSD-2-Clause */
/* The input of "fi_resil explain": a log, a cause or an error number. */
#include "../../util/read/clues.h"
#include "command.h"

/* An error that is found is found again by its number. */
static void check_word(struct resil_span word)
{
	enum resil_cause cause = cause_find(word);
	json_t *error = errno_json(word), *again;
	RESIL_TEXT(number, 32);

	if (cause != NO_CAUSE)
		assert(cause_find(resil_span_of(resil_causes[cause].id)) ==
		       cause);
	if (!error)
		return;
	resil_text_add(&number, "-%zu", count_at(error, "errno"));
	again = errno_json(resil_span_of(number.buf));
	assert(json_equal(error, again));
	json_decref(again);
	json_decref(error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	json_t *result = result_of(&explain_command, span_of(data, size));
	const json_t *cause, *evidence;
	size_t i;

	json_array_foreach(json_object_get(result, "causes"), i, cause) {
		evidence = json_object_get(cause, "evidence");
		assert(json_array_size(evidence) &&
		       json_array_size(evidence) <= count_at(cause, "lines"));
		assert(*text_at(json_array_get(evidence, 0), "text"));
		assert(strcmp(text_at(result, "status"), "ok") != 0);
	}
	json_decref(result);
	check_word(span_of(data, size));
	return 0;
}
