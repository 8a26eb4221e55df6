/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Whether the host at the other end of a socket is still there.  The kernel is
 * never left to decide that, since each of its ways can lose data:
 *
 * - TCP_USER_TIMEOUT also ends a connection to a process that is not reading.
 * - TCP_RTO_MAX_MS makes it drop a closed socket's unsent data within seconds.
 * - Periodic keepalives go on while the program computes.  Once a peer that has
 *   closed is forgotten by its host, they get a reset, on which the provider
 *   drops the messages that it has not read yet.
 *
 * So each keepalive is a single one, sent when we look.  Behind queued data the
 * kernel sends none, and retransmits ever more seldom; there probe.c asks.
 */
#include <linux/tcp.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "resil_silence.h"
#include "tcp.h"

/* The kernel's largest values, so that it never repeats and never gives up. */
#define KEEPALIVE_INTERVAL 32767
#define KEEPALIVE_COUNT	   127
/* Well within the minute for which a host remembers a closed socket. */
#define LONGEST_IDLE 15

#define RECENT (100 * RESIL_MSEC)

/* Of a socket that is not being answered, or whose peer's window is closed. */
struct resil_sock_watch {
	struct resil_silence host;
	struct resil_probe *probe;
	/* So no firewall is in the way of probes. */
	bool probe_has_worked;
	bool probe_was_lost;
	/* Since when the socket's own segments are unanswered, or 0. */
	uint64_t ignored_since;
	/* When that had lasted for the timeout, or 0; and its tries by then. */
	uint64_t overdue_at;
	unsigned tries;
	/* When a further try was first seen, or 0. */
	uint64_t retried_at;
};

static void set(int sock, int level, int name, int value)
{
	(void) setsockopt(sock, level, name, &value, sizeof(value));
}

static bool has(int sock, int name, int wanted)
{
	socklen_t len = sizeof(int);
	int value;

	return !getsockopt(sock, IPPROTO_TCP, name, &value, &len) &&
	       value == wanted;
}

void resil_tcp_mark(int sock)
{
	set(sock, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_INTERVAL);
	set(sock, IPPROTO_TCP, TCP_KEEPCNT, KEEPALIVE_COUNT);
}

bool resil_tcp_is_ours(int fd)
{
	return has(fd, TCP_KEEPINTVL, KEEPALIVE_INTERVAL) &&
	       has(fd, TCP_KEEPCNT, KEEPALIVE_COUNT);
}

/*
 * Setting the idle time restarts the timer: it fires once, after that silence.
 */
static void send_keepalive(int sock, uint64_t idle)
{
	if (resil_sock_unread(sock))
		return;
	set(sock, SOL_SOCKET, SO_KEEPALIVE, 1);
	set(sock, IPPROTO_TCP, TCP_KEEPIDLE, (int) (idle / RESIL_SEC));
}

static uint64_t idle_time(uint64_t timeout)
{
	uint64_t seconds = resil_watch_period(timeout) / RESIL_SEC;

	return RESIL_MIN(RESIL_MAX(seconds, 1), LONGEST_IDLE) * RESIL_SEC;
}

void resil_sock_watch_start(struct resil_wire *wire, uint64_t timeout)
{
	/* Newer tcp sets its own keepalives while it connects. */
	resil_tcp_mark(wire->sock);
	if (timeout != RESIL_NEVER)
		send_keepalive(wire->sock, idle_time(timeout));
}

static void drop_probe(struct resil_sock_watch *watch)
{
	if (watch->probe)
		resil_tcp_probe_free(watch->probe);
	watch->probe = NULL;
}

void resil_sock_watch_stop(struct resil_wire *wire)
{
	if (wire->watch)
		drop_probe(wire->watch);
	free(wire->watch);
	wire->watch = NULL;
}

/*
 * A keepalive left when its idle time was over, but not before the last look.
 */
static uint64_t asked_at(const struct resil_tcp_sample *sample,
			 const struct resil_look *look)
{
	uint64_t idle = idle_time(look->timeout);

	if (sample->link.has_queued || sample->quiet < idle)
		return look->now;
	return RESIL_MAX(look->now - RESIL_MIN(sample->quiet - idle, look->now),
			 look->previous);
}

static void note_answers(struct resil_wire *wire,
			 const struct resil_tcp_sample *sample,
			 const struct resil_addr *peer,
			 const struct resil_look *look)
{
	struct resil_sock_watch *watch = wire->watch;
	bool is_heard = sample->quiet < look->now - watch->host.looked_at ||
			sample->quiet < RECENT;

	if (watch->probe && resil_tcp_probe(&watch->probe, wire->sock, peer) ==
				    RESIL_PULSE_ALIVE)
		watch->probe_has_worked = is_heard = true;
	if (is_heard) {
		drop_probe(watch);
		watch->host = (struct resil_silence){0};
	}

	/* The tries that fell into an outage say nothing about the socket. */
	if (!sample->is_asking || (is_heard && watch->probe_was_lost) ||
	    sample->quiet < look->now - watch->ignored_since)
		watch->ignored_since = watch->overdue_at = watch->retried_at =
			0;
	if (sample->is_asking && !watch->ignored_since &&
	    sample->quiet >= RECENT)
		watch->ignored_since = look->now;
	watch->probe_was_lost &= !is_heard;
}

