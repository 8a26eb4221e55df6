/* SPDX-License-Identifier: BSD-2-Clause */
#include "ep.h"

static struct rdm_cntr *cntr_of(const void *fid)
{
	return resil_container(fid, struct rdm_cntr, cntr);
}

static uint64_t read_field(struct rdm_cntr *cntr, const uint64_t *field)
{
	uint64_t value;

	rdm_lock(cntr->waiter.domain);
	rdm_progress_each(&cntr->waiter);
	value = *field;
	rdm_unlock(cntr->waiter.domain);
	return value;
}

static uint64_t cntr_read(struct fid_cntr *cntr)
{
	return read_field(cntr_of(cntr), &cntr_of(cntr)->value);
}

static uint64_t cntr_readerr(struct fid_cntr *cntr)
{
	return read_field(cntr_of(cntr), &cntr_of(cntr)->errors);
}

static int change_field(struct rdm_cntr *cntr, uint64_t *field, bool adds,
			uint64_t value)
{
	rdm_lock(cntr->waiter.domain);
	*field = adds ? *field + value : value;
	rdm_waiter_wake(&cntr->waiter);
	rdm_unlock(cntr->waiter.domain);
	return 0;
}

static int cntr_add(struct fid_cntr *cntr, uint64_t value)
{
	return change_field(cntr_of(cntr), &cntr_of(cntr)->value, true, value);
}

static int cntr_set(struct fid_cntr *cntr, uint64_t value)
{
	return change_field(cntr_of(cntr), &cntr_of(cntr)->value, false, value);
}

static int cntr_adderr(struct fid_cntr *cntr, uint64_t value)
{
	return change_field(cntr_of(cntr), &cntr_of(cntr)->errors, true, value);
}

static int cntr_seterr(struct fid_cntr *cntr, uint64_t value)
{
	return change_field(cntr_of(cntr), &cntr_of(cntr)->errors, false,
			    value);
}

struct goal {
	const struct rdm_cntr *cntr;
	uint64_t threshold, errors;
};

static bool ends_wait(const void *arg)
{
	const struct goal *goal = arg;

	return goal->cntr->value >= goal->threshold ||
	       goal->cntr->errors != goal->errors;
}

static int cntr_wait(struct fid_cntr *cntr_fid, uint64_t threshold, int timeout)
{
	struct rdm_cntr *cntr = cntr_of(cntr_fid);
	uint64_t end = resil_timeout_end(timeout);
	struct goal goal = {cntr, threshold};
	int ret;

	rdm_lock(cntr->waiter.domain);
	goal.errors = cntr->errors;
	rdm_progress_each(&cntr->waiter);
	while (!ends_wait(&goal) && resil_now() < end)
		(void) rdm_waiter_sleep(&cntr->waiter, end, ends_wait, &goal);
	ret = cntr->value >= threshold ? 0 :
	      ends_wait(&goal)	       ? -FI_EAVAIL :
					 -FI_ETIMEDOUT;
	rdm_unlock(cntr->waiter.domain);
	return ret;
}

static int cntr_control(struct fid *fid, int command, void *arg)
{
	return rdm_waiter_control(&cntr_of(fid)->waiter, command, arg);
}

static int cntr_close(struct fid *fid)
{
	struct rdm_cntr *cntr = cntr_of(fid);
	int ret = rdm_waiter_close(&cntr->waiter);

	if (ret)
		return ret;
	rdm_domain_release(cntr->waiter.domain);
	free(cntr);
	return 0;
}

static struct fi_ops cntr_fi_ops =
	RDM_FI_OPS(cntr_close, rdm_no_bind, cntr_control);

static RESIL_TABLE(fi_ops_cntr) cntr_ops = {
	{sizeof(struct fi_ops_cntr), cntr_read, cntr_readerr, cntr_add,
	 cntr_set, cntr_wait, cntr_adderr, cntr_seterr},
	RESIL_NO_NEWER_CALLS};

struct rdm_cntr *rdm_cntr_of(struct fid *fid)
{
	return fid->ops == &cntr_fi_ops ? cntr_of(fid) : NULL;
}

static bool has_changed(struct rdm_waiter *waiter)
{
	struct rdm_cntr *cntr =
		resil_container(waiter, struct rdm_cntr, waiter);
	bool changed = cntr->value != cntr->seen_value ||
		       cntr->errors != cntr->seen_errors;

	cntr->seen_value = cntr->value;
	cntr->seen_errors = cntr->errors;
	return changed;
}

int rdm_cntr_open(struct fid_domain *domain, struct fi_cntr_attr *attr,
		  struct fid_cntr **cntr_fid, void *context)
{
	enum fi_wait_obj kind = attr ? attr->wait_obj : FI_WAIT_NONE;
	struct rdm_cntr *cntr;
	int ret;

	if (attr && (attr->flags || attr->events != FI_CNTR_EVENTS_COMP))
		return -FI_EINVAL;
	cntr = calloc(1, sizeof(*cntr));
	if (!cntr)
		return -FI_ENOMEM;
	cntr->cntr = (struct fid_cntr){
		RESIL_FID(FI_CLASS_CNTR, &cntr_fi_ops, context),
		&cntr_ops.known};
	/* MPI opens one with FI_WAIT_UNSPEC and never sleeps on it. */
	cntr->waiter = (struct rdm_waiter){
		.domain = rdm_domain_of(domain),
		.kind = kind,
		.is_ready = has_changed,
		.needs_fds = kind == FI_WAIT_FD || kind == FI_WAIT_POLLFD ||
			     kind == FI_WAIT_SET};
	ret = rdm_waiter_open(&cntr->waiter, attr ? attr->wait_set : NULL);
	if (ret) {
		free(cntr);
		return ret;
	}
	rdm_domain_hold(cntr->waiter.domain);
	*cntr_fid = &cntr->cntr;
	return 0;
}
