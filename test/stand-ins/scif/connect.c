/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The handshake.  The caller makes the shared link and queues a socket whose
 * name is the request, so the listener never waits for the caller to run.
 * The listener answers with one byte.
 */
#include <fcntl.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <unistd.h>
#include <utlist.h>

#include "device.h"

#define TOKEN_HIGH_BITS UINT64_C(0xffff880000000000)

struct request {
	sa_family_t family;
	char abstract, label[5];
	uint64_t network;
	int64_t deadline;
	int segment;
	struct address caller;
};

static void join_link(struct endpoint *ep, struct side *link, bool calling)
{
	ep->link = link;
	ep->sides[OURS] = &link[calling];
	ep->sides[THEIRS] = &link[!calling];
}

static int queue_request(struct endpoint *ep, int segment)
{
	struct request request = {
		.family = AF_UNIX,
		.label = "scif",
		.network = ep->settings.network,
		.deadline = ep->connect_deadline,
		.segment = segment,
		.caller = {ep->settings.node, port_number(ep->port)},
	};
	int fd, ret;

	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0)
		return -errno;
	ret = bind(fd, (struct sockaddr *) &request, sizeof(request)) ?
		      -errno :
		      port_dial(ep, fd);
	if (!ret)
		ret = endpoint_swap_socket(ep, fd);
	close(fd);
	return ret;
}

static void connect_end(struct endpoint *ep, int result)
{
	ep->connect_result = result;
	ep->connect_ended |= ep->uncollected;
	ep->state = result ? BOUND : CONNECTED;
	if (!result || !ep->link)
		return;
	shutdown(ep->fd, SHUT_RDWR);
	shmdt(ep->link);
	ep->link = NULL;
}

static void connect_begin(struct endpoint *ep, struct address peer)
{
	struct side *link;
	int segment, ret;

	ep->state = CONNECTING;
	ep->peer = peer;
	ep->connect_deadline = now() + ep->settings.timeout;
	link = segment_new(2 * sizeof(*link), &segment);
	if (!link) {
		connect_end(ep, -ENOMEM);
		return;
	}
	join_link(ep, link, true);
	ret = queue_request(ep, segment);
	if (ret)
		connect_end(ep, ret);
}

void connect_progress(struct endpoint *ep)
{
	ssize_t length;
	bool refused;
	char answer;

	if (ep->state != CONNECTING)
		return;
	length = recv(ep->fd, &answer, 1, MSG_DONTWAIT);
	refused = !length || (length < 0 && errno != EAGAIN);
	if (length > 0)
		connect_end(ep, 0);
	else if (!route_is_up(&ep->settings, ep->peer.node))
		connect_end(ep, -ENODEV);
	else if (now() >= ep->connect_deadline)
		connect_end(ep, is_mainline(ep) ? -ECONNREFUSED : -ENODEV);
	else if (refused)
		connect_end(ep, -ECONNREFUSED);
}

static void connect_wait(struct endpoint *ep)
{
	while (ep->state == CONNECTING) {
		int interrupted = device_wait(ep->fd, POLLIN, TICK);

		connect_progress(ep);
		if (interrupted && !is_mainline(ep) && ep->state == CONNECTING)
			connect_end(ep, -EINTR);
	}
}

static int connect_collect(struct endpoint *ep, struct connect_arg *arg)
{
	if (ep->state == CONNECTING)
		return -EINPROGRESS;
	ep->uncollected = false;
	if (!ep->connect_result)
		arg->self = (struct address){ep->settings.node,
					     port_number(ep->port)};
	return ep->connect_result;
}

int connect_call(struct endpoint *ep, struct connect_arg *arg)
{
	int port = 0, ret;

	wait_out_stall(ep);
	if (!route_is_up(&ep->settings, arg->peer.node))
		return -ENODEV;
	if (ep->uncollected)
		return connect_collect(ep, arg);
	if (ep->state == LISTENING)
		return -EOPNOTSUPP;
	if (ep->state == CONNECTING || ep->state == CONNECTED)
		return check_connected(ep) == -ECONNRESET ? -EINVAL : -EISCONN;

	if (ep->state == UNBOUND) {
		ret = port_bind(ep, &port);
		if (ret)
			return ret;
		/* Mainline takes the new port for an error, and returns it. */
		if (is_mainline(ep)) {
			port_put(ep->port);
			ep->port = NULL;
			ep->state = UNBOUND;
			arg->self = (struct address){ep->settings.node, port};
			return port;
		}
	}

	ep->uncollected = fcntl(ep->fd, F_GETFL) & O_NONBLOCK;
	connect_begin(ep, arg->peer);
	if (ep->uncollected)
		return -EINPROGRESS;
	connect_wait(ep);
	return connect_collect(ep, arg);
}

/* Mainline waits for an acknowledgement that a timed-out caller never sends. */
static int late_accept(const struct endpoint *listener, unsigned int node)
{
	if (!is_mainline(listener))
		return -EAGAIN;
	while (route_is_up(&listener->settings, node))
		device_wait(-1, 0, TICK);
	return -ENODEV;
}

/* Takes over fd.  Returns -EAGAIN if the caller has gone. */
static int answer_request(struct endpoint *listener, int fd,
			  const struct request *request, struct accept_arg *arg)
{
	static uint64_t accepted;
	struct side *link = segment_attach(request->segment);
	struct endpoint *ep = NULL;

	if (link && send(fd, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL) == 1)
		ep = endpoint_new(&listener->settings, fd);
	if (!ep) {
		if (link)
			shmdt(link);
		close(fd);
		return -EAGAIN;
	}

	join_link(ep, link, false);
	ep->state = CONNECTED;
	ep->listener = listener;
	ep->port = is_mainline(listener) ? port_share(listener->port) : NULL;
	ep->peer = arg->peer = request->caller;
	ep->token = arg->token = TOKEN_HIGH_BITS | ++accepted;
	return 0;
}

static int accept_queued(struct endpoint *listener, struct accept_arg *arg)
{
	int ret = -EAGAIN;

	while (ret == -EAGAIN) {
		struct request request = {0};
		socklen_t size = sizeof(request);
		int fd = accept4(listener->fd, (struct sockaddr *) &request,
				 &size, SOCK_CLOEXEC);

		if (fd < 0)
			return -errno;
		if (now() < request.deadline) {
			ret = answer_request(listener, fd, &request, arg);
		} else {
			close(fd);
			ret = late_accept(listener, request.caller.node);
		}
	}
	return ret;
}

int accept_request(struct endpoint *ep, struct accept_arg *arg)
{
	int ret;

	if (ep->state != LISTENING || arg->flags & ~CALL_WAITS)
		return -EINVAL;
	while ((ret = accept_queued(ep, arg)) == -EAGAIN && arg->flags) {
		if (device_wait(ep->fd, POLLIN, TICK))
			return -EINTR;
	}
	return ret;
}

int accept_register(struct endpoint *ep, const uint64_t *token)
{
	struct endpoint *accepted;
	int ret;

	DL_FOREACH(endpoints, accepted) {
		if (accepted->listener && accepted->token == *token)
			break;
	}
	if (!accepted)
		return -ENOENT;
	if (ep->state != UNBOUND)
		return -EINVAL;
	ret = endpoint_swap_socket(ep, accepted->fd);
	if (ret)
		return ret;

	join_link(ep, accepted->link, false);
	ep->state = CONNECTED;
	ep->peer = accepted->peer;
	ep->port = accepted->port;

	accepted->state = UNBOUND;
	accepted->link = NULL;
	accepted->port = NULL;
	endpoint_put(accepted);
	return 0;
}
