/* SPDX-License-Identifier: BSD-2-Clause */
/* poll: sleeps on the sockets, but reports what the driver would. */
#include <sys/param.h>

#include "device.h"

static int connected_events(const struct endpoint *ep)
{
	int socket = socket_events(ep);
	int events = socket & POLLHUP;

	if (socket & POLLIN && ep->sides[THEIRS]->unread)
		events |= POLLIN;
	if (ep->sides[OURS]->unread < STREAM_CAPACITY &&
	    (is_mainline(ep) || !(socket & POLLHUP)))
		events |= POLLOUT;
	return events;
}

static int endpoint_events(struct endpoint *ep, int asked)
{
	connect_progress(ep);
	if (ep->uncollected && (is_mainline(ep) || asked & POLLOUT))
		return ep->connect_ended ? POLLOUT : 0;

	switch (ep->state) {
	case CONNECTED:
		return connected_events(ep);
	case LISTENING:
		if (!is_mainline(ep) && !(asked & POLLIN))
			return POLLERR;
		return socket_events(ep) & POLLIN;
	default:
		return is_mainline(ep) || asked & (POLLIN | POLLOUT) ? POLLERR :
								       0;
	}
}

/* Sets *unannounced if the entry waits for what its socket will not tell. */
static void report(struct pollfd *entry, short from_kernel, bool *unannounced)
{
	struct endpoint *ep = endpoint_enter(entry->fd);

	entry->revents = from_kernel;
	if (!ep)
		return;
	entry->revents = (short) (endpoint_events(ep, entry->events) &
				  (entry->events | POLLERR | POLLHUP));
	if (entry->events & POLLOUT || ep->state == CONNECTING)
		*unannounced = true;
	endpoint_leave(ep);
}

int device_poll(struct pollfd *fds, nfds_t count, int timeout_ms)
{
	int64_t deadline = now() + timeout_ms * MILLISECOND;
	struct pollfd sockets[count];
	int wait_ms = 0;

	for (nfds_t i = 0; i < count; i++) {
		sockets[i] = fds[i];
		if (is_endpoint(fds[i].fd))
			sockets[i].events &= POLLIN;
	}

	for (;;) {
		int woken = NEXT(poll)(sockets, count, wait_ms), ready = 0;
		bool unannounced = false;
		int64_t left;

		if (woken < 0)
			return -1;
		for (nfds_t i = 0; i < count; i++) {
			report(&fds[i], sockets[i].revents, &unannounced);
			ready += fds[i].revents != 0;
		}
		left = deadline - now();
		if (ready || (timeout_ms >= 0 && left <= 0))
			return ready;

		wait_ms =
			timeout_ms < 0 ? -1 : (int) howmany(left, MILLISECOND);
		if (unannounced)
			wait_ms = 1;
		/* A socket event that the driver hides would make this spin. */
		if (woken && NEXT(poll)(NULL, 0, 1) < 0)
			return -1;
	}
}
