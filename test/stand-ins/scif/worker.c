/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The thread that stands for the hardware: it lands asynchronous copies and
 * notices lost nodes.  A process that needs neither does not have it.
 */
#include <pthread.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <utlist.h>

#include "device.h"

/* A state file that is being rewritten is empty for a moment. */
#define TICKS_TO_LOSS 2

static pthread_t thread;
static bool running, exiting;

static void sever(struct endpoint *ep)
{
	ep->severed = true;
	ep->job_count = 0;
	if (!node_is_up(&ep->settings, ep->peer.node))
		mappings_revoke(ep);
	shutdown(ep->fd, SHUT_RDWR);
}

static bool same_route(const struct endpoint *a, const struct endpoint *b)
{
	return a->settings.network == b->settings.network &&
	       a->settings.node == b->settings.node &&
	       a->peer.node == b->peer.node;
}

static void watch_nodes(void)
{
	struct endpoint *ep, *checked = NULL;
	bool up = true;

	DL_FOREACH(endpoints, ep) {
		if (!crosses_nodes(ep) || ep->severed)
			continue;
		if (!checked || !same_route(ep, checked))
			up = route_is_up(&ep->settings, ep->peer.node);
		checked = ep;
		ep->ticks_down = up ? 0 : ep->ticks_down + 1;
		if (ep->ticks_down == TICKS_TO_LOSS)
			sever(ep);
	}
}

static void *work(void *unused)
{
	int64_t next_watch = 0;

	device_lock();
	while (!exiting) {
		struct endpoint *ep;
		int64_t until;

		if (now() >= next_watch) {
			watch_nodes();
			next_watch = now() + TICK;
		}
		until = next_watch;
		DL_FOREACH(endpoints, ep) {
			int64_t due = dma_progress(ep);

			until = MIN(until, due);
		}
		device_idle(until);
	}
	device_unlock();
	return NULL;
}

int worker_start(void)
{
	sigset_t all, before;

	if (running)
		return 0;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	running = !pthread_create(&thread, NULL, work, NULL);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return running ? 0 : -ENOMEM;
}

void worker_after_fork(void)
{
	running = false;
}

/* Copies outlive an exit on a card.  The join is for leak checkers. */
__attribute__((destructor)) static void worker_stop(void)
{
	struct endpoint *ep;

	if (!running || device_locked())
		return;
	device_lock();
	DL_FOREACH(endpoints, ep)
		dma_drain(ep);
	exiting = true;
	device_wake();
	device_unlock();
	pthread_join(thread, NULL);
}
