/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * srun forwards only lines of up to 1 KiB whole, and without --label it mixes
 * the pieces of longer ones beyond repair.  So a report can travel in parts:
 * short reports with "part" and "parts", whose contents add up.
 */
#ifndef READ_PARTS_H
#define READ_PARTS_H

#include "table.h"

#define LONGEST_PART 1000

bool srun_would_mix(void);
/* In one write, so that other launchers keep it whole. */
bool print_json_line(const json_t *json);
/* One line, or parts if srun would mix it with others.  False if it fails. */
bool report_print(json_t *report);

/* The parts of one node that have come so far. */
struct assembly {
	struct entry entry;
	json_t *report;
	size_t parts;
	uint64_t seen;
};

/* Returns NULL or what is wrong.  The last part sets *whole; free that. */
const char *assembly_add(struct assembly *assembly, json_t *part,
			 json_t **whole);

#endif
