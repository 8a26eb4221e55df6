/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * MPSS 3 enforces RLIMIT_MEMLOCK only if it was loaded so, which only root may
 * read.  Going over the limit is harmless there, so try it on loopback.
 */
#include <errno.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "conn.h"

#define ACCEPT_WAIT_MS 2000

/* Stays connected until the other end has closed. */
static int call_and_wait(struct scif_conn *conn)
{
	uint16_t port = 0;

	if (!scif_bind(conn->end, &port) &&
	    !scif_connect(conn->end, conn->peer))
		(void) poll(&(struct pollfd){conn->end.fd, POLLIN}, 1, -1);
	return 0;
}

static int connect_to_self(const struct scif_device *device,
			   struct scif_conn *listener, struct scif_conn *callee)
{
	struct resil_scif_name name = {device->own_node};
	struct scif_conn *caller;
	int ret = scif_bind(listener->end, &name.port);

	if (!ret)
		ret = scif_listen(listener->end);
	if (!ret)
		ret = scif_conn_open(device, &caller);
	if (ret)
		return ret;

	caller->peer = name;
	ret = scif_errand_start(caller, call_and_wait, -1);
	scif_conn_close(caller);
	if (!ret && poll(&(struct pollfd){listener->end.fd, POLLIN}, 1,
			 ACCEPT_WAIT_MS) != 1)
		ret = -ETIMEDOUT;
	return ret ? ret : scif_accept(listener->end, callee->end, &name);
}

bool scif_pins_beyond(const struct scif_device *device, uint64_t limit)
{
	size_t len = (limit / SCIF_PAGE + 1) * SCIF_PAGE;
	struct scif_conn *listener = NULL, *callee = NULL;
	void *memory = mmap(NULL, len, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int64_t offset;
	bool pinned;

	if (memory == MAP_FAILED)
		return false;
	pinned = !scif_conn_open(device, &listener) &&
		 !scif_conn_open(device, &callee) &&
		 !connect_to_self(device, listener, callee) &&
		 !scif_register(callee->end, memory, len, &offset);
	scif_conn_close(callee);
	scif_conn_close(listener);
	(void) munmap(memory, len);
	return pinned;
}
