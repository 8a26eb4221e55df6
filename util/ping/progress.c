/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdio.h>

#include "progress.h"
#include "resil_host.h"

#define INTERVAL (100 * RESIL_MSEC)
#define WIDTH	 60

static bool enabled;
static uint64_t shown_at;

void progress_enable(void)
{
	enabled = true;
}

void progress_show(const char *stage, unsigned done, unsigned total)
{
	RESIL_TEXT(line, WIDTH + 1);

	if (!enabled || (shown_at && resil_now() - shown_at < INTERVAL))
		return;
	shown_at = resil_now();
	resil_text_add(&line, "%s: %u of %u", stage, done, total);
	(void) fprintf(stderr, "%-*s\r", WIDTH, line.buf);
}

void progress_clear(void)
{
	if (shown_at)
		(void) fprintf(stderr, "%*s\r", WIDTH, "");
	shown_at = 0;
}
