/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The SCIF driver's ioctls, for both ABIs.  Calls return 0, a count or a
 * descriptor, or else -errno.
 */
#ifndef RESIL_SCIF_DRIVER_H
#define RESIL_SCIF_DRIVER_H

#include "resil_scif.h"

#define SCIF_PAGE 4096

struct scif_device {
	const char *path;
	bool is_mpss3;
	uint16_t own_node;
	/* Mainline has none, not even its own, until a card appears. */
	int node_count;
};

/* One of the driver's endpoints. */
struct scif_fd {
	int fd;
	bool is_mpss3;
};

/* Sets the path even on failure, unless that is -ENOENT. */
int scif_device_find(struct scif_device *device);
int scif_open(const struct scif_device *device, struct scif_fd *end);
/* Port 0 asks for any, and becomes the one given. */
int scif_bind(struct scif_fd end, uint16_t *port);
int scif_listen(struct scif_fd end);

/* These four wait for the other node, for half a minute or more. */
int scif_connect(struct scif_fd end, struct resil_scif_name peer);
/* Makes the unbound endpoint "fresh" the connection; -EAGAIN if none waits. */
int scif_accept(struct scif_fd listener, struct scif_fd fresh,
		struct resil_scif_name *peer);
int scif_register(struct scif_fd end, void *memory, size_t len,
		  int64_t *offset);
int scif_unregister(struct scif_fd end, int64_t offset, size_t len);

/* Neither waits; 0 means later. */
int scif_send(struct scif_fd end, const void *buf, size_t len);
int scif_receive(struct scif_fd end, void *buf, size_t len);

/* Between windows, by the CPU: done on return. */
int scif_write_now(struct scif_fd end, int64_t local, int64_t remote,
		   size_t len);
int scif_read_now(struct scif_fd end, int64_t local, int64_t remote,
		  size_t len);
/* By DMA, into a window or any memory: done on return. */
int scif_fetch(struct scif_fd end, int64_t local, int64_t remote, size_t len);
int scif_fetch_to(struct scif_fd end, void *buf, int64_t remote, size_t len);
/* From any memory, by DMA: in no order, and not done until a signal says so. */
int scif_write_later(struct scif_fd end, const void *buf, int64_t remote,
		     size_t len);
/* Stores the value once all earlier copies are done.  Either may be -1. */
int scif_signal(struct scif_fd end, int64_t local, int64_t remote,
		uint64_t value);

#endif
