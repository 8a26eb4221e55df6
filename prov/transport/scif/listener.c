/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A connect ends only when the listener's process accepts, and must not wait
 * for a program that is busy.  So each listener has a thread that takes
 * connections from the driver at once.  Nobody waits for it to end, since an
 * accept can be stuck for as long as the other node is.
 */
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "resil_limits.h"
#include "scif.h"

#define REST_MS 10

struct scif_listener {

	/* Runs accept_until_stopped as its errand. */
	struct scif_conn *bound;
	int stop_fd;
	/* Opened ahead, so that even without descriptors a peer gets a no. */
	struct scif_request *spare;

	/* bound->lock guards this. */
	struct scif_request *arrivals;
};

static void free_request(struct scif_request *request)
{
	if (request)
		scif_conn_close(request->conn);
	free(request);
}

static struct scif_request *new_request(const struct scif_device *device)
{
	struct scif_request *request = calloc(1, sizeof(*request));
	int ret;

	if (!request)
		return NULL;
	do {
		ret = scif_conn_open(device, &request->conn);
	} while (resil_files_raised(ret));
	if (!ret)
		return request;
	free(request);
	return NULL;
}

static void hand_over(struct scif_listener *listener,
		      struct scif_request *request)
{
	struct scif_conn *bound = listener->bound;

	pthread_mutex_lock(&bound->lock);
	DL_APPEND(listener->arrivals, request);
	if (!bound->abandoned)
		(void) eventfd_write(bound->notify_fd, 1);
	pthread_mutex_unlock(&bound->lock);
}

static bool accept_one(struct scif_listener *listener)
{
	struct scif_request *request = listener->spare;
	int ret;

	if (!request)
		request = listener->spare =
			new_request(&listener->bound->device);
	if (!request)
		return false;

	ret = scif_accept(listener->bound->end, request->conn->end,
			  &request->conn->peer);
	if (ret)
		return false;
	request->conn->reached = true;
	listener->spare = new_request(&listener->bound->device);
	if (listener->spare)
		hand_over(listener, request);
	else
		free_request(request);
	return true;
}

static void listener_free(struct scif_listener *listener)
{
	struct scif_request *request, *next;

	DL_FOREACH_SAFE(listener->arrivals, request, next)
		free_request(request);
	free_request(listener->spare);
	if (listener->stop_fd >= 0)
		close(listener->stop_fd);
	free(listener);
}

static int accept_until_stopped(struct scif_conn *bound)
{
	struct scif_listener *listener = bound->errand_arg;
	struct pollfd fds[] = {{listener->stop_fd, POLLIN},
			       {bound->end.fd, POLLIN}};

	while (!fds[0].revents) {
		if (poll(fds, RESIL_COUNT(fds), -1) < 0 ||
		    (!fds[0].revents && !accept_one(listener)))
			(void) poll(fds, 1, REST_MS);
	}
	/* Waits until scif_listener_stop has let go. */
	pthread_mutex_lock(&bound->lock);
	pthread_mutex_unlock(&bound->lock);
	listener_free(listener);
	return 0;
}

int scif_listener_start(struct scif_conn *bound, int notify_fd,
			struct scif_listener **result)
{
	struct scif_listener *listener = calloc(1, sizeof(*listener));
	int ret;

	if (!listener)
		return -FI_ENOMEM;

	listener->bound = bound;
	listener->stop_fd = eventfd(0, EFD_CLOEXEC);
	ret = listener->stop_fd < 0 ? -errno : scif_listen(bound->end);
	if (!ret) {
		listener->spare = new_request(&bound->device);
		bound->errand_arg = listener;
		ret = scif_errand_start(bound, accept_until_stopped, notify_fd);
	}
	if (ret)
		listener_free(listener);
	else
		*result = listener;
	return ret;
}

struct scif_request *scif_listener_take(struct scif_listener *listener)
{
	struct scif_request *request;

	pthread_mutex_lock(&listener->bound->lock);
	request = listener->arrivals;
	if (request)
		DL_DELETE(listener->arrivals, request);
	pthread_mutex_unlock(&listener->bound->lock);
	return request;
}

void scif_listener_stop(struct scif_listener *listener)
{
	struct scif_conn *bound = listener->bound;

	/* The thread frees both, but not before it has seen the signal. */
	scif_conn_close(bound);
	pthread_mutex_lock(&bound->lock);
	(void) eventfd_write(listener->stop_fd, 1);
	pthread_mutex_unlock(&bound->lock);
}
