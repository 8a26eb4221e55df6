/* SPDX-License-Identifier: BSD-2-Clause */
/* What the checks of the several MPIs share. */
#ifndef MPIS_H
#define MPIS_H

#include "program.h"
#include "resil_steering.h"

/* A setting of an MPI's, and where it is made. */
struct parameter {
	char value[256];
	struct resil_path source;
};

/* mpi.c */

RESIL_PRINTF(2, 3) void goes_round(const char *fix, const char *format, ...);
/* Takes the libfabric that the file loads, unless there is one already. */
void adopt_libfabric(const char *path, struct libraries *libraries);
void check_list(const struct resil_steering *steering, const char *name,
		struct parameter list);

/* open_mpi.c */

void check_open_mpi(const char *program, struct libraries *libraries);

#endif
