/* SPDX-License-Identifier: BSD-2-Clause */
/* The C library's calls on descriptors and mappings. */

/* Its inline wrappers have the names that this file defines. */
#undef _FORTIFY_SOURCE

#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "device.h"

/* The kernel answers these for every driver. */
static bool is_generic(unsigned int request)
{
	return request == FIONBIO || request == FIOCLEX || request == FIONCLEX;
}

HOOK(int, ioctl, int fd, unsigned long request, ...)
{
	struct endpoint *ep = is_generic(request) ? NULL : endpoint_enter(fd);
	va_list args;
	void *arg;
	int ret;

	va_start(args, request);
	arg = va_arg(args, void *);
	va_end(args);
	if (!ep)
		return NEXT(ioctl)(fd, request, arg);
	ret = device_ioctl(ep, request, arg);
	endpoint_leave(ep);
	return libc_result(ret);
}

HOOK(int, close, int fd)
{
	struct endpoint *ep = endpoint_enter(fd);
	int ret;

	if (!ep)
		return NEXT(close)(fd);
	ret = endpoint_close(ep);
	endpoint_leave(ep);
	return ret;
}

HOOK(ssize_t, read, int fd, void *buffer, size_t length)
{
	return is_endpoint(fd) ? libc_result(-EINVAL) :
				 NEXT(read)(fd, buffer, length);
}

HOOK(ssize_t, write, int fd, const void *buffer, size_t length)
{
	return is_endpoint(fd) ? libc_result(-EINVAL) :
				 NEXT(write)(fd, buffer, length);
}

HOOK(int, poll, struct pollfd *fds, nfds_t count, int timeout_ms)
{
	for (nfds_t i = 0; i < count; i++) {
		if (is_endpoint(fds[i].fd))
			return device_poll(fds, count, timeout_ms);
	}
	return NEXT(poll)(fds, count, timeout_ms);
}

HOOK(int, __poll_chk, struct pollfd *fds, nfds_t count, int timeout_ms,
     size_t size)
{
	return hook_poll(fds, count, timeout_ms);
}

HOOK(void *, mmap, void *address, size_t length, int protection, int flags,
     int fd, off_t offset)
{
	struct endpoint *ep = flags & MAP_ANONYMOUS ? NULL : endpoint_enter(fd);
	char *placed = address;
	int ret;

	if (!ep) {
		if (flags & MAP_FIXED)
			mappings_forget(address, length);
		return NEXT(mmap)(address, length, protection, flags, fd,
				  offset);
	}
	ret = mapping_add(ep, &placed, length, protection, flags, offset);
	endpoint_leave(ep);
	return libc_result(ret) ? MAP_FAILED : placed;
}

HOOK_ALIAS(mmap64, mmap);

HOOK(int, munmap, void *address, size_t length)
{
	mappings_forget(address, length);
	return NEXT(munmap)(address, length);
}
