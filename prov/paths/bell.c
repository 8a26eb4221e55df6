/* SPDX-License-Identifier: BSD-2-Clause */
/* What RDM sleeps on.  The keeper may take what woke it, and then rings
 * instead. */
#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "paths.h"

int paths_bell_open(struct paths_bell *bell)
{
	int ret;

	bell->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (bell->epoll_fd < 0)
		return -errno;
	bell->event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	ret = bell->event_fd < 0 ?
		      -errno :
		      resil_epoll_add(bell->epoll_fd, bell->event_fd);
	if (ret)
		paths_bell_close(bell);
	return ret;
}

void paths_bell_close(struct paths_bell *bell)
{
	if (bell->epoll_fd >= 0)
		close(bell->epoll_fd);
	if (bell->event_fd >= 0)
		close(bell->event_fd);
	*bell = (struct paths_bell){-1, -1};
}

int paths_bell_add(struct paths_bell *bell, struct fid *lower)
{
	return bell->epoll_fd < 0 ? 0 :
				    resil_epoll_add_fid(bell->epoll_fd, lower);
}

void paths_bell_ring(struct paths_bell *bell)
{
	bell->has_sleeper = false;
	if (bell->event_fd >= 0)
		(void) eventfd_write(bell->event_fd, 1);
}

void paths_bell_await(struct paths_bell *bell)
{
	eventfd_t rings;

	if (!bell->has_sleeper)
		(void) eventfd_read(bell->event_fd, &rings);
	bell->has_sleeper = true;
}

int paths_bell_control(const struct paths_bell *bell, int command, void *arg)
{
	if (command != FI_GETWAIT && command != FI_GETWAITOBJ)
		return -FI_ENOSYS;
	if (bell->epoll_fd < 0)
		return -FI_ENODATA;
	return resil_getwait(bell->epoll_fd, FI_WAIT_FD, command, arg);
}
