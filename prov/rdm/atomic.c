/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The program's atomics.  The target's processor does them, and answers each.
 */
#include <netinet/in.h>
#include <rdma/fi_atomic.h>

#include "conn.h"
#include "resil_xfer.h"

static size_t most_bytes(const struct rdm_domain *domain,
			 enum resil_packet_op kind)
{
	return (domain->shape.buffer_size - sizeof(struct resil_atomic_req)) /
	       (kind == RESIL_OP_COMPARE ? 2 : 1);
}

static int query(const struct rdm_domain *domain, enum resil_packet_op kind,
		 enum fi_datatype type, enum fi_op op, size_t *count)
{
	if (!resil_atomic_is_valid(kind, type, op) ||
	    most_bytes(domain, kind) < resil_atomic_size(type))
		return -FI_EOPNOTSUPP;
	if (count)
		*count = most_bytes(domain, kind) / resil_atomic_size(type);
	return 0;
}

int rdm_query_atomic(struct fid_domain *domain, enum fi_datatype type,
		     enum fi_op op, struct fi_atomic_attr *attr, uint64_t flags)
{
	enum resil_packet_op kind = flags & FI_COMPARE_ATOMIC ?
					    RESIL_OP_COMPARE :
				    flags & FI_FETCH_ATOMIC ? RESIL_OP_FETCH :
							      RESIL_OP_ATOMIC;

	if (flags & FI_TAGGED)
		return -FI_EINVAL;
	if (flags && flags != FI_FETCH_ATOMIC && flags != FI_COMPARE_ATOMIC)
		return -FI_EBADFLAGS;
	if (attr)
		attr->size = resil_atomic_size(type);
	return query(rdm_domain_of(domain), kind, type, op,
		     attr ? &attr->count : NULL);
}

struct elements {
	const struct fi_ioc *ioc;
	void **desc;
	size_t count;
};

struct request {
	enum resil_packet_op kind;
	const struct fi_msg_atomic *msg;
	struct elements compare, result;
};

static int to_vector(struct rdm_vector *vector, const struct rdm_domain *domain,
		     struct elements given, size_t size)
{
	struct iovec iov[RESIL_IOV_LIMIT];
	size_t i;

	if (given.count > RESIL_IOV_LIMIT || (given.count && !given.ioc))
		return -FI_EINVAL;
	for (i = 0; i < given.count; i++) {
		iov[i].iov_base = given.ioc[i].addr;
		if (__builtin_mul_overflow(given.ioc[i].count, size,
					   &iov[i].iov_len))
			return -FI_EINVAL;
	}
	return rdm_vector_set(vector, domain, iov, given.desc, given.count);
}

static int gather(struct rdm_domain *domain, struct elements given, size_t size,
		  void *to, size_t len)
{
	struct rdm_vector vector;
	int ret = to_vector(&vector, domain, given, size);

	if (!ret && vector.len != len)
		return -FI_EINVAL;
	return ret ? ret : rdm_vector_read(domain, &vector, 0, to, len);
}

static int write_request(struct rdm_op *op, const struct request *request)
{
	const struct fi_msg_atomic *msg = request->msg;
	struct rdm_domain *domain = op->conn->ep->domain;
	size_t size = resil_atomic_size(msg->datatype), most, len = 0, sent, i;
	struct resil_atomic_req ranges = {0};
	char *payload;
	int ret = query(domain, request->kind, msg->datatype, msg->op, &most);

	if (ret || msg->rma_iov_count > RESIL_IOV_LIMIT)
		return ret ? ret : -FI_EINVAL;
	for (i = 0; i < msg->rma_iov_count; i++) {
		if (msg->rma_iov[i].count > most - len / size)
			return -FI_EINVAL;
		ranges.ranges[i] = (struct resil_range){msg->rma_iov[i].addr,
							msg->rma_iov[i].count,
							msg->rma_iov[i].key};
		len += msg->rma_iov[i].count * size;
	}
	op->total = request->kind == RESIL_OP_ATOMIC ? 0 : len;
	ret = to_vector(&op->vector, domain, request->result, size);
	if (ret || op->vector.len < op->total)
		return -FI_EINVAL;

	sent = msg->op == FI_ATOMIC_READ ? 0 : len;
	payload = rdm_op_make_payload(
		op,
		sizeof(ranges) +
			(request->kind == RESIL_OP_COMPARE ? 2 * sent : sent));
	if (!payload)
		return -FI_ENOMEM;
	memcpy(payload, &ranges, sizeof(ranges));
	if (msg->op != FI_ATOMIC_READ)
		ret = gather(domain,
			     (struct elements){msg->msg_iov, msg->desc,
					       msg->iov_count},
			     size, payload + sizeof(ranges), len);
	if (!ret && request->kind == RESIL_OP_COMPARE)
		ret = gather(domain, request->compare, size,
			     payload + sizeof(ranges) + len, len);
	return ret;
}

