/* SPDX-License-Identifier: BSD-2-Clause */
/* The three places that a report goes to.  event->fix is filled in. */
#ifndef RESIL_REPORT_PRIVATE_H
#define RESIL_REPORT_PRIVATE_H

#include <sys/socket.h>
#include <sys/un.h>

#include "resil_report.h"

struct resil_delivery {
	bool is_written, is_left_to_another;
	/* The socket that holds "name" for this process, or -1. */
	int claim;
	struct sockaddr_un name;
};

/* False if another process of the job on this node prints the message. */
bool resil_delivery_claim(struct resil_delivery *delivery,
			  const struct resil_event *event,
			  const struct resil_job *job);
/* Waits briefly until an error has been read from standard error's pipe. */
void resil_delivery_finish(const struct resil_delivery *delivery,
			   const struct resil_event *event);

/* The caller must finish the delivery. */
struct resil_delivery resil_message_print(const struct resil_event *event,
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
