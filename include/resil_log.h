/* SPDX-License-Identifier: BSD-2-Clause */
/* Tracing, in libfabric's log: FI_LOG_LEVEL=info FI_LOG_PROV=resil. */
#ifndef RESIL_LOG_H
#define RESIL_LOG_H

#include <rdma/providers/fi_log.h>
#include <rdma/providers/fi_prov.h>

/* The core provider, whose entry points the layer above fills in. */
extern struct fi_provider resil_provider;

#define RESIL_TRACE(subsystem, ...) \
	FI_INFO(&resil_provider, subsystem, __VA_ARGS__)

#endif
