/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "channel.h"

#define READ_SIZE  4096
#define SEND_LIMIT (5 * RESIL_SEC)

void channel_close(struct channel *channel)
{
	if (channel->fd >= 0)
		close(channel->fd);
	free(channel->buf);
	*channel = channel_on(-1);
}

static int send_all(int fd, const char *buf, size_t len)
{
	struct pollfd room = {.fd = fd, .events = POLLOUT};
	uint64_t end = resil_now() + SEND_LIMIT;
	ssize_t sent;

	while (len) {
		sent = send(fd, buf, len, MSG_DONTWAIT | MSG_NOSIGNAL);
		if (sent >= 0) {
			buf += sent;
			len -= (size_t) sent;
		} else if (errno != EAGAIN && errno != EINTR) {
			return -errno;
		} else if (!poll(&room, 1, resil_ms_until(end))) {
			return -ETIMEDOUT;
		}
	}
	return 0;
}

int channel_send(struct channel *channel, json_t *message)
{
	char *line = json_dumps(message, JSON_COMPACT);
	size_t len;
	int ret;

	json_decref(message);
	if (!line)
		return -ENOMEM;
	len = strlen(line);
	line[len] = '\n';
	ret = send_all(channel->fd, line, len + 1);
	free(line);
	return ret;
}

static int read_more(struct channel *channel)
{
	size_t room = RESIL_MIN(READ_SIZE, channel->limit - channel->len);
	ssize_t got;
	char *buf;

	if (!room)
		return -EMSGSIZE;
	buf = realloc(channel->buf, channel->len + room);
	if (!buf)
		return -ENOMEM;
	channel->buf = buf;

	got = recv(channel->fd, buf + channel->len, room, MSG_DONTWAIT);
	if (got < 0)
		return errno == EINTR ? -EAGAIN : -errno;
	channel->len += (size_t) got;
	return got ? 0 : -EPIPE;
}

int channel_take(struct channel *channel, json_t **message)
{
	char *line_end;
	size_t len;
	int ret;

	*message = NULL;
	while (!channel->len ||
	       !(line_end = memchr(channel->buf, '\n', channel->len))) {
		ret = read_more(channel);
		if (ret)
			return ret;
	}

	len = (size_t) (line_end - channel->buf);
	*message = json_loadb(channel->buf, len, 0, NULL);
	channel->len -= len + 1;
	memmove(channel->buf, line_end + 1, channel->len);
	if (json_is_object(*message))
		return 0;
	json_decref(*message);
	*message = NULL;
	return -EPROTO;
}

int channel_wait(struct channel *channel, uint64_t end, json_t **message)
{
	int ret;

	while ((ret = channel_take(channel, message)) == -EAGAIN &&
	       resil_now() < end)
		(void) resil_sleep_on(channel->fd, end);
	return ret;
}

const char *channel_error(int ret)
{
	switch (ret) {
	case -EAGAIN:
		return "no answer in time";
	case -EPIPE:
		return "the connection was closed";
	case -EPROTO:
		return "what came is not the protocol of this fi_resil ping";
	case -EMSGSIZE:
		return "what came is too long";
	default:
		return strerror(-ret);
	}
}

int64_t number_in(const json_t *object, const char *key, int64_t most)
{
	const json_t *field = json_object_get(object, key);
	int64_t value = json_integer_value(field);

	return json_is_integer(field) && value >= 0 && value <= most ? value :
								       -1;
}

bool op_is(const json_t *message, const char *op)
{
	return !strcmp(text_at(message, "op"), op);
}

int child_start(struct child *child,
		void (*body)(struct channel *parent, const void *arg),
		const void *arg)
{
	pid_t parent = getpid(), pid;
	struct channel channel;
	int ends[2], ret;

	*child = (struct child){.channel = channel_on(-1)};
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return -errno;

	pid = fork();
	if (!pid) {
		close(ends[0]);
		channel = channel_on(ends[1]);
		if (!prctl(PR_SET_PDEATHSIG, SIGKILL) && getppid() == parent)
			body(&channel, arg);
		_exit(0);
	}
	ret = pid < 0 ? -errno : 0;
	close(ends[1]);
	if (ret)
		close(ends[0]);
	else
		*child = (struct child){pid, channel_on(ends[0])};
	return ret;
}

int child_stop(struct child *child, uint64_t end)
{
	int status = -1;

	if (!child->pid)
		return status;
	channel_close(&child->channel);
	/* One that is stuck in a driver may outlast even this. */
	if (!reap_by(child->pid, end, &status))
		(void) reap_now(child->pid, &status);
	child->pid = 0;
	return status;
}

void pause_for(uint64_t duration, uint64_t end)
{
	(void) poll(NULL, 0,
		    resil_ms_until(RESIL_MIN(resil_now() + duration, end)));
}
