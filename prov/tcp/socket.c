/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The socket under a tcp endpoint.  libfabric's interface does not tell a
 * reject from a closed port, nor when the last byte has left; the kernel does.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <linux/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "resil_backend.h"

/* The kernel's TCP_ESTABLISHED, which <linux/tcp.h> does not export. */
#define STATE_ESTABLISHED 1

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
static bool carries(int fd, const struct resil_route *route)
{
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

/* A new socket took the lowest free number, so it is seldom far below it. */
static int search_recent(const struct resil_route *route)
{
	int fd = open("/", O_PATH | O_CLOEXEC);

	if (fd < 0)
		return -1;
	close(fd);

	while (--fd >= 0 && !carries(fd, route))
		;
	return fd;
}

static int search_all(const struct resil_route *route)
{
	DIR *dir = opendir("/proc/self/fd");
	struct dirent *entry;
	int fd, found = -1;

	if (!dir)
		return -1;
	while (found < 0 && (entry = readdir(dir))) {
		fd = (int) strtol(entry->d_name, NULL, 10);
		if (carries(fd, route))
			found = fd;
	}
	closedir(dir);
	return found;
}

static void tcp_attach(struct resil_wire *wire, struct fid_ep *lower,
		       const struct resil_addr *peer)
{
	struct resil_route route = {.dest = *peer};
	size_t len = sizeof(route.source.bytes);

	if (!resil_addr_is_ip(peer) ||
	    fi_getname(&lower->fid, route.source.bytes, &len))
		return;

	wire->sock = search_recent(&route);
	if (wire->sock < 0)
		wire->sock = search_all(&route);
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
		.established = info.tcpi_state == STATE_ESTABLISHED,
		.unacked = (uint64_t) unacked,
		.acked = info.tcpi_bytes_acked,
		.received = info.tcpi_bytes_received,
	};
	return 0;
}

static int unread_in(int sock)
{
	int unread;

	return ioctl(sock, SIOCINQ, &unread) ? 0 : unread;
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
		before = unread_in(sock);
		(void) fi_cq_read(lower, NULL, 0);
		quiet = unread_in(sock) == before ? quiet + 1 : 0;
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
	unread = ret ? 0 : unread_in(copy);
	if (unread > 0)
		(void) recv(copy, NULL, (size_t) unread,
			    MSG_TRUNC | MSG_DONTWAIT);
	close(copy);
	return ret;
}

/* Trying a closed local port for long enough, a socket ends up calling itself.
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
	.rdm_by_rxm = true,
	.always_waitable = true,
	.accepts_sockets = true,
	.uses_interfaces = true,
	.attach = tcp_attach,
	.judge = tcp_judge,
	/* The kernel completes the handshake for a listener that is busy. */
	.pulse = resil_pulse_by_getpeer,
};
