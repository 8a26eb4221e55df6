/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Posting to the backend.  The program's requests keep their order because only
 * one may wait at a time.  Replies have a queue of their own, so that none
 * waits behind a request.
 */
#include <errno.h>

#include "ledger.h"

#define UNTRACKED_INJECTS 63
#define MOST_TRACKERS	  1024

struct rdm_work *rdm_work_new(struct rdm_op *op, enum rdm_work_kind kind)
{
	struct rdm_work *work = rdm_slab_get(&op->conn->ep->domain->works);

	if (!work)
		return NULL;
	work->kind = kind;
	work->conn = op->conn;
	work->op = op;
	work->buffer = NULL;
	work->serial = ++op->conn->last_serial;
	work->has_failed = false;
	op->conn->sure_sends = op->conn->quiet_sends = 0;
	resil_list_insert(&op->conn->works, &work->link);
	return work;
}

int rdm_conn_posted(struct rdm_conn *conn, ssize_t ret)
{
	if (!ret || !conn->ledger || !rdm_is_loss((int) -ret))
		return (int) ret;
	rdm_conn_fail(conn, NULL);
	return -FI_EAGAIN;
}

int rdm_work_posted(struct rdm_work *work, ssize_t ret)
{
	struct rdm_conn *conn = work->conn;

	if (ret) {
		rdm_work_free(work);
		return rdm_conn_posted(conn, ret);
	}
	work->op->holds++;
	if (!conn->ledger)
		return 0;
	if (work->kind == RDM_WORK_SEND &&
	    rdm_is_counted(work->op->packet.header.type))
		rdm_ledger_keep(conn->ledger, work);
	work->covers = conn->ledger->resume.sent;
	return 0;
}

bool rdm_is_loss(int err)
{
	return err == ENOTCONN || err == ECONNRESET || err == ECONNABORTED ||
	       err == EPIPE || err == ESHUTDOWN || err == ETIMEDOUT ||
	       err == EHOSTUNREACH || err == EHOSTDOWN || err == ENETUNREACH ||
	       err == FI_EOPBADSTATE;
}

/* Neither the program's memory nor ours needs a registration for this. */
static bool can_gather(const struct rdm_op *op)
{
	const struct rdm_port *port = op->conn->rail->port;

	return !port->needs_desc && !op->conn->ledger &&
	       port->lower_info->tx_attr->iov_limit > 1 &&
	       op->vector.count == 1 && !op->vector.has_device &&
	       !(op->flags & (FI_INJECT | RDM_BY_COPY));
}

static int fill_packet(struct rdm_op *op, struct resil_packet *packet,
		       size_t len)
{
	packet->header = op->packet.header;
	if (op->conn->ledger)
		rdm_ledger_stamp(op->conn, &packet->header);
	if (op->payload_len)
		memcpy(packet->bytes, op->payload, op->payload_len);
	return len ? rdm_vector_read(op->conn->ep->domain, &op->vector,
				     op->done,
				     (char *) packet + sizeof(packet->header) +
					     op->payload_len,
				     len) :
		     0;
}

static int post_packet(struct rdm_op *op, size_t len, uint64_t flags)
{
	struct rdm_work *work = rdm_work_new(op, RDM_WORK_SEND);
	const struct rdm_rail *rail = op->conn->rail;
	struct iovec iov[2] = {
		{NULL, sizeof(struct resil_header) + op->payload_len + len}};
	struct fi_msg msg = {iov, NULL, 1, 0, work};
	size_t copied = len;
	int ret = 0;

	if (!work)
		return -FI_ENOMEM;
	work->len = iov->iov_len;
	work->lower_flags = flags;
	iov->iov_base = &work->packet;
	if (op->payload_len + len < rail->short_bound) {
		flags |= rail->port->needs_desc ? FI_INJECT : 0;
	} else if (len && !op->payload_len && can_gather(op)) {
		iov[msg.iov_count++] = (struct iovec){
			(char *) op->vector.iov->iov_base + op->done, len};
		iov->iov_len -= len;
		copied = 0;
	} else if (!(ret = rdm_work_take_buffer(work))) {
		iov->iov_base = work->buffer->bytes;
		msg.desc = &work->buffer->desc;
	}
	if (!ret)
		ret = fill_packet(op, iov->iov_base, copied);
	ret = rdm_work_posted(work, ret ? ret :
					  fi_sendmsg(op->conn->lower, &msg,
						     flags | FI_COMPLETION));
	if (!ret)
		op->done += len;
	return ret;
}

