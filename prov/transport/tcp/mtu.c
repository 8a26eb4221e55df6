/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finds a path that drops a socket's full-size packets.  Its host answers and
 * may go on sending, so only the lack of acknowledgements shows it.  Datagrams
 * of falling sizes then go to that host's discard port, and the ICMP error for
 * the first that arrives tells what passes.  The peer's process takes no part.
 *
 * Loss or the limit on ICMP errors can make one probe wrong.  So it takes two
 * that agree, and a retransmission between them that has been in vain.
 */
#include <errno.h>
#include <linux/tcp.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
/* It needs struct timespec. */
#include <linux/errqueue.h>

#include "resil_silence.h"
#include "tcp.h"

#define DISCARD_PORT   9
#define ANSWER_TIME    (100 * RESIL_MSEC)
#define TCP_HEADER     20
#define TCP_TIMESTAMPS 12
/* So that the loss of one is not taken for a limit. */
#define COPIES 3
/* A fault at our own port has all connections stuck at once. */
#define PROBES_A_LOOK 4
#define CONTROL_SIZE  128
#define SEND_BUFFER   (1 << 20)

static const uint32_t usual_mtus[] = {9000, 8192, 4200, 4092, 2044,
				      1500, 1450, 1400, 1280};

/* Of a socket whose data is not being acknowledged. */
struct resil_mtu_watch {
	/* Open while an answer is awaited, and otherwise -1. */
	int probe;
	uint64_t acked, due, deadline, asked_at;
	/* What an earlier probe has found to pass, or 0. */
	uint32_t passes;
	/* The socket's retransmissions by then, and by the latest probe. */
	uint32_t retransmits_before, retransmits;
};

static uint32_t ip_header(const struct resil_addr *peer)
{
	return peer->sa.sa_family == AF_INET ? sizeof(struct ip) :
					       sizeof(struct ip6_hdr);
}

static uint32_t tcp_headers(const struct tcp_info *info,
			    const struct resil_addr *peer)
{
	return ip_header(peer) + TCP_HEADER +
	       (info->tcpi_options & TCPI_OPT_TIMESTAMPS ? TCP_TIMESTAMPS : 0);
}

/* The peer's MSS may keep our packets below our own MTU. */
static uint32_t full_size(const struct tcp_info *info,
			  const struct resil_addr *peer)
{
	return RESIL_MIN(info->tcpi_snd_mss + tcp_headers(info, peer),
			 RESIL_MIN(info->tcpi_pmtu, (uint32_t) IP_MAXPACKET));
}

static int set_options(int probe, const struct resil_addr *peer)
{
	bool is_v4 = peer->sa.sa_family == AF_INET;
	int level = is_v4 ? IPPROTO_IP : IPPROTO_IPV6;
	int on = 1, whole = IP_PMTUDISC_DO, room = SEND_BUFFER;

	return setsockopt(probe, SOL_SOCKET, SO_SNDBUF, &room, sizeof(room)) ||
	       setsockopt(probe, level, is_v4 ? IP_RECVERR : IPV6_RECVERR, &on,
			  sizeof(on)) ||
	       setsockopt(probe, level,
			  is_v4 ? IP_MTU_DISCOVER : IPV6_MTU_DISCOVER, &whole,
			  sizeof(whole));
}

