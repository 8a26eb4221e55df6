/* SPDX-License-Identifier: BSD-2-Clause */
#include "conn.h"

static void report_to_program(struct rdm_ep *ep, struct rdm_op *op)
{
	struct rdm_cq *cq = op->entry.flags & (FI_RECV | FI_REMOTE_WRITE) ?
				    ep->rx.cq :
				    ep->tx.cq;
	bool is_one_sided = op->entry.flags & (FI_RMA | FI_ATOMIC);

	if (!op->err && !ep->is_closing) {
		rdm_op_succeed(ep, cq, op);
		return;
	}
	if (!ep->is_closing)
		rdm_cntr_count(op->cntr, true);
	/* MPICH waits for injected RMA by its counter of successes alone. */
	if (ep->is_closing || (op->flags & RDM_SILENT && !is_one_sided) ||
	    !cq) {
		rdm_op_free(ep->domain, op);
		return;
	}
	if (is_one_sided && ep->domain->shape.ignores_resets)
		op->err = FI_ESHUTDOWN;
	resil_list_insert(&cq->ended, &op->posted.link);
	rdm_waiter_wake(&cq->waiter);
}

/* A multi-receive buffer is the program's again only when nothing more goes
 * into it. */
void rdm_op_complete(struct rdm_ep *ep, struct rdm_op *op)
{
	struct rdm_op *parent = op->parent;
	bool releases =
		parent && !--parent->parts && !(parent->flags & FI_MULTI_RECV);

	op->parent = NULL;
	if (releases && !parent->err) {
		op->entry.flags |= FI_MULTI_RECV;
		op->flags |= FI_COMPLETION;
	}
	report_to_program(ep, op);
	if (releases && parent->err)
		report_to_program(ep, parent);
	else if (releases)
		rdm_op_free(ep->domain, parent);
}

void rdm_op_fail(struct rdm_ep *ep, struct rdm_op *op, int err, int prov_errno)
{
	op->err = err;
	op->prov_errno = prov_errno;
	rdm_op_complete(ep, op);
}

void rdm_op_begin(struct rdm_op *op, struct rdm_conn *conn)
{
	RDM_ASSERT_LOCKED(conn->ep->domain);
	op->conn = conn;
	op->holds = 1;
	op->id = 0;
	op->total = op->done = op->received = op->payload_len = 0;
	resil_list_insert(&conn->ops, &op->in_conn);
}

void rdm_op_unpin(struct rdm_op *op)
{
	size_t i;

	for (i = 0; i < RESIL_IOV_LIMIT; i++) {
		if (op->pins[i].mr)
			resil_unpin(&op->pins[i], RESIL_PIN_PROGRAM);
	}
}

static void forget_answer(struct rdm_op *op)
{
	rdm_table_remove(&op->conn->ep->answers, (uint32_t) op->id);
	op->awaits = RDM_AWAITS_NOTHING;
}

void rdm_op_end(struct rdm_op *op)
{
	struct rdm_conn *conn = op->conn;

	if (op->awaits)
		forget_answer(op);
	if (op->status)
		rdm_op_hide(op);
	rdm_op_unpin(op);
	if (op->copy)
		free(op->copy);
	op->copy = NULL;
	op->then = NULL;
	conn->ep->transmits_left += !!(op->flags & RDM_TRANSMIT);
	conn->ep->owed -= !!(op->flags & RDM_OWED);
	conn->trackers -= !!(op->flags & RDM_TRACKER);
	conn->soft_ops -= !!(op->flags & RDM_SOFT);
	resil_list_remove(&op->in_conn);
}

void rdm_op_release(struct rdm_op *op)
{
	void (*then)(struct rdm_op * op) = op->then;

	assert(op->holds);
	if (--op->holds)
		return;
	if (then && !op->err) {
		op->then = NULL;
		op->holds = 1;
		then(op);
		return;
	}
	if (!op->err && op->overflow)
		op->err = FI_ETRUNC;
	if (!(op->flags & RDM_INTERNAL))
		rdm_note_move(op->conn->ep->domain);
	rdm_op_end(op);
	rdm_op_complete(op->conn->ep, op);
}

int rdm_op_await(struct rdm_op *op, enum rdm_await answer)
{
	struct rdm_ep *ep = op->conn->ep;
	uint32_t index;

	assert(!op->awaits);
	if (rdm_table_add(&ep->answers, op, &index))
		return -FI_ENOMEM;
	/* Never 0, and not soon the same again. */
	op->id = (uint64_t) (++ep->last_serial % INT32_MAX + 1) << 32 | index;
	op->awaits = answer;
	op->holds++;
	return 0;
}

void rdm_op_answered(struct rdm_op *op)
{
	forget_answer(op);
	rdm_op_release(op);
}

struct rdm_op *rdm_op_find(struct rdm_conn *conn, uint64_t id)
{
	struct rdm_op *op = rdm_table_at(&conn->ep->answers, (uint32_t) id);

	return op && op->id == id && op->conn == conn ? op : NULL;
}

void *rdm_op_make_payload(struct rdm_op *op, size_t len)
{
	void *room = len <= sizeof(op->packet.bytes) ? op->packet.bytes :
						       (op->copy = malloc(len));

	op->payload = room;
	op->payload_len = len;
	return room;
}

int rdm_op_keep_data(struct rdm_op *op)
{
	size_t len = op->vector.len;
	int ret;

	if (op->copy || !len)
		return 0;
	op->copy = malloc(len);
	if (!op->copy)
		return -FI_ENOMEM;
	ret = rdm_vector_read(op->conn->ep->domain, &op->vector, 0, op->copy,
			      len);
	rdm_vector_set_one(&op->vector, op->copy, len, NULL);
	return ret;
}

/* The program's registrations are on the first rail alone. */
static struct rdm_mr *own_region(const struct rdm_op *op, size_t part)
{
	return rdm_conn_is_on_standby(op->conn) ? NULL : op->vector.mr[part];
}

static bool serves(const struct rdm_mr *mr, uint64_t access)
{
	return mr && mr->pin.mr &&
	       (mr->is_device || (mr->lower_access & access) == access);
}

int rdm_op_pin(struct rdm_op *op, uint64_t access)
{
	struct rdm_vector *vector = &op->vector;
	size_t left = op->total, len, i;
	int ret = 0;

	for (i = 0; i < vector->count && left && !ret; i++, left -= len) {
		len = RESIL_MIN(left, vector->iov[i].iov_len);
		if (!serves(own_region(op, i), access))
			ret = resil_pin(&op->conn->rail->port->pinner,
					RESIL_PIN_PROGRAM,
					vector->iov[i].iov_base, len, access,
					&op->pins[i]);
	}
	if (ret)
		rdm_op_unpin(op);
	return ret;
}

struct fid_mr *rdm_op_region(const struct rdm_op *op, size_t part)
{
	if (op->pins[part].mr)
		return op->pins[part].mr;
	return own_region(op, part) ? own_region(op, part)->pin.mr : NULL;
}
