/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Asks a host whether it is there, by a SYN to a port next to the peer's.  The
 * peer's own port may drop it, and a firewall that lets the job through
 * seldom lets a distant port through as well.
 */
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "tcp.h"

#define NEIGHBOURS 3

struct resil_probe {
	int sock;
	bool was_refused;
};

/* Which neighbour to ask.  Only a closed port serves, so others are left. */
static atomic_uint turn;

void resil_tcp_probe_free(struct resil_probe *probe)
{
	turn += !probe->was_refused;
	resil_sock_abandon(probe->sock);
	close(probe->sock);
	free(probe);
}

static enum resil_pulse start(struct resil_probe **out, int sock,
			      struct resil_addr dest)
{
	struct resil_addr source;
	struct resil_probe *probe;

	if (resil_sock_source(sock, &source))
		return RESIL_PULSE_UNASKED;
	probe = calloc(1, sizeof(*probe));
	if (!probe)
		return RESIL_PULSE_UNASKED;
	probe->sock = resil_probe_socket(source, SOCK_STREAM);
	if (probe->sock < 0) {
		free(probe);
		return RESIL_PULSE_UNASKED;
	}

	resil_addr_set_port(&dest, (uint16_t) (resil_addr_port(&dest) ^
					       1U << turn % NEIGHBOURS));
	probe->was_refused = connect(probe->sock, &dest.sa, dest.len) &&
			     errno == ECONNREFUSED;
	*out = probe;
	return RESIL_PULSE_ASKED;
}

static bool is_answered(struct resil_probe *probe)
{
	struct resil_sock_state state;
	socklen_t len = sizeof(int);
	int err = 0;

	(void) getsockopt(probe->sock, SOL_SOCKET, SO_ERROR, &err, &len);
	probe->was_refused |= err == ECONNREFUSED;
	return probe->was_refused ||
	       (!resil_sock_state(probe->sock, &state) && state.acked);
}

enum resil_pulse resil_tcp_probe(struct resil_probe **probe, int sock,
				 const struct resil_addr *dest)
{
	if (!*probe)
		return start(probe, sock, *dest);
	if (!is_answered(*probe))
		return RESIL_PULSE_SILENT;
	resil_tcp_probe_free(*probe);
	*probe = NULL;
	return RESIL_PULSE_ALIVE;
}
