/* SPDX-License-Identifier: BSD-2-Clause */
/* What one TCP_INFO says about a socket. */
#include <linux/tcp.h>
#include <netinet/ip.h>
#include <sys/socket.h>

#include "tcp.h"

#define TCP_HEADER     20
#define TCP_TIMESTAMPS 12
#define IGNORED_TIME   (200 * RESIL_MSEC)

/* Linux before 4.19 counts no bytes, and later ones count local drops too. */
static uint64_t in_flight(const struct tcp_info *info)
{
	uint64_t most = (uint64_t) info->tcpi_unacked * info->tcpi_snd_mss;
	uint64_t sent = info->tcpi_bytes_sent - info->tcpi_bytes_retrans;

	if (!info->tcpi_bytes_sent)
		return most;
	return RESIL_MIN(most, sent - RESIL_MIN(info->tcpi_bytes_acked, sent));
}

/*
 * A receiver that is short of memory drops data, and closes its window.  What
 * our own interface drops counts as unsent, and is tried again by window
 * probes.
 */
static bool awaits_ack(const struct tcp_info *info)
{
	if (info->tcpi_unacked)
		return info->tcpi_snd_wnd;
	return info->tcpi_notsent_bytes &&
	       info->tcpi_snd_wnd >=
		       RESIL_MIN(info->tcpi_notsent_bytes, info->tcpi_snd_mss);
}

static uint64_t backlog(const struct tcp_info *info)
{
	uint64_t flying = in_flight(info);

	/* Near the window's end, a receiver that does not read delays ACKs. */
	if (flying + 2 * (uint64_t) info->tcpi_snd_mss > info->tcpi_snd_wnd &&
	    info->tcpi_rtt * RESIL_USEC < RESIL_DELAYED_ACK)
		return 0;
	return awaits_ack(info) ? flying + info->tcpi_notsent_bytes : 0;
}

static struct resil_link link_of(const struct tcp_info *info)
{
	uint32_t least_rtt = RESIL_MIN(info->tcpi_min_rtt, info->tcpi_rtt);

	return (struct resil_link){
		.bytes = info->tcpi_bytes_acked + info->tcpi_bytes_received,
		.retransmits = info->tcpi_total_retrans,
		.lost = info->tcpi_total_retrans -
			RESIL_MIN(info->tcpi_dsack_dups,
				  info->tcpi_total_retrans),
		.segments = info->tcpi_data_segs_out,
		.tries = info->tcpi_retransmits + info->tcpi_probes,
		.has_queued = info->tcpi_unacked || info->tcpi_notsent_bytes,
		.awaits_ack = awaits_ack(info),
		.acked = info->tcpi_bytes_acked,
		.backlog = backlog(info),
		.is_under_way =
			info->tcpi_unacked &&
			info->tcpi_last_ack_recv < info->tcpi_last_data_sent,
		.rtt = info->tcpi_rtt * RESIL_USEC,
		.least_rtt = least_rtt * RESIL_USEC,
		.busy_time = info->tcpi_busy_time * RESIL_USEC,
		.delivery_rate = info->tcpi_delivery_rate,
	};
}

struct resil_tcp_sample resil_tcp_sample(int sock)
{
	/* Linux before 5.4 does not tell the window. */
	struct tcp_info info = {.tcpi_snd_wnd = 1};
	socklen_t len = sizeof(info);

	if (sock < 0 || getsockopt(sock, IPPROTO_TCP, TCP_INFO, &info, &len))
		return (struct resil_tcp_sample){0};
	return (struct resil_tcp_sample){
		.link = link_of(&info),
		.established = info.tcpi_state == RESIL_TCP_ESTABLISHED,

		.is_asking = info.tcpi_unacked || info.tcpi_probes,
		.quiet = RESIL_MIN(info.tcpi_last_ack_recv,
				   info.tcpi_last_data_recv) *
			 RESIL_MSEC,
		.since_ack = info.tcpi_last_ack_recv * RESIL_MSEC,
		.mss = info.tcpi_snd_mss,
		.header =
			TCP_HEADER + (info.tcpi_options & TCPI_OPT_TIMESTAMPS ?
					      TCP_TIMESTAMPS :
					      0),
		.mtu = RESIL_MIN(info.tcpi_pmtu, (uint32_t) IP_MAXPACKET),
	};
}

void resil_sock_link(int sock, struct resil_link *link)
{
	struct resil_tcp_sample sample = resil_tcp_sample(sock);
	uint64_t now = resil_now();

	*link = sample.link;
	link->is_unanswered = sample.is_asking && sample.quiet > IGNORED_TIME;
	if (sample.established)
		link->heard_at = now - RESIL_MIN(sample.quiet, now);
}

bool resil_sock_went_silent(int sock, uint64_t duration)
{
	struct resil_tcp_sample sample = resil_tcp_sample(sock);

	return sample.link.tries >= 2 && sample.quiet >= duration;
}
