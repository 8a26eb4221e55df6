/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A tcp listener that is out of descriptors cannot even say no, and its clients
 * would take it for busy.  So each queue with a listener keeps one descriptor
 * back, and uses it to turn requests away.  Hold fabric->lock throughout.
 */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "msg.h"
#include "resil_limits.h"

bool resil_overflow_reserve(struct resil_eq *eq)
{
	if (eq->reserve_fd < 0)
		eq->reserve_fd = open("/", O_PATH | O_CLOEXEC);
	return eq->reserve_fd >= 0;
}

void resil_overflow_begin(struct resil_eq *eq)
{
	if (eq->reserve_fd < 0 || resil_files_raised(-EMFILE))
		return;
	close(eq->reserve_fd);
	eq->reserve_fd = -1;
	eq->overflowing = true;
}

bool resil_overflow_turns_away(struct resil_eq *eq, struct resil_pep *pep,
			       struct fi_info *request)
{
	bool full = eq->overflowing && !resil_overflow_reserve(eq);

	if (full) {
		(void) fi_reject(&pep->pep, request->handle, NULL, 0);
		resil_freeinfo(request);
	}
	if (eq->overflowing)
		eq->overflowing = !resil_overflow_reserve(eq);
	return full;
}
