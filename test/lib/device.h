/* SPDX-License-Identifier: BSD-2-Clause */
/* A test's side of the stand-in for device memory. */
#ifndef TEST_DEVICE_H
#define TEST_DEVICE_H

#include "../stand-ins/device_memory.h"
#include "node.h"

/* Call it before the first libfabric call.  The processor cannot touch it. */
void device_map(void);
/* All of it, under the key 999. */
struct fid_mr *device_register(struct node *node);

#endif
