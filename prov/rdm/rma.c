/* SPDX-License-Identifier: BSD-2-Clause */
/* RMA by the backend: the program's, and that of a rendezvous. */
#include "ledger.h"
#include "resil_limits.h"

#define LOWER_FLAGS \
	(FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE | FI_COMMIT_COMPLETE)

/* With failover, a write's last bytes go in a packet, so that it lands once. */
#define TAIL_SIZE 64
/* Below this, the wait between the two parts costs more than copies. */
#define SHORTEST_BULK ((size_t) 128 << 10)

int rdm_fall_back_to_copies(struct rdm_op *op, int ret)
{
	const struct rdm_port *port = op->conn->rail->port;
	struct rdm_domain *domain = op->conn->ep->domain;
	RESIL_FINDING(finding);

	if (ret != -RESIL_ERR_NO_ROOM && ret != -FI_ENOMEM && ret != -FI_EPERM)
		return resil_msg_explain_pin(port->lower, op->total, ret);
	if (!domain->plan.has_budget &&
	    (resil_settings()->memlock != RESIL_MEMLOCK_FIT_IN ||
	     !port->needs_desc))
		return resil_msg_explain_pin(port->lower, op->total, ret);
	op->flags |= RDM_BY_COPY;
	if (domain->plan.has_budget || domain->has_copied)
		return 0;

	domain->has_copied = true;
	finding.cause = RESIL_MEMLOCK_FIT;
	resil_text_add(&finding.text, "%s cannot pin a message of ",
		       port->backend);
	resil_text_bytes(&finding.text, op->total);
	resil_memlock_explain(&finding);
	resil_text_add(&finding.text,
		       "; copying such messages, which is slower");
	resil_report_finding(&finding);
	return 0;
}

int rdm_prepare_rma(struct rdm_op *op, uint64_t access)
{
	const struct rdm_domain *domain = op->conn->ep->domain;
	int ret;

	if (op->conn->ledger)
		op->flags |= RDM_NATIVE;
	/* Without the cache, a pin costs more than one copy. */
	if (op->flags & FI_INJECT || !op->total ||
	    (op->vector.has_device && rdm_conn_is_on_standby(op->conn)) ||
	    (domain->plan.has_budget &&
	     op->total <= domain->shape.buffer_size &&
	     !op->vector.has_device)) {
		op->flags |= RDM_BY_COPY;
		return 0;
	}
	ret = op->conn->rail->port->needs_desc ? rdm_op_pin(op, access) : 0;
	return ret ? rdm_fall_back_to_copies(op, ret) : 0;
}

struct fi_rma_iov rdm_next_range(const struct rdm_op *op)
{
	const struct resil_rndv *remote = &op->packet.rndv;
	const struct resil_range *range = remote->ranges;
	size_t offset = op->done;

	for (;
	     range + 1 < remote->ranges + remote->count && offset >= range->len;
	     range++)
		offset -= range->len;
	return (struct fi_rma_iov){
		range->addr + offset,
		RESIL_MIN(range->len - offset, op->total - op->done),
		range->key};
}

static void aim_at_vector(const struct rdm_op *op, struct iovec *iov,
			  void **desc)
{
	size_t offset = op->done, part = rdm_vector_seek(&op->vector, &offset);
	struct fid_mr *region = rdm_op_region(op, part);

	iov->iov_base = (char *) op->vector.iov[part].iov_base + offset;
	iov->iov_len =
		RESIL_MIN(iov->iov_len, op->vector.iov[part].iov_len - offset);
	*desc = region ? fi_mr_desc(region) : NULL;
}

