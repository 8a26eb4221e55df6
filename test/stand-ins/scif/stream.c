/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The byte stream: a ring in the link, because a socket's capacity is not a
 * number of bytes.  The socket holds one byte, the bell, while the ring holds
 * any, which makes the descriptor readable at the right times.
 */
#include <sys/param.h>
#include <sys/socket.h>

#include "device.h"

/* Nothing wakes a sender when there is room. */
#define ROOM_POLL (MILLISECOND / 5)

static int send_some(struct endpoint *ep, const char *buffer, size_t length)
{
	struct side *side = ep->sides[OURS];
	size_t count = MIN(length, STREAM_CAPACITY - side->unread);
	size_t first = MIN(count, STREAM_CAPACITY - side->write_at);

	if (check_connected(ep))
		return -ECONNRESET;
	if (!count)
		return 0;
	if (checked_copy(side->outgoing + side->write_at, buffer, first) ||
	    checked_copy(side->outgoing, buffer + first, count - first))
		return -EFAULT;

	side->write_at = (side->write_at + count) % STREAM_CAPACITY;
	if (!atomic_fetch_add(&side->unread, count))
		send(ep->fd, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
	return (int) count;
}

static int receive_some(struct endpoint *ep, char *buffer, size_t length)
{
	struct side *side = ep->sides[THEIRS];
	short events = socket_events(ep);
	unsigned int unread = side->unread;
	size_t count = MIN(length, unread);
	size_t first = MIN(count, STREAM_CAPACITY - side->read_at);
	bool faulted;
	char bell;

	/* Bytes taken before their bell arrives would leave it ringing. */
	if (!count || !(events & POLLIN))
		return events & POLLHUP ? -ECONNRESET : 0;

	faulted = checked_copy(buffer, side->outgoing + side->read_at, first) ||
		  checked_copy(buffer + first, side->outgoing, count - first);
	side->read_at = (side->read_at + count) % STREAM_CAPACITY;
	if (atomic_fetch_sub(&side->unread, count) == count)
		recv(ep->fd, &bell, 1, MSG_DONTWAIT);
	return faulted ? -EFAULT : (int) count;
}

int stream_call(struct endpoint *ep, struct message_arg *arg, bool sending)
{
	int moved = 0, ret = 0;

	if (arg->length < 0 || (arg->flags && !(arg->flags & CALL_WAITS)))
		return -EINVAL;
	if (arg->length && ep->state != CONNECTED)
		return -ENOTCONN;

	while (moved < arg->length && !ret) {
		ret = sending ? send_some(ep, arg->buffer + moved,
					  arg->length - moved) :
				receive_some(ep, arg->buffer + moved,
					     arg->length - moved);
		if (ret < 0)
			break;
		moved += ret;
		if (!arg->flags || moved == arg->length)
			break;
		ret = sending ? device_wait(ep->fd, 0, ROOM_POLL) :
				device_wait(ep->fd, POLLIN, TICK);
	}
	if (ret < 0 && !moved)
		return ret;
	arg->moved = moved;
	return 0;
}
