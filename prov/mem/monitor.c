/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Mappings are registered for write protection, which is never turned on: so
 * there are no faults to serve, only notices of unmap, move and discard.
 *
 * The call that changes a mapping waits until its notice is read, perhaps with
 * malloc's lock held, and libfabric allocates under the lock that notify()
 * takes.  So one thread only reads notices, and another passes them on.
 */
#include <errno.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>

#include <stdatomic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "monitor.h"
#include "resil_cache.h"

#include <rdma/fi_ext.h>

#define MOST_PENDING 64

static struct fid_mem_monitor monitor;
static int uffd = -1;
static atomic_bool started, in_use;
static const char *_Atomic fault = "it has not started";

/* Held across a read, so a notice is always either the kernel's or pending. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_pending = PTHREAD_COND_INITIALIZER;
static struct resil_range pending[MOST_PENDING];
static size_t pending_count;

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

bool resil_cache_enter(void)
{
	return !fault && FI_MAJOR(fi_version()) >= 2 &&
	       !pthread_mutex_lock(&turn);
}

void resil_cache_leave(bool entered)
{
	if (entered)
		pthread_mutex_unlock(&turn);
}

/* Hold the lock. */
static void add_pending(uint64_t start, uint64_t end)
{
	struct resil_range *last = &pending[MOST_PENDING - 1];

	if (pending_count < MOST_PENDING)
		pending[pending_count++] = (struct resil_range){start, end};
	else
		*last = (struct resil_range){RESIL_MIN(start, last->start),
					     RESIL_MAX(end, last->end)};
	pthread_cond_signal(&has_pending);
}

/* False if the descriptor is of no more use, as when the program closed it. */
static bool read_notice(void)
{
	struct uffd_msg notice;
	ssize_t len;
	bool works;

	pthread_mutex_lock(&lock);
	len = read(uffd, &notice, sizeof(notice));
	works = len == sizeof(notice) || (len < 0 && errno == EAGAIN);
	if (len == sizeof(notice) && notice.event == UFFD_EVENT_REMAP)
		add_pending(notice.arg.remap.from,
			    notice.arg.remap.from + notice.arg.remap.len);
	else if (len == sizeof(notice))
		add_pending(notice.arg.remove.start, notice.arg.remove.end);
	pthread_mutex_unlock(&lock);
	return works;
}

static void *read_notices(void *unused)
{
	struct pollfd readable = {uffd, POLLIN};

	do {
		(void) poll(&readable, 1, -1);
	} while (read_notice());
	fault = "its userfaultfd was closed";
	return NULL;
}

static void *pass_notices_on(void *unused)
{
	struct resil_range range;
	bool entered;

	for (;;) {
		pthread_mutex_lock(&lock);
		while (!pending_count)
			pthread_cond_wait(&has_pending, &lock);
		range = pending[0];
		pthread_mutex_unlock(&lock);

		entered = resil_cache_enter();
		/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
		monitor.import_ops->notify(&monitor, (void *) range.start,
					   range.end - range.start);
		resil_cache_leave(entered);

		pthread_mutex_lock(&lock);
		memmove(pending, pending + 1,
			--pending_count * sizeof(*pending));
		pthread_mutex_unlock(&lock);
	}
	return NULL;
}

static bool monitor_valid(struct fid_mem_monitor *self, const void *addr,
			  size_t len)
{
	uintptr_t start = (uintptr_t) addr;
	bool valid = true;
	size_t i;

	if (fault || resil_mappings_are_changing(uffd))
		return false;

	pthread_mutex_lock(&lock);
	for (i = 0; i < pending_count; i++)
		valid &= pending[i].end <= start ||
			 pending[i].start >= start + len;
	pthread_mutex_unlock(&lock);
	return valid;
}

/* Whole mappings: watching a part would split one, and mremap refuses that. */
static int monitor_subscribe(struct fid_mem_monitor *self, const void *addr,
			     size_t len)
{
	struct resil_range range = {(uintptr_t) addr, (uintptr_t) addr + len};
	struct uffdio_register request = {.mode = UFFDIO_REGISTER_MODE_WP};

	if (fault || !resil_widen_to_private_mappings(&range))
		return -FI_ENOSYS;
	request.range =
		(struct uffdio_range){range.start, range.end - range.start};
	return ioctl(uffd, UFFDIO_REGISTER, &request) ? -FI_EFAULT : 0;
}

/* Other registrations may lie in the same mapping. */
static void monitor_unsubscribe(struct fid_mem_monitor *self, const void *addr,
				size_t len)
{
}

/* Its copy of the descriptor speaks of the parent's memory. */
static void disown_in_child(void)
{
	fault = "the process has forked";
	if (uffd >= 0)
		close(uffd);
	uffd = -1;
}

static const char *set_up(void)
{
	const char *why = NULL;
	int ret = resil_uffd_open();

	if (ret == -ENOTSUP)
		return "this kernel's userfaultfd has no write protection";
	if (ret < 0)
		return "the userfaultfd call is refused, as by a container's "
		       "seccomp profile";

	uffd = ret;
	if (!resil_kernel_counts_changes(uffd))
		why = "it needs Linux 5.15, or that release's count of "
		      "userfaultfd events, which a trial did not find here";
	else if (access("/proc/self/maps", R_OK))
		why = "/proc is not mounted";
	else if (pthread_atfork(NULL, NULL, disown_in_child) ||
		 resil_thread_start(pass_notices_on, NULL) ||
		 resil_thread_start(read_notices, NULL))
		why = "its threads cannot be started";
	if (why) {
		close(uffd);
		uffd = -1;
	}
	return why;
}

/* Never fails: efa would fail with it, but runs if every range is declined. */
static int monitor_start(struct fid_mem_monitor *self)
{
	in_use = true;
	if (!atomic_exchange(&started, true))
		fault = set_up();
	return 0;
}

/* The threads stay, for mappings stay registered. */
static void monitor_stop(struct fid_mem_monitor *self)
{
	in_use = false;
}

static struct fi_ops_mem_monitor monitor_ops = {
	.size = sizeof(struct fi_ops_mem_monitor),
	.start = monitor_start,
	.stop = monitor_stop,
	.subscribe = monitor_subscribe,
	.unsubscribe = monitor_unsubscribe,
	.valid = monitor_valid,
};

int resil_monitor_import(void)
{
	monitor.fid.fclass = FI_CLASS_MEM_MONITOR;
	monitor.export_ops = &monitor_ops;
	return fi_import(FI_VERSION(1, 13), "mr_cache", NULL, 0, 0,
			 &monitor.fid, NULL);
}

/* A debug build of libfabric asserts that the import was closed. */
void resil_cache_cleanup(void)
{
	if (monitor.fid.ops && !in_use)
		(void) fi_close(&monitor.fid);
}

bool resil_monitor_started(void)
{
	return started;
}

const char *resil_monitor_fault(void)
{
	return fault;
}
