/* SPDX-License-Identifier: BSD-2-Clause */
/* Long messages: the sender offers one, and its data moves once a receive has
 * matched it. */
#include "message.h"

/* The peer reads it, or, with FI_OFI_RXM_USE_RNDV_WRITE, has us write it. */
#define SOURCE_ACCESS (FI_REMOTE_READ | FI_WRITE)

static void describe_pins(const struct rdm_op *op, struct resil_rndv *rndv)
{
	const struct rdm_vector *vector = &op->vector;
	size_t left = op->total, i;
	const char *base;

	memset(rndv, 0, sizeof(*rndv));
	for (i = 0; left; left -= rndv->ranges[i++].len) {
		if (op->conn->rail->port->uses_addresses)
			base = NULL;
		else
			base = op->pins[i].mr ? vector->iov[i].iov_base :
						vector->mr[i]->base;
		rndv->ranges[i] = (struct resil_range){
			(uintptr_t) vector->iov[i].iov_base - (uintptr_t) base,
			RESIL_MIN(left, vector->iov[i].iov_len),
			fi_mr_key(rdm_op_region(op, i))};
	}
	rndv->count = (uint8_t) i;
}

/* A plain peer can only read it, so it waits for other messages to give up
 * their pins. */
static int wait_for_room(struct rdm_op *op, int ret)
{
	struct rdm_conn *conn = op->conn;
	uint64_t now = resil_now();

	if (ret != -RESIL_ERR_NO_ROOM)
		return resil_msg_explain_pin(conn->rail->port->lower, op->total,
					     ret);
	if (!conn->short_since)
		conn->short_since = now;
	if (op->total <= resil_budget()->whole &&
	    now - conn->short_since < resil_settings()->retry.timeout)
		return -FI_EAGAIN;
	conn->short_since = 0;
	rdm_report_beyond_plain(RESIL_MEMLOCK_EXHAUSTED, op->total);
	return -FI_ENOMEM;
}

static int prepare_offer(struct rdm_op *op, struct resil_rndv *rndv)
{
	struct rdm_conn *conn = op->conn;
	int ret;

	memset(rndv, 0, sizeof(*rndv));
	if (op->flags & FI_INJECT)
		return rdm_op_keep_data(op);
	/* There may be very many, and each pin costs more than its copy. */
	if (conn->throttles_us &&
	    op->total <= conn->ep->domain->shape.segment_limit)
		return 0;
	if (op->vector.has_device && rdm_conn_is_on_standby(conn))
		return 0;
	ret = rdm_op_pin(op, SOURCE_ACCESS);
	if (ret)
		return conn->remote.is_resil ?
			       rdm_fall_back_to_copies(op, ret) :
			       wait_for_room(op, ret);
	conn->short_since = 0;
	describe_pins(op, rndv);
	return 0;
}

int rdm_send_rndv(struct rdm_op *op)
{
	int ret = prepare_offer(
		op, rdm_op_make_payload(op, sizeof(struct resil_rndv)));

	if (!ret)
		ret = rdm_op_await(op, RDM_AWAITS_MATCH);
	if (ret)
		return rdm_refuse(op, ret);
	op->packet.header.type = RESIL_PKT_RNDV_REQ;
	op->packet.header.msg_id = op->id;
	return rdm_transmit(op, rdm_post_control);
}

static struct rdm_op *find_offer(struct rdm_conn *conn,
				 const struct resil_packet *packet)
{
	struct rdm_op *op = rdm_op_find(conn, packet->header.msg_id);

	return op && op->awaits == RDM_AWAITS_MATCH ? op : NULL;
}

#define NO_SUCH_OFFER "it answers no request of ours"

const char *rdm_take_rd_done(struct rdm_conn *conn,
			     const struct resil_packet *packet, size_t payload)
{
	struct rdm_op *op = rdm_op_find(conn, packet->header.msg_id);

	if (!op ||
	    (op->awaits != RDM_AWAITS_MATCH && op->awaits != RDM_AWAITS_DONE))
		return NO_SUCH_OFFER;
	op->flags |= RDM_SAFE;
	rdm_op_answered(op);
	return NULL;
}

const char *rdm_take_pull(struct rdm_conn *conn,
			  const struct resil_packet *packet, size_t payload)
{
	struct rdm_op *op = find_offer(conn, packet);

	if (!op || packet->header.size > op->total)
		return NO_SUCH_OFFER;
	op->awaits = RDM_AWAITS_DONE;
	op->total = packet->header.size;
	op->payload_len = 0;
	op->packet.header =
		rdm_header(conn, RESIL_PKT_DATA, packet->header.control);
	op->holds++;
	rdm_reply(op, rdm_post_data);
	return NULL;
}

static void send_wr_done(struct rdm_op *op)
{
	op->packet.header = rdm_header(op->conn, RESIL_PKT_WR_DONE, op->id);
	op->payload_len = 0;
	rdm_reply(op, rdm_post_control);
}

const char *rdm_take_wr_data(struct rdm_conn *conn,
			     const struct resil_packet *packet, size_t payload)
{
	struct rdm_op *op = find_offer(conn, packet);
	size_t room = 0, i;

	if (!op || !op->packet.rndv.count)
		return NO_SUCH_OFFER;
	op->packet.rndv = packet->rndv;
	for (i = 0; i < packet->rndv.count; i++)
		room += packet->rndv.ranges[i].len;
	op->total = RESIL_MIN(op->total, room);
	op->flags &= ~(uint64_t) FI_REMOTE_CQ_DATA;
	op->then = send_wr_done;
	op->holds++;
	rdm_op_answered(op);
	if (op->total)
		rdm_reply(op, rdm_post_writes);
	else
		rdm_op_release(op);
	return NULL;
}

