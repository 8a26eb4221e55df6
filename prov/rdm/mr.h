/* SPDX-License-Identifier: BSD-2-Clause */
/* The program's registrations, and the buffers of an operation. */
#ifndef RDM_MR_H
#define RDM_MR_H

#include "domain.h"

struct rdm_mr {
	struct fid_mr mr;
	struct rdm_domain *domain;
	/*
	 * Its mr is NULL if the budget has no room, or no peer needs it pinned.
	 */
	struct resil_pin pin;
	char *base;
	size_t len;
	/*
	 * What the program has asked for, and what the backend was asked for.
	 */
	uint64_t access, lower_access;
	bool is_device, is_soft;
	/* A cache gives the same key again. */
	struct rdm_mr *twin;
	UT_hash_handle hh;
};

extern struct fi_ops_mr rdm_mr_ops;

/* Of a process with a budget: the key of memory that it has not pinned. */
static inline bool rdm_is_soft_key(uint64_t key)
{
	return key >> 24 == 0xff;
}

void rdm_mrs_note_plain_peer(struct rdm_domain *domain);
void rdm_report_beyond_plain(enum resil_cause cause, uint64_t len);

struct rdm_vector {
	size_t count, len;
	bool has_device;
	struct iovec iov[RESIL_IOV_LIMIT];
	struct rdm_mr *mr[RESIL_IOV_LIMIT];
};

/* The memory that a peer names, if it may have it so. */
bool rdm_mr_find(struct rdm_domain *domain, const struct resil_range *range,
		 uint64_t access, struct rdm_vector *found);

/* vector.c */
static inline void rdm_vector_set_one(struct rdm_vector *vector,
				      const void *buf, size_t len,
				      struct rdm_mr *mr)
{
	vector->count = 1;
	vector->len = len;
	vector->iov[0] = (struct iovec){(void *) buf, len};
	vector->mr[0] = mr;
	vector->has_device = mr && mr->is_device;
}

/* Leaves out empty parts.  -FI_EINVAL if there are too many. */
int rdm_vector_set(struct rdm_vector *vector, const struct rdm_domain *domain,
		   const struct iovec *iov, void **desc, size_t count);
/* Which part has that byte; *offset becomes relative to it. */
size_t rdm_vector_seek(const struct rdm_vector *vector, size_t *offset);
/* Only device memory can fail. */
int rdm_vector_read(struct rdm_domain *domain, const struct rdm_vector *from,
		    size_t offset, void *to, size_t len);
int rdm_vector_write(struct rdm_domain *domain, const struct rdm_vector *to,
		     size_t offset, const void *from, size_t len);

#endif
