/* SPDX-License-Identifier: BSD-2-Clause */
/* What to ask of the backend, and the limits that follow from it and from rxm's
 * settings. */
#include "domain.h"
#include "resil_use.h"

#define LOWER_API FI_VERSION(1, 15)

/* A socket holds what has no receive yet, so a connection starts with few. */
#define STREAM_RECEIVES	     2
#define MOST_STREAM_RECEIVES 32
/* Where neither a launcher nor FI_UNIVERSE_SIZE says. */
#define USUAL_PEERS 64

/* With no direction given, all are allowed. */
static bool is_rma_target(uint64_t caps)
{
	return caps & (FI_RMA | FI_ATOMIC) &&
	       (caps & (FI_REMOTE_READ | FI_REMOTE_WRITE) ||
		!(caps & (FI_READ | FI_WRITE)));
}

static int lower_mr_mode(const struct fi_info *info, uint32_t version)
{
	int mode = info->domain_attr->mr_mode;

	if (mode == FI_MR_BASIC || mode == FI_MR_SCALABLE)
		return mode;
	if (FI_VERSION_LT(version, FI_VERSION(1, 5)))
		return FI_MR_BASIC;
	/* The backend must name the program's regions as the program does. */
	if (!is_rma_target(info->caps))
		mode |= RESIL_BY_ADDRESS;
	return mode | FI_MR_LOCAL | (info->caps & FI_HMEM ? FI_MR_HMEM : 0);
}

static int copy_name(char **to, const char *from)
{
	*to = from ? strdup(from) : NULL;
	return from && !*to ? -FI_ENOMEM : 0;
}

static int locate(struct fi_info *hints, const struct fi_info *info)
{
	struct resil_addr addr;
	int ret = copy_name(&hints->domain_attr->name, info->domain_attr->name);

	hints->addr_format = info->addr_format;
	if (!ret && info->fabric_attr)
		ret = copy_name(&hints->fabric_attr->name,
				info->fabric_attr->name);
	if (ret || (!info->src_addr && !info->dest_addr))
		return ret;
	if (!info->src_addr) {
		ret = resil_addr_set(&addr, info->addr_format, info->dest_addr,
				     info->dest_addrlen);
		return ret ? ret : resil_info_set_dest(hints, &addr);
	}
	ret = resil_addr_set(&addr, info->addr_format, info->src_addr,
			     info->src_addrlen);
	/* Each endpoint brings its own. */
	resil_addr_set_port(&addr, 0);
	return ret ? ret : resil_info_set_source(hints, &addr);
}

static int ask_backend(const struct rdm_domain *domain, struct rdm_port *port,
		       const struct fi_info *info, size_t sends)
{
	uint32_t version = info->caps & FI_HMEM ?
				   domain->api_version :
				   RESIL_MAX(domain->api_version, LOWER_API);
	struct fi_info *hints = resil_dupinfo(NULL);
	int ret;

	if (!hints)
		return -FI_ENOMEM;
	hints->caps = FI_MSG | FI_RMA | (info->caps & FI_HMEM);
	hints->mode = FI_RX_CQ_DATA | FI_LOCAL_MR;
	hints->ep_attr->type = FI_EP_MSG;
	hints->tx_attr->size = sends;
	hints->rx_attr->size = port->most_receives;
	hints->domain_attr->mr_mode = lower_mr_mode(info, domain->api_version);
	hints->domain_attr->threading = FI_THREAD_DOMAIN;
	hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
	if (fi_version() >= RESIL_CONTROL_UNIFIED_SINCE)
		hints->domain_attr->control_progress = RESIL_CONTROL_UNIFIED;
	ret = locate(hints, info);
	if (!ret)
		ret = resil_backend_getinfo(port->backend, version, NULL, NULL,
					    0, hints, &port->lower_info);
	resil_freeinfo(hints);
	if (ret) {
		port->lower_info = NULL;
		return ret;
	}
	resil_freeinfo(port->lower_info->next);
	port->lower_info->next = NULL;
	port->lower_info->fabric_attr->api_version = version;
	if (domain->shape.needs_failover)
		port->lower_info->domain_attr->mr_mode |=
			info->domain_attr->mr_mode & RESIL_BY_ADDRESS;
	port->lower_info->tx_attr->size = sends;
	port->lower_info->rx_attr->size = port->most_receives;
	return 0;
}

/* A plain peer insists on its own eager limit, so these follow rxm's rules. */
static void set_limits(struct rdm_shape *shape, bool is_tcp)
{
	uint64_t size = resil_rxm_number("BUFFER_SIZE", RESIL_BUFFER_SIZE);

	shape->has_old_dialect = is_tcp &&
				 fi_version() < RESIL_RXM_ONE_DIALECT &&
				 resil_rxm_flag("ENABLE_DYN_RBUF", true);
	shape->buffer_size = RESIL_MIN(
		RESIL_MAX(size, sizeof(struct resil_rndv)), INT32_MAX);
	shape->segment_size = RESIL_MIN(shape->buffer_size, UINT16_MAX);
	shape->eager_limit = shape->buffer_size;
	if (shape->has_old_dialect &&
	    resil_rxm_flag("ENABLE_DIRECT_SEND", true)) {
		size = resil_rxm_number("EAGER_LIMIT", 0);
		shape->eager_limit = RESIL_MIN(
			RESIL_MAX(size, shape->buffer_size), INT32_MAX);
	}
	shape->segment_limit =
		shape->eager_limit > UINT16_MAX ?
			0 :
			resil_rxm_number("SAR_LIMIT", 8 * shape->eager_limit);
	shape->may_segment = !shape->has_old_dialect;
	shape->rndv_by_write = resil_rxm_flag("USE_RNDV_WRITE", false);
}

