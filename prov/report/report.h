/* SPDX-License-Identifier: BSD-2-Clause */
/* The three places that a report goes to.  event->fix is filled in. */
#ifndef RESIL_REPORT_PRIVATE_H
#define RESIL_REPORT_PRIVATE_H

#include "resil_report.h"

void resil_message_print(const struct resil_event *event,
			 const struct resil_job *job);

/* Each is empty if it is not known. */
struct resil_peer_name {
	struct resil_text host, rank;
};

/* 0, or -errno with the file's name in "path". */
int resil_events_record(const struct resil_event *event,
			const struct resil_peer_name *peer,
			const struct resil_job *job, struct resil_text *path);
/* Returns the prov_errno. */
int resil_history_add(const struct resil_event *event);

#endif
