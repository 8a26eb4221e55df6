/* SPDX-License-Identifier: BSD-2-Clause */
/* The program's sends: in one packet, in segments, or by rendezvous. */
#include "ledger.h"
#include "message.h"

#define ACKED (FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE)

/*
 * A look at the socket is a system call, so only a run of short sends gets one.
 */
#define QUIET_SENDS	4
#define MOST_SURE_SENDS 255
/* What the kernel charges for a packet of its own, at most. */
#define SOCKET_CHARGE 2048

static const uint64_t entry_flags[] = {
	[RESIL_OP_MSG] = FI_SEND | FI_MSG,
	[RESIL_OP_TAGGED] = FI_SEND | FI_TAGGED,
};

static inline void write_header(struct resil_header *header,
				const struct rdm_conn *conn,
				enum resil_packet_op kind, size_t len,
				uint64_t flags, uint64_t data, uint64_t tag)
{
	*header = rdm_header(conn, RESIL_PKT_EAGER, 0);
	header->op = (uint8_t) kind;
	header->flags = (uint32_t) (flags & FI_REMOTE_CQ_DATA);
	header->size = len;
	header->data = data;
	header->tag = tag;
}

/* A plain peer's backend acknowledges in its stead. */
static uint64_t lower_flags(const struct rdm_op *op)
{
	return op->awaits ? 0 : op->flags & ACKED;
}

static int post_eager(struct rdm_op *op)
{
	return rdm_post_packet(op, op->total, lower_flags(op));
}

static int post_segments(struct rdm_op *op)
{
	size_t size = op->conn->ep->domain->shape.segment_size, len;
	struct resil_header *header = &op->packet.header;
	int ret = 0;

	while (!ret && op->done < op->total) {
		len = RESIL_MIN(op->total - op->done, size);
		header->seg_size = (uint16_t) len;
		header->seg_no = (uint32_t) (op->done / size);
		header->control = !op->done ? RESIL_SEG_FIRST :
				  op->done + len < op->total ?
					      RESIL_SEG_MIDDLE :
					      RESIL_SEG_LAST;
		ret = rdm_post_packet(op, len,
				      header->control == RESIL_SEG_LAST ?
					      lower_flags(op) :
					      0);
	}
	return ret;
}

static bool needs_rndv(const struct rdm_op *op)
{
	const struct rdm_conn *conn = op->conn;
	const struct rdm_shape *shape = &conn->ep->domain->shape;

	/* The receiver would keep as much for the request as for a short
	 * message. */
	if (conn->throttles_us)
		return op->total > RESIL_SHORT_PAYLOAD;
	return op->total > shape->eager_limit &&
	       (op->total > shape->segment_limit || op->vector.has_device ||
		!(shape->may_segment || conn->remote.is_resil));
}

static int start_send(struct rdm_op *op)
{
	struct resil_header *header = &op->packet.header;
	struct rdm_conn *conn = op->conn;

	if (needs_rndv(op))
		return rdm_send_rndv(op);
	if (op->flags & (conn->rail->port->is_iwarp ? ACKED :
						      FI_DELIVERY_COMPLETE) &&
	    conn->remote.is_resil) {
		if (rdm_op_await(op, RDM_AWAITS_ACK))
			return rdm_refuse(op, -FI_ENOMEM);
		header->flags |= RESIL_PKT_WANTS_ACK;
		header->msg_id = op->id;
	}
	if (op->total <= conn->ep->domain->shape.eager_limit)
		return rdm_transmit(op, post_eager);
	header->type = RESIL_PKT_SEGMENT;
	/* rxm tells a message by its id until the last segment is matched. */
	if (!op->awaits)
		header->msg_id = (uint64_t) ++conn->ep->last_serial << 32 |
				 UINT32_MAX >> 1;
	return rdm_transmit(op, post_segments);
}

static RESIL_NOINLINE ssize_t send_any(struct rdm_ep *ep,
				       enum resil_packet_op kind,
				       const struct fi_msg_tagged *msg,
				       uint64_t flags)
{
	struct rdm_conn *conn;
	struct rdm_op *op;
	int ret = rdm_conn_get(ep, msg->addr, &conn);

	if (ret)
		return ret;
	op = rdm_op_new(ep, flags, entry_flags[kind], ep->cntrs[RDM_COUNT_SEND],
			msg->context);
	if (!op)
		return -FI_ENOMEM;
	rdm_op_begin(op, conn);
	ret = rdm_vector_set(&op->vector, ep->domain, msg->msg_iov, msg->desc,
			     msg->iov_count);
	op->total = op->vector.len;
	if (!ret && flags & FI_INJECT && op->total > ep->inject_size)
		ret = -FI_EMSGSIZE;
	if (!ret)
		ret = rdm_track_inject(op);
	if (ret)
		return rdm_refuse(op, ret);
	write_header(&op->packet.header, conn, kind, op->total, flags,
		     msg->data, msg->tag);
	return start_send(op);
}

