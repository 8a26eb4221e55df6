/* SPDX-License-Identifier: BSD-2-Clause */
/* A read or write whose memory, at either end, is pinned a piece at a time. */
#include "fit.h"

static bool must_ask(const struct resil_fit_conn *conn)
{
	return conn->peer_limited && resil_is_soft_key(conn->pieces.remote.key);
}

static void begin_next_piece(struct resil_fit_conn *conn)
{
	struct resil_pieces *op = &conn->pieces;

	if (!op->remote.len)
		op->step = RESIL_PIECE_TO_RELEASE;
	else
		op->step =
			op->granted ? RESIL_PIECE_TO_POST : RESIL_PIECE_TO_ASK;
}

/* The caller may use its buffer again as soon as we return. */
static int copy_injected(struct resil_pieces *op, size_t count)
{
	size_t i, len = 0;

	op->copy = malloc(RESIL_MAX(op->remote.len, 1));
	if (!op->copy)
		return -FI_ENOMEM;
	for (i = 0; i < count; len += op->iov[i++].iov_len)
		memcpy((char *) op->copy + len, op->iov[i].iov_base,
		       op->iov[i].iov_len);
	op->iov[0] = (struct iovec){op->copy, len};
	op->desc[0] = NULL;
	return 0;
}

static int describe(struct resil_pieces *op, const struct fi_msg_rma *msg)
{
	size_t i;

	op->data = msg->data;
	op->remote = *msg->rma_iov;
	op->remote.len = 0;
	for (i = 0; i < msg->iov_count; i++) {
		op->iov[i] = msg->msg_iov[i];
		op->desc[i] = msg->desc ? msg->desc[i] : NULL;
		op->remote.len += op->iov[i].iov_len;
	}
	return op->flags & FI_INJECT ? copy_injected(op, msg->iov_count) : 0;
}

ssize_t resil_pieces_start(struct resil_fit_conn *conn,
			   const struct fi_msg_rma *msg, uint64_t flags,
			   bool writes)
{
	struct resil_pieces *op = &conn->pieces;
	struct resil_cq *cq = conn->ep->tx_cq;

	*op = (struct resil_pieces){.writes = writes, .flags = flags};
	op->comp = resil_comp_alloc(cq);
	if (op->comp && !describe(op, msg))
		op->marker = resil_marker_add(cq);
	if (!op->marker) {
		free(op->comp);
		free(op->copy);
		return -FI_ENOMEM;
	}

	op->comp->entry.op_context = msg->context;
	op->comp->entry.flags = FI_RMA | (writes ? FI_WRITE : FI_READ);
	if (!must_ask(conn)) {
		op->granted = op->remote.len;
		op->granted_key = op->remote.key;
	}
	/* So that closing the endpoint waits for it. */
	conn->ep->eq->open_sends++;
	begin_next_piece(conn);
	resil_fit_set_busy(conn);
	resil_pieces_advance(conn);
	cq->fit_must_poll = true;
	return 0;
}

void resil_pieces_end(struct resil_fit_conn *conn, int err)
{
	struct resil_pieces *op = &conn->pieces;
	struct resil_cq *cq = conn->ep->tx_cq;

	if (!op->comp->entry.err)
		op->comp->entry.err = err;
	if (op->comp->entry.err && op->flags & FI_COMPLETION)
		resil_rxm_note_failure(cq, &op->comp->entry);
	if (op->flags & FI_COMPLETION)
		resil_cq_push(cq, op->comp);
	else
		resil_comp_free(cq, op->comp);

	resil_marker_drop(cq, op->marker, op->step == RESIL_PIECE_POSTED);
	resil_unpin(&op->pin);
	free(op->copy);
	op->step = RESIL_PIECE_NONE;
	conn->ep->eq->open_sends--;
}

static void fail(struct resil_pieces *op, int err)
{
	op->comp->entry.err = err;
	op->step = RESIL_PIECE_TO_RELEASE;
}

void resil_pieces_granted(struct resil_fit_conn *conn,
			  const struct resil_fit_packet *grant)
{
	struct resil_pieces *op = &conn->pieces;

	if (op->step != RESIL_PIECE_ASKED)
		return;
	if (grant->denied || !grant->len || grant->len > op->remote.len) {
		fail(op, grant->denied ? grant->denied : FI_EIO);
		return;
	}
	op->granted = grant->len;
	op->granted_key = grant->key;
	op->step = RESIL_PIECE_TO_POST;
}

