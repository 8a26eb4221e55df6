/* SPDX-License-Identifier: BSD-2-Clause */
/* Lets a test fail the calls with which resil sets up tcp's objects. */
#ifndef TEST_FAILING_TCP_H
#define TEST_FAILING_TCP_H

#include <stdbool.h>

/* Set it before the fabric opens.  True fails the call with -FI_ENOMEM. */
extern bool (*on_tcp_call)(const char *name);

struct fi_msg_rma;

/* Sees each fi_writemsg that reaches the backend, be that tcp or verbs. */
extern void (*on_backend_write)(const struct fi_msg_rma *msg);

#endif
