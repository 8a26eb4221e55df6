/* SPDX-License-Identifier: BSD-2-Clause */
/* An operation: one of the program's, or an answer to a peer. */
#ifndef RDM_OP_H
#define RDM_OP_H

#include "mr.h"
#include "peer.h"

/* Beside libfabric's flags, in bits that it leaves to providers or does not use
 * in calls. */
/* It has no context, so not even its failure gives an entry. */
#define RDM_SILENT (UINT64_C(1) << 63)
/* It is our own: its failure is no loss to the program. */
#define RDM_INTERNAL (UINT64_C(1) << 62)
/* It counts in ep->transmits_left, in ep->owed, and as one of a connection's
 * tracked injects. */
#define RDM_TRANSMIT (UINT64_C(1) << 61)
#define RDM_OWED     (UINT64_C(1) << 60)
#define RDM_TRACKER  (UINT64_C(1) << 59)
/* Its data is in place, whatever becomes of the connection. */
#define RDM_SAFE (UINT64_C(1) << 58)
/* It counts in conn->soft_ops. */
#define RDM_SOFT (UINT64_C(1) << 57)
/* Its RMA goes through our buffers. */
#define RDM_BY_COPY (UINT64_C(1) << 56)

/* With failover: it depends on the backend's RMA, which a move cannot repeat.
 */
#define RDM_NATIVE (UINT64_C(1) << 55)

#define RDM_TX_FLAGS                                     \
	(FI_COMPLETION | FI_INJECT | FI_REMOTE_CQ_DATA | \
	 FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE | FI_COMMIT_COMPLETE)
#define RDM_RX_FLAGS (FI_COMPLETION | FI_MULTI_RECV)

enum rdm_await {
	RDM_AWAITS_NOTHING,
	RDM_AWAITS_ACK,
	/* The receiver's answer to a rendezvous request, and then to the data
	 * that it has pulled. */
	RDM_AWAITS_MATCH,
	RDM_AWAITS_DONE,
	RDM_AWAITS_DATA,
	RDM_AWAITS_RESULT,
};

struct rdm_op;

/* Posts as much as it can: 0 when that is all, -FI_EAGAIN to be called again,
 * or an error. */
typedef int rdm_post_fn(struct rdm_op *op);

struct rdm_op {
	/* Its link is in a matcher, in a connection's replies, or in a
	 * completion queue. */
	struct resil_posted posted;
	struct fi_cq_tagged_entry entry;
	fi_addr_t source;
	uint64_t flags;
	struct rdm_cntr *cntr;
	/*
	 * Of a receive: an eager message shorter than this needs only a memcpy.
	 */
	size_t simple_bound;
	struct rdm_vector vector;
	/* NULL until it is first needed, and then kept. */
	struct resil_status_op *status;

	/* From here to "conn", all is zero in a free operation. */
	int err, prov_errno;
	size_t overflow;
	/* The FI_MULTI_RECV buffer that it has a part of; and how many have
	 * parts of this one. */
	struct rdm_op *parent;
	size_t parts;
	enum rdm_await awaits;
	/* What it does when nothing holds it any more, unless it has failed. */
	void (*then)(struct rdm_op *op);
	/* From malloc: data that has to outlast the call, or the packet. */
	void *copy;
	struct resil_pin pins[RESIL_IOV_LIMIT];

	/* The rest is set by rdm_op_begin, or after it. */
	struct rdm_conn *conn;
	struct resil_list in_conn;
	/* Works in flight, an awaited answer, and being in the queue. */
	unsigned int holds;
	rdm_post_fn *post;
	uint64_t id;
	/* Bytes to be moved, those posted, and those that have come. */
	size_t total, done, received;
	void *payload;
	size_t payload_len;
	struct resil_packet packet;
};

static inline struct rdm_op *rdm_op_of(struct resil_list *link)
{
	return resil_container(link, struct rdm_op, posted.link);
}

static inline struct rdm_op *rdm_op_in_conn(struct resil_list *entry)
{
	return resil_container(entry, struct rdm_op, in_conn);
}

static inline void rdm_op_free(struct rdm_domain *domain, struct rdm_op *op)
{
	op->err = op->prov_errno = 0;
	op->overflow = 0;
	rdm_slab_put(&domain->ops, op);
}

/* NULL without memory. */
static inline struct rdm_op *rdm_op_new(struct rdm_ep *ep, uint64_t flags,
					uint64_t entry_flags,
					struct rdm_cntr *cntr, void *context)
{
	struct rdm_op *op = rdm_slab_get(&ep->domain->ops);

	if (RESIL_UNLIKELY(!op))
		return NULL;
	op->entry = (struct fi_cq_tagged_entry){context, entry_flags};
	op->source = FI_ADDR_NOTAVAIL;
	op->flags = flags;
	op->cntr = cntr;
	return op;
}

/* Has "fi_resil status" list it, until rdm_op_hide. */
static inline void rdm_op_show(struct rdm_domain *domain, struct rdm_op *op,
			       enum resil_status_kind kind, uint32_t peer,
			       uint64_t now, size_t size, uint64_t tag,
			       uint64_t ignore)
{
	struct resil_status_op *status = op->status;

	if (RESIL_UNLIKELY(!status))
		status = op->status = resil_status_add_op(&domain->status);
	status->peer = peer;
	status->since = now;
	status->size = size;
	status->tag = tag;
	status->ignore = ignore;
	status->is_tagged = !!(op->entry.flags & FI_TAGGED);
	atomic_signal_fence(memory_order_release);
	status->kind = kind;
}

static inline void rdm_op_hide(struct rdm_op *op)
{
	op->status->kind = RESIL_STATUS_UNUSED;
}

static inline void rdm_op_succeed(struct rdm_ep *ep, struct rdm_cq *cq,
				  struct rdm_op *op)
{
	rdm_cntr_count(op->cntr, false);
	if (RESIL_LIKELY(op->flags & FI_COMPLETION && cq)) {
		resil_list_insert(&cq->ended, &op->posted.link);
		rdm_waiter_wake(&cq->waiter);
	} else {
		rdm_slab_put(&ep->domain->ops, op);
	}
}

/* Tells the program, by op->err.  For one that is on no connection. */
void rdm_op_complete(struct rdm_ep *ep, struct rdm_op *op);
void rdm_op_fail(struct rdm_ep *ep, struct rdm_op *op, int err, int prov_errno);

/* Puts it on the connection, with one hold. */
void rdm_op_begin(struct rdm_op *op, struct rdm_conn *conn);
void rdm_op_release(struct rdm_op *op);
/* Undoes rdm_op_begin and all since, but for works. */
void rdm_op_end(struct rdm_op *op);

/* Gives it an id, and a hold until rdm_op_answered. */
int rdm_op_await(struct rdm_op *op, enum rdm_await answer);
void rdm_op_answered(struct rdm_op *op);
/* NULL unless it awaits an answer on that connection. */
struct rdm_op *rdm_op_find(struct rdm_conn *conn, uint64_t id);

/* Room in op->packet, or in op->copy, as op->payload.  NULL without memory. */
void *rdm_op_make_payload(struct rdm_op *op, size_t len);
/* Points op->vector at a copy of its bytes. */
int rdm_op_keep_data(struct rdm_op *op);
/* Registers what the program has not.  Returns resil_pin's errors, with nothing
 * pinned. */
int rdm_op_pin(struct rdm_op *op, uint64_t access);
void rdm_op_unpin(struct rdm_op *op);
struct fid_mr *rdm_op_region(const struct rdm_op *op, size_t part);

#endif
