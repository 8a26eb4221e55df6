/* SPDX-License-Identifier: BSD-2-Clause */
/* Waiting for children, but never for one that cannot die. */
#include <signal.h>
#include <sys/wait.h>
#include <time.h>

#include "fi_resil.h"

#define TIME_TO_DIE (500 * RESIL_MSEC)

/* Where SIGCHLD is ignored, waitpid fails once the child has ended. */
bool reap_by(pid_t pid, uint64_t end, int *status)
{
	static const struct timespec moment = {.tv_nsec = 2 * RESIL_MSEC};

	while (!waitpid(pid, status, WNOHANG)) {
		if (resil_now() >= end)
			return false;
		(void) nanosleep(&moment, NULL);
	}
	return true;
}

bool reap_now(pid_t pid, int *status)
{
	(void) kill(pid, SIGKILL);
	return reap_by(pid, resil_now() + TIME_TO_DIE, status);
}
