/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The hook "ofi_hook_resil".  libfabric offers it each fabric that a provider
 * has opened, and keeps that fabric if the hook fails.  So whatever must stop a
 * program waits for fi_domain.
 */
#include "front.h"
#include "resil_limits.h"
#include "resil_module.h"

/*
 * rxm opens its core provider's fabric just before its own is offered to us,
 * and that cannot be told from a program's call until then.
 */
static _Thread_local struct fid_fabric *last_core;

/* A fabric is offered as many times in a row as FI_HOOK names the hook. */
static size_t listings = 1;
static _Thread_local size_t offers;

/* Other providers open these for themselves, and they have no network. */
static bool is_auxiliary(const char *name)
{
	return !strncmp(name, "off_", 4) || !strcmp(name, "shm") ||
	       !strcmp(name, "sm2");
}

static int hook_core(const char *backend, struct fid_fabric **fabric)
{
	const struct resil_transport *transport = resil_transport_of(backend);
	struct fid_fabric *wrapper;
	int ret;

	/*
	 * fi_getinfo on cxi and efa names their open fabric, and Open MPI goes
	 * on to use and close that.  So it must stay the program's.
	 */
	if (!transport->rdm_over_msg && !transport->uses_kdreg)
		return resil_front_hook_bare(backend, *fabric);

	ret = resil_msg_fabric_over(backend, *fabric, &wrapper);
	if (ret)
		return ret;
	ret = resil_front_hook_wrapper(backend, wrapper);
	if (ret) {
		resil_msg_fabric_abandon(wrapper);
		return ret;
	}
	*fabric = wrapper;
	if (transport->rdm_over_msg)
		last_core = wrapper;
	return 0;
}

static void report_unhooked(const char *name, const char *reason)
{
	RESIL_FINDING(finding);

	finding.cause = RESIL_UNUSED;
	resil_text_add(&finding.text,
		       "FI_HOOK names resil, but the program's %s runs without "
		       "it: %s",
		       name, reason);
	resil_text_add(&finding.fix, "choose verbs;ofi_rxm, tcp;ofi_rxm or a "
				     "core provider");
	resil_report_finding(&finding);
}

static int hook_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric,
		       void *context)
{
	const struct fi_provider *provider = context;
	struct resil_stack_name name =
		resil_stack_name_parse(resil_span_of(provider->name));
	struct fid_fabric *core = last_core, *opened = attr->fabric;
	bool is_lnx = !strcmp(provider->name, "lnx");
	struct resil_backend_list list = {0};
	int ret;

	if (offers++ % listings || resil_is_opening_fabric() || name.resil ||
	    is_auxiliary(provider->name))
		return -FI_ENOSYS;
	last_core = NULL;
	resil_files_ensure();
	resil_read_rxm_params();

	if (is_lnx)
		resil_rxm_note_lnx();

	if (name.rxm && core) {
		ret = resil_front_hook_rxm(opened, core);
	} else if (!is_lnx && resil_backend_list_add(&list, name.backend)) {
		ret = hook_core(list.names[0], &opened);
	} else {
		report_unhooked(provider->name, "resil does not go over that");
		return -FI_ENOSYS;
	}
	if (ret)
		report_unhooked(provider->name, fi_strerror(-ret));
	else
		*fabric = opened;
	return ret;
}

/* libfabric looks no further than a provider that has the very name. */
static void check_name(const char *hooks)
{
	if (resil_list_count(hooks, ';', RESIL_CORE_NAME) ||
	    resil_list_count(hooks, ';', RESIL_FRONT_NAME))
		(void) resil_report_event(&(struct resil_event){
			RESIL_UNUSED,
			"FI_HOOK names one of resil's providers, which "
			"libfabric ignores there",
			"set FI_HOOK=" RESIL_HOOK_NAME});
}

RESIL_EXPORT struct fi_provider *resil_hook_provider(const char *version)
{
	static struct fi_provider provider = {
		.version = RESIL_PROV_VERSION,
		.name = RESIL_HOOK_NAME,
		.fabric = hook_fabric,
	};
	struct fi_provider *refusal =
		resil_module_refusal(RESIL_MODULE_HOOK, version);
	char *hooks = NULL;

	if (refusal)
		return refusal;

	/* It may come from libfabric.conf. */
	(void) fi_param_get_str(NULL, "hook", &hooks);
	check_name(hooks);
	if (resil_is_hooked(hooks)) {
		listings = resil_list_count(hooks, ';', RESIL_HOOK_NAME);
		resil_preflight_ask_for_paging();
	}
	provider.fi_version = fi_version();
	return &provider;
}
