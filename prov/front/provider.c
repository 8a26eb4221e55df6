/* SPDX-License-Identifier: BSD-2-Clause */
/* The utility provider "ofi_resil", and the names of its stacks. */
#include "front.h"
#include "resil_cache.h"
#include "resil_module.h"

/*
 * rxm looks for "tcp" or "verbs" in the name to choose its attributes, and
 * over tcp to share receive buffers between connections.  A part that excludes
 * a provider which does not exist carries the word and changes nothing else.
 */
void resil_stack_inner_name(const struct resil_stack *stack,
			    struct resil_text *name)
{
	if (stack->rxm)
		resil_text_add(name,
			       RESIL_LINK_NAME ";" RESIL_RXM_NAME ";^over_");
	resil_text_add(name, "%s", stack->backend);
}

RESIL_EXPORT struct fi_provider *resil_front_provider(const char *version)
{
	static struct fi_provider provider = {
		.version = RESIL_PROV_VERSION,
		.name = RESIL_FRONT_NAME,
		.getinfo = resil_front_getinfo,
		.fabric = resil_front_fabric,
		.cleanup = resil_cache_cleanup,
	};
	struct fi_provider *refusal =
		resil_module_refusal(RESIL_MODULE_FRONT, version);

	if (refusal)
		return refusal;

	if (resil_is_named(getenv("FI_PROVIDER"), NULL))
		resil_preflight_ask_for_paging();
	provider.fi_version = fi_version();
	return &provider;
}
