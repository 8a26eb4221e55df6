/* SPDX-License-Identifier: BSD-2-Clause */
/* The hub's life and its event queue.  An event is a bit in its conn, so none
 * is lost. */
#include "paths.h"

static struct paths_hub *hub_of(const void *fid)
{
	return resil_container(fid, struct paths_hub, eq);
}

/* RDM gives its queues and its listener the same context. */
struct paths_hub *paths_hub_find(struct paths_domain *domain, void *context)
{
	struct paths_hub *hub;

	DL_SEARCH_SCALAR(domain->hubs, hub, eq.fid.context, context);
	return hub;
}

void paths_hub_release(struct paths_hub *hub)
{
	struct paths_domain *domain = hub->domain;

	if (!hub->has_eq && !hub->has_cq) {
		DL_DELETE(domain->hubs, hub);
		free(hub);
	}
	paths_unlock(domain);
}

void paths_tell_owner(struct paths_conn *conn, enum paths_news news)
{
	conn->news |= news;
	PATHS_ENLIST(conn->hub->with_news, conn, news);
	paths_bell_ring(&conn->hub->eq_bell);
}

static void take_news(struct paths_conn *conn, enum paths_news news)
{
	conn->news &= ~(unsigned) news;
	if (!conn->news)
		PATHS_DELIST(conn->hub->with_news, conn, news);
}

static bool has_error(const struct paths_conn *conn)
{
	return conn && conn->news == PATHS_NEWS_OVER && conn->err;
}

/* Whichever path it came by, RDM sees the peer's first address. */
static struct fi_info *request_info(struct paths_conn *conn)
{
	struct fi_info *info = resil_dupinfo(conn->hub->info);
	struct resil_addr peer;

	resil_path_end_addr(conn->peer.ends, &peer);
	if (!info || resil_info_set_dest(info, &peer)) {
		resil_freeinfo(info);
		return NULL;
	}
	info->handle = &conn->request;
	return info;
}

static ssize_t read_news(struct paths_conn *conn, uint32_t *type,
			 struct fi_eq_cm_entry *entry)
{
	enum paths_news news = (enum paths_news)(conn->news & -conn->news);
	size_t len = news == PATHS_NEWS_OVER ? 0 : conn->peers_data.len;

	*type = news == PATHS_NEWS_OVER ? FI_SHUTDOWN : FI_CONNECTED;
	*entry = (struct fi_eq_cm_entry){&conn->ep.fid};
	if (news == PATHS_NEWS_REQUEST) {
		*type = FI_CONNREQ;
		entry->fid = &conn->hub->pep.fid;
		entry->info = request_info(conn);
		if (!entry->info)
			return -FI_ENOMEM;
	}
	memcpy(entry->data, conn->peers_data.bytes, len);
	take_news(conn, news);
	return (ssize_t) (sizeof(*entry) + len);
}

/* The msg layer always brings room for the longest event. */
static ssize_t eq_read(struct fid_eq *eq, uint32_t *type, void *buf, size_t len,
		       uint64_t flags)
{
	struct paths_hub *hub = hub_of(eq);
	ssize_t ret = -FI_EAGAIN;

	paths_lock(hub->domain);
	if (!hub->with_news)
		paths_serve(hub);
	if (has_error(hub->with_news))
		ret = -FI_EAVAIL;
	else if (hub->with_news)
		ret = read_news(hub->with_news, type, buf);
	paths_unlock(hub->domain);
	return ret;
}

/* Its data is a reject's, or the words for a loss. */
static ssize_t eq_readerr(struct fid_eq *eq, struct fi_eq_err_entry *entry,
			  uint64_t flags)
{
	struct paths_hub *hub = hub_of(eq);
	struct paths_conn *conn;
	ssize_t ret = -FI_EAGAIN;

	paths_lock(hub->domain);
	conn = hub->with_news;
	if (has_error(conn)) {
		entry->fid = &conn->ep.fid;
		entry->context = conn->ep.fid.context;
		entry->err = conn->err;
		entry->err_data_size = conn->why_over ?
					       strlen(conn->why_over) + 1 :
					       conn->peers_data.len;
		memcpy(entry->err_data,
		       conn->why_over ? (const void *) conn->why_over :
					conn->peers_data.bytes,
		       entry->err_data_size);
		take_news(conn, PATHS_NEWS_OVER);
		ret = sizeof(*entry);
	}
	paths_unlock(hub->domain);
	return ret;
}

