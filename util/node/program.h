/* SPDX-License-Identifier: BSD-2-Clause */
/* What a program would load, found without running it. */
#ifndef PROGRAM_H
#define PROGRAM_H

#include <limits.h>

#include "node.h"

/* Real paths; empty for what the file does not load. */
struct libraries {
	bool is_dynamic;
	char libfabric[PATH_MAX];
	char mpi[PATH_MAX];
	char resil[PATH_MAX];
	/* The RDMA libraries beneath libfabric, as LD_PRELOAD lists them. */
	char beneath[2 * PATH_MAX];
	/* Failing a libfabric: the file that has one linked into it. */
	char built_in[PATH_MAX];
	/* The name of one that the loader cannot find. */
	char missing[NAME_MAX + 1];
};

/* loader.c */

void libraries_of(const char *path, struct libraries *libraries);
bool file_contains(const char *path, const char *text);

/* mpi.c: also fills in a libfabric that the MPI would open for itself. */
void check_mpi(const char *program, struct libraries *libraries);

#endif