static int aim_at_copy(struct rdm_work *work, bool writes, struct iovec *iov,
		       void **desc, uint64_t *flags)
{
	const struct rdm_rail *rail = work->conn->rail;
	struct rdm_op *op = work->op;

	iov->iov_len = RESIL_MIN(iov->iov_len, rail->pool.stride);
	if (writes && iov->iov_len && iov->iov_len < rail->short_bound) {
		iov->iov_base = &work->packet;
		*flags |= rail->port->needs_desc ? FI_INJECT : 0;
	} else if (rdm_work_take_buffer(work)) {
		return -FI_EAGAIN;
	} else {
		iov->iov_base = work->buffer->bytes;
		*desc = work->buffer->desc;
	}
	if (writes)
		return rdm_vector_read(rail->ep->domain, &op->vector, op->done,
				       iov->iov_base, iov->iov_len);
	work->kind = RDM_WORK_READ_BY_COPY;
	work->offset = op->done;
	return 0;
}

static uint64_t lower_flags(const struct rdm_op *op, bool writes)
{
	return FI_COMPLETION |
	       (writes && op->entry.flags & FI_RMA ? op->flags & LOWER_FLAGS :
						     0);
}

/* As much as is contiguous at both ends. */
static int post_piece(struct rdm_op *op, bool writes)
{
	struct rdm_work *work = rdm_work_new(op, RDM_WORK_RMA);
	struct rdm_conn *conn = op->conn;
	struct fi_rma_iov range = rdm_next_range(op);
	struct iovec iov = {
		NULL, RESIL_MIN(range.len,
				conn->rail->lower_info->ep_attr->max_msg_size)};
	uint64_t flags = lower_flags(op, writes);
	void *desc = NULL;
	struct fi_msg_rma msg = {&iov,	 &desc, 1,    0,
				 &range, 1,	work, op->packet.header.data};
	int ret = 0;

	if (!work)
		return -FI_ENOMEM;
	if (op->flags & RDM_BY_COPY)
		ret = aim_at_copy(work, writes, &iov, &desc, &flags);
	else
		aim_at_vector(op, &iov, &desc);
	/* verbs follows even an empty entry. */
	msg.desc = desc ? &desc : NULL;
	range.len = work->len = iov.iov_len;
	if (writes && op->done + range.len == op->total)
		flags |= op->flags & FI_REMOTE_CQ_DATA;
	ret = rdm_work_posted(work, ret ? ret :
					  (writes ? fi_writemsg : fi_readmsg)(
						  conn->lower, &msg, flags));
	if (!ret)
		op->done += range.len;
	return ret;
}

static bool fits_one_request(const struct rdm_op *op)
{
	const struct fi_info *lower = op->conn->rail->lower_info;

	return op->vector.count > 1 &&
	       op->vector.count <= lower->tx_attr->iov_limit &&
	       !(op->flags & RDM_BY_COPY) && !op->done &&
	       op->total == op->vector.len &&
	       op->total <= lower->ep_attr->max_msg_size &&
	       rdm_next_range(op).len == op->total;
}

/* So that the target of a write with data is told its whole length. */
static int post_vector(struct rdm_op *op, bool writes)
{
	struct rdm_work *work = rdm_work_new(op, RDM_WORK_RMA);
	struct fi_rma_iov range = rdm_next_range(op);
	void *desc[RESIL_IOV_LIMIT] = {NULL};
	struct fi_msg_rma msg = {op->vector.iov,
				 desc,
				 op->vector.count,
				 0,
				 &range,
				 1,
				 work,
				 op->packet.header.data};
	uint64_t flags = lower_flags(op, writes) |
			 (writes ? op->flags & FI_REMOTE_CQ_DATA : 0);
	size_t i;
	int ret;

	if (!work)
		return -FI_ENOMEM;
	work->len = op->total;
	for (i = 0; i < op->vector.count; i++)
		desc[i] = rdm_op_region(op, i) ?
				  fi_mr_desc(rdm_op_region(op, i)) :
				  NULL;
	ret = rdm_work_posted(work, (writes ? fi_writemsg : fi_readmsg)(
					    op->conn->lower, &msg, flags));
	if (!ret)
		op->done = op->total;
	return ret;
}