static RESIL_SLOW_PATH ssize_t undo_short(struct rdm_conn *conn,
					  struct rdm_op *op, ssize_t ret)
{
	rdm_op_free(conn->ep->domain, op);
	return rdm_refused_by_backend(conn, ret);
}

/* tcp answers a peer's read by itself, and may fill the socket with that. */
static inline bool may_be_read(const struct rdm_domain *domain)
{
	return domain->shape.is_rma_target && domain->regions;
}

/*
 * tcp completes a send once the socket has it.  If the socket has room and
 * nothing waits in tcp, an inject gets there at once, and so needs no
 * completion.
 */
RESIL_NOINLINE void rdm_short_send_done(struct rdm_conn *conn)
{
	if (conn->quiet_sends < QUIET_SENDS || may_be_read(conn->ep->domain) ||
	    conn->state != RDM_CONNECTED ||
	    !resil_list_is_empty(&conn->works) ||
	    !resil_list_is_empty(&conn->ops))
		return;
	conn->sure_sends = (int) RESIL_MIN(resil_msg_socket_room(conn->lower) /
						   SOCKET_CHARGE,
					   MOST_SURE_SENDS);
	if (!conn->sure_sends)
		conn->quiet_sends = 0;
}

static RESIL_NOINLINE ssize_t send_short(struct rdm_conn *conn,
					 struct rdm_op *op,
					 const struct resil_header *header,
					 const void *buf)
{
	struct rdm_domain *domain = conn->ep->domain;
	struct rdm_work *work = rdm_slab_get(&domain->works);
	size_t len = sizeof(*header) + header->size;
	ssize_t ret;

	if (!work)
		return undo_short(conn, op, -FI_ENOMEM);
	work->kind = RDM_WORK_SHORT_SEND;
	work->conn = conn;
	work->op = op;
	work->serial = ++conn->last_serial;
	work->len = len;
	work->buffer = NULL;
	work->packet.header = *header;
	if (conn->ledger) {
		if (RESIL_UNLIKELY(rdm_ledger_is_full(conn))) {
			rdm_slab_put(&domain->works, work);
			return undo_short(conn, op, -FI_EAGAIN);
		}
		rdm_ledger_stamp(conn, &work->packet.header);
	}
	if (header->size)
		memcpy(work->packet.bytes, buf, header->size);
	if (conn->rail->port->needs_desc)
		ret = fi_sendmsg(
			conn->lower,
			&(struct fi_msg){&(struct iovec){&work->packet, len},
					 NULL, 1, 0, work},
			FI_INJECT | FI_COMPLETION);
	else
		ret = fi_send(conn->lower, &work->packet, len, NULL, 0, work);
	if (ret) {
		rdm_slab_put(&domain->works, work);
		return undo_short(conn, op, ret);
	}
	if (conn->ledger) {
		rdm_ledger_keep(conn->ledger, work);
		work->covers = conn->ledger->resume.sent;
		work->has_failed = false;
	}
	resil_list_insert(&conn->works, &work->link);
	rdm_peer_count_sent(conn->peer, header->size);
	rdm_op_show(domain, op, RESIL_STATUS_SEND, conn->peer->id,
		    rdm_note_call(domain), header->size, header->tag, 0);
	conn->sure_sends = 0;
	conn->quiet_sends += conn->quiet_sends < QUIET_SENDS;
	conn->ep->transmits_left--;
	return 0;
}

static inline ssize_t inject_packet(struct rdm_conn *conn,
				    struct resil_packet *packet,
				    const void *buf, size_t len)
{
	if (len)
		memcpy(packet->bytes, buf, len);
	return fi_inject(conn->lower, packet, sizeof(packet->header) + len, 0);
}

/* With a ledger, the packet is made where it will be kept. */
static inline ssize_t inject_eager(struct rdm_conn *conn,
				   enum resil_packet_op kind, const void *buf,
				   size_t len, uint64_t flags, uint64_t data,
				   uint64_t tag)
{
	struct rdm_slab *works = &conn->ep->domain->works;
	struct resil_packet packet;
	struct rdm_work *work;
	ssize_t ret;

	if (!conn->ledger) {
		write_header(&packet.header, conn, kind, len, flags, data, tag);
		return inject_packet(conn, &packet, buf, len);
	}
	work = rdm_slab_get(works);
	if (RESIL_UNLIKELY(!work))
		return -FI_ENOMEM;
	work->kind = RDM_WORK_KEPT;
	work->conn = conn;
	work->buffer = NULL;
	work->len = sizeof(packet.header) + len;
	write_header(&work->packet.header, conn, kind, len, flags, data, tag);
	rdm_ledger_stamp(conn, &work->packet.header);
	ret = inject_packet(conn, &work->packet, buf, len);
	if (RESIL_UNLIKELY(ret))
		rdm_slab_put(works, work);
	else
		rdm_ledger_keep(conn->ledger, work);
	return ret;
}

