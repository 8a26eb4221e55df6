/* SPDX-License-Identifier: BSD-2-Clause */
/* RDMA resources that other jobs hold, and adapters that are running out. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "holders.h"

#if HAVE_RDMACM
#include <infiniband/verbs.h>
#endif

#define MOST_NAMED 5

struct suspects {
	struct resil_text *text;
	size_t count;
};

static void add_held(const struct holder *holder, const struct adapter *adapter,
		     struct resil_text *text)
{
	const char *separator = "";
	int i;

	for (i = 0; i < RESOURCE_COUNT; i++) {
		if (!holder->held[i])
			continue;
		resil_text_add(text, "%s%llu %s", separator,
			       (unsigned long long) holder->held[i],
			       resource_names[i]);
		separator = ", ";
	}
	resil_text_add(text, " on %s", adapter->name);
}

struct heirs {
	const struct adapter *adapter;
	struct resil_text *text;
	pid_t last;
	size_t count;
};

/* A dead process's resources live on in whoever inherited its descriptor. */
static void note_if_heir(pid_t pid, const char *path, void *arg)
{
	struct resil_span rest = resil_span_of(path);
	struct heirs *heirs = arg;
	struct process process;
	size_t i;

	if (pid == heirs->last || heirs->count == MOST_NAMED ||
	    !resil_span_skip(&rest, "/dev/infiniband/") ||
	    strcmp(resil_attribute(resil_path_in("/sys/class/infiniband_verbs",
						 "%s", rest.ptr)
					   .text,
				   "ibdev")
			   .text,
		   heirs->adapter->name) != 0)
		return;
	heirs->last = pid;
	for (i = 0; i < heirs->adapter->holder_count; i++) {
		if (heirs->adapter->holders[i].pid == pid)
			return;
	}
	if (!process_read(pid, &process))
		return;
	resil_text_add(heirs->text,
		       heirs->count++ ? " and " : ", kept open by ");
	process_describe(&process, heirs->text);
}

/* With hidepid, another user's process has no folder but is alive. */
static bool is_hidden(pid_t pid)
{
	if (!pid)
		return !process_sees_all();
	return access(resil_path_in("/proc", "%d", pid).text, F_OK) &&
	       (!kill(pid, 0) || errno == EPERM);
}

/* Outside a job, as in a health check, a live job is no fault. */
static const char *charge_against(const struct process *process)
{
	struct resil_job own;

	resil_job_identify(&own);
	if (own.id && !strcmp(own.id, process->job))
		return NULL;
	if (process_is_orphan(process))
		return "has outlived its launcher and holds";
	return own.id && process->job[0] ? "is of another job and holds" : NULL;
}

static void judge(const struct adapter *adapter, const struct holder *holder,
		  struct suspects *suspects)
{
	struct resil_text *text = suspects->text;
	struct process process;
	bool alive = process_read(holder->pid, &process);
	const char *charge = alive ? charge_against(&process) : NULL;

	if (alive ? !charge : is_hidden(holder->pid))
		return;
	if (++suspects->count > MOST_NAMED)
		return;

	resil_text_add(text, text->len ? "; " : "");
	if (alive)
		process_describe(&process, text);
	resil_text_add(text, alive ? " %s " : "%s ",
		       alive ? charge : "dead processes have left");
	add_held(holder, adapter, text);
	if (!alive)
		process_each_file(false, note_if_heir,
				  &(struct heirs){adapter, text});
}

static bool find_stale(const struct adapters *adapters, struct resil_text *text)
{
	struct suspects suspects = {text};
	size_t i, j;

	*text = resil_text_on(text->buf, text->size);
	for (i = 0; i < adapters->count; i++) {
		for (j = 0; j < adapters->list[i].holder_count; j++)
			judge(&adapters->list[i], &adapters->list[i].holders[j],
			      &suspects);
	}
	if (suspects.count > MOST_NAMED)
		resil_text_add(text, "; and %zu more",
			       suspects.count - MOST_NAMED);
	return suspects.count;
}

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

static void check_adapter(const struct adapter *adapter)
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

static int is_any(const char *name, void *arg)
{
	return 1;
}

void check_holders(const char *unused)
{
	static const struct timespec time_to_exit = {.tv_nsec =
							     300 * RESIL_MSEC};
	struct adapters adapters;
	const char *failure;
	size_t i;
	RESIL_FINDING(finding);

	if (!resil_each_entry("/sys/class/infiniband", is_any, NULL))
		return;
	note_step("asking RDMA netlink");
	failure = adapters_read(&adapters);

	/* A process that is just ending is not stale. */
	if (!failure && find_stale(&adapters, &finding.text)) {
		adapters_free(&adapters);
		(void) nanosleep(&time_to_exit, NULL);
		failure = adapters_read(&adapters);
		finding.cause = RESIL_STALE_STATE;
		if (!failure && find_stale(&adapters, &finding.text))
			note_finding(&finding, STATUS_WARNINGS);
	}
	if (failure)
		note_detail("stale.unchecked", "RDMA netlink: %s", failure);
	for (i = 0; i < adapters.count; i++)
		check_adapter(&adapters.list[i]);
	adapters_free(&adapters);
}
