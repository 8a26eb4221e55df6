/* SPDX-License-Identifier: BSD-2-Clause */
/* Mappings of a peer's windows, each of which keeps its endpoint open. */
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <utlist.h>

#include "device.h"

/* The part of an mmap that lies in one window. */
struct mapping {
	struct mapping *next;
	struct endpoint *ep;
	struct window *window;
	char *start, *end;
};

static struct mapping *mappings;
/* Spares munmap the lock in a process that has none. */
static atomic_int mapping_count;

/* Takes out a mapping that the range covers, and trims those that it cuts. */
static struct mapping *take_covered(char *start, char *end)
{
	for (struct mapping **at = &mappings; *at; at = &(*at)->next) {
		struct mapping *mapping = *at;
		bool head = start <= mapping->start && mapping->start < end;
		bool tail = start < mapping->end && mapping->end <= end;

		if (head && tail) {
			*at = mapping->next;
			return mapping;
		}
		if (head)
			mapping->start = end;
		if (tail)
			mapping->end = start;
	}
	return NULL;
}

static void forget(char *address, size_t length)
{
	struct mapping *mapping;

	while ((mapping = take_covered(address, address + length))) {
		mapping_count--;
		mapping->window->mappers--;
		endpoint_put(mapping->ep);
		free(mapping);
	}
}

static int map_span(struct endpoint *ep, const struct span *span, char *address,
		    int protection)
{
	struct mapping *mapping = malloc(sizeof(*mapping));

	if (!mapping ||
	    pages_map(span->pages, address, span->length, protection)) {
		free(mapping);
		return -ENOMEM;
	}
	*mapping = (struct mapping){NULL, ep, span->window, address,
				    address + span->length};
	LL_PREPEND(mappings, mapping);
	mapping_count++;
	span->window->mappers++;
	ep->holders++;
	return 0;
}

int mapping_add(struct endpoint *ep, char **address, size_t length,
		int protection, int flags, int64_t offset)
{
	int needed = (protection & PROT_READ ? WINDOW_READ : 0) |
		     (protection & PROT_WRITE ? WINDOW_WRITE : 0);
	struct span span = {0};
	int ret;

	length = roundup(length, SCIF_PAGE);
	if (!length || offset % SCIF_PAGE)
		return -EINVAL;
	ret = check_connected(ep);
	if (!ret)
		ret = window_check(ep, THEIRS, offset, length, needed);
	if (ret)
		return ret;

	*address =
		mmap(*address, length, PROT_NONE,
		     MAP_PRIVATE | MAP_ANONYMOUS | (flags & MAP_FIXED), -1, 0);
	if (*address == MAP_FAILED)
		return -errno;
	forget(*address, length);
	for (size_t done = 0; done < length && !ret; done += span.length) {
		ret = window_span(ep, THEIRS, offset + (int64_t) done,
				  length - done, needed, &span);
		if (!ret)
			ret = map_span(ep, &span, *address + done, protection);
	}
	if (ret) {
		forget(*address, length);
		munmap(*address, length);
	}
	return ret;
}

/* Called without the lock, before the range is unmapped or mapped over. */
void mappings_forget(char *address, size_t length)
{
	if (!mapping_count || device_locked() ||
	    (uintptr_t) address % SCIF_PAGE)
		return;
	device_lock();
	forget(address, roundup(length, SCIF_PAGE));
	device_unlock();
}

void mappings_revoke(const struct endpoint *ep)
{
	struct mapping *mapping;

	LL_FOREACH(mappings, mapping) {
		if (mapping->ep == ep)
			mprotect(mapping->start, mapping->end - mapping->start,
				 PROT_NONE);
	}
}

void mappings_after_fork(void)
{
	struct mapping *mapping, *next;

	LL_FOREACH_SAFE(mappings, mapping, next)
		free(mapping);
	mappings = NULL;
	mapping_count = 0;
}
