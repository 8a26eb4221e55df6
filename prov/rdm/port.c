/* SPDX-License-Identifier: BSD-2-Clause */
/* The backend's fabric and domain on each port. */
#include <stdio.h>

#include "health.h"

static int open_lower(const struct rdm_domain *domain, struct rdm_port *port)
{
	uint64_t flags = domain->plan.has_budget ? RESIL_DOMAIN_NOCACHE : 0;
	struct fid_fabric *fabric;
	struct fid_domain *lower;
	void *flow_ctrl;
	int ret = resil_msg_fabric(
		port->backend, RESIL_CORE_NAME, RESIL_OWNER_RDM,
		port->lower_info->fabric_attr, &fabric, NULL);

	if (ret)
		return ret;
	port->lower_fabric = fabric;
	ret = fi_domain2(fabric, port->lower_info, &lower, flags, NULL);
	if (ret)
		return ret;
	port->lower = port->pinner.domain = lower;
	port->pinner.has_budget = domain->plan.has_budget && port->needs_desc;

	if (port->is_hca && !fi_open_ops(&lower->fid, RESIL_OPS_FLOW_CTRL, 0,
					 &flow_ctrl, NULL)) {
		port->flow_ctrl = flow_ctrl;
		port->flow_ctrl->set_send_handler(lower, rdm_conn_owe_credits);
	}
	return 0;
}

static void port_close(struct rdm_port *port)
{
	rdm_meter_free(port);
	if (port->lower)
		(void) fi_close(&port->lower->fid);
	if (port->lower_fabric)
		(void) fi_close(&port->lower_fabric->fid);
	resil_freeinfo(port->lower_info);
	memset(port, 0, sizeof(*port));
}

int rdm_port_open(struct rdm_domain *domain, const char *backend,
		  const struct fi_info *info)
{
	struct rdm_port *port = &domain->ports[domain->port_count];
	int ret;

	(void) snprintf(port->backend, sizeof(port->backend), "%s", backend);
	ret = rdm_shape_port(domain, port, info);
	if (!ret)
		ret = open_lower(domain, port);
	if (ret)
		port_close(port);
	else
		domain->port_count++;
	return ret;
}

void rdm_ports_close(struct rdm_domain *domain)
{
	while (domain->port_count)
		port_close(&domain->ports[--domain->port_count]);
}
