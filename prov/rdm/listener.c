/* SPDX-License-Identifier: BSD-2-Clause */
/* The backend's queues and passive endpoint on each rail of an RDM endpoint. */
#include <errno.h>
#include <unistd.h>

#include "conn.h"

#define LARGEST_CQ ((size_t) 1 << 22)
/* The others' queues grow as they must. */
#define ELASTIC_CQ 256
#define NAME_TRIES 16

static size_t cq_size(const struct rdm_rail *rail)
{
	const struct rdm_port *port = rail->port;
	size_t each = rail->lower_info->tx_attr->size +
		      (port->may_share_receives ? 0 : port->receives);

	if (!port->is_hca)
		return ELASTIC_CQ;
	return RESIL_MIN(
		each * rail->ep->domain->shape.expected_peers +
			(port->may_share_receives ? port->most_shared : 0),
		LARGEST_CQ);
}

/* The descriptors count only once the rail is open. */
static int open_queues(struct rdm_rail *rail)
{
	const struct rdm_port *port = rail->port;
	struct rdm_ep *ep = rail->ep;
	enum fi_wait_obj wait_obj = ep->has_fds ? FI_WAIT_FD : FI_WAIT_NONE;
	bool has_tags = resil_transport_of(port->backend)->uses_interfaces;
	struct fi_cq_attr cq_attr = {.size = cq_size(rail),
				     .format = has_tags ? FI_CQ_FORMAT_TAGGED :
							  FI_CQ_FORMAT_DATA,
				     .wait_obj = wait_obj};
	int *fds = ep->fds + ep->fd_count;
	struct fid_eq *eq;
	struct fid_cq *cq;
	int ret =
		fi_eq_open(port->lower_fabric,
			   &(struct fi_eq_attr){.wait_obj = wait_obj}, &eq, ep);

	if (ret)
		return ret;
	rail->eq = eq;
	resil_msg_watch_answers(eq, rdm_conn_oldest_awaited);
	ret = fi_cq_open(port->lower, &cq_attr, &cq, ep);
	if (ret)
		return ret;
	rail->cq = cq;
	rail->entry_size = resil_cq_entry_size(cq_attr.format);
	if (!ep->has_fds)
		return 0;
	ret = fi_control(&cq->fid, FI_GETWAIT, &fds[RESIL_EQ_FDS]);
	return ret ? ret : resil_msg_eq_fds(eq, fds);
}

static int read_name(struct rdm_rail *rail)
{
	char raw[sizeof(rail->name.bytes)];
	size_t len = sizeof(raw);
	int ret = fi_getname(&rail->pep->fid, raw, &len);

	return ret ? ret : resil_addr_set(&rail->name, FI_SOCKADDR, raw, len);
}

static int listen_for_peers(struct rdm_rail *rail)
{
	size_t len = sizeof(rail->cm_data_size);
	struct fid_pep *pep;
	int ret = fi_passive_ep(rail->port->lower_fabric, rail->lower_info,
				&pep, rail->ep);

	if (ret)
		return ret;
	rail->pep = pep;
	ret = fi_pep_bind(pep, &rail->eq->fid, 0);
	if (!ret)
		ret = fi_listen(pep);
	if (!ret)
		ret = fi_getopt(&pep->fid, FI_OPT_ENDPOINT, FI_OPT_CM_DATA_SIZE,
				&rail->cm_data_size, &len);
	return ret ? ret : read_name(rail);
}

/* Peers know us by the source of our requests, so they leave from the address
 * that we listen on. */
static int aim_requests(struct rdm_rail *rail)
{
	struct resil_addr source = rail->name;

	rdm_addr_set_port(&source, 0);
	return resil_info_set_source(rail->lower_info, &source);
}

static void close_rail(struct rdm_rail *rail)
{
	if (rail->pep)
		(void) fi_close(&rail->pep->fid);
	rdm_buffers_close(rail);
	if (rail->cq)
		(void) fi_close(&rail->cq->fid);
	if (rail->eq)
		(void) fi_close(&rail->eq->fid);
	rail->pep = NULL;
	rail->cq = NULL;
	rail->eq = NULL;
}

static int open_rail(struct rdm_rail *rail)
{
	int ret = open_queues(rail);

	if (!ret)
		ret = rdm_buffers_open(rail);
	if (!ret)
		ret = listen_for_peers(rail);
	if (!ret)
		ret = aim_requests(rail);
	if (ret)
		close_rail(rail);
	else if (rail->ep->has_fds)
		rail->ep->fd_count += RDM_RAIL_FDS;
	return ret;
}

static size_t payload_bound(size_t packet_size)
{
	return packet_size < sizeof(struct resil_header) ?
		       0 :
		       RESIL_MIN(packet_size, sizeof(struct resil_packet)) -
			       sizeof(struct resil_header) + 1;
}

