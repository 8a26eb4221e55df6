/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Event queues, as the application sees them.  The wait descriptor joins the
 * lower queue's with a timer, so that a sleeper wakes for a retry.
 */
#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "msg.h"

/* Hold fabric->lock.  NULL with the reason in *ret. */
static struct resil_eq_event *first_event(struct resil_eq *eq, ssize_t *ret)
{
	int pumped = resil_eq_pump(eq);

	*ret = pumped ? pumped : -FI_EAGAIN;
	return eq->events;
}

static void take_event(struct resil_eq *eq, struct resil_eq_event *event)
{
	DL_DELETE(eq->events, event);
	resil_eq_arm(eq);
}

static ssize_t copy_event(const struct resil_eq_event *event, uint32_t *type,
			  void *buf, size_t len)
{
	if (event->is_error)
		return -FI_EAVAIL;
	/* Connect data may be cut short, but not the objects before it. */
	if (event->owner && len < sizeof(struct fi_eq_cm_entry))
		return -FI_ETOOSMALL;

	len = RESIL_MIN(len, event->len);
	if (type)
		*type = event->type;
	if (buf)
		memcpy(buf, event->data, len);
	return (ssize_t) len;
}

static ssize_t eq_read(struct fid_eq *eq_fid, uint32_t *type, void *buf,
		       size_t len, uint64_t flags)
{
	struct resil_eq *eq = resil_eq_of(eq_fid);
	struct resil_eq_event *event;
	ssize_t ret;

	resil_lock(eq->fabric);
	event = first_event(eq, &ret);
	if (event)
		ret = copy_event(event, type, buf, len);
	if (event && ret >= 0 && !(flags & FI_PEEK)) {
		take_event(eq, event);
		free(event);
	}
	resil_unlock(eq->fabric);
	return ret;
}

static void copy_error(const struct resil_eq *eq, struct resil_eq_event *event,
		       struct fi_eq_err_entry *entry)
{
	/* Before 1.5 the entry ended at err_data. */
	bool has_size =
		FI_VERSION_GE(eq->fabric->fabric.api_version, FI_VERSION(1, 5));
	size_t size = event->error.err_data_size;

	memcpy(entry, &event->error,
	       offsetof(struct fi_eq_err_entry, err_data));
	if (has_size && entry->err_data && entry->err_data_size) {
		size = RESIL_MIN(size, entry->err_data_size);
		memcpy(entry->err_data, event->data, size);
	} else {
		entry->err_data = size ? event->data : NULL;
	}
	if (has_size)
		entry->err_data_size = size;
}

static ssize_t eq_readerr(struct fid_eq *eq_fid, struct fi_eq_err_entry *entry,
			  uint64_t flags)
{
	struct resil_eq *eq = resil_eq_of(eq_fid);
	struct resil_eq_event *event;
	ssize_t ret;

	resil_lock(eq->fabric);
	event = first_event(eq, &ret);
	if (event && event->is_error) {
		copy_error(eq, event, entry);
		ret = sizeof(*entry);
		if (!(flags & FI_PEEK)) {
			take_event(eq, event);
			free(eq->last_error);
			eq->last_error = event;
		}
	}
	resil_unlock(eq->fabric);
	return ret;
}

static ssize_t eq_write(struct fid_eq *eq_fid, uint32_t type, const void *buf,
			size_t len, uint64_t flags)
{
	struct resil_eq *eq = resil_eq_of(eq_fid);
	struct resil_eq_event *event = resil_eq_event_alloc(len);

	if (!event)
		return -FI_ENOMEM;
	event->type = type;
	event->len = len;
	if (len)
		memcpy(event->data, buf, len);

	resil_lock(eq->fabric);
	resil_eq_push(eq, event);
	resil_unlock(eq->fabric);
	return (ssize_t) len;
}

int resil_msg_eq_write_error(struct fid_eq *eq_fid,
			     const struct fi_eq_err_entry *error)
{
	struct resil_eq *eq = resil_eq_of(eq_fid);
	struct resil_eq_event *event =
		resil_is_wrapper(&eq_fid->fid, FI_CLASS_EQ) ?
			resil_eq_event_alloc(0) :
			NULL;

	if (!event)
		return -FI_ENOMEM;
	event->is_error = true;
	event->error = *error;
	resil_lock(eq->fabric);
	resil_eq_push(eq, event);
	resil_unlock(eq->fabric);
	return 0;
}

