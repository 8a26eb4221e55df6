/* SPDX-License-Identifier: BSD-2-Clause */
/* Asks resil why fi_getinfo failed. */
#include <rdma/fabric.h>
#include <rdma/fi_ext_resil.h>
#include <stdio.h>

int main(void)
{
	struct fi_resil_counters counters;
	struct fi_resil_cause cause;
	struct fi_info *info;

	if (!fi_getinfo(FI_VERSION(1, 15), NULL, NULL, 0, NULL, &info) ||
	    fi_resil_last_cause(&cause) ||
	    fi_resil_get_counters(&counters, sizeof(counters)))
		return 1;
	printf("%s, %d errors\n", cause.id, (int) counters.errors);
	return 0;
}
