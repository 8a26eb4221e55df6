/* SPDX-License-Identifier: BSD-2-Clause */
/* RDMA resources that other jobs hold, or have left behind. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "holders.h"

#define MOST_NAMED 5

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

struct heirs {
	const struct adapter *adapter;
	struct resil_text names;
	pid_t last;
	size_t count;
};

static bool is_node_of(const char *path, const struct adapter *adapter)
{
	struct resil_span node = resil_span_of(path);

	return resil_span_skip(&node, "/dev/infiniband/") &&
	       !strcmp(resil_attribute(
			       resil_path_in("/sys/class/infiniband_verbs",
					     "%s", node.ptr)
				       .text,
			       "ibdev")
			       .text,
		       adapter->name);
}

/* The kernel names the thread that made a resource. */
static bool is_holder(pid_t pid, const struct adapter *adapter)
{
	size_t i;

	for (i = 0; i < adapter->holder_count; i++) {
		if (!access(resil_path_in("/proc", "%d/task/%d", pid,
					  adapter->holders[i].pid)
				    .text,
			    F_OK))
			return true;
	}
	return false;
}

static void note_if_heir(pid_t pid, const char *path, void *arg)
{
	struct heirs *heirs = arg;
	struct process process;

	if (pid == heirs->last || heirs->count == MOST_NAMED ||
	    !is_node_of(path, heirs->adapter))
		return;
	heirs->last = pid;
	if (is_holder(pid, heirs->adapter) || !process_read(pid, &process) ||
	    (process.parent != 1 && !charge_against(&process)))
		return;
	resil_text_add(&heirs->names,
		       heirs->count++ ? " and " : ", kept open by ");
	process_describe(&process, &heirs->names);
}

/*
 * A dead process's resources live on in whoever inherited its descriptor. Those
 * of a thread that has ended look the same, so the heir must be a stray.
 */
static bool accuse_dead(const struct adapter *adapter,
			const struct holder *holder, struct resil_text *text)
{
	RESIL_TEXT(names, RESIL_MESSAGE_SIZE);
	struct heirs heirs = {adapter, names};

	if (is_hidden(holder->pid))
		return false;
	process_each_file(false, note_if_heir, &heirs);
	if (!heirs.count && (heirs.last || geteuid()))
		return false;
	resil_text_add(text, "dead processes have left ");
	add_held(holder, adapter, text);
	resil_text_add(text, "%s", names.buf);
	return true;
}

static bool accuse(const struct adapter *adapter, const struct holder *holder,
		   struct resil_text *text)
{
	struct process process;
	const char *charge;

	if (!process_read(holder->pid, &process))
		return accuse_dead(adapter, holder, text);
	charge = charge_against(&process);
	if (!charge)
		return false;
	process_describe(&process, text);
	resil_text_add(text, " %s ", charge);
	add_held(holder, adapter, text);
	return true;
}

static bool find_stale(const struct adapters *adapters, struct resil_text *text)
{
	const struct adapter *adapter;
	size_t i, j, count = 0;

	*text = resil_text_on(text->buf, text->size);
	for (i = 0; i < adapters->count; i++) {
		adapter = &adapters->list[i];
		for (j = 0; j < adapter->holder_count; j++) {
			RESIL_TEXT(charge, RESIL_MESSAGE_SIZE);

			if (accuse(adapter, &adapter->holders[j], &charge) &&
			    count++ < MOST_NAMED)
				resil_text_add(text, "%s%s",
					       text->len ? "; " : "",
					       charge.buf);
		}
	}
	if (count > MOST_NAMED)
		resil_text_add(text, "; and %zu more", count - MOST_NAMED);
	return count;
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
		adapter_check_room(&adapters.list[i]);
	adapters_free(&adapters);
}
