/* SPDX-License-Identifier: BSD-2-Clause */
#include "shortage.h"
#include "resil_limits.h"
#include "resil_mem.h"

/* A queue of the usual size pins less than this. */
#define QUEUE_GUESS (UINT64_C(256) << 10)

static const char *const resource_names[] = {
	[RESIL_SHORT_OF_REGIONS] = "memory region",
	[RESIL_SHORT_OF_QUEUES] = "completion queue",
	[RESIL_SHORT_OF_QUEUE_PAIRS] = "queue pair",
};

/* An RDM endpoint tries again at every send, and one event a second says as
 * much. */
static bool is_news(struct resil_domain *domain)
{
	uint64_t now = resil_now(), last = domain->last_shortage;

	return (!last || now - last > RESIL_SEC) &&
	       atomic_compare_exchange_strong(&domain->last_shortage, &last,
					      now);
}

int resil_short_of_memlock(struct resil_domain *domain, const char *what,
			   uint64_t bytes)
{
	RESIL_FINDING(finding);

	if (!is_news(domain))
		return -FI_ENOMEM;

	finding.cause = RESIL_MEMLOCK_EXHAUSTED;
	resil_text_add(&finding.text, "%s on %s needs ",
		       domain->fabric->backend, domain->name);
	if (bytes)
		resil_text_bytes(&finding.text, bytes);
	resil_text_add(&finding.text, "%smore locked memory for %s",
		       bytes ? " " : "", what);
	resil_memlock_explain(&finding);
	resil_report_finding(&finding);
	return -FI_ENOMEM;
}

int resil_shortage(struct resil_domain *domain, enum resil_resource resource,
		   uint64_t bytes, int ret)
{
	uint64_t limit;
	RESIL_TEXT(what, 40);

	/*
	 * With a limit of 0 the kernel says EPERM; at a cgroup's limit, EAGAIN.
	 */
	if (!domain->fabric->transport->pins_memory ||
	    (ret != -FI_ENOMEM && ret != -FI_EPERM && ret != -FI_EAGAIN &&
	     ret != -FI_ENOSPC))
		return ret;

	limit = resil_memlock_limit().soft;
	resil_text_add(&what, "a %s", resource_names[resource]);
	if ((ret == -FI_ENOMEM || ret == -FI_EPERM) &&
	    limit != RESIL_UNLIMITED &&
	    resil_pinned() + (bytes ? bytes : QUEUE_GUESS) > limit)
		return resil_short_of_memlock(domain, what.buf, bytes);
	if (ret == -FI_EPERM)
		return ret;

	if (is_news(domain))
		resil_report(RESIL_DEVICE_EXHAUSTED,
			     "%s refuses another %s (%s); it allows %zu for "
			     "all processes together%s",
			     domain->name, resource_names[resource],
			     fi_strerror(-ret), domain->device_limits[resource],
			     ret == -FI_EAGAIN ? ", and this error means a "
						 "cgroup's lower rdma.max" :
						 "");
	return ret == -FI_EAGAIN ? -FI_ENOSPC : ret;
}

int resil_msg_explain_pin(struct fid_domain *domain, uint64_t bytes, int ret)
{
	if (ret == -RESIL_ERR_NO_ROOM)
		return resil_short_of_memlock(resil_domain_of(domain),
					      "its buffers", bytes);
	return resil_shortage(resil_domain_of(domain), RESIL_SHORT_OF_REGIONS,
			      bytes, ret);
}

bool resil_is_at_cgroup_limit(struct resil_domain *domain)
{
	struct fi_cq_attr attr = {.size = 1};
	struct fid_cq *cq;
	int ret;

	if (!domain->fabric->transport->uses_hcas ||
	    fi_version() < RESIL_VERBS_ASYNC_RESOLVE)
		return false;
	ret = fi_cq_open(domain->lower, &attr, &cq, NULL);
	if (!ret)
		(void) fi_close(&cq->fid);
	return ret == -FI_EAGAIN;
}
