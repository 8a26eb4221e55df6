/* SPDX-License-Identifier: BSD-2-Clause */
/* Prints the microseconds to register and close one 1 MiB buffer, again and
 * again. */
#include <stdio.h>

#include "node.h"

#define ROUNDS 2000

int main(void)
{
	struct node node = {FI_EP_MSG, .size = 64};
	char *buf = malloc(MIB);
	double start;
	int i;

	memset(buf, 1, MIB);
	node_open(&node);
	start = seconds();
	for (i = 0; i < ROUNDS; i++)
		OK(fi_close(&node_register(&node, buf, MIB)->fid));
	printf("%.2f\n", (seconds() - start) / ROUNDS * 1e6);
	node_close(&node);
	free(buf);
	return 0;
}
