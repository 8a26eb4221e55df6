/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The socket under a tcp endpoint.  libfabric's interface does not tell a
 * reject from a closed port, nor when the last byte has left; the kernel does.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/sock_diag.h>
#include <linux/sockios.h>
#include <linux/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "tcp.h"

/* In each pass, older tcp serves 1,024 of the sockets that are ready. */
#define QUIET_PASSES 4
#define MOST_PASSES  4096

static bool same_end(const struct resil_addr *a, const struct resil_addr *b)
{
	if (a->sa.sa_family != b->sa.sa_family ||
	    a->sin.sin_port != b->sin.sin_port)
		return false;
	if (a->sa.sa_family == AF_INET)
		return a->sin.sin_addr.s_addr == b->sin.sin_addr.s_addr;
	return IN6_ARE_ADDR_EQUAL(&a->sin6.sin6_addr, &b->sin6.sin6_addr);
}

static bool is_wildcard(const struct resil_addr *addr)
{
	if (addr->sa.sa_family == AF_INET)
		return addr->sin.sin_addr.s_addr == INADDR_ANY;
	return IN6_IS_ADDR_UNSPECIFIED(&addr->sin6.sin6_addr);
}

/* SO_PEERNAME, unlike getpeername, answers while and after a connect fails. */
static bool carries(int fd, const void *arg)
{
	const struct resil_route *route = arg;
	struct resil_addr end = {0};
	socklen_t len = sizeof(end.bytes);

	if (getsockname(fd, &end.sa, &len) ||
	    end.sa.sa_family != route->source.sa.sa_family ||
	    end.sin.sin_port != route->source.sin.sin_port)
		return false;

	len = route->dest.len;
	if (getsockopt(fd, SOL_SOCKET, SO_PEERNAME, &end.sa, &len))
		return false;
	/* The kernel turns a wildcard destination into loopback. */
	if (is_wildcard(&route->dest))
		return end.sin.sin_port == route->dest.sin.sin_port;
	return same_end(&end, &route->dest);
}

static bool listens_on(int fd, const void *arg)
{
	socklen_t len = sizeof(int);
	struct resil_addr own = {0};
	int listens = 0;

	if (getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listens, &len) ||
	    !listens)
		return false;
	len = sizeof(own.bytes);
	return !getsockname(fd, &own.sa, &len) && same_end(&own, arg);
}

/* A new socket took the lowest free number, so it is seldom far below it. */
static int find_socket(bool (*test)(int fd, const void *arg), const void *arg)
{
	int fd = open("/", O_PATH | O_CLOEXEC);

	if (fd >= 0)
		close(fd);
	else
		fd = getdtablesize();
	while (--fd >= 0 && !test(fd, arg))
		;
	return fd >= 0 ? fd : resil_find_fd(test, arg);
}

/* A child that had it would keep a dead process's connections up. */
static void keep_from_children(int sock, bool is_connection)
{
	if (sock < 0)
		return;
	(void) fcntl(sock, F_SETFD, FD_CLOEXEC);
	resil_tcp_mark(sock);
	resil_close_after_fork(resil_tcp_is_ours, is_connection);
}

static void tcp_listening(struct fid_pep *lower)
{
	struct resil_addr own = {0};
	size_t len = sizeof(own.bytes);

	if (!fi_getname(&lower->fid, own.bytes, &len))
		keep_from_children(find_socket(listens_on, &own), false);
}

static void tcp_attach(struct resil_wire *wire, struct fid_ep *lower,
		       const struct resil_addr *peer)
{
	struct resil_route route = {.dest = *peer};
	size_t len = sizeof(route.source.bytes);

	if (!resil_addr_is_ip(peer) ||
	    fi_getname(&lower->fid, route.source.bytes, &len))
		return;

	wire->sock = find_socket(carries, &route);
	keep_from_children(wire->sock, true);
}

int resil_sock_state(int sock, struct resil_sock_state *state)
{
	struct tcp_info info = {0};
	socklen_t len = sizeof(info);
	int unacked;

	if (ioctl(sock, SIOCOUTQ, &unacked) ||
	    getsockopt(sock, IPPROTO_TCP, TCP_INFO, &info, &len))
		return -errno;

	*state = (struct resil_sock_state){
		.established = info.tcpi_state == RESIL_TCP_ESTABLISHED,
		.unacked = (uint64_t) unacked,
		.acked = info.tcpi_bytes_acked,
		.received = info.tcpi_bytes_received,
	};
	return 0;
}

