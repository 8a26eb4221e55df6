/* SPDX-License-Identifier: BSD-2-Clause */
/* Host ranges, as Slurm, pdsh and clush write them: node[01-04,09],login1. */
#ifndef READ_HOSTLIST_H
#define READ_HOSTLIST_H

#include "table.h"

#define MOST_HOSTS   1000000
#define LONGEST_HOST 255

/* More than a bare name. */
static inline bool is_hostlist(struct resil_span text)
{
	return memchr(text.ptr, '[', text.len) ||
	       memchr(text.ptr, ',', text.len);
}

/* Counts a name each time that it comes.  Returns NULL, or what is wrong. */
const char *hostlist_count(struct resil_span text, size_t most, size_t *total);
/* Adds the hosts to a set.  Returns NULL, or what is wrong and adds none. */
const char *hostlist_expand(struct resil_span text, size_t most,
			    struct table *hosts);

/* For list_sort on table items whose keys are hosts: node9 before node10. */
int host_order(const void *a, const void *b);
/* "hosts" lists such items, each once, and gets sorted.  Free the result. */
char *hostlist_fold(struct list *hosts);
/* The same as {"count": 2, "hostlist": "n[1-2]", "names": ["n1", "n2"]}. */
json_t *hosts_json(struct list *hosts);
json_t *host_set_json(const struct table *hosts);

#endif
