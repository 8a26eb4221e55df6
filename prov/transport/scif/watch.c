/* SPDX-License-Identifier: BSD-2-Clause */
/* A queue's wait descriptor: its connections, and a signal of its own. */
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "scif.h"

#define BATCH 64

int scif_watch_add(struct scif_watch *watch, int fd, struct scif_reader *reader)
{
	struct epoll_event event = {.events = EPOLLIN, .data.ptr = reader};

	return epoll_ctl(watch->epoll_fd, EPOLL_CTL_ADD, fd, &event) ? -errno :
								       0;
}

void scif_watch_remove(struct scif_watch *watch, int fd)
{
	(void) epoll_ctl(watch->epoll_fd, EPOLL_CTL_DEL, fd, NULL);
}

int scif_watch_open(struct scif_watch *watch)
{
	int ret;

	watch->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (watch->epoll_fd < 0)
		return -errno;
	watch->event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	ret = watch->event_fd < 0 ?
		      -errno :
		      scif_watch_add(watch, watch->event_fd, NULL);
	if (ret)
		scif_watch_close(watch);
	return ret;
}

void scif_watch_close(struct scif_watch *watch)
{
	if (watch->event_fd >= 0)
		close(watch->event_fd);
	close(watch->epoll_fd);
}

/* A reader frees nothing but itself, so the batch stays valid. */
void scif_watch_serve(struct scif_watch *watch)
{
	struct epoll_event events[BATCH];
	int i, count = epoll_wait(watch->epoll_fd, events, BATCH, 0);
	struct scif_reader *reader;

	for (i = 0; i < count; i++) {
		reader = events[i].data.ptr;
		if (reader)
			reader->ready(reader);
		else
			watch->signaled = true;
	}
}

void scif_watch_signal(struct scif_watch *watch)
{
	if (!watch->signaled)
		watch->signaled = !eventfd_write(watch->event_fd, 1);
}

void scif_watch_clear(struct scif_watch *watch)
{
	eventfd_t count;

	if (watch->signaled)
		(void) eventfd_read(watch->event_fd, &count);
	watch->signaled = false;
}

int scif_watch_control(const struct scif_watch *watch, int command, void *arg)
{
	if (command == FI_GETWAIT)
		*(int *) arg = watch->epoll_fd;
	else if (command == FI_GETWAITOBJ)
		*(enum fi_wait_obj *) arg = FI_WAIT_FD;
	else
		return -FI_ENOSYS;
	return 0;
}