static int open_probe(int sock, struct resil_addr dest)
{
	struct resil_addr source = {.is_sockaddr = true};
	socklen_t len = sizeof(source.bytes);
	int probe;

	if (getsockname(sock, &source.sa, &len))
		return -1;
	probe = socket(dest.sa.sa_family,
		       SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (probe < 0)
		return -1;
	resil_addr_set_port(&source, 0);
	resil_addr_set_port(&dest, DISCARD_PORT);
	if (!set_options(probe, &dest) && !bind(probe, &source.sa, len) &&
	    !connect(probe, &dest.sa, dest.len))
		return probe;
	close(probe);
	return -1;
}

/*
 * Each begins with its size, which the ICMP error quotes.  False if no smaller
 * one may follow: this one has arrived, or has not left.
 */
static bool send_size(int probe, uint32_t *payload, uint32_t size,
		      uint32_t headers)
{
	*payload = size;
	for (int copy = 0; copy < COPIES; copy++) {
		/* A virtual link gives ENOBUFS for what its far end drops. */
		if (send(probe, payload, size - headers, 0) < 0 &&
		    errno != ENOBUFS)
			return false;
	}
	return true;
}

static int start_probe(int sock, const struct resil_addr *peer, uint32_t full)
{
	uint32_t headers = ip_header(peer) + sizeof(struct udphdr);
	uint32_t *payload = calloc(1, full);
	int probe = payload ? open_probe(sock, *peer) : -1;
	bool goes_on = probe >= 0 && send_size(probe, payload, full, headers);

	for (size_t i = 0; goes_on && i < RESIL_COUNT(usual_mtus); i++) {
		if (usual_mtus[i] < full)
			goes_on = send_size(probe, payload, usual_mtus[i],
					    headers);
	}
	free(payload);
	return probe;
}

/* False if none is left.  *size is 0 for any error but the closed port's. */
static bool read_error(int probe, uint32_t *size)
{
	_Alignas(struct cmsghdr) char control[CONTROL_SIZE];
	struct iovec quoted = {size, sizeof(*size)};
	struct msghdr message = {.msg_iov = &quoted,
				 .msg_iovlen = 1,
				 .msg_control = control,
				 .msg_controllen = sizeof(control)};
	ssize_t len = recvmsg(probe, &message, MSG_ERRQUEUE);
	struct sock_extended_err error = {0};

	if (len < 0)
		return false;
	if (message.msg_controllen >= CMSG_LEN(sizeof(error)))
		memcpy(&error, CMSG_DATA((struct cmsghdr *) control),
		       sizeof(error));
	if (len != sizeof(*size) || error.ee_errno != ECONNREFUSED)
		*size = 0;
	return true;
}

/* The largest size that has arrived, or 0.  Closes the probe. */
static uint32_t end_probe(struct resil_mtu_watch *watch)
{
	uint32_t size, largest = 0;

	while (read_error(watch->probe, &size))
		largest = RESIL_MAX(largest, size);
	close(watch->probe);
	watch->probe = -1;
	return largest;
}

void resil_sock_mtu_stop(struct resil_wire *wire)
{
	if (wire->mtu && wire->mtu->probe >= 0)
		close(wire->mtu->probe);
	free(wire->mtu);
	wire->mtu = NULL;
}

/* A host sends each other host one ICMP error a second, after a burst of six.
 */
static uint64_t next_probe(const struct resil_look *look)
{
	return look->now +
	       RESIL_MAX(resil_watch_period(look->timeout), RESIL_SEC);
}

/* Without memory, the next look tries again. */
static void begin(struct resil_wire *wire, const struct tcp_info *info,
		  const struct resil_look *look)
{
	if (!info->tcpi_retransmits &&
	    info->tcpi_last_ack_recv * RESIL_MSEC < ANSWER_TIME)
		return;
	wire->mtu = malloc(sizeof(*wire->mtu));
	if (wire->mtu)
		*wire->mtu = (struct resil_mtu_watch){
			.probe = -1,
			.acked = info->tcpi_bytes_acked,
			.due = look->now + resil_watch_period(look->timeout),
			.deadline = resil_after(look->now, look->timeout)};
}

static void ask(struct resil_wire *wire, const struct tcp_info *info,
		const struct resil_addr *peer, struct resil_look *look)
{
	struct resil_mtu_watch *watch = wire->mtu;

	watch->due = look->now + ANSWER_TIME;
	if (!resil_tcp_host_answers(wire) ||
	    look->mtu_probes++ >= PROBES_A_LOOK)
		return;
	watch->probe = start_probe(wire->sock, peer, full_size(info, peer));
	watch->asked_at = look->now;
	watch->retransmits = info->tcpi_total_retrans;
}

/* Data that would fit the path is held up by something else. */
static bool is_too_large(int sock, uint32_t headers,
			 const struct resil_mtu_fault *fault)
{
	struct resil_sock_state state;

	return fault->passes < fault->dropped &&
	       !resil_sock_state(sock, &state) &&
	       state.unacked + headers > fault->passes;
}

static bool judge(struct resil_wire *wire, uint32_t headers,
		  const struct resil_mtu_fault *fault,
		  const struct resil_look *look)
{
	struct resil_mtu_watch *watch = wire->mtu;

	watch->due = next_probe(look);
	if (!fault->passes)
		return false;
	if (!is_too_large(wire->sock, headers, fault)) {
		watch->passes = 0;
		return false;
	}
	if (fault->passes == watch->passes)
		return watch->asked_at >= watch->deadline &&
		       watch->retransmits != watch->retransmits_before;
	watch->passes = fault->passes;
	watch->retransmits_before = watch->retransmits;
	watch->due = RESIL_MAX(watch->due, watch->deadline);
	return false;
}

/* A receiver that is short of memory drops data, and closes its window. */
static bool awaits_ack(int sock, struct tcp_info *info)
{
	socklen_t len = sizeof(*info);

	/* Linux before 5.4 does not tell. */
	*info = (struct tcp_info){.tcpi_snd_wnd = 1};
	return !getsockopt(sock, IPPROTO_TCP, TCP_INFO, info, &len) &&
	       info->tcpi_state == RESIL_TCP_ESTABLISHED &&
	       info->tcpi_unacked && info->tcpi_snd_wnd;
}

bool resil_sock_mtu_watch(struct resil_wire *wire,
			  const struct resil_addr *peer,
			  struct resil_look *look,
			  struct resil_mtu_fault *fault)
{
	struct tcp_info info;

	if (!wire->mtu && !look->is_periodic)
		return false;
	if (!awaits_ack(wire->sock, &info)) {
		resil_sock_mtu_stop(wire);
		return false;
	}
	if (wire->mtu && wire->mtu->acked != info.tcpi_bytes_acked)
		resil_sock_mtu_stop(wire);
	if (!wire->mtu)
		begin(wire, &info, look);
	if (!wire->mtu)
		return false;

	if (look->now >= wire->mtu->due && wire->mtu->probe < 0) {
		ask(wire, &info, peer, look);
	} else if (look->now >= wire->mtu->due) {
		*fault = (struct resil_mtu_fault){info.tcpi_pmtu,
						  full_size(&info, peer),
						  end_probe(wire->mtu)};
		if (judge(wire, tcp_headers(&info, peer), fault, look))
			return true;
	}
	look->due = RESIL_MIN(look->due, wire->mtu->due);
	return false;
}
