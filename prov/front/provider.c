/* SPDX-License-Identifier: BSD-2-Clause */
/* The utility provider "ofi_resil", and the names of its stacks. */
#include "front.h"
#include "resil_cache.h"
#include "resil_module.h"

/* Our RDM endpoint offers what rxm would, so both ask rxm. */
void resil_stack_inner_name(const struct resil_stack *stack,
			    struct resil_text *name)
{
	if (stack->kind == RESIL_STACK_BACKEND)
		resil_text_add(name, "%s", stack->backend);
	else if (stack->is_hooked)
		resil_text_add(name, "%s;" RESIL_RXM_NAME, stack->backend);
	else
		resil_msg_rxm_name(stack->backend,
				   stack->kind == RESIL_STACK_RDM ?
					   RESIL_OWNER_RDM :
					   RESIL_OWNER_RXM,
				   name);
}

static void cleanup(void)
{
	resil_rdm_cleanup();
	resil_cache_cleanup();
}

RESIL_EXPORT struct fi_provider *resil_front_provider(const char *version)
{
	static struct fi_provider provider = {
		.version = RESIL_PROV_VERSION,
		.name = RESIL_FRONT_NAME,
		.getinfo = resil_front_getinfo,
		.fabric = resil_front_fabric,
		.cleanup = cleanup,
	};
	struct fi_provider *refusal =
		resil_module_refusal(RESIL_MODULE_FRONT, version);

	if (refusal)
		return refusal;

	resil_use_note(RESIL_USE_LOADED);
	if (resil_is_named(getenv("FI_PROVIDER"), NULL))
		resil_preflight_ask_for_paging();
	provider.fi_version = fi_version();
	return &provider;
}
