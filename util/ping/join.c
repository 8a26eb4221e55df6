/* SPDX-License-Identifier: BSD-2-Clause */
/* The calling side: reaches the listener, which may not be there yet. */
#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "meet.h"

/* So that an address that does not answer leaves time for the next. */
#define CONNECT_LIMIT (4 * RESIL_SEC)

struct attempt {
	const struct venue *venue;
	const struct caller *caller;
	uint64_t end;
	struct guest *listener;
	struct resil_text why_not;
	bool is_final;
};

static void fail(struct attempt *attempt, const char *why)
{
	attempt->why_not =
		resil_text_on(attempt->why_not.buf, attempt->why_not.size);
	resil_text_add(&attempt->why_not, "%s", why);
}

static int connect_within(int fd, const struct addrinfo *to)
{
	struct pollfd done = {.fd = fd, .events = POLLOUT};
	socklen_t len = sizeof(int);
	int on = 1, err;

	if (setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) ||
	    (connect(fd, to->ai_addr, to->ai_addrlen) && errno != EINPROGRESS))
		return -errno;
	if (poll(&done, 1, CONNECT_LIMIT / RESIL_MSEC) <= 0)
		return -ETIMEDOUT;
	return getsockopt(fd, SOL_SOCKET, SO_ERROR, &err, &len) ? -errno : -err;
}

static int greet(const struct attempt *attempt, json_t **answer)
{
	uint64_t end = RESIL_MAX(attempt->end, resil_now() + CONNECT_LIMIT);
	struct channel *channel = &attempt->listener->channel;
	const struct caller *caller = attempt->caller;
	json_t *banner;
	int ret;

	ret = channel_wait(channel, end, &banner);
	if (!ret &&
	    number_in(banner, "fi_resil ping", INT32_MAX) != PROTOCOL_VERSION)
		ret = -EPROTO;
	json_decref(banner);
	if (ret)
		return ret;

	ret = channel_send(channel,
			   json_pack("{sssisiso}", "key", attempt->venue->key,
				     "rank", caller->rank, "size", caller->size,
				     "host", json_text(caller->host)));
	return ret ? ret : channel_wait(channel, end, answer);
}

static bool try_address(struct attempt *attempt, const struct addrinfo *to)
{
	int fd = socket(to->ai_family,
			SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	struct guest *listener = attempt->listener;
	struct resil_text host = resil_text_on(listener->host, HOST_SIZE);
	int ret = fd < 0 ? -errno : connect_within(fd, to);
	json_t *answer = NULL;

	listener->channel = channel_on(fd);
	if (!ret)
		ret = greet(attempt, &answer);
	resil_text_printable(&host, text_at(answer, "host"));
	if (!host.len) {
		fail(attempt,
		     ret ? channel_error(ret) : text_at(answer, "refused"));
		attempt->is_final = !ret || ret == -EPROTO || ret == -EMSGSIZE;
		channel_close(&listener->channel);
	}
	json_decref(answer);
	return host.len;
}

static bool try_host(struct attempt *attempt)
{
	struct addrinfo hints = {.ai_socktype = SOCK_STREAM}, *list, *to;
	bool joined = false;
	RESIL_TEXT(service, 8);
	int ret;

	resil_text_add(&service, "%u", attempt->venue->port);
	ret = getaddrinfo(attempt->venue->host, service.buf, &hints, &list);
	if (ret) {
		fail(attempt, gai_strerror(ret));
		attempt->is_final = ret != EAI_AGAIN;
		return false;
	}
	for (to = list; to && !joined; to = to->ai_next)
		joined = try_address(attempt, to);
	freeaddrinfo(list);
	return joined;
}

bool venue_join(const struct venue *venue, const struct caller *caller,
		uint64_t end, struct guest *listener)
{
	RESIL_TEXT(why_not, 200);
	struct attempt attempt = {venue, caller, end, listener, why_not};
	uint64_t wait = 10 * RESIL_MSEC;

	do {
		if (try_host(&attempt))
			return true;
		pause_for(wait + resil_random() % wait, end);
		wait = RESIL_MIN(2 * wait, 500 * RESIL_MSEC);
	} while (!attempt.is_final && resil_now() < end);

	complain("%s cannot join the test at %s port %u: %s", caller->host,
		 venue->host, venue->port, why_not.buf);
	return false;
}
