/* SPDX-License-Identifier: BSD-2-Clause */
/* The hub's completion queue, as RDM reads it. */
#include "paths.h"

#define FIRST_SIZE 1024

static struct paths_hub *hub_of(const void *fid)
{
	return resil_container(fid, struct paths_hub, cq);
}

static void move_to_start(struct paths_comps *comps)
{
	size_t count = (size_t) (comps->tail - comps->head);

	memmove(comps->start, comps->head, count * sizeof(*comps->start));
	comps->head = comps->start;
	comps->tail = comps->start + count;
}

bool paths_comps_grow(struct paths_comps *comps)
{
	size_t size = (size_t) (comps->end - comps->start);
	size_t more = RESIL_MAX(size, FIRST_SIZE);
	size_t count = (size_t) (comps->tail - comps->head);
	struct paths_comp *start = calloc(size + more, sizeof(*start));

	if (!start)
		return false;
	if (count)
		memcpy(start, comps->head, count * sizeof(*start));
	free(comps->start);
	*comps = (struct paths_comps){start, start, start + count,
				      start + size + more, more};
	return true;
}

void paths_comps_tidy(struct paths_hub *hub)
{
	if (hub->comps.tail == hub->comps.end)
		move_to_start(&hub->comps);
	if (hub->cq_bell.has_sleeper)
		paths_bell_ring(&hub->cq_bell);
}

static ssize_t cq_read(struct fid_cq *cq, void *buf, size_t count)
{
	struct paths_hub *hub = hub_of(cq);
	struct paths_comps *comps = &hub->comps;
	struct fi_cq_data_entry *entry = buf;
	struct paths_comp *comp;
	ssize_t ret = 0;

	paths_lock(hub->domain);
	if (comps->head == comps->tail) {
		comps->head = comps->tail = comps->start;
		(void) paths_queues_read(hub);
		if (RESIL_UNLIKELY(hub->with_chores))
			paths_do_chores(hub);
	}
	for (comp = comps->head;
	     comp != comps->tail && !comp->err && (size_t) ret != count; ret++)
		*entry++ = comp++->entry;
	comps->head = comp;
	comps->unpromised += (size_t) ret;
	if (!ret)
		ret = comp != comps->tail && comp->err ? -FI_EAVAIL :
							 -FI_EAGAIN;
	paths_unlock(hub->domain);
	return ret;
}

static ssize_t cq_readerr(struct fid_cq *cq, struct fi_cq_err_entry *entry,
			  uint64_t flags)
{
	struct paths_hub *hub = hub_of(cq);
	struct paths_comps *comps = &hub->comps;
	ssize_t ret = -FI_EAGAIN;

	paths_lock(hub->domain);
	if (comps->head != comps->tail && comps->head->err) {
		*entry = (struct fi_cq_err_entry){
			.op_context = comps->head->entry.op_context,
			.flags = comps->head->entry.flags,
			.err = comps->head->err,
		};
		comps->head++;
		comps->unpromised++;
		ret = 1;
	}
	paths_unlock(hub->domain);
	return ret;
}

int paths_cq_trywait(struct paths_hub *hub)
{
	struct paths_queue *queue;
	struct fid *lower;
	int ret;

	if (hub->cq_bell.epoll_fd < 0)
		return -FI_EINVAL;
	paths_do_chores(hub);
	if (hub->comps.head != hub->comps.tail)
		return -FI_EAGAIN;

	LL_FOREACH(hub->queues, queue) {
		lower = &queue->cq->fid;
		ret = fi_trywait(queue->lane->path->fabric, &lower, 1);
		if (ret)
			return ret;
	}
	paths_bell_await(&hub->cq_bell);
	return 0;
}

static int cq_signal(struct fid_cq *cq)
{
	struct paths_hub *hub = hub_of(cq);

	paths_lock(hub->domain);
	paths_bell_ring(&hub->cq_bell);
	paths_unlock(hub->domain);
	return 0;
}

static const char *cq_strerror(struct fid_cq *cq, int prov_errno,
			       const void *err_data, char *buf, size_t len)
{
	return "";
}

static int cq_control(struct fid *fid, int command, void *arg)
{
	return paths_bell_control(&hub_of(fid)->cq_bell, command, arg);
}

static void cq_empty(struct paths_hub *hub)
{
	paths_queues_close(hub);
	paths_store_close(&hub->store);
	paths_bell_close(&hub->cq_bell);
	free(hub->comps.start);
	hub->comps = (struct paths_comps){0};
	hub->has_cq = false;
}

static int cq_close(struct fid *fid)
{
	struct paths_hub *hub = hub_of(fid);

	paths_lock(hub->domain);
	cq_empty(hub);
	paths_hub_release(hub);
	return 0;
}

static struct fi_ops cq_fi_ops = {
	.size = sizeof(struct fi_ops),
	.close = cq_close,
	.control = cq_control,
};

static struct fi_ops_cq cq_ops = {
	.size = sizeof(struct fi_ops_cq),
	.read = cq_read,
	.readerr = cq_readerr,
	.signal = cq_signal,
	.strerror = cq_strerror,
};

static int cq_fill(struct paths_hub *hub, const struct fi_cq_attr *attr)
{
	int ret = paths_store_open(&hub->store, hub->domain);

	if (!ret && attr->wait_obj != FI_WAIT_NONE)
		ret = paths_bell_open(&hub->cq_bell);
	if (ret) {
		cq_empty(hub);
		return ret;
	}
	hub->cq = (struct fid_cq){
		RESIL_FID(FI_CLASS_CQ, &cq_fi_ops, hub->eq.fid.context),
		&cq_ops};
	hub->has_cq = true;
	return 0;
}

int paths_cq_open(struct fid_domain *domain_fid, struct fi_cq_attr *attr,
		  struct fid_cq **cq_fid, void *context)
{
	struct paths_domain *domain = paths_domain_of(domain_fid);
	struct paths_hub *hub;
	int ret = -FI_EINVAL;

	paths_lock(domain);
	hub = paths_hub_find(domain, context);
	if (hub && !hub->has_cq && attr->format == FI_CQ_FORMAT_DATA)
		ret = cq_fill(hub, attr);
	paths_unlock(domain);
	if (!ret)
		*cq_fid = &hub->cq;
	return ret;
}
