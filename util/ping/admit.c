/* SPDX-License-Identifier: BSD-2-Clause */
/* The listening side: takes this test's ranks, and nobody else. */
#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "meet.h"
#include "progress.h"

/* What those who have not shown the key may cost. */
#define MAX_STRANGERS 256
#define HELLO_LIMIT   2048
#define HELLO_TIME    (5 * RESIL_SEC)

struct lobby {
	const struct door *door;
	struct guest *guests;
	unsigned admitted;
	size_t count;
	struct stranger {
		struct channel channel;
		uint64_t end;
	} strangers[MAX_STRANGERS];
};

static bool is_loopback(const struct sockaddr *address)
{
	const struct sockaddr_in6 *v6 = (const void *) address;
	const struct sockaddr_in *v4 = (const void *) address;

	return address->sa_family == AF_INET ?
		       ntohl(v4->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET :
		       IN6_IS_ADDR_LOOPBACK(&v6->sin6_addr);
}

static int listen_at(const struct addrinfo *at, unsigned *port,
		     char bound[HOST_SIZE])
{
	int fd = socket(at->ai_family,
			SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	struct sockaddr_storage name;
	socklen_t len = sizeof(name);
	char service[8];
	int on = 1, ret;

	if (fd < 0)
		return -errno;
	if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) ||
	    bind(fd, at->ai_addr, at->ai_addrlen) || listen(fd, MAX_RANKS) ||
	    getsockname(fd, (struct sockaddr *) &name, &len))
		ret = -errno;
	else if (getnameinfo((struct sockaddr *) &name, len, bound, HOST_SIZE,
			     service, sizeof(service),
			     NI_NUMERICHOST | NI_NUMERICSERV) ||
		 !resil_span_number(resil_span_of(service), UINT16_MAX, port))
		ret = -EINVAL;
	else
		return fd;
	close(fd);
	return ret;
}

int venue_listen(const char *address, unsigned *port, bool needs_network,
		 char bound[HOST_SIZE])
{
	struct addrinfo hints = {.ai_socktype = SOCK_STREAM}, *list, *at;
	const char *why = "here it stands for loopback alone";
	RESIL_TEXT(service, 8);
	int fd = -1, ret;

	resil_text_add(&service, "%u", *port);
	ret = getaddrinfo(address, service.buf, &hints, &list);
	if (ret) {
		complain("cannot listen on %s: %s", address, gai_strerror(ret));
		return -1;
	}
	for (at = list; at && fd < 0; at = at->ai_next) {
		if (needs_network && is_loopback(at->ai_addr))
			continue;
		fd = listen_at(at, port, bound);
		if (fd < 0)
			why = strerror(-fd);
	}
	freeaddrinfo(list);
	if (fd >= 0)
		return fd;
	complain("cannot listen on %s port %u: %s; choose another %s", address,
		 *port, why,
		 fd == -EADDRINUSE ? "with --port" : "address with --listen");
	return -1;
}

static bool is_key(const char *given, const char *key)
{
	size_t i, len = strlen(key);
	int differs = 0;

	if (strlen(given) != len)
		return false;
	for (i = 0; i < len; i++)
		differs |= given[i] ^ key[i];
	return !differs;
}

static const char *objection(const struct lobby *lobby, const json_t *hello)
{
	int64_t rank = number_in(hello, "rank", lobby->door->size - 1);
	size_t host_len = strlen(text_at(hello, "host"));

	if (!is_key(text_at(hello, "key"), lobby->door->key) ||
	    number_in(hello, "size", MAX_RANKS) != lobby->door->size)
		return "it serves another job, or has another RESIL_PING_KEY";
	if (rank < 1 || !host_len || host_len >= HOST_SIZE)
		return "the rank or the host name is not valid";
	if (lobby->guests[rank].channel.fd >= 0)
		return "that rank is there already";
	return NULL;
}

static void answer(struct lobby *lobby, struct channel *channel,
		   const json_t *hello)
{
	const char *why = objection(lobby, hello);
	struct resil_text host;
	struct guest *guest;

	if (why) {
		(void) channel_send(channel, json_pack("{ss}", "refused", why));
		return;
	}
	if (channel_send(channel, json_pack("{so}", "host",
					    json_text(lobby->door->host))))
		return;

	guest = &lobby->guests[number_in(hello, "rank", MAX_RANKS)];
	host = resil_text_on(guest->host, sizeof(guest->host));
	resil_text_add(&host, "%s", text_at(hello, "host"));
	guest->channel = *channel;
	guest->channel.limit = LINE_LIMIT;
	*channel = channel_on(-1);
	lobby->admitted++;
}

static void hear_strangers(struct lobby *lobby, const struct pollfd *fds)
{
	struct stranger *stranger;
	size_t i = lobby->count;
	json_t *hello;
	int ret;

	while (i--) {
		stranger = &lobby->strangers[i];
		ret = fds[i].revents ?
			      channel_take(&stranger->channel, &hello) :
			      -EAGAIN;
		if (ret == -EAGAIN && resil_now() < stranger->end)
			continue;
		if (!ret) {
			answer(lobby, &stranger->channel, hello);
			json_decref(hello);
		}
		channel_close(&stranger->channel);
		*stranger = lobby->strangers[--lobby->count];
	}
}

/* The listener speaks first, so that ranks send nothing to another service. */
static int accept_strangers(struct lobby *lobby)
{
	struct channel channel;
	int fd;

	while (lobby->count < MAX_STRANGERS) {
		fd = accept4(lobby->door->listener, NULL, NULL, SOCK_CLOEXEC);
		if (fd < 0)
			return errno == EMFILE || errno == ENFILE ? -errno : 0;
		channel = channel_on(fd);
		channel.limit = HELLO_LIMIT;
		if (channel_send(&channel, json_pack("{si}", "fi_resil ping",
						     PROTOCOL_VERSION)))
			channel_close(&channel);
		else
			lobby->strangers[lobby->count++] = (struct stranger){
				channel, resil_now() + HELLO_TIME};
	}
	return 0;
}

static int attend(struct lobby *lobby)
{
	uint64_t end = RESIL_MIN(lobby->door->end, resil_now() + RESIL_SEC);
	struct pollfd fds[MAX_STRANGERS + 1];
	size_t i;

	for (i = 0; i < lobby->count; i++)
		fds[i] =
			(struct pollfd){lobby->strangers[i].channel.fd, POLLIN};
	if (i < MAX_STRANGERS)
		fds[i++] = (struct pollfd){lobby->door->listener, POLLIN};
	if (poll(fds, i, resil_ms_until(end)) < 0 && errno != EINTR)
		return -errno;
	hear_strangers(lobby, fds);
	return accept_strangers(lobby);
}

int venue_admit(const struct door *door, struct guest *guests)
{
	struct lobby lobby = {.door = door, .guests = guests, .admitted = 1};
	unsigned rank;
	int ret = 0;

	for (rank = 1; rank < door->size; rank++)
		guests[rank] = (struct guest){.channel = channel_on(-1)};
	while (!ret && lobby.admitted < door->size && resil_now() < door->end) {
		progress_show("waiting for ranks", lobby.admitted, door->size);
		ret = attend(&lobby);
	}
	progress_clear();

	while (lobby.count)
		channel_close(&lobby.strangers[--lobby.count].channel);
	/* A child may hold the socket too. */
	(void) shutdown(door->listener, SHUT_RDWR);
	close(door->listener);
	return ret;
}
