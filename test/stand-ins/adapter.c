/* SPDX-License-Identifier: BSD-2-Clause */
#include <dlfcn.h>
#include <infiniband/ib.h>
#include <rdma/rdma_cma.h>
#include <sched.h>
#include <sys/mount.h>

#include "adapter.h"
#include "node.h"

#define VISIBLE	   __attribute__((visibility("default")))
#define NEXT(name) ((__typeof__(name) *) dlsym(RTLD_NEXT, #name))

struct adapter adapter;

VISIBLE int ibv_query_device(struct ibv_context *context,
			     struct ibv_device_attr *device_attr)
{
	int ret = NEXT(ibv_query_device)(context, device_attr);

	if (adapter.has_xrc)
		device_attr->device_cap_flags |= IBV_DEVICE_XRC;
	return ret;
}

/* Only for verbs' look at the device's limits. */
VISIBLE struct ibv_qp *ibv_create_qp(struct ibv_pd *pd,
				     struct ibv_qp_init_attr *qp_init_attr)
{
	if (adapter.has_xrc && qp_init_attr->qp_type == IBV_QPT_XRC_SEND) {
		qp_init_attr->qp_type = IBV_QPT_RC;
		qp_init_attr->recv_cq = qp_init_attr->send_cq;
	}
	return NEXT(ibv_create_qp)(pd, qp_init_attr);
}

VISIBLE int rdma_connect(struct rdma_cm_id *id,
			 struct rdma_conn_param *conn_param)
{
	adapter.probes += ntohs(rdma_get_dst_port(id)) == 1;
	adapter.borrowed_numbers += !id->qp;
	return NEXT(rdma_connect)(id, conn_param);
}

VISIBLE int rdma_resolve_addr(struct rdma_cm_id *id, struct sockaddr *src_addr,
			      struct sockaddr *dst_addr, int timeout_ms)
{
	struct sockaddr_in ip;
	struct sockaddr_ib ib;

	if (!adapter.ip_for_gids || !dst_addr || dst_addr->sa_family != AF_IB)
		return NEXT(rdma_resolve_addr)(id, src_addr, dst_addr,
					       timeout_ms);

	memcpy(&ib, dst_addr, sizeof(ib));
	MUST_BE(be64toh(ib.sib_sid) >> 16, id->ps);
	ip = address_of(adapter.ip_for_gids, (uint16_t) be64toh(ib.sib_sid));
	return NEXT(rdma_resolve_addr)(id, NULL, (struct sockaddr *) &ip,
				       timeout_ms);
}

void adapter_hide_parent(const char *device)
{
	OK(unshare(CLONE_NEWNS));
	OK(mount("none", "/", NULL, MS_REC | MS_PRIVATE, NULL));
	run_shell(format("set -e; cd %s; d=/sys/class/infiniband/%s;"
			 "mkdir real shown; mount --bind $d/ real;"
			 "ln -s $PWD/real/* shown; rm shown/parent;"
			 "mount --bind shown $d/",
			 "$(mktemp -d)", device));
}
