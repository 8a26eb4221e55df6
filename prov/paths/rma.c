/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Reads and writes.  Each is cut into pieces that every adapter takes.  A write
 * completes when it has landed, and its completion data follows as a message,
 * which can be counted.
 */
#include <endian.h>
#include <rdma/fi_rma.h>

#include "paths.h"

#define PIECE ((size_t) 4 << 20)

static ssize_t post_piece(struct paths_leg *leg, const struct paths_op *op,
			  struct paths_tag *tag)
{
	void *desc = paths_desc(op->mr, leg);
	struct iovec iov = {op->buf, op->len};
	struct fi_rma_iov remote = {op->addr, op->len, op->key};
	struct fi_msg_rma msg = {&iov, &desc, 1, 0, &remote, 1, tag};
	ssize_t ret;

	if (paths_is_verbs(leg->lane->path))
		remote.key =
			(uint32_t) (leg->peers_path ? op->key >> 32 : op->key);
	if (op->item.kind == RESIL_ITEM_READ)
		ret = fi_readmsg(leg->ep, &msg, FI_COMPLETION);
	else
		ret = fi_writemsg(leg->ep, &msg,
				  FI_COMPLETION | FI_DELIVERY_COMPLETE);
	leg->in_flight += !ret;
	return ret;
}

/*
 * Soft-RoCE completes a read as a success, with no data, if the first packet of
 * the answer could not be sent, and only then breaks the connection.  So on
 * verbs a read is done when an empty write behind it is.
 */
static ssize_t post_witnessed(struct paths_leg *leg, struct paths_op *op)
{
	ssize_t ret = leg->owes_witness ? 0 : post_piece(leg, op, &leg->sent);

	if (ret)
		return ret;
	ret = resil_post_empty_write(leg->ep, &op->tag);
	leg->owes_witness = ret;
	leg->in_flight += !ret;
	return ret;
}

ssize_t paths_post_rma(struct paths_leg *leg, struct paths_op *op)
{
	op->tag = (struct paths_tag){PATHS_TAG_RMA, leg};
	if (op->item.kind == RESIL_ITEM_READ && paths_is_verbs(leg->lane->path))
		return post_witnessed(leg, op);
	return post_piece(leg, op, &op->tag);
}

/* These three append to a list of operations that are not in the ledger yet. */
static bool append(struct resil_item **list, struct paths_op *op,
		   enum resil_item_kind kind)
{
	if (!op)
		return false;
	op->item.kind = kind;
	op->is_awaited = false;
	DL_APPEND(*list, &op->item);
	return true;
}

static bool cut(struct paths_store *store, const struct fi_msg_rma *msg,
		enum resil_item_kind kind, struct resil_item **list)
{
	struct paths_op *op;
	size_t i, done;

	for (i = 0; i < msg->iov_count; i++) {
		for (done = 0; done < msg->msg_iov[i].iov_len;
		     done += op->len) {
			op = paths_op_bare(store);
			if (!append(list, op, kind))
				return false;
			op->buf = (char *) msg->msg_iov[i].iov_base + done;
			op->len = RESIL_MIN(msg->msg_iov[i].iov_len - done,
					    PIECE);
			op->mr = msg->desc ? msg->desc[i] : NULL;
		}
	}
	if (*list)
		return true;

	/* verbs looks at the registration even of an empty buffer. */
	op = paths_op_bare(store);
	if (op)
		*op = (struct paths_op){.buf = store->memory, .mr = store->mr};
	return append(list, op, kind);
}

static bool prepare(struct paths_conn *conn, const struct fi_msg_rma *msg,
		    enum resil_item_kind kind, uint64_t flags,
		    struct resil_item **list)
{
	uint64_t data = htole64(msg->data);

	if (flags & FI_INJECT ?
		    !append(list,
			    paths_op_copy(conn, msg->msg_iov->iov_base,
					  msg->msg_iov->iov_len),
			    kind) :
		    !cut(&conn->hub->store, msg, kind, list))
		return false;
	return !(flags & FI_REMOTE_CQ_DATA) ||
	       append(list, paths_op_copy(conn, &data, sizeof(data)),
		      RESIL_ITEM_MESSAGE);
}

