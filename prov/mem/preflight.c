/* SPDX-License-Identifier: BSD-2-Clause */
/* Holds what RDM over verbs will pin against the limit, before it pins any. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "resil_backend.h"
#include "resil_mem.h"

#define USE_ODP "FI_VERBS_USE_ODP"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* Endpoints pin later, so open domains may show nothing yet. */
static uint64_t promised;

static void describe_need(const struct resil_pin_shape *shape,
			  const char *device, struct resil_finding *finding)
{
	resil_text_add(&finding->text, "verbs on %s needs ", device);
	resil_text_bytes(&finding->text, resil_memlock_need(shape));
	resil_text_add(&finding->text,
		       " of locked memory for %llu connection%s",
		       (unsigned long long) shape->connections,
		       shape->connections == 1 ? "" : "s");
}

static void refuse(const struct resil_pin_shape *shape, const char *device,
		   struct resil_finding *finding)
{
	finding->cause = RESIL_MEMLOCK_LOW;
	describe_need(shape, device, finding);
	resil_memlock_explain_low(finding, resil_memlock_least(shape));
}

/* Hold the lock.  Once there is a budget, it has all that was left. */
static enum resil_memlock_plan decide(const struct resil_pin_shape *shape,
				      struct resil_budget *budget)
{
	if (resil_budget() && !shape->rxm_universe)
		return RESIL_PLAN_FIT;
	if (resil_settings()->memlock == RESIL_MEMLOCK_OFF)
		return RESIL_PLAN_FULL;
	return resil_memlock_plan(
		shape, resil_settings()->memlock,
		resil_memlock_left(promised, resil_memlock_comfort(shape)),
		budget);
}

bool resil_preflight_allows(const char *device, bool by_rxm,
			    struct resil_finding *why_not)
{
	struct resil_pin_shape shape;
	struct resil_budget budget = {0};
	bool allowed;

	resil_pin_shape_read(&shape, device, by_rxm);
	pthread_mutex_lock(&lock);
	/* A process that runs on verbs already must not be told otherwise. */
	allowed = promised || decide(&shape, &budget) != RESIL_PLAN_REFUSE;
	pthread_mutex_unlock(&lock);

	if (!allowed)
		refuse(&shape, device, why_not);
	return allowed;
}

/* verbs reads the variable as it starts, and ignores it on other devices. */
void resil_preflight_ask_for_paging(void)
{
	struct resil_limit limit = resil_memlock_limit();
	struct resil_pin_shape shape;

	if (limit.soft == RESIL_UNLIMITED ||
	    resil_settings()->memlock != RESIL_MEMLOCK_FIT_IN)
		return;

	resil_pin_shape_read(&shape, NULL, false);
	if ((resil_settings()->raise_limits ? limit.hard : limit.soft) <
	    resil_memlock_comfort(&shape))
		(void) setenv(USE_ODP, "1", 0);
}

static bool registers_without_pinning(struct fid_domain *domain)
{
	uint64_t before = resil_pinned();
	struct fid_mr *mr;
	char byte = 0;
	bool unpinned;

	if (fi_mr_reg(domain, &byte, 1, FI_RECV, 0, 0, RESIL_MR_NOCACHE, &mr,
		      NULL))
		return false;
	unpinned =
		resil_pinned() == before && !access("/proc/self/status", R_OK);
	(void) fi_close(&mr->fid);
	return unpinned;
}

/* Only a trial shows whether the device took up on-demand paging. */
static bool pages_on_demand(const struct fi_info *info)
{
	struct resil_trial trial;
	bool paging;

	if (!getenv(USE_ODP) ||
	    resil_trial_open("verbs", info->domain_attr->name, &trial))
		return false;
	paging = registers_without_pinning(trial.domain);
	resil_trial_close(&trial);
	return paging;
}

/* Hold the lock.  False if the device needs no budget after all. */
static bool start_budget(const struct fi_info *info,
			 const struct resil_pin_shape *shape,
			 const struct resil_budget *budget)
{
	bool paging = pages_on_demand(info);
	RESIL_FINDING(finding);

	finding.cause = RESIL_MEMLOCK_FIT;
	describe_need(shape, info->domain_attr->name, &finding);
	resil_text_add(&finding.text, ", and more for large messages");
	resil_memlock_explain(&finding);
	if (paging) {
		resil_text_add(&finding.text,
			       "; using on-demand paging, which is slower");
	} else {
		resil_budget_start(budget);
		resil_text_add(&finding.text, "; staying within ");
		resil_text_bytes(&finding.text, budget->total);
		resil_text_add(&finding.text, ", which is slower");
	}
	resil_report_finding(&finding);
	return !paging;
}

int resil_preflight(const struct fi_info *info, bool by_rxm,
		    struct resil_pin_plan *plan)
{
	const char *device = info->domain_attr ? info->domain_attr->name : NULL;
	enum resil_memlock_plan decision;
	struct resil_pin_shape shape;
	struct resil_budget budget = {0};
	RESIL_FINDING(finding);

	if (!device)
		return -FI_EINVAL;
	resil_pin_shape_read(&shape, device, by_rxm);

	pthread_mutex_lock(&lock);
	decision = decide(&shape, &budget);
	*plan = (struct resil_pin_plan){.is_short = decision == RESIL_PLAN_FIT};
	if (plan->is_short)
		plan->has_budget =
			resil_budget() || start_budget(info, &shape, &budget);
	else if (decision == RESIL_PLAN_FULL)
		plan->promised = resil_memlock_need(&shape);
	promised += plan->promised;
	pthread_mutex_unlock(&lock);

	if (decision != RESIL_PLAN_REFUSE)
		return 0;
	refuse(&shape, device, &finding);
	resil_report_finding(&finding);
	return -FI_ENOMEM;
}

void resil_preflight_release(const struct resil_pin_plan *plan)
{
	pthread_mutex_lock(&lock);
	promised -= plan->promised;
	pthread_mutex_unlock(&lock);
}
