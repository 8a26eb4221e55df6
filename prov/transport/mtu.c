/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finds a path that drops a connection's full-size packets.  Its host answers
 * and may go on sending, so only the lack of acknowledgements shows it.
 * Datagrams of falling sizes then go to that host's discard port, and the ICMP
 * error for the first that arrives tells what passes.  The peer's process takes
 * no part.
 *
 * Loss or the limit on ICMP errors can make one probe wrong.  So it takes two
 * that agree, and a retransmission between them that has been in vain.
 */
#include <errno.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
/* It needs struct timespec. */
#include <linux/errqueue.h>

#include "resil_backend.h"
#include "resil_silence.h"

#define DISCARD_PORT 9
#define ANSWER_TIME  (100 * RESIL_MSEC)
/* A host sends each other host one ICMP error a second, after a burst of 6. */
#define ICMP_INTERVAL RESIL_SEC
/* So that the loss of one is not taken for a limit. */
#define COPIES 3
/* A fault at our own port has all connections stuck at once. */
#define PROBES_A_LOOK 4
#define CONTROL_SIZE  128
#define SEND_BUFFER   (1 << 20)

static const uint32_t usual_mtus[] = {9000, 8192, 4200, 4092, 2044,
				      1500, 1450, 1400, 1280};

/* Of a connection whose data is not being acknowledged. */
struct resil_mtu_watch {
	/* Open while an answer is awaited, and otherwise -1. */
	int probe;
	uint64_t progress, due, deadline, asked_at;
	/* What the last probes have found, and how many of them in a row. */
	struct resil_mtu_fault fault;
	unsigned int agreeing;
	/* The connection's tries by the first of them, and by the latest. */
	uint32_t tries_before, tries;
};

uint32_t resil_ip_header(const struct resil_addr *peer)
{
	return peer->sa.sa_family == AF_INET ? sizeof(struct ip) :
					       sizeof(struct ip6_hdr);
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

static int open_probe(const struct resil_route *route)
{
	int probe = resil_probe_socket(route->source, SOCK_DGRAM);
	struct resil_addr dest = route->dest;

	if (probe < 0)
		return -1;
	resil_addr_set_port(&dest, DISCARD_PORT);
	if (!set_options(probe, &dest) && !connect(probe, &dest.sa, dest.len))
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
		/*
		 * A virtual link gives ENOBUFS for what its far end drops.
		 * RoCE's packets may be too large even for our own interface.
		 */
		if (send(probe, payload, size - headers, 0) < 0 &&
		    errno != ENOBUFS && errno != EMSGSIZE)
			return false;
	}
	return true;
}

static int start_probe(const struct resil_route *route, uint32_t full)
{
	uint32_t headers =
		resil_ip_header(&route->dest) + sizeof(struct udphdr);
	uint32_t *payload = calloc(1, full);
	int probe = payload ? open_probe(route) : -1;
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

void resil_mtu_stop(struct resil_wire *wire)
{
	if (wire->mtu && wire->mtu->probe >= 0)
		close(wire->mtu->probe);
	free(wire->mtu);
	wire->mtu = NULL;
}

/* Without memory, the next look tries again. */
static void begin(struct resil_wire *wire,
		  const struct resil_mtu_sample *sample,
		  const struct resil_look *look)
{
	uint64_t patience =
		RESIL_MIN(resil_watch_period(look->timeout), ICMP_INTERVAL);

	wire->mtu = malloc(sizeof(*wire->mtu));
	if (wire->mtu)
		*wire->mtu = (struct resil_mtu_watch){
			.probe = -1,
			.progress = sample->progress,
			.due = sample->since + patience,
			.deadline = resil_after(sample->since, look->timeout)};
}

static void ask(struct resil_mtu_watch *watch, const struct resil_route *route,
		const struct resil_mtu_sample *sample, struct resil_look *look)
{
	watch->due = look->now + ANSWER_TIME;
	if (sample->is_host_silent || look->mtu_probes++ >= PROBES_A_LOOK)
		return;
	watch->probe = start_probe(route, sample->full_size);
	watch->asked_at = look->now;
	watch->tries = sample->tries;
}

static bool judge(struct resil_mtu_watch *watch,
		  const struct resil_mtu_sample *sample,
		  const struct resil_look *look)
{
	uint64_t period = resil_watch_period(look->timeout);
	uint32_t passes = end_probe(watch);

	watch->due = look->now + RESIL_MAX(period, ICMP_INTERVAL);
	if (!passes)
		return false;
	/* Data that would fit the path is held up by something else. */
	if (passes >= RESIL_MIN(sample->full_size, sample->pending)) {
		watch->agreeing = 0;
		return false;
	}
	if (!watch->agreeing || passes != watch->fault.passes) {
		watch->fault = (struct resil_mtu_fault){
			sample->own_mtu, sample->full_size, passes};
		watch->agreeing = 1;
		watch->tries_before = watch->tries;
		/* The backend may give up long before the deadline. */
		watch->due = watch->asked_at + ICMP_INTERVAL + ANSWER_TIME;
		return false;
	}
	watch->agreeing++;
	watch->due = RESIL_MAX(watch->due, watch->deadline);
	return watch->asked_at >= watch->deadline &&
	       watch->tries != watch->tries_before;
}

bool resil_mtu_step(struct resil_wire *wire, const struct resil_route *route,
		    const struct resil_mtu_sample *sample,
		    struct resil_look *look)
{
	if (wire->mtu && wire->mtu->progress != sample->progress)
		resil_mtu_stop(wire);
	if (!wire->mtu && sample->since)
		begin(wire, sample, look);
	if (!wire->mtu)
		return false;

	if (look->now >= wire->mtu->due && wire->mtu->probe < 0)
		ask(wire->mtu, route, sample, look);
	else if (look->now >= wire->mtu->due && judge(wire->mtu, sample, look))
		return true;
	look->due = RESIL_MIN(look->due, wire->mtu->due);
	return false;
}

const struct resil_mtu_fault *resil_mtu_finding(const struct resil_wire *wire)
{
	struct resil_sock_state state;

	if (!wire->mtu || wire->mtu->agreeing < 2)
		return NULL;
	/* A socket's last look may have been seconds ago. */
	if (wire->sock >= 0 && !resil_sock_state(wire->sock, &state) &&
	    state.acked != wire->mtu->progress)
		return NULL;
	return &wire->mtu->fault;
}
