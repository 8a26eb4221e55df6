/* SPDX-License-Identifier: BSD-2-Clause */
/* libresil-fi.so, which libfabric loads. */
#include "resil_msg.h"

RESIL_EXPORT struct fi_provider *fi_prov_ini(void);

struct fi_provider *fi_prov_ini(void)
{
	return resil_link_provider(PACKAGE_VERSION);
}
