/* SPDX-License-Identifier: BSD-2-Clause */
/* One line on standard error that overwrites itself. */
#ifndef PING_PROGRESS_H
#define PING_PROGRESS_H

/* Until then, the others do nothing. */
void progress_enable(void);
void progress_show(const char *stage, unsigned done, unsigned total);
void progress_clear(void);

#endif