static void commit(struct paths_conn *conn, const struct fi_msg_rma *msg,
		   uint64_t flags, struct resil_item *list)
{
	uint64_t addr = msg->rma_iov->addr;
	struct resil_item *item, *next;
	struct paths_op *op;

	DL_FOREACH_SAFE(list, item, next) {
		op = paths_op_of(item);
		op->frame = RESIL_FRAME_WROTE;
		op->addr = addr;
		op->key = msg->rma_iov->key;
		op->context = msg->context;
		/* Pieces of one kind complete in order. */
		op->is_awaited = !(flags & FI_INJECT) &&
				 item->kind != RESIL_ITEM_MESSAGE &&
				 (!next || next->kind == RESIL_ITEM_MESSAGE);
		addr += op->len;
		conn->op_count++;
		resil_ledger_add(&conn->resume.ledger, item);
	}
	paths_post(conn);
}

static ssize_t transfer(struct fid_ep *ep, const struct fi_msg_rma *msg,
			enum resil_item_kind kind, uint64_t flags)
{
	struct paths_conn *conn = paths_conn_of(ep);
	struct paths_store *store = &conn->hub->store;
	struct resil_item *list = NULL, *item, *next;
	bool is_taken;

	if (msg->rma_iov_count != 1)
		return -FI_EINVAL;
	if (flags & FI_INJECT && msg->msg_iov->iov_len > PATHS_LARGEST_COPY)
		return -FI_EMSGSIZE;

	paths_lock(conn->domain);
	is_taken = paths_has_room(conn) &&
		   prepare(conn, msg, kind, flags, &list) &&
		   (flags & FI_INJECT || paths_promise(conn->hub));
	if (is_taken) {
		commit(conn, msg, flags, list);
	} else {
		DL_FOREACH_SAFE(list, item, next)
			paths_op_free(store, paths_op_of(item));
	}
	paths_unlock(conn->domain);
	return is_taken ? 0 : -FI_EAGAIN;
}

static ssize_t ep_readmsg(struct fid_ep *ep, const struct fi_msg_rma *msg,
			  uint64_t flags)
{
	return transfer(ep, msg, RESIL_ITEM_READ, 0);
}

/* RDM copies what is to be injected and to complete. */
static ssize_t ep_writemsg(struct fid_ep *ep, const struct fi_msg_rma *msg,
			   uint64_t flags)
{
	return transfer(ep, msg, RESIL_ITEM_WRITE, flags & FI_REMOTE_CQ_DATA);
}

static ssize_t ep_readv(struct fid_ep *ep, const struct iovec *iov, void **desc,
			size_t count, fi_addr_t peer, uint64_t addr,
			uint64_t key, void *context)
{
	struct fi_rma_iov remote = {.addr = addr, .key = key};
	struct fi_msg_rma msg = {iov, desc, count, peer, &remote, 1, context};

	return transfer(ep, &msg, RESIL_ITEM_READ, 0);
}

static ssize_t ep_writev(struct fid_ep *ep, const struct iovec *iov,
			 void **desc, size_t count, fi_addr_t peer,
			 uint64_t addr, uint64_t key, void *context)
{
	struct fi_rma_iov remote = {.addr = addr, .key = key};
	struct fi_msg_rma msg = {iov, desc, count, peer, &remote, 1, context};

	return transfer(ep, &msg, RESIL_ITEM_WRITE, 0);
}

static ssize_t inject(struct fid_ep *ep, const void *buf, size_t len,
		      uint64_t data, uint64_t addr, uint64_t key,
		      uint64_t flags)
{
	struct fi_rma_iov remote = {addr, len, key};
	struct iovec iov = {len ? (void *) buf : &remote, len};
	struct fi_msg_rma msg = {&iov, NULL, 1, 0, &remote, 1, NULL, data};

	return transfer(ep, &msg, RESIL_ITEM_WRITE, flags | FI_INJECT);
}

static ssize_t ep_inject(struct fid_ep *ep, const void *buf, size_t len,
			 fi_addr_t peer, uint64_t addr, uint64_t key)
{
	return inject(ep, buf, len, 0, addr, key, 0);
}

static ssize_t ep_injectdata(struct fid_ep *ep, const void *buf, size_t len,
			     uint64_t data, fi_addr_t peer, uint64_t addr,
			     uint64_t key)
{
	return inject(ep, buf, len, data, addr, key, FI_REMOTE_CQ_DATA);
}

/* All that RDM uses. */
struct fi_ops_rma paths_rma_ops = {
	.size = sizeof(struct fi_ops_rma),
	.readv = ep_readv,
	.readmsg = ep_readmsg,
	.writev = ep_writev,
	.writemsg = ep_writemsg,
	.inject = ep_inject,
	.injectdata = ep_injectdata,
};
