/* SPDX-License-Identifier: BSD-2-Clause */
/* A connection to a peer, and the requests that the backend holds for it. */
#ifndef RDM_CONN_H
#define RDM_CONN_H

#include "op.h"

/* docs/protocol.md has the diagram. */
enum rdm_conn_state {
	RDM_CONNECTING,
	RDM_ACCEPTING,
	RDM_CONNECTED,
	/* With failover: between two MSG endpoints. */
	RDM_MOVING,
	/* Nothing more is posted, but what has arrived is still delivered. */
	RDM_LOST,
	RDM_CLOSED,
};

struct rdm_conn {
	struct rdm_ep *ep;
	struct rdm_rail *rail;
	/* NULL unless both ends have failover. */
	struct rdm_ledger *ledger;
	/* It is connected, and no request waits for room. */
	bool is_ready;
	/* We know who the peer is, and take its packets. */
	bool is_heard;
	/* A packet has been dropped, so later ones must not be delivered. */
	bool is_deaf;
	/* Until the next inject is tracked; and how many such are in flight. */
	unsigned int untracked_left, trackers;
	/* send.c: how many short sends its socket is sure to take, and how many
	 * have followed each other. */
	int sure_sends;
	int quiet_sends;
	/* Of the message about its loss. */
	int prov_errno;
	struct fid_ep *lower;
	struct rdm_peer *peer;
	struct resil_cm_info remote;
	struct rdm_address *address;
	struct rdm_conn *next_of_address;
	enum rdm_conn_state state;
	uint32_t index;
	bool is_mapped, was_up, has_credits;
	/* We have asked for it; and the program waits for it to be made. */
	bool is_ours, is_urgent;
	/* How an attempt of ours has ended. */
	bool is_refused, is_rejected, has_crossed;
	/* Of a contact: the peer has yet to hear that we know of it. */
	bool owes_hello;
	/* loss.c: a packet but an eager one has come; the last connection was
	 * with the same instance; and the peer's state before it. */
	bool has_spoken, is_resumed;
	uint8_t state_before;
	/* We have said goodbye, and the peer has. */
	bool is_leaving, said_goodbye;
	/* Its goodbye was that of an exit, whose later handlers may go on. */
	bool may_listen;
	bool is_drained;
	/* loss.c: peer->received when it began. */
	uint64_t received_before;
	/* Why it has ended, if we know better than the backend. */
	const char *seen;

	/* Its operations, but for short sends: those have only a work. */
	struct resil_list ops, works;
	struct rdm_receives receives;
	/* In ep->blocked or ep->lost. */
	struct resil_list link;
	uint32_t buffers_out;
	/* soft_rma.c: our operations that are unanswered. */
	uint32_t soft_ops;
	/* rndv.c: since when a message has waited for locked memory, or 0. */
	uint64_t short_since;
	/* transmit.c: the program's request that is partly posted, and what we
	 * owe the peer. */
	struct rdm_op *sending;
	struct resil_list replies;
	uint32_t credits_owed;
	bool request_is_first;
	/* message.c */
	bool is_throttled, throttles_us;

	/* move.c: there is one with each ledger. */
	struct rdm_move *move;
	/* trial.c; NULL unless the connection is only for that. */
	struct rdm_trial *trial;
	/* Of the MSG endpoint in use, or being made. */
	uint8_t peers_rail;
	/* Its endpoint is to be closed, and it goes on. */
	bool is_detaching;
	/* The adapter has been asked to flush it; and has agreed. */
	bool is_flush_tried, is_shut;
	/* The program's requests wait for the caller's first packet. */
	bool is_held_back;
	/* health.c; NULL unless its path is in doubt. */
	struct rdm_health *health;
	/* Of the works that have completed, but for short sends. */
	uint64_t moved_bytes;
	uint32_t last_serial;
	/* health.c: at the last look, that; or over tcp, the segments lost. */
	uint32_t last_seen;

