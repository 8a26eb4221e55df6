/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Traffic of every kind between two RDM endpoints, both ways at once.  Each
 * byte is checked, and so is that all comes once and in order.
 */
#ifndef TEST_STREAM_H
#define TEST_STREAM_H

#include "pair.h"

#define STREAM_SLOTS 8

struct stream_op {
	bool is_open;
	uint64_t number;
	unsigned char *buf;
};

struct stream {
	struct side side;
	struct stream_op sends[STREAM_SLOTS], receives[STREAM_SLOTS];
	uint64_t sent, posted, received;
	/* A write, a read of the same bytes, and an atomic, in turn. */
	struct stream_op rma;
	uint64_t rma_steps, writes_seen;
	/* With "keeps_reading", a long read is nearly always half answered. */
	struct stream_op long_read;
	bool keeps_reading, is_ending;
	/* The longest wait for a message. */
	double received_at, pause;
};

/* What stream_start needs. */
struct node stream_model(void);
void stream_start(struct stream *stream);
/*
 * Posts what it can, and takes what has completed.  Any error fails the test.
 */
void stream_step(struct stream *stream);
void stream_for(struct stream *stream, double duration);
/* Both sides call it, and then each has all that the other has sent. */
void stream_finish(struct stream *stream);

#endif