static inline ssize_t send_one(struct fid_ep *ep_fid, enum resil_packet_op kind,
			       const void *buf, size_t len, void *desc,
			       uint64_t data, fi_addr_t peer, uint64_t tag,
			       void *context, uint64_t flags)
{
	struct rdm_ep *ep = rdm_ep_of(ep_fid);
	struct resil_header header;
	struct rdm_conn *conn;
	struct rdm_op *op;
	ssize_t ret;

	rdm_lock(ep->domain);
	conn = rdm_ready_conn(ep, peer);
	if (RESIL_UNLIKELY(!conn || len >= conn->rail->short_bound ||
			   flags & ACKED || (ep->has_hmem && desc))) {
		ret = send_any(ep, kind,
			       &(struct fi_msg_tagged){
				       &(struct iovec){(void *) buf, len},
				       &(void *){desc}, 1, peer, tag, 0,
				       context, data},
			       flags);
		goto unlock;
	}

	op = rdm_op_new(ep, flags, entry_flags[kind], ep->cntrs[RDM_COUNT_SEND],
			context);
	if (RESIL_UNLIKELY(!op)) {
		ret = -FI_ENOMEM;
	} else if (conn->sure_sends <= 0 || may_be_read(ep->domain) ||
		   len >= conn->rail->inject_bound) {
		write_header(&header, conn, kind, len, flags, data, tag);
		ret = send_short(conn, op, &header, buf);
	} else if (RESIL_UNLIKELY(ret = inject_eager(conn, kind, buf, len,
						     flags, data, tag))) {
		ret = undo_short(conn, op, ret);
	} else {
		conn->sure_sends--;
		rdm_peer_count_sent(conn->peer, len);
		(void) rdm_note_call(ep->domain);
		rdm_op_succeed(ep, ep->tx.cq, op);
	}
unlock:
	rdm_unlock(ep->domain);
	return ret;
}

static inline ssize_t inject(struct fid_ep *ep_fid, enum resil_packet_op kind,
			     const void *buf, size_t len, uint64_t data,
			     fi_addr_t peer, uint64_t tag, uint64_t flags)
{
	struct rdm_ep *ep = rdm_ep_of(ep_fid);
	struct rdm_conn *conn;
	ssize_t ret;

	rdm_lock(ep->domain);
	conn = rdm_ready_conn(ep, peer);
	if (RESIL_UNLIKELY(!conn || len >= conn->rail->inject_bound ||
			   !conn->untracked_left ||
			   ep->cntrs[RDM_COUNT_SEND])) {
		ret = send_any(ep, kind,
			       &(struct fi_msg_tagged){
				       &(struct iovec){(void *) buf, len}, NULL,
				       1, peer, tag, 0, NULL, data},
			       flags | FI_INJECT | RDM_SILENT);
		goto unlock;
	}
	ret = inject_eager(conn, kind, buf, len, flags, data, tag);
	if (RESIL_UNLIKELY(ret)) {
		ret = rdm_refused_by_backend(conn, ret);
		goto unlock;
	}
	conn->untracked_left--;
	conn->sure_sends--;
	conn->quiet_sends = 0;
	rdm_peer_count_sent(conn->peer, len);
	(void) rdm_note_call(ep->domain);
unlock:
	rdm_unlock(ep->domain);
	return ret;
}

static RESIL_NOINLINE ssize_t send_vector(struct fid_ep *ep_fid,
					  enum resil_packet_op kind,
					  const struct fi_msg_tagged *msg,
					  uint64_t flags)
{
	struct rdm_ep *ep = rdm_ep_of(ep_fid);
	ssize_t ret;

	flags = (flags & RDM_TX_FLAGS) | ep->tx.forced_flags;
	if (msg->iov_count == 1 && msg->msg_iov)
		return send_one(
			ep_fid, kind, msg->msg_iov->iov_base,
			msg->msg_iov->iov_len,
			msg->desc && ep->domain->shape.reads_desc ? *msg->desc :
								    NULL,
			msg->data, msg->addr, msg->tag, msg->context, flags);
	rdm_lock(ep->domain);
	ret = send_any(ep, kind, msg, flags);
	rdm_unlock(ep->domain);
	return ret;
}

static uint64_t usual(struct fid_ep *ep)
{
	return rdm_ep_of(ep)->send_flags;
}

