/* SPDX-License-Identifier: BSD-2-Clause */
/* The drivers' ioctl interface, stated apart from the provider's own copy. */
#ifndef SCIFDEV_ABI_H
#define SCIFDEV_ABI_H

#include <stdint.h>

#define MPSS3_DEVICE	"/dev/mic/scif"
#define MAINLINE_DEVICE "/dev/scif"

#define SCIF_PAGE	4096
#define STREAM_CAPACITY 4095

enum call {
	CALL_BIND = 1,
	CALL_LISTEN,
	CALL_CONNECT,
	CALL_ACCEPTREQ,
	CALL_ACCEPTREG,
	CALL_SEND,
	CALL_RECV,
	CALL_REG,
	CALL_UNREG,
	CALL_READFROM,
	CALL_WRITETO,
	CALL_VREADFROM,
	CALL_VWRITETO,
	CALL_GET_NODEIDS,
	CALL_FENCE_MARK,
	CALL_FENCE_WAIT,
	CALL_FENCE_SIGNAL,
	CALL_GET_VERSION = 23,
};

#define CALL_WAITS 1

#define WINDOW_READ  1
#define WINDOW_WRITE 2
#define WINDOW_FIXED 0x10

#define RMA_CPU	    1
#define RMA_CACHE   2
#define RMA_SYNC    4
#define RMA_ORDERED 8

#define FENCE_SELF    1
#define FENCE_PEER    2
#define SIGNAL_LOCAL  0x10
#define SIGNAL_REMOTE 0x20

struct address {
	uint16_t node, port;
};

struct connect_arg {
	struct address self, peer;
};

struct accept_arg {
	int32_t flags;
	struct address peer;
	uint64_t token;
};

struct message_arg {
	char *buffer;
	int32_t length, flags, moved;
};

struct register_arg {
	char *address;
	uint64_t length;
	int64_t offset;
	int32_t protection, flags;
	int64_t placed;
};

struct unregister_arg {
	int64_t offset;
	uint64_t length;
};

struct copy_arg {
	int64_t local;
	uint64_t length;
	int64_t remote;
	char *address;
	int32_t flags;
};

struct mpss3_nodes_arg {
	uint16_t *ids;
	int32_t count;
	uint16_t *self;
};

struct mainline_nodes_arg {
	uint16_t *ids, *self;
	int32_t count;
};

struct mark_arg {
	int32_t flags;
	uint32_t *mark;
};

struct signal_arg {
	int64_t local;
	uint64_t local_value;
	int64_t remote;
	uint64_t remote_value;
	int32_t flags;
};

#endif
