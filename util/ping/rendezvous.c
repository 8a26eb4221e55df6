/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Where a job's ranks meet.  If the launcher can pass a word, rank 0 takes any
 * port and a random key.  If not, or with --root, all work them out alike.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "meet.h"

/* KEY/PORT/HOST */
#define WORD_SIZE (KEY_SIZE + 8 + HOST_SIZE)

static const struct exchange *published;

static bool is_wildcard(const char *address)
{
	return !strcmp(address, "0.0.0.0") || !strcmp(address, "::");
}

static bool derive(const struct launcher *launcher, const char *root,
		   const char *listen, uint64_t end, struct venue *venue)
{
	if (!root && listen && !is_wildcard(listen))
		root = listen;
	if (root) {
		(void) snprintf(venue->host, sizeof(venue->host), "%s", root);
	} else if (!launcher_root(launcher, venue)) {
		if (!launcher->rank)
			complain("the launcher does not say where rank 0 is; "
				 "give all "
				 "ranks --root %s",
				 launcher->host);
		return false;
	}
	launcher_derive(launcher, end, venue);
	return true;
}

static bool publish(const struct exchange *exchange, const char *host,
		    uint64_t end, struct venue *venue, char **hosts)
{
	struct resil_text key = resil_text_on(venue->key, sizeof(venue->key));
	RESIL_TEXT(word, WORD_SIZE);
	int ret;

	while (key.len < KEY_SIZE - 1)
		resil_text_add(&key, "%08" PRIx32, resil_random());
	resil_text_add(&word, "%s/%u/%s", venue->key, venue->port, host);
	published = exchange;
	ret = exchange->publish(word.buf, end, hosts);
	if (ret)
		complain("cannot tell the ranks through the launcher where to "
			 "meet: %s; "
			 "give all ranks --root",
			 channel_error(ret));
	return !ret;
}

int rendezvous_open(const struct launcher *launcher, const char *root,
		    const char *listen, uint64_t end, struct venue *venue,
		    char **hosts)
{
	const struct exchange *exchange =
		root ? NULL : launcher_exchange(launcher);
	const char *listed = launcher_hosts(launcher);
	char bound[HOST_SIZE];
	int listener;

	*hosts = listed ? strdup(listed) : NULL;
	if (exchange)
		(void) snprintf(venue->host, sizeof(venue->host), "%s",
				launcher->one_node ? LOOPBACK : launcher->host);
	else if (!derive(launcher, root, listen, end, venue))
		return -1;

	listener = venue_listen(listen ? listen : venue->host, &venue->port,
				!listen && !root && !launcher->one_node, bound);
	if (listener < 0 || !exchange ||
	    publish(exchange, is_wildcard(bound) ? venue->host : bound, end,
		    venue, hosts))
		return listener;
	close(listener);
	return -1;
}

void rendezvous_close(void)
{
	if (published && published->withdraw)
		published->withdraw();
	published = NULL;
}

static bool read_word(struct resil_span word, struct venue *venue)
{
	struct resil_span key, port, host;

	if (!resil_span_next(&word, '/', &key) ||
	    !resil_span_next(&word, '/', &port) ||
	    !resil_span_next(&word, '/', &host))
		return false;
	(void) snprintf(venue->key, sizeof(venue->key), "%.*s",
			RESIL_SPAN_ARG(key));
	(void) snprintf(venue->host, sizeof(venue->host), "%.*s",
			RESIL_SPAN_ARG(host));
	return resil_span_number(port, UINT16_MAX, &venue->port);
}

bool rendezvous_find(const struct launcher *launcher, const char *root,
		     const char *listen, uint64_t end, struct venue *venue)
{
	const struct exchange *exchange =
		root ? NULL : launcher_exchange(launcher);
	RESIL_TEXT(word, WORD_SIZE);
	int ret;

	if (!exchange)
		return derive(launcher, root, listen, end, venue);
	ret = exchange->look_up(&word, end);
	if (!ret && !read_word(resil_span_of(word.buf), venue))
		ret = -EPROTO;
	if (ret)
		complain(
			"%s cannot learn from the launcher where rank 0 is: %s",
			launcher->host, channel_error(ret));
	return !ret;
}