/* The host answers probes, so only the socket's next try can be evidence. */
static bool is_blocked(struct resil_sock_watch *watch,
		       const struct resil_tcp_sample *sample,
		       const struct resil_look *look)
{
	if (!watch->ignored_since ||
	    look->now - watch->ignored_since < look->timeout)
		return false;
	if (!watch->overdue_at) {
		watch->overdue_at = look->now;
		watch->tries = sample->link.tries;
	}
	if (!watch->retried_at && sample->link.tries > watch->tries)
		watch->retried_at = look->now;
	return watch->retried_at && look->now - watch->retried_at >= RECENT;
}

/* False if there was no way to ask. */
static bool ask(struct resil_wire *wire, const struct resil_tcp_sample *sample,
		const struct resil_addr *peer, uint64_t timeout)
{
	wire->watch->probe_was_lost |= wire->watch->probe != NULL;
	drop_probe(wire->watch);
	if (!sample->link.has_queued) {
		send_keepalive(wire->sock, idle_time(timeout));
		return !resil_sock_unread(wire->sock);
	}
	return resil_tcp_probe(&wire->watch->probe, wire->sock, peer) !=
	       RESIL_PULSE_UNASKED;
}

static const char *judge(struct resil_wire *wire,
			 const struct resil_tcp_sample *sample,
			 const struct resil_addr *peer, struct resil_look *look)
{
	struct resil_sock_watch *watch = wire->watch;
	/* A firewall may drop our probes, and one window probe may get lost. */
	bool is_doubted = watch->probe_has_worked ||
			  (sample->is_asking && (!sample->link.has_queued ||
						 sample->link.tries >= 2));

	switch (resil_silence_step(&watch->host, look->timeout, look->now,
				   &look->due)) {
	case RESIL_SILENCE_ASK:
		if (!ask(wire, sample, peer, look->timeout))
			watch->host = (struct resil_silence){0};
		/* An answered probe should not keep its descriptor. */
		if (watch->probe)
			look->due = RESIL_MIN(look->due, look->now + RECENT);
		break;
	case RESIL_SILENCE_EXPIRED:
		if (is_doubted)
			return RESIL_HOST_SILENT;
		watch->host = (struct resil_silence){0};
		break;
	default:
		break;
	}
	if (!sample->link.has_queued || !is_blocked(watch, sample, look))
		return NULL;
	return watch->probe_has_worked ?
		       "its host answers, but acknowledges nothing on this "
		       "connection" :
		       RESIL_HOST_SILENT;
}

static const char *watch_host(struct resil_wire *wire,
			      const struct resil_tcp_sample *sample,
			      const struct resil_addr *peer,
			      struct resil_look *look)
{
	bool is_closed = sample->link.has_queued && !sample->is_asking;
	bool is_new = !wire->watch;

	if (!sample->established ||
	    (!is_closed && (!sample->is_asking || sample->quiet < RECENT))) {
		resil_sock_watch_stop(wire);
		if (sample->established)
			send_keepalive(wire->sock, idle_time(look->timeout));
		return NULL;
	}
	if (is_new && sample->quiet < RECENT)
		return NULL;

	/* Without memory, the next look tries again. */
	if (is_new && !(wire->watch = calloc(1, sizeof(*wire->watch))))
		return NULL;
	note_answers(wire, sample, peer, look);
	if (is_new)
		resil_silence_begin(&wire->watch->host, asked_at(sample, look));
	else if (!wire->watch->host.looked_at && !look->is_periodic)
		return NULL;
	return judge(wire, sample, peer, look);
}

const char *resil_sock_watch(struct resil_wire *wire,
			     const struct resil_addr *peer,
			     struct resil_look *look)
{
	bool is_for_host = look->is_periodic || !resil_tcp_host_answers(wire);
	bool is_for_mtu = look->is_periodic || wire->mtu;
	struct resil_tcp_sample sample;

	if (!is_for_host && !is_for_mtu)
		return NULL;
	sample = resil_tcp_sample(wire->sock);
	if (is_for_mtu && resil_tcp_mtu_step(wire, &sample, peer, look))
		return RESIL_MTU_FAULT;
	return is_for_host ? watch_host(wire, &sample, peer, look) : NULL;
}

bool resil_tcp_host_answers(const struct resil_wire *wire)
{
	return !wire->watch || !wire->watch->host.looked_at;
}

/*
 * The kernel completes the handshake for a listener that is busy, until its
 * backlog is full.  From then on it drops our segments, as a firewall would.
 */
enum resil_pulse resil_tcp_pulse(struct resil_wire *wire, struct fid_ep *lower,
				 const struct resil_route *route)
{
	struct resil_tcp_sample sample = resil_tcp_sample(wire->sock);
	enum resil_pulse pulse;

	if (wire->sock < 0)
		return resil_pulse_by_getpeer(wire, lower, route);
	if (sample.established && !wire->probe)
		send_keepalive(wire->sock, RESIL_SEC);
	if (sample.established && sample.link.tries < 2) {
		if (wire->probe)
			resil_tcp_probe_free(wire->probe);
		wire->probe = NULL;
		return RESIL_PULSE_ALIVE;
	}
	pulse = resil_tcp_probe(&wire->probe, wire->sock, &route->dest);
	return pulse == RESIL_PULSE_ALIVE ? RESIL_PULSE_DROPPED : pulse;
}
