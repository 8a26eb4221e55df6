/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Our own waits poll the backend's descriptors directly.  An epoll set is made
 * only for the program, since Linux limits how they may nest.
 */
#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "ep.h"
#include "resil_limits.h"

#define FDS_ON_STACK (1 + 8 * RDM_EP_FDS)
/* Without descriptors: how long after the last packet to stay awake, and then
 * how long to nap. */
#define SPIN_TIME (2 * RESIL_MSEC)
#define NAP_TIME  (200 * RESIL_USEC)

void rdm_waiter_signal(struct rdm_waiter *waiter)
{
	if (waiter->event_fd >= 0 && !eventfd_write(waiter->event_fd, 1))
		waiter->is_rung = true;
}

void rdm_waiter_ring(struct rdm_waiter *waiter)
{
	waiter->is_armed = false;
	waiter->unwoken = waiter->sleepers;
	waiter->rings++;
	rdm_waiter_signal(waiter);
}

static void progress_all(struct rdm_waiter *waiter)
{
	eventfd_t count;
	size_t i;

	/* A thread that has yet to wake must still find it readable. */
	if (!waiter->unwoken && atomic_exchange(&waiter->is_rung, false))
		(void) eventfd_read(waiter->event_fd, &count);
	/* Our own completions need wake only others. */
	waiter->is_armed &= waiter->sleepers || waiter->epoll_fd >= 0;
	for (i = 0; i < waiter->ep_count; i++)
		rdm_progress_with_events(waiter->eps[i]);
}

static int arm(struct rdm_waiter *waiter)
{
	size_t i;

	for (i = 0; i < waiter->ep_count; i++) {
		if (rdm_ep_trywait(waiter->eps[i]))
			return -FI_EAGAIN;
	}
	waiter->is_armed = true;
	return 0;
}

int rdm_waiter_try(struct rdm_waiter *waiter)
{
	int ret;

	if (waiter->event_fd < 0)
		return -FI_EINVAL;
	rdm_lock(waiter->domain);
	progress_all(waiter);
	ret = waiter->is_ready(waiter) ? -FI_EAGAIN : arm(waiter);
	rdm_unlock(waiter->domain);
	return ret;
}

bool rdm_waiter_can_sleep(const struct rdm_waiter *waiter)
{
	size_t i;

	for (i = 0; i < waiter->ep_count; i++) {
		if (waiter->eps[i]->is_enabled && !waiter->eps[i]->has_fds)
			return false;
	}
	return waiter->event_fd >= 0;
}

static void nap(struct rdm_waiter *waiter)
{
	uint64_t now = resil_now();
	bool is_lively = waiter->kind == FI_WAIT_YIELD;
	size_t i;

	for (i = 0; i < waiter->ep_count; i++)
		is_lively |=
			now - rdm_ep_busy_at(waiter->eps[i], now) < SPIN_TIME;
	rdm_unlock(waiter->domain);
	if (is_lively)
		(void) sched_yield();
	else
		(void) nanosleep(&(struct timespec){.tv_nsec = NAP_TIME}, NULL);
	rdm_lock(waiter->domain);
}

static int poll_all(struct rdm_waiter *waiter, struct pollfd *fds, uint64_t end)
{
	struct resil_status_head *head = waiter->domain->status.head;
	bool is_programs = waiter != rdm_thread_waiter(waiter->domain);
	unsigned int rings = waiter->rings;
	size_t count = 0, i, j;
	int ret;

	fds[count++] = (struct pollfd){waiter->event_fd, POLLIN};
	for (i = 0; i < waiter->ep_count; i++) {
		for (j = 0;
		     j < waiter->eps[i]->fd_count && waiter->eps[i]->is_enabled;
		     j++)
			fds[count++] =
				(struct pollfd){waiter->eps[i]->fds[j], POLLIN};
	}
	waiter->sleepers++;
	head->sleepers += is_programs;
	rdm_unlock(waiter->domain);
	ret = poll(fds, count, resil_ms_until(end)) < 0 && errno == EINTR ?
		      -FI_EINTR :
		      0;
	rdm_lock(waiter->domain);
	waiter->sleepers--;
	head->sleepers -= is_programs;
	waiter->unwoken -= rings != waiter->rings;
	return ret;
}

int rdm_waiter_sleep(struct rdm_waiter *waiter, uint64_t end,
		     bool (*is_done)(const void *arg), const void *arg)
{
	size_t count = 1 + waiter->ep_count * RDM_EP_FDS;
	struct pollfd on_stack[FDS_ON_STACK], *fds = on_stack;
	int ret = 0;

	if (!rdm_waiter_can_sleep(waiter)) {
		rdm_progress_each(waiter);
		if (!is_done(arg))
			nap(waiter);
		return 0;
	}
	progress_all(waiter);
	if (is_done(arg))
		return 0;
	if (arm(waiter)) {
		/* Lets other threads in. */
		rdm_unlock(waiter->domain);
		rdm_lock(waiter->domain);
		return 0;
	}

	if (count > FDS_ON_STACK)
		fds = calloc(count, sizeof(*fds));
	if (fds)
		ret = poll_all(waiter, fds, end);
	else
		nap(waiter);
	if (fds != on_stack)
		free(fds);
	return ret;
}

