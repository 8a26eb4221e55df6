/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Failover, as the layers above see it: a backend made of several.
 */
#ifndef RESIL_PATHS_H
#define RESIL_PATHS_H

#include <errno.h>

#include "resil_backend.h"
#include "resil_path_name.h"

/* A connect's errors that waiting does not mend. */
#define RESIL_ERR_MISMATCH    EPROTONOSUPPORT
#define RESIL_ERR_NO_WAY      EAFNOSUPPORT
#define RESIL_ERR_UNDELIVERED ENOLINK

extern const struct resil_transport resil_paths_transport;

/* Whether the backend's RDM endpoints get several paths. */
bool resil_fails_over(const char *backend);
/* The backend's answer, with what holds on every path of every rank. */
int resil_paths_getinfo(const char *backend, uint32_t version, const char *node,
			const char *service, uint64_t flags,
			const struct fi_info *hints, struct fi_info **info);

/* Whether connect or reject data is that of an endpoint with failover. */
bool resil_paths_is_own_data(const void *data, size_t len);
void resil_report_mismatch(const struct fi_info *request, const char *observed);

int resil_paths_getname(struct fid *pep, void *addr, size_t *len);

/*
 * The names that the application has inserted, by the address that RDM knows.
 */
void resil_path_end_addr(const struct resil_path_end *end,
			 struct resil_addr *addr);
int resil_book_add(struct fid *domain, const struct resil_path_name *name);
void resil_book_drop(struct fid *domain, const struct resil_addr *addr);
/* An address that is not there stands for itself.  False if it is no IP
 * address. */
bool resil_book_find(struct fid *domain, const struct resil_addr *addr,
		     struct resil_path_name *name);

#endif
