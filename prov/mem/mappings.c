/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads /proc/self/maps without stdio, since the cache's lock is held. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "monitor.h"

enum verdict {
	GO_ON,
	COVERED,
	REFUSED
};

struct walk {
	struct resil_range wanted;
	/* Empty until the first mapping in the range. */
	struct resil_range found;
	/* The start of a line is enough. */
	char line[96];
	size_t len;
};

/* "start-end perms offset device inode path" */
static enum verdict take_line(struct walk *walk)
{
	char *at;
	uintptr_t start = strtoul(walk->line, &at, 16);
	uintptr_t end = *at ? strtoul(at + 1, &at, 16) : 0;

	if (end <= walk->wanted.start)
		return GO_ON;
	if (start > (walk->found.end ? walk->found.end : walk->wanted.start) ||
	    strlen(at) < 5 || at[4] != 'p' || !strstr(at, " 00:00 0 "))
		return REFUSED;

	if (!walk->found.end)
		walk->found.start = start;
	walk->found.end = end;
	return end >= walk->wanted.end ? COVERED : GO_ON;
}

static enum verdict take_byte(struct walk *walk, char byte)
{
	if (byte != '\n') {
		if (walk->len < sizeof(walk->line) - 1)
			walk->line[walk->len++] = byte;
		return GO_ON;
	}
	walk->line[walk->len] = '\0';
	walk->len = 0;
	return take_line(walk);
}

bool resil_widen_to_private_mappings(struct resil_range *range)
{
	int fd = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
	struct walk walk = {*range};
	enum verdict verdict = GO_ON;
	char chunk[2048];
	ssize_t len, i;

	if (fd < 0)
		return false;
	do {
		len = read(fd, chunk, sizeof(chunk));
		for (i = 0; i < len && verdict == GO_ON; i++)
			verdict = take_byte(&walk, chunk[i]);
	} while (verdict == GO_ON && (len > 0 || (len && errno == EINTR)));
	close(fd);

	*range = walk.found;
	return verdict == COVERED;
}