void resil_msg_eq_hold(struct fid_eq *eq_fid, int change)
{
	struct resil_eq *eq = resil_eq_of(eq_fid);

	if (!resil_is_wrapper(&eq_fid->fid, FI_CLASS_EQ))
		return;
	resil_lock(eq->fabric);
	eq->users += change;
	resil_unlock(eq->fabric);
}

ssize_t resil_msg_take_connected(struct fid_ep *ep_fid, void *buf, size_t len)
{
	struct resil_ep *ep = resil_ep_of(ep_fid);
	struct resil_eq_event *event;
	ssize_t ret;

	resil_lock(ep->eq->fabric);
	(void) resil_eq_pump(ep->eq);
	DL_SEARCH_SCALAR(ep->eq->events, event, owner, &ep_fid->fid);
	ret = event ? -FI_ENOTCONN : -FI_EAGAIN;
	if (event && !event->is_error && event->type == FI_CONNECTED) {
		ret = copy_event(event, NULL, buf, len);
		take_event(ep->eq, event);
		free(event);
	}
	resil_unlock(ep->eq->fabric);
	return ret;
}

/* Not before somebody waits: each level of epoll slows every tcp packet. */
static int watch_lower(struct resil_eq *eq)
{
	int ret;

	if (eq->epoll_fd < 0)
		return -FI_ENOSYS;
	if (eq->watches_lower)
		return 0;
	ret = resil_epoll_add_fid(eq->epoll_fd, &eq->lower->fid);
	if (ret && ret != -EEXIST)
		return ret;
	eq->watches_lower = true;
	return 0;
}

int resil_msg_eq_fds(struct fid_eq *eq_fid, int fds[RESIL_EQ_FDS])
{
	struct resil_eq *eq = resil_eq_of(eq_fid);

	fds[0] = eq->timer_fd;
	fds[1] = eq->event_fd;
	return fi_control(&eq->lower->fid, FI_GETWAIT, &fds[2]);
}

void resil_msg_wake_at(struct fid_eq *eq_fid, uint64_t time)
{
	struct resil_eq *eq = resil_eq_of(eq_fid);

	resil_lock(eq->fabric);
	eq->owner_due = time;
	resil_eq_arm(eq);
	resil_unlock(eq->fabric);
}

static ssize_t eq_sread(struct fid_eq *eq_fid, uint32_t *type, void *buf,
			size_t len, int timeout, uint64_t flags)
{
	struct resil_eq *eq = resil_eq_of(eq_fid);
	uint64_t end = resil_timeout_end(timeout);
	struct fid *fid = &eq_fid->fid;
	ssize_t ret = watch_lower(eq);

	if (ret)
		return ret;

	while ((ret = eq_read(eq_fid, type, buf, len, flags)) == -FI_EAGAIN &&
	       resil_now() < end) {
		ret = resil_trywait(&eq->fabric->fabric, &fid, 1);
		if (!ret)
			ret = resil_sleep_on(eq->epoll_fd, end);
		if (ret && ret != -FI_EAGAIN)
			return ret == -FI_EINTR ? -FI_EAGAIN : ret;
	}
	return ret;
}

static const char *eq_strerror(struct fid_eq *eq_fid, int prov_errno,
			       const void *err_data, char *buf, size_t len)
{
	const char *own = resil_strerror(prov_errno, buf, len);

	return own ? own :
		     fi_eq_strerror(resil_eq_of(eq_fid)->lower, prov_errno,
				    err_data, buf, len);
}

static int eq_control(struct fid *fid, int command, void *arg)
{
	struct resil_eq *eq = resil_eq_of(fid);
	int ret;

	if (command != FI_GETWAIT && command != FI_GETWAITOBJ)
		return resil_forward_control(fid, command, arg);
	if (eq->wait_set)
		return fi_control(&eq->wait_set->wait.fid, command, arg);
	if (eq->epoll_fd < 0)
		return -FI_ENODATA;
	ret = command == FI_GETWAIT ? watch_lower(eq) : 0;
	return ret ? ret :
		     resil_getwait(eq->epoll_fd, eq->wait_obj, command, arg);
}

static void close_watched(const struct resil_eq *eq, int fd)
{
	if (fd < 0)
		return;
	if (eq->wait_set)
		(void) epoll_ctl(eq->wait_set->epoll_fd, EPOLL_CTL_DEL, fd,
				 NULL);
	close(fd);
}

static void eq_free(struct resil_eq *eq)
{
	struct resil_eq_event *event, *next;

	close_watched(eq, eq->timer_fd);
	close_watched(eq, eq->event_fd);
	if (eq->reserve_fd >= 0)
		close(eq->reserve_fd);
	if (eq->epoll_fd >= 0)
		close(eq->epoll_fd);
	DL_FOREACH_SAFE(eq->events, event, next)
		resil_eq_event_discard(event);
	free(eq->spare);
	free(eq->last_error);
	free(eq);
}

