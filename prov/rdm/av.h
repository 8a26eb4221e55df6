/* SPDX-License-Identifier: BSD-2-Clause */
/* The address vector. */
#ifndef RDM_AV_H
#define RDM_AV_H

#include "domain.h"

struct rdm_ep;

/* One for each peer that is inserted, is connected, or has a message or receive
 * here. */
struct rdm_address {
	/* One for each endpoint that has any; conn.c keeps the list. */
	struct rdm_conn *conns;
	/* The same for peer.c.  They end with the address. */
	struct rdm_peer *peers;
	/* What completions give as their source. */
	fi_addr_t shown;
	fi_addr_t index;
	uint32_t holds, inserts;
	/* av_names.c: its packed name, if that has several rails; or NULL. */
	uint8_t *rails;
	struct rdm_av *av;
	struct resil_addr addr;
	UT_hash_handle hh;
};

struct rdm_av {
	struct fid_av av;
	struct rdm_address **entries;
	size_t size;
	/* No entry below this is free. */
	size_t first_free;
	struct rdm_address *addresses;
	struct rdm_domain *domain;
	struct fid_eq *eq;
	uint64_t flags;
	size_t users;
};

/* NULL if it is not one of ours. */
struct rdm_av *rdm_av_of(struct fid *fid);

/* With a hold on it; NULL without memory. */
struct rdm_address *rdm_address_get(struct rdm_av *av,
				    const struct resil_addr *addr);
void rdm_address_free(struct rdm_address *address);

static inline void rdm_address_put(struct rdm_address *address)
{
	if (!--address->holds)
		rdm_address_free(address);
}

static inline struct rdm_address *rdm_address_at(const struct rdm_av *av,
						 fi_addr_t index)
{
	return index < av->size ? av->entries[index] : NULL;
}

/* av_names.c */
/* These two also know InfiniBand's addresses. */
uint16_t rdm_addr_port(const struct resil_addr *addr);
void rdm_addr_set_port(struct resil_addr *addr, uint16_t port);
void rdm_name_of_end(const struct resil_path_end *end, struct resil_addr *addr);
/* Reads one of the program's addresses; returns its length, or an error. */
int rdm_name_read(struct rdm_domain *domain, const void *raw,
		  struct resil_addr *addr);
bool rdm_name_is_usable(const struct resil_addr *addr);
int rdm_name_remember(struct rdm_address *address, const void *raw);
void rdm_name_write(const struct rdm_address *address, void *to, size_t *len);
int rdm_name_write_own(const struct rdm_ep *ep, void *to, size_t *len);
const char *rdm_name_text(struct fid_av *av, const void *addr, char *buf,
			  size_t *len);
/* The address that many hosts and ports after the named one. */
int rdm_name_resolve(struct rdm_domain *domain, const char *node,
		     const char *service, size_t hosts, size_t ports,
		     struct resil_addr *addr);

#endif
