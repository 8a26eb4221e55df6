/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Mainline charges windows to RLIMIT_MEMLOCK.  MPSS 3 does only if it was
 * loaded so, which only root may read.  Going over the limit is harmless there,
 * so try it on loopback.
 */
#include <errno.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "conn.h"
#include "resil_limits.h"

#define ACCEPT_WAIT_MS 2000
#define TRIAL_SIZE     ((size_t) 128 << 10)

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

/* Kernels before 3.2 count it as locked. */
static uint64_t charged(void)
{
	return resil_pinned() + resil_locked();
}

static bool pins_for_free(const struct scif_device *device)
{
	void *memory = mmap(NULL, TRIAL_SIZE, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct scif_conn *listener = NULL, *callee = NULL;
	uint64_t before = charged();
	int64_t offset;
	bool is_free;

	if (memory == MAP_FAILED)
		return false;
	is_free = !scif_conn_open(device, &listener) &&
		  !scif_conn_open(device, &callee) &&
		  !connect_to_self(device, listener, callee) &&
		  !scif_register(callee->end, memory, TRIAL_SIZE, &offset) &&
		  charged() == before;
	scif_conn_close(callee);
	scif_conn_close(listener);
	(void) munmap(memory, TRIAL_SIZE);
	return is_free;
}

bool scif_driver_charges(const struct scif_device *device)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static bool tried, charges;

	if (!device->is_mpss3)
		return true;
	pthread_mutex_lock(&lock);
	if (!tried)
		charges = !pins_for_free(device);
	tried = true;
	pthread_mutex_unlock(&lock);
	return charges;
}