int rdm_post_packet(struct rdm_op *op, size_t len, uint64_t flags)
{
	if (rdm_ledger_blocks(op->conn) &&
	    rdm_is_counted(op->packet.header.type))
		return -FI_EAGAIN;
	return post_packet(op, len, flags);
}

int rdm_post_control(struct rdm_op *op)
{
	return rdm_post_packet(op, 0, 0);
}

int rdm_post_data(struct rdm_op *op)
{
	size_t most = op->conn->ep->domain->shape.buffer_size;
	int ret;

	do {
		op->packet.header.control = op->packet.header.data + op->done;
		ret = rdm_post_packet(op, RESIL_MIN(op->total - op->done, most),
				      0);
	} while (!ret && op->done < op->total);
	return ret;
}

void rdm_conn_block(struct rdm_conn *conn)
{
	if (conn->state < RDM_LOST && resil_list_is_empty(&conn->link))
		resil_list_insert(&conn->ep->blocked, &conn->link);
}

static void settle(struct rdm_op *op)
{
	/* A rendezvous is owed until its data has been fetched or posted. */
	if (op->flags & RDM_OWED && op->awaits != RDM_AWAITS_MATCH &&
	    !op->then) {
		op->flags &= ~RDM_OWED;
		op->conn->ep->owed--;
	}
	rdm_op_release(op);
}

static void owe(struct rdm_op *op)
{
	op->conn->ep->owed += !(op->flags & RDM_OWED);
	op->flags |= RDM_OWED;
}

/* The peer may have had a part of it, so the connection cannot go on. */
static void give_up(struct rdm_conn *conn, int ret)
{
	if (rdm_is_loss(-ret))
		rdm_conn_fail(conn, NULL);
	else
		rdm_conn_lose(conn, ret == -FI_ENOMEM ? RDM_NO_MEMORY :
							fi_strerror(-ret));
}

int rdm_refused_by_backend(struct rdm_conn *conn, ssize_t ret)
{
	struct rdm_ep *ep = conn->ep;

	if (rdm_is_loss((int) -ret)) {
		rdm_conn_fail(conn, NULL);
		ret = -FI_EAGAIN;
	}
	if (ret == -FI_EAGAIN) {
		rdm_peer_note_retry(conn->peer, RESIL_STATUS_RETRY, 0, 0);
		rdm_progress(ep);
	}
	return (int) ret;
}

/* tcp takes injects without limit, and says nothing of them.  So some have a
 * completion, and stand for the rest. */
int rdm_track_inject(struct rdm_op *op)
{
	struct rdm_conn *conn = op->conn;

	if (!(op->flags & RDM_SILENT) || conn->untracked_left)
		return 0;
	if (conn->trackers >= MOST_TRACKERS)
		return -FI_EAGAIN;
	op->flags |= RDM_TRACKER;
	conn->trackers++;
	return 0;
}

int rdm_refuse(struct rdm_op *op, int ret)
{
	struct rdm_conn *conn = op->conn;

	rdm_op_end(op);
	rdm_op_free(conn->ep->domain, op);
	return rdm_refused_by_backend(conn, ret);
}

