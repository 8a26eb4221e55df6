/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The verbs provider's connect errors, its leak in a reject, and its channels.
 */
#include <sys/stat.h>

#include "probe.h"
#include "query.h"

#if HAVE_RDMACM
#include <rdma/rdma_cma.h>
#endif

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

/* The kernel tells peers of our death when the last of these is closed. */
static bool is_cm_channel(int fd)
{
	struct stat file, node;

	return !fstat(fd, &file) && S_ISCHR(file.st_mode) &&
	       !stat("/dev/infiniband/rdma_cm", &node) &&
	       file.st_rdev == node.st_rdev;
}

static void verbs_attach(struct resil_wire *wire, struct fid_ep *lower,
			 const struct resil_addr *peer)
{
	resil_close_after_fork(is_cm_channel, true);
}

static void verbs_listening(struct fid_pep *lower)
{
	resil_close_after_fork(is_cm_channel, false);
}

#if HAVE_RDMACM
/* RDM rejects one of each two requests that cross. */
static int verbs_reject(struct fid_pep *pep, fid_t handle, const void *param,
			size_t len)
{
	struct rdma_cm_id *id = NULL;
	size_t most = 0, size = sizeof(most);
	int ret;

	/* A reject that fails ends the request too, unless it is too long. */
	(void) fi_getopt(&pep->fid, FI_OPT_ENDPOINT, FI_OPT_CM_DATA_SIZE, &most,
			 &size);
	if (handle && len <= most && fi_version() < RESIL_VERBS_FREES_REJECTED)
		id = ((struct resil_verbs_request *) handle)->id;
	ret = fi_reject(pep, handle, param, len);
	if (id)
		(void) rdma_destroy_id(id);
	return ret;
}
#endif

const struct resil_transport resil_verbs_transport = {
	.rdm_over_msg = true,
	.always_waitable = true,
	.needs_safe_domain = true,
	.pins_memory = true,
	.needs_monitor = true,
	.cache_shares_objects = true,
	.uses_hcas = true,
	.fixed_size_cq = true,
	.empty_write_flushes = true,
	.narrow = resil_verbs_narrow,
	.supports = resil_verbs_supports,
	.attach = verbs_attach,
	.listening = verbs_listening,
	.judge = verbs_judge,
#if HAVE_RDMACM
	.reject = verbs_reject,
	.resolve = resil_verbs_resolve,
	.pulse = resil_verbs_pulse,
	.probe_free = resil_verbs_probe_free,
#endif
};
