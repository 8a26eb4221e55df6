/* SPDX-License-Identifier: BSD-2-Clause */
/* The fixed memory in which a hub keeps copies of messages until they are
 * confirmed. */
#include <errno.h>
#include <sys/mman.h>

#include "paths.h"

#define SMALL_COUNT 4096
#define LARGE_COUNT                                                       \
	((RESIL_PATHS_STORE - (size_t) SMALL_COUNT * PATHS_INJECT_SIZE) / \
	 PATHS_LARGEST_COPY)

static void stock(struct paths_store *store, struct paths_shelf *shelf,
		  size_t size, size_t count, struct paths_op *ops, char *memory)
{
	shelf->scarce = count / 4;
	while (count--) {
		ops[count] = (struct paths_op){.buf = memory + count * size,
					       .mr = store->mr,
					       .shelf = shelf};
		paths_op_free(store, &ops[count]);
	}
}

int paths_store_open(struct paths_store *store, struct paths_domain *domain)
{
	struct iovec iov = {mmap(NULL, RESIL_PATHS_STORE,
				 PROT_READ | PROT_WRITE,
				 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
			    RESIL_PATHS_STORE};
	int ret;

	if (iov.iov_base == MAP_FAILED)
		return -errno;
	store->memory = iov.iov_base;
	store->ops = calloc(SMALL_COUNT + LARGE_COUNT, sizeof(*store->ops));
	ret = store->ops ?
		      paths_mr_open(domain, &iov, FI_SEND | FI_WRITE | FI_READ,
				    RESIL_MR_NOCACHE, &store->mr) :
		      -FI_ENOMEM;
	if (ret) {
		paths_store_close(store);
		return ret;
	}

	stock(store, &store->small, PATHS_INJECT_SIZE, SMALL_COUNT, store->ops,
	      store->memory);
	stock(store, &store->large, PATHS_LARGEST_COPY, LARGE_COUNT,
	      store->ops + SMALL_COUNT,
	      store->memory + (size_t) SMALL_COUNT * PATHS_INJECT_SIZE);
	return 0;
}

void paths_store_close(struct paths_store *store)
{
	struct resil_item *item, *next;

	LL_FOREACH_SAFE(store->bare, item, next)
		free(paths_op_of(item));
	if (store->mr)
		paths_mr_close(store->mr);
	if (store->memory)
		(void) munmap(store->memory, RESIL_PATHS_STORE);
	free(store->ops);
	*store = (struct paths_store){0};
}

struct paths_op *paths_op_bare(struct paths_store *store)
{
	struct resil_item *item = store->bare;

	if (!item)
		return calloc(1, sizeof(struct paths_op));
	store->bare = item->next;
	return memset(paths_op_of(item), 0, sizeof(struct paths_op));
}
