/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The monitor relies on the kernel counting the changes of mappings whose
 * notices are unread.  Before Linux 5.15 it keeps one flag, and clears it when
 * the first of two changes ends.  Vendors' older kernels may have the fix.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "monitor.h"
#include "resil_host.h"

#define TRIAL_TIME (2 * RESIL_SEC)
#define CHANGES	   2

struct change {
	pthread_t thread;
	char *page;
	atomic_int *ended;
};

int resil_uffd_open(void)
{
	struct uffdio_api api = {
		.api = UFFD_API,
		.features = UFFD_FEATURE_EVENT_UNMAP |
			    UFFD_FEATURE_EVENT_REMOVE |
			    UFFD_FEATURE_EVENT_REMAP |
			    UFFD_FEATURE_PAGEFAULT_FLAG_WP,
	};
	int flags = O_CLOEXEC | O_NONBLOCK;
	int uffd = (int) syscall(SYS_userfaultfd, flags | UFFD_USER_MODE_ONLY);

	/* That flag came with Linux 5.11. */
	if (uffd < 0 && errno == EINVAL)
		uffd = (int) syscall(SYS_userfaultfd, flags);
	if (uffd < 0)
		return -EPERM;
	if (!ioctl(uffd, UFFDIO_API, &api) &&
	    api.features & UFFD_FEATURE_PAGEFAULT_FLAG_WP &&
	    !resil_mappings_are_changing(uffd))
		return uffd;
	close(uffd);
	return -ENOTSUP;
}

/*
 * An address is free for reuse before the notice of its unmap is even queued.
 * From then until it is read, this request fails with EAGAIN rather than for
 * its missing argument.
 */
bool resil_mappings_are_changing(int uffd)
{
	return !ioctl(uffd, UFFDIO_WRITEPROTECT, NULL) || errno != EFAULT;
}

/* Returns once the notice is read.  Not munmap, which may have been patched. */
static void *unmap_page(void *arg)
{
	struct change *change = arg;

	(void) syscall(SYS_munmap, change->page, getpagesize());
	++*change->ended;
	return NULL;
}

static bool keeps_waiting(uint64_t end)
{
	(void) poll(NULL, 0, 1);
	return resil_now() < end;
}

/* Both unmaps have begun.  Ends one, and sees whether the other still shows. */
static bool remembers_the_other(int uffd, const struct change *changes)
{
	uint64_t end = resil_now() + TRIAL_TIME;
	struct uffd_msg notice;
	int i;

	for (i = 0; i < CHANGES; i++) {
		while (!msync(changes[i].page, 1, MS_ASYNC)) {
			if (!keeps_waiting(end))
				return false;
		}
	}
	while (read(uffd, &notice, sizeof(notice)) < 0) {
		if (!keeps_waiting(end))
			return false;
	}
	while (!*changes->ended) {
		if (!keeps_waiting(end))
			return false;
	}
	return resil_mappings_are_changing(uffd);
}

static bool try_two_changes(int uffd, char *pages)
{
	size_t size = (size_t) getpagesize();
	struct uffdio_register request = {{(uintptr_t) pages, CHANGES * size},
					  UFFDIO_REGISTER_MODE_WP};
	bool is_watched = !ioctl(uffd, UFFDIO_REGISTER, &request), counts;
	struct change changes[CHANGES];
	struct uffd_msg notice;
	atomic_int ended = 0;
	int started = 0, i;

	for (; is_watched && started < CHANGES; started++) {
		changes[started] =
			(struct change){.page = pages + (size_t) started * size,
					&ended};
		if (resil_thread_create(&changes[started].thread, unmap_page,
					&changes[started]))
			break;
	}
	counts = started == CHANGES && remembers_the_other(uffd, changes);

	while (ended < started) {
		if (read(uffd, &notice, sizeof(notice)) < 0)
			(void) poll(NULL, 0, 1);
	}
	for (i = 0; i < started; i++)
		(void) pthread_join(changes[i].thread, NULL);
	if (started < CHANGES) {
		request.range = (struct uffdio_range){
			(uintptr_t) pages + (size_t) started * size,
			(size_t) (CHANGES - started) * size};
		/* Else the unmap would wait for its own notice to be read. */
		if (!is_watched ||
		    !ioctl(uffd, UFFDIO_UNREGISTER, &request.range))
			(void) munmap(pages + (size_t) started * size,
				      request.range.len);
	}
	return counts;
}

static bool is_5_15_or_later(void)
{
	struct utsname host;
	unsigned long major;
	char *rest;

	if (uname(&host))
		return false;
	major = strtoul(host.release, &rest, 10);
	return major > 5 ||
	       (major == 5 && *rest && strtoul(rest + 1, NULL, 10) >= 15);
}

bool resil_kernel_counts_changes(int uffd)
{
	char *pages;

	if (is_5_15_or_later())
		return true;
	pages = mmap(NULL, CHANGES * (size_t) getpagesize(),
		     PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		     0);
	return pages != MAP_FAILED && try_two_changes(uffd, pages);
}
