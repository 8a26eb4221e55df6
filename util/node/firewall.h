/* SPDX-License-Identifier: BSD-2-Clause */
/* What nftables would do with a peer's call. */
#ifndef NODE_FIREWALL_H
#define NODE_FIREWALL_H

#include "node.h"

/* The SYN that a neighbour would send. */
struct call {
	const char *interface;
	/* Ours, which stands for the neighbour's too. */
	struct resil_ip ip;
	unsigned port;
};

/* The ruleset is the list from "nft -j".  Words what stops the call, if any. */
bool nftables_stops(const json_t *ruleset, const struct call *call,
		    struct resil_text *text);

#endif
