/* SPDX-License-Identifier: BSD-2-Clause */
/* The program's receives. */
#include "message.h"
#include "watch.h"

static const uint64_t entry_flags[] = {
	[RESIL_OP_MSG] = FI_RECV | FI_MSG,
	[RESIL_OP_TAGGED] = FI_RECV | FI_TAGGED,
};

struct rdm_op *rdm_take_part(struct rdm_ep *ep, struct rdm_op *whole,
			     size_t size)
{
	struct rdm_op *part = rdm_op_new(ep, whole->flags & FI_COMPLETION,
					 entry_flags[RESIL_OP_MSG], whole->cntr,
					 whole->entry.op_context);
	struct rdm_vector *left = &whole->vector;

	if (!part)
		return NULL;
	size = RESIL_MIN(size, left->len);
	rdm_vector_set_one(&part->vector, left->iov->iov_base, size, *left->mr);
	rdm_vector_set_one(left, (char *) left->iov->iov_base + size,
			   left->len - size, *left->mr);
	part->entry.buf = part->vector.iov->iov_base;
	part->parent = whole;
	whole->parts++;
	if (!left->len || left->len < ep->min_multi_recv)
		whole->flags &= ~FI_MULTI_RECV;
	return part;
}

/* For one that is in no matcher.  A multi-receive buffer fails after the
 * messages that are going into it. */
static void withdraw(struct rdm_ep *ep, struct rdm_op *recv, int err)
{
	recv->entry.flags |= recv->flags & FI_MULTI_RECV;
	recv->entry.tag = recv->posted.tag;
	recv->flags &= ~FI_MULTI_RECV;
	recv->err = err;
	if (!recv->parts)
		rdm_op_complete(ep, recv);
}

static struct rdm_message *find_message(struct resil_matcher *matcher,
					const struct resil_posted *posted)
{
	struct resil_unexpected *found =
		resil_match_find_message(matcher, posted);

	return found ? rdm_message_of(found) : NULL;
}

/* True if the receive is used up. */
static RESIL_NOINLINE bool take_waiting(struct rdm_ep *ep,
					struct resil_matcher *matcher,
					struct rdm_op *recv)
{
	struct rdm_message *message;
	bool is_used_up = false;
	struct rdm_op *target;

	while (!is_used_up &&
	       (message = find_message(matcher, &recv->posted))) {
		target = recv->flags & FI_MULTI_RECV ?
				 rdm_take_part(ep, recv,
					       message->packet.header.size) :
				 recv;
		if (!target) {
			withdraw(ep, recv, FI_ENOMEM);
			return true;
		}
		is_used_up = !(recv->flags & FI_MULTI_RECV);
		resil_match_take(matcher, &message->unexpected);
		rdm_deliver(ep, message, target);
	}
	return is_used_up;
}

/* Its first receive, or one that may have to fail at once. */
static RESIL_SLOW_PATH int await_peer(struct rdm_ep *ep,
				      struct rdm_address *address)
{
	struct rdm_peer *peer = rdm_peer_get(ep, address);

	if (peer && peer->watch && peer->watch->is_given_up)
		rdm_survey_soon(ep);
	return peer ? 0 : -FI_ENOMEM;
}

static inline int find_source(struct rdm_ep *ep, fi_addr_t index, void **source)
{
	const struct rdm_peer *peer;

	*source = NULL;
	if (index == FI_ADDR_UNSPEC || !ep->is_directed)
		return 0;
	*source = rdm_address_at(ep->av, index);
	if (!*source)
		return -FI_EINVAL;
	peer = rdm_peer_find(ep, *source);
	return peer && peer->state != RESIL_PEER_GONE ? 0 :
							await_peer(ep, *source);
}

static inline void post(struct rdm_ep *ep, enum resil_packet_op kind,
			struct rdm_op *recv)
{
	struct resil_matcher *matcher = &ep->matchers[kind];
	struct rdm_address *source = recv->posted.source;
	struct rdm_vector *vector = &recv->vector;
	uint64_t now = rdm_note_call(ep->domain);

	recv->entry.buf = vector->iov->iov_base;
	recv->simple_bound = vector->count == 1 && recv->entry.buf &&
					     !vector->has_device &&
					     !(recv->flags & FI_MULTI_RECV) ?
				     vector->len + 1 :
				     0;
	if (matcher->unexpected_count && take_waiting(ep, matcher, recv))
		return;
	if (source)
		source->holds++;
	rdm_op_show(ep->domain, recv, RESIL_STATUS_RECEIVE,
		    source ? rdm_peer_find(ep, source)->id : 0, now,
		    vector->len, recv->posted.tag, recv->posted.ignore);
	resil_match_post(matcher, &recv->posted);
}

