/* SPDX-License-Identifier: BSD-2-Clause */
/* RMA whose data goes in packets: to memory that its owner has had no room to
 * pin, and with failover. */
#include "conn.h"

/* That of being posted, and that of awaiting its answer. */
#define WAITING_HOLDS 2
/* So that it takes a run of writes to make the thread eager. */
#define PROGRAMS_LEAD 8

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

/* The tail must not be taken unless all before it has landed. */
static int post_bulk_and_tail(struct rdm_op *op)
{
	int ret;

	if (op->flags & RDM_NATIVE) {
		ret = op->err ? 0 : rdm_post_bulk(op);
		if (ret || op->holds > WAITING_HOLDS)
			return ret ? ret : -FI_EAGAIN;
		/* If the backend has refused it, the target will say why. */
		op->done = op->err ? 0 : op->done;
		op->err = op->prov_errno = 0;
		op->flags &= ~RDM_NATIVE;
		op->packet.header.seg_no = (uint32_t) op->done;
	}
	return post_writes(op);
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

static int await_answer(struct rdm_op *op, bool writes)
{
	if (rdm_op_await(op, writes ? RDM_AWAITS_ACK : RDM_AWAITS_DATA))
		return -FI_ENOMEM;
	op->packet.header.msg_id = op->id;
	op->flags |= RDM_SOFT;
	op->conn->soft_ops++;
	return 0;
}

int rdm_soft_rma(struct rdm_op *op, bool writes)
{
	if (await_answer(op, writes))
		return rdm_refuse(op, -FI_ENOMEM);
	return rdm_transmit(op, writes ? post_bulk_and_tail : post_reads);
}

void rdm_soft_read_again(struct rdm_op *op)
{
	if (await_answer(op, false))
		rdm_conn_break(op->conn, RDM_NO_MEMORY);
	else
		rdm_reply(op, post_reads);
}

static struct resil_range range_in(const struct resil_header *header)
{
	return (struct resil_range){header->control, header->size, header->key};
}

/*
 * A program may poll the end of a write while the thread stores it, and memcpy
 * stores in any order, and some bytes twice.
 */
static int land(struct rdm_domain *domain, const struct rdm_vector *target,
		const struct resil_packet *packet, size_t len)
{
	const unsigned char *bytes = (const void *) (&packet->header + 1);
	unsigned char *to = target->iov->iov_base;
	uint64_t word;

	if (!(packet->header.flags & RESIL_PKT_IS_LAST) || target->has_device ||
	    !len)
		return rdm_vector_write(domain, target, 0, bytes, len);
	if (len < sizeof(word) || (uintptr_t) (to + len) % sizeof(word)) {
		memcpy(to, bytes, len - 1);
		__atomic_store_n(to + len - 1, bytes[len - 1],
				 __ATOMIC_RELEASE);
		return 0;
	}
	len -= sizeof(word);
	memcpy(to, bytes, len);
	memcpy(&word, bytes + len, sizeof(word));
	__atomic_store_n((uint64_t *) (to + len), word, __ATOMIC_RELEASE);
	return 0;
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
				-land(ep->domain, &target, packet, payload) :
				FI_EACCES;
	conn->write_len += payload;
	if (!(header->flags & RESIL_PKT_IS_LAST))
		return NULL;

	if (!conn->write_err && header->flags & RESIL_PKT_HAS_DATA)
		rdm_take_remote_data(ep, conn->write_len + header->seg_no,
				     header->data);
	if (conn->write_err)
		rdm_send_control(conn, RESIL_PKT_ACK, header->msg_id,
				 (uint64_t) conn->write_err);
	else
		rdm_acknowledge(conn, header->msg_id);
	ep->domain->writes_of_thread =
		rdm_is_own_thread(ep->domain) ?
			RESIL_MIN(ep->domain->writes_of_thread + 1, 1) :
			-PROGRAMS_LEAD;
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
