/* SPDX-License-Identifier: BSD-2-Clause */
/* Which kinds of fabric hardware this host has, working or not. */
#include <glob.h>

#include "resil_host.h"

static const struct {
	const char *backend;
	const char *sign;
} hardware[] = {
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

void resil_host_backends(struct resil_backend_list *list)
{
	size_t i;

	list->count = 0;
	for (i = 0; i < RESIL_COUNT(hardware); i++) {
		if (exists(hardware[i].sign))
			(void) resil_backend_list_add(
				list, resil_span_of(hardware[i].backend));
	}
	if (!list->count)
		(void) resil_backend_list_add(list, resil_span_of("tcp"));
}
