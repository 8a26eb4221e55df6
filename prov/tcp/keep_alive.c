/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Whether the host at the other end of a socket is still there.
 * TCP_USER_TIMEOUT is no use: it also ends a connection to a live process that
 * is not reading.
 */
#include <linux/tcp.h>
#include <sys/socket.h>

#include "resil_backend.h"

#define LONGEST_IDLE 32767
/* TCP_RTO_MAX_MS, from Linux 6.15 on, and its bounds. */
#define OPTION_RTO_MAX 44
#define MOST_SECONDS   120
#define RECENT_MS      200

static void set(int sock, int level, int name, uint64_t value)
{
	(void) setsockopt(sock, level, name, &(int){(int) value}, sizeof(int));
}

static uint64_t whole_seconds(uint64_t duration, uint64_t most)
{
	return RESIL_MIN(RESIL_MAX(duration / RESIL_SEC, 1), most);
}

void resil_sock_keep_alive(int sock, uint64_t timeout)
{
	uint64_t idle = whole_seconds(timeout / 4, LONGEST_IDLE);
	uint64_t pause = whole_seconds(timeout / 8, LONGEST_IDLE);
	uint64_t left = RESIL_MAX(timeout / RESIL_SEC, idle) - idle;

	if (timeout == RESIL_NEVER) {
		set(sock, SOL_SOCKET, SO_KEEPALIVE, 0);
		return;
	}
	set(sock, IPPROTO_TCP, TCP_KEEPIDLE, idle);
	set(sock, IPPROTO_TCP, TCP_KEEPINTVL, pause);
	set(sock, IPPROTO_TCP, TCP_KEEPCNT,
	    RESIL_MIN(RESIL_MAX(left / pause, 2), 127));
	set(sock, SOL_SOCKET, SO_KEEPALIVE, 1);
	/* A closed window is otherwise asked about only every two minutes. */
	set(sock, IPPROTO_TCP, OPTION_RTO_MAX,
	    1000 * whole_seconds(timeout / 4, MOST_SECONDS));
}

/* Two questions in a row, since one may be lost, or only just sent. */
bool resil_sock_went_silent(int sock, uint64_t timeout)
{
	struct tcp_info info = {0};
	socklen_t len = sizeof(info);

	return sock >= 0 &&
	       !getsockopt(sock, IPPROTO_TCP, TCP_INFO, &info, &len) &&
	       (info.tcpi_retransmits >= 2 || info.tcpi_probes >= 2) &&
	       RESIL_MIN(info.tcpi_last_ack_recv, info.tcpi_last_data_recv) *
			       RESIL_MSEC >=
		       timeout - timeout / 4;
}

bool resil_sock_is_ignored(int sock)
{
	struct tcp_info info = {0};
	socklen_t len = sizeof(info);

	return sock >= 0 &&
	       !getsockopt(sock, IPPROTO_TCP, TCP_INFO, &info, &len) &&
	       (info.tcpi_unacked || info.tcpi_probes) &&
	       info.tcpi_last_ack_recv > RECENT_MS;
}

void resil_sock_abandon(int sock)
{
	(void) setsockopt(sock, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0},
			  sizeof(struct linger));
	(void) shutdown(sock, SHUT_RDWR);
}
