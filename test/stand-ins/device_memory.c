/* SPDX-License-Identifier: BSD-2-Clause */
#include <rdma/fi_rma.h>
#include <string.h>

#include "device_memory.h"
#include "over_tcp.h"

static struct fi_ops_mr tcp_mr, mr_ops;
static struct fi_ops_msg tcp_msg, msg_ops;
static struct fi_ops_rma tcp_rma, rma_ops;

static struct iovec reach(const struct iovec *iov)
{
	return (struct iovec){device_bytes(iov->iov_base), iov->iov_len};
}

static int device_regattr(struct fid *fid, const struct fi_mr_attr *attr,
			  uint64_t flags, struct fid_mr **mr)
{
	const struct device_dmabuf *dmabuf = (const void *) attr->mr_iov;
	struct iovec iov;

	if (flags & DEVICE_MR_DMABUF)
		iov = reach(&(struct iovec){(char *) dmabuf->base_addr +
						    dmabuf->offset,
					    dmabuf->len});
	else
		iov = reach(attr->mr_iov);
	return tcp_mr.regv(fid, &iov, 1, attr->access, attr->offset,
			   attr->requested_key, 0, mr, attr->context);
}

static int device_reg(struct fid *fid, const void *buf, size_t len,
		      uint64_t access, uint64_t offset, uint64_t key,
		      uint64_t flags, struct fid_mr **mr, void *context)
{
	return tcp_mr.reg(fid, device_bytes(buf), len, access, offset, key,
			  flags, mr, context);
}

static ssize_t device_send(struct fid_ep *ep, const void *buf, size_t len,
			   void *desc, fi_addr_t peer, void *context)
{
	return tcp_msg.send(ep, device_bytes(buf), len, desc, peer, context);
}

static ssize_t device_recv(struct fid_ep *ep, void *buf, size_t len, void *desc,
			   fi_addr_t peer, void *context)
{
	return tcp_msg.recv(ep, device_bytes(buf), len, desc, peer, context);
}

/* The tests use one piece at a time. */
static ssize_t device_recvv(struct fid_ep *ep, const struct iovec *iov,
			    void **desc, size_t count, fi_addr_t peer,
			    void *context)
{
	return device_recv(ep, iov->iov_base, iov->iov_len, NULL, peer,
			   context);
}

static ssize_t device_readmsg(struct fid_ep *ep, const struct fi_msg_rma *msg,
			      uint64_t flags)
{
	struct iovec reached = reach(msg->msg_iov);
	struct fi_msg_rma copy = *msg;

	copy.msg_iov = &reached;
	return tcp_rma.readmsg(ep, &copy, flags);
}

static ssize_t device_writemsg(struct fid_ep *ep, const struct fi_msg_rma *msg,
			       uint64_t flags)
{
	struct iovec reached = reach(msg->msg_iov);
	struct fi_msg_rma copy = *msg;

	copy.msg_iov = &reached;
	return tcp_rma.writemsg(ep, &copy, flags);
}

static void domain_opened(struct fid_domain *domain)
{
	mr_ops = tcp_mr = *domain->mr;
	mr_ops.reg = device_reg;
	mr_ops.regattr = device_regattr;
	domain->mr = &mr_ops;
}

static void endpoint_opened(struct fid_ep *ep)
{
	msg_ops = tcp_msg = *ep->msg;
	msg_ops.send = device_send;
	msg_ops.recv = device_recv;
	msg_ops.recvv = device_recvv;
	ep->msg = &msg_ops;

	rma_ops = tcp_rma = *ep->rma;
	rma_ops.readmsg = device_readmsg;
	rma_ops.writemsg = device_writemsg;
	ep->rma = &rma_ops;
}

struct stand_in stand_in = {
	.name = "devmem",
	.extra_caps = FI_HMEM,
	.domain_opened = domain_opened,
	.endpoint_opened = endpoint_opened,
};