	/* soft_rma.c: the peer's write so far. */
	size_t write_len;
	int write_err;
	/* message.c: those of which more is to come, and those whose data the
	 * peer holds. */
	struct resil_list assembling, offered;
};

enum rdm_work_kind {
	RDM_WORK_RECEIVE,
	RDM_WORK_SHORT_SEND,
	RDM_WORK_SEND,
	RDM_WORK_RMA,
	/* Its buffer is then copied to the operation's. */
	RDM_WORK_READ_BY_COPY,
	/* These two have no operation.  The first is in a ledger alone. */
	RDM_WORK_KEPT,
	RDM_WORK_REPLAY,
};

/* The context of one request to the backend. */
struct rdm_work {
	struct resil_list link;
	enum rdm_work_kind kind;
	/* NULL for a shared receive. */
	struct rdm_conn *conn;
	struct resil_buffer *buffer;
	/* A receive ends before this. */
	struct rdm_op *op;
	/* Whose pool the buffer is from. */
	struct rdm_rail *rail;
	/* Its number among those of the connection. */
	uint32_t serial;
	size_t offset, len;

	/* With a ledger.  The first is false in a free one. */
	bool is_kept;
	/* The backend has given it back with an error, or is closed. */
	bool has_failed;
	/* The count of packets that were posted up to it. */
	uint32_t covers;
	struct rdm_work *next_kept;
	uint64_t lower_flags;
	struct resil_packet packet;
};

static inline struct rdm_work *rdm_work_of(const struct resil_list *entry)
{
	return resil_container(entry, struct rdm_work, link);
}

static inline struct resil_packet *rdm_work_packet(struct rdm_work *work)
{
	return work->buffer ? work->buffer->bytes : &work->packet;
}

static inline bool rdm_conn_is_on_standby(const struct rdm_conn *conn)
{
	return conn->rail != conn->ep->rails;
}

static inline struct rdm_conn *rdm_conn_to(const struct rdm_ep *ep,
					   const struct rdm_address *address)
{
	struct rdm_conn *conn = address->conns;

	while (conn && conn->ep != ep)
		conn = conn->next_of_address;
	return conn;
}

/* NULL unless a request can be posted at once. */
static inline struct rdm_conn *rdm_ready_conn(const struct rdm_ep *ep,
					      fi_addr_t peer)
{
	struct rdm_address *address = rdm_address_at(ep->av, peer);
	struct rdm_conn *conn = address ? rdm_conn_to(ep, address) : NULL;

	return conn && conn->is_ready && ep->transmits_left > 0 ? conn : NULL;
}

static inline struct resil_header rdm_header(const struct rdm_conn *conn,
					     enum resil_packet_type type,
					     uint64_t msg_id)
{
	return (struct resil_header){.version = RESIL_CTRL_VERSION,
				     .type = (uint8_t) type,
				     .conn_index = conn->remote.index,
				     .msg_id = msg_id,
				     .op_version = RESIL_OP_VERSION};
}

/* conn.c */
/* Takes over a hold on the address.  Only a mapped one carries the program's
 * requests. */
struct rdm_conn *rdm_conn_new(struct rdm_rail *rail,
			      struct rdm_address *address,
			      enum rdm_conn_state state, bool is_mapped);
int rdm_conn_open_lower(struct rdm_conn *conn, struct fi_info *info,
			uint64_t flags);
/* The same, for a peer's request. */
int rdm_conn_open_for(struct rdm_conn *conn, struct fi_info *request);
/* Its endpoint is connected. */
void rdm_conn_come_up(struct rdm_conn *conn);
void rdm_conn_update_ready(struct rdm_conn *conn);
void rdm_conn_link(const struct rdm_conn *conn, struct resil_link *link);
void rdm_conn_set_urgent(struct rdm_conn *conn, bool is_urgent);
void rdm_conn_enter(struct rdm_conn *conn, enum rdm_conn_state state);
/* "seen" is NULL, or a text that stays.  What is pending fails in
 * rdm_conns_reap. */
