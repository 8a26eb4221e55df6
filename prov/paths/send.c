/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Messages on their way out.  A send completes once there is a copy of it.
 * Where there can be none, RDM's buffer is kept until the peer has the message.
 */
#include "paths.h"

/* The peer is then asked for its count, and does not wait for an occasion. */
static bool is_urgent(const struct paths_op *op)
{
	return !op->shelf || op->shelf->left <= 2 * op->shelf->scarce;
}

/*
 * Closing waits for a goodbye's completion.  And after one fi_injectdata, newer
 * verbs sends the same data again with each fi_inject.
 */
static ssize_t send_frame(struct paths_leg *leg, const void *buf, size_t len,
			  const struct paths_mr *mr, uint32_t frame)
{
	ssize_t ret;

	if (len <= leg->inject_size && !paths_is_verbs(leg->lane->path) &&
	    resil_frame_kind(frame) != RESIL_FRAME_GOODBYE)
		return fi_injectdata(leg->ep, buf, len, frame, 0);
	ret = fi_senddata(leg->ep, buf, len, paths_desc(mr, leg), frame, 0,
			  &leg->sent);
	leg->in_flight += !ret;
	return ret;
}

static RESIL_NOINLINE ssize_t post_framed(struct paths_conn *conn,
					  struct paths_op *op)
{
	const struct resil_ledger *ledger = &conn->resume.ledger;
	uint64_t count = op->frame == RESIL_FRAME_GOODBYE ?
				 ledger->received :
				 paths_count_to_tell(conn);
	uint32_t frame = resil_frame_pack(op->frame, ledger->posted, count);
	ssize_t ret;

	if (is_urgent(op))
		frame |= RESIL_FRAME_URGENT;
	ret = send_frame(conn->live, op->buf, op->len, op->mr, frame);
	if (!ret)
		conn->told = count;
	return ret;
}

/* A frame costs both ends, so most messages of data go without one. */
static inline ssize_t post_message(struct paths_conn *conn, struct paths_op *op)
{
	struct paths_leg *leg = conn->live;
	ssize_t ret;

	if (op->frame != RESIL_FRAME_DATA || is_urgent(op) ||
	    !(conn->resume.ledger.posted % PATHS_BATCH))
		return post_framed(conn, op);
	if (op->len <= leg->inject_size)
		return fi_inject(leg->ep, op->buf, op->len, 0);
	ret = fi_send(leg->ep, op->buf, op->len, paths_desc(op->mr, leg), 0,
		      &leg->sent);
	leg->in_flight += !ret;
	return ret;
}

RESIL_SLOW_PATH void paths_put_off(struct paths_conn *conn, ssize_t ret)
{
	if (ret != -FI_EAGAIN) {
		paths_leg_fail(conn->leg, abs((int) ret));
		return;
	}
	PATHS_ENLIST(conn->hub->with_chores, conn, chores);
	paths_hurry(conn->domain);
}

static inline bool post_next(struct paths_conn *conn, struct paths_op *op)
{
	ssize_t ret = op->item.kind == RESIL_ITEM_MESSAGE ?
			      post_message(conn, op) :
			      paths_post_rma(conn->live, op);

	if (RESIL_UNLIKELY(ret))
		paths_put_off(conn, ret);
	else
		resil_ledger_note_posted(&conn->resume.ledger);
	return !ret;
}

void paths_post(struct paths_conn *conn)
{
	const struct resil_ledger *ledger = &conn->resume.ledger;

	while (ledger->unposted && conn->live &&
	       post_next(conn, paths_op_of(ledger->unposted)))
		;
}

/* A message to a peer that has closed its socket would reset what is still
 * unread. */
static bool is_heard(const struct paths_leg *leg)
{
	struct resil_sock_state state;

	return leg->wire.sock < 0 || resil_sock_state(leg->wire.sock, &state) ||
	       state.established;
}

void paths_send_count(struct paths_conn *conn)
{
	uint64_t count = paths_count_to_tell(conn);
	struct paths_leg *leg = conn->leg;
	ssize_t ret = 0;

	if (!leg || leg->err || conn->resume.phase == RESIL_ADRIFT)
		return;
	if (is_heard(leg))
		ret = send_frame(
			leg, NULL, 0, conn->hub->store.mr,
			resil_frame_pack(RESIL_FRAME_COUNT,
					 conn->resume.phase == RESIL_ATTACHED,
					 count));
	conn->must_retell = ret;
	if (ret)
		paths_put_off(conn, ret);
	else
		conn->told = count;
}

/* The rest is told when RDM has posted more receives. */
static void tell_what_is_due(struct paths_conn *conn)
{
	uint64_t count = paths_count_to_tell(conn);
	uint64_t received = conn->resume.ledger.received;

	if (conn->must_retell ||
	    (conn->must_tell && count != conn->told &&
	     (count == received || count - conn->told >= PATHS_BATCH)))
		paths_send_count(conn);
	conn->must_tell &= conn->told != received;
}

void paths_do_chores(struct paths_hub *hub)
{
	struct paths_conn *list = hub->with_chores, *conn;

	hub->with_chores = NULL;
	while ((conn = list)) {
		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference) */
		PATHS_DELIST(list, conn, chores);
		tell_what_is_due(conn);
		if (conn->rx_posted != conn->rx_tail)
			paths_post_receives(conn);
		paths_post(conn);
	}
}

