/* SPDX-License-Identifier: BSD-2-Clause */
/* What RDM is told of the paths, and how the msg layer is to treat them. */
#include <errno.h>

#include "paths.h"

/* Longer than some adapters take; see rma.c. */
#define LONGEST_MESSAGE (UINT64_C(1) << 30)
#define BY_ADDRESS	(FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY)

bool resil_fails_over(const char *backend)
{
	const struct resil_transport *transport = resil_transport_of(backend);

	return resil_settings()->failover &&
	       (transport->uses_hcas || transport->uses_interfaces);
}

/* A rank without an HCA must name memory as those with one do. */
static bool set_mr_mode(uint32_t version, const struct fi_info *hints,
			struct fi_info *info)
{
	int mode = hints->domain_attr->mr_mode;

	if (FI_VERSION_LT(version, FI_VERSION(1, 5)) || mode == FI_MR_BASIC) {
		info->domain_attr->mr_mode = FI_MR_BASIC;
		info->mode |= FI_LOCAL_MR;
		return mode != FI_MR_SCALABLE;
	}
	info->domain_attr->mr_mode = BY_ADDRESS | FI_MR_LOCAL;
	return (mode & BY_ADDRESS) == BY_ADDRESS;
}

static bool make_uniform(uint32_t version, const struct fi_info *hints,
			 struct fi_info *info)
{
	info->caps &= ~(uint64_t) (FI_HMEM | FI_ATOMIC | FI_TAGGED);
	info->ep_attr->rx_ctx_cnt = 1;
	info->ep_attr->max_msg_size = LONGEST_MESSAGE;
	info->tx_attr->size = info->rx_attr->size = RESIL_PATHS_QUEUE;
	info->tx_attr->inject_size = PATHS_INJECT_SIZE;
	info->tx_attr->iov_limit = info->rx_attr->iov_limit = PATHS_IOV_LIMIT;
	info->tx_attr->rma_iov_limit = 1;
	info->domain_attr->cq_data_size = sizeof(uint64_t);
	info->domain_attr->mr_key_size = sizeof(uint64_t);
	return set_mr_mode(version, hints, info) &&
	       info->addr_format != FI_SOCKADDR_IB;
}

int resil_paths_getinfo(const char *backend, uint32_t version, const char *node,
			const char *service, uint64_t flags,
			const struct fi_info *hints, struct fi_info **info)
{
	struct fi_info *own, *entry;
	struct fi_info **link;
	int ret;

	/* Only the fabric is looked for. */
	if (!hints->ep_attr || !hints->rx_attr || !hints->tx_attr ||
	    !hints->domain_attr)
		return resil_backend_getinfo(backend, version, node, service,
					     flags, hints, info);
	/* Only rxm's pass-through to tcp asks for tags. */
	if (hints->caps & (FI_HMEM | FI_TAGGED))
		return -FI_ENODATA;
	own = resil_dupinfo(hints);
	if (!own)
		return -FI_ENOMEM;
	own->ep_attr->rx_ctx_cnt = 0;
	/* Completion data travels in a message. */
	if (own->domain_attr->cq_data_size <= sizeof(uint64_t))
		own->domain_attr->cq_data_size = 0;
	own->rx_attr->size = own->tx_attr->size = RESIL_PATHS_QUEUE;
	ret = resil_backend_getinfo(backend, version, node, service, flags, own,
				    info);
	resil_freeinfo(own);
	if (ret)
		return ret;

	for (link = info; (entry = *link);) {
		if (entry->ep_attr->rx_ctx_cnt != FI_SHARED_CONTEXT &&
		    make_uniform(version, hints, entry)) {
			link = &entry->next;
			continue;
		}
		*link = entry->next;
		entry->next = NULL;
		resil_freeinfo(entry);
	}
	return *info ? 0 : -FI_ENODATA;
}

static enum resil_cause explain(const struct resil_addr *dest,
				const struct resil_failure *failure,
				enum resil_cause cause,
				struct resil_text *observed)
{
	if (failure->err == RESIL_ERR_NO_WAY) {
		resil_text_add(observed, "it has no path of a kind, and on a "
					 "subnet, that this process has too");
		return RESIL_FAILOVER_NO_WAY;
	}
	if (failure->err == RESIL_ERR_UNDELIVERED) {
		resil_text_add(observed, PATHS_HOLE);
		return RESIL_PEER_LOST;
	}
	return cause;
}

/* A call ends by itself once it has tried every way. */
static enum resil_pulse pulse(struct resil_wire *wire, struct fid_ep *lower,
			      const struct resil_route *route)
{
	struct paths_conn *conn = paths_conn_of(lower);
	enum resil_pulse result = RESIL_PULSE_ASKED;

	paths_lock(conn->domain);
	if (conn->leg || (conn->dial && conn->dial->heard_at))
		result = RESIL_PULSE_ALIVE;
	else if (conn->was_dropped || conn->was_dropped_before)
		result = RESIL_PULSE_DROPPED;
	paths_unlock(conn->domain);
	return result;
}

static bool name_path(struct fid_ep *lower, struct resil_text *text)
{
	struct paths_conn *conn = paths_conn_of(lower);
	bool has_leg;

	paths_lock(conn->domain);
	has_leg = conn->leg;
	if (has_leg)
		resil_text_add(text, "%s", conn->leg->lane->path->label);
	paths_unlock(conn->domain);
	return has_leg;
}

static bool has_left(struct fid_ep *lower)
{
	struct paths_conn *conn = paths_conn_of(lower);
	bool is_dismissed;

	paths_lock(conn->domain);
	is_dismissed = conn->is_dismissed;
	paths_unlock(conn->domain);
	return is_dismissed;
}

const struct resil_transport resil_paths_transport = {
	.always_waitable = true,
	.pins_memory = true,
	.words_losses = true,
	.fabric = paths_fabric_open,
	.explain = explain,
	.pulse = pulse,
	.name_path = name_path,
	.has_left = has_left,
	.flush = paths_conn_flush,
};
