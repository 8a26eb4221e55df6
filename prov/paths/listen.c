/* SPDX-License-Identifier: BSD-2-Clause */
/* The hub's listeners, one on each path, and the name that they add up to. */
#include <errno.h>
#include <unistd.h>

#include "paths.h"

#define NAME_TRIES 16

static struct paths_hub *hub_of(const void *fid)
{
	return resil_container(fid, struct paths_hub, pep);
}

static void close_listener(struct paths_lane *lane)
{
	if (lane->pep)
		(void) fi_close(&lane->pep->fid);
	resil_freeinfo(lane->info);
	lane->pep = NULL;
	lane->info = NULL;
	lane->hub->name.ends[lane->number].kind = RESIL_PATH_NONE;
}

static int read_name(struct paths_lane *lane)
{
	struct resil_path_end *end = &lane->hub->name.ends[lane->number];
	struct resil_addr addr = {.is_sockaddr = true};
	size_t len = sizeof(addr.bytes);
	int ret = fi_getname(&lane->pep->fid, addr.bytes, &len);

	if (ret)
		return ret;
	*end = lane->path->end;
	end->port = resil_addr_port(&addr);
	(void) resil_ip_of(&addr.sa, &end->ip);
	end->ip.prefix = lane->path->end.ip.prefix;
	return 0;
}

static int open_listener(struct paths_lane *lane,
			 const struct resil_addr *source)
{
	struct fid_pep *pep;
	int ret;

	close_listener(lane);
	lane->info = resil_dupinfo(lane->path->info);
	ret = lane->info ? resil_info_set_source(lane->info, source) :
			   -FI_ENOMEM;
	if (!ret)
		ret = fi_passive_ep(lane->path->fabric, lane->info, &pep, NULL);
	if (ret)
		return ret;
	lane->pep = pep;
	ret = fi_pep_bind(pep, &lane->eq->fid, 0);
	return ret ? ret : read_name(lane);
}

static void release_name(struct paths_hub *hub)
{
	if (hub->name_holder >= 0)
		close(hub->name_holder);
	hub->name_holder = -1;
}

/*
 * rdma_cm and tcp number their ports apart.  So a rank without an HCA could get
 * the same first address as this one, and RDM would take the two for one.
 */
