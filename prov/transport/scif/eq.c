/* SPDX-License-Identifier: BSD-2-Clause */
/* Event queues.  An event is part of its object, so none can be lost. */
#include "scif.h"

static struct scif_eq *eq_of(const void *fid)
{
	return resil_container(fid, struct scif_eq, eq);
}

void scif_eq_push(struct scif_eq *eq, struct scif_event *event)
{
	DL_APPEND(eq->events, event);
	scif_watch_signal(&eq->watch);
}

void scif_eq_withdraw(struct scif_eq *eq, struct scif_event *event)
{
	if (!event->prev)
		return;
	DL_DELETE(eq->events, event);
	event->prev = NULL;
}

static struct scif_event *first_event(struct scif_eq *eq)
{
	struct scif_member *member;
	struct scif_pep *pep;

	if (eq->events)
		return eq->events;

	/* Threads signal after their news, so clear before looking for it. */
	scif_watch_serve(&eq->watch);
	if (!eq->watch.signaled)
		return NULL;
	scif_watch_clear(&eq->watch);
	DL_FOREACH(eq->peps, pep)
		scif_pep_progress(pep);
	DL_FOREACH(eq->watch.members, member) {
		if (member->ep->state < SCIF_EP_CONNECTED)
			scif_ep_progress(member->ep);
	}
	return eq->events;
}

int scif_eq_trywait(struct scif_eq *eq)
{
	return first_event(eq) ? -FI_EAGAIN : 0;
}

/* The msg layer always brings room for the longest event. */
static ssize_t eq_read(struct fid_eq *eq_fid, uint32_t *type, void *buf,
		       size_t len, uint64_t flags)
{
	struct scif_eq *eq = eq_of(eq_fid);
	struct fi_eq_cm_entry *entry = buf;
	struct scif_event *event;
	ssize_t ret;

	scif_lock(eq->fabric);
	event = first_event(eq);
	if (!event || event->err) {
		ret = event ? -FI_EAVAIL : -FI_EAGAIN;
	} else {
		*type = event->type;
		entry->fid = event->fid;
		entry->info = event->info;
		memcpy(entry->data, event->data, event->len);
		ret = (ssize_t) (sizeof(*entry) + event->len);
		event->info = NULL;
		scif_eq_withdraw(eq, event);
	}
	scif_unlock(eq->fabric);
	return ret;
}

static ssize_t eq_readerr(struct fid_eq *eq_fid, struct fi_eq_err_entry *entry,
			  uint64_t flags)
{
	struct scif_eq *eq = eq_of(eq_fid);
	struct scif_event *event;
	ssize_t ret = -FI_EAGAIN;

	scif_lock(eq->fabric);
	event = eq->events;
	if (event && event->err) {
		entry->fid = event->fid;
		entry->context = event->fid->context;
		entry->err = event->err;
		entry->prov_errno = event->prov_errno;
		entry->err_data_size = event->len;
		memcpy(entry->err_data, event->data, event->len);
		ret = sizeof(*entry);
		scif_eq_withdraw(eq, event);
	}
	scif_unlock(eq->fabric);
	return ret;
}

static const char *eq_strerror(struct fid_eq *eq, int prov_errno,
			       const void *err_data, char *buf, size_t len)
{
	return scif_strerror(prov_errno, buf, len);
}

static int eq_control(struct fid *fid, int command, void *arg)
{
	return scif_watch_control(&eq_of(fid)->watch, command, arg);
}

static int eq_close(struct fid *fid)
{
	scif_watch_close(&eq_of(fid)->watch);
	free(eq_of(fid));
	return 0;
}

static struct fi_ops eq_fi_ops = {
	.size = sizeof(struct fi_ops),
	.close = eq_close,
	.control = eq_control,
};

static struct fi_ops_eq eq_ops = {
	.size = sizeof(struct fi_ops_eq),
	.read = eq_read,
	.readerr = eq_readerr,
	.strerror = eq_strerror,
};

int scif_eq_open(struct fid_fabric *fabric_fid, struct fi_eq_attr *attr,
		 struct fid_eq **eq_fid, void *context)
{
	struct scif_eq *eq;
	int ret;

	if (attr->wait_obj != FI_WAIT_FD && attr->wait_obj != FI_WAIT_NONE)
		return -FI_ENOSYS;
	eq = calloc(1, sizeof(*eq));
	if (!eq)
		return -FI_ENOMEM;
	ret = scif_watch_open(&eq->watch);
	if (ret) {
		free(eq);
		return ret;
	}

	eq->eq = (struct fid_eq){RESIL_FID(FI_CLASS_EQ, &eq_fi_ops, context),
				 &eq_ops};
	eq->fabric = resil_container(fabric_fid, struct scif_fabric, fabric);
	*eq_fid = &eq->eq;
	return 0;
}
