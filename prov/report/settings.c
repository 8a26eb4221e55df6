/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdatomic.h>

#include "resil_report.h"

static void report_problem(enum resil_cause cause, const char *text)
{
	resil_report(cause, "%s", text);
}

bool resil_settings_check(void)
{
	static atomic_flag reported = ATOMIC_FLAG_INIT;

	if (!atomic_flag_test_and_set(&reported))
		resil_settings_problems(report_problem);
	return resil_settings_are_valid();
}