static inline ssize_t receive_one(struct fid_ep *ep_fid,
				  enum resil_packet_op kind, void *buf,
				  size_t len, void *desc, fi_addr_t peer,
				  uint64_t tag, uint64_t ignore, void *context)
{
	struct rdm_ep *ep = rdm_ep_of(ep_fid);
	struct rdm_domain *domain = ep->domain;
	uint64_t flags = ep->rx.op_flags &
			 (kind == RESIL_OP_MSG ? RDM_RX_FLAGS : FI_COMPLETION);
	struct rdm_op *recv;
	void *source;
	int ret;

	rdm_lock(domain);
	ret = find_source(ep, peer, &source);
	if (RESIL_UNLIKELY(ret))
		goto unlock;
	recv = rdm_op_new(ep, flags, entry_flags[kind],
			  ep->cntrs[RDM_COUNT_RECV], context);
	if (RESIL_UNLIKELY(!recv)) {
		ret = -FI_ENOMEM;
		goto unlock;
	}
	recv->posted.source = source;
	recv->posted.tag = tag;
	recv->posted.ignore = ignore;
	rdm_vector_set_one(&recv->vector, buf, len,
			   domain->shape.reads_desc && len ? desc : NULL);
	post(ep, kind, recv);
unlock:
	rdm_unlock(domain);
	return ret;
}

/* Its sender may be waiting, so it goes the way of any other, into no room. */
static void discard(struct rdm_ep *ep, struct rdm_message *message,
		    struct rdm_op *sink, struct rdm_op *answer)
{
	rdm_describe_message(answer, &message->packet.header,
			     message->unexpected.source);
	rdm_op_complete(ep, answer);
	rdm_vector_set_one(&sink->vector, NULL, 0, NULL);
	rdm_deliver(ep, message, sink);
}

static struct rdm_message **claim_in(const struct rdm_op *op)
{
	return (struct rdm_message **) ((struct fi_context *)
						op->entry.op_context)
		->internal;
}

/* A program may wait for a peer by peeking, as MPI_Probe does. */
static void find_nothing(struct rdm_ep *ep, struct rdm_op *op)
{
	struct rdm_address *source = op->posted.source;
	struct rdm_peer *peer = source ? rdm_peer_find(ep, source) : NULL;
	struct rdm_watch *watch = peer ? peer->watch : NULL;

	op->entry.tag = op->posted.tag;
	if (watch && watch->fails_peek) {
		watch->fails_peek = watch->has_gap = false;
		op->source = source->shown;
		rdm_op_fail(ep, op, watch->err, watch->prov_errno);
		return;
	}
	if (peer)
		rdm_peer_note_retry(peer, RESIL_STATUS_PEEK, op->posted.tag,
				    op->posted.ignore);
	rdm_op_fail(ep, op, FI_ENOMSG, 0);
}

static void peek(struct rdm_ep *ep, struct rdm_op *op, struct rdm_op *sink,
		 uint64_t flags)
{
	struct resil_matcher *matcher = &ep->matchers[RESIL_OP_TAGGED];
	struct rdm_message *message = find_message(matcher, &op->posted);

	/*
	 * A program that only peeks never finds its completion queue empty. But
	 * we find a message no sooner than rxm: MPICH's MPI_Dist_graph_create
	 * goes wrong if one overtakes another in shared memory.
	 */
	if (!message) {
		rdm_progress(ep);
		if (fi_version() < RESIL_RXM_PEEKS_AT_ONCE)
			message = find_message(matcher, &op->posted);
	}
	if (!message) {
		if (sink)
			rdm_op_free(ep->domain, sink);
		find_nothing(ep, op);
		return;
	}

	if (flags & (FI_CLAIM | FI_DISCARD))
		resil_match_take(matcher, &message->unexpected);
	if (sink) {
		discard(ep, message, sink, op);
		return;
	}
	if (flags & FI_CLAIM) {
		resil_list_insert(&ep->claimed, &message->unexpected.in_order);
		*claim_in(op) = message;
	}
	rdm_describe_message(op, &message->packet.header,
			     message->unexpected.source);
	rdm_op_complete(ep, op);
}

