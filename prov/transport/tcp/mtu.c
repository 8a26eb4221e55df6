/* SPDX-License-Identifier: BSD-2-Clause */
/* Has a socket's path probed while its data is not being acknowledged. */
#include <linux/sockios.h>
#include <sys/ioctl.h>

#include "tcp.h"

#define RECENT_ACK (100 * RESIL_MSEC)

bool resil_tcp_mtu_step(struct resil_wire *wire,
			const struct resil_tcp_sample *sample,
			const struct resil_addr *peer, struct resil_look *look)
{
	bool is_late = sample->link.tries || sample->since_ack >= RECENT_ACK;
	uint32_t headers = resil_ip_header(peer) + sample->header;
	struct resil_route route = {.dest = *peer};
	int pending;

	if (!sample->established || !sample->link.awaits_ack ||
	    (!wire->mtu && !is_late)) {
		resil_mtu_stop(wire);
		return false;
	}
	if (resil_sock_source(wire->sock, &route.source) ||
	    ioctl(wire->sock, SIOCOUTQ, &pending))
		return false;
	return resil_mtu_step(
		wire, &route,
		&(struct resil_mtu_sample){
			.progress = sample->link.acked,
			.since = is_late ? look->now : 0,
			.tries = sample->link.retransmits + sample->link.tries,
			.own_mtu = sample->mtu,
			/* The peer's MSS may keep it below our own MTU. */
			.full_size =
				RESIL_MIN(sample->mss + headers, sample->mtu),
			.pending = (uint64_t) pending + headers,
			.is_host_silent = !resil_tcp_host_answers(wire)},
		look);
}
