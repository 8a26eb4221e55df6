/* SPDX-License-Identifier: BSD-2-Clause */
/* One fi_getinfo call, on its way through the front. */
#ifndef RESIL_FRONT_QUERY_H
#define RESIL_FRONT_QUERY_H

#include "front.h"
#include "resil_inventory.h"

struct query {
	uint32_t version;
	const char *node;
	const char *service;
	uint64_t flags;
	const struct fi_info *hints;
};

/* One backend's ports. */
struct ports {
	const char *backend;
	const struct resil_inventory *inventory;
	/* Its ports are HCAs', and not interfaces. */
	bool hcas;
	bool needs_ip;
	/* One has come up too late for the backend to list it. */
	bool has_late;
	/* The part of FI_RESIL_HCA that applies to them. */
	struct resil_hca_pin pin;
};

/* stacks.c: all that the backend's stacks offer, or -FI_ENODATA. */
int resil_list_stacks(const struct query *query, const char *backend,
		      struct fi_info **list);

/*
 * ports.c.  Where these fail because of the host or the pin, and not because of
 * the hints, they fill in the finding.
 */
void resil_ports_init(struct ports *ports, const struct query *query,
		      const char *backend,
		      const struct resil_inventory *inventory);
bool resil_ports_check_pin(const struct ports *ports,
			   struct resil_finding *why_not);
/* Lists the stacks on the ports that are to be offered, best first. */
int resil_list_ports(const struct query *query, const struct ports *ports,
		     struct fi_info **list, struct resil_finding *why_not);
/* For an entry that has not come from here.  0, or it has been reported. */
int resil_ports_admit(const char *backend, const struct fi_info *info);

/*
 * False unless the entry, which may be NULL, has one host's IP as its source.
 */
bool resil_specific_ip(const struct fi_info *info, struct resil_ip *ip);

/* unlisted.c, for a backend of HCAs. */
/* Appends the entries that older verbs gives only when asked by address. */
int resil_list_shadowed(const struct query *query, const struct ports *ports,
			struct fi_info **list);
/*
 * Has verbs list ports that came up since the first call.  True if it cannot.
 */
bool resil_notice_late_ports(const struct ports *ports);

/* pinned.c */
int resil_list_from(const struct query *query, const char *backend,
		    struct resil_ip ip, struct fi_info **list);
int resil_list_from_pinned(const struct query *query, const struct ports *ports,
			   struct fi_info **list);

/* getinfo.c */
void resil_describe_failed_open(const char *backend, const struct fi_info *info,
				int ret, struct resil_finding *finding);

/* ports.c: reads the inventory, and reports a failure. */
int resil_ports_read(struct resil_inventory *inventory);

/* unmet.c: if the process ends without getting further, says which hint was at
 * fault. */
void resil_unmet_remember(const struct query *query, const char *backend);
void resil_unmet_forget(bool for_good);

#endif
