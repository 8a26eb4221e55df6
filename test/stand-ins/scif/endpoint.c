/* SPDX-License-Identifier: BSD-2-Clause */
/* Which descriptors are endpoints, and how long an endpoint lives. */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <unistd.h>
#include <utlist.h>

#include "device.h"

#define MAX_DESCRIPTORS 65536

struct endpoint *endpoints;

/* Read without the lock, so that other descriptors never wait for it. */
static struct endpoint *_Atomic by_descriptor[MAX_DESCRIPTORS];
static pid_t process;

bool is_endpoint(int fd)
{
	return fd >= 0 && fd < MAX_DESCRIPTORS && by_descriptor[fd] &&
	       !device_locked();
}

struct endpoint *endpoint_new(const struct settings *settings, int fd)
{
	struct endpoint *ep = calloc(1, sizeof(*ep));

	if (!ep)
		return NULL;
	ep->settings = *settings;
	ep->fd = fd;
	ep->holders = 1;
	DL_APPEND(endpoints, ep);
	return ep;
}

static void endpoint_free(struct endpoint *ep)
{
	DL_DELETE(endpoints, ep);
	windows_release(ep);
	port_put(ep->port);
	if (ep->fd >= 0)
		close(ep->fd);
	if (ep->link)
		shmdt(ep->link);
	free(ep->jobs);
	free(ep);
}

static void drop_unregistered(const struct endpoint *listener)
{
	struct endpoint *ep, *next;

	DL_FOREACH_SAFE(endpoints, ep, next) {
		if (ep->listener == listener)
			endpoint_free(ep);
	}
}

void endpoint_put(struct endpoint *ep)
{
	if (--ep->holders)
		return;
	if (!ep->inherited && !check_connected(ep))
		wait_out_stall(ep);
	dma_drain(ep);
	if (ep->state == LISTENING)
		drop_unregistered(ep);
	endpoint_free(ep);
}

/* Takes the lock and holds the endpoint, unless fd is something else. */
struct endpoint *endpoint_enter(int fd)
{
	struct endpoint *ep;

	if (!is_endpoint(fd))
		return NULL;
	device_lock();
	ep = by_descriptor[fd];
	if (ep)
		ep->holders++;
	else
		device_unlock();
	return ep;
}

void endpoint_leave(struct endpoint *ep)
{
	endpoint_put(ep);
	device_unlock();
}

/* The caller has entered the endpoint, and closes the socket by leaving. */
int endpoint_close(struct endpoint *ep)
{
	int fd = ep->fd;

	/* A child of vfork has its own descriptors but its parent's memory. */
	if (getpid() != process)
		return close(fd);

	by_descriptor[fd] = NULL;
	if (--ep->holders > 1) {
		ep->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
		close(fd);
	}
	return 0;
}

/* Moves the socket fd to the endpoint's number, which keeps its flags. */
int endpoint_swap_socket(struct endpoint *ep, int fd)
{
	int on_exec = fcntl(ep->fd, F_GETFD) & FD_CLOEXEC ? O_CLOEXEC : 0;

	fcntl(fd, F_SETFL, fcntl(ep->fd, F_GETFL));
	return dup3(fd, ep->fd, on_exec) < 0 ? -errno : 0;
}

short socket_events(const struct endpoint *ep)
{
	struct pollfd entry = {ep->fd, POLLIN};

	if (ep->fd < 0)
		return POLLHUP;
	while (NEXT(poll)(&entry, 1, 0) < 0 && errno == EINTR)
		;
	return entry.revents;
}

int check_connected(const struct endpoint *ep)
{
	if (ep->state != CONNECTED)
		return -ENOTCONN;
	return socket_events(ep) & POLLHUP ? -ECONNRESET : 0;
}

/* Only the descriptors come along: no calls, mappings or queued copies. */
static void after_fork_in_child(void)
{
	struct endpoint *ep, *next;

	process = getpid();
	worker_after_fork();
	mappings_after_fork();
	DL_FOREACH_SAFE(endpoints, ep, next) {
		ep->inherited = true;
		ep->holders = 1;
		ep->job_count = 0;
		windows_release(ep);
		if (ep->fd < 0 || ep->fd >= MAX_DESCRIPTORS ||
		    by_descriptor[ep->fd] != ep)
			endpoint_free(ep);
	}
	device_unlock();
}

static void watch_forks(void)
{
	process = getpid();
	pthread_atfork(device_lock, device_unlock, after_fork_in_child);
}

int device_open(int flags)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int type = SOCK_STREAM | (flags & (O_CLOEXEC | O_NONBLOCK));
	struct settings settings;
	struct endpoint *ep;
	int fd, ret;

	ret = settings_read(&settings);
	if (ret)
		return ret;
	if (network_has(settings.dir, "denied"))
		return -EACCES;

	pthread_once(&once, watch_forks);
	fd = socket(AF_UNIX, type, 0);
	if (fd < 0)
		return -errno;
	if (fd >= MAX_DESCRIPTORS) {
		close(fd);
		return -EMFILE;
	}

	device_lock();
	ep = endpoint_new(&settings, fd);
	by_descriptor[fd] = ep;
	if (!ep)
		close(fd);
	device_unlock();
	return ep ? fd : -ENOMEM;
}