static RESIL_FLATTEN ssize_t msg_send(struct fid_ep *ep, const void *buf,
				      size_t len, void *desc, fi_addr_t peer,
				      void *context)
{
	return send_one(ep, RESIL_OP_MSG, buf, len, desc, 0, peer, 0, context,
			usual(ep));
}

static ssize_t msg_senddata(struct fid_ep *ep, const void *buf, size_t len,
			    void *desc, uint64_t data, fi_addr_t peer,
			    void *context)
{
	return send_one(ep, RESIL_OP_MSG, buf, len, desc, data, peer, 0,
			context, usual(ep) | FI_REMOTE_CQ_DATA);
}

static ssize_t msg_sendv(struct fid_ep *ep, const struct iovec *iov,
			 void **desc, size_t count, fi_addr_t peer,
			 void *context)
{
	return send_vector(ep, RESIL_OP_MSG,
			   &(struct fi_msg_tagged){iov, desc, count, peer,
						   .context = context},
			   usual(ep));
}

static ssize_t msg_sendmsg(struct fid_ep *ep, const struct fi_msg *msg,
			   uint64_t flags)
{
	return send_vector(ep, RESIL_OP_MSG,
			   &(struct fi_msg_tagged){msg->msg_iov, msg->desc,
						   msg->iov_count, msg->addr, 0,
						   0, msg->context, msg->data},
			   flags);
}

static ssize_t msg_inject(struct fid_ep *ep, const void *buf, size_t len,
			  fi_addr_t peer)
{
	return inject(ep, RESIL_OP_MSG, buf, len, 0, peer, 0, 0);
}

static ssize_t msg_injectdata(struct fid_ep *ep, const void *buf, size_t len,
			      uint64_t data, fi_addr_t peer)
{
	return inject(ep, RESIL_OP_MSG, buf, len, data, peer, 0,
		      FI_REMOTE_CQ_DATA);
}

static RESIL_FLATTEN ssize_t tagged_send(struct fid_ep *ep, const void *buf,
					 size_t len, void *desc, fi_addr_t peer,
					 uint64_t tag, void *context)
{
	return send_one(ep, RESIL_OP_TAGGED, buf, len, desc, 0, peer, tag,
			context, usual(ep));
}

static RESIL_FLATTEN ssize_t tagged_senddata(struct fid_ep *ep, const void *buf,
					     size_t len, void *desc,
					     uint64_t data, fi_addr_t peer,
					     uint64_t tag, void *context)
{
	return send_one(ep, RESIL_OP_TAGGED, buf, len, desc, data, peer, tag,
			context, usual(ep) | FI_REMOTE_CQ_DATA);
}

static ssize_t tagged_sendv(struct fid_ep *ep, const struct iovec *iov,
			    void **desc, size_t count, fi_addr_t peer,
			    uint64_t tag, void *context)
{
	return send_vector(ep, RESIL_OP_TAGGED,
			   &(struct fi_msg_tagged){iov, desc, count, peer, tag,
						   0, context},
			   usual(ep));
}

static ssize_t tagged_sendmsg(struct fid_ep *ep,
			      const struct fi_msg_tagged *msg, uint64_t flags)
{
	return send_vector(ep, RESIL_OP_TAGGED, msg, flags);
}

static RESIL_FLATTEN ssize_t tagged_inject(struct fid_ep *ep, const void *buf,
					   size_t len, fi_addr_t peer,
					   uint64_t tag)
{
	return inject(ep, RESIL_OP_TAGGED, buf, len, 0, peer, tag, 0);
}

static RESIL_FLATTEN ssize_t tagged_injectdata(struct fid_ep *ep,
					       const void *buf, size_t len,
					       uint64_t data, fi_addr_t peer,
					       uint64_t tag)
{
	return inject(ep, RESIL_OP_TAGGED, buf, len, data, peer, tag,
		      FI_REMOTE_CQ_DATA);
}

struct fi_ops_msg rdm_msg_ops = {
	.size = sizeof(struct fi_ops_msg),
	.recv = rdm_msg_recv,
	.recvv = rdm_msg_recvv,
	.recvmsg = rdm_msg_recvmsg,
	.send = msg_send,
	.sendv = msg_sendv,
	.sendmsg = msg_sendmsg,
	.inject = msg_inject,
	.senddata = msg_senddata,
	.injectdata = msg_injectdata,
};

struct fi_ops_tagged rdm_tagged_ops = {
	.size = sizeof(struct fi_ops_tagged),
	.recv = rdm_tagged_recv,
	.recvv = rdm_tagged_recvv,
	.recvmsg = rdm_tagged_recvmsg,
	.send = tagged_send,
	.sendv = tagged_sendv,
	.sendmsg = tagged_sendmsg,
	.inject = tagged_inject,
	.senddata = tagged_senddata,
	.injectdata = tagged_injectdata,
};