static void show_transmit(struct rdm_op *op)
{
	struct rdm_domain *domain = op->conn->ep->domain;
	struct rdm_peer *peer = op->conn->peer;
	uint64_t flags = op->entry.flags;
	enum resil_status_kind kind = RESIL_STATUS_WRITE;

	if (flags & FI_SEND) {
		kind = op->awaits == RDM_AWAITS_MATCH ? RESIL_STATUS_OFFER :
							RESIL_STATUS_SEND;
		peer->sent++;
	} else if (flags & FI_ATOMIC) {
		kind = RESIL_STATUS_ATOMIC;
	} else if (flags & FI_READ) {
		kind = RESIL_STATUS_READ;
	}
	*(kind == RESIL_STATUS_READ ? &peer->status->bytes_received :
				      &peer->status->bytes_sent) += op->total;
	rdm_note_move(domain);
	rdm_op_show(domain, op, kind, peer->id, rdm_note_call(domain),
		    op->total, flags & FI_TAGGED ? op->packet.header.tag : 0,
		    0);
}

static void count_transmit(struct rdm_op *op)
{
	struct rdm_conn *conn = op->conn;

	/* Offers may wait for long, and must not keep back the message that
	 * their receiver wants first. */
	if (conn->throttles_us && op->awaits == RDM_AWAITS_MATCH) {
		conn->trackers -= !!(op->flags & RDM_TRACKER);
		op->flags &= ~RDM_TRACKER;
		return;
	}
	op->flags |= RDM_TRANSMIT;
	conn->ep->transmits_left--;
	/* A full queue must hold one whose completion wakes a sleeper. */
	if (op->flags & RDM_TRACKER)
		conn->untracked_left = (unsigned int) RESIL_MIN(
			UNTRACKED_INJECTS,
			conn->rail->lower_info->tx_attr->size / 2);
}

int rdm_transmit(struct rdm_op *op, rdm_post_fn *post)
{
	struct rdm_conn *conn = op->conn;
	unsigned int holds = op->holds;
	int ret;

	assert(conn->is_ready && !conn->sending);
	ret = post(op);
	if (ret && op->holds == holds)
		return rdm_refuse(op, ret);
	count_transmit(op);
	show_transmit(op);
	if (ret || op->awaits == RDM_AWAITS_MATCH)
		owe(op);
	if (!ret) {
		rdm_op_release(op);
		return 0;
	}

	if (ret == -FI_EAGAIN && op->flags & FI_INJECT)
		ret = rdm_op_keep_data(op) ? -FI_ENOMEM : ret;
	if (ret != -FI_EAGAIN) {
		give_up(conn, ret);
		rdm_attend_to_connections(conn->ep);
		return 0;
	}
	op->post = post;
	conn->sending = op;
	rdm_conn_update_ready(conn);
	rdm_conn_block(conn);
	return 0;
}

static void queue_reply(struct rdm_op *op)
{
	/* A peer's operation would wait for ever for such an answer. */
	if (op->packet.header.type == RESIL_PKT_ACK ||
	    op->packet.header.type == RESIL_PKT_ATOMIC_RESP ||
	    op->flags & RDM_SAFE)
		owe(op);
	resil_list_insert(&op->conn->replies, &op->posted.link);
	rdm_conn_block(op->conn);
}

void rdm_reply(struct rdm_op *op, rdm_post_fn *post)
{
	struct rdm_conn *conn = op->conn;
	int ret = -FI_EAGAIN;

	op->post = post;
	if (conn->state == RDM_CONNECTED && resil_list_is_empty(&conn->replies))
		ret = op->post(op);
	if (!ret)
		settle(op);
	else if (ret != -FI_EAGAIN)
		give_up(conn, ret);
	else
		queue_reply(op);
}

struct rdm_op *rdm_control_new(struct rdm_conn *conn,
			       enum resil_packet_type type, uint64_t msg_id)
{
	struct rdm_op *op =
		rdm_op_new(conn->ep, RDM_INTERNAL | RDM_SILENT, 0, NULL, NULL);

	if (!op) {
		rdm_conn_break(conn, RDM_NO_MEMORY);
		return NULL;
	}
	rdm_op_begin(op, conn);
	op->packet.header = rdm_header(conn, type, msg_id);
	return op;
}

void rdm_send_control(struct rdm_conn *conn, enum resil_packet_type type,
		      uint64_t msg_id, uint64_t control)
{
	struct rdm_op *op = rdm_control_new(conn, type, msg_id);

	if (!op)
		return;
	op->packet.header.control = control;
	rdm_reply(op, rdm_post_control);
}