static int peek_or_claim(struct rdm_ep *ep, struct rdm_op *op, uint64_t flags)
{
	struct rdm_message *message;
	struct rdm_op *sink = NULL;

	if (flags & FI_CLAIM ? !op->entry.op_context ||
				       (!(flags & FI_PEEK) && !*claim_in(op)) :
			       !(flags & FI_PEEK))
		return -FI_EINVAL;
	if (flags & FI_DISCARD &&
	    !(sink = rdm_op_new(ep, RDM_SILENT | RDM_INTERNAL, FI_RECV, NULL,
				NULL)))
		return -FI_ENOMEM;
	if (flags & (FI_PEEK | FI_DISCARD)) {
		op->flags |= FI_COMPLETION;
		op->cntr = NULL;
	}
	if (flags & FI_PEEK) {
		peek(ep, op, sink, flags);
		return 0;
	}

	message = *claim_in(op);
	*claim_in(op) = NULL;
	resil_list_remove(&message->unexpected.in_order);
	if (sink) {
		discard(ep, message, sink, op);
	} else {
		op->entry.buf = op->vector.iov->iov_base;
		rdm_deliver(ep, message, op);
	}
	return 0;
}

static int start(struct rdm_ep *ep, enum resil_packet_op kind,
		 struct rdm_op *recv, const struct fi_msg_tagged *msg,
		 uint64_t flags)
{
	bool has_buffer = !(flags & (FI_PEEK | FI_DISCARD));
	int ret = rdm_vector_set(&recv->vector, ep->domain, msg->msg_iov,
				 msg->desc, has_buffer ? msg->iov_count : 0);

	/* A claim goes by its context alone. */
	if (!ret && (flags & FI_PEEK || !(flags & FI_CLAIM)))
		ret = find_source(ep, msg->addr, &recv->posted.source);
	if (ret || (recv->flags & FI_MULTI_RECV && recv->vector.count > 1))
		return ret == -FI_ENOMEM ? ret : -FI_EINVAL;
	recv->posted.tag = msg->tag;
	recv->posted.ignore = msg->ignore;
	if (flags & (FI_PEEK | FI_CLAIM | FI_DISCARD))
		return kind == RESIL_OP_TAGGED ?
			       peek_or_claim(ep, recv, flags) :
			       -FI_EINVAL;
	post(ep, kind, recv);
	return 0;
}

static ssize_t receive(struct fid_ep *ep_fid, enum resil_packet_op kind,
		       const struct fi_msg_tagged *msg, uint64_t flags)
{
	uint64_t kept = kind == RESIL_OP_MSG ? RDM_RX_FLAGS : FI_COMPLETION;
	struct rdm_ep *ep = rdm_ep_of(ep_fid);
	struct rdm_op *recv;
	int ret = -FI_ENOMEM;

	rdm_lock(ep->domain);
	recv = rdm_op_new(ep, (flags | ep->rx.forced_flags) & kept,
			  entry_flags[kind], ep->cntrs[RDM_COUNT_RECV],
			  msg->context);
	if (recv && (ret = start(ep, kind, recv, msg, flags)))
		rdm_op_free(ep->domain, recv);
	rdm_unlock(ep->domain);
	return ret;
}

RESIL_FLATTEN ssize_t rdm_msg_recv(struct fid_ep *ep, void *buf, size_t len,
				   void *desc, fi_addr_t peer, void *context)
{
	return receive_one(ep, RESIL_OP_MSG, buf, len, desc, peer, 0, 0,
			   context);
}

ssize_t rdm_msg_recvv(struct fid_ep *ep, const struct iovec *iov, void **desc,
		      size_t count, fi_addr_t peer, void *context)
{
	return receive(ep, RESIL_OP_MSG,
		       &(struct fi_msg_tagged){iov, desc, count, peer,
					       .context = context},
		       rdm_ep_of(ep)->rx.op_flags);
}

ssize_t rdm_msg_recvmsg(struct fid_ep *ep, const struct fi_msg *msg,
			uint64_t flags)
{
	return receive(ep, RESIL_OP_MSG,
		       &(struct fi_msg_tagged){msg->msg_iov, msg->desc,
					       msg->iov_count, msg->addr,
					       .context = msg->context},
		       flags);
}

RESIL_FLATTEN ssize_t rdm_tagged_recv(struct fid_ep *ep, void *buf, size_t len,
				      void *desc, fi_addr_t peer, uint64_t tag,
				      uint64_t ignore, void *context)
{
	return receive_one(ep, RESIL_OP_TAGGED, buf, len, desc, peer, tag,
			   ignore, context);
}