static ssize_t ask(struct resil_fit_conn *conn)
{
	struct resil_pieces *op = &conn->pieces;
	ssize_t ret = resil_fit_send_control(
		conn, (struct resil_fit_packet){
			      .type = RESIL_FIT_ASK,
			      .writes = op->writes,
			      .key = (uint32_t) op->remote.key,
			      .addr = op->remote.addr,
			      .len = op->remote.len,
		      });

	if (!ret)
		op->step = RESIL_PIECE_ASKED;
	return ret;
}

/* May shorten the piece. */
static int reach_locally(struct resil_fit_conn *conn, struct iovec *iov,
			 void **desc)
{
	struct resil_pieces *op = &conn->pieces;
	const struct resil_region *region = op->desc[op->next];
	int ret = 0;

	*desc = op->desc[op->next];
	if (!conn->ep->domain->fit || op->copy)
		return 0;
	if (region && region->pin.mr) {
		*desc = fi_mr_desc(region->pin.mr);
		return 0;
	}

	if (!op->pin.mr)
		ret = resil_pin_piece(conn->ep->domain, RESIL_PIN_LOCAL,
				      iov->iov_base, iov->iov_len,
				      op->writes ? FI_WRITE : FI_READ,
				      &op->pin);
	if (ret)
		return ret;
	iov->iov_len = op->pin.len;
	*desc = fi_mr_desc(op->pin.mr);
	return 0;
}

static ssize_t post(struct resil_fit_conn *conn)
{
	struct resil_pieces *op = &conn->pieces;
	struct fi_rma_iov remote = {op->remote.addr, 0, op->granted_key};
	uint64_t flags = op->flags | FI_COMPLETION;
	struct iovec iov;
	void *desc;
	struct fi_msg_rma msg = {
		&iov, &desc, 1, 0, &remote, 1, &op->marker->context, op->data};
	ssize_t ret;

	while (!op->iov[op->next].iov_len)
		op->next++;
	iov = op->iov[op->next];
	iov.iov_len = RESIL_MIN(iov.iov_len, op->granted);
	ret = reach_locally(conn, &iov, &desc);
	if (ret)
		return ret;

	/* verbs follows every descriptor in an array that it is given. */
	if (op->copy)
		msg.desc = NULL;
	remote.len = iov.iov_len;
	/* The peer is told once, when all has arrived. */
	if (remote.len < op->remote.len)
		flags &= ~FI_REMOTE_CQ_DATA;
	op->marker->done = false;
	ret = op->writes ? fi_writemsg(conn->ep->lower, &msg, flags) :
			   fi_readmsg(conn->ep->lower, &msg, flags);
	if (!ret) {
		op->posted = remote.len;
		op->step = RESIL_PIECE_POSTED;
	}
	return ret;
}

static ssize_t collect(struct resil_fit_conn *conn)
{
	struct resil_pieces *op = &conn->pieces;
	struct iovec *iov = &op->iov[op->next];

	if (!op->marker->done)
		return -FI_EAGAIN;

	resil_unpin(&op->pin);
	iov->iov_base = (char *) iov->iov_base + op->posted;
	iov->iov_len -= op->posted;
	op->remote.addr += op->posted;
	op->remote.len -= op->posted;
	op->granted -= op->posted;
	conn->ep->eq->send_steps++;
	begin_next_piece(conn);
	return -op->marker->err;
}

static ssize_t release(struct resil_fit_conn *conn)
{
	struct resil_fit_packet packet = {.type = RESIL_FIT_RELEASE};

	/* If it fails otherwise, the connection is gone, and the lease with it.
	 */
	if (must_ask(conn) &&
	    resil_fit_send_control(conn, packet) == -FI_EAGAIN)
		return -FI_EAGAIN;
	resil_pieces_end(conn, 0);
	return 0;
}

void resil_pieces_advance(struct resil_fit_conn *conn)
{
	static ssize_t (*const steps[])(struct resil_fit_conn * conn) = {
		[RESIL_PIECE_TO_ASK] = ask,
		[RESIL_PIECE_TO_POST] = post,
		[RESIL_PIECE_POSTED] = collect,
		[RESIL_PIECE_TO_RELEASE] = release,
	};
	ssize_t ret = 0;

	while (ret != -FI_EAGAIN && steps[conn->pieces.step]) {
		ret = steps[conn->pieces.step](conn);
		if (ret && ret != -FI_EAGAIN)
			fail(&conn->pieces, (int) -ret);
	}
}
