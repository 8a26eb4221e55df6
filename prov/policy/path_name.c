/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <netinet/in.h>
#include <string.h>

#include "resil_path_name.h"

struct mark {
	char letters[2];
	uint8_t version;
	/* Two bits for each end. */
	uint8_t kinds;
};

struct packed_name {
	union {
		struct sockaddr sa;
		struct sockaddr_in sin;
		struct sockaddr_in6 sin6;
	};
	struct {
		uint16_t port;
		uint8_t ip[16];
	} others[RESIL_MAX_PATHS - 1];
};

_Static_assert(sizeof(struct packed_name) == RESIL_PATH_NAME_SIZE,
	       "the name has a fixed size");

static void *mark_in(struct packed_name *packed)
{
	if (packed->sa.sa_family == AF_INET)
		return packed->sin.sin_zero;
	return &packed->sin6.sin6_flowinfo;
}

void resil_path_name_pack(const struct resil_path_name *name,
			  uint8_t packed[RESIL_PATH_NAME_SIZE])
{
	const struct resil_path_end *ends = name->ends;
	struct mark mark = {{'r', 's'}, RESIL_PATHS_VERSION};
	struct packed_name out;
	size_t i;

	memset(&out, 0, sizeof(out));
	out.sa.sa_family = (sa_family_t) ends->ip.family;
	out.sin.sin_port = htons(ends->port);
	if (ends->ip.family == AF_INET)
		memcpy(&out.sin.sin_addr, ends->ip.bytes, 4);
	else
		memcpy(&out.sin6.sin6_addr, ends->ip.bytes, 16);

	for (i = 0; i < RESIL_MAX_PATHS; i++) {
		mark.kinds |= ends[i].kind << 2 * i;
		if (!i || !ends[i].kind)
			continue;
		out.others[i - 1].port = htons(ends[i].port);
		memcpy(out.others[i - 1].ip, ends[i].ip.bytes, 16);
	}
	memcpy(mark_in(&out), &mark, sizeof(mark));
	memcpy(packed, &out, sizeof(out));
}

static bool is_possible(const struct resil_path_name *name)
{
	size_t i;

	for (i = 0; i < RESIL_MAX_PATHS; i++) {
		if (name->ends[i].kind == RESIL_PATH_EITHER)
			return false;
	}
	return name->ends->kind != RESIL_PATH_NONE;
}

/* Nothing is read before it is known to be there.  0 for another family. */
static size_t read_sockaddr(const void *raw, struct packed_name *in)
{
	size_t len;

	memcpy(in, raw, sizeof(in->sa.sa_family));
	if (in->sa.sa_family != AF_INET && in->sa.sa_family != AF_INET6)
		return 0;
	len = in->sa.sa_family == AF_INET ? sizeof(in->sin) : sizeof(in->sin6);
	memcpy(in, raw, len);
	return len;
}

bool resil_path_name_is_marked(const void *raw)
{
	struct packed_name in;

	return read_sockaddr(raw, &in) && !memcmp(mark_in(&in), "rs", 2);
}

int resil_path_name_parse(const void *raw, struct resil_path_name *name)
{
	struct resil_path_end *ends = name->ends;
	struct packed_name in;
	size_t i, len = read_sockaddr(raw, &in);
	struct mark mark;

	if (!len)
		return -EINVAL;
	memset(name, 0, sizeof(*name));
	(void) resil_ip_of(&in.sa, &ends->ip);
	ends->port = ntohs(in.sin.sin_port);
	ends->kind = RESIL_PATH_EITHER;
	memcpy(&mark, mark_in(&in), sizeof(mark));
	if (!resil_path_name_is_marked(raw))
		return (int) len;
	if (mark.version != RESIL_PATHS_VERSION)
		return -EPROTONOSUPPORT;

	memcpy(&in, raw, sizeof(in));
	for (i = 0; i < RESIL_MAX_PATHS; i++) {
		ends[i].kind = (enum resil_path_kind)(mark.kinds >> 2 * i & 3);
		if (!i || !ends[i].kind)
			continue;
		ends[i].ip = ends->ip;
		memcpy(ends[i].ip.bytes, in.others[i - 1].ip,
		       in.sa.sa_family == AF_INET ? 4 : 16);
		ends[i].port = ntohs(in.others[i - 1].port);
	}
	return is_possible(name) ? RESIL_PATH_NAME_SIZE : -EINVAL;
}
