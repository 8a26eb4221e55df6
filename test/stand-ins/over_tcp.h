/* SPDX-License-Identifier: BSD-2-Clause */
/* A loadable provider that stands in for hardware, and moves data over tcp. */
#ifndef STAND_IN_OVER_TCP_H
#define STAND_IN_OVER_TCP_H

#include <rdma/fabric.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/providers/fi_prov.h>
#include <stdbool.h>

/* Each stand-in defines this.  The hooks change tcp's objects in place. */
extern struct stand_in {
	const char *name;
	uint64_t extra_caps;
	/* With RDM of its own it stands on sockets, libfabric's other tcp
	 * provider. */
	bool has_rdm;
	/* May be NULL.  An error fails fi_domain. */
	int (*domain_opening)(void);
	void (*domain_opened)(struct fid_domain *domain);
	void (*endpoint_opened)(struct fid_ep *ep);
	/* The last that was opened on a fabric of this module. */
	struct fid_eq *newest_eq;
} stand_in;

#endif
