/* SPDX-License-Identifier: BSD-2-Clause */
#include <rdma/fi_rma.h>
#include <string.h>

#include "resil_backend.h"
#include "resil_scif.h"

const struct resil_transport *resil_transport_of(const char *backend)
{
	static const struct resil_transport unknown,
		monitored = {.needs_monitor = true}, gni = {.uses_kdreg = true};

	if (!strcmp(backend, "verbs"))
		return &resil_verbs_transport;
	if (!strcmp(backend, RESIL_SCIF_NAME))
		return &resil_scif_transport;
	/* "net" is what some releases call their second tcp provider. */
	if (!strcmp(backend, "tcp") || !strcmp(backend, "net"))
		return &resil_tcp_transport;
	if (!strcmp(backend, "cxi") || !strcmp(backend, "efa"))
		return &monitored;
	return strcmp(backend, "gni") ? &unknown : &gni;
}

int resil_backend_getinfo(const char *backend, uint32_t version,
			  const char *node, const char *service, uint64_t flags,
			  const struct fi_info *hints, struct fi_info **info)
{
	const struct resil_transport *transport = resil_transport_of(backend);
	struct fi_info *lower_hints;
	int ret;

	if (transport->getinfo)
		return transport->getinfo(version, node, service, flags, hints,
					  info);

	lower_hints = resil_info_for_lower(hints, backend);

	if (!lower_hints)
		return -FI_ENOMEM;
	if (!hints)
		resil_info_allow_everything(lower_hints, version);

	ret = resil_getinfo(version, node, service,
			    flags | RESIL_GETINFO_HIDDEN | RESIL_CORE_PROV_ONLY,
			    lower_hints, info);
	resil_freeinfo(lower_hints);
	return ret;
}

int resil_backend_fabric(const char *backend, const struct fi_fabric_attr *attr,
			 struct fid_fabric **fabric, void *context)
{
	const struct resil_transport *transport = resil_transport_of(backend);
	struct fi_fabric_attr lower_attr = {
		.name = attr->name,
		.prov_name = (char *) backend,
		.api_version = attr->api_version,
	};

	return transport->fabric ? transport->fabric(attr, fabric, context) :
				   fi_fabric(&lower_attr, fabric, context);
}

enum resil_pulse resil_pulse_by_getpeer(struct resil_wire *wire,
					struct fid_ep *lower,
					const struct resil_route *route)
{
	struct resil_addr peer;
	size_t len = sizeof(peer.bytes);

	return fi_getpeer(lower, peer.bytes, &len) ? RESIL_PULSE_SILENT :
						     RESIL_PULSE_ALIVE;
}

ssize_t resil_post_empty_write(struct fid_ep *ep, void *context)
{
	struct fi_rma_iov nowhere = {0};
	struct fi_msg_rma msg = {
		.rma_iov = &nowhere,
		.rma_iov_count = 1,
		.context = context,
	};

	return fi_writemsg(ep, &msg, FI_COMPLETION);
}
