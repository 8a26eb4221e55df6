/* SPDX-License-Identifier: BSD-2-Clause */
/* SCIF as the host shows it: the device, the cards, and nodes as addresses. */
#ifndef RESIL_SCIF_H
#define RESIL_SCIF_H

#include <netinet/in.h>

#include "resil_text.h"

#define RESIL_SCIF_NAME		 "scif"
#define RESIL_SCIF_MPSS3_PATH	 "/dev/mic/scif"
#define RESIL_SCIF_MAINLINE_PATH "/dev/scif"

struct resil_scif_name {
	uint16_t node;
	uint16_t port;
	/*
	 * Every host is node 0, so an address that may travel says which
	 * machine made it.  0 matches any.
	 */
	uint64_t stamp;
};

/* RDM carries only IP-shaped addresses. */
struct sockaddr_in6 resil_scif_address(struct resil_scif_name name);
bool resil_scif_name_of(const void *address, size_t len,
			struct resil_scif_name *name);
/* A number, "host", "micN", "localhost", or the text of an address. */
bool resil_scif_parse_node(const char *text, uint16_t own_node,
			   struct resil_scif_name *name);

void resil_text_scif_name(struct resil_text *text, struct resil_scif_name name);

enum resil_card_health {
	RESIL_CARD_ONLINE,
	RESIL_CARD_STARTING,
	RESIL_CARD_DOWN,
	RESIL_CARD_ABSENT,
	/* The node is the host, or we are on a card and see no others. */
	RESIL_CARD_UNKNOWN,
};

/* Adds such words as 'mic0 is "booting"' to the text, unless it is unknown. */
enum resil_card_health resil_card_health(uint16_t node,
					 struct resil_text *text);
bool resil_has_scif_hardware(void);

uint64_t resil_scif_own_stamp(void);

#endif
