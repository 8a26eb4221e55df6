/* SPDX-License-Identifier: BSD-2-Clause */
#ifndef PING_OPTIONS_H
#define PING_OPTIONS_H

#include "agent.h"

/* NULL or 0 for what is not given and has no one default. */
struct ping_options {
	const char *server, *listen, *root;
	unsigned port;
	struct timeouts timeouts;
	uint64_t wait;
	size_t size;
	uint64_t min_bandwidth, max_latency;
	bool all_pairs, progress, json;
};

/* False after a complaint. */
bool ping_options_read(int argc, char **argv, struct ping_options *options);

bool bandwidth_parse(const char *text, uint64_t *bytes_per_second);
bool latency_parse(const char *text, uint64_t *latency);

#endif
