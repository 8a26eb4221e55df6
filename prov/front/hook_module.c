/* SPDX-License-Identifier: BSD-2-Clause */
/* libofi_hook_resil-fi.so, which libfabric loads. */
#include "resil_msg.h"

RESIL_EXPORT struct fi_provider *fi_prov_ini(void);

struct fi_provider *fi_prov_ini(void)
{
	return resil_hook_provider(PACKAGE_VERSION);
}
