/* SPDX-License-Identifier: BSD-2-Clause */
/* Holds the running libfabric to the private flags that resil relies on. */
#include "node.h"
#include "resil_abi.h"

static int entries(uint64_t flags, const char *name)
{
	struct fi_info *list = NULL, *info;
	int count = 0;

	(void) fi_getinfo(TEST_API, NULL, NULL, flags, NULL, &list);
	for (info = list; info; info = info->next)
		count += !strcmp(info->fabric_attr->prov_name, name);
	fi_freeinfo(list);
	return count;
}

START_TEST(hidden_flag_shows_a_filtered_provider)
{
	setenv("FI_PROVIDER", "udp", 1);
	MUST(!entries(RESIL_CORE_PROV_ONLY, "tcp"));
	MUST(entries(RESIL_CORE_PROV_ONLY | RESIL_GETINFO_HIDDEN, "tcp"));
}
END_TEST

START_TEST(core_flag_leaves_out_utility_providers)
{
	setenv("FI_PROVIDER", "tcp", 1);
	MUST(entries(0, "tcp;ofi_rxm"));
	MUST(!entries(RESIL_CORE_PROV_ONLY, "tcp;ofi_rxm"));
}
END_TEST

START_TEST(internal_flag_skips_the_filter_on_results)
{
	setenv("FI_PROVIDER", "tcp;ofi_rxm", 1);
	MUST(!entries(0, "tcp"));
	MUST(entries(RESIL_GETINFO_INTERNAL, "tcp"));
}
END_TEST

START_TEST(front_declines_the_search_for_collectives)
{
	use_resil();
	MUST(entries(0, format("resil;%s;ofi_resil", backend())));
	MUST(!entries(RESIL_OFFLOAD_PROV_ONLY,
		      format("resil;%s;ofi_resil", backend())));
}
END_TEST

TEST_CASES(suite)
{
	TCase *tcase = add_case(suite, "abi");

	tcase_add_test(tcase, hidden_flag_shows_a_filtered_provider);
	tcase_add_test(tcase, core_flag_leaves_out_utility_providers);
	tcase_add_test(tcase, internal_flag_skips_the_filter_on_results);
	tcase_add_test(tcase, front_declines_the_search_for_collectives);
}