bool resil_sock_has_room(int sock)
{
	struct pollfd room = {sock, POLLOUT};

	return poll(&room, 1, 0) > 0;
}

size_t resil_sock_room(int sock)
{
	uint32_t memory[SK_MEMINFO_VARS];
	socklen_t len = sizeof(memory);

	if (getsockopt(sock, SOL_SOCKET, SO_MEMINFO, memory, &len))
		return 0;
	return memory[SK_MEMINFO_SNDBUF] -
	       RESIL_MIN(memory[SK_MEMINFO_WMEM_QUEUED],
			 memory[SK_MEMINFO_SNDBUF]);
}

void resil_sock_abandon(int sock)
{
	(void) setsockopt(sock, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0},
			  sizeof(struct linger));
	(void) shutdown(sock, SHUT_RDWR);
}

int resil_sock_unread(int sock)
{
	int unread;

	return ioctl(sock, SIOCINQ, &unread) ? 0 : unread;
}

int resil_sock_source(int sock, struct resil_addr *source)
{
	socklen_t len = sizeof(source->bytes);

	*source = (struct resil_addr){.is_sockaddr = true};
	if (getsockname(sock, &source->sa, &len))
		return -errno;
	source->len = len;
	return 0;
}

/*
 * A read that is freed twice is later handed to several transfers at once, of
 * any connection on that queue.  tcp frees it only once if it meets the end of
 * the stream; and if it stalls before that, it is at a message, not a read.
 */
void resil_sock_end_reads(int sock, struct fid_cq *lower)
{
	int passes = MOST_PASSES, quiet = 0, before;

	if (sock < 0 || fi_version() >= RESIL_TCP_CLOSES_READS)
		return;
	(void) shutdown(sock, SHUT_RD);
	while (quiet < QUIET_PASSES && passes--) {
		before = resil_sock_unread(sock);
		(void) fi_cq_read(lower, NULL, 0);
		quiet = resil_sock_unread(sock) == before ? quiet + 1 : 0;
	}
}

/*
 * Closing over unread data sends a reset, on which the peer's provider drops
 * what it has not read yet.  The copy keeps the socket open until the lower
 * endpoint is gone and the rest can be thrown away.
 */
int resil_sock_close_gently(int sock, struct fid_ep *lower)
{
	int copy = fcntl(sock, F_DUPFD_CLOEXEC, 0);
	int ret = fi_close(&lower->fid);
	int unread;

	if (copy < 0)
		return ret;
	unread = ret ? 0 : resil_sock_unread(copy);
	if (unread > 0)
		(void) recv(copy, NULL, (size_t) unread,
			    MSG_TRUNC | MSG_DONTWAIT);
	close(copy);
	return ret;
}

/*
 * Trying a closed local port for long enough, a socket ends up calling itself.
 */
static bool is_own_peer(int sock)
{
	struct resil_route route = {0};
	socklen_t len = sizeof(route.source.bytes);

	if (getsockname(sock, &route.source.sa, &len))
		return false;
	route.dest = route.source;
	route.dest.len = len;
	return carries(sock, &route);
}

static void tcp_judge(const struct resil_wire *wire,
		      struct resil_failure *failure)
{
	struct resil_sock_state state = {0};

	/* A FIN counts as one byte; more than that is the peer's answer. */
	if (failure->err == FI_ECONNREFUSED && wire->sock >= 0 &&
	    !resil_sock_state(wire->sock, &state) && state.received > 1)
		failure->rejected = !is_own_peer(wire->sock);
}

const struct resil_transport resil_tcp_transport = {
	.rdm_over_msg = true,
	.always_waitable = true,
	.accepts_sockets = true,
	.uses_interfaces = true,
	.attach = tcp_attach,
	.judge = tcp_judge,
	.listening = tcp_listening,
	.pulse = resil_tcp_pulse,
	.probe_free = resil_tcp_probe_free,
};
