/* SPDX-License-Identifier: BSD-2-Clause */
/* Lists the providers, and calls nothing of resil's. */
#include <rdma/fabric.h>
#include <stdio.h>

int main(void)
{
	struct fi_info *info, *entry;

	if (fi_getinfo(FI_VERSION(1, 15), NULL, NULL, 0, NULL, &info))
		return 1;
	for (entry = info; entry; entry = entry->next)
		puts(entry->fabric_attr->prov_name);
	fi_freeinfo(info);
	return 0;
}
