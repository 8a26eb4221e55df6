/* SPDX-License-Identifier: BSD-2-Clause */
/* Messages that arrive: keeping those that are unexpected, and putting each
 * into its receive. */
#include "message.h"

static struct rdm_message *message_in_conn(struct resil_list *entry)
{
	return resil_container(entry, struct rdm_message, in_conn);
}

static size_t unexpected_count(const struct rdm_ep *ep)
{
	return ep->matchers[RESIL_OP_MSG].unexpected_count +
	       ep->matchers[RESIL_OP_TAGGED].unexpected_count;
}

static uint64_t unexpected_size(const struct rdm_ep *ep)
{
	return ep->unexpected_bytes +
	       unexpected_count(ep) * sizeof(struct rdm_message);
}

static void throttle(struct rdm_conn *conn, bool is_on)
{
	if (conn->is_throttled == is_on || !conn->remote.is_resil ||
	    conn->state >= RDM_LOST)
		return;
	conn->is_throttled = is_on;
	rdm_send_control(conn, RESIL_PKT_THROTTLE, 0, is_on);
}

static RESIL_SLOW_PATH void notice_flood(struct rdm_conn *conn)
{
	struct rdm_ep *ep = conn->ep;
	RESIL_TEXT(text, 400);
	RESIL_TEXT(peer, 160);

	if (!ep->is_flooded) {
		resil_text_addr(&peer, &conn->address->addr);
		resil_text_add(&text,
			       "%zu messages that no receive has matched hold ",
			       unexpected_count(ep));
		resil_text_bytes(&text, unexpected_size(ep));
		resil_text_add(&text, "; the latest is from %s", peer.buf);
		resil_text_add(
			&text,
			conn->remote.is_resil ?
				", which will keep the data of further ones" :
				", which has no resil and cannot be held back");
		(void) resil_report_event(&(struct resil_event){
			RESIL_UNEXPECTED_FLOOD, text.buf, NULL, peer.buf});
	}
	ep->is_flooded = true;
	throttle(conn, true);
}

static RESIL_SLOW_PATH void end_flood(struct rdm_ep *ep)
{
	struct rdm_conn *conn;
	uint32_t i;

	ep->is_flooded = false;
	for (i = 0; i < ep->conns.size && !ep->is_closing; i++) {
		if ((conn = rdm_table_at(&ep->conns, i)))
			throttle(conn, false);
	}
}

static bool make_room(struct rdm_conn *conn, struct rdm_message *message)
{
	size_t size = message->packet.header.size;

	message->data = size <= sizeof(message->packet.bytes) ?
				message->packet.bytes :
				malloc(size);
	if (message->data && message->data != message->packet.bytes)
		conn->ep->unexpected_bytes += size;
	return message->data;
}

static void free_data(struct rdm_ep *ep, struct rdm_message *message)
{
	if (message->data && message->data != message->packet.bytes) {
		free(message->data);
		ep->unexpected_bytes -= message->packet.header.size;
	}
	message->data = NULL;
}

static void leave_conn(struct rdm_message *message)
{
	if (message->conn)
		resil_list_remove(&message->in_conn);
	message->conn = NULL;
}

static void join_conn(struct rdm_message *message, struct rdm_conn *conn,
		      struct resil_list *list)
{
	message->conn = conn;
	resil_list_insert(list, &message->in_conn);
}

void rdm_message_free(struct rdm_ep *ep, struct rdm_message *message)
{
	leave_conn(message);
	free_data(ep, message);
	rdm_address_put(message->unexpected.source);
	rdm_slab_put(&ep->domain->messages, message);
	if (ep->is_flooded && unexpected_size(ep) <= ep->unexpected_limit / 2)
		end_flood(ep);
}

static struct rdm_message *message_new(struct rdm_conn *conn,
				       const struct resil_header *header)
{
	struct rdm_message *message = rdm_slab_get(&conn->ep->domain->messages);

	if (!message)
		return NULL;
	message->unexpected.source = conn->address;
	message->unexpected.tag =
		header->op == RESIL_OP_TAGGED ? header->tag : 0;
	conn->address->holds++;
	message->conn = NULL;
	message->recv = message->data = NULL;
	message->received = 0;
	message->arrived_at = conn->ep->domain->status.head->called_at;
	message->is_lost = false;
	message->packet.header = *header;
	return message;
}

static void start_receive(struct rdm_op *recv,
			  const struct resil_header *header,
			  const struct rdm_address *source)
{
	rdm_describe_message(recv, header, source);
	recv->entry.len = RESIL_MIN(header->size, recv->vector.len);
	recv->overflow = header->size - recv->entry.len;
}

