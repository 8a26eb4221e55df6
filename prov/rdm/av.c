/* SPDX-License-Identifier: BSD-2-Clause */
#include <limits.h>

#include "peer.h"
#include "resil_use.h"

#define FIRST_SIZE 64

static struct rdm_av *av_of(const void *fid)
{
	return resil_container(fid, struct rdm_av, av);
}

struct rdm_address *rdm_address_get(struct rdm_av *av,
				    const struct resil_addr *given)
{
	struct resil_addr addr = *given;
	struct rdm_address *address;

	if (addr.sa.sa_family == AF_INET6)
		addr.sin6.sin6_flowinfo = 0;
	HASH_FIND(hh, av->addresses, addr.bytes, addr.len, address);
	if (address) {
		address->holds++;
		return address;
	}

	address = malloc(sizeof(*address));
	if (!address)
		return NULL;
	*address = (struct rdm_address){.shown = FI_ADDR_NOTAVAIL,
					.holds = 1,
					.index = FI_ADDR_NOTAVAIL,
					.av = av,
					.addr = addr};
	HASH_ADD(hh, av->addresses, addr.bytes, addr.len, address);
	if (address->hh.tbl)
		return address;
	free(address);
	return NULL;
}

void rdm_address_free(struct rdm_address *address)
{
	assert(!address->conns && !address->inserts);
	while (address->peers)
		rdm_peer_free(address->peers);
	HASH_DELETE(hh, address->av->addresses, address);
	free(address->rails);
	free(address);
}

/* A table gives the lowest index that is free. */
static int find_free_entry(struct rdm_av *av)
{
	size_t size = av->size ? 2 * av->size : FIRST_SIZE;
	struct rdm_address **entries;

	while (av->first_free < av->size && av->entries[av->first_free])
		av->first_free++;
	if (av->first_free < av->size)
		return 0;
	entries = reallocarray(av->entries, size, sizeof(*entries));
	if (!entries)
		return -FI_ENOMEM;
	memset(entries + av->size, 0, (size - av->size) * sizeof(*entries));
	av->entries = entries;
	av->size = size;
	return 0;
}

/*
 * An address that is there already keeps its index, and needs as many removals.
 */
static int insert_one(struct rdm_av *av, const void *raw,
		      const struct resil_addr *addr, fi_addr_t *index,
		      uint64_t flags)
{
	struct rdm_address *address;
	int ret;

	if (!rdm_name_is_usable(addr))
		return -FI_EADDRNOTAVAIL;
	address = find_free_entry(av) ? NULL : rdm_address_get(av, addr);
	if (!address)
		return -FI_ENOMEM;
	ret = rdm_name_remember(address, raw);
	if (ret) {
		rdm_address_put(address);
		return ret;
	}

	if (!address->inserts++) {
		av->entries[av->first_free] = address;
		address->index = av->first_free;
		address->shown = av->flags & RESIL_AV_USER_ID ?
					 FI_ADDR_NOTAVAIL :
					 address->index;
	}
	if (flags & RESIL_AV_USER_ID)
		address->shown = *index;
	*index = address->index;
	return 0;
}

static void remove_one(struct rdm_av *av, struct rdm_address *address)
{

	if (!--address->inserts) {
		av->entries[address->index] = NULL;
		av->first_free = RESIL_MIN(av->first_free, address->index);
		address->index = address->shown = FI_ADDR_NOTAVAIL;
	}
	rdm_address_put(address);
}

struct insertion {
	struct rdm_av *av;
	fi_addr_t *indices;
	uint64_t flags;
	void *context;
	size_t tried;
	int inserted;
};

static int check_insertion(const struct insertion *insertion, size_t count)
{
	uint64_t flags = insertion->flags;

	if (flags & ~(FI_MORE | FI_SYNC_ERR | RESIL_AV_USER_ID))
		return -FI_EBADFLAGS;
	if (insertion->av->flags & FI_EVENT && !insertion->av->eq)
		return -FI_ENOEQ;
	if (count > INT_MAX ||
	    (flags & RESIL_AV_USER_ID && !insertion->indices) ||
	    (flags & FI_SYNC_ERR &&
	     (!insertion->context || insertion->av->flags & FI_EVENT)))
		return -FI_EINVAL;
	return 0;
}