/*
 * The receive completes only when this has left, so that an exit cannot lose
 * it. On an adapter it has to arrive too: only that shows that the sender still
 * had its memory while we read.
 */
static void send_rd_done(struct rdm_op *recv)
{
	if (!recv->conn->rail->port->is_hca || !recv->packet.rndv.count)
		recv->flags = (recv->flags | RDM_SAFE) & ~RDM_NATIVE;
	recv->packet.header = rdm_header(recv->conn, RESIL_PKT_RD_DONE,
					 recv->packet.header.msg_id);
	rdm_reply(recv, rdm_post_control);
}

/* A plain sender cannot be told, but must not be left waiting. */
static void turn_down(struct rdm_op *recv, int ret)
{
	struct rdm_conn *conn = recv->conn;

	rdm_send_control(
		conn, conn->remote.is_resil ? RESIL_PKT_ACK : RESIL_PKT_RD_DONE,
		recv->packet.header.msg_id,
		conn->remote.is_resil ? (uint64_t) -ret : 0);
	recv->err = -ret;
	recv->overflow = 0;
	rdm_op_release(recv);
}

static void pull(struct rdm_op *recv)
{
	struct rdm_op *request;

	if (rdm_op_await(recv, RDM_AWAITS_DATA)) {
		turn_down(recv, -FI_ENOMEM);
		return;
	}
	request = rdm_control_new(recv->conn, RESIL_PKT_PULL,
				  recv->packet.header.msg_id);
	if (request) {
		request->packet.header.size = recv->total;
		request->packet.header.control = recv->id;
		rdm_reply(request, rdm_post_control);
	}
	rdm_op_release(recv);
}

void rdm_pull_again(struct rdm_op *recv)
{
	recv->packet.rndv.count = 0;
	recv->then = send_rd_done;
	pull(recv);
}

/* Also the answer to a read of unpinned memory, which may have been refused in
 * part. */
const char *rdm_take_data(struct rdm_conn *conn,
			  const struct resil_packet *packet, size_t payload)
{
	struct rdm_op *op = rdm_op_find(conn, packet->header.msg_id);
	int ret;

	if (!op)
		return NULL;
	if (op->awaits != RDM_AWAITS_DATA ||
	    packet->header.control != op->received ||
	    payload > op->total - op->received)
		return "it has data that was not asked for";
	ret = rdm_vector_write(conn->ep->domain, &op->vector, op->received,
			       packet->bytes, payload);
	if (ret && op->then)
		rdm_send_control(conn, RESIL_PKT_ACK, op->packet.header.msg_id,
				 (uint64_t) -ret);
	op->err = -ret;
	op->received += payload;
	if (ret || op->received == op->total)
		rdm_op_answered(op);
	return NULL;
}

/*
 * rxm writes the whole message, so one that does not fit goes by way of a copy.
 */
static void empty_spill(struct rdm_op *recv)
{
	const struct rdm_vector *own = recv->copy;

	recv->err = -rdm_vector_write(recv->conn->ep->domain, own, 0, own + 1,
				      recv->entry.len);
	rdm_op_release(recv);
}

static int make_spill(struct rdm_op *recv, size_t size)
{
	struct rdm_vector *own =
		size < PTRDIFF_MAX / 2 ? malloc(sizeof(*own) + size) : NULL;

	if (!own)
		return -FI_ENOMEM;
	*own = recv->vector;
	recv->copy = own;
	rdm_vector_set_one(&recv->vector, own + 1, size, NULL);
	recv->total = size;
	recv->then = empty_spill;
	return 0;
}

static bool invite_write(struct rdm_op *recv, size_t size)
{
	struct rdm_conn *conn = recv->conn;
	int ret = recv->overflow ? make_spill(recv, size) : 0;
	struct rdm_op *invitation;

	if (!ret && (ret = rdm_op_pin(recv, FI_REMOTE_WRITE)))
		ret = resil_msg_explain_pin(conn->rail->port->lower, size, ret);
	/* Nothing but the end of the connection ends such a sender's wait. */
	if (ret) {
		recv->err = -ret;
		rdm_conn_lose(conn, "its message cannot be pinned here");
		return false;
	}
	invitation = rdm_control_new(conn, RESIL_PKT_WR_DATA,
				     recv->packet.header.msg_id);
	if (!invitation)
		return false;
	describe_pins(recv, rdm_op_make_payload(invitation,
						sizeof(struct resil_rndv)));
	rdm_reply(invitation, rdm_post_control);
	return true;
}

bool rdm_receive_rndv(struct rdm_op *recv, const struct resil_packet *request)
{
	struct rdm_conn *conn = recv->conn;
	int ret;

	recv->packet.header = request->header;
	recv->packet.rndv = request->rndv;
	recv->total = recv->entry.len;
	if (!conn->remote.is_resil && conn->ep->domain->shape.rndv_by_write)
		return invite_write(recv, request->header.size);

	recv->then = send_rd_done;
	if (!recv->total)
		rdm_op_release(recv);
	else if (!request->rndv.count)
		pull(recv);
	else if ((ret = rdm_prepare_rma(recv, FI_READ)))
		turn_down(recv, ret);
	else
		rdm_reply(recv, rdm_post_reads);
	return false;
}
