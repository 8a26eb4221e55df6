/* SPDX-License-Identifier: BSD-2-Clause */
#include "harness.h"
#include "resil_choice.h"

static const struct {
	const char *filter;
	const char *hint;
	const char *chosen;
} choices[] = {
	{NULL, NULL, ""},
	{NULL, "verbs", ""},
	{"verbs", "resil", ""},
	{"^resil", NULL, ""},
	{"resilient", NULL, ""},
	{"resil;verbs", NULL, "verbs,"},
	{"RESIL;Verbs", NULL, "verbs,"},
	{"resil;verbs;ofi_rxm", NULL, "verbs,"},
	{"resil;tcp,shm,resil;verbs,resil;tcp", NULL, "tcp,verbs,"},
	{"resil", NULL, "gni,verbs,"},
	{"resil;tcp,resil", NULL, "tcp,gni,verbs,"},
	{NULL, "resil", "gni,verbs,"},
	{"^shm", "resil", "gni,verbs,"},
	{NULL, "resil;tcp;ofi_rxm;ofi_resil", "tcp,"},
	{"resil;verbs,resil;tcp", "resil;tcp;ofi_resil", "tcp,"},
	{"resil;verbs", "resil;tcp;ofi_resil", ""},
	{"resil;verbs", "verbs", "verbs,"},
	{"resil;verbs", "efa", ""},
	{"resil;verbs", "ofi_rxd", ""},
	{"resil;resil", NULL, "gni,verbs,"},
	{"resil;a name", NULL, ""},
};

TEST(names_choose_backends)
{
	static const struct resil_backend_list defaults = {2, {"gni", "verbs"}};
	struct resil_backend_list list;
	size_t i;
	int row;

	for (row = 0; row < COUNT(choices); row++) {
		RESIL_TEXT(text, 200);

		resil_choose_backends(choices[row].filter, choices[row].hint,
				      &defaults, &list);
		for (i = 0; i < list.count; i++)
			resil_text_add(&text, "%s,", list.names[i]);
		ck_assert_msg(!strcmp(text.buf, choices[row].chosen),
			      "row %d chose \"%s\"", row, text.buf);
	}
}