static int start_atomic(struct rdm_ep *ep, const struct request *request,
			uint64_t flags)
{
	const struct fi_msg_atomic *msg = request->msg;
	bool reads = request->kind != RESIL_OP_ATOMIC;
	struct resil_header *header;
	struct rdm_conn *conn;
	struct rdm_op *op;
	int ret = rdm_conn_get(ep, msg->addr, &conn);

	if (ret)
		return ret;
	op = rdm_op_new(ep, flags, FI_ATOMIC | (reads ? FI_READ : FI_WRITE),
			ep->cntrs[reads ? RDM_COUNT_READ : RDM_COUNT_WRITE],
			msg->context);
	if (!op)
		return -FI_ENOMEM;
	rdm_op_begin(op, conn);
	ret = write_request(op, request);
	if (!ret)
		ret = rdm_op_await(op, RDM_AWAITS_RESULT);
	if (ret)
		return rdm_refuse(op, ret);

	header = &op->packet.header;
	*header = rdm_header(conn, RESIL_PKT_ATOMIC, op->id);
	header->op = (uint8_t) request->kind;
	header->size = op->payload_len;
	header->atomic.datatype = (uint8_t) msg->datatype;
	header->atomic.op = (uint8_t) msg->op;
	header->atomic.range_count = (uint8_t) msg->rma_iov_count;
	return rdm_transmit(op, rdm_post_control);
}

/* The operands are always copied, so FI_INJECT changes nothing. */
static ssize_t atomic(struct fid_ep *ep_fid, const struct request *request,
		      uint64_t flags)
{
	struct rdm_ep *ep = rdm_ep_of(ep_fid);
	int ret;

	rdm_lock(ep->domain);
	ret = start_atomic(ep, request, flags);
	rdm_unlock(ep->domain);
	return ret;
}

static ssize_t by_msg(struct fid_ep *ep, const struct request *request,
		      uint64_t flags)
{
	if (flags & FI_REMOTE_CQ_DATA)
		return -FI_EINVAL;
	return atomic(ep, request,
		      (flags | rdm_ep_of(ep)->tx.forced_flags) & FI_COMPLETION);
}

static ssize_t by_vector(struct fid_ep *ep, struct request request,
			 struct elements operands, fi_addr_t peer,
			 uint64_t addr, uint64_t key, enum fi_datatype type,
			 enum fi_op op, void *context)
{
	struct fi_rma_ioc range = {addr, 0, key};
	struct fi_msg_atomic msg = {operands.ioc,   operands.desc,
				    operands.count, peer,
				    &range,	    1,
				    type,	    op,
				    context};
	struct elements counted =
		op == FI_ATOMIC_READ ? request.result : operands;
	size_t i;

	for (i = 0; i < counted.count && counted.ioc; i++)
		range.count += counted.ioc[i].count;
	request.msg = &msg;
	return atomic(ep, &request, rdm_ep_of(ep)->tx.op_flags & FI_COMPLETION);
}

#define ONE(buf, count, desc) \
	((struct elements){&(struct fi_ioc){(void *) (buf), count}, &(desc), 1})

static ssize_t atomic_write(struct fid_ep *ep, const void *buf, size_t count,
			    void *desc, RESIL_ATOMIC_TARGET, void *context)
{
	return by_vector(ep, (struct request){RESIL_OP_ATOMIC},
			 ONE(buf, count, desc), peer, addr, key, type, op,
			 context);
}

static ssize_t atomic_writev(struct fid_ep *ep, const struct fi_ioc *iov,
			     void **desc, size_t count, RESIL_ATOMIC_TARGET,
			     void *context)
{
	return by_vector(ep, (struct request){RESIL_OP_ATOMIC},
			 (struct elements){iov, desc, count}, peer, addr, key,
			 type, op, context);
}

static ssize_t atomic_writemsg(struct fid_ep *ep,
			       const struct fi_msg_atomic *msg, uint64_t flags)
{
	return by_msg(ep, &(struct request){RESIL_OP_ATOMIC, msg}, flags);
}

static ssize_t atomic_inject(struct fid_ep *ep, const void *buf, size_t count,
			     RESIL_ATOMIC_TARGET)
{
	struct fi_msg_atomic msg = {
		&(struct fi_ioc){(void *) buf, count},	NULL, 1,    peer,
		&(struct fi_rma_ioc){addr, count, key}, 1,    type, op};

	return atomic(ep, &(struct request){RESIL_OP_ATOMIC, &msg}, RDM_SILENT);
}