int rdm_waiter_watch(struct rdm_waiter *waiter, struct rdm_ep *ep)
{
	int ret = 0;

	for (size_t i = 0; i < ep->fd_count && !ret && waiter->epoll_fd >= 0;
	     i++) {
		ret = resil_epoll_add(waiter->epoll_fd, ep->fds[i]);
		/* By another member of the wait set. */
		if (ret == -EEXIST)
			ret = 0;
	}
	rdm_waiter_wake(waiter);
	return ret;
}

int rdm_waiter_attach(struct rdm_waiter *waiter, struct rdm_ep *ep)
{
	struct rdm_ep **eps;
	size_t i;

	for (i = 0; i < waiter->ep_count; i++) {
		if (waiter->eps[i] == ep)
			return 0;
	}
	eps = reallocarray(waiter->eps, i + 1, sizeof(*eps));
	if (!eps)
		return -FI_ENOMEM;
	waiter->eps = eps;
	eps[waiter->ep_count++] = ep;
	return 0;
}

void rdm_waiter_detach(struct rdm_waiter *waiter, struct rdm_ep *ep)
{
	size_t i, j;

	for (i = 0; i < waiter->ep_count && waiter->eps[i] != ep; i++)
		;
	if (i == waiter->ep_count)
		return;
	waiter->eps[i] = waiter->eps[--waiter->ep_count];
	for (j = 0; j < ep->fd_count && waiter->epoll_fd >= 0; j++)
		(void) epoll_ctl(waiter->epoll_fd, EPOLL_CTL_DEL, ep->fds[j],
				 NULL);
	rdm_waiter_wake(waiter);
}

static int make_epoll_set(struct rdm_waiter *waiter)
{
	size_t i;
	int ret;

	do {
		waiter->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
		ret = waiter->epoll_fd < 0 ? -errno : 0;
	} while (resil_files_raised(ret));
	if (ret)
		return ret;
	ret = resil_epoll_add(waiter->epoll_fd, waiter->event_fd);
	for (i = 0; i < waiter->ep_count && !ret; i++)
		ret = rdm_waiter_watch(waiter, waiter->eps[i]);
	if (ret) {
		close(waiter->epoll_fd);
		waiter->epoll_fd = -1;
	}
	return ret;
}

int rdm_waiter_control(struct rdm_waiter *waiter, int command, void *arg)
{
	int ret = 0;

	if (command != FI_GETWAIT && command != FI_GETWAITOBJ)
		return -FI_ENOSYS;
	if (!arg)
		return -FI_EINVAL;
	if (waiter->set)
		return fi_control(&waiter->set->fid, command, arg);
	if (waiter->kind == FI_WAIT_NONE)
		return -FI_ENODATA;
	if (!waiter->needs_fds) {
		if (command == FI_GETWAITOBJ)
			*(enum fi_wait_obj *) arg = FI_WAIT_YIELD;
		return command == FI_GETWAIT ? -FI_ENODATA : 0;
	}
	rdm_lock(waiter->domain);
	if (command == FI_GETWAIT && waiter->epoll_fd < 0)
		ret = make_epoll_set(waiter);
	rdm_unlock(waiter->domain);
	return ret ? ret :
		     resil_getwait(waiter->epoll_fd, waiter->kind, command,
				   arg);
}

static int member_trywait(struct resil_wait_member *member)
{
	return rdm_waiter_try(
		resil_container(member, struct rdm_waiter, member));
}

static int join_set(struct rdm_waiter *waiter, struct fid_wait *set)
{
	int ret;

	waiter->member.trywait = member_trywait;
	ret = resil_wait_join(set, &waiter->member);
	if (ret < 0)
		return ret;
	waiter->epoll_fd = ret;
	ret = resil_epoll_add(waiter->epoll_fd, waiter->event_fd);
	if (ret)
		resil_wait_leave(set, &waiter->member);
	else
		waiter->set = set;
	return ret;
}

int rdm_waiter_open(struct rdm_waiter *waiter, struct fid_wait *set)
{
	int ret = 0;

	waiter->event_fd = waiter->epoll_fd = -1;
	if (waiter->kind == FI_WAIT_MUTEX_COND)
		return -FI_ENOSYS;
	if (waiter->kind > FI_WAIT_POLLFD)
		return -FI_EINVAL;
	while (waiter->kind != FI_WAIT_NONE) {
		waiter->event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
		ret = waiter->event_fd < 0 ? -errno : 0;
		if (!resil_files_raised(ret))
			break;
	}
	if (!ret && waiter->kind == FI_WAIT_SET &&
	    (ret = join_set(waiter, set)))
		close(waiter->event_fd);
	return ret;
}

int rdm_waiter_close(struct rdm_waiter *waiter)
{
	bool is_busy;

	rdm_lock(waiter->domain);
	is_busy = waiter->ep_count || waiter->polls;
	rdm_unlock(waiter->domain);
	if (is_busy)
		return -FI_EBUSY;

	if (waiter->set) {
		(void) epoll_ctl(waiter->epoll_fd, EPOLL_CTL_DEL,
				 waiter->event_fd, NULL);
		resil_wait_leave(waiter->set, &waiter->member);
	} else if (waiter->epoll_fd >= 0) {
		close(waiter->epoll_fd);
	}
	if (waiter->event_fd >= 0)
		close(waiter->event_fd);
	free(waiter->eps);
	return 0;
}