static int post_pieces(struct rdm_op *op, bool writes)
{
	int ret;

	if (fits_one_request(op) && !rdm_ledger_blocks(op->conn))
		return post_vector(op, writes);
	do {
		ret = rdm_ledger_blocks(op->conn) ? -FI_EAGAIN :
						    post_piece(op, writes);
	} while (!ret && op->done < op->total);
	return ret;
}

int rdm_post_reads(struct rdm_op *op)
{
	return post_pieces(op, false);
}

int rdm_post_writes(struct rdm_op *op)
{
	return post_pieces(op, true);
}

int rdm_post_bulk(struct rdm_op *op)
{
	uint64_t flags = op->flags;
	int ret = 0;

	op->total -= TAIL_SIZE;
	op->flags = (flags & ~FI_REMOTE_CQ_DATA) | FI_DELIVERY_COMPLETE;
	if (op->done < op->total)
		ret = post_pieces(op, true);
	op->flags = flags;
	op->total += TAIL_SIZE;
	return ret;
}

int rdm_post_empty_write(struct rdm_op *op)
{
	struct rdm_work *work;

	if (op->conn->ledger->replay)
		return -FI_EAGAIN;
	work = rdm_work_new(op, RDM_WORK_RMA);
	if (!work)
		return -FI_ENOMEM;
	work->len = 0;
	return rdm_work_posted(work,
			       resil_post_empty_write(op->conn->lower, work));
}

/* Soft-RoCE can complete a read with no data, just before it breaks the
 * connection. */
static void confirm_read(struct rdm_op *op)
{
	rdm_reply(op, rdm_post_empty_write);
}

/* The peer's keys are those of its first rail. */
static int start_with_failover(struct rdm_op *op, bool writes)
{
	struct rdm_conn *conn = op->conn;
	int ret;

	if (conn->peers_rail ||
	    (writes ? op->total < SHORTEST_BULK || op->total > UINT32_MAX ||
			      op->flags & FI_INJECT ||
			      conn->rail->port->is_iwarp :
		      conn->soft_ops && op->total < SHORTEST_BULK))
		return rdm_soft_rma(op, writes);
	ret = conn->soft_ops ? -FI_EAGAIN :
			       rdm_prepare_rma(op, writes ? FI_WRITE : FI_READ);
	if (ret)
		return rdm_refuse(op, ret);
	if (writes && op->flags & RDM_BY_COPY)
		op->flags &= ~RDM_NATIVE;
	if (writes)
		return rdm_soft_rma(op, true);
	if (conn->rail->port->is_soft)
		op->then = confirm_read;
	return rdm_transmit(op, rdm_post_reads);
}

static int take_ranges(struct rdm_op *op, const struct fi_msg_rma *msg,
		       bool *is_soft)
{
	struct resil_rndv *remote = &op->packet.rndv;
	const struct fi_rma_iov *given;
	size_t room = 0;

	if (!msg->rma_iov_count || msg->rma_iov_count > RESIL_IOV_LIMIT)
		return -FI_EINVAL;
	for (remote->count = 0; remote->count < msg->rma_iov_count;
	     remote->count++) {
		given = &msg->rma_iov[remote->count];
		remote->ranges[remote->count] = (struct resil_range){
			given->addr, given->len, given->key};
		room += RESIL_MIN(given->len, SIZE_MAX - room);
		*is_soft |= op->conn->remote.has_soft_keys &&
			    rdm_is_soft_key(given->key);
	}
	if (op->flags & FI_INJECT && op->total > op->conn->ep->inject_size)
		return -FI_EMSGSIZE;
	return room < op->total ? -FI_EINVAL : 0;
}

