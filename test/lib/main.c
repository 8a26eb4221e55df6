/* SPDX-License-Identifier: BSD-2-Clause */
#include "harness.h"

static void (*files[64])(Suite *suite);
static int file_count;

void register_cases(void (*add)(Suite *suite))
{
	files[file_count++] = add;
}

/* Prints TAP on standard output. */
int main(void)
{
	Suite *suite = suite_create("resil");
	SRunner *runner = srunner_create(suite);
	int i, failed;

	for (i = 0; i < file_count; i++)
		files[i](suite);
	setenv("FI_RESIL_CONFIG", "", 1);
	srunner_set_tap(runner, "-");
	srunner_run_all(runner, CK_SILENT);

	failed = srunner_ntests_failed(runner) || !srunner_ntests_run(runner);
	srunner_free(runner);
	return failed;
}
