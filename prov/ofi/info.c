/* SPDX-License-Identifier: BSD-2-Clause */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "resil_info.h"

static pthread_mutex_t handles_lock = PTHREAD_MUTEX_INITIALIZER;
static struct resil_handle *handles;

void resil_handle_add(struct resil_handle *handle, struct fid *fid)
{
	pthread_mutex_lock(&handles_lock);
	handle->fid = fid;
	DL_APPEND(handles, handle);
	pthread_mutex_unlock(&handles_lock);
}

int resil_handle_close(struct resil_handle *handle,
		       int (*close)(struct fid *fid))
{
	int ret;

	pthread_mutex_lock(&handles_lock);
	DL_DELETE(handles, handle);
	pthread_mutex_unlock(&handles_lock);

	ret = close(handle->fid);
	if (ret)
		resil_handle_add(handle, handle->fid);
	return ret;
}

/*
 * Pointers are only compared, never followed: an fi_info may outlive the
 * objects that it names.  NULL if the object is none of ours.
 */
static void *translate(const void *object, bool downwards)
{
	struct resil_handle *handle;
	struct fid *lower, *result = NULL;

	if (!object)
		return NULL;

	pthread_mutex_lock(&handles_lock);
	DL_FOREACH(handles, handle) {
		lower = resil_lower_fid(handle->fid);
		if (object == handle->fid || object == lower)
			result = downwards ? lower : handle->fid;
	}
	pthread_mutex_unlock(&handles_lock);
	return result;
}

static void translate_handles(struct fi_info *info, bool downwards)
{
	if (info->fabric_attr)
		info->fabric_attr->fabric =
			translate(info->fabric_attr->fabric, downwards);
	if (info->domain_attr)
		info->domain_attr->domain =
			translate(info->domain_attr->domain, downwards);
}

void resil_info_show_handles(struct fi_info *info)
{
	translate_handles(info, false);
}

static int add_fabric_attr(struct fi_info *info)
{
	struct fi_info *donor = resil_dupinfo(NULL);

	if (!donor)
		return -FI_ENOMEM;
	info->fabric_attr = donor->fabric_attr;
	donor->fabric_attr = NULL;
	resil_freeinfo(donor);
	return 0;
}

int resil_info_rename(struct fi_info *info, const char *name)
{
	char *copy = NULL;

	if (!info->fabric_attr && add_fabric_attr(info))
		return -FI_ENOMEM;
	if (name) {
		copy = strdup(name);
		if (!copy)
			return -FI_ENOMEM;
	}
	free(info->fabric_attr->prov_name);
	info->fabric_attr->prov_name = copy;
	return 0;
}

struct fi_info *resil_info_for_lower(const struct fi_info *info,
				     const char *name)
{
	struct fi_info *copy = resil_dupinfo(info);

	if (!copy)
		return NULL;
	if (resil_info_rename(copy, name)) {
		resil_freeinfo(copy);
		return NULL;
	}
	/* The version is ours, and means nothing to that provider. */
	copy->fabric_attr->prov_version = 0;
	translate_handles(copy, true);
	return copy;
}

void resil_info_allow_everything(struct fi_info *hints, uint32_t version)
{
	hints->mode = ~UINT64_C(0);
	hints->domain_attr->mode = ~UINT64_C(0);
	if (FI_VERSION_GE(version, FI_VERSION(1, 5)))
		hints->domain_attr->mr_mode = ~(FI_MR_BASIC | FI_MR_SCALABLE);
}

static int replace_addr(void **field, size_t *len,
			const struct resil_addr *addr)
{
	void *copy = malloc(addr->len);

	if (!copy)
		return -FI_ENOMEM;
	free(*field);
	*field = memcpy(copy, addr->bytes, addr->len);
	*len = addr->len;
	return 0;
}

int resil_info_set_source(struct fi_info *info, const struct resil_addr *source)
{
	return replace_addr(&info->src_addr, &info->src_addrlen, source);
}

int resil_info_set_dest(struct fi_info *info, const struct resil_addr *dest)
{
	return replace_addr(&info->dest_addr, &info->dest_addrlen, dest);
}
