/* SPDX-License-Identifier: BSD-2-Clause */
/* What the test has set up: the environment and the network's folder. */
#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "device.h"

enum abi chosen_abi(void)
{
	const char *name = getenv("SCIF_TEST_ABI");

	if (name && !strcmp(name, "mpss3"))
		return ABI_MPSS3;
	return name && !strcmp(name, "mainline") ? ABI_MAINLINE : ABI_NONE;
}

/* Takes in the path too, because a new folder often gets a used inode. */
static uint64_t network_id(const char *path, ino_t inode)
{
	uint64_t id = inode;

	while (*path)
		id = id * 1000003 + (unsigned char) *path++;
	return id;
}

int settings_read(struct settings *settings)
{
	const char *dir = getenv("SCIF_TEST_DIR");
	const char *node = getenv("SCIF_TEST_NODE");
	const char *seed = getenv("SCIF_TEST_REORDER");
	const char *timeout = getenv("SCIF_TEST_TIMEOUT");
	char path[PATH_MAX];
	struct stat status;

	if (!dir || !realpath(dir, path) || stat(path, &status))
		return -ENOENT;
	if (strlen(path) >= sizeof(settings->dir))
		return -ENAMETOOLONG;

	*settings = (struct settings){
		.network = network_id(path, status.st_ino),
		.abi = chosen_abi(),
		.node = node ? strtoul(node, NULL, 10) : 0,
		.reorder = seed && *seed,
		.seed = seed ? strtoull(seed, NULL, 0) : 0,
		.timeout = timeout && *timeout ?
				   (int64_t) (strtod(timeout, NULL) * SECOND) :
				   30 * SECOND,
	};
	memcpy(settings->dir, path, strlen(path) + 1);
	return 0;
}

bool network_has(const char *dir, const char *name)
{
	char path[PATH_MAX];

	(void) snprintf(path, sizeof(path), "%s/%s", dir, name);
	return !access(path, F_OK);
}

static int read_line(const struct settings *settings, const char *name,
		     char *line, size_t size)
{
	char path[PATH_MAX];
	ssize_t length;
	int fd;

	(void) snprintf(path, sizeof(path), "%s/%s", settings->dir, name);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	length = read(fd, line, size - 1);
	close(fd);
	line[length < 0 ? 0 : length] = '\0';
	line[strcspn(line, "\n")] = '\0';
	return 0;
}

bool node_is_up(const struct settings *settings, unsigned int node)
{
	char name[64], state[16] = "";

	if (!node)
		return true;
	(void) snprintf(name, sizeof(name), "sys/class/mic/mic%u/state",
			node - 1);
	/* Running out of descriptors must not take a card down. */
	if (read_line(settings, name, state, sizeof(state)) == -EMFILE)
		return network_has(settings->dir, name);
	return !strcmp(state, "online");
}

bool route_is_up(const struct settings *settings, unsigned int node)
{
	return node_is_up(settings, node) &&
	       node_is_up(settings, settings->node);
}

bool memlock_is_enforced(const struct settings *settings)
{
	char value[8] = "";

	if (has_capability(CAP_IPC_LOCK))
		return false;
	if (settings->abi == ABI_MAINLINE)
		return true;
	if (read_line(settings, "sys/module/mic/parameters/ulimit", value,
		      sizeof(value)))
		read_line(settings, "sys/module/micscif/parameters/ulimit",
			  value, sizeof(value));
	return value[0] == 'Y' || value[0] == '1';
}

bool has_capability(int capability)
{
	struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[2] = {0};

	return !syscall(SYS_capget, &header, sets) &&
	       sets[0].effective & CAP_TO_MASK(capability);
}

void wait_out_stall(const struct endpoint *ep)
{
	while (network_has(ep->settings.dir, "stalled"))
		device_wait(-1, 0, 5 * MILLISECOND);
}