static uint64_t completion_flags(const struct paths_op *op)
{
	if (op->item.kind == RESIL_ITEM_MESSAGE)
		return FI_MSG | FI_SEND;
	return FI_RMA | (op->item.kind == RESIL_ITEM_READ ? FI_READ : FI_WRITE);
}

static void end_op(struct paths_conn *conn, struct paths_op *op, int err)
{
	if (RESIL_UNLIKELY(op->is_awaited)) {
		paths_complete(conn->hub, op->context, completion_flags(op), 0)
			->err = err;
		conn->held_count -= op->item.kind == RESIL_ITEM_MESSAGE;
	}
	conn->op_count--;
	conn->finished++;
	paths_op_free(&conn->hub->store, op);
}

void paths_finish(struct resil_ledger *ledger, struct resil_item *item)
{
	end_op(resil_container(ledger, struct paths_conn, resume.ledger),
	       paths_op_of(item), 0);
}

void paths_fail_ops(struct paths_conn *conn)
{
	struct resil_item *item;

	while ((item = conn->resume.ledger.items)) {
		resil_ledger_remove(&conn->resume.ledger, item);
		end_op(conn, paths_op_of(item), FI_ECONNRESET);
	}
}

void paths_add_message(struct paths_conn *conn, struct paths_op *op,
		       enum resil_frame frame)
{
	op->item.kind = RESIL_ITEM_MESSAGE;
	op->frame = frame;
	conn->op_count++;
	resil_ledger_add(&conn->resume.ledger, &op->item);
	/* Otherwise it is among the chores, or waits for a leg. */
	if (conn->live && conn->resume.ledger.unposted == &op->item)
		(void) post_next(conn, op);
}

static RESIL_SLOW_PATH ssize_t hold(struct paths_conn *conn, const void *buf,
				    size_t len, void *desc, void *context)
{
	struct paths_op *op = paths_op_bare(&conn->hub->store);

	if (!op) {
		conn->hub->comps.unpromised++;
		return -FI_EAGAIN;
	}
	op->buf = (void *) buf;
	op->len = len;
	op->mr = desc;
	op->is_awaited = true;
	op->context = context;
	conn->held_count++;
	paths_add_message(conn, op, RESIL_FRAME_DATA);
	return 0;
}

/* The peer has called again, and would find a hole in what we send. */
static RESIL_SLOW_PATH ssize_t pay_error(struct paths_conn *conn)
{
	conn->owes_error = false;
	paths_announce_hole(conn);
	return -FI_ECONNRESET;
}

static inline ssize_t send_locked(struct paths_conn *conn, const void *buf,
				  size_t len, void *desc, void *context,
				  bool must_arrive)
{
	struct paths_op *op = NULL;

	if (conn->owes_error)
		return pay_error(conn);
	if (!paths_has_room(conn) || !paths_promise(conn->hub))
		return -FI_EAGAIN;

	/*
	 * Sends complete in their order.  And without a leg, a send must still
	 * be able to fail.
	 */
	if (!conn->held_count && !must_arrive && conn->live)
		op = paths_op_copy(conn, buf, len);
	if (!op)
		return hold(conn, buf, len, desc, context);

	paths_add_message(conn, op, RESIL_FRAME_DATA);
	(void) paths_complete(conn->hub, context, FI_MSG | FI_SEND, 0);
	return 0;
}

/* RDM puts a message into one buffer, since it has to register that. */
static RESIL_FLATTEN ssize_t ep_sendmsg(struct fid_ep *ep,
					const struct fi_msg *msg,
					uint64_t flags)
{
	struct paths_conn *conn = paths_conn_of(ep);
	ssize_t ret;

	if (msg->iov_count != 1 || !msg->desc)
		return -FI_EINVAL;
	paths_lock(conn->domain);
	ret = send_locked(
		conn, msg->msg_iov->iov_base, msg->msg_iov->iov_len, *msg->desc,
		msg->context,
		flags & (FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE));
	paths_unlock(conn->domain);
	return ret;
}

static RESIL_FLATTEN ssize_t ep_inject(struct fid_ep *ep, const void *buf,
				       size_t len, fi_addr_t peer)
{
	struct paths_conn *conn = paths_conn_of(ep);
	struct paths_op *op;
	ssize_t ret = 0;

	if (len > PATHS_INJECT_SIZE)
		return -FI_EMSGSIZE;
	paths_lock(conn->domain);
	if (conn->owes_error)
		ret = pay_error(conn);
	else if (paths_has_room(conn) && (op = paths_op_copy(conn, buf, len)))
		paths_add_message(conn, op, RESIL_FRAME_DATA);
	else
		ret = -FI_EAGAIN;
	paths_unlock(conn->domain);
	return ret;
}

/* All that RDM uses. */
struct fi_ops_msg paths_msg_ops = {
	.size = sizeof(struct fi_ops_msg),
	.recv = paths_recv,
	.sendmsg = ep_sendmsg,
	.inject = ep_inject,
};
