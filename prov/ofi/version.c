/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A module of another version than the library.  libfabric loads modules into
 * every program, so the message waits until one asks for resil.
 */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "resil_choice.h"
#include "resil_info.h"
#include "resil_module.h"
#include "resil_report.h"

static char mismatch[RESIL_MESSAGE_SIZE];

static int refuse_getinfo(uint32_t version, const char *node,
			  const char *service, uint64_t flags,
			  const struct fi_info *hints, struct fi_info **info)
{
	const char *hint = hints && hints->fabric_attr ?
				   hints->fabric_attr->prov_name :
				   NULL;

	/* The searches of a resil that works also reach hidden providers. */
	if (!(flags & RESIL_PRIVATE_GETINFO_FLAGS) &&
	    resil_is_named(getenv("FI_PROVIDER"), hint))
		resil_report(RESIL_VERSION_MISMATCH, "%s", mismatch);
	return -FI_ENODATA;
}

static int refuse_fabric(struct fi_fabric_attr *attr,
			 struct fid_fabric **fabric, void *context)
{
	resil_report(RESIL_VERSION_MISMATCH, "%s", mismatch);
	return -FI_ENODATA;
}

static const char *file_of(const void *address)
{
	Dl_info found;

	return dladdr(address, &found) ? found.dli_fname : "(unknown)";
}

struct fi_provider *resil_module_refusal(enum resil_module module,
					 const char *version)
{
	/* Of version 0, so that libfabric prefers any module that matches. */
	static struct fi_provider refusals[RESIL_MODULE_COUNT] = {
		[RESIL_MODULE_CORE] = {.name = RESIL_CORE_NAME},
		[RESIL_MODULE_FRONT] = {.name = RESIL_FRONT_NAME},
		[RESIL_MODULE_HOOK] = {.name = RESIL_HOOK_NAME},
	};
	struct fi_provider *refusal = &refusals[module];
	struct resil_text text;

	if (!strcmp(version, PACKAGE_VERSION))
		return NULL;

	text = resil_text_on(mismatch, sizeof(mismatch));
	resil_text_add(
		&text,
		"the module %s is version %s, but the library %s is version %s",
		file_of(version), version, file_of(mismatch), PACKAGE_VERSION);
	refusal->fi_version = fi_version();
	/* A hook is a provider without it. */
	refusal->getinfo = module == RESIL_MODULE_HOOK ? NULL : refuse_getinfo;
	refusal->fabric = refuse_fabric;
	return refusal;
}
