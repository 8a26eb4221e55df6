/* SPDX-License-Identifier: BSD-2-Clause */
/* What launchers put round the output of many nodes. */
#ifndef READ_LABEL_H
#define READ_LABEL_H

#include "table.h"

struct label {
	/* Empty for a line without one. */
	struct resil_span text;
	/* Hosts, and not a rank or a file. */
	bool names_hosts;
};

/* Takes the label off a line, and no byte of what the program wrote. */
struct label label_take(struct resil_span *line);

/* clush -b and dshbak head each block with its hosts between two rules. */
struct heading {
	enum {
		HEADING_NONE,
		HEADING_OPEN,
		HEADING_NAMED
	} state;
	struct buffer candidate;
	/* Those of the current block; empty before the first. */
	struct buffer hosts;
};

/* Returns true if the line is part of a heading. */
bool heading_take(struct heading *heading, struct resil_span line);
void heading_free(struct heading *heading);

#endif
