/* SPDX-License-Identifier: BSD-2-Clause */
/* rxm's address vector.  With failover, rxm gets the first address of each
 * name. */
#include <errno.h>

#include "front.h"

struct front_av {
	struct resil_tap tap;
	RESIL_TABLE(fi_ops_av) ops;
	struct fi_ops_av *lower_ops;
	struct paths_domain *paths;
};

static int read_name(const void *raw, struct resil_path_name *name)
{
	int len = resil_path_name_parse(raw, name);

	if (len == -EPROTONOSUPPORT)
		resil_report(RESIL_FAILOVER_MISMATCH,
			     "a peer's address is that of another version of "
			     "failover");
	return len;
}

/*
 * Enters the names in the book, and packs their first addresses for rxm.  One
 * that cannot be had becomes an address of zeroes, which rxm refuses.
 */
static void enter_names(struct front_av *av, const char *raw, size_t count,
			char *firsts, size_t size)
{
	struct resil_path_name name;
	struct resil_addr first;
	int len = 0;

	for (; count--; firsts += size) {
		((struct sockaddr *) firsts)->sa_family =
			size == sizeof(first.sin) ? AF_INET : AF_INET6;
		/* Past an address of no known length, none can be found. */
		if (len >= 0)
			len = read_name(raw += len, &name);
		if (len < 0)
			continue;
		resil_path_end_addr(name.ends, &first);
		if (first.len == size && !resil_book_add(av->paths, &name))
			memcpy(firsts, first.bytes, size);
	}
}

static int av_insert(struct fid_av *av_fid, const void *addr, size_t count,
		     fi_addr_t *fi_addr, uint64_t flags, void *context)
{
	struct front_av *av = resil_tap_of(&av_fid->fid);
	const struct sockaddr *head = addr;
	size_t size;
	char *firsts;
	int ret;

	if (!count)
		return av->lower_ops->insert(av_fid, addr, 0, fi_addr, flags,
					     context);
	size = head->sa_family == AF_INET6 ? sizeof(struct sockaddr_in6) :
					     sizeof(struct sockaddr_in);
	firsts = calloc(count, size);
	if (!firsts)
		return -FI_ENOMEM;

	enter_names(av, addr, count, firsts, size);
	ret = av->lower_ops->insert(av_fid, firsts, count, fi_addr, flags,
				    context);
	free(firsts);
	return ret;
}

/* rxm would refuse the name, and nobody would say why. */
static int insert_without_failover(struct fid_av *av_fid, const void *addr,
				   size_t count, fi_addr_t *fi_addr,
				   uint64_t flags, void *context)
{
	struct front_av *av = resil_tap_of(&av_fid->fid);
	int ret = av->lower_ops->insert(av_fid, addr, count, fi_addr, flags,
					context);

	if (count && ret != (int) count && resil_path_name_is_marked(addr))
		resil_report(RESIL_FAILOVER_MISMATCH,
			     "a peer's address shows that it has failover on, "
			     "and this process has it off");
	return ret;
}

static int first_address(struct fid_av *av_fid, fi_addr_t fi_addr,
			 struct resil_addr *first)
{
	struct front_av *av = resil_tap_of(&av_fid->fid);
	struct resil_addr raw = {0};
	size_t len = sizeof(raw.bytes);
	int ret = av->lower_ops->lookup(av_fid, fi_addr, raw.bytes, &len);

	return ret ? ret : resil_addr_set(first, FI_SOCKADDR, raw.bytes, len);
}

static int av_remove(struct fid_av *av_fid, fi_addr_t *fi_addr, size_t count,
		     uint64_t flags)
{
	struct front_av *av = resil_tap_of(&av_fid->fid);
	struct resil_addr first;
	int ret = 0, unknown;

	while (count-- && !ret) {
		unknown = first_address(av_fid, fi_addr[count], &first);
		ret = av->lower_ops->remove(av_fid, &fi_addr[count], 1, flags);
		if (!ret && !unknown)
			resil_book_drop(av->paths, &first);
	}
	return ret;
}

/* As with any address vector, a buffer that is too short is no error. */
static int av_lookup(struct fid_av *av_fid, fi_addr_t fi_addr, void *addr,
		     size_t *len)
{
	struct front_av *av = resil_tap_of(&av_fid->fid);
	uint8_t packed[RESIL_PATH_NAME_SIZE];
	struct resil_path_name name;
	struct resil_addr first;

	if (first_address(av_fid, fi_addr, &first) ||
	    !resil_book_find(av->paths, &first, &name) ||
	    name.ends->kind == RESIL_PATH_EITHER)
		return av->lower_ops->lookup(av_fid, fi_addr, addr, len);

	resil_path_name_pack(&name, packed);
	(void) resil_copy_out(packed, sizeof(packed), addr, len);
	return 0;
}

int resil_front_adopt_rxm_av(struct fid_av *av_fid, struct paths_domain *paths)
{
	struct front_av *av = calloc(1, sizeof(*av));

	if (!av) {
		(void) fi_close(&av_fid->fid);
		return -FI_ENOMEM;
	}
	resil_tap_install(&av->tap, &av_fid->fid);
	av->paths = paths;
	av->lower_ops = av_fid->ops;
	RESIL_COPY_OPS(&av->ops, av->lower_ops);
	av->ops.known.insert = paths ? av_insert : insert_without_failover;
	if (paths) {
		av->ops.known.remove = av_remove;
		av->ops.known.lookup = av_lookup;
	}
	av_fid->ops = &av->ops.known;
	return 0;
}
