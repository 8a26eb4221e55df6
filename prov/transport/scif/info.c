/* SPDX-License-Identifier: BSD-2-Clause */
/* fi_getinfo for the SCIF backend: what it offers, held against the hints. */
#include "scif.h"

#define SCOPES	(FI_LOCAL_COMM | FI_REMOTE_COMM)
#define TX_CAPS (FI_MSG | FI_RMA | FI_SEND | FI_READ | FI_WRITE)
#define RX_CAPS (FI_MSG | FI_RMA | FI_RECV | FI_REMOTE_READ | FI_REMOTE_WRITE)
#define CAPS	(TX_CAPS | RX_CAPS | SCOPES)
#define ROLES	((TX_CAPS | RX_CAPS) & ~(FI_MSG | FI_RMA))

/*
 * Frames are taken in order, but a read's reply is made later, so nothing is
 * ordered after a read.  rxm's atomics are sends.
 */
#define ORDER                                                            \
	(FI_ORDER_RAR | FI_ORDER_RAW | FI_ORDER_RAS | FI_ORDER_WAW |     \
	 FI_ORDER_WAS | FI_ORDER_SAW | FI_ORDER_SAS | FI_ORDER_RMA_RAR | \
	 FI_ORDER_RMA_RAW | FI_ORDER_RMA_WAW | FI_ORDER_ATOMIC_RAR |     \
	 FI_ORDER_ATOMIC_RAW | FI_ORDER_ATOMIC_WAR | FI_ORDER_ATOMIC_WAW)

/* Limited only by memory and descriptors. */
#define PLENTY 65536

static const struct fi_tx_attr tx_offer = {
	.msg_order = ORDER,
	.inject_size = SCIF_INJECT_SIZE,
	.size = SCIF_QUEUE_SIZE,
	.iov_limit = SCIF_IOV_LIMIT,
	.rma_iov_limit = 1,
};

static const struct fi_rx_attr rx_offer = {
	.msg_order = ORDER,
	.size = SCIF_QUEUE_SIZE,
	.iov_limit = SCIF_IOV_LIMIT,
};

static const struct fi_ep_attr ep_offer = {
	.type = FI_EP_MSG,
	.protocol_version = SCIF_VERSION,
	.max_msg_size = INT64_MAX,
	.max_order_raw_size = INT64_MAX,
	.max_order_waw_size = INT64_MAX,
	.tx_ctx_cnt = 1,
	.rx_ctx_cnt = 1,
};

static const struct fi_domain_attr domain_offer = {
	.threading = FI_THREAD_SAFE,
	.control_progress = FI_PROGRESS_MANUAL,
	.data_progress = FI_PROGRESS_MANUAL,
	.resource_mgmt = FI_RM_ENABLED,
	.mr_key_size = sizeof(uint64_t),
	.cq_data_size = sizeof(uint64_t),
	.cq_cnt = PLENTY,
	.ep_cnt = PLENTY,
	.tx_ctx_cnt = PLENTY,
	.rx_ctx_cnt = PLENTY,
	.max_ep_tx_ctx = 1,
	.max_ep_rx_ctx = 1,
	.mr_iov_limit = 1,
	.caps = SCOPES,
	.max_err_data = SCIF_CM_DATA_SIZE,
	.mr_cnt = PLENTY,
};

static bool tx_fits(const struct fi_tx_attr *tx)
{
	return !tx ||
	       (!(tx->caps & ~CAPS) && !(tx->op_flags & ~SCIF_TX_FLAGS) &&
		!(tx->msg_order & ~ORDER) && !tx->comp_order &&
		tx->inject_size <= tx_offer.inject_size &&
		tx->size <= SCIF_MOST_OPS &&
		tx->iov_limit <= tx_offer.iov_limit &&
		tx->rma_iov_limit <= tx_offer.rma_iov_limit);
}

static bool rx_fits(const struct fi_rx_attr *rx)
{
	return !rx ||
	       (!(rx->caps & ~CAPS) && !(rx->op_flags & ~FI_COMPLETION) &&
		!(rx->msg_order & ~ORDER) && !rx->comp_order &&
		rx->size <= SCIF_MOST_OPS &&
		rx->iov_limit <= rx_offer.iov_limit);
}

