/* SPDX-License-Identifier: BSD-2-Clause */
/* FI_RESIL_HCA and FI_RESIL_HCA_POLICY: which ports are offered.  Pure. */
#ifndef RESIL_PIN_H
#define RESIL_PIN_H

#include "resil_port.h"

#define RESIL_MAX_PIN_TERMS 32

struct resil_hca_pin_term {
	/*
	 * An HCA or an interface, perhaps with wildcards; empty for a subnet.
	 */
	char name[RESIL_DEVICE_NAME_SIZE];
	/* 0 for any. */
	unsigned port;
	struct resil_ip subnet;
	bool excludes;
};

/* With no terms it allows everything. */
struct resil_hca_pin {
	size_t count;
	struct resil_hca_pin_term terms[RESIL_MAX_PIN_TERMS];
};

/* On failure "why" quotes the bad part. */
bool resil_hca_pin_parse(struct resil_span value, struct resil_hca_pin *pin,
			 struct resil_text *why);
void resil_text_pin_term(struct resil_text *text,
			 const struct resil_hca_pin_term *term);
void resil_text_pin(struct resil_text *text, const struct resil_hca_pin *pin);

/* address may be NULL. */
bool resil_term_matches(const struct resil_hca_pin_term *term,
			const struct resil_port *port,
			const struct resil_address *address);
/* By any of its addresses, or by its names. */
bool resil_term_matches_port(const struct resil_hca_pin_term *term,
			     const struct resil_port *port);
/* Lower is better; -1 if it is not allowed. */
int resil_hca_pin_rank(const struct resil_hca_pin *pin,
		       const struct resil_port *port,
		       const struct resil_address *address);
/* Leaves out the terms that name an HCA, which say nothing about tcp. */
void resil_hca_pin_for_interfaces(struct resil_hca_pin *pin,
				  const struct resil_inventory *inventory);

enum resil_hca_policy {
	RESIL_HCA_CONNECTED,
	RESIL_HCA_ALL,
	RESIL_HCA_FIRST,
	RESIL_HCA_NEAREST,
	RESIL_HCA_SPREAD,
};

/* One way out of the host.  Several may be the same. */
struct resil_rail {
	const struct resil_port *port;
	/* NULL if it needs none. */
	const struct resil_address *address;
	/* The caller's. */
	void *item;
	int rank;
	size_t order;
	bool offered;
};

struct resil_rail_wishes {
	const struct resil_hca_pin *pin;
	enum resil_hca_policy policy;
	unsigned local_rank;
	cpu_set_t cpus;
	/* Whether a gateway leads from that address to that subnet. */
	bool (*has_route)(const struct resil_address *from,
			  const struct resil_ip *to);
};

/* Each working address of the HCAs, or of the interfaces; AF_UNSPEC for any. */
size_t resil_rails_list(const struct resil_inventory *inventory, bool hcas,
			int family, struct resil_rail *rails);
/* Sorts rails that work best first, and marks those to offer. */
void resil_rails_choose(struct resil_rail *rails, size_t count,
			const struct resil_rail_wishes *wishes);

#endif
