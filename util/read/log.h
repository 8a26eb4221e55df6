/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads a job's log for resil's own messages and for those of others. */
#ifndef READ_LOG_H
#define READ_LOG_H

#include "leads.h"
#include "lines.h"

/* Starts zeroed.  Conclude and free "leads" after the last file. */
struct log {
	struct leads leads;
	struct lines lines;

	/* These last for one file. */
	struct messages *messages;
	struct buffer decoded;
	/* The start of a message of resil's that was wrapped before its id. */
	struct buffer begun;
	/* The lead that resil's next "fix:" line belongs to. */
	struct lead *awaits_fix;
};

void log_take_bytes(struct log *log, const char *name, struct resil_span bytes);
bool log_take_file(struct log *log, const char *path);

#endif