void rdm_conn_lose(struct rdm_conn *conn, const char *seen);
/* The same, where the backend has failed.  With failover it moves instead. */
void rdm_conn_fail(struct rdm_conn *conn, const char *seen);
/* Has rdm_conns_reap close its endpoint, and nothing more. */
void rdm_conn_detach(struct rdm_conn *conn);
/* As rdm_conn_lose, where a packet of the peer's cannot be acted on. */
void rdm_conn_break(struct rdm_conn *conn, const char *seen);
uint64_t rdm_conn_oldest_awaited(void *context);
/* Of the program's; NULL if there is none. */
const struct rdm_op *rdm_conn_oldest_op(struct rdm_conn *conn);

/* reap.c: never call it while handling a completion. */
void rdm_conns_reap(struct rdm_ep *ep);

/* leave.c */
/* The two steps of a close.  Every send that was accepted gets its chance to
 * leave. */
void rdm_conns_finish_sends(struct rdm_ep *ep);
void rdm_conns_close(struct rdm_ep *ep);
/* At an exit, and without progress.  Returns how long to stay for that. */
uint64_t rdm_conns_say_goodbye(struct rdm_ep *ep);

#define RDM_NO_MEMORY	"this process is out of memory"
#define RDM_NO_FAILOVER "it belongs to failover"

/* cm.c */
/* For a transmit that has found no ready connection: 0 with one, or its return
 * value. */
int rdm_conn_get(struct rdm_ep *ep, fi_addr_t peer, struct rdm_conn **conn);
/* An attempt that no transmit has asked for: 0, -FI_EAGAIN or the final error.
 */
int rdm_contact(struct rdm_ep *ep, struct rdm_address *address);
/* It is connected for the first time. */
void rdm_conn_establish(struct rdm_conn *conn);
void rdm_send_hello(struct rdm_conn *conn, uint64_t sent);
/* The next has a new deadline.  NULL is for all addresses. */
void rdm_contact_forget(struct rdm_ep *ep, const struct rdm_address *address);
/* Whether there were any. */
bool rdm_take_events(struct rdm_ep *ep);
/* A packet has overtaken the event that says who the peer is. */
void rdm_await_answer(struct rdm_conn *conn);

/* buffers.c */
int rdm_buffers_open(struct rdm_rail *rail);
void rdm_buffers_close(struct rdm_rail *rail);
/* Makes sure of what another connection needs. */
int rdm_buffers_admit(struct rdm_rail *rail);
/* conn is NULL for the shared ones. */
int rdm_receives_open(struct rdm_rail *rail, struct rdm_conn *conn,
		      struct fid_ep *lower, uint32_t count);
/* Posts those that rest. */
int rdm_receives_fill(struct rdm_rail *rail, struct rdm_conn *conn);
void rdm_receives_widen(struct rdm_conn *conn);
/* The backend no longer has it. */
void rdm_receive_rest(struct rdm_rail *rail, struct rdm_work *work);
void rdm_receives_close(struct rdm_rail *rail, struct rdm_conn *conn);
/* A buffer to send from, or -FI_EAGAIN. */
int rdm_work_take_buffer(struct rdm_work *work);
void rdm_work_put_buffer(const struct rdm_work *work);
/* Leaves it to the ledger, if that has it. */
void rdm_work_free(struct rdm_work *work);

/* For one that is on no list. */
static inline void rdm_work_discard(struct rdm_work *work)
{
	if (work->buffer)
		rdm_work_put_buffer(work);
	rdm_slab_put(&work->conn->ep->domain->works, work);
}

/* progress.c: as if the backend had completed it. */
void rdm_work_finish(struct rdm_work *work);

/* transmit.c */
/*
 * NULL without memory; it counts for the operation only after rdm_work_posted.
 */
struct rdm_work *rdm_work_new(struct rdm_op *op, enum rdm_work_kind kind);
/* Takes the backend's return value. */
int rdm_work_posted(struct rdm_work *work, ssize_t ret);
/* The same for any post.  With failover, a loss becomes -FI_EAGAIN. */
int rdm_conn_posted(struct rdm_conn *conn, ssize_t ret);
/* For the program's request, which has had rdm_op_begin.  Frees it if it
 * returns an error. */
