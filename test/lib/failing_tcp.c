/* SPDX-License-Identifier: BSD-2-Clause */
#include <dlfcn.h>

#include "failing_tcp.h"
#include "node.h"
#include "resil_tap.h"

bool (*on_tcp_call)(const char *name);
void (*on_backend_write)(const struct fi_msg_rma *msg);

/* tcp's tables are the same for all its objects of one kind. */
#define TABLE(type, name) static RESIL_TABLE(type) tcp_##name, own_##name

TABLE(fi_ops_fabric, fabric);
TABLE(fi_ops_domain, domain);
TABLE(fi_ops_mr, mr);
TABLE(fi_ops, ep);
TABLE(fi_ops_cm, ep_cm);
TABLE(fi_ops_rma, rma);
TABLE(fi_ops, pep);
TABLE(fi_ops_cm, pep_cm);

#define TAKE_OVER(name, table)                      \
	do {                                        \
		RESIL_COPY_OPS(&tcp_##name, table); \
		own_##name = tcp_##name;            \
		(table) = &own_##name.known;        \
	} while (0)

#define PASS(table, call, ...)                          \
	(on_tcp_call && on_tcp_call(#table "." #call) ? \
		 -FI_ENOMEM :                           \
		 tcp_##table.known.call(__VA_ARGS__))

static int ep_bind(struct fid *fid, struct fid *bfid, uint64_t flags)
{
	return PASS(ep, bind, fid, bfid, flags);
}

static int ep_control(struct fid *fid, int command, void *arg)
{
	return PASS(ep, control, fid, command, arg);
}

static int ep_connect(struct fid_ep *ep, const void *addr, const void *param,
		      size_t len)
{
	return PASS(ep_cm, connect, ep, addr, param, len);
}

static ssize_t ep_writemsg(struct fid_ep *ep, const struct fi_msg_rma *msg,
			   uint64_t flags)
{
	if (on_backend_write)
		on_backend_write(msg);
	return tcp_rma.known.writemsg(ep, msg, flags);
}

static int open_ep(struct fid_domain *domain, struct fi_info *info,
		   struct fid_ep **ep, void *context)
{
	int ret = PASS(domain, endpoint, domain, info, ep, context);

	if (ret)
		return ret;
	TAKE_OVER(ep, (*ep)->fid.ops);
	TAKE_OVER(ep_cm, (*ep)->cm);
	TAKE_OVER(rma, (*ep)->rma);
	own_rma.known.writemsg = ep_writemsg;
	own_ep.known.bind = ep_bind;
	own_ep.known.control = ep_control;
	own_ep_cm.known.connect = ep_connect;
	return 0;
}

static int open_cq(struct fid_domain *domain, struct fi_cq_attr *attr,
		   struct fid_cq **cq, void *context)
{
	return PASS(domain, cq_open, domain, attr, cq, context);
}

static int open_srx(struct fid_domain *domain, struct fi_rx_attr *attr,
		    struct fid_ep **srx, void *context)
{
	return PASS(domain, srx_ctx, domain, attr, srx, context);
}

static int open_mr(struct fid *fid, const void *buf, size_t len,
		   uint64_t access, uint64_t offset, uint64_t key,
		   uint64_t flags, struct fid_mr **mr, void *context)
{
	return PASS(mr, reg, fid, buf, len, access, offset, key, flags, mr,
		    context);
}

static int open_domain(struct fid_fabric *fabric, struct fi_info *info,
		       struct fid_domain **domain, void *context)
{
	int ret = PASS(fabric, domain, fabric, info, domain, context);

	if (ret)
		return ret;
	TAKE_OVER(domain, (*domain)->ops);
	TAKE_OVER(mr, (*domain)->mr);
	own_domain.known.endpoint = open_ep;
	own_domain.known.cq_open = open_cq;
	own_domain.known.srx_ctx = open_srx;
	own_mr.known.reg = open_mr;
	return 0;
}

static int pep_bind(struct fid *fid, struct fid *bfid, uint64_t flags)
{
	return PASS(pep, bind, fid, bfid, flags);
}

static int pep_listen(struct fid_pep *pep)
{
	return PASS(pep_cm, listen, pep);
}

static int open_pep(struct fid_fabric *fabric, struct fi_info *info,
		    struct fid_pep **pep, void *context)
{
	int ret = PASS(fabric, passive_ep, fabric, info, pep, context);

	if (ret)
		return ret;
	TAKE_OVER(pep, (*pep)->fid.ops);
	TAKE_OVER(pep_cm, (*pep)->cm);
	own_pep.known.bind = pep_bind;
	own_pep_cm.known.listen = pep_listen;
	return 0;
}

static int open_eq(struct fid_fabric *fabric, struct fi_eq_attr *attr,
		   struct fid_eq **eq, void *context)
{
	return PASS(fabric, eq_open, fabric, attr, eq, context);
}

__attribute__((visibility("default"))) int
fi_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric,
	  void *context)
{
	bool is_watched = (on_tcp_call || on_backend_write) &&
			  !strcmp(attr->prov_name, backend());
	__typeof__(fi_fabric) *next;
	int ret;

	*(void **) &next = dlsym(RTLD_NEXT, "fi_fabric");
	ret = is_watched && on_tcp_call && on_tcp_call("fi_fabric") ?
		      -FI_ENOMEM :
		      next(attr, fabric, context);
	if (ret || !is_watched)
		return ret;
	TAKE_OVER(fabric, (*fabric)->ops);
	own_fabric.known.domain = open_domain;
	own_fabric.known.passive_ep = open_pep;
	own_fabric.known.eq_open = open_eq;
	return 0;
}