/* What does not fit is dropped. */
static void fill_receive(struct rdm_ep *ep, struct rdm_op *recv, size_t offset,
			 const void *bytes, size_t len)
{
	int ret = 0;

	if (offset < recv->entry.len)
		ret = rdm_vector_write(
			ep->domain, &recv->vector, offset, bytes,
			RESIL_MIN(len, recv->entry.len - offset));
	if (ret)
		recv->err = -ret;
}

static void deliver_whole(struct rdm_ep *ep, struct rdm_op *recv,
			  const void *bytes, size_t len)
{
	fill_receive(ep, recv, 0, bytes, len);
	if (!recv->err && recv->overflow)
		recv->err = FI_ETRUNC;
	rdm_op_complete(ep, recv);
}

static void begin_transfer(struct rdm_op *recv, struct rdm_conn *conn)
{
	rdm_op_begin(recv, conn);
	rdm_op_show(conn->ep->domain, recv, RESIL_STATUS_MATCHED,
		    conn->peer->id, resil_coarse_now(), recv->entry.len,
		    recv->entry.tag, 0);
}

void rdm_deliver(struct rdm_ep *ep, struct rdm_message *message,
		 struct rdm_op *recv)
{
	struct rdm_conn *conn = message->conn;

	start_receive(recv, &message->packet.header,
		      message->unexpected.source);
	if (message->is_lost) {
		recv->overflow = 0;
		rdm_op_fail(ep, recv, FI_ECONNRESET, message->prov_errno);
	} else if (!conn) {
		deliver_whole(ep, recv, message->data, message->received);
	} else if (message->packet.header.type == RESIL_PKT_SEGMENT) {
		begin_transfer(recv, conn);
		fill_receive(ep, recv, 0, message->data, message->received);
		free_data(ep, message);
		message->recv = recv;
		return;
	} else {
		leave_conn(message);
		begin_transfer(recv, conn);
		if (rdm_receive_rndv(recv, &message->packet)) {
			message->recv = recv;
			join_conn(message, conn, &conn->assembling);
			return;
		}
	}
	rdm_message_free(ep, message);
}

static void acknowledge(struct rdm_conn *conn,
			const struct resil_header *header)
{
	if (header->flags & RESIL_PKT_WANTS_ACK && conn->remote.is_resil)
		rdm_acknowledge(conn, header->msg_id);
}

/* False without memory.  *recv is NULL if there is none. */
static bool take_receive(struct rdm_conn *conn,
			 const struct resil_header *header,
			 struct rdm_op **recv)
{
	struct resil_matcher *matcher = &conn->ep->matchers[header->op];
	struct resil_posted *posted = resil_match_find_receive(
		matcher, conn->address, header->op ? header->tag : 0);
	struct rdm_op *found =
		posted ? resil_container(posted, struct rdm_op, posted) : NULL;

	*recv = found && found->flags & FI_MULTI_RECV ?
			rdm_take_part(conn->ep, found, header->size) :
			found;
	if (*recv && !(found->flags & FI_MULTI_RECV))
		rdm_unpost(matcher, found);
	return *recv || !found;
}

static bool add_segment(struct rdm_message *message, const void *bytes,
			size_t len)
{
	struct rdm_conn *conn = message->conn;
	struct resil_header header = message->packet.header;
	struct rdm_op *recv = message->recv;

	if (len > header.size - message->received)
		return false;
	if (recv)
		fill_receive(conn->ep, recv, message->received, bytes, len);
	else
		memcpy((char *) message->data + message->received, bytes, len);
	message->received += len;
	if (message->received < header.size)
		return true;

	leave_conn(message);
	if (recv) {
		rdm_message_free(conn->ep, message);
		rdm_op_release(recv);
	}
	acknowledge(conn, &header);
	return true;
}

/* Segments that have a receive go straight into it. */
static bool store(struct rdm_conn *conn, struct rdm_message *message,
		  const void *payload, size_t len, bool is_matched)
{
	enum resil_packet_type type = message->packet.header.type;

	if (type == RESIL_PKT_RNDV_REQ) {
		memcpy(&message->packet.rndv, payload,
		       sizeof(message->packet.rndv));
		join_conn(message, conn, &conn->offered);
		return true;
	}
	if (type == RESIL_PKT_SEGMENT) {
		if (!is_matched && !make_room(conn, message))
			return false;
		join_conn(message, conn, &conn->assembling);
		return true;
	}
	if (!make_room(conn, message))
		return false;
	memcpy(message->data, payload, len);
	message->received = len;
	return true;
}