/* "ret" is the error of reading the address, if there was one. */
static void insert_next(struct insertion *insertion, const void *raw,
			const struct resil_addr *addr, int ret)
{
	struct rdm_av *av = insertion->av;
	fi_addr_t unwanted = 0,
		  *index = insertion->indices ?
				   &insertion->indices[insertion->tried] :
				   &unwanted;

	if (!ret) {
		rdm_lock(av->domain);
		ret = insert_one(av, raw, addr, index, insertion->flags);
		rdm_unlock(av->domain);
	}
	if (ret)
		*index = FI_ADDR_NOTAVAIL;
	if (insertion->flags & FI_SYNC_ERR)
		((int *) insertion->context)[insertion->tried] = -ret;
	if (ret && av->flags & FI_EVENT)
		(void) resil_msg_eq_write_error(
			av->eq, &(struct fi_eq_err_entry){
					&av->av.fid, insertion->context,
					insertion->tried, -ret});
	insertion->inserted += !ret;
	insertion->tried++;
}

static int finish_insertion(const struct insertion *insertion)
{
	struct rdm_av *av = insertion->av;
	struct fi_eq_entry event = {&av->av.fid, insertion->context,
				    (uint64_t) insertion->inserted};
	ssize_t ret;

	if (av->domain->shape.has_messages)
		resil_use_note(RESIL_USE_MESSAGES);
	if (!(av->flags & FI_EVENT))
		return insertion->inserted;
	ret = fi_eq_write(av->eq, FI_AV_COMPLETE, &event, sizeof(event), 0);
	return ret < 0 ? (int) ret : 0;
}

static int av_insert(struct fid_av *av_fid, const void *addrs, size_t count,
		     fi_addr_t *indices, uint64_t flags, void *context)
{
	struct insertion insertion = {av_of(av_fid), indices, flags, context};
	int len = check_insertion(&insertion, count);
	struct resil_addr addr = {0};
	const char *raw = addrs;

	if (len || (count && !addrs))
		return len ? len : -FI_EINVAL;
	while (insertion.tried < count) {
		/* Past an address of no known length, none can be found. */
		if (len >= 0)
			len = rdm_name_read(insertion.av->domain, raw += len,
					    &addr);
		insert_next(&insertion, raw, &addr, RESIL_MIN(len, 0));
	}
	return finish_insertion(&insertion);
}

static int av_insertsym(struct fid_av *av_fid, const char *node, size_t nodes,
			const char *service, size_t services,
			fi_addr_t *indices, uint64_t flags, void *context)
{
	struct insertion insertion = {av_of(av_fid), indices, flags, context};
	struct resil_addr addr;
	size_t count;
	int ret;

	if (!node || !service ||
	    __builtin_mul_overflow(nodes, services, &count))
		return -FI_EINVAL;
	ret = check_insertion(&insertion, count);
	if (ret)
		return ret;
	while (insertion.tried < count) {
		ret = rdm_name_resolve(insertion.av->domain, node, service,
				       insertion.tried / services,
				       insertion.tried % services, &addr);
		insert_next(&insertion, addr.bytes, &addr, ret);
	}
	return finish_insertion(&insertion);
}

static int av_insertsvc(struct fid_av *av, const char *node,
			const char *service, fi_addr_t *index, uint64_t flags,
			void *context)
{
	return av_insertsym(av, node, 1, service, 1, index, flags, context);
}

/* A connection outlives the entry, since the peer may go on sending. */
static int av_remove(struct fid_av *av_fid, fi_addr_t *indices, size_t count,
		     uint64_t flags)
{
	struct rdm_av *av = av_of(av_fid);
	struct rdm_address *address;
	int ret = 0;

	if (flags)
		return -FI_EINVAL;
	rdm_lock(av->domain);
	while (count--) {
		address = rdm_address_at(av, indices[count]);
		if (address)
			remove_one(av, address);
		else
			ret = -FI_EINVAL;
	}
	rdm_unlock(av->domain);
	return ret;
}

