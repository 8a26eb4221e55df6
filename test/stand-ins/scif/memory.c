/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Shared memory.  System V segments need no descriptor and no help from their
 * owner, and go when the last process that has them dies.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/uio.h>
#include <unistd.h>

#include "device.h"

#define NO_SEGMENT (-1)

/* A line of /proc/self/maps. */
struct area {
	uintptr_t start, end;
	bool readable, writable, shared;
	struct pages pages;
};

void *segment_attach(int segment)
{
	void *base = shmat(segment, NULL, 0);

	return (intptr_t) base == -1 ? NULL : base;
}

void *segment_new(size_t size, int *segment)
{
	void *base;

	*segment = shmget(IPC_PRIVATE, size, 0666);
	if (*segment < 0)
		return NULL;
	base = segment_attach(*segment);
	/*
	 * Linux lets others attach a removed segment for as long as it lives.
	 */
	shmctl(*segment, IPC_RMID, NULL);
	return base;
}

static struct area parse_area(char *line)
{
	struct area area;
	long inode;

	area.start = strtoul(line, &line, 16);
	area.end = strtoul(line + 1, &line, 16);
	area.readable = line[1] == 'r';
	area.writable = line[2] == 'w';
	area.shared = line[4] == 's';
	area.pages.start = strtoul(line + 5, &line, 16);
	inode = strtol(line + 1 + strcspn(line + 1, " "), &line, 10);
	area.pages.segment = strstr(line, " /SYSV") ? (int) inode : NO_SEGMENT;
	return area;
}

static bool continues(const struct area *range, const struct area *area)
{
	if (!range->shared || !area->shared)
		return range->shared == area->shared;
	return area->pages.segment == range->pages.segment &&
	       area->pages.start - range->pages.start ==
		       area->start - range->start;
}

/* Describes a range that is all private, or all one run of shared pages. */
static int describe(uintptr_t start, size_t length, struct area *range)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char *line = NULL;
	size_t size = 0;
	int ret = -EFAULT;

	*range = (struct area){start, start, .writable = true};
	if (!maps)
		return -ENOMEM;
	while (ret == -EFAULT && getline(&line, &size, maps) > 0) {
		struct area area = parse_area(line);

		if (area.end <= range->end)
			continue;
		if (area.start > range->end || !area.readable)
			break;
		if (range->end == start) {
			range->shared = area.shared;
			range->pages = area.pages;
			range->pages.start += start - area.start;
		}
		range->writable &= area.writable;
		range->end = area.end;
		if (!continues(range, &area))
			ret = -EOPNOTSUPP;
		else if (range->end - start >= length)
			ret = 0;
	}
	free(line);
	(void) fclose(maps);
	return ret;
}

/* Puts a segment with the same contents in the place of private memory. */
int pages_share(char *address, size_t length, bool writable,
		struct pages *pages)
{
	struct area range;
	char *copy;
	int ret;

	ret = describe((uintptr_t) address, length, &range);
	if (ret)
		return ret;
	if (writable && !range.writable)
		return -EFAULT;
	if (range.shared) {
		*pages = range.pages;
		return pages->segment == NO_SEGMENT ? -EOPNOTSUPP : 0;
	}

	pages->start = 0;
	copy = segment_new(length, &pages->segment);
	if (!copy)
		return -ENOMEM;
	memcpy(copy, address, length);
	ret = pages_map(*pages, address, length,
			PROT_READ | (range.writable ? PROT_WRITE : 0));
	shmdt(copy);
	return ret;
}

/* Replaces what is at the address.  A forked child does not get the pages. */
int pages_map(struct pages pages, char *address, size_t length, int protection)
{
	struct shmid_ds status;
	char *base, *wanted;

	if (shmctl(pages.segment, IPC_STAT, &status))
		return -ENOMEM;
	base = segment_attach(pages.segment);
	if (!base)
		return -ENOMEM;

	wanted = base + pages.start;
	if (pages.start)
		munmap(base, pages.start);
	if (pages.start + length < status.shm_segsz)
		munmap(wanted + length,
		       status.shm_segsz - pages.start - length);
	if (mprotect(wanted, length, protection) ||
	    madvise(wanted, length, MADV_DONTFORK) ||
	    mremap(wanted, length, length, MREMAP_MAYMOVE | MREMAP_FIXED,
		   address) == MAP_FAILED) {
		munmap(wanted, length);
		return -ENOMEM;
	}
	return 0;
}

/* Has the kernel copy, so that a bad address is an error and not a crash. */
int checked_copy(void *to, const void *from, size_t length)
{
	struct iovec target = {to, length}, source = {(void *) from, length};
	ssize_t copied;

	if (!length)
		return 0;
	copied = process_vm_readv(getpid(), &target, 1, &source, 1, 0);
	if (copied >= 0 || errno == EFAULT || !to || !from)
		return copied == (ssize_t) length ? 0 : -EFAULT;

	/* Some containers forbid that call. */
	memcpy(to, from, length);
	return 0;
}
