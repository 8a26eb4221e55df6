/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * How near an adapter is to its own limits, and to those of our control group.
 */
#include <stdlib.h>
#include <string.h>

#include "holders.h"

#if HAVE_RDMACM
#include <infiniband/verbs.h>
#endif

static void check_room(const char *device, const char *what, uint64_t used,
		       uint64_t most, const char *whose)
{
	if (used >= most - most / 10)
		note_cause(RESIL_DEVICE_NEARLY_FULL,
			   "%s has %llu of %llu %s in use, which is the limit "
			   "of %s",
			   device, (unsigned long long) used,
			   (unsigned long long) most, what, whose);
}

static void check_device_limits(const struct adapter *adapter)
{
#if HAVE_RDMACM
	struct ibv_device **list = ibv_get_device_list(NULL), **entry;
	struct ibv_context *context = NULL;
	struct ibv_device_attr attr;
	int i;

	note_step("asking %s for its limits", adapter->name);
	for (entry = list; entry && *entry && !context; entry++) {
		if (!strcmp(ibv_get_device_name(*entry), adapter->name))
			context = ibv_open_device(*entry);
	}
	if (context && !ibv_query_device(context, &attr)) {
		const int most[RESOURCE_COUNT] = {attr.max_pd, attr.max_cq,
						  attr.max_qp, attr.max_mr};

		note_fact(note_name("device.%s.max_qp", adapter->name).text,
			  "%d", attr.max_qp);
		for (i = 0; i < RESOURCE_COUNT; i++) {
			if (most[i] > 0)
				check_room(adapter->name, resource_names[i],
					   adapter->used[i], (uint64_t) most[i],
					   "the adapter");
		}
	}
	if (context)
		(void) ibv_close_device(context);
	if (list)
		ibv_free_device_list(list);
#endif
}

/* From a line such as "mlx5_0 hca_handle=2 hca_object=max"; -1 for none. */
static long group_value(const char *group, const char *file, const char *device,
			const char *what)
{
	char content[8192], *line, *rest = content, *value;
	size_t len = strlen(device);

	if (resil_read_file(resil_path_in(group, "%s", file).text, content,
			    sizeof(content)) < 0)
		return -1;
	while ((line = strsep(&rest, "\n"))) {
		if (strncmp(line, device, len) != 0 || line[len] != ' ')
			continue;
		value = strstr(line + len, what);
		if (value && value[strlen(what) + 1] != 'm')
			return strtol(value + strlen(what) + 1, NULL, 10);
	}
	return -1;
}

/* Each control group above this process may set a limit. */
static void check_group_limits(const char *device)
{
	static const char *const kinds[] = {"hca_handle", "hca_object"};
	char groups[4096], *own, *end;
	struct resil_path group;
	long most, used;
	size_t i;

	if (resil_read_file("/proc/self/cgroup", groups, sizeof(groups)) < 0)
		return;
	own = strstr(groups, "0::/");
	if (!own)
		return;
	own += strlen("0::/");
	own[strcspn(own, "\n")] = '\0';
	group = resil_path_in("/sys/fs/cgroup", "%s", own);

	while (strlen(group.text) >= strlen("/sys/fs/cgroup")) {
		for (i = 0; i < RESIL_COUNT(kinds); i++) {
			most = group_value(group.text, "rdma.max", device,
					   kinds[i]);
			used = group_value(group.text, "rdma.current", device,
					   kinds[i]);
			if (most >= 0 && used >= 0)
				check_room(device, kinds[i], (uint64_t) used,
					   (uint64_t) most, group.text);
		}
		end = strrchr(group.text, '/');
		if (!end)
			break;
		*end = '\0';
	}
}

void adapter_check_room(const struct adapter *adapter)
{
	note_detail(note_name("device.%s.in_use", adapter->name).text,
		    "%llu qp, %llu cq, %llu mr; %zu processes",
		    (unsigned long long) adapter->used[RESOURCE_QP],
		    (unsigned long long) adapter->used[RESOURCE_CQ],
		    (unsigned long long) adapter->used[RESOURCE_MR],
		    adapter->holder_count);
	check_group_limits(adapter->name);
	if (!node_exam.quick)
		check_device_limits(adapter);
}
