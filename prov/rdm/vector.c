/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Copies to and from the program's buffers, without ever touching a device's.
 */
#include "mr.h"

int rdm_vector_set(struct rdm_vector *vector, const struct rdm_domain *domain,
		   const struct iovec *iov, void **desc, size_t count)
{
	struct rdm_mr *mr;
	size_t i;

	if (count > RESIL_IOV_LIMIT || (count && !iov))
		return -FI_EINVAL;
	rdm_vector_set_one(vector, count ? iov->iov_base : NULL, 0, NULL);
	vector->count = 0;
	for (i = 0; i < count; i++) {
		if (!iov[i].iov_len)
			continue;
		if (__builtin_add_overflow(vector->len, iov[i].iov_len,
					   &vector->len))
			return -FI_EINVAL;
		mr = desc && domain->shape.reads_desc ? desc[i] : NULL;
		vector->has_device |= mr && mr->is_device;
		vector->mr[vector->count] = mr;
		vector->iov[vector->count++] = iov[i];
	}
	return 0;
}

size_t rdm_vector_seek(const struct rdm_vector *vector, size_t *offset)
{
	size_t i;

	for (i = 0; i + 1 < vector->count && *offset >= vector->iov[i].iov_len;
	     i++)
		*offset -= vector->iov[i].iov_len;
	return i;
}

static RESIL_SLOW_PATH int copy_with_device(struct rdm_domain *domain,
					    bool to_device, void *device,
					    struct rdm_mr *mr, void *host,
					    size_t len)
{
	int ret = 0;

	if (!domain->copier)
		ret = resil_copier_open(
			(struct fid_fabric *) resil_lower_fid(
				&domain->ports->lower_fabric->fid),
			&domain->ports->pinner,
			(struct fid_domain *) resil_lower_fid(
				&domain->ports->lower->fid),
			domain->ports->lower_info, &domain->copier);
	if (!ret)
		ret = resil_copier_run(domain->copier, to_device, device,
				       fi_mr_desc(mr->pin.mr), host, len);
	if (ret)
		resil_report(RESIL_BACKEND_UNUSABLE,
			     "%s cannot copy device memory by RMA to this "
			     "process: %s",
			     domain->ports->backend, fi_strerror(-ret));
	return ret ? -FI_EIO : 0;
}

static int copy(struct rdm_domain *domain, bool to_vector,
		const struct rdm_vector *vector, size_t offset, char *flat,
		size_t len)
{
	size_t i = rdm_vector_seek(vector, &offset), part;
	int ret = 0;
	char *at;

	for (; len && !ret; i++, offset = 0, flat += part, len -= part) {
		assert(i < vector->count);
		at = (char *) vector->iov[i].iov_base + offset;
		part = RESIL_MIN(len, vector->iov[i].iov_len - offset);
		if (vector->has_device && vector->mr[i] &&
		    vector->mr[i]->is_device)
			ret = copy_with_device(domain, to_vector, at,
					       vector->mr[i], flat, part);
		else
			memcpy(to_vector ? at : flat, to_vector ? flat : at,
			       part);
	}
	return ret;
}

int rdm_vector_read(struct rdm_domain *domain, const struct rdm_vector *from,
		    size_t offset, void *to, size_t len)
{
	return copy(domain, false, from, offset, to, len);
}

int rdm_vector_write(struct rdm_domain *domain, const struct rdm_vector *to,
		     size_t offset, const void *from, size_t len)
{
	return copy(domain, true, to, offset, (char *) from, len);
}
