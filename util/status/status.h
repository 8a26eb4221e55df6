/* SPDX-License-Identifier: BSD-2-Clause */
/* fi_resil status: the resil processes of this node, read from outside. */
#ifndef STATUS_STATUS_H
#define STATUS_STATUS_H

#include "../read/show.h"
#include "resil_status.h"

/* A process that has moved nothing for this long stands still. */
#define STILL_TIME (2 * RESIL_SEC)
/* The address of the entry that has a process's wildcard receives. */
#define ANY_PEER "any"

/* What the domains of one process add up to.  Starts zeroed. */
struct snapshot {
	size_t domains;
	/* Of the first. */
	struct resil_status_head head;
	uint64_t called_at, moved_at, moves;
	bool is_rdm, is_asleep, is_partial;
	enum resil_reach reach;
	struct table endpoints, peers;
	size_t damaged;
};

/* Adds one domain's records.  Returns NULL, or why all of them are skipped. */
const char *snapshot_add(struct snapshot *snapshot, int fd, bool with_peers);
/* "brief" leaves out the peers that nothing is wrong with or waits for. */
json_t *snapshot_json(struct snapshot *snapshot, uint64_t now, bool brief);
void snapshot_free(struct snapshot *snapshot);

struct selection {
	/* NULL for any. */
	const char *job;
	bool all_containers, brief;
	/* Takes the time to tell which processes stand still. */
	bool settles;
};

json_t *status_report(const struct selection *selection);

/* Each is a report of its own.  False if the output fails. */
bool status_print_json(json_t *report);
void status_print_words(const json_t *report);
void status_print_prometheus(const json_t *report);

/* Of a pending operation; false if it has none. */
bool tag_at(const json_t *op, const char *key, uint64_t *tag);
/* A member in milliseconds, as a duration. */
uint64_t duration_at(const json_t *object, const char *key);

#endif
