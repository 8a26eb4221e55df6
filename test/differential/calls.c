/* SPDX-License-Identifier: BSD-2-Clause */
/* The libfabric call that each operation stands for. */
#include "process.h"

struct arguments {
	struct fid_ep *ep;
	struct iovec iov[PIECES];
	void *descs[PIECES];
	size_t count;
	void *buf, *desc, *context;
	fi_addr_t addr;
	uint64_t remote, key, data, flags;
};

size_t pieces_of(const struct process *process, const struct op *op,
		 struct iovec iov[PIECES])
{
	unsigned char *at = process->node.buf + op->at;
	size_t count = 1 + (size_t) op->id % PIECES, left = op->len, i;

	if ((op->call != BY_VECTOR && op->call != BY_MESSAGE) ||
	    op->kind == MULTI_RECV || op->len < 16)
		count = 1;
	for (i = count; i--;) {
		iov[i] = (struct iovec){at, i ? left / 3 : left};
		at += iov[i].iov_len + GUARD;
		left -= iov[i].iov_len;
	}
	return count;
}

void prepare_buffer(struct process *process, const struct op *op)
{
	static unsigned char whole[MIB];
	struct iovec iov[PIECES];
	size_t count = pieces_of(process, op, iov), done = 0, i;

	memset(process->node.buf + op->at - GUARD, UNTOUCHED,
	       op->len + (PIECES + 2) * GUARD);
	if (op->kind == ATOMIC) {
		memcpy(process->node.buf + op->at + 8, &op->operand, op->len);
		memcpy(process->node.buf + op->at + 16, &op->compare, op->len);
	}
	if (op->kind != SEND && op->kind != WRITE)
		return;
	fill(whole, op->len, op->id);
	for (i = 0; i < count; done += iov[i++].iov_len)
		memcpy(iov[i].iov_base, whole + done, iov[i].iov_len);
}

static ssize_t send_untagged(const struct op *op, struct arguments *a)
{
	struct fi_msg msg = {a->iov,  a->descs,	  a->count,
			     a->addr, a->context, a->data};

	if (op->call == BY_MESSAGE)
		return fi_sendmsg(a->ep, &msg, a->flags);
	if (op->call == BY_VECTOR)
		return fi_sendv(a->ep, a->iov, a->descs, a->count, a->addr,
				a->context);
	if (op->call == BY_INJECT && op->has_data)
		return fi_injectdata(a->ep, a->buf, op->len, a->data, a->addr);
	if (op->call == BY_INJECT)
		return fi_inject(a->ep, a->buf, op->len, a->addr);
	if (op->has_data)
		return fi_senddata(a->ep, a->buf, op->len, a->desc, a->data,
				   a->addr, a->context);
	return fi_send(a->ep, a->buf, op->len, a->desc, a->addr, a->context);
}

static ssize_t send_tagged(const struct op *op, struct arguments *a)
{
	struct fi_msg_tagged msg = {a->iov,  a->descs, a->count,   a->addr,
				    op->tag, 0,	       a->context, a->data};

	if (op->call == BY_MESSAGE)
		return fi_tsendmsg(a->ep, &msg, a->flags);
	if (op->call == BY_VECTOR)
		return fi_tsendv(a->ep, a->iov, a->descs, a->count, a->addr,
				 op->tag, a->context);
	if (op->call == BY_INJECT && op->has_data)
		return fi_tinjectdata(a->ep, a->buf, op->len, a->data, a->addr,
				      op->tag);
	if (op->call == BY_INJECT)
		return fi_tinject(a->ep, a->buf, op->len, a->addr, op->tag);
	if (op->has_data)
		return fi_tsenddata(a->ep, a->buf, op->len, a->desc, a->data,
				    a->addr, op->tag, a->context);
	return fi_tsend(a->ep, a->buf, op->len, a->desc, a->addr, op->tag,
			a->context);
}

static ssize_t receive_untagged(const struct op *op, struct arguments *a)
{
	struct fi_msg msg = {a->iov, a->descs, a->count, a->addr, a->context};

	if (op->call == BY_MESSAGE)
		return fi_recvmsg(a->ep, &msg, a->flags);
	if (op->call == BY_VECTOR)
		return fi_recvv(a->ep, a->iov, a->descs, a->count, a->addr,
				a->context);
	return fi_recv(a->ep, a->buf, op->len, a->desc, a->addr, a->context);
}

