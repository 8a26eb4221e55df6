/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Takes events from the lower queue, lets their endpoints act on them, and
 * keeps the rest for the application.  Hold fabric->lock throughout.
 */
#include <errno.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include "dial.h"
#include "loss.h"
#include "peer.h"

#define EVENT_SIZE (sizeof(struct fi_eq_cm_entry) + RESIL_CM_DATA_MAX)

struct resil_eq_event *resil_eq_event_alloc(size_t data_size)
{
	if (data_size > SIZE_MAX - sizeof(struct resil_eq_event))
		return NULL;
	return calloc(1, sizeof(struct resil_eq_event) + data_size);
}

struct resil_eq_event *resil_eq_shutdown_event(struct fid *ep)
{
	struct resil_eq_event *event =
		resil_eq_event_alloc(sizeof(struct fi_eq_cm_entry));

	if (event)
		resil_eq_make_shutdown(event, ep);
	return event;
}

void resil_eq_make_shutdown(struct resil_eq_event *event, struct fid *ep)
{
	event->owner = ep;
	event->type = FI_SHUTDOWN;
	event->len = sizeof(struct fi_eq_cm_entry);
	((struct fi_eq_cm_entry *) event->data)->fid = ep;
}

void resil_eq_event_discard(struct resil_eq_event *event)
{
	if (event->owner && !event->is_error && event->type == FI_CONNREQ)
		resil_freeinfo(((struct fi_eq_cm_entry *) event->data)->info);
	free(event);
}

static void set_event_fd(struct resil_eq *eq, bool set)
{
	eventfd_t count;

	if (set != eq->event_fd_set &&
	    !(set ? eventfd_write(eq->event_fd, 1) :
		    eventfd_read(eq->event_fd, &count)))
		eq->event_fd_set = set;
}

/* The descriptor is readable exactly when there is something to read or do. */
void resil_eq_arm(struct resil_eq *eq)
{
	uint64_t due = RESIL_MIN(RESIL_MIN(eq->dials_due, eq->watch_due),
				 eq->owner_due);
	struct itimerspec spec = {0};

	if (eq->timer_fd < 0)
		return;
	set_event_fd(eq, eq->events);
	if (due == eq->timer_due)
		return;

	if (due != RESIL_NEVER) {
		spec.it_value.tv_sec = (time_t) (due / RESIL_SEC);
		spec.it_value.tv_nsec = (long) (due % RESIL_SEC);
	}
	if (!timerfd_settime(eq->timer_fd, TFD_TIMER_ABSTIME, &spec, NULL))
		eq->timer_due = due;
}

void resil_eq_push(struct resil_eq *eq, struct resil_eq_event *event)
{
	DL_APPEND(eq->events, event);
	resil_eq_arm(eq);
}

int resil_eq_join(struct resil_eq *eq, struct resil_member *member,
		  struct fid *lower)
{
	member->lower = lower;
	HASH_ADD_PTR(eq->members, lower, member);
	if (member->hh.tbl)
		return 0;

	member->lower = NULL;
	return -FI_ENOMEM;
}

void resil_eq_leave(struct resil_eq *eq, struct resil_member *member)
{
	if (member->lower)
		HASH_DELETE(hh, eq->members, member);
	member->lower = NULL;
}

void resil_eq_forget(struct resil_eq *eq, struct fid *owner)
{
	struct resil_eq_event *event, *next;

	DL_FOREACH_SAFE(eq->events, event, next) {
		if (event->owner == owner) {
			DL_DELETE(eq->events, event);
			resil_eq_event_discard(event);
		}
	}
	resil_eq_arm(eq);
}

static int read_lower_error(struct resil_eq *eq, struct resil_eq_event *event)
{
	struct fi_eq_err_entry *error = &event->error;
	ssize_t ret;

	error->err_data = event->data;
	error->err_data_size = RESIL_CM_DATA_MAX;
	ret = fi_eq_readerr(eq->lower, error, 0);
	if (ret <= 0)
		return ret ? (int) ret : -FI_EAGAIN;

	/* A provider may show its own buffer instead of filling ours. */
	error->err_data_size = error->err_data ? RESIL_MIN(error->err_data_size,
							   RESIL_CM_DATA_MAX) :
						 0;
	if (error->err_data_size)
		memmove(event->data, error->err_data, error->err_data_size);
	event->is_error = true;
	return 0;
}

static int read_lower(struct resil_eq *eq, struct resil_eq_event *event)
{
	ssize_t ret;

	*event = (struct resil_eq_event){0};
	/* tcp 1.17 reports a hang-up in the handshake with whatever errno
	 * holds. */
	errno = 0;
	ret = fi_eq_read(eq->lower, &event->type, event->data, EVENT_SIZE, 0);
	if (errno == EMFILE)
		resil_overflow_begin(eq);
	if (ret == -FI_EAVAIL)
		return read_lower_error(eq, event);
	if (ret <= 0)
		return ret ? (int) ret : -FI_EAGAIN;

	event->len = (size_t) ret;
	return 0;
}

static void present_request(struct resil_eq *eq, struct fi_info *info)
{
	/* Without memory it keeps the backend's name, which also works. */
	(void) resil_info_rename(info, eq->fabric->name);
	info->fabric_attr->prov_version = RESIL_PROV_VERSION;
	resil_info_show_handles(info);
}

/* False if the application is not to see the event. */
static bool translate(struct resil_eq *eq, struct resil_eq_event *event)
{
	/* Every kind of entry starts with the object that it is about. */
	struct fi_eq_cm_entry *entry = (struct fi_eq_cm_entry *) event->data;
	fid_t *about = event->is_error ? &event->error.fid : &entry->fid;
	struct resil_member *member;

	HASH_FIND_PTR(eq->members, about, member);
	if (!member)
		return true;

	*about = event->owner = resil_member_owner(member);
	event->error.context = event->owner->context;
	if (event->owner->fclass == FI_CLASS_EP)
		return resil_ep_event(resil_ep_of(event->owner), event);

	if (event->is_error || event->type != FI_CONNREQ)
		return true;
	if (resil_overflow_turns_away(eq, (struct resil_pep *) event->owner,
				      entry->info))
		return false;
	present_request(eq, entry->info);
	return true;
}

static int take_lower_events(struct resil_eq *eq)
{
	int ret;

	for (;;) {
		if (!eq->spare)
			eq->spare = resil_eq_event_alloc(EVENT_SIZE);
		if (!eq->spare)
			return -FI_ENOMEM;

		ret = read_lower(eq, eq->spare);
		if (ret == -FI_EAGAIN)
			return 0;
		if (ret)
			return resil_dials_blame(eq, -ret) ? 0 : ret;

		if (!translate(eq, eq->spare))
			continue;
		DL_APPEND(eq->events, eq->spare);
		eq->spare = NULL;
	}
}

int resil_eq_pump(struct resil_eq *eq)
{
	int ret = take_lower_events(eq);

	resil_dials_run(eq);
	resil_peers_collect_resolvers(eq->fabric);
	resil_watch_run(eq);
	resil_eq_arm(eq);
	return ret;
}
