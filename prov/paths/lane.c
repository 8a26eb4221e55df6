/* SPDX-License-Identifier: BSD-2-Clause */
/* The events of a backend's queue, and whose requests get a leg. */
#include <errno.h>

#include "paths.h"

const struct paths_password paths_password = {
	{'r', 'e', 's', 'i', 'l', 'f', 'o'},
	RESIL_PATHS_VERSION};

bool resil_paths_is_own_data(const void *data, size_t len)
{
	return len >= sizeof(paths_password) &&
	       !memcmp(data, paths_password.word, sizeof(paths_password.word));
}

static void turn_away(struct paths_lane *lane,
		      const struct fi_eq_cm_entry *entry, size_t len)
{
	resil_report_mismatch(
		entry->info,
		resil_paths_is_own_data(entry->data, len) ?
			"speaks another version of failover" :
			"has failover off, and this process has it on");
	(void) resil_reject(lane->path->transport, lane->pep,
			    entry->info->handle, &paths_password,
			    sizeof(paths_password));
}

static void take_event(struct paths_lane *lane, uint32_t type,
		       const struct fi_eq_cm_entry *entry, size_t len)
{
	struct paths_leg *leg = entry->fid->context;

	if (type == FI_CONNREQ) {
		if (len >= sizeof(paths_password) &&
		    !memcmp(entry->data, &paths_password,
			    sizeof(paths_password)))
			paths_leg_accept(lane, entry->info);
		else
			turn_away(lane, entry, len);
		resil_freeinfo(entry->info);
	} else if (type == FI_SHUTDOWN) {
		paths_leg_fail(leg, FI_ECONNRESET);
	} else if (type == FI_CONNECTED) {
		leg->is_connected = true;
		paths_leg_stop_knocking(leg);
		if (leg->wire.sock >= 0)
			resil_sock_watch_start(&leg->wire, RESIL_NEVER);
	}
}

static bool take_error(struct paths_lane *lane)
{
	struct resil_failure failure = {.stage = RESIL_STAGE_EVENT};
	char data[256] = {0};
	struct fi_eq_err_entry error = {.err_data = data,
					.err_data_size = sizeof(data)};
	struct paths_leg *leg;

	if (fi_eq_readerr(lane->eq, &error, 0) <= 0)
		return false;
	if (!error.fid || error.fid->fclass != FI_CLASS_EP)
		return true;

	leg = error.fid->context;
	failure.err = error.err ? abs(error.err) : FI_EIO;
	failure.prov_errno = error.prov_errno;
	lane->path->transport->judge(&leg->wire, &failure);
	/* Our own rejects for want of memory have no data; RDM's have some. */
	leg->is_rejected = failure.rejected &&
			   ((error.err_data_size && error.err_data &&
			     *(char *) error.err_data) ||
			    (!paths_is_verbs(lane->path) &&
			     fi_version() < RESIL_TCP_KEEPS_REJECT_DATA));
	if (failure.rejected && !leg->is_rejected)
		failure.err = FI_EBUSY;
	/* The cancelled receive may have come first. */
	leg->err = leg->is_connected ? leg->err : 0;
	paths_leg_fail(leg, failure.err);
	return true;
}

/* Older verbs does not say whose rdma_connect has failed. */
static void fail_dials(struct paths_lane *lane, int err)
{
	struct paths_conn *conn;

	DL_FOREACH2(lane->hub->restless, conn, restless_next) {
		if (conn->dial && conn->dial->lane == lane &&
		    !conn->dial->is_connected)
			paths_leg_fail(conn->dial, err);
	}
}

void paths_lane_read_events(struct paths_lane *lane)
{
	union {
		struct fi_eq_cm_entry entry;
		char room[512];
	} event;
	uint32_t type;
	ssize_t ret;

	do {
		/* tcp 1.17 reports a hang-up with whatever errno holds. */
		errno = 0;
		ret = fi_eq_read(lane->eq, &type, &event, sizeof(event), 0);
		if (ret >= (ssize_t) sizeof(event.entry))
			take_event(lane, type, &event.entry,
				   (size_t) ret - sizeof(event.entry));
	} while (ret > 0 || (ret == -FI_EAVAIL && take_error(lane)));

	if (ret && ret != -FI_EAGAIN && ret != -FI_EAVAIL)
		fail_dials(lane, FI_EIO);
}
