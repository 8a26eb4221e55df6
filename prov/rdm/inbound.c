/* SPDX-License-Identifier: BSD-2-Clause */
/* Checks each packet, and hands it to the protocol that it belongs to. */
#include "message.h"
#include "move.h"
#include "watch.h"

void rdm_take_fault(struct rdm_conn *conn, const char *fault)
{
	RESIL_TEXT(text, RESIL_MESSAGE_SIZE);
	RESIL_TEXT(peer, 160);

	resil_text_addr(&peer, &conn->address->addr);
	resil_text_add(&text, "%s has sent a packet that cannot be used: %s",
		       peer.buf, fault);
	(void) resil_report_event(&(struct resil_event){
		RESIL_PEER_INCOMPATIBLE, text.buf, NULL, peer.buf});
	rdm_conn_break(conn, "it cannot be understood");
}

void rdm_take_remote_data(struct rdm_ep *ep, size_t len, uint64_t data)
{
	struct rdm_op *op = rdm_op_new(
		ep, FI_COMPLETION, FI_RMA | FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA,
		ep->cntrs[RDM_COUNT_REMOTE_WRITE], NULL);

	if (!op) {
		resil_report(RESIL_BACKEND_UNUSABLE,
			     "the completion of a peer's write is "
			     "lost: " RDM_NO_MEMORY);
		return;
	}
	rdm_note_move(ep->domain);
	op->entry.len = len;
	op->entry.data = data;
	rdm_op_complete(ep, op);
}

static const char *take_start(struct rdm_conn *conn,
			      const struct resil_packet *packet, size_t payload)
{
	if (packet->header.type == RESIL_PKT_RNDV_REQ && !packet->rndv.count &&
	    packet->header.size && !conn->remote.is_resil)
		return "it offers no memory";
	rdm_take_message(conn, &packet->header, packet->bytes, payload);
	return NULL;
}

static const char *take_credits(struct rdm_conn *conn,
				const struct resil_packet *packet,
				size_t payload)
{
	if (conn->has_credits && conn->lower)
		conn->rail->port->flow_ctrl->add_credits(
			conn->lower, packet->header.control);
	return NULL;
}

static const char *take_hello(struct rdm_conn *conn,
			      const struct resil_packet *packet, size_t payload)
{
	rdm_peer_introduce(conn->peer, &packet->hello);
	rdm_loss_check_count(conn, packet->header.control);
	return NULL;
}

static const char *take_goodbye(struct rdm_conn *conn,
				const struct resil_packet *packet,
				size_t payload)
{
	conn->said_goodbye = true;
	conn->may_listen = packet->header.control;
	return NULL;
}

static const char *take_throttle(struct rdm_conn *conn,
				 const struct resil_packet *packet,
				 size_t payload)
{
	conn->throttles_us = packet->header.control;
	return NULL;
}

/* A read of several ranges may be refused more than once. */
static const char *take_answer(struct rdm_conn *conn, uint64_t msg_id,
			       uint64_t err)
{
	struct rdm_op *op = rdm_op_find(conn, msg_id);

	if (!op)
		return NULL;
	if (err > INT16_MAX || (!err && op->awaits != RDM_AWAITS_ACK))
		return "it acknowledges what needs another answer";
	if (err)
		op->err = (int) err;
	if (err && op->flags & RDM_SILENT)
		rdm_report_refusal(conn, op->err);
	rdm_op_answered(op);
	return NULL;
}

static const char *take_ack(struct rdm_conn *conn,
			    const struct resil_packet *packet, size_t payload)
{
	const char *ids = (const char *) packet + sizeof(packet->header);
	uint64_t id = packet->header.msg_id;
	const char *fault = take_answer(conn, id, packet->header.control);
	size_t at;

	for (at = 0; at < payload && !fault; at += sizeof(id)) {
		memcpy(&id, ids + at, sizeof(id));
		fault = take_answer(conn, id, 0);
	}
	return fault;
}

void rdm_report_refusal(const struct rdm_conn *conn, int err)
{
	RESIL_TEXT(text, 400);
	RESIL_TEXT(peer, 160);

	resil_text_addr(&peer, &conn->address->addr);
	resil_text_add(&text,
		       "%s has refused an inject, which has no completion to "
		       "say so: %s",
		       peer.buf, fi_strerror(err));
	(void) resil_report_event(&(struct resil_event){
		RESIL_INJECT_REFUSED, text.buf, NULL, peer.buf});
}

static const char *take_load_answer(struct rdm_conn *conn,
				    const struct resil_packet *packet,
				    size_t payload)
{
	return (conn->trial ? rdm_trial_take_load :
			      rdm_take_load_answer)(conn, packet, payload);
}

static rdm_take_fn *const takers[] = {
	[RESIL_PKT_EAGER] = take_start,
	[RESIL_PKT_SEGMENT] = rdm_take_segment,
	[RESIL_PKT_RNDV_REQ] = take_start,
	[RESIL_PKT_RD_DONE] = rdm_take_rd_done,
	[RESIL_PKT_ATOMIC] = rdm_take_atomic,
	[RESIL_PKT_ATOMIC_RESP] = rdm_take_atomic_result,
	[RESIL_PKT_CREDIT] = take_credits,
	[RESIL_PKT_WR_DATA] = rdm_take_wr_data,
	[RESIL_PKT_WR_DONE] = rdm_take_wr_done,
	[RESIL_PKT_HELLO] = take_hello,
	[RESIL_PKT_GOODBYE] = take_goodbye,
	[RESIL_PKT_ACK] = take_ack,
	[RESIL_PKT_THROTTLE] = take_throttle,
	[RESIL_PKT_PULL] = rdm_take_pull,
	[RESIL_PKT_DATA] = rdm_take_data,
	[RESIL_PKT_WRITE] = rdm_take_write,
	[RESIL_PKT_READ] = rdm_take_read,
	[RESIL_PKT_PROBE] = rdm_take_probe,
	[RESIL_PKT_PROBE_RESP] = rdm_take_probe_answer,
	[RESIL_PKT_TRACE] = rdm_take_trace,
	[RESIL_PKT_LOAD] = rdm_take_load,
	[RESIL_PKT_LOAD_RESP] = take_load_answer,
	[RESIL_PKT_RAILS] = rdm_take_rails,
	[RESIL_PKT_COUNT] = rdm_take_count,
	[RESIL_PKT_TRIAL] = rdm_take_trial,
};

RESIL_NOINLINE void rdm_take_packet(struct rdm_conn *conn,
				    const struct resil_packet *packet,
				    size_t len)
{
	const char *fault = resil_packet_fault(packet, len);

	if (!fault && packet->header.type >= RESIL_PKT_HELLO &&
	    !conn->remote.is_resil)
		fault = "it is of no known type";
	conn->has_spoken = true;
	if (!fault && packet->header.type < RESIL_PKT_PROBE &&
	    packet->header.type != RESIL_PKT_HELLO &&
	    packet->header.type != RESIL_PKT_CREDIT)
		rdm_note_move(conn->ep->domain);
	if (!fault)
		fault = takers[packet->header.type](
			conn, packet, len - sizeof(packet->header));
	if (fault)
		rdm_take_fault(conn, fault);
}
