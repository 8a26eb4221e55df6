/* SPDX-License-Identifier: BSD-2-Clause */
/* Many connected endpoints of one process, as clients or as their server. */
#ifndef TEST_CROWD_H
#define TEST_CROWD_H

#include "node.h"

struct crowd {
	struct node node;
	int count;
	struct fid_ep **eps;
};

/* Each connects to that port, where nobody need listen yet. */
void crowd_call(struct crowd *crowd, uint16_t port, int count);
/* Sleeps on events.  False if they have not all connected in that time. */
bool crowd_await(struct crowd *crowd, double duration);
/* Accepts that many.  "times", unless NULL, gets when each request came. */
void crowd_serve(struct crowd *crowd, uint16_t port, int count, double *times);
void crowd_close(struct crowd *crowd);

#endif
