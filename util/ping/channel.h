/* SPDX-License-Identifier: BSD-2-Clause */
/* The control channel: lines of JSON on a stream socket. */
#ifndef PING_CHANNEL_H
#define PING_CHANNEL_H

#include "../fi_resil.h"

#define PROTOCOL_VERSION 1
#define LINE_LIMIT	 65536
#define HOST_SIZE	 256

struct channel {
	/* -1 when closed. */
	int fd;
	size_t limit;
	char *buf;
	size_t len;
};

static inline struct channel channel_on(int fd)
{
	return (struct channel){.fd = fd, .limit = LINE_LIMIT};
}

void channel_close(struct channel *channel);
/* Takes the message over; NULL gives -ENOMEM.  0 or -errno. */
int channel_send(struct channel *channel, json_t *message);
/* These give 0 and an object, or -errno: -EAGAIN if it is not there yet, -EPIPE
 * at the end of the stream, -EPROTO or -EMSGSIZE for bad input. */
int channel_take(struct channel *channel, json_t **message);
int channel_wait(struct channel *channel, uint64_t end, json_t **message);
const char *channel_error(int ret);

/* A field of a message: -1 if it is missing, or not within bounds. */
int64_t number_in(const json_t *object, const char *key, int64_t most);
bool op_is(const json_t *message, const char *op);

/* A process that dies with this one, and a channel to it. */
struct child {
	pid_t pid;
	struct channel channel;
};

int child_start(struct child *child,
		void (*body)(struct channel *parent, const void *arg),
		const void *arg);
/* Kills it unless it has ended by then.  Its wait status, or -1. */
int child_stop(struct child *child, uint64_t end);

/* Sleeps for that long, but not past "end". */
void pause_for(uint64_t duration, uint64_t end);

#endif
