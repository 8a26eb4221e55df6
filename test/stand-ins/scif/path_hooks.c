/* SPDX-License-Identifier: BSD-2-Clause */
/* The C library's calls on paths: the device, and its part of sysfs. */

/* Its inline wrappers have the names that this file defines. */
#undef _FORTIFY_SOURCE

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "device.h"

/* The result lasts until the end of the enclosing block. */
#define REDIRECTED(path) redirect(path, (char[PATH_MAX]){""})

static const char *const sysfs_folders[] = {
	"/sys/class/mic",
	"/sys/module/mic",
	"/sys/module/micscif",
	"/sys/bus/scif_peer_bus",
};

static enum abi abi_of(const char *path)
{
	if (path && !strcmp(path, MPSS3_DEVICE))
		return ABI_MPSS3;
	return path && !strcmp(path, MAINLINE_DEVICE) ? ABI_MAINLINE : ABI_NONE;
}

static bool is_device(const char *path)
{
	return abi_of(path) != ABI_NONE && getenv("SCIF_TEST_DIR") &&
	       abi_of(path) == chosen_abi();
}

static bool is_in_sysfs(const char *path)
{
	for (size_t i = 0; i < sizeof(sysfs_folders) / sizeof(*sysfs_folders);
	     i++) {
		size_t length = strlen(sysfs_folders[i]);

		if (!strncmp(path, sysfs_folders[i], length) &&
		    (!path[length] || path[length] == '/'))
			return true;
	}
	return false;
}

static const char *redirect(const char *path, char *buffer)
{
	const char *dir;

	if (!path || (abi_of(path) == ABI_NONE && !is_in_sysfs(path)))
		return path;
	dir = getenv("SCIF_TEST_DIR");
	if (!dir)
		return path;
	/* Any character device will do for stat, and "" never exists. */
	if (abi_of(path) != ABI_NONE)
		return is_device(path) ? "/dev/null" : "";
	(void) snprintf(buffer, PATH_MAX, "%s%s", dir, path);
	return buffer;
}

static int open_at(int dir, const char *path, int flags, mode_t mode)
{
	if (is_device(path))
		return libc_result(device_open(flags));
	return NEXT(openat)(dir, REDIRECTED(path), flags, mode);
}

static bool takes_mode(int flags)
{
	return flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE;
}

HOOK(int, open, const char *path, int flags, ...)
{
	va_list args;
	mode_t mode;

	va_start(args, flags);
	mode = takes_mode(flags) ? va_arg(args, mode_t) : 0;
	va_end(args);
	return open_at(AT_FDCWD, path, flags, mode);
}

HOOK(int, openat, int dir, const char *path, int flags, ...)
{
	va_list args;
	mode_t mode;

	va_start(args, flags);
	mode = takes_mode(flags) ? va_arg(args, mode_t) : 0;
	va_end(args);
	return open_at(dir, path, flags, mode);
}

HOOK(int, __open_2, const char *path, int flags)
{
	return open_at(AT_FDCWD, path, flags, 0);
}

HOOK(int, __openat_2, int dir, const char *path, int flags)
{
	return open_at(dir, path, flags, 0);
}

HOOK(FILE *, fopen, const char *path, const char *mode)
{
	return NEXT(fopen)(REDIRECTED(path), mode);
}

HOOK(DIR *, opendir, const char *path)
{
	return NEXT(opendir)(REDIRECTED(path));
}

HOOK(int, access, const char *path, int mode)
{
	if (mode != F_OK && is_device(path) &&
	    network_has(getenv("SCIF_TEST_DIR"), "denied"))
		return libc_result(-EACCES);
	return NEXT(access)(REDIRECTED(path), mode);
}

HOOK(int, stat, const char *path, struct stat *status)
{
	return NEXT(stat)(REDIRECTED(path), status);
}

HOOK(int, lstat, const char *path, struct stat *status)
{
	return NEXT(lstat)(REDIRECTED(path), status);
}

/* With 64-bit offsets already, the large-file calls are the same ones. */
HOOK_ALIAS(open64, open);
HOOK_ALIAS(openat64, openat);
HOOK_ALIAS(__open64_2, __open_2);
HOOK_ALIAS(__openat64_2, __openat_2);
HOOK_ALIAS(fopen64, fopen);
HOOK_ALIAS(stat64, stat);
HOOK_ALIAS(lstat64, lstat);
