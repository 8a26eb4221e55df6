/* SPDX-License-Identifier: BSD-2-Clause */
/* The settings by which MPIs choose among libfabric's providers.  Pure. */
#ifndef RESIL_STEERING_H
#define RESIL_STEERING_H

#include "resil_choice.h"

#define RESIL_OMPI_PREFIX "OMPI_MCA_"
/* Only Open MPI before 5.0 has it. */
#define RESIL_OLD_OMPI_SYMBOL "ompi_rte_base_framework"

struct resil_steering {
	const char *variable;
	/* The MPI that reads it has this symbol. */
	const char *symbol;
	enum {
		/* Lists of the beginnings of names. */
		RESIL_STEERS_TO,
		RESIL_STEERS_FROM,
		/* One name, which becomes a hint, or replaces FI_PROVIDER. */
		RESIL_STEERS_BY_HINT,
		RESIL_STEERS_BY_FILTER,
	} kind;
};

/* The first is Open MPI's list of those to use.  It ends with one that has no
 * variable. */
extern const struct resil_steering resil_steerings[];

/* Whether that value, which may be NULL, rules out all of resil's entries. */
bool resil_steers_away(const struct resil_steering *steering,
		       const char *value);
/* Whether it allows no other entries, and so none under the hook. */
bool resil_steers_to_resil(const struct resil_steering *steering,
			   const char *value);
/* Whether clients tune themselves for the backend by its exact name. */
bool resil_is_known_by_name(const char *backend);

#endif