static ssize_t atomic_readwrite(struct fid_ep *ep, const void *buf,
				size_t count, void *desc, void *result,
				void *result_desc, RESIL_ATOMIC_TARGET,
				void *context)
{
	return by_vector(
		ep,
		(struct request){RESIL_OP_FETCH,
				 .result = ONE(result, count, result_desc)},
		ONE(buf, count, desc), peer, addr, key, type, op, context);
}

static ssize_t atomic_readwritev(struct fid_ep *ep, const struct fi_ioc *iov,
				 void **desc, size_t count,
				 struct fi_ioc *result, void **result_desc,
				 size_t result_count, RESIL_ATOMIC_TARGET,
				 void *context)
{
	return by_vector(
		ep,
		(struct request){RESIL_OP_FETCH,
				 .result = {result, result_desc, result_count}},
		(struct elements){iov, desc, count}, peer, addr, key, type, op,
		context);
}

static ssize_t atomic_readwritemsg(struct fid_ep *ep,
				   const struct fi_msg_atomic *msg,
				   struct fi_ioc *result, void **result_desc,
				   size_t result_count, uint64_t flags)
{
	return by_msg(ep,
		      &(struct request){
			      RESIL_OP_FETCH, msg,
			      .result = {result, result_desc, result_count}},
		      flags);
}

static ssize_t atomic_compwrite(struct fid_ep *ep, const void *buf,
				size_t count, void *desc, const void *compare,
				void *compare_desc, void *result,
				void *result_desc, RESIL_ATOMIC_TARGET,
				void *context)
{
	return by_vector(ep,
			 (struct request){RESIL_OP_COMPARE, NULL,
					  ONE(compare, count, compare_desc),
					  ONE(result, count, result_desc)},
			 ONE(buf, count, desc), peer, addr, key, type, op,
			 context);
}

static ssize_t atomic_compwritev(struct fid_ep *ep, const struct fi_ioc *iov,
				 void **desc, size_t count,
				 const struct fi_ioc *compare,
				 void **compare_desc, size_t compare_count,
				 struct fi_ioc *result, void **result_desc,
				 size_t result_count, RESIL_ATOMIC_TARGET,
				 void *context)
{
	return by_vector(
		ep,
		(struct request){RESIL_OP_COMPARE,
				 NULL,
				 {compare, compare_desc, compare_count},
				 {result, result_desc, result_count}},
		(struct elements){iov, desc, count}, peer, addr, key, type, op,
		context);
}

static ssize_t atomic_compwritemsg(struct fid_ep *ep,
				   const struct fi_msg_atomic *msg,
				   const struct fi_ioc *compare,
				   void **compare_desc, size_t compare_count,
				   struct fi_ioc *result, void **result_desc,
				   size_t result_count, uint64_t flags)
{
	return by_msg(ep,
		      &(struct request){RESIL_OP_COMPARE,
					msg,
					{compare, compare_desc, compare_count},
					{result, result_desc, result_count}},
		      flags);
}

static int atomic_writevalid(struct fid_ep *ep, enum fi_datatype type,
			     enum fi_op op, size_t *count)
{
	return query(rdm_ep_of(ep)->domain, RESIL_OP_ATOMIC, type, op, count);
}

static int atomic_readwritevalid(struct fid_ep *ep, enum fi_datatype type,
				 enum fi_op op, size_t *count)
{
	return query(rdm_ep_of(ep)->domain, RESIL_OP_FETCH, type, op, count);
}

static int atomic_compwritevalid(struct fid_ep *ep, enum fi_datatype type,
				 enum fi_op op, size_t *count)
{
	return query(rdm_ep_of(ep)->domain, RESIL_OP_COMPARE, type, op, count);
}

#define ENTRY(table, call, ...) .call = atomic_##call,

struct fi_ops_atomic rdm_atomic_ops = {.size = sizeof(struct fi_ops_atomic),
				       .writevalid = atomic_writevalid,
				       .readwritevalid = atomic_readwritevalid,
				       .compwritevalid = atomic_compwritevalid,
				       RESIL_ATOMIC_CALLS(ENTRY)};

const char *rdm_take_atomic_result(struct rdm_conn *conn,
				   const struct resil_packet *packet,
				   size_t payload)
{
	struct rdm_op *op = rdm_op_find(conn, packet->header.msg_id);
	uint32_t err = -ntohl(packet->atomic_resp.status);

	if (!op || op->awaits != RDM_AWAITS_RESULT ||
	    (!err && ntohl(packet->atomic_resp.len) != op->total))
		return "it answers no atomic of ours";
	if (err)
		op->err = err <= INT16_MAX ? (int) err : FI_EIO;
	else
		op->err =
			-rdm_vector_write(conn->ep->domain, &op->vector, 0,
					  &packet->atomic_resp + 1, op->total);
	if (op->err && op->flags & RDM_SILENT)
		rdm_report_refusal(conn, op->err);
	op->flags |= RDM_SAFE;
	rdm_op_answered(op);
	return NULL;
}