static uint32_t unshared_receives(const struct rdm_domain *domain)
{
	const struct rdm_shape *shape = &domain->shape;
	uint64_t connections = resil_expected_connections();
	uint64_t count = resil_rxm_number("MSG_RX_SIZE", 0), fitting;

	if (!count)
		count = resil_unshared_receives(shape->buffer_size,
						connections);
	if (domain->plan.has_budget) {
		fitting = resil_budget_room() / 2 / connections /
			  resil_buffer_stride(shape->buffer_size);
		count = RESIL_MIN(count, fitting / 2 * 2);
	}
	return (uint32_t) RESIL_MIN(RESIL_MAX(count, 4), UINT16_MAX);
}

/* Returns the size of a connection's send queue. */
static size_t set_queues(const struct rdm_domain *domain, struct rdm_port *port)
{
	uint64_t sends = resil_rxm_number("MSG_TX_SIZE", 0);

	port->receives = STREAM_RECEIVES;
	port->most_receives = MOST_STREAM_RECEIVES;
	if (port->is_hca)
		port->receives = port->most_receives =
			unshared_receives(domain);
	if (domain->plan.is_short)
		return RESIL_FIT_SENDS;
	return port->is_hca && sends ? sends : RESIL_SENDS;
}

static uint32_t expected_peers(const struct rdm_domain *domain)
{
	uint64_t peers = resil_expected_connections();

	if (peers == 1 && !getenv("FI_UNIVERSE_SIZE") &&
	    !domain->plan.is_short &&
	    resil_settings()->memlock != RESIL_MEMLOCK_STRICT)
		return USUAL_PEERS;
	return (uint32_t) peers;
}

void rdm_shape_domain(struct rdm_domain *domain, const char *backend,
		      const struct fi_info *info)
{
	struct rdm_shape *shape = &domain->shape;

	shape->fails_over = resil_fails_over(backend);
	shape->needs_failover = resil_needs_failover(backend);
	shape->is_rma_target = is_rma_target(info->caps);
	shape->has_messages = info->caps & (FI_MSG | FI_TAGGED);
	shape->ignores_resets = info->caps & FI_ATOMIC && resil_is_open_mpi();
	shape->reads_desc = info->caps & FI_HMEM ||
			    info->domain_attr->mr_mode & FI_MR_LOCAL ||
			    info->mode & FI_LOCAL_MR;
	shape->has_auto_progress =
		info->domain_attr->data_progress == FI_PROGRESS_AUTO ||
		resil_rxm_flag("DATA_AUTO_PROGRESS", false);
	shape->event_interval =
		RESIL_MIN(resil_rxm_number("CM_PROGRESS_INTERVAL", 10000),
			  INT32_MAX) *
		RESIL_USEC;
	shape->expected_peers = expected_peers(domain);
	set_limits(shape, resil_transport_of(backend)->uses_interfaces);
}

int rdm_shape_port(const struct rdm_domain *domain, struct rdm_port *port,
		   const struct fi_info *info)
{
	const struct fi_info *lower;
	int ret, mode;

	port->is_hca = resil_transport_of(port->backend)->uses_hcas;
	ret = ask_backend(domain, port, info, set_queues(domain, port));
	if (ret)
		return ret;
	lower = port->lower_info;
	mode = lower->domain_attr->mr_mode;
	port->is_iwarp =
		port->is_hca && lower->ep_attr->protocol == FI_PROTO_IWARP;
	port->is_soft =
		port->is_hca && resil_is_soft_hca(lower->domain_attr->name);
	port->needs_desc = mode & FI_MR_LOCAL || lower->mode & FI_LOCAL_MR;
	port->uses_addresses = mode & (FI_MR_VIRT_ADDR | FI_MR_BASIC);
	/* iWARP ends a connection whose packet finds no receive, so it needs
	 * credits. */
	port->may_share_receives =
		port->is_hca && lower->domain_attr->max_ep_srx_ctx &&
		!port->is_iwarp && resil_rxm_flag("USE_SRX", true);
	port->most_shared =
		(uint32_t) (RESIL_SHARED_RECEIVES +
			    resil_extra_buffers(domain->shape.expected_peers));
	/* verbs holds each endpoint to the sizes that its domain was opened
	 * with. */
	if (port->may_share_receives)
		lower->rx_attr->size =
			RESIL_MAX(port->most_shared, port->most_receives);
	return 0;
}
