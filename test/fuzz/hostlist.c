/* SPDX-License-Identifier: BSD-2-Clause */
/* Host ranges: what is expanded and folded names the same hosts. */
#include "../../util/read/hostlist.h"
#include "fuzz.h"

#define MOST 200

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct table hosts = {0}, again = {0};
	const struct entry *host;
	const char *wrong;
	struct list list;
	char *folded;

	if (hostlist_expand(span_of(data, size), MOST, &hosts)) {
		assert(!table_count(&hosts));
		return 0;
	}
	list = list_of(&hosts);
	assert(list.count && list.count <= MOST);
	folded = hostlist_fold(&list);
	wrong = hostlist_expand(resil_span_of(folded), list.count, &again);
	assert(!wrong);
	TABLE_FOREACH(&hosts, host) {
		assert(strlen(host->key) <= LONGEST_HOST);
		assert(table_find(&again, resil_span_of(host->key)));
	}

	free(folded);
	list_free(&list);
	table_free(&hosts, NULL);
	table_free(&again, NULL);
	return 0;
}