int paths_eq_trywait(struct paths_hub *hub)
{
	struct paths_lane *lane;
	struct fid *lower;
	int ret = 0;

	for (lane = hub->lanes; !ret && lane < hub->lanes + RESIL_MAX_PATHS;
	     lane++) {
		if (!lane->eq)
			continue;
		lower = &lane->eq->fid;
		ret = fi_trywait(lane->path->fabric, &lower, 1);
	}
	if (ret || hub->with_news)
		return ret ? ret : -FI_EAGAIN;
	paths_bell_await(&hub->eq_bell);
	return 0;
}

static const char *eq_strerror(struct fid_eq *eq, int prov_errno,
			       const void *err_data, char *buf, size_t len)
{
	return "";
}

static int eq_control(struct fid *fid, int command, void *arg)
{
	return paths_bell_control(&hub_of(fid)->eq_bell, command, arg);
}

static int eq_close(struct fid *fid)
{
	struct paths_hub *hub = hub_of(fid);
	unsigned i;

	paths_lock(hub->domain);
	for (i = 0; i < RESIL_MAX_PATHS; i++) {
		if (hub->lanes[i].eq)
			(void) fi_close(&hub->lanes[i].eq->fid);
		hub->lanes[i].eq = NULL;
	}
	paths_bell_close(&hub->eq_bell);
	hub->has_eq = false;
	paths_hub_release(hub);
	return 0;
}

static struct fi_ops eq_fi_ops = {
	.size = sizeof(struct fi_ops),
	.close = eq_close,
	.control = eq_control,
};

static struct fi_ops_eq eq_ops = {
	.size = sizeof(struct fi_ops_eq),
	.read = eq_read,
	.readerr = eq_readerr,
	.strerror = eq_strerror,
};

static int open_lane(struct paths_hub *hub, unsigned number)
{
	struct fi_eq_attr attr = {.wait_obj = FI_WAIT_FD};
	struct paths_lane *lane = &hub->lanes[number];
	struct fid_eq *eq;
	int ret;

	*lane = (struct paths_lane){hub, &hub->domain->paths[number], number};
	ret = fi_eq_open(lane->path->fabric, &attr, &eq, NULL);
	if (ret)
		return ret;
	lane->eq = eq;
	return paths_bell_add(&hub->eq_bell, &eq->fid);
}

int paths_eq_open(struct fid_fabric *fabric, struct fi_eq_attr *attr,
		  struct fid_eq **eq_fid, void *context)
{
	struct paths_domain *domain;
	struct paths_hub *hub;
	unsigned i;
	int ret;

	if (!paths_fabric_of(fabric)->domain)
		return -FI_EINVAL;
	hub = calloc(1, sizeof(*hub));
	if (!hub)
		return -FI_ENOMEM;
	domain = hub->domain = paths_fabric_of(fabric)->domain;
	hub->eq = (struct fid_eq){RESIL_FID(FI_CLASS_EQ, &eq_fi_ops, context),
				  &eq_ops};
	hub->has_eq = true;
	hub->instance = resil_random();
	hub->name_holder = -1;
	hub->eq_bell = hub->cq_bell = (struct paths_bell){-1, -1};

	paths_lock(domain);
	DL_APPEND(domain->hubs, hub);
	ret = paths_bell_open(&hub->eq_bell);
	for (i = 0; !ret && i < domain->path_count; i++)
		ret = open_lane(hub, i);
	paths_unlock(domain);
	if (ret) {
		(void) eq_close(&hub->eq.fid);
		return ret;
	}
	*eq_fid = &hub->eq;
	return 0;
}
