/* SPDX-License-Identifier: BSD-2-Clause */
/* What the files of the tcp transport share. */
#ifndef RESIL_TCP_H
#define RESIL_TCP_H

#include "resil_backend.h"

/* The kernel's TCP_ESTABLISHED, which <linux/tcp.h> does not export. */
#define RESIL_TCP_ESTABLISHED 1

/* socket.c */
int resil_sock_unread(int sock);

/* probe.c: asks the host of "dest" from the address of "sock". */
enum resil_pulse resil_tcp_probe(struct resil_probe **probe, int sock,
				 const struct resil_addr *dest);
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
