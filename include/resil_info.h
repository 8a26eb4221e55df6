/* SPDX-License-Identifier: BSD-2-Clause */
/* Addresses, and fi_info as it passes from one layer to the next. */
#ifndef RESIL_INFO_H
#define RESIL_INFO_H

#include <netinet/in.h>

#include "resil_abi.h"
#include "resil_port.h"

#define RESIL_PROV_VERSION FI_VERSION(RESIL_MAJOR, RESIL_MINOR)

/* Unused bytes are zero, so that two can be compared or hashed whole. */
struct resil_addr {
	union {
		struct sockaddr sa;
		struct sockaddr_in sin;
		struct sockaddr_in6 sin6;
		unsigned char bytes[FI_NAME_MAX];
	};
	uint32_t len;
	uint32_t is_sockaddr;
};

/* len is needed only if the format is no sockaddr.  NULL gives an empty one. */
int resil_addr_set(struct resil_addr *addr, uint32_t format, const void *raw,
		   size_t len);
void resil_addr_from_ip(struct resil_addr *addr, const struct resil_ip *ip);
bool resil_addr_is_ip(const struct resil_addr *addr);
uint16_t resil_addr_port(const struct resil_addr *addr);
void resil_addr_set_port(struct resil_addr *addr, uint16_t port);
void resil_text_addr(struct resil_text *text, const struct resil_addr *addr);

/* As fi_getname and fi_getopt answer: *len is the room, and then the size. */
int resil_copy_out(const void *from, size_t size, void *to, size_t *len);

/* Makes empty hints rule nothing out, as no hints would. */
void resil_info_allow_everything(struct fi_info *hints, uint32_t version);
int resil_info_set_source(struct fi_info *info,
			  const struct resil_addr *source);
int resil_info_set_dest(struct fi_info *info, const struct resil_addr *dest);
/* Gives its nic, or a new one, the port's present state, speed and MTU. */
int resil_info_describe_port(struct fi_info *info,
			     const struct resil_port *port);
/* Replaces prov_name; name may be NULL. */
int resil_info_rename(struct fi_info *info, const char *name);
/*
 * A copy for the provider called "name", with that provider's own objects in
 * place of ours.  info may be NULL.  Returns NULL without memory.
 */
struct fi_info *resil_info_for_lower(const struct fi_info *info,
				     const char *name);
/* Puts the application's fabric and domain, or none, in place of lower ones. */
void resil_info_show_handles(struct fi_info *info);

/* A fabric or domain that the application holds. */
struct resil_handle {
	struct fid *fid;
	struct resil_handle *prev, *next;
};

void resil_handle_add(struct resil_handle *handle, struct fid *fid);
/* Forgets it if "close", which may free the handle, succeeds. */
int resil_handle_close(struct resil_handle *handle,
		       int (*close)(struct fid *fid));

/* What a wrapper wraps; any other object, or NULL, itself. */
struct fid *resil_lower_fid(struct fid *fid);

/* For an object's attributes, whose wait_set means nothing for other kinds. */
static inline struct fid_wait *resil_lower_wait_set(enum fi_wait_obj wait_obj,
						    struct fid_wait *wait_set)
{
	if (wait_obj != FI_WAIT_SET)
		return wait_set;
	return (struct fid_wait *) resil_lower_fid((struct fid *) wait_set);
}

#endif