static bool ep_fits(const struct fi_ep_attr *ep)
{
	return !ep || ((ep->type == FI_EP_UNSPEC || ep->type == FI_EP_MSG) &&
		       !ep->protocol && ep->protocol_version <= SCIF_VERSION &&
		       ep->max_msg_size <= ep_offer.max_msg_size &&
		       !ep->max_order_war_size && ep->tx_ctx_cnt <= 1 &&
		       ep->rx_ctx_cnt <= 1 && !ep->auth_key_size);
}

static bool name_fits(const char *name)
{
	return !name || !strcasecmp(name, RESIL_SCIF_NAME);
}

static bool domain_fits(const struct fi_domain_attr *domain)
{
	return !domain ||
	       (name_fits(domain->name) &&
		domain->control_progress != FI_PROGRESS_AUTO &&
		domain->data_progress != FI_PROGRESS_AUTO &&
		domain->mr_key_size <= domain_offer.mr_key_size &&
		domain->cq_data_size <= domain_offer.cq_data_size &&
		domain->max_ep_tx_ctx <= 1 && domain->max_ep_rx_ctx <= 1 &&
		!domain->max_ep_stx_ctx && !domain->max_ep_srx_ctx &&
		!domain->cntr_cnt && domain->mr_iov_limit <= 1 &&
		!(domain->caps & ~SCOPES) && !domain->auth_key_size);
}

static bool hints_fit(const struct fi_info *hints)
{
	return !(hints->caps & ~CAPS) &&
	       (hints->addr_format == FI_FORMAT_UNSPEC ||
		hints->addr_format == FI_SOCKADDR ||
		hints->addr_format == FI_SOCKADDR_IN6) &&
	       tx_fits(hints->tx_attr) && rx_fits(hints->rx_attr) &&
	       ep_fits(hints->ep_attr) && domain_fits(hints->domain_attr) &&
	       (!hints->fabric_attr || name_fits(hints->fabric_attr->name));
}

static uint64_t caps_for(uint64_t wanted)
{
	if (!(wanted & (FI_MSG | FI_RMA)))
		wanted |= FI_MSG | FI_RMA;
	if (!(wanted & ROLES & ~(FI_SEND | FI_RECV)) && wanted & FI_RMA)
		wanted |= ROLES & ~(FI_SEND | FI_RECV);
	if (!(wanted & (FI_SEND | FI_RECV)) && wanted & FI_MSG)
		wanted |= FI_SEND | FI_RECV;
	return wanted | SCOPES;
}

/*
 * We need no mode bit, but registered buffers can do without a copy.  rxm then
 * reads from the application's regions, by addresses and keys that it assumes
 * to be like those of verbs.
 */
static int mr_mode_for(uint32_t version, const struct fi_domain_attr *wanted)
{
	const int like_verbs = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED |
			       FI_MR_PROV_KEY;
	int mode = wanted ? wanted->mr_mode : 0;

	if (mode == FI_MR_BASIC || mode == FI_MR_SCALABLE)
		return mode;
	if (FI_VERSION_LT(version, FI_VERSION(1, 5)))
		return FI_MR_SCALABLE;
	return (mode & like_verbs) == like_verbs ? like_verbs :
						   mode & FI_MR_ALLOCATED;
}

static void fill_offer(struct fi_info *info, uint32_t version,
		       const struct fi_info *hints)
{
	*info->tx_attr = tx_offer;
	*info->rx_attr = rx_offer;
	*info->ep_attr = ep_offer;
	*info->domain_attr = domain_offer;
	info->caps = caps_for(hints->caps);
	info->tx_attr->caps = info->caps & TX_CAPS;
	info->rx_attr->caps = info->caps & RX_CAPS;
	info->domain_attr->mr_mode = mr_mode_for(version, hints->domain_attr);
	info->fabric_attr->api_version = version;
	info->fabric_attr->prov_version = RESIL_PROV_VERSION;

	if (hints->tx_attr) {
		info->tx_attr->op_flags = hints->tx_attr->op_flags;
		info->tx_attr->size =
			RESIL_MAX(hints->tx_attr->size, SCIF_QUEUE_SIZE / 2);
	}
	if (hints->rx_attr) {
		info->rx_attr->op_flags = hints->rx_attr->op_flags;
		info->rx_attr->size =
			RESIL_MAX(hints->rx_attr->size, SCIF_QUEUE_SIZE / 2);
	}
	if (hints->domain_attr && hints->domain_attr->threading)
		info->domain_attr->threading = hints->domain_attr->threading;
}

