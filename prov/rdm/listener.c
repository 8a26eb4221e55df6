/* SPDX-License-Identifier: BSD-2-Clause */
/* The backend's queues and passive endpoint beneath one RDM endpoint. */
#include "conn.h"

#define LARGEST_CQ ((size_t) 1 << 22)
/* The others' queues grow as they must. */
#define ELASTIC_CQ 256

static size_t cq_size(const struct rdm_ep *ep)
{
	const struct rdm_shape *shape = &ep->domain->shape;
	size_t each = ep->lower_info->tx_attr->size +
		      (shape->may_share_receives ? 0 : shape->receives);

	if (!shape->is_hca)
		return ELASTIC_CQ;
	return RESIL_MIN(
		each * shape->expected_peers +
			(shape->may_share_receives ? shape->most_shared : 0),
		LARGEST_CQ);
}

/* Failover finds its own by their context, so all three share one. */
static int open_queues(struct rdm_ep *ep, bool has_fds)
{
	struct rdm_domain *domain = ep->domain;
	enum fi_wait_obj wait_obj = has_fds ? FI_WAIT_FD : FI_WAIT_NONE;
	bool has_tags = resil_transport_of(domain->backend)->uses_interfaces &&
			!domain->shape.fails_over;
	struct fi_cq_attr cq_attr = {.size = cq_size(ep),
				     .format = has_tags ? FI_CQ_FORMAT_TAGGED :
							  FI_CQ_FORMAT_DATA,
				     .wait_obj = wait_obj};
	struct fid_eq *eq;
	struct fid_cq *cq;
	int ret =
		fi_eq_open(domain->lower_fabric,
			   &(struct fi_eq_attr){.wait_obj = wait_obj}, &eq, ep);

	if (ret)
		return ret;
	ep->eq = eq;
	resil_msg_watch_answers(eq, rdm_conn_oldest_awaited);
	ret = fi_cq_open(domain->lower, &cq_attr, &cq, ep);
	if (ret)
		return ret;
	ep->cq = cq;
	ep->entry_size = resil_cq_entry_size(cq_attr.format);
	if (has_fds)
		ret = fi_control(&cq->fid, FI_GETWAIT, &ep->fds[RESIL_EQ_FDS]);
	if (has_fds && !ret)
		ret = resil_msg_eq_fds(eq, ep->fds);
	ep->has_fds = has_fds && !ret;
	return ret;
}

static int read_name(struct rdm_ep *ep)
{
	char raw[sizeof(ep->name.bytes)];
	size_t len = sizeof(raw);
	int ret = fi_getname(&ep->pep->fid, raw, &len);

	return ret ? ret : resil_addr_set(&ep->name, FI_SOCKADDR, raw, len);
}

static int listen_for_peers(struct rdm_ep *ep)
{
	size_t len = sizeof(ep->cm_data_size);
	struct fid_pep *pep;
	int ret = fi_passive_ep(ep->domain->lower_fabric, ep->lower_info, &pep,
				ep);

	if (ret)
		return ret;
	ep->pep = pep;
	ret = fi_pep_bind(pep, &ep->eq->fid, 0);
	if (!ret)
		ret = fi_listen(pep);
	if (!ret)
		ret = fi_getopt(&pep->fid, FI_OPT_ENDPOINT, FI_OPT_CM_DATA_SIZE,
				&ep->cm_data_size, &len);
	return ret ? ret : read_name(ep);
}

/* Peers know us by the source of our requests, so they leave from the address
 * that we listen on. */
static int aim_requests(struct rdm_ep *ep)
{
	struct resil_addr source = ep->name;

	rdm_addr_set_port(&source, 0);
	return resil_info_set_source(ep->lower_info, &source);
}

int rdm_listener_open(struct rdm_ep *ep, bool has_fds)
{
	int ret;

	if (ep->pep)
		return 0;
	ret = open_queues(ep, has_fds);
	if (!ret)
		ret = rdm_buffers_open(ep);
	if (!ret)
		ret = listen_for_peers(ep);
	if (!ret)
		ret = aim_requests(ep);
	if (ret)
		rdm_listener_close(ep);
	return ret;
}

void rdm_listener_close(struct rdm_ep *ep)
{
	assert(!ep->conn_count);
	if (ep->pep)
		(void) fi_close(&ep->pep->fid);
	rdm_buffers_close(ep);
	if (ep->cq)
		(void) fi_close(&ep->cq->fid);
	if (ep->eq)
		(void) fi_close(&ep->eq->fid);
	ep->pep = NULL;
	ep->cq = NULL;
	ep->eq = NULL;
	ep->has_fds = false;
}
