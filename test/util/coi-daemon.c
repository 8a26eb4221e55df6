/* SPDX-License-Identifier: BSD-2-Clause */
/* Accepts on the COI daemon's port, and prints a line once it listens. */
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "../../prov/transport/scif/driver.h"

int main(void)
{
	struct scif_fd listener, fresh;
	struct resil_scif_name peer;
	struct scif_device device;
	uint16_t port = 40;

	if (scif_device_find(&device) || scif_open(&device, &listener) ||
	    scif_bind(listener, &port) || scif_listen(listener) ||
	    puts("listening") < 0 || fflush(stdout))
		return 1;
	while (poll(&(struct pollfd){listener.fd, POLLIN}, 1, 60000) > 0 &&
	       !scif_open(&device, &fresh)) {
		(void) scif_accept(listener, fresh, &peer);
		close(fresh.fd);
	}
	return 0;
}
