/* SPDX-License-Identifier: BSD-2-Clause */
/* A message on its way to a receive. */
#ifndef RDM_MESSAGE_H
#define RDM_MESSAGE_H

#include "conn.h"
#include "resil_xfer.h"

/*
 * One that has had to wait for its receive, or that comes in several packets.
 */
struct rdm_message {
	/* Its "in_order" is in ep->claimed after FI_CLAIM. */
	struct resil_unexpected unexpected;
	/* NULL once nothing more is to come from the connection. */
	struct rdm_conn *conn;
	struct resil_list in_conn;
	/* The receive that it is going into. */
	struct rdm_op *recv;
	/* Until then, where its data is: in packet.bytes, or from malloc. */
	void *data;
	size_t received;
	/* Roughly: the time of the program's last call before it. */
	uint64_t arrived_at;
	/* It can no longer be had whole. */
	bool is_lost;
	int prov_errno;
	struct resil_packet packet;
};

static inline struct rdm_message *
rdm_message_of(struct resil_unexpected *unexpected)
{
	return resil_container(unexpected, struct rdm_message, unexpected);
}

static inline void rdm_describe_message(struct rdm_op *recv,
					const struct resil_header *header,
					const struct rdm_address *source)
{
	recv->entry.flags |= header->flags & FI_REMOTE_CQ_DATA;
	recv->entry.len = header->size;
	recv->entry.data = header->data;
	recv->entry.tag = header->op == RESIL_OP_TAGGED ? header->tag : 0;
	recv->source = source->shown;
}

static inline void rdm_unpost(struct resil_matcher *matcher,
			      struct rdm_op *recv)
{
	resil_match_unpost(matcher, &recv->posted);
	rdm_op_hide(recv);
	if (recv->posted.source)
		rdm_address_put(recv->posted.source);
}

/* message.c */
/* The first packet of any message. */
void rdm_take_message(struct rdm_conn *conn, const struct resil_header *header,
		      const void *payload, size_t len);
rdm_take_fn rdm_take_segment, rdm_take_wr_done;
/* For one that is in no matcher any more.  Takes over both. */
void rdm_deliver(struct rdm_ep *ep, struct rdm_message *message,
		 struct rdm_op *recv);
void rdm_message_free(struct rdm_ep *ep, struct rdm_message *message);
/* Their connection has ended. */
void rdm_messages_orphan(struct rdm_conn *conn);
/* Offers are to be pulled, since their keys may be those of another rail. */
void rdm_messages_drop_keys(struct rdm_conn *conn);
uint64_t rdm_messages_oldest_awaited(struct rdm_conn *conn);

/* recv.c */
/* The receive for the next "size" bytes of a multi-receive buffer, which may
 * lose its FI_MULTI_RECV; NULL without memory. */
struct rdm_op *rdm_take_part(struct rdm_ep *ep, struct rdm_op *whole,
			     size_t size);
#define RDM_DECLARE_RECV(table, call, peer, params, args) \
	ssize_t rdm_##table##_##call(struct fid_ep *ep, RESIL_UNPACK params);
RESIL_RECEIVE_CALLS(RDM_DECLARE_RECV)
ssize_t rdm_cancel(fid_t fid, void *context);
/* Those from the peers whose watch says so. */
void rdm_fail_receives(struct rdm_ep *ep);
/* The oldest receive from any source, in the name of that peer. */
void rdm_fail_wildcard(struct rdm_peer *peer, int prov_errno);
void rdm_drop_receives(struct rdm_ep *ep);
void rdm_drop_messages(struct rdm_ep *ep);

/* rndv.c: fetches what the sender has offered.  True if the message has to stay
 * until RESIL_PKT_WR_DONE. */
bool rdm_receive_rndv(struct rdm_op *recv, const struct resil_packet *request);

/* The commonest case is inline. */
static inline void rdm_take_eager(struct rdm_conn *conn,
				  const struct resil_header *header,
				  const void *payload)
{
	struct rdm_ep *ep = conn->ep;
	struct resil_matcher *matcher = &ep->matchers[header->op];
	struct resil_posted *posted = resil_match_find_receive(
		matcher, conn->address, header->op ? header->tag : 0);
	struct rdm_op *recv = resil_container(posted, struct rdm_op, posted);

	if (RESIL_UNLIKELY(!posted || header->size >= recv->simple_bound ||
			   header->flags & RESIL_PKT_WANTS_ACK)) {
		rdm_take_message(conn, header, payload, header->size);
		return;
	}
	rdm_unpost(matcher, recv);
	rdm_peer_count_received(conn->peer, header->size);
	rdm_describe_message(recv, header, conn->address);
	memcpy(recv->vector.iov->iov_base, payload, header->size);
	rdm_op_succeed(ep, ep->rx.cq, recv);
}

#endif
