/* SPDX-License-Identifier: BSD-2-Clause */
#include "harness.h"
#include "resil_steering.h"

#define INCLUDE "OMPI_MCA_mtl_ofi_provider_include"
#define EXCLUDE "OMPI_MCA_btl_ofi_provider_exclude"

static const struct {
	const char *variable, *value;
	bool rules_out;
} values[] = {
	{INCLUDE, NULL, false},
	{INCLUDE, "", false},
	{INCLUDE, "verbs", true},
	{INCLUDE, "tcp;ofi_rxm,psm2", true},
	{INCLUDE, "psm2,resil", false},
	{INCLUDE, "RESIL;verbs", false},
	{EXCLUDE, "shm,tcp", false},
	{EXCLUDE, "shm,resil", true},
	{"MPIR_CVAR_OFI_USE_PROVIDER", "verbs", false},
	{"MPIR_CVAR_OFI_USE_PROVIDER", "verbs;ofi_rxm", true},
	{"MPIR_CVAR_OFI_USE_PROVIDER", "resil", false},
	{"I_MPI_OFI_PROVIDER", "verbs", true},
	{"I_MPI_OFI_PROVIDER", "resil;verbs", false},
};

TEST(value_rules_resil_out_or_not, .variants = COUNT(values))
{
	const struct resil_steering *steering = resil_steerings;

	while (strcmp(steering->variable, values[_i].variable) != 0)
		steering++;
	MUST_BE(resil_steers_away(steering, values[_i].value),
		values[_i].rules_out);
}

TEST(hook_is_found_among_others)
{
	MUST(resil_is_hooked("perf;ofi_hook_resil"));
	MUST(!resil_is_hooked("resil"));
	MUST(!resil_is_hooked("ofi_hook_resilient"));
	MUST(!resil_is_hooked(NULL));
}