static int start_rma(struct rdm_ep *ep, const struct fi_msg_rma *msg,
		     uint64_t flags, bool writes)
{
	struct rdm_conn *conn;
	bool is_soft = false;
	struct rdm_op *op;
	int ret = rdm_conn_get(ep, msg->addr, &conn);

	if (ret)
		return ret;
	op = rdm_op_new(ep, flags, FI_RMA | (writes ? FI_WRITE : FI_READ),
			ep->cntrs[writes ? RDM_COUNT_WRITE : RDM_COUNT_READ],
			msg->context);
	if (!op)
		return -FI_ENOMEM;
	rdm_op_begin(op, conn);
	op->packet.header =
		rdm_header(conn, writes ? RESIL_PKT_WRITE : RESIL_PKT_READ, 0);
	op->packet.header.data = msg->data;
	ret = rdm_vector_set(&op->vector, ep->domain, msg->msg_iov, msg->desc,
			     msg->iov_count);
	op->total = op->vector.len;
	if (!ret)
		ret = take_ranges(op, msg, &is_soft);
	if (!ret)
		ret = rdm_track_inject(op);
	/* An adapter has only half of the completion data that failover offers.
	 */
	is_soft |= !conn->ledger && ep->domain->shape.needs_failover &&
		   flags & FI_REMOTE_CQ_DATA;
	if (!ret && is_soft)
		return rdm_soft_rma(op, writes);
	if (!ret && conn->ledger)
		return start_with_failover(op, writes);
	/*
	 * The adapter would overtake what the peer's processor has yet to do.
	 */
	if (!ret)
		ret = conn->soft_ops ?
			      -FI_EAGAIN :
			      rdm_prepare_rma(op, writes ? FI_WRITE : FI_READ);
	if (ret)
		return rdm_refuse(op, ret);
	/* In pieces, the target would be told only the last one's length. */
	if (op->flags & RDM_BY_COPY && flags & FI_REMOTE_CQ_DATA &&
	    op->total > conn->rail->pool.stride && conn->remote.is_resil)
		return rdm_soft_rma(op, writes);
	return rdm_transmit(op, writes ? rdm_post_writes : rdm_post_reads);
}

static ssize_t rma(struct fid_ep *ep_fid, const struct fi_msg_rma *msg,
		   uint64_t flags, bool writes)
{
	struct rdm_ep *ep = rdm_ep_of(ep_fid);
	int ret;

	flags = (flags & (writes ? RDM_TX_FLAGS : FI_COMPLETION)) |
		ep->tx.forced_flags;
	rdm_lock(ep->domain);
	ret = start_rma(ep, msg, flags, writes);
	rdm_unlock(ep->domain);
	return ret;
}

static ssize_t rma_vector(struct fid_ep *ep, const struct iovec *iov,
			  void **desc, size_t count, uint64_t data,
			  fi_addr_t peer, uint64_t addr, uint64_t key,
			  void *context, uint64_t flags, bool writes)
{
	struct fi_msg_rma msg = {iov,
				 desc,
				 count,
				 peer,
				 &(struct fi_rma_iov){addr, SIZE_MAX, key},
				 1,
				 context,
				 data};

	return rma(ep, &msg, rdm_ep_of(ep)->tx.op_flags | flags, writes);
}

static bool needs_no_work(const struct rdm_conn *conn, size_t len, uint64_t key)
{
	const struct rdm_ep *ep = conn->ep;

	return len && len <= conn->rail->lower_info->tx_attr->inject_size &&
	       conn->untracked_left && !ep->cntrs[RDM_COUNT_WRITE] &&
	       !conn->soft_ops && !conn->ledger &&
	       !ep->domain->shape.needs_failover &&
	       !(conn->remote.has_soft_keys && rdm_is_soft_key(key));
}

