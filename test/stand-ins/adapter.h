/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What an adapter has and Soft-RoCE has not.  It stands in front of libibverbs
 * and librdmacm, and changes nothing until it is told to.
 */
#ifndef TEST_ADAPTER_H
#define TEST_ADAPTER_H

#include <stdatomic.h>
#include <stdbool.h>

struct adapter {
	bool has_xrc;
	/*
	 * InfiniBand addresses reach this IP address; NULL if they reach none.
	 */
	const char *ip_for_gids;

	/*
	 * Counted: requests to port 1, and requests with no queue pair behind.
	 */
	atomic_int probes, borrowed_numbers;
};

extern struct adapter adapter;

/* Makes sysfs show the device as hardware, to this process and its children. */
void adapter_hide_parent(const char *device);

#endif