ssize_t rdm_tagged_recvv(struct fid_ep *ep, const struct iovec *iov,
			 void **desc, size_t count, fi_addr_t peer,
			 uint64_t tag, uint64_t ignore, void *context)
{
	return receive(ep, RESIL_OP_TAGGED,
		       &(struct fi_msg_tagged){iov, desc, count, peer, tag,
					       ignore, context},
		       rdm_ep_of(ep)->rx.op_flags);
}

ssize_t rdm_tagged_recvmsg(struct fid_ep *ep, const struct fi_msg_tagged *msg,
			   uint64_t flags)
{
	return receive(ep, RESIL_OP_TAGGED, msg, flags);
}

static bool has_context(const struct resil_posted *posted, const void *context)
{
	return resil_container(posted, struct rdm_op, posted)
		       ->entry.op_context == context;
}

/* Tagged ones come first.  NULL if none passes the test. */
static struct rdm_op *
unpost_first(struct rdm_ep *ep,
	     bool (*test)(const struct resil_posted *posted, const void *arg),
	     const void *arg)
{
	struct resil_posted *posted = NULL;
	size_t kind = RESIL_COUNT(ep->matchers);
	struct rdm_op *recv;

	while (kind && !posted)
		posted = resil_match_search(&ep->matchers[--kind], test, arg);
	if (!posted)
		return NULL;
	recv = resil_container(posted, struct rdm_op, posted);
	rdm_unpost(&ep->matchers[kind], recv);
	return recv;
}

/* One that a message has matched is not found, and completes as usual. */
ssize_t rdm_cancel(fid_t fid, void *context)
{
	struct rdm_ep *ep = rdm_ep_of(fid);
	struct rdm_op *recv;

	rdm_lock(ep->domain);
	recv = unpost_first(ep, has_context, context);
	if (recv)
		withdraw(ep, recv, FI_ECANCELED);
	rdm_unlock(ep->domain);
	return 0;
}

static void fail_if_given_up(struct resil_posted *posted, void *arg)
{
	struct rdm_op *recv = resil_container(posted, struct rdm_op, posted);
	struct rdm_address *source = posted->source;
	struct rdm_ep *ep = arg;
	struct rdm_watch *watch =
		source ? rdm_peer_find(ep, source)->watch : NULL;

	if (!watch || !watch->fails_receives)
		return;
	watch->has_gap = false;
	recv->source = source->shown;
	recv->prov_errno = watch->prov_errno;
	rdm_unpost(&ep->matchers[!!(recv->entry.flags & FI_TAGGED)], recv);
	withdraw(ep, recv, watch->err);
}

void rdm_fail_receives(struct rdm_ep *ep)
{
	struct resil_list *entry;
	struct rdm_watch *watch;
	size_t kind;

	for (kind = 0; kind < RESIL_COUNT(ep->matchers); kind++)
		resil_match_each(&ep->matchers[kind], fail_if_given_up, ep);
	RESIL_LIST_FOREACH(&ep->peers, entry) {
		watch = resil_container(entry, struct rdm_peer, link)->watch;
		if (watch)
			watch->fails_receives = false;
	}
}

static bool has_no_source(const struct resil_posted *posted, const void *unused)
{
	return !posted->source;
}

void rdm_fail_wildcard(struct rdm_peer *peer, int prov_errno)
{
	struct rdm_ep *ep = peer->ep;
	struct rdm_op *recv = unpost_first(ep, has_no_source, NULL);

	if (!recv)
		return;
	recv->source = peer->address->shown;
	recv->prov_errno = prov_errno;
	withdraw(ep, recv, FI_ECONNRESET);
}

static void drop_receive(struct resil_posted *posted, void *ep)
{
	struct rdm_op *recv = resil_container(posted, struct rdm_op, posted);

	rdm_op_hide(recv);
	if (posted->source)
		rdm_address_put(posted->source);
	withdraw(ep, recv, FI_ECANCELED);
}

void rdm_drop_receives(struct rdm_ep *ep)
{
	size_t kind;

	for (kind = 0; kind < RESIL_COUNT(ep->matchers); kind++)
		resil_match_clear(&ep->matchers[kind], drop_receive, ep);
}

static void drop_all(struct rdm_ep *ep, struct resil_list *list)
{
	struct resil_list *entry, *after;

	RESIL_LIST_FOREACH_SAFE(list, entry, after)
		rdm_message_free(ep, resil_container(entry, struct rdm_message,
						     unexpected.in_order));
}

void rdm_drop_messages(struct rdm_ep *ep)
{
	drop_all(ep, &ep->matchers[RESIL_OP_MSG].arrivals);
	drop_all(ep, &ep->matchers[RESIL_OP_TAGGED].arrivals);
	drop_all(ep, &ep->claimed);
}
