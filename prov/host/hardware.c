/* SPDX-License-Identifier: BSD-2-Clause */
/* Which kinds of fabric hardware this host has, working or not. */
#include <glob.h>
#include <stdlib.h>

#include "resil_scif.h"
#include "sysfs.h"

#define PCI_DEVICES "/sys/bus/pci/devices"

static const struct {
	const char *backend;
	const char *sign;
} hardware[] = {
	{"cxi", "/sys/class/cxi/*"},
	{"gni", "/sys/class/gni/*"},
	{"verbs", "/sys/class/infiniband/*"},
};

static bool exists(const char *pattern)
{
	glob_t found;

	if (glob(pattern, GLOB_NOSORT, NULL, &found))
		return false;
	globfree(&found);
	return true;
}

/* The two PCI classes of an InfiniBand adapter, which shows even without a
 * driver. */
static int is_infiniband(const char *device, void *arg)
{
	long class =
		resil_attribute_number(resil_path_in(arg, "%s", device).text,
				       "class", 0) >>
		8;

	return class == 0x0207 || class == 0x0c06;
}

/* The backends that a bare "resil" stands for on this host. */
static void host_backends(struct resil_backend_list *list)
{
	size_t i;

	list->count = 0;
	for (i = 0; i < RESIL_COUNT(hardware); i++) {
		if (exists(hardware[i].sign))
			(void) resil_backend_list_add(
				list, resil_span_of(hardware[i].backend));
	}
	if (!list->count &&
	    resil_each_entry(PCI_DEVICES, is_infiniband, PCI_DEVICES))
		(void) resil_backend_list_add(list, resil_span_of("verbs"));
	if (resil_has_scif_hardware())
		(void) resil_backend_list_add(list,
					      resil_span_of(RESIL_SCIF_NAME));
	if (!list->count)
		(void) resil_backend_list_add(list, resil_span_of("tcp"));
}

void resil_allowed_backends(const char *hint, struct resil_backend_list *list)
{
	struct resil_backend_list defaults = resil_settings()->backends;

	if (!defaults.count)
		host_backends(&defaults);
	resil_choose_backends(getenv("FI_PROVIDER"), hint, &defaults, list);
}