struct names {
	struct resil_scif_name source;
	struct resil_scif_name dest;
	bool has_dest;
};

static bool parse_name(const char *node, const char *service,
		       const struct scif_device *device,
		       struct resil_scif_name *name)
{
	unsigned port = 0;

	if (!resil_scif_parse_node(node ? node : "localhost", device->own_node,
				   name) ||
	    (service &&
	     !resil_span_number(resil_span_of(service), UINT16_MAX, &port)))
		return false;
	name->port = (uint16_t) port;
	return true;
}

/* An address from words has no stamp, and then neither has the source. */
static bool find_names(const char *node, const char *service, uint64_t flags,
		       const struct fi_info *hints,
		       const struct scif_device *device, struct names *names)
{
	bool words_are_source = (node || service) && flags & FI_SOURCE;
	bool words_are_dest = (node || service) && !words_are_source;

	names->has_dest = words_are_dest || hints->dest_addr;
	if (words_are_dest ?
		    !parse_name(node, service, device, &names->dest) :
		    names->has_dest && !resil_scif_name_of(hints->dest_addr,
							   hints->dest_addrlen,
							   &names->dest))
		return false;

	if (words_are_source)
		return parse_name(node, service, device, &names->source) &&
		       names->source.node == device->own_node;
	if (scif_info_source(hints, device, &names->source))
		return false;
	if (!hints->src_addr && names->has_dest && !names->dest.stamp)
		names->source.stamp = 0;
	return true;
}

int scif_info_source(const struct fi_info *info,
		     const struct scif_device *device,
		     struct resil_scif_name *name)
{
	if (!info->src_addr) {
		*name = (struct resil_scif_name){device->own_node, 0,
						 resil_scif_own_stamp()};
		return 0;
	}
	return resil_scif_name_of(info->src_addr, info->src_addrlen, name) &&
			       name->node == device->own_node ?
		       0 :
		       -FI_EADDRNOTAVAIL;
}

int scif_copy_name(struct resil_scif_name name, void *addr, size_t *len)
{
	struct sockaddr_in6 address = resil_scif_address(name);

	return resil_copy_out(&address, sizeof(address), addr, len);
}

static int set_name(void **addr, size_t *len, struct resil_scif_name name)
{
	free(*addr);
	*addr = malloc(sizeof(struct sockaddr_in6));
	*len = *addr ? sizeof(struct sockaddr_in6) : 0;
	return *addr ? scif_copy_name(name, *addr, len) : -FI_ENOMEM;
}

int scif_info_set_names(struct fi_info *info,
			const struct resil_scif_name *source,
			const struct resil_scif_name *dest)
{
	int ret = set_name(&info->src_addr, &info->src_addrlen, *source);

	info->addr_format = FI_SOCKADDR_IN6;
	return ret || !dest ?
		       ret :
		       set_name(&info->dest_addr, &info->dest_addrlen, *dest);
}

int scif_getinfo(uint32_t version, const char *node, const char *service,
		 uint64_t flags, const struct fi_info *hints,
		 struct fi_info **result)
{
	static const struct fi_info no_hints;
	struct scif_device device;
	struct fi_info *info;
	struct names names;

	if (!hints)
		hints = &no_hints;
	if (!hints_fit(hints) || scif_device_find(&device) ||
	    !find_names(node, service, flags, hints, &device, &names))
		return -FI_ENODATA;

	info = resil_dupinfo(NULL);
	if (!info)
		return -FI_ENOMEM;
	fill_offer(info, version, hints);
	info->fabric_attr->name = strdup(RESIL_SCIF_NAME);
	info->domain_attr->name = strdup(RESIL_SCIF_NAME);
	if (!info->fabric_attr->name || !info->domain_attr->name ||
	    resil_info_rename(info, RESIL_SCIF_NAME) ||
	    scif_info_set_names(info, &names.source,
				names.has_dest ? &names.dest : NULL)) {
		resil_freeinfo(info);
		return -FI_ENOMEM;
	}
	*result = info;
	return 0;
}
