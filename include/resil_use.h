/* SPDX-License-Identifier: BSD-2-Clause */
/* Saying that resil was asked for, and is not used. */
#ifndef RESIL_USE_H
#define RESIL_USE_H

#include "resil_report.h"

#define RESIL_HOOK_FIX                                                   \
	"if it chooses its provider by name, unset FI_PROVIDER and set " \
	"FI_HOOK=" RESIL_HOOK_NAME
#define RESIL_RUN_FIX "start each rank with \"fi_resil run\""

/* How far the process has come. */
enum resil_use {
	/* libfabric has loaded the modules. */
	RESIL_USE_LOADED,
	/* A query has reached the front, and did not rule resil out by name. */
	RESIL_USE_ASKED,
	/* It has peers to exchange messages with. */
	RESIL_USE_MESSAGES,
};

void resil_use_note(enum resil_use use);
/* A query has ruled resil out, by that provider name among its hints. */
void resil_use_note_hint(const char *hint);
/* Warns if a variable keeps the process's MPI from taking resil's entries. */
void resil_use_check_lists(void);
/* Whether the process has Open MPI, and one before 5.0. */
bool resil_is_open_mpi(void);
bool resil_is_old_open_mpi(void);
/* Warns if the program would treat the backend better under its own name. */
void resil_use_check_name(const char *backend);

#endif