static int hold_name(struct paths_hub *hub)
{
	struct resil_addr addr;

	resil_path_end_addr(hub->name.ends, &addr);
	hub->name_holder =
		socket(addr.sa.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (hub->name_holder < 0 || bind(hub->name_holder, &addr.sa, addr.len))
		return -errno;
	return 0;
}

static int open_first(struct paths_hub *hub, const void *raw, size_t len)
{
	struct resil_addr source;
	int tries = NAME_TRIES, ret;

	if (resil_addr_set(&source, FI_SOCKADDR, raw, len))
		return -FI_EINVAL;
	if (!source.len)
		resil_addr_from_ip(&source, &hub->lanes->path->end.ip);

	do {
		release_name(hub);
		ret = open_listener(hub->lanes, &source);
		if (ret || resil_addr_port(&source) ||
		    !paths_is_verbs(hub->lanes->path))
			return ret;
		ret = hold_name(hub);
	} while (ret == -FI_EADDRINUSE && --tries);
	return ret;
}

static void do_without(struct paths_lane *lane, int ret)
{
	close_listener(lane);
	resil_report(RESIL_FAILOVER_LIMITED,
		     "failover does without %s, where it cannot listen: %s",
		     lane->path->label, fi_strerror(-ret));
}

static void open_others(struct paths_hub *hub)
{
	struct resil_addr source;
	unsigned i;
	int ret;

	for (i = 1; i < hub->domain->path_count; i++) {
		resil_addr_from_ip(&source, &hub->lanes[i].path->end.ip);
		ret = open_listener(&hub->lanes[i], &source);
		if (ret)
			do_without(&hub->lanes[i], ret);
	}
}

static int listen_on(const struct paths_lane *lane)
{
	return resil_listen(lane->path->transport, lane->pep);
}

static int pep_listen(struct fid_pep *pep)
{
	struct paths_hub *hub = hub_of(pep);
	int ret, other;
	unsigned i;

	paths_lock(hub->domain);
	ret = hub->has_cq && hub->lanes->pep ? listen_on(hub->lanes) :
					       -FI_EOPBADSTATE;
	for (i = 1; !ret && i < RESIL_MAX_PATHS; i++) {
		other = hub->lanes[i].pep ? listen_on(&hub->lanes[i]) : 0;
		if (other)
			do_without(&hub->lanes[i], other);
	}
	hub->is_listening = !ret;
	paths_unlock(hub->domain);
	return ret;
}

static int pep_setname(fid_t fid, void *addr, size_t len)
{
	struct paths_hub *hub = hub_of(fid);
	int ret;

	paths_lock(hub->domain);
	ret = hub->is_listening ? -FI_EOPBADSTATE : open_first(hub, addr, len);
	paths_unlock(hub->domain);
	return ret;
}

static int pep_getname(fid_t fid, void *addr, size_t *len)
{
	struct resil_addr first;

	resil_path_end_addr(hub_of(fid)->name.ends, &first);
	return resil_copy_out(first.bytes, first.len, addr, len);
}

int resil_paths_getname(struct fid *pep, void *addr, size_t *len)
{
	uint8_t packed[RESIL_PATH_NAME_SIZE];

	resil_path_name_pack(&hub_of(pep)->name, packed);
	return resil_copy_out(packed, sizeof(packed), addr, len);
}

static int pep_reject(struct fid_pep *pep, fid_t handle, const void *param,
		      size_t len)
{
	struct paths_conn *conn =
		resil_container(handle, struct paths_conn, request);
	struct paths_domain *domain = conn->domain;

	paths_lock(domain);
	conn->own_data.len = (uint8_t) RESIL_MIN(len, RESIL_GREETING_DATA_SIZE);
	if (len)
		memcpy(conn->own_data.bytes, param, conn->own_data.len);
	paths_turn_down(conn);
	paths_conn_free(conn);
	paths_unlock(domain);
	return 0;
}

static int pep_getopt(fid_t fid, int level, int name, void *value, size_t *len)
{
	if (level != FI_OPT_ENDPOINT || name != FI_OPT_CM_DATA_SIZE)
		return -FI_ENOPROTOOPT;
	return resil_copy_out(&(size_t){RESIL_GREETING_DATA_SIZE},
			      sizeof(size_t), value, len);
}

static int pep_bind(struct fid *fid, struct fid *bfid, uint64_t flags)
{
	return bfid == &hub_of(fid)->eq.fid ? 0 : -FI_EINVAL;
}

/* RDM has closed its endpoints, so only requests that it never saw are left. */
static int pep_close(struct fid *fid)
{
	struct paths_hub *hub = hub_of(fid);
	struct paths_conn *conn, *next;
	struct paths_leg *leg, *after;
	unsigned i;

	paths_lock(hub->domain);
	HASH_ITER(hh, hub->conns, conn, next)
		paths_conn_free(conn);
	DL_FOREACH_SAFE(hub->strays, leg, after)
		paths_leg_close(leg, true);
	hub->is_listening = false;
	for (i = 0; i < hub->domain->path_count; i++)
		close_listener(&hub->lanes[i]);
	release_name(hub);
	resil_freeinfo(hub->info);
	hub->info = NULL;
	paths_unlock(hub->domain);
	return 0;
}

static struct fi_ops pep_fi_ops = {
	.size = sizeof(struct fi_ops),
	.close = pep_close,
	.bind = pep_bind,
};

static struct fi_ops_ep pep_ops = {
	.size = sizeof(struct fi_ops_ep),
	.getopt = pep_getopt,
};

static struct fi_ops_cm pep_cm_ops = {
	.size = sizeof(struct fi_ops_cm),
	.setname = pep_setname,
	.getname = pep_getname,
	.listen = pep_listen,
	.reject = pep_reject,
};

int paths_pep_open(struct fid_fabric *fabric, struct fi_info *info,
		   struct fid_pep **pep_fid, void *context)
{
	struct paths_domain *domain = paths_fabric_of(fabric)->domain;
	struct paths_hub *hub;
	int ret;

	paths_lock(domain);
	hub = paths_hub_find(domain, context);
	if (!hub) {
		paths_unlock(domain);
		return -FI_EINVAL;
	}
	hub->pep =
		(struct fid_pep){RESIL_FID(FI_CLASS_PEP, &pep_fi_ops, context),
				 &pep_ops, &pep_cm_ops};
	hub->info = resil_dupinfo(info);
	ret = hub->info ? open_first(hub, info->src_addr, info->src_addrlen) :
			  -FI_ENOMEM;
	if (!ret)
		open_others(hub);
	paths_unlock(hub->domain);

	if (ret)
		(void) pep_close(&hub->pep.fid);
	else
		*pep_fid = &hub->pep;
	return ret;
}
