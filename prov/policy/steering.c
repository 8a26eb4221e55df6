/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>

#include "resil_steering.h"

#define OMPI(name, kind)                                       \
	{                                                      \
		RESIL_OMPI_PREFIX name, "ompi_mpi_comm_world", \
			RESIL_STEERS_##kind                    \
	}

/* Open MPI's are synonyms of one list each. */
const struct resil_steering resil_steerings[] = {
	OMPI("opal_common_ofi_provider_include", TO),
	OMPI("mtl_ofi_provider_include", TO),
	OMPI("btl_ofi_provider_include", TO),
	OMPI("opal_common_ofi_provider_exclude", FROM),
	OMPI("mtl_ofi_provider_exclude", FROM),
	OMPI("btl_ofi_provider_exclude", FROM),
	{"MPIR_CVAR_OFI_USE_PROVIDER", "MPIR_Dup_fn", RESIL_STEERS_BY_HINT},
	{"I_MPI_OFI_PROVIDER", "MPIR_Dup_fn", RESIL_STEERS_BY_FILTER},
	{NULL},
};

/* Whether the list has a name that is resil's, or one that is not. */
static bool lists(const char *list, bool resils)
{
	struct resil_span rest = resil_span_of(list), entry;

	while (resil_span_next(&rest, ',', &entry)) {
		if (resil_span_skip(&entry, RESIL_CORE_NAME) == resils)
			return true;
	}
	return false;
}

bool resil_steers_to_resil(const struct resil_steering *steering,
			   const char *value)
{
	return value && *value && steering->kind != RESIL_STEERS_FROM &&
	       !lists(value, false);
}

bool resil_steers_away(const struct resil_steering *steering, const char *value)
{
	struct resil_stack_name name;

	if (!value || !*value)
		return false;
	if (steering->kind == RESIL_STEERS_TO)
		return !lists(value, true);
	if (steering->kind == RESIL_STEERS_FROM)
		return resil_list_count(value, ',', RESIL_CORE_NAME);
	name = resil_stack_name_parse(resil_span_of(value));
	/* The hint of a core provider alone reaches the front too. */
	return !name.resil && (steering->kind == RESIL_STEERS_BY_FILTER ||
			       name.rxm || name.foreign);
}

bool resil_is_known_by_name(const char *backend)
{
	return !strcmp(backend, "cxi") || !strcmp(backend, "efa");
}
