/* SPDX-License-Identifier: BSD-2-Clause */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/timerfd.h>

#include "interpose.h"

#define MOST_BLOCKS 1024

bool (*_Atomic on_resils_call)(enum call_kind kind, const char *name);

static void *_Atomic blocks[MOST_BLOCKS];
static atomic_int block_count;

int blocks_held(void)
{
	return block_count;
}

/* ThreadSanitizer has to be the one in front. */
#ifndef __SANITIZE_THREAD__

/* They run before AddressSanitizer is ready. */
#define EARLY	__attribute__((no_sanitize("address", "undefined")))
#define VISIBLE EARLY __attribute__((visibility("default")))

#define NEXT(name)                                                   \
	__extension__({                                              \
		static __typeof__(name) *next_;                      \
                                                                     \
		if (!next_)                                          \
			*(void **) &next_ = dlsym(RTLD_NEXT, #name); \
		next_;                                               \
	})

static bool is_resils(const void *caller)
{
	static _Thread_local bool is_asking;
	Dl_info where;
	bool found;

	if (is_asking)
		return false;
	is_asking = true;
	found = dladdr(caller, &where) && strstr(where.dli_fname, "libresil");
	is_asking = false;
	return found;
}

#define IS_WATCHED() (on_resils_call && is_resils(__builtin_return_address(0)))

static bool swap_block(void *from, void *to)
{
	void *expected;
	int i;

	for (i = 0; i < MOST_BLOCKS; i++) {
		expected = from;
		if (blocks[i] == from &&
		    atomic_compare_exchange_strong(&blocks[i], &expected, to))
			return true;
	}
	return false;
}

static void *hold(void *block)
{
	block_count += block && swap_block(NULL, block);
	return block;
}

static EARLY void let_go(void *block)
{
	if (block && block_count)
		block_count -= swap_block(block, NULL);
}

static void *no_memory(void)
{
	errno = ENOMEM;
	return NULL;
}

#define ALLOCATE(name, ...)                        \
	(!IS_WATCHED() ? NEXT(name)(__VA_ARGS__) : \
	 on_resils_call(CALL_ALLOCATES, #name) ?   \
			 no_memory() :             \
			 hold(NEXT(name)(__VA_ARGS__)))

VISIBLE void *malloc(size_t size)
{
	return ALLOCATE(malloc, size);
}

VISIBLE void *calloc(size_t nmemb, size_t size)
{
	return ALLOCATE(calloc, nmemb, size);
}

VISIBLE void *aligned_alloc(size_t alignment, size_t size)
{
	return ALLOCATE(aligned_alloc, alignment, size);
}

VISIBLE char *strdup(const char *s)
{
	return ALLOCATE(strdup, s);
}

VISIBLE void *realloc(void *ptr, size_t size)
{
	bool is_watched = IS_WATCHED();

	if (is_watched && on_resils_call(CALL_ALLOCATES, "realloc"))
		return no_memory();
	let_go(ptr);
	ptr = NEXT(realloc)(ptr, size);
	return is_watched ? hold(ptr) : ptr;
}

VISIBLE void free(void *ptr)
{
	static _Thread_local bool is_inside;

	/* dlsym may free an earlier error's text. */
	if (is_inside)
		return;
	is_inside = true;
	let_go(ptr);
	NEXT(free)(ptr);
	is_inside = false;
}

VISIBLE int pthread_mutex_lock(pthread_mutex_t *mutex)
{
	if (IS_WATCHED())
		(void) on_resils_call(CALL_LOCKS, "pthread_mutex_lock");
	return NEXT(pthread_mutex_lock)(mutex);
}

#define ASK_KERNEL(failure, name, ...)                             \
	(IS_WATCHED() && on_resils_call(CALL_ASKS_KERNEL, #name) ? \
		 (errno = ENOMEM, (failure)) :                     \
		 NEXT(name)(__VA_ARGS__))

VISIBLE int epoll_create1(int flags)
{
	return ASK_KERNEL(-1, epoll_create1, flags);
}

VISIBLE int epoll_ctl(int epfd, int op, int fd, struct epoll_event *event)
{
	return ASK_KERNEL(-1, epoll_ctl, epfd, op, fd, event);
}

VISIBLE int eventfd(unsigned count, int flags)
{
	return ASK_KERNEL(-1, eventfd, count, flags);
}

VISIBLE int timerfd_create(clockid_t clock_id, int flags)
{
	return ASK_KERNEL(-1, timerfd_create, clock_id, flags);
}

VISIBLE int socket(int domain, int type, int protocol)
{
	return ASK_KERNEL(-1, socket, domain, type, protocol);
}

VISIBLE void *mmap(void *addr, size_t len, int prot, int flags, int fd,
		   off_t offset)
{
	return ASK_KERNEL(MAP_FAILED, mmap, addr, len, prot, flags, fd, offset);
}

VISIBLE int pthread_create(pthread_t *newthread, const pthread_attr_t *attr,
			   void *(*start_routine)(void *), void *arg)
{
	return ASK_KERNEL(EAGAIN, pthread_create, newthread, attr,
			  start_routine, arg);
}

#endif
