/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The core provider "resil": what libfabric's rxm finds beneath itself.  It
 * answers only to a name from resil_msg_rxm_name, which carries the backend in
 * a part that excludes a provider that does not exist.
 */
#include <stdio.h>

#include "msg.h"
#include "resil_log.h"
#include "resil_module.h"

#define LONGEST_MESSAGE (UINT64_C(1) << 30)

static const char *const marks[] = {
	[RESIL_OWNER_RXM] = ";^over_",
	[RESIL_OWNER_RDM] = ";^as_",
};

/* rxm itself looks for "tcp" or "verbs" in it, to choose its attributes. */
void resil_msg_rxm_name(const char *backend, enum resil_owner owner,
			struct resil_text *name)
{
	resil_text_add(name, RESIL_CORE_NAME "%s%s;" RESIL_RXM_NAME,
		       marks[owner], backend);
}

static bool read_mark(const char *name, enum resil_owner owner,
		      char backend[RESIL_NAME_SIZE])
{
	const char *mark = name ? strstr(name, marks[owner]) : NULL;

	if (!mark)
		return false;
	mark += strlen(marks[owner]);
	(void) snprintf(backend, RESIL_NAME_SIZE, "%.*s",
			(int) strcspn(mark, ";"), mark);
	return true;
}

bool resil_fails_over(const char *backend)
{
	const struct resil_transport *transport = resil_transport_of(backend);

	return resil_settings()->failover &&
	       (transport->uses_hcas || transport->uses_interfaces);
}

bool resil_needs_failover(const char *backend)
{
	return resil_fails_over(backend) &&
	       resil_settings()->failover == RESIL_FAILOVER_YES;
}

/* A rank without an HCA may join the job, and must see what the others see. */
static void make_uniform(const struct fi_info *hints, struct fi_info *info)
{
	if ((hints->domain_attr->mr_mode & RESIL_BY_ADDRESS) ==
	    RESIL_BY_ADDRESS)
		info->domain_attr->mr_mode |= RESIL_BY_ADDRESS;
	info->ep_attr->max_msg_size =
		RESIL_MIN(info->ep_attr->max_msg_size, LONGEST_MESSAGE);
	/* Completion data travels in a packet. */
	info->domain_attr->cq_data_size = sizeof(uint64_t);
	info->domain_attr->mr_key_size = sizeof(uint64_t);
}

static int ask_backend(const char *backend, enum resil_owner owner,
		       uint32_t version, const char *node, const char *service,
		       uint64_t flags, const struct fi_info *hints,
		       struct fi_info **info)
{
	struct fi_info *own;
	int ret;

	if (owner != RESIL_OWNER_RDM || !resil_needs_failover(backend) ||
	    !hints->domain_attr)
		return resil_backend_getinfo(backend, version, node, service,
					     flags, hints, info);
	own = resil_dupinfo(hints);
	if (!own)
		return -FI_ENOMEM;
	if (own->domain_attr->cq_data_size <= sizeof(uint64_t))
		own->domain_attr->cq_data_size = 0;
	ret = resil_backend_getinfo(backend, version, node, service, flags, own,
				    info);
	resil_freeinfo(own);
	for (own = ret ? NULL : *info; own; own = own->next)
		make_uniform(hints, own);
	return ret;
}

/* Only the fabric's name gets from here to core_fabric. */
static int mark_fabric_name(struct fi_fabric_attr *attr, const char *backend)
{
	char *marked;

	if (asprintf(&marked, "%s%s;%s", marks[RESIL_OWNER_RXM], backend,
		     attr->name) < 0)
		return -FI_ENOMEM;
	free(attr->name);
	attr->name = marked;
	return 0;
}

static int core_getinfo(uint32_t version, const char *node, const char *service,
			uint64_t flags, const struct fi_info *hints,
			struct fi_info **info)
{
	enum resil_owner owner = RESIL_OWNER_RXM;
	char backend[RESIL_NAME_SIZE];
	struct fi_info *entry;
	int ret;

	if (!(flags & RESIL_CORE_PROV_ONLY) || !hints || !hints->fabric_attr ||
	    (hints->ep_attr && hints->ep_attr->type != FI_EP_MSG))
		return -FI_ENODATA;
	if (read_mark(hints->fabric_attr->prov_name, RESIL_OWNER_RDM, backend))
		owner = RESIL_OWNER_RDM;
	else if (!read_mark(hints->fabric_attr->prov_name, owner, backend))
		return -FI_ENODATA;

	ret = ask_backend(backend, owner, version, node, service, flags, hints,
			  info);
	if (ret)
		return ret;
	for (entry = *info; entry; entry = entry->next) {
		/* libfabric fills in a core provider's name. */
		(void) resil_info_rename(entry, NULL);
		entry->fabric_attr->fabric = NULL;
		entry->domain_attr->domain = NULL;
	}
	/* rxm asks for no endpoint just before it opens the first fabric. */
	if (*info && !hints->ep_attr)
		ret = mark_fabric_name((*info)->fabric_attr, backend);
	if (ret) {
		resil_freeinfo(*info);
		*info = NULL;
	}
	return ret;
}

static int core_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric,
		       void *context)
{
	struct fi_fabric_attr plain = *attr;
	char backend[RESIL_NAME_SIZE];

	if (!read_mark(attr->name, RESIL_OWNER_RXM, backend))
		return -FI_ENODATA;
	plain.name += strlen(marks[RESIL_OWNER_RXM]) + strlen(backend) + 1;
	return resil_msg_fabric(backend, RESIL_CORE_NAME, RESIL_OWNER_RXM,
				&plain, fabric, context);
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
	struct fi_provider *refusal =
		resil_module_refusal(RESIL_MODULE_CORE, version);

	if (refusal)
		return refusal;

	/* Not our headers' version: we pass on whatever the library can do. */
	resil_provider.fi_version = fi_version();
	resil_provider.getinfo = core_getinfo;
	resil_provider.fabric = core_fabric;
	define_settings(&resil_provider);
	return &resil_provider;
}
