/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "resil_backend.h"
#include "resil_limits.h"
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

static int keep_supported(const char *backend, const struct fi_info *hints,
			  struct fi_info **list)
{
	const struct resil_transport *transport = resil_transport_of(backend);
	struct fi_info **link = list, *entry;

	while ((entry = *link)) {
		if (!strcasecmp(entry->fabric_attr->prov_name, backend) &&
		    (!transport->supports ||
		     transport->supports(entry, hints))) {
			link = &entry->next;
			continue;
		}
		*link = entry->next;
		entry->next = NULL;
		resil_freeinfo(entry);
	}
	return *list ? 0 : -FI_ENODATA;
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

	ret = transport->narrow ? transport->narrow(node, flags, lower_hints) :
				  0;
	if (!ret)
		ret = resil_getinfo(version, node, service,
				    flags | RESIL_GETINFO_HIDDEN |
					    RESIL_CORE_PROV_ONLY,
				    lower_hints, info);
	resil_freeinfo(lower_hints);
	return ret ? ret : keep_supported(backend, hints, info);
}

/*
 * To empty hints cxi and efa promise no ordering, and efa no FI_HMEM.  Without
 * hints no provider can be named, so all are asked; that is slow, and verbs and
 * tcp do not need it.  efa does not answer RESIL_CORE_PROV_ONLY unless named.
 */
int resil_backend_getinfo_unhinted(const char *backend, uint32_t version,
				   const char *node, const char *service,
				   uint64_t flags, struct fi_info **info)
{
	int ret;

	if (resil_transport_of(backend)->rdm_over_msg)
		return resil_backend_getinfo(backend, version, node, service,
					     flags, NULL, info);
	ret = resil_getinfo(version, node, service,
			    flags | RESIL_GETINFO_HIDDEN, NULL, info);
	return ret ? ret : keep_supported(backend, NULL, info);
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

	return transport->fabric ?
		       transport->fabric(backend, false, attr, fabric,
					 context) :
		       resil_open_fabric(&lower_attr, fabric, context);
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

int resil_probe_socket(struct resil_addr source, int type)
{
	int sock = socket(source.sa.sa_family,
			  type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (sock < 0)
		return -1;
	resil_addr_set_port(&source, 0);
	/* Our address may have gone with its link; that is no shortage. */
	if (!bind(sock, &source.sa, source.len) || errno == EADDRNOTAVAIL)
		return sock;
	close(sock);
	return -1;
}

ssize_t resil_post_empty_write(struct fid_ep *ep, void *context)
{
	struct fi_rma_iov nowhere = {0};
	struct fi_msg_rma msg = {
		.rma_iov = &nowhere,
		.rma_iov_count = 1,
		.context = context,
	};

	resil_rma_make_empty(&msg);
	return fi_writemsg(ep, &msg, FI_COMPLETION);
}

int resil_domain_request_open(const struct resil_domain_request *request,
			      struct fid_domain **domain)
{
	int ret;

	do {
		ret = -abs(fi_domain2(request->fabric, request->info, domain,
				      request->flags, request->context));
	} while (resil_files_raised(ret));
	return ret;
}
