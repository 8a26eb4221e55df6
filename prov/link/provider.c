/* SPDX-License-Identifier: BSD-2-Clause */
/* The core provider "resil": what rxm finds beneath itself. */
#include "link.h"
#include "resil_fit.h"
#include "resil_module.h"

_Thread_local struct resil_rxm_call *resil_rxm_call;

/* rxm shares its receive buffers if its core's answer says so. */
static int getinfo_fitted(uint32_t version, uint64_t flags,
			  const struct fi_info *hints, struct fi_info **info)
{
	struct fi_info *small = resil_dupinfo(hints), *entry;
	int ret;

	if (!small)
		return -FI_ENOMEM;
	if (small->ep_attr)
		small->ep_attr->rx_ctx_cnt = FI_SHARED_CONTEXT;
	ret = resil_backend_getinfo(resil_rxm_call->backend, version, NULL,
				    NULL, flags, small, info);
	resil_freeinfo(small);

	for (entry = ret ? NULL : *info; entry; entry = entry->next) {
		entry->rx_attr->size = RESIL_FIT_RECEIVES;
		entry->tx_attr->size = RESIL_FIT_SENDS;
	}
	return ret;
}

static int link_getinfo(uint32_t version, const char *node, const char *service,
			uint64_t flags, const struct fi_info *hints,
			struct fi_info **info)
{
	struct resil_rxm_call *call = resil_rxm_call;
	struct fi_info *entry;
	int ret;

	if (!call || !(flags & RESIL_CORE_PROV_ONLY) || !hints ||
	    (hints->ep_attr && hints->ep_attr->type != FI_EP_MSG))
		return -FI_ENODATA;

	if (resil_fails_over(call->backend))
		ret = resil_paths_getinfo(call->backend, version, node, service,
					  flags, hints, info);
	else if (call->fit)
		ret = getinfo_fitted(version, flags, hints, info);
	else
		ret = resil_backend_getinfo(call->backend, version, node,
					    service, flags, hints, info);
	if (ret)
		return ret;

	for (entry = *info; entry; entry = entry->next) {
		/* libfabric fills in a core provider's name. */
		(void) resil_info_rename(entry, NULL);
		if (entry == *info)
			call->inject_size = entry->tx_attr->inject_size;
		if (!call->only_asks)
			entry->tx_attr->inject_size =
				RESIL_MIN(entry->tx_attr->inject_size,
					  RXM_LONGEST_INJECT);
		entry->fabric_attr->fabric = NULL;
		entry->domain_attr->domain = NULL;
	}
	return 0;
}

static int link_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric,
		       void *context)
{
	if (!resil_rxm_call)
		return -FI_ENODATA;
	return resil_fabric_open(resil_rxm_call->backend, RESIL_LINK_NAME, true,
				 attr, fabric, context);
}

int resil_link_fabric(const char *backend, const char *name,
		      const struct fi_fabric_attr *attr,
		      struct fid_fabric **fabric, void *context)
{
	return resil_fabric_open(backend, name, false, attr, fabric, context);
}

/* For "fi_info -e" alone: resil reads its settings itself. */
static void define_settings(struct fi_provider *provider)
{
	const struct resil_setting_def *def;
	size_t i;

	for (i = 0; i < RESIL_SETTING_COUNT; i++) {
		RESIL_TEXT(allowed, 256);

		def = &resil_setting_defs[i];
		resil_setting_allowed(def, &allowed);
		(void) fi_param_define(provider, def->name, FI_PARAM_STRING,
				       "%s Allowed: %s. (default: %s)",
				       def->help, allowed.buf,
				       *def->initial ? def->initial : "unset");
	}
}

RESIL_EXPORT struct fi_provider *resil_link_provider(const char *version)
{
	static struct fi_provider provider = {
		.version = RESIL_PROV_VERSION,
		.name = RESIL_LINK_NAME,
		.getinfo = link_getinfo,
		.fabric = link_fabric,
	};
	struct fi_provider *refusal =
		resil_module_refusal(RESIL_MODULE_LINK, version);

	if (refusal)
		return refusal;

	/* Not our headers' version: we pass on whatever the library can do. */
	provider.fi_version = fi_version();
	define_settings(&provider);
	return &provider;
}