/* MPI takes its counter to mean that these too have been delivered. */
static ssize_t inject(struct fid_ep *ep_fid, const void *buf, size_t len,
		      uint64_t data, fi_addr_t peer, uint64_t addr,
		      uint64_t key, uint64_t flags)
{
	struct fi_msg_rma msg = {
		&(struct iovec){(void *) buf, len},   NULL, 1,	  peer,
		&(struct fi_rma_iov){addr, len, key}, 1,    NULL, data};
	struct rdm_ep *ep = rdm_ep_of(ep_fid);
	struct rdm_conn *conn;
	ssize_t ret;

	rdm_lock(ep->domain);
	conn = rdm_ready_conn(ep, peer);
	if (!conn || !needs_no_work(conn, len, key)) {
		if (ep->cntrs[RDM_COUNT_WRITE])
			flags |= ep->tx.op_flags & LOWER_FLAGS;
		ret = start_rma(ep, &msg, flags | FI_INJECT | RDM_SILENT, true);
	} else {
		ret = flags ? fi_inject_writedata(conn->lower, buf, len, data,
						  0, addr, key) :
			      fi_inject_write(conn->lower, buf, len, 0, addr,
					      key);
		conn->sure_sends = conn->quiet_sends = 0;
		if (ret) {
			ret = rdm_refused_by_backend(conn, ret);
		} else {
			conn->untracked_left--;
			conn->peer->status->bytes_sent += len;
			rdm_note_move(ep->domain);
		}
	}
	rdm_unlock(ep->domain);
	return ret;
}

static ssize_t rma_read(struct fid_ep *ep, void *buf, size_t len, void *desc,
			fi_addr_t peer, uint64_t addr, uint64_t key,
			void *context)
{
	return rma_vector(ep, &(struct iovec){buf, len}, &desc, 1, 0, peer,
			  addr, key, context, 0, false);
}

static ssize_t rma_readv(struct fid_ep *ep, const struct iovec *iov,
			 void **desc, size_t count, fi_addr_t peer,
			 uint64_t addr, uint64_t key, void *context)
{
	return rma_vector(ep, iov, desc, count, 0, peer, addr, key, context, 0,
			  false);
}

static ssize_t rma_readmsg(struct fid_ep *ep, const struct fi_msg_rma *msg,
			   uint64_t flags)
{
	return rma(ep, msg, flags, false);
}

static ssize_t rma_write(struct fid_ep *ep, const void *buf, size_t len,
			 void *desc, fi_addr_t peer, uint64_t addr,
			 uint64_t key, void *context)
{
	return rma_vector(ep, &(struct iovec){(void *) buf, len}, &desc, 1, 0,
			  peer, addr, key, context, 0, true);
}

static ssize_t rma_writev(struct fid_ep *ep, const struct iovec *iov,
			  void **desc, size_t count, fi_addr_t peer,
			  uint64_t addr, uint64_t key, void *context)
{
	return rma_vector(ep, iov, desc, count, 0, peer, addr, key, context, 0,
			  true);
}

static ssize_t rma_writemsg(struct fid_ep *ep, const struct fi_msg_rma *msg,
			    uint64_t flags)
{
	return rma(ep, msg, flags, true);
}

static ssize_t rma_writedata(struct fid_ep *ep, const void *buf, size_t len,
			     void *desc, uint64_t data, fi_addr_t peer,
			     uint64_t addr, uint64_t key, void *context)
{
	return rma_vector(ep, &(struct iovec){(void *) buf, len}, &desc, 1,
			  data, peer, addr, key, context, FI_REMOTE_CQ_DATA,
			  true);
}

static ssize_t rma_inject(struct fid_ep *ep, const void *buf, size_t len,
			  fi_addr_t peer, uint64_t addr, uint64_t key)
{
	return inject(ep, buf, len, 0, peer, addr, key, 0);
}

static ssize_t rma_injectdata(struct fid_ep *ep, const void *buf, size_t len,
			      uint64_t data, fi_addr_t peer, uint64_t addr,
			      uint64_t key)
{
	return inject(ep, buf, len, data, peer, addr, key, FI_REMOTE_CQ_DATA);
}

struct fi_ops_rma rdm_rma_ops = {
	.size = sizeof(struct fi_ops_rma),
	.read = rma_read,
	.readv = rma_readv,
	.readmsg = rma_readmsg,
	.write = rma_write,
	.writev = rma_writev,
	.writemsg = rma_writemsg,
	.inject = rma_inject,
	.writedata = rma_writedata,
	.injectdata = rma_injectdata,
};