RESIL_NOINLINE void rdm_take_message(struct rdm_conn *conn,
				     const struct resil_header *header,
				     const void *payload, size_t len)
{
	struct rdm_message *message = message_new(conn, header);
	struct rdm_ep *ep = conn->ep;
	struct rdm_op *recv;

	if (!message || !take_receive(conn, header, &recv))
		goto no_memory;
	if (recv && header->type == RESIL_PKT_EAGER) {
		start_receive(recv, header, conn->address);
		deliver_whole(ep, recv, payload, len);
		rdm_message_free(ep, message);
	} else if (!store(conn, message, payload, len, recv)) {
		goto no_memory;
	} else if (recv) {
		rdm_deliver(ep, message, recv);
	} else {
		resil_match_keep(&ep->matchers[header->op],
				 &message->unexpected);
		if (unexpected_size(ep) > ep->unexpected_limit)
			notice_flood(conn);
	}

	rdm_peer_count_received(conn->peer, header->size);
	if (header->type == RESIL_PKT_SEGMENT)
		(void) add_segment(message, payload, len);
	else if (header->type == RESIL_PKT_EAGER)
		acknowledge(conn, header);
	return;

no_memory:
	if (message)
		rdm_message_free(ep, message);
	rdm_conn_break(conn, RDM_NO_MEMORY);
}

static struct rdm_message *find_assembling(struct rdm_conn *conn,
					   enum resil_packet_type type,
					   uint64_t msg_id)
{
	const struct resil_header *header;
	struct resil_list *entry;

	RESIL_LIST_FOREACH(&conn->assembling, entry) {
		header = &message_in_conn(entry)->packet.header;
		if (header->msg_id == msg_id && header->type == type)
			return message_in_conn(entry);
	}
	return NULL;
}

const char *rdm_take_segment(struct rdm_conn *conn,
			     const struct resil_packet *packet, size_t payload)
{
	const struct resil_header *header = &packet->header;
	struct rdm_message *message =
		find_assembling(conn, RESIL_PKT_SEGMENT, header->msg_id);
	unsigned int place = header->control & RESIL_SEG_MASK;

	if ((place == RESIL_SEG_FIRST) == !!message)
		return "it is a segment out of its order";
	if (!message) {
		rdm_take_message(conn, header, packet->bytes, payload);
		return NULL;
	}
	if (header->seg_no != ++message->packet.header.seg_no ||
	    (place == RESIL_SEG_LAST) !=
		    (payload ==
		     message->packet.header.size - message->received))
		return "it is a segment out of its order";
	return add_segment(message, packet->bytes, payload) ?
		       NULL :
		       "it is a segment beyond its message";
}

const char *rdm_take_wr_done(struct rdm_conn *conn,
			     const struct resil_packet *packet, size_t payload)
{
	struct rdm_message *message = find_assembling(conn, RESIL_PKT_RNDV_REQ,
						      packet->header.msg_id);
	struct rdm_op *recv = message ? message->recv : NULL;

	if (!recv)
		return "it ends no message";
	rdm_message_free(conn->ep, message);
	rdm_op_release(recv);
	return NULL;
}

/* One that nobody has asked for yet fails the receive that does. */
static void orphan_all(struct rdm_conn *conn, struct resil_list *list)
{
	struct resil_list *entry, *after;
	struct rdm_message *message;

	RESIL_LIST_FOREACH_SAFE(list, entry, after) {
		message = message_in_conn(entry);
		leave_conn(message);
		free_data(conn->ep, message);
		message->is_lost = true;
		message->prov_errno = conn->prov_errno;
		if (message->recv)
			rdm_message_free(conn->ep, message);
	}
}

void rdm_messages_orphan(struct rdm_conn *conn)
{
	orphan_all(conn, &conn->assembling);
	orphan_all(conn, &conn->offered);
}

void rdm_messages_drop_keys(struct rdm_conn *conn)
{
	struct resil_list *entry;

	RESIL_LIST_FOREACH(&conn->offered, entry)
		message_in_conn(entry)->packet.rndv.count = 0;
}

uint64_t rdm_messages_oldest_awaited(struct rdm_conn *conn)
{
	const struct rdm_message *message =
		message_in_conn(conn->assembling.next);

	return resil_list_is_empty(&conn->assembling) ?
		       0 :
		       (uintptr_t) message + message->packet.header.msg_id +
			       message->received;
}
