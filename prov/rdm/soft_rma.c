/* SPDX-License-Identifier: BSD-2-Clause */
/* RMA to memory that its owner has had no room to pin: the data goes in
 * packets. */
#include "conn.h"

/* Each packet names the rest of its range, so a range that is refused gets no
 * byte. */
static void aim(struct rdm_op *op)
{
	struct fi_rma_iov range = rdm_next_range(op);

	op->packet.header.control = range.addr;
	op->packet.header.size = range.len;
	op->packet.header.key = range.key;
}

static int post_writes(struct rdm_op *op)
{
	struct resil_header *header = &op->packet.header;
	size_t len;
	int ret;

	do {
		aim(op);
		len = RESIL_MIN(header->size,
				op->conn->ep->domain->shape.buffer_size);
		header->flags = op->done + len < op->total ?
					0 :
					RESIL_PKT_IS_LAST |
						(op->flags & FI_REMOTE_CQ_DATA);
		ret = rdm_post_packet(op, len, 0);
	} while (!ret && op->done < op->total);
	return ret;
}

static int post_reads(struct rdm_op *op)
{
	int ret;

	do {
		aim(op);
		op->packet.header.data = op->done;
		ret = rdm_post_control(op);
		if (!ret)
			op->done += op->packet.header.size;
	} while (!ret && op->done < op->total);
	return ret;
}

int rdm_soft_rma(struct rdm_op *op, bool writes)
{
	if (rdm_op_await(op, writes ? RDM_AWAITS_ACK : RDM_AWAITS_DATA))
		return rdm_refuse(op, -FI_ENOMEM);
	op->packet.header.msg_id = op->id;
	op->flags |= RDM_SOFT;
	op->conn->soft_ops++;
	return rdm_transmit(op, writes ? post_writes : post_reads);
}

static struct resil_range range_in(const struct resil_header *header)
{
	return (struct resil_range){header->control, header->size, header->key};
}

const char *rdm_take_write(struct rdm_conn *conn,
			   const struct resil_packet *packet, size_t payload)
{
	const struct resil_header *header = &packet->header;
	struct resil_range range = range_in(header);
	struct rdm_ep *ep = conn->ep;
	struct rdm_vector target;

	if (!conn->write_err && range.len)
		conn->write_err =
			rdm_mr_find(ep->domain, &range, FI_REMOTE_WRITE,
				    &target) ?
				-rdm_vector_write(ep->domain, &target, 0,
						  packet->bytes, payload) :
				FI_EACCES;
	conn->write_len += payload;
	if (!(header->flags & RESIL_PKT_IS_LAST))
		return NULL;

	if (!conn->write_err && header->flags & RESIL_PKT_HAS_DATA)
		rdm_take_remote_data(ep, conn->write_len, header->data);
	rdm_send_control(conn, RESIL_PKT_ACK, header->msg_id,
			 (uint64_t) conn->write_err);
	conn->write_err = 0;
	conn->write_len = 0;
	return NULL;
}

/* The program may close the region between two calls. */
static int post_answer(struct rdm_op *op)
{
	struct resil_range *range = op->packet.rndv.ranges;

	if (op->packet.header.type == RESIL_PKT_DATA &&
	    (!range->len || rdm_mr_find(op->conn->ep->domain, range,
					FI_REMOTE_READ, &op->vector)))
		return rdm_post_data(op);
	op->packet.header.type = RESIL_PKT_ACK;
	op->packet.header.control = FI_EACCES;
	return rdm_post_control(op);
}

const char *rdm_take_read(struct rdm_conn *conn,
			  const struct resil_packet *packet, size_t payload)
{
	struct rdm_op *op =
		rdm_control_new(conn, RESIL_PKT_DATA, packet->header.msg_id);

	if (!op)
		return NULL;
	op->flags |= RDM_BY_COPY;
	op->packet.header.data = packet->header.data;
	*op->packet.rndv.ranges = range_in(&packet->header);
	op->total = packet->header.size;
	rdm_reply(op, post_answer);
	return NULL;
}
