/* SPDX-License-Identifier: BSD-2-Clause */
/* Keeps packets until the peer has them, and tells it what we have. */
#include "ledger.h"

#define TELL_AFTER 32

/* An adapter acknowledges a packet once it is in a receive.  iWARP's
 * completions do not wait for that. */
static bool completion_confirms(const struct rdm_port *port)
{
	return port->is_hca && !port->is_iwarp;
}

int rdm_ledger_open(struct rdm_conn *conn)
{
	conn->ledger = calloc(1, sizeof(*conn->ledger));
	if (!conn->ledger)
		return -FI_ENOMEM;
	conn->ledger->end = &conn->ledger->kept;
	rdm_ledger_suit_rail(conn);
	return 0;
}

/* The sender's buffers are few where they are pinned. */
void rdm_ledger_suit_rail(struct rdm_conn *conn)
{
	const struct rdm_port *port = conn->rail->port;

	conn->ledger->tell_after = completion_confirms(port) ? 0 :
				   port->is_hca		     ? 1 :
							       TELL_AFTER;
}

void rdm_ledger_close(struct rdm_conn *conn)
{
	while (conn->ledger && conn->ledger->kept)
		rdm_ledger_drop_oldest(conn->ledger);
	free(conn->ledger);
	conn->ledger = NULL;
}

void rdm_ledger_confirm(struct rdm_conn *conn, uint32_t count)
{
	struct resil_resume *resume = &conn->ledger->resume;
	int32_t news = resil_resume_news(resume, count);

	if (RESIL_UNLIKELY(news < 0)) {
		rdm_take_fault(conn, "it counts packets that were never sent");
		return;
	}
	if (RESIL_UNLIKELY(news && rdm_ledger_is_full(conn)))
		rdm_ep_wake(conn->ep);
	resume->confirmed += (uint32_t) news;
	while (news--)
		rdm_ledger_drop_oldest(conn->ledger);
}

void rdm_ledger_note_completion(const struct rdm_work *work)
{
	if (completion_confirms(work->conn->rail->port))
		rdm_ledger_confirm(work->conn, work->covers);
}

bool rdm_ledger_has_messages(const struct rdm_ledger *ledger)
{
	unsigned int type;

	for (struct rdm_work *work = ledger->kept; work;
	     work = work->next_kept) {
		type = rdm_work_packet(work)->header.type;
		if (type < RESIL_PKT_PROBE && type != RESIL_PKT_HELLO &&
		    type != RESIL_PKT_GOODBYE && type != RESIL_PKT_THROTTLE)
			return true;
	}
	return false;
}

void rdm_ledger_tell(struct rdm_conn *conn, bool wants_answer)
{
	conn->ledger->owes_count = true;
	conn->ledger->wants_count |= wants_answer;
	rdm_conn_block(conn);
}

void rdm_ledger_beat(struct rdm_conn *conn)
{
	struct rdm_op *op;

	if (!completion_confirms(conn->rail->port)) {
		rdm_ledger_tell(conn, true);
		return;
	}
	op = rdm_control_new(conn, RESIL_PKT_COUNT, 0);
	if (!op)
		return;
	op->flags |= RDM_NATIVE;
	rdm_reply(op, rdm_post_empty_write);
}

const char *rdm_take_count(struct rdm_conn *conn,
			   const struct resil_packet *packet, size_t payload)
{
	if (!conn->ledger)
		return RDM_NO_FAILOVER;

	if (packet->header.control)
		rdm_ledger_tell(conn, false);
	return NULL;
}

/* A packet to a socket that is closed resets it, with its last messages unread.
 */
static bool has_closed(const struct rdm_conn *conn)
{
	struct resil_link link;

	if (conn->said_goodbye && !conn->may_listen)
		return true;
	if (conn->rail->port->is_hca)
		return false;
	rdm_conn_link(conn, &link);
	return link.bytes && !link.heard_at;
}

static int post_count(struct rdm_conn *conn)
{
	struct rdm_ledger *ledger = conn->ledger;
	struct rdm_op *op;
	int ret = 0;

	if (!has_closed(conn)) {
		op = rdm_control_new(conn, RESIL_PKT_COUNT, 0);
		if (!op)
			return 0;
		op->packet.header.control = ledger->wants_count;
		ret = rdm_post_control(op);
		rdm_op_release(op);
	}
	if (ret)
		return ret;
	ledger->owes_count = ledger->wants_count = false;
	ledger->resume.told = ledger->resume.received;
	return 0;
}

int rdm_ledger_post(struct rdm_conn *conn)
{
	int ret = conn->ledger->owes_count ? post_count(conn) : 0;

	return ret || !conn->ledger->replay ? ret : rdm_replay_post(conn);
}
