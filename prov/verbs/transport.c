/* SPDX-License-Identifier: BSD-2-Clause */
/* How to read the verbs provider's connect errors. */
#include "probe.h"

/* The InfiniBand CM's reason for a reject that the listener asked for. */
#define IB_REJECT_BY_CONSUMER 28

static bool is_route_error(int err)
{
	return err == FI_ETIMEDOUT || err == FI_ENETUNREACH ||
	       err == FI_EHOSTUNREACH || err == FI_ENETDOWN ||
	       err == FI_ENODEV || err == FI_EADDRNOTAVAIL;
}

static void verbs_judge(const struct resil_wire *wire,
			struct resil_failure *failure)
{
	/* verbs calls every such event a timeout; rdma_cm's status knows
	 * better. */
	if (failure->err == FI_ETIMEDOUT && is_route_error(failure->prov_errno))
		failure->err = failure->prov_errno;

	/* On iWARP the status is an errno, and this one means the listener. */
	if (failure->err == FI_ECONNREFUSED &&
	    (failure->prov_errno == -IB_REJECT_BY_CONSUMER ||
	     failure->prov_errno == FI_ECONNREFUSED))
		failure->rejected = true;

	if (is_route_error(failure->err) ||
	    (failure->err == FI_EINVAL && failure->stage != RESIL_STAGE_OPEN))
		failure->passing = true;
	/* A cgroup's limit on queue pairs. */
	if (failure->err == FI_EAGAIN)
		failure->passing = false;
}

const struct resil_transport resil_verbs_transport = {
	.rdm_by_rxm = true,
	.always_waitable = true,
	.needs_safe_domain = true,
	.pins_memory = true,
	.needs_monitor = true,
	.cache_shares_objects = true,
	.uses_hcas = true,
	.fixed_size_cq = true,
	.empty_write_flushes = true,
	.judge = verbs_judge,
#if HAVE_RDMACM
	.resolve = resil_verbs_resolve,
	.pulse = resil_verbs_pulse,
	.probe_free = resil_verbs_probe_free,
#endif
};
