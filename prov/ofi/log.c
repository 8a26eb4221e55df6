/* SPDX-License-Identifier: BSD-2-Clause */
#include "resil_choice.h"
#include "resil_info.h"
#include "resil_log.h"

struct fi_provider resil_provider = {
	.version = RESIL_PROV_VERSION,
	.name = RESIL_CORE_NAME,
};
