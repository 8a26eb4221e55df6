/* SPDX-License-Identifier: BSD-2-Clause */
/* Which kinds of fabric hardware this host has, working or not. */
#include <glob.h>
#include <stdlib.h>

#include "resil_scif.h"
#include "sysfs.h"

#define PCI_DEVICES  "/sys/bus/pci/devices"
#define RDMA_DEVICES "/sys/class/infiniband"

static const struct {
	const char *backend;
	const char *sign;
} hardware[] = {
	{"cxi", "/sys/class/cxi/*"},
	{"gni", "/sys/class/gni/*"},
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

static int add_rdma_backend(const char *device, void *list)
{
	bool is_efa =
		resil_is_efa(resil_path_in(RDMA_DEVICES, "%s", device).text);

	(void) resil_backend_list_add(list,
				      resil_span_of(is_efa ? "efa" : "verbs"));
	return 0;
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
	(void) resil_each_entry(RDMA_DEVICES, add_rdma_backend, list);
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
