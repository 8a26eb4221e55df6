/* SPDX-License-Identifier: BSD-2-Clause */
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#include "resil_abi.h"

static struct {
	__typeof__(fi_getinfo) *getinfo;
	__typeof__(fi_dupinfo) *dupinfo;
	__typeof__(fi_freeinfo) *freeinfo;
} current = {fi_getinfo, fi_dupinfo, fi_freeinfo};

static pthread_once_t once = PTHREAD_ONCE_INIT;

static void look_up_current(void)
{
	/* By handle: Open MPI loads libfabric outside the global scope. */
	void *library = dlopen("libfabric.so.1", RTLD_NOW | RTLD_NOLOAD);
	void *found[3];

	if (!library)
		return;

	found[0] = dlsym(library, "fi_getinfo");
	found[1] = dlsym(library, "fi_dupinfo");
	found[2] = dlsym(library, "fi_freeinfo");
	if (found[0] && found[1] && found[2])
		memcpy(&current, found, sizeof(current));
	(void) dlclose(library);
}

int resil_getinfo(uint32_t version, const char *node, const char *service,
		  uint64_t flags, const struct fi_info *hints,
		  struct fi_info **info)
{
	(void) pthread_once(&once, look_up_current);
	return current.getinfo(version, node, service, flags, hints, info);
}

struct fi_info *resil_dupinfo(const struct fi_info *info)
{
	(void) pthread_once(&once, look_up_current);
	return current.dupinfo(info);
}

void resil_freeinfo(struct fi_info *info)
{
	(void) pthread_once(&once, look_up_current);
	current.freeinfo(info);
}

static _Thread_local unsigned int fabrics_opening;

int resil_open_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric,
		      void *context)
{
	int ret;

	fabrics_opening++;
	ret = fi_fabric(attr, fabric, context);
	fabrics_opening--;
	return ret;
}

bool resil_is_opening_fabric(void)
{
	return fabrics_opening;
}

size_t resil_cq_entry_size(enum fi_cq_format format)
{
	switch (format) {
	case FI_CQ_FORMAT_MSG:
		return sizeof(struct fi_cq_msg_entry);
	case FI_CQ_FORMAT_DATA:
		return sizeof(struct fi_cq_data_entry);
	case FI_CQ_FORMAT_TAGGED:
		return sizeof(struct fi_cq_tagged_entry);
	default:
		return sizeof(struct fi_cq_entry);
	}
}
