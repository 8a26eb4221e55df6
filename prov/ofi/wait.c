/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>

#include "resil_wait.h"

int resil_epoll_add(int epoll_fd, int fd)
{
	struct epoll_event event = {.events = EPOLLIN};

	return epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &event) ? -errno : 0;
}

int resil_epoll_add_fid(int epoll_fd, struct fid *fid)
{
	int fd, ret = fi_control(fid, FI_GETWAIT, &fd);

	return ret ? ret : resil_epoll_add(epoll_fd, fd);
}

int resil_getwait(int fd, enum fi_wait_obj wait_obj, int command, void *arg)
{
	struct fi_wait_pollfd *set = arg;
	size_t room;

	if (command == FI_GETWAITOBJ) {
		*(enum fi_wait_obj *) arg =
			wait_obj == FI_WAIT_POLLFD ? wait_obj : FI_WAIT_FD;
		return 0;
	}
	if (wait_obj != FI_WAIT_POLLFD) {
		*(int *) arg = fd;
		return 0;
	}

	room = set->nfds;
	set->change_index = 1;
	set->nfds = 1;
	if (!room)
		return -FI_ETOOSMALL;
	set->fd[0] = (struct pollfd){.fd = fd, .events = POLLIN};
	return 0;
}
