/* SPDX-License-Identifier: BSD-2-Clause */
/* Who holds the adapters' resources, and whose those processes are. */
#ifndef HOLDERS_H
#define HOLDERS_H

#include "node.h"

enum resource {
	RESOURCE_PD,
	RESOURCE_CQ,
	RESOURCE_QP,
	RESOURCE_MR,
	RESOURCE_CM_ID,
	RESOURCE_COUNT,
};

/* As "rdma resource" names them. */
extern const char *const resource_names[RESOURCE_COUNT];

struct holder {
	/*
	 * 0 for all that were made by processes which the kernel cannot name.
	 */
	pid_t pid;
	uint64_t held[RESOURCE_COUNT];
};

struct adapter {
	uint32_t index;
	char name[RESIL_DEVICE_NAME_SIZE];
	/* With the kernel's own. */
	uint64_t used[RESOURCE_COUNT];
	size_t holder_count;
	struct holder *holders;
};

struct adapters {
	size_t count;
	struct adapter *list;
};

/* From RDMA netlink.  NULL, or what went wrong; free them either way. */
const char *adapters_read(struct adapters *adapters);
void adapters_free(struct adapters *adapters);
void adapter_check_room(const struct adapter *adapter);

struct process {
	pid_t pid;
	pid_t parent;
	uid_t uid;
	char name[32];
	/* A launcher gave it a job or a rank. */
	bool is_launched;
	char job[64];
};

/* False if it is gone, or a zombie. */
bool process_read(pid_t pid, struct process *process);
/* Whether the launcher above it has died. */
bool process_is_orphan(const struct process *process);
/* Adds such words as "pid 12 (a.out, uid 1000, job 88)". */
void process_describe(const struct process *process, struct resil_text *text);
/* Calls back with each open file, and mapping too, that this user may see. */
void process_each_file(bool mappings,
		       void (*visit)(pid_t pid, const char *path, void *arg),
		       void *arg);
/* In a container, a process that cannot be seen may well be alive. */
bool process_sees_all(void);

#endif
