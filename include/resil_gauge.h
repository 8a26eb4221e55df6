/* SPDX-License-Identifier: BSD-2-Clause */
/* A port's counters, which all the node's processes add to. */
#ifndef RESIL_GAUGE_H
#define RESIL_GAUGE_H

#include "resil_health.h"
#include "resil_port.h"

/* Where they are. */
struct resil_gauge {
	/* Put before /sys and /proc. */
	const char *root;
	/* Empty for an interface. */
	char device[RESIL_DEVICE_NAME_SIZE];
	unsigned int number;
	char interface[IF_NAMESIZE];
};

/* An HCA's, so far. */
struct resil_retries {
	/* Otherwise its driver has other names for them, or none. */
	bool are_known;
	/* Requests that it has sent again, but for those that met an RNR. */
	uint32_t retries;
	/* Those of them that a peer asked for, since later packets had come. */
	uint32_t sequence_errors;
	/* Answers that the receiver was not ready. */
	uint32_t not_ready;
	/* Requests that peers have sent again. */
	uint32_t duplicates;
	/* Packets that our own interface has refused to a soft HCA. */
	uint32_t refused;
};

void resil_gauge_init(struct resil_gauge *gauge, const char *root,
		      const struct resil_port *port);
struct resil_traffic resil_gauge_traffic(const struct resil_gauge *gauge,
					 uint64_t now);
struct resil_retries resil_gauge_retries(const struct resil_gauge *gauge);

#endif