static ssize_t receive_tagged(const struct op *op, struct arguments *a)
{
	struct fi_msg_tagged msg = {a->iov,  a->descs,	 a->count,  a->addr,
				    op->tag, op->ignore, a->context};

	if (op->flags & (FI_PEEK | FI_DISCARD))
		msg.iov_count = 0;
	if (op->call == BY_MESSAGE)
		return fi_trecvmsg(a->ep, &msg, a->flags);
	if (op->call == BY_VECTOR)
		return fi_trecvv(a->ep, a->iov, a->descs, a->count, a->addr,
				 op->tag, op->ignore, a->context);
	return fi_trecv(a->ep, a->buf, op->len, a->desc, a->addr, op->tag,
			op->ignore, a->context);
}

static ssize_t rma(const struct op *op, struct arguments *a)
{
	struct fi_rma_iov target = {a->remote, op->len, a->key};
	struct fi_msg_rma msg = {a->iov,  a->descs, a->count,	a->addr,
				 &target, 1,	    a->context, a->data};
	bool reads = op->kind == READ;

	if (op->call == BY_MESSAGE)
		return (reads ? fi_readmsg : fi_writemsg)(a->ep, &msg,
							  a->flags);
	if (op->call == BY_VECTOR)
		return (reads ? fi_readv : fi_writev)(
			a->ep, a->iov, a->descs, a->count, a->addr, a->remote,
			a->key, a->context);
	if (reads)
		return fi_read(a->ep, a->buf, op->len, a->desc, a->addr,
			       a->remote, a->key, a->context);
	if (op->call == BY_INJECT && op->has_data)
		return fi_inject_writedata(a->ep, a->buf, op->len, a->data,
					   a->addr, a->remote, a->key);
	if (op->call == BY_INJECT)
		return fi_inject_write(a->ep, a->buf, op->len, a->addr,
				       a->remote, a->key);
	if (op->has_data)
		return fi_writedata(a->ep, a->buf, op->len, a->desc, a->data,
				    a->addr, a->remote, a->key, a->context);
	return fi_write(a->ep, a->buf, op->len, a->desc, a->addr, a->remote,
			a->key, a->context);
}

/* The buffer has the result, the operand and the value to compare with. */
static ssize_t atomic(const struct op *op, struct arguments *a)
{
	uint64_t *words = a->buf;

	if (op->atomic >= FI_CSWAP)
		return fi_compare_atomic(a->ep, &words[1], 1, a->desc,
					 &words[2], a->desc, words, a->desc,
					 a->addr, a->remote, a->key,
					 op->datatype, op->atomic, a->context);
	if (op->fetches)
		return fi_fetch_atomic(a->ep, &words[1], 1, a->desc, words,
				       a->desc, a->addr, a->remote, a->key,
				       op->datatype, op->atomic, a->context);
	return fi_atomic(a->ep, &words[1], 1, a->desc, a->addr, a->remote,
			 a->key, op->datatype, op->atomic, a->context);
}

ssize_t call(struct process *process, struct op *op)
{
	struct arguments a = {process->node.ep, .addr = FI_ADDR_UNSPEC};
	int i;

	a.count = pieces_of(process, op, a.iov);
	a.buf = a.iov[0].iov_base;
	a.desc = process->program->like_mpi ? NULL : process->node.desc;
	for (i = 0; i < PIECES; i++)
		a.descs[i] = a.desc;
	a.context = op->kind == CLAIM ? op->earlier : op;
	a.data = op->has_data ? data_of(op) : 0;
	a.flags = op->flags | (op->has_data ? FI_REMOTE_CQ_DATA : 0) |
		  (process->program->selective && !op->silent ? FI_COMPLETION :
								0);
	if (op->peer != ANY_RANK) {
		a.addr = process->peers[op->peer].addr;
		a.remote = process->peers[op->peer].base + op->remote_at;
		a.key = process->peers[op->peer].key;
	}

	switch (op->kind) {
	case SEND:
		return (op->tagged ? send_tagged : send_untagged)(op, &a);
	case WRITE:
	case READ:
		return rma(op, &a);
	case ATOMIC:
		return atomic(op, &a);
	default:
		return (op->tagged ? receive_tagged : receive_untagged)(op, &a);
	}
}
