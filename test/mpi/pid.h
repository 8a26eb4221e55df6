/* SPDX-License-Identifier: BSD-2-Clause */
/* Tells a script that a rank is under way, by the file "pid.RANK". */
#ifndef TEST_PID_H
#define TEST_PID_H

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static inline void leave_pid(int rank)
{
	char name[32];
	FILE *file;

	(void) snprintf(name, sizeof(name), "pid.%d", rank);
	file = fopen(name, "w");
	if (!file || fprintf(file, "%d\n", getpid()) < 0 || fclose(file))
		exit(1);
}

#endif