static int prepare_rail(struct rdm_ep *ep, unsigned int number)
{
	size_t most = ep->domain->shape.buffer_size + 1;
	struct rdm_port *port = &ep->domain->ports[number];
	struct rdm_rail *rail = &ep->rails[number];

	rail->ep = ep;
	rail->port = port;
	resil_list_init(&rail->shared.works);
	resil_list_init(&rail->shared.resting);
	rail->inject_bound = RESIL_MIN(
		payload_bound(port->lower_info->tx_attr->inject_size), most);
	if (!port->needs_desc)
		rail->short_bound = RESIL_MIN(payload_bound(SIZE_MAX), most);
	else if (port->is_hca)
		rail->short_bound = rail->inject_bound;

	rail->lower_info = resil_dupinfo(port->lower_info);
	if (!rail->lower_info)
		return -FI_ENOMEM;
	free(rail->lower_info->dest_addr);
	rail->lower_info->dest_addr = NULL;
	rail->lower_info->dest_addrlen = 0;
	return 0;
}

int rdm_listener_prepare(struct rdm_ep *ep, const struct fi_info *info)
{
	struct resil_addr source;
	int ret = prepare_rail(ep, 0);

	ep->polled = ep->rails;
	ep->failover.name_holder = -1;
	if (ret || !info->src_addr)
		return ret;
	ret = resil_addr_set(&source, FI_SOCKADDR, info->src_addr, 0);
	return ret ? ret :
		     resil_info_set_source(ep->rails->lower_info, &source);
}

static void release_name(struct rdm_ep *ep)
{
	if (ep->failover.name_holder >= 0)
		close(ep->failover.name_holder);
	ep->failover.name_holder = -1;
}

/*
 * rdma_cm and tcp number their ports apart.  So a rank without an HCA could get
 * the same first address as this one, and the two would be taken for one.
 */
static int hold_name(struct rdm_ep *ep)
{
	const struct resil_addr *name = &ep->rails->name;
	int sock = socket(name->sa.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

	ep->failover.name_holder = sock;
	return sock < 0 || bind(sock, &name->sa, name->len) ? -errno : 0;
}

static int open_first(struct rdm_ep *ep, bool has_fds)
{
	const struct fi_info *info = ep->rails->lower_info;
	struct resil_addr source = {0};
	int tries = NAME_TRIES, ret;
	bool holds;

	(void) resil_addr_set(&source, FI_SOCKADDR, info->src_addr, 0);
	holds = ep->domain->shape.needs_failover && ep->rails->port->is_hca &&
		!resil_addr_port(&source);
	do {
		ep->has_fds = has_fds;
		ret = open_rail(ep->rails);
		if (!ret && holds)
			ret = hold_name(ep);
		if (ret)
			rdm_listener_close(ep);
	} while (holds && ret == -EADDRINUSE && --tries);
	return ret;
}

static void name_rail(const struct rdm_rail *rail)
{
	struct resil_path_end *end =
		&rail->ep->failover.name.ends[rdm_rail_number(rail)];

	*end = rail->port->end;
	(void) resil_ip_of(&rail->name.sa, &end->ip);
	end->ip.prefix = rail->port->end.ip.prefix;
	end->port = resil_addr_port(&rail->name);
}

static int open_standby(struct rdm_ep *ep, unsigned int number)
{
	struct rdm_rail *rail = &ep->rails[number];
	int ret = rail->lower_info ? 0 : prepare_rail(ep, number);

	if (!ret)
		ret = open_rail(rail);
	return ret || !ep->is_enabled ? ret : rdm_ep_watch(ep);
}

void rdm_listener_join(struct rdm_ep *ep)
{
	unsigned int *count = &ep->failover.rail_count;
	int ret;

	for (; *count < ep->domain->port_count; ++*count) {
		ret = *count ? open_standby(ep, *count) : 0;
		if (!ret)
			name_rail(&ep->rails[*count]);
		else
			resil_report(RESIL_FAILOVER_LIMITED,
				     "failover does without %s, where it "
				     "cannot listen: %s",
				     ep->domain->ports[*count].label,
				     fi_strerror(-ret));
	}
}

int rdm_listener_open(struct rdm_ep *ep, bool has_fds)
{
	int ret = ep->rails->pep ? 0 : open_first(ep, has_fds);

	if (!ret && ep->domain->shape.fails_over)
		rdm_listener_join(ep);
	return ret;
}

void rdm_listener_close(struct rdm_ep *ep)
{
	struct rdm_rail *rail;

	assert(!ep->conn_count);
	RDM_EACH_RAIL(ep, rail)
		close_rail(rail);
	release_name(ep);
	ep->failover.name = (struct resil_path_name){0};
	ep->failover.rail_count = 0;
	ep->has_fds = false;
	ep->fd_count = 0;
}

/* A read of tcp's queue is a system call, so idle rails are left out. */
void rdm_rail_count_user(struct rdm_rail *changed, int change)
{
	struct rdm_ep *ep = changed->ep;
	struct rdm_rail **link = &ep->polled, *rail;

	changed->users += (size_t) change;
	RDM_EACH_RAIL(ep, rail) {
		rail->next_polled = NULL;
		if (rail->users) {
			*link = rail;
			link = &rail->next_polled;
		}
	}
	if (link == &ep->polled)
		ep->polled = ep->rails;
}
