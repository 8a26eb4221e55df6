/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * After a move: sends again the packets that the peer has not counted.  The
 * backend's own RMA is not repeated, since its keys may be those of another
 * rail.  Such a transfer starts again in packets.
 */
#include "ledger.h"
#include "message.h"

static bool is_native(const struct rdm_work *work)
{
	return work->kind != RDM_WORK_KEPT && work->kind != RDM_WORK_REPLAY &&
	       work->kind != RDM_WORK_SHORT_SEND &&
	       work->op->flags & RDM_NATIVE;
}

/*
 * A RD_DONE that has not arrived may follow a read that Soft-RoCE has only
 * claimed, so it goes.  An offer that has not arrived loses its keys.
 */
static void revise_packets(struct rdm_ledger *ledger)
{
	struct rdm_work **link = &ledger->kept, *work;
	struct resil_packet *packet;

	while ((work = *link)) {
		packet = rdm_work_packet(work);
		if (packet->header.type == RESIL_PKT_RNDV_REQ)
			packet->rndv.count = 0;
		if (is_native(work)) {
			*link = work->next_kept;
			work->is_kept = false;
			work->kind = RDM_WORK_RMA;
		} else {
			link = &work->next_kept;
		}
	}
	ledger->end = link;
	ledger->replay = ledger->kept;
}

/* The backend has none of them any more. */
static void settle_works(struct rdm_conn *conn)
{
	struct resil_list *entry, *after;
	struct rdm_work *work;

	RESIL_LIST_FOREACH_SAFE(&conn->works, entry, after) {
		work = rdm_work_of(entry);
		if (work->kind == RDM_WORK_RMA ||
		    work->kind == RDM_WORK_READ_BY_COPY) {
			work->op->holds--;
			rdm_work_free(work);
		} else if (!work->is_kept) {
			rdm_work_finish(work);
		}
	}
}

static void restart(struct rdm_op *op)
{
	struct rdm_conn *conn = op->conn;

	op->flags &= ~RDM_NATIVE;
	op->done = 0;
	op->err = op->prov_errno = 0;
	rdm_op_unpin(op);
	/* It is still the request that is being posted. */
	if (op->entry.flags & FI_WRITE)
		return;

	if (conn->sending == op)
		conn->sending = NULL;
	op->holds = 1;
	op->then = NULL;
	if (op->flags & RDM_INTERNAL)
		rdm_op_release(op);
	else if (op->entry.flags & FI_RECV)
		rdm_pull_again(op);
	else
		rdm_soft_read_again(op);
}

static void restart_transfers(struct rdm_conn *conn)
{
	struct resil_list *entry, *after;
	struct rdm_op *op;

	RESIL_LIST_FOREACH_SAFE(&conn->replies, entry, after) {
		if (rdm_op_of(entry)->flags & RDM_NATIVE)
			resil_list_remove(entry);
	}
	RESIL_LIST_FOREACH_SAFE(&conn->ops, entry, after) {
		op = rdm_op_in_conn(entry);
		if (op->flags & RDM_NATIVE)
			restart(op);
	}
	rdm_messages_drop_keys(conn);
}

bool rdm_replay_prepare(struct rdm_conn *conn, uint32_t count)
{
	rdm_ledger_confirm(conn, count);
	if (conn->state >= RDM_LOST)
		return false;
	if (!resil_resume_rewind(&conn->ledger->resume, count)) {
		rdm_conn_break(conn, "packets that its adapter acknowledged "
				     "have not reached it");
		return false;
	}
	revise_packets(conn->ledger);
	settle_works(conn);
	restart_transfers(conn);
	return conn->state < RDM_LOST;
}

/* Another rail has another pool, and may take less without a buffer. */
static int find_buffer(struct rdm_work *work)
{
	struct rdm_rail *rail = work->conn->rail;
	struct rdm_work before = *work;

	if (work->buffer ?
		    work->rail == rail :
		    work->len - sizeof(struct resil_header) < rail->short_bound)
		return 0;
	if (rdm_work_take_buffer(work))
		return -FI_EAGAIN;
	memcpy(work->buffer->bytes, rdm_work_packet(&before), work->len);
	rdm_work_put_buffer(&before);
	return 0;
}

static int post_again(struct rdm_work *work)
{
	struct rdm_conn *conn = work->conn;
	struct iovec iov = {rdm_work_packet(work), work->len};
	struct fi_msg msg = {&iov, NULL, 1, 0, work};
	uint64_t flags = FI_COMPLETION;
	int ret;

	if (work->buffer)
		msg.desc = &work->buffer->desc;
	else if (conn->rail->port->needs_desc)
		flags |= FI_INJECT;
	if (work->kind == RDM_WORK_SEND)
		flags |= work->lower_flags;
	rdm_ledger_stamp(conn, iov.iov_base);
	ret = rdm_conn_posted(conn, fi_sendmsg(conn->lower, &msg, flags));
	if (ret)
		return ret;

	if (work->kind == RDM_WORK_KEPT)
		work->kind = RDM_WORK_REPLAY;
	else
		resil_list_remove(&work->link);
	resil_list_insert(&conn->works, &work->link);
	work->serial = ++conn->last_serial;
	work->covers = ++conn->ledger->resume.sent;
	work->has_failed = false;
	return 0;
}

int rdm_replay_post(struct rdm_conn *conn)
{
	struct rdm_ledger *ledger = conn->ledger;
	int ret;

	for (; ledger->replay; ledger->replay = ledger->replay->next_kept) {
		ret = conn->state == RDM_CONNECTED ?
			      find_buffer(ledger->replay) :
			      -FI_EAGAIN;
		if (!ret)
			ret = post_again(ledger->replay);
		if (ret)
			return ret;
	}
	rdm_conn_update_ready(conn);
	return 0;
}