static int av_lookup(struct fid_av *av_fid, fi_addr_t index, void *addr,
		     size_t *len)
{
	struct rdm_av *av = av_of(av_fid);
	struct rdm_address *address;

	rdm_lock(av->domain);
	address = rdm_address_at(av, index);
	if (address)
		rdm_name_write(address, addr, len);
	rdm_unlock(av->domain);
	return address ? 0 : -FI_EINVAL;
}

static int av_set_user_id(struct fid_av *av_fid, fi_addr_t index, fi_addr_t id,
			  uint64_t flags)
{
	struct rdm_av *av = av_of(av_fid);
	struct rdm_address *address;

	rdm_lock(av->domain);
	address = flags ? NULL : rdm_address_at(av, index);
	if (address)
		address->shown = id;
	rdm_unlock(av->domain);
	return address ? 0 : -FI_EINVAL;
}

static int av_bind(struct fid *fid, struct fid *bfid, uint64_t flags)
{
	struct rdm_av *av = av_of(fid);

	if (!bfid || bfid->fclass != FI_CLASS_EQ || av->eq || flags)
		return -FI_EINVAL;
	av->eq = (struct fid_eq *) bfid;
	resil_msg_eq_hold(av->eq, 1);
	return 0;
}

static int av_close(struct fid *fid)
{
	struct rdm_av *av = av_of(fid);
	bool is_busy;
	size_t i;

	rdm_lock(av->domain);
	is_busy = av->users;
	for (i = 0; i < av->size && !is_busy; i++) {
		while (av->entries[i])
			remove_one(av, av->entries[i]);
	}
	rdm_unlock(av->domain);
	if (is_busy)
		return -FI_EBUSY;

	assert(!av->addresses);
	if (av->eq)
		resil_msg_eq_hold(av->eq, -1);
	rdm_domain_release(av->domain);
	free(av->entries);
	free(av);
	return 0;
}

static struct fi_ops av_fi_ops = RDM_FI_OPS(av_close, av_bind, rdm_no_control);

/* Our oldest headers end at av_set. */
static struct {
	union {
		struct fi_ops_av known;
		struct {
			char known_calls[offsetof(struct fi_ops_av, av_set)];
			resil_newer_call *av_set, *insert_auth_key,
				*lookup_auth_key;
			int (*set_user_id)(struct fid_av *av, fi_addr_t index,
					   fi_addr_t id, uint64_t flags);
		} all;
	};
} av_ops;

__attribute__((constructor)) static void fill_av_ops(void)
{
	av_ops.known = (struct fi_ops_av){
		sizeof(av_ops.all), av_insert, av_insertsvc, av_insertsym,
		av_remove,	    av_lookup, rdm_name_text};
	av_ops.all.av_set = av_ops.all.insert_auth_key =
		av_ops.all.lookup_auth_key = resil_no_such_call;
	av_ops.all.set_user_id = av_set_user_id;
}

struct rdm_av *rdm_av_of(struct fid *fid)
{
	return fid->ops == &av_fi_ops ? av_of(fid) : NULL;
}

int rdm_av_open(struct fid_domain *domain, struct fi_av_attr *attr,
		struct fid_av **av_fid, void *context)
{
	struct rdm_av *av;

	if (!attr || attr->type > FI_AV_TABLE ||
	    attr->flags &
		    ~(FI_EVENT | FI_READ | FI_SYMMETRIC | RESIL_AV_USER_ID))
		return -FI_EINVAL;
	if (attr->name)
		return -FI_ENOSYS;
	av = calloc(1, sizeof(*av));
	if (!av)
		return -FI_ENOMEM;
	if (attr->type == FI_AV_UNSPEC)
		attr->type = FI_AV_TABLE;
	av->av = (struct fid_av){RESIL_FID(FI_CLASS_AV, &av_fi_ops, context),
				 &av_ops.known};
	av->domain = rdm_domain_of(domain);
	av->flags = attr->flags;
	rdm_domain_hold(av->domain);
	*av_fid = &av->av;
	return 0;
}
