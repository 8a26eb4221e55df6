/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Ports are names of abstract Unix sockets, which any user can reach and which
 * vanish with their process.  One name reserves a port; another listens on it.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "device.h"

#define FIRST_UNPRIVILEGED 1024
#define FIRST_AUTOMATIC	   1088

struct port {
	int fd;
	uint16_t number;
	int holders;
};

static struct sockaddr_un name_of(const struct endpoint *ep, const char *use,
				  unsigned int node, unsigned int port)
{
	struct sockaddr_un name = {AF_UNIX};

	(void) snprintf(name.sun_path + 1, sizeof(name.sun_path) - 1,
			"scifdev/%" PRIx64 "/%s/%u/%u", ep->settings.network,
			use, node, port);
	return name;
}

static int take_name(const struct endpoint *ep, int fd, const char *use,
		     unsigned int port)
{
	struct sockaddr_un name = name_of(ep, use, ep->settings.node, port);

	return bind(fd, (struct sockaddr *) &name, sizeof(name)) ? -errno : 0;
}

static int reserve(const struct endpoint *ep, int fd, int wanted)
{
	if (wanted)
		return take_name(ep, fd, "port", wanted) ? -EINVAL : wanted;

	for (int port = FIRST_AUTOMATIC + is_mainline(ep); port <= UINT16_MAX;
	     port++) {
		if (!take_name(ep, fd, "port", port))
			return port;
	}
	return -ENOSPC;
}

int port_bind(struct endpoint *ep, int *number)
{
	uint16_t wanted = *number;
	int fd, ret;

	if (wanted && wanted < FIRST_UNPRIVILEGED &&
	    !has_capability(CAP_SYS_ADMIN))
		return -EACCES;
	if (ep->state != UNBOUND)
		return ep->state == BOUND ? -EINVAL : -EISCONN;

	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return -errno;
	ret = reserve(ep, fd, wanted);
	ep->port = ret < 0 ? NULL : malloc(sizeof(*ep->port));
	if (!ep->port) {
		close(fd);
		return ret < 0 ? ret : -ENOMEM;
	}
	*ep->port = (struct port){fd, ret, 1};
	ep->state = BOUND;
	*number = ret;
	return 0;
}

int port_listen(struct endpoint *ep, int backlog)
{
	int fd, ret;

	if (ep->state == UNBOUND || check_connected(ep) == -ECONNRESET)
		return -EINVAL;
	if (ep->state != BOUND)
		return -EISCONN;

	/* A failed connect may have used up the endpoint's socket. */
	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return -errno;
	/*
	 * Linux queues one more than the backlog, so 0 needs a name of its own.
	 */
	ret = take_name(ep, fd, backlog > 0 ? "listen" : "deaf",
			ep->port->number);
	if (!ret)
		ret = listen(fd, backlog > 0 ? backlog - 1 : 0) ?
			      -errno :
			      endpoint_swap_socket(ep, fd);
	close(fd);
	if (ret)
		return ret;

	fcntl(ep->fd, F_SETFL, O_NONBLOCK);
	ep->state = LISTENING;
	return 0;
}

/* Queues the non-blocking socket fd at the peer's listener. */
int port_dial(const struct endpoint *ep, int fd)
{
	struct sockaddr_un name =
		name_of(ep, "listen", ep->peer.node, ep->peer.port);

	return connect(fd, (struct sockaddr *) &name, sizeof(name)) ?
		       -ECONNREFUSED :
		       0;
}

uint16_t port_number(const struct port *port)
{
	return port ? port->number : 0;
}

struct port *port_share(struct port *port)
{
	port->holders++;
	return port;
}

void port_put(struct port *port)
{
	if (!port || --port->holders)
		return;
	close(port->fd);
	free(port);
}