int rdm_transmit(struct rdm_op *op, rdm_post_fn *post);
/* -FI_EAGAIN if it is an inject, and too many are in flight. */
int rdm_track_inject(struct rdm_op *op);
/* Drops such a request, and returns the error for the program. */
int rdm_refuse(struct rdm_op *op, int ret);
bool rdm_is_loss(int err);
int rdm_refused_by_backend(struct rdm_conn *conn, ssize_t ret);
/* For what a peer has caused.  Takes over a hold. */
void rdm_reply(struct rdm_op *op, rdm_post_fn *post);
/* An operation of our own, with a header; NULL if the connection has had to be
 * broken. */
struct rdm_op *rdm_control_new(struct rdm_conn *conn,
			       enum resil_packet_type type, uint64_t msg_id);
void rdm_send_control(struct rdm_conn *conn, enum resil_packet_type type,
		      uint64_t msg_id, uint64_t control);
/* Those of one round of progress leave at its end, together. */
void rdm_acknowledge(struct rdm_conn *conn, uint64_t msg_id);
/* op->packet.header, then op->payload, then that much of op->vector from
 * op->done on. */
int rdm_post_packet(struct rdm_op *op, size_t len, uint64_t flags);
int rdm_post_control(struct rdm_op *op);
/* op->total bytes as RESIL_PKT_DATA, for the offset in the header's "data". */
int rdm_post_data(struct rdm_op *op);
void rdm_conn_block(struct rdm_conn *conn);
void rdm_post_blocked(struct rdm_ep *ep);
ssize_t rdm_conn_owe_credits(struct fid_ep *lower, uint64_t credits);

/* inbound.c: any packet but a sound eager one. */
void rdm_take_packet(struct rdm_conn *conn, const struct resil_packet *packet,
		     size_t len);
void rdm_report_refusal(const struct rdm_conn *conn, int err);
/* Reports the peer, and ends the connection. */
void rdm_take_fault(struct rdm_conn *conn, const char *fault);
void rdm_take_remote_data(struct rdm_ep *ep, size_t len, uint64_t data);

/* send.c */
void rdm_short_send_done(struct rdm_conn *conn);

/* rma.c: between op->vector and op->packet.rndv. */
int rdm_post_reads(struct rdm_op *op);
int rdm_post_writes(struct rdm_op *op);
/* All of a write but its last bytes. */
int rdm_post_bulk(struct rdm_op *op);
int rdm_post_empty_write(struct rdm_op *op);
/* The rest of the range in which op->done lies. */
struct fi_rma_iov rdm_next_range(const struct rdm_op *op);
/* rdm_op_pin has returned "ret".  Returns 0 if the data is to be copied, or
 * else the error. */
int rdm_fall_back_to_copies(struct rdm_op *op, int ret);
/* Pins op->vector for them, or else has them copy. */
int rdm_prepare_rma(struct rdm_op *op, uint64_t access);

/* Each takes a packet, and returns NULL or what is wrong with it. */
typedef const char *rdm_take_fn(struct rdm_conn *conn,
				const struct resil_packet *packet,
				size_t payload);

/* rndv.c */
int rdm_send_rndv(struct rdm_op *op);
/* Asks for the data in packets after all.  Takes over a hold. */
void rdm_pull_again(struct rdm_op *recv);
rdm_take_fn rdm_take_rd_done, rdm_take_wr_data, rdm_take_pull, rdm_take_data;

/* soft_rma.c */
int rdm_soft_rma(struct rdm_op *op, bool writes);
/* For a read that the backend has begun.  Takes over a hold. */
void rdm_soft_read_again(struct rdm_op *op);
rdm_take_fn rdm_take_write, rdm_take_read;

/* atomic_target.c and atomic.c */
rdm_take_fn rdm_take_atomic, rdm_take_atomic_result;

#endif
