/* SPDX-License-Identifier: BSD-2-Clause */
/* Between the loadable modules and the library. */
#ifndef RESIL_MODULE_H
#define RESIL_MODULE_H

#include <rdma/providers/fi_prov.h>

#include "resil.h"

enum resil_module {
	RESIL_MODULE_CORE,
	RESIL_MODULE_FRONT,
	RESIL_MODULE_HOOK,
	RESIL_MODULE_COUNT,
};

/*
 * NULL if the module is of the library's version.  Otherwise a provider to
 * register in its place, which offers nothing and says why.
 */
struct fi_provider *resil_module_refusal(enum resil_module module,
					 const char *version);

#endif
