/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Which libfabric this is, and whether it would load resil.  The modules are
 * loaded here as it loads them, since starting libfabric itself takes long and,
 * in 1.17, opens every adapter.
 */
#include <dlfcn.h>
#include <limits.h>
#include <rdma/fabric.h>
#include <rdma/providers/fi_prov.h>
#include <string.h>

#include "node.h"

/* NULL, with the reason in the finding. */
static const struct fi_provider *load(const char *module,
				      struct resil_finding *finding)
{
	struct resil_text *why = &finding->text;
	struct fi_provider *(*start)(void), *provider;
	void *library, *symbol = NULL;
	RESIL_TEXT(path, PATH_MAX);

	if (!node_find_module(module, &path)) {
		resil_text_add(why, "there is no %s in its search path",
			       module);
		return NULL;
	}
	note_step("loading %s", path.buf);
	library = dlopen(path.buf, RTLD_NOW);
	if (library)
		symbol = dlsym(library, "fi_prov_ini");
	if (!symbol) {
		resil_text_add(why, "%s", dlerror());
		return NULL;
	}
	memcpy(&start, &symbol, sizeof(start));
	provider = start();
	if (provider && provider->version)
		return provider;

	/* One of version 0 is the stub that resil_module_refusal gives. */
	if (provider)
		finding->cause = RESIL_VERSION_MISMATCH;
	resil_text_add(why, "%s %s", path.buf,
		       provider ? "is of another version than its libresil" :
				  "refuses to start");
	return NULL;
}

void check_library(const char *unused)
{
	const struct fi_provider *front = NULL;
	RESIL_FINDING(finding);

	note_fact("libfabric.version", "%u.%u", FI_MAJOR(fi_version()),
		  FI_MINOR(fi_version()));
	note_fact("libfabric.path", "%s", node_libfabric());
	note_fact("resil.version", PACKAGE_VERSION);

	finding.cause = RESIL_NOT_LOADED;
	resil_text_add(&finding.text,
		       "%s does not load resil: ", node_libfabric());
	if (load(NODE_CORE_MODULE, &finding) &&
	    (!resil_is_hooked(getenv("FI_HOOK")) ||
	     load(NODE_HOOK_MODULE, &finding)))
		front = load(NODE_FRONT_MODULE, &finding);
	note_fact("resil.loaded", front ? "yes" : "no");
	if (front) {
		note_fact("resil.modules", "%u.%u", FI_MAJOR(front->version),
			  FI_MINOR(front->version));
		return;
	}
	if (node_has_modules())
		resil_text_add(&finding.fix,
			       "install resil again, with its library and all "
			       "modules from one build");
	note_finding(&finding, STATUS_FAILURE);
}