void rdm_acknowledge(struct rdm_conn *conn, uint64_t msg_id)
{
	struct rdm_op *op = rdm_op_of(conn->replies.prev);
	unsigned char *ids;

	if (!resil_list_is_empty(&conn->replies) &&
	    op->packet.header.type == RESIL_PKT_ACK &&
	    !op->packet.header.control &&
	    op->payload_len < RESIL_SHORT_PAYLOAD) {
		ids = rdm_op_make_payload(op, op->payload_len + sizeof(msg_id));
		memcpy(ids + op->payload_len - sizeof(msg_id), &msg_id,
		       sizeof(msg_id));
		return;
	}
	op = rdm_control_new(conn, RESIL_PKT_ACK, msg_id);
	if (!op)
		return;
	op->post = rdm_post_control;
	queue_reply(op);
}

/* verbs calls this as a receive is posted. */
ssize_t rdm_conn_owe_credits(struct fid_ep *lower, uint64_t credits)
{
	struct rdm_conn *conn = lower->fid.context;

	conn->credits_owed += credits;
	rdm_conn_block(conn);
	return 0;
}

static int post_credits(struct rdm_conn *conn)
{
	struct rdm_op *op = conn->credits_owed ?
				    rdm_control_new(conn, RESIL_PKT_CREDIT, 0) :
				    NULL;
	int ret;

	if (!op)
		return 0;
	op->packet.header.control = conn->credits_owed;
	ret = rdm_post_packet(op, 0, resil_priority_flag());
	if (!ret)
		conn->credits_owed = 0;
	rdm_op_release(op);
	return ret;
}

static int post_replies(struct rdm_conn *conn)
{
	struct rdm_op *op;
	int ret;

	while (!resil_list_is_empty(&conn->replies) &&
	       conn->state == RDM_CONNECTED) {
		op = rdm_op_of(conn->replies.next);
		ret = op->post(op);
		if (ret)
			return ret;
		resil_list_remove(&op->posted.link);
		settle(op);
	}
	return 0;
}

static int post_request(struct rdm_conn *conn)
{
	struct rdm_op *op = conn->sending;
	int ret;

	if (!op || conn->state != RDM_CONNECTED)
		return 0;
	ret = op->post(op);
	if (ret)
		return ret;
	conn->sending = NULL;
	rdm_conn_update_ready(conn);
	settle(op);
	return 0;
}

static int worse(int ret, int other)
{
	return !ret || (ret == -FI_EAGAIN && other) ? other : ret;
}

static int post_all(struct rdm_conn *conn)
{
	int ret = rdm_receives_fill(conn->rail, conn);

	if (conn->state != RDM_CONNECTED)
		return 0;
	ret = worse(ret, post_credits(conn));
	if (conn->ledger && conn->state == RDM_CONNECTED)
		ret = worse(ret, rdm_ledger_post(conn));
	/*
	 * They take turns, so that a stream of either cannot hold up the other.
	 */
	conn->request_is_first = !conn->request_is_first;
	if (conn->request_is_first)
		ret = worse(ret, post_request(conn));
	ret = worse(ret, post_replies(conn));
	return conn->request_is_first ? ret : worse(ret, post_request(conn));
}

void rdm_post_blocked(struct rdm_ep *ep)
{
	struct resil_list turn, *entry;
	struct rdm_conn *conn;
	int ret;

	if (resil_list_is_empty(&ep->blocked))
		return;
	resil_list_insert(ep->blocked.next, &turn);
	resil_list_leave(&ep->blocked);
	/* Each has its turn at being first, and so at buffers that have come
	 * back. */
	entry = turn.next;
	resil_list_remove(entry);
	resil_list_insert(&turn, entry);

	while (!resil_list_is_empty(&turn)) {
		conn = resil_container(turn.next, struct rdm_conn, link);
		resil_list_leave(&conn->link);
		ret = post_all(conn);
		if (ret == -FI_EAGAIN)
			rdm_conn_block(conn);
		else if (ret)
			give_up(conn, ret);
	}
}
