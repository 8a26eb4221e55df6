/* SPDX-License-Identifier: BSD-2-Clause */
/* What the files of the tcp transport share. */
#ifndef RESIL_TCP_H
#define RESIL_TCP_H

#include "resil_backend.h"

/* The kernel's TCP_ESTABLISHED, which <linux/tcp.h> does not export. */
#define RESIL_TCP_ESTABLISHED 1

/* socket.c */
int resil_sock_unread(int sock);
int resil_sock_source(int sock, struct resil_addr *source);

/* sample.c */
struct resil_tcp_sample {
	/* But for is_unanswered and heard_at. */
	struct resil_link link;
	bool established;
	/* A segment or a keepalive waits for its acknowledgement. */
	bool is_asking;
	/* Since anything was heard, and since an acknowledgement was. */
	uint64_t quiet, since_ack;
	/* The header is TCP's own, with its options. */
	uint32_t mss, header, mtu;
};

/* All zeroes if it cannot be had.  sock may be -1. */
struct resil_tcp_sample resil_tcp_sample(int sock);

/* mtu.c: as resil_mtu_step. */
bool resil_tcp_mtu_step(struct resil_wire *wire,
			const struct resil_tcp_sample *sample,
			const struct resil_addr *peer, struct resil_look *look);

/* probe.c */
void resil_tcp_probe_free(struct resil_probe *probe);

/* liveness.c */
/* Sets the options by which resil_tcp_is_ours knows the socket. */
void resil_tcp_mark(int sock);
bool resil_tcp_is_ours(int fd);
/* As of the last look at a connected socket. */
bool resil_tcp_host_answers(const struct resil_wire *wire);
enum resil_pulse resil_tcp_pulse(struct resil_wire *wire, struct fid_ep *lower,
				 const struct resil_route *route);

#endif