static int eq_close(struct fid *fid)
{
	struct resil_eq *eq = resil_eq_of(fid);
	struct resil_fabric *fabric = eq->fabric;
	int ret;

	resil_lock(fabric);
	ret = eq->users ? -FI_EBUSY : fi_close(&eq->lower->fid);
	if (!ret)
		DL_DELETE(fabric->eqs, eq);
	resil_unlock(fabric);
	if (ret)
		return ret;

	eq_free(eq);
	fabric->users--;
	return 0;
}

static struct fi_ops eq_fi_ops = RESIL_WRAPPER_OPS(
	eq_close, resil_forward_bind, eq_control, resil_forward_ops_open);

static struct fi_ops_eq eq_ops = {
	.size = sizeof(struct fi_ops_eq),
	.read = eq_read,
	.readerr = eq_readerr,
	.write = eq_write,
	.sread = eq_sread,
	.strerror = eq_strerror,
};

static int open_descriptors(struct resil_eq *eq)
{
	int epoll_fd, ret;

	eq->timer_fd =
		timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	if (eq->timer_fd < 0)
		return -errno;
	eq->event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (eq->event_fd < 0)
		return -errno;

	if (eq->wait_set) {
		epoll_fd = eq->wait_set->epoll_fd;
	} else {
		epoll_fd = eq->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
		if (epoll_fd < 0)
			return -errno;
	}
	ret = resil_epoll_add(epoll_fd, eq->timer_fd);
	return ret ? ret : resil_epoll_add(epoll_fd, eq->event_fd);
}

static int open_lower(struct resil_eq *eq, struct fi_eq_attr attr,
		      void *context)
{
	switch (attr.wait_obj) {
	case FI_WAIT_SET:
		eq->wait_set = resil_wait_of(attr.wait_set);
		if (!eq->wait_set || !eq->wait_set->lower)
			return -FI_EINVAL;
		attr.wait_set = eq->wait_set->lower;
		break;
	case FI_WAIT_MUTEX_COND:
		return -FI_ENOSYS;
	case FI_WAIT_NONE:
		/* Our RDM endpoint says what it needs: waiting slows tcp. */
		if (!eq->fabric->transport->always_waitable ||
		    eq->fabric->owner == RESIL_OWNER_RDM)
			break;
		eq->wait_obj = FI_WAIT_FD;
		/* fall through */
	case FI_WAIT_UNSPEC:
	case FI_WAIT_POLLFD:
	case FI_WAIT_YIELD:
		attr.wait_obj = FI_WAIT_FD;
		break;
	default:
		break;
	}
	return fi_eq_open(eq->fabric->lower, &attr, &eq->lower, context);
}

static int open_once(struct fid_fabric *fabric_fid, struct fi_eq_attr *attr,
		     struct fid_eq **eq_fid, void *context)
{
	struct resil_fabric *fabric = resil_fabric_of(fabric_fid);
	struct resil_eq *eq = calloc(1, sizeof(*eq));
	int ret;

	if (!eq)
		return -FI_ENOMEM;
	eq->fabric = fabric;
	eq->wait_obj = attr->wait_obj;
	eq->epoll_fd = eq->timer_fd = eq->event_fd = eq->reserve_fd = -1;
	eq->dials_due = eq->watch_due = eq->owner_due = eq->timer_due =
		RESIL_NEVER;

	ret = open_lower(eq, *attr, context);
	if (ret)
		goto free_eq;
	ret = eq->wait_obj == FI_WAIT_NONE ? 0 : open_descriptors(eq);
	if (ret)
		goto close_lower;

	resil_fid_init(&eq->eq.fid, FI_CLASS_EQ, &eq_fi_ops, context);
	eq->eq.ops = &eq_ops;
	fabric->users++;
	resil_lock(fabric);
	DL_APPEND(fabric->eqs, eq);
	resil_unlock(fabric);

	*eq_fid = &eq->eq;
	return 0;

close_lower:
	(void) fi_close(&eq->lower->fid);
free_eq:
	eq_free(eq);
	return ret;
}

int resil_eq_open(struct fid_fabric *fabric_fid, struct fi_eq_attr *attr,
		  struct fid_eq **eq_fid, void *context)
{
	int ret;

	do {
		ret = open_once(fabric_fid, attr, eq_fid, context);
	} while (resil_files_raised(ret));
	return ret;
}
