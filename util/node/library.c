/* SPDX-License-Identifier: BSD-2-Clause */
/* Which libfabric this is, and which of the providers that matter it loads. */
#include <rdma/fabric.h>
#include <string.h>

#include "node.h"
#include "resil_scif.h"

static const struct fi_fabric_attr *find(const struct fi_info *list,
					 const char *name)
{
	for (; list; list = list->next) {
		if (list->fabric_attr->prov_name &&
		    !strcasecmp(list->fabric_attr->prov_name, name))
			return list->fabric_attr;
	}
	return NULL;
}

void check_library(const char *unused)
{
	const struct fi_fabric_attr *front;
	struct resil_backend_list backends;
	struct fi_info *list = NULL;
	size_t i;

	note_fact("libfabric.version", "%u.%u", FI_MAJOR(fi_version()),
		  FI_MINOR(fi_version()));
	note_fact("libfabric.path", "%s", node_libfabric());
	note_fact("resil.version", PACKAGE_VERSION);

	note_step("loading the providers");
	if (fi_getinfo(fi_version(), NULL, NULL, FI_PROV_ATTR_ONLY, NULL,
		       &list))
		list = NULL;
	front = find(list, RESIL_FRONT_NAME);
	note_fact("resil.loaded",
		  front && find(list, RESIL_LINK_NAME) ? "yes" : "no");
	if (front)
		note_fact("resil.modules", "%u.%u",
			  FI_MAJOR(front->prov_version),
			  FI_MINOR(front->prov_version));

	node_backends(&backends);
	for (i = 0; i < backends.count; i++) {
		if (strcmp(backends.names[i], RESIL_SCIF_NAME) != 0)
			note_fact(
				note_name("libfabric.has.%s", backends.names[i])
					.text,
				find(list, backends.names[i]) ? "yes" : "no");
	}
	fi_freeinfo(list);
}
