/* SPDX-License-Identifier: BSD-2-Clause */
/* RDM's receives, which each new leg gets again, and what arrives in them. */
#include <endian.h>
#include <errno.h>

#include "paths.h"

/*
 * Otherwise the count goes with the next message, or at the keeper's next look.
 */
#define TELL_AFTER (RESIL_WINDOW / 3)
/* Receives for a whole window, and for the counts that come between. */
#define ENOUGH (RESIL_WINDOW + 8)

static struct paths_receive *receive_at(struct paths_conn *conn, uint32_t at)
{
	return &conn->receives[at % RESIL_PATHS_QUEUE];
}

uint64_t paths_count_to_tell(const struct paths_conn *conn)
{
	uint64_t received = conn->resume.ledger.received;
	uint32_t posted = conn->rx_posted - conn->rx_head;
	uint32_t lacking = posted < ENOUGH ? ENOUGH - posted : 0;

	return received - RESIL_MIN(lacking, received - conn->told);
}

RESIL_NOINLINE void paths_post_receives(struct paths_conn *conn)
{
	const struct paths_receive *receive;
	struct paths_leg *leg = conn->leg;
	ssize_t ret;

	if (conn->resume.phase != RESIL_ATTACHED || leg->err)
		return;
	while (conn->rx_posted != conn->rx_tail) {
		receive = receive_at(conn, conn->rx_posted);
		ret = fi_recv(leg->ep, receive->buf, receive->len,
			      paths_desc(receive->mr, leg), 0, &leg->arrival);
		if (RESIL_UNLIKELY(ret)) {
			paths_put_off(conn, ret);
			return;
		}
		conn->rx_posted++;
	}
	if (conn->must_tell)
		PATHS_ENLIST(conn->hub->with_chores, conn, chores);
}

static RESIL_SLOW_PATH void cancel(struct paths_conn *conn, void *context)
{
	paths_complete(conn->hub, context, FI_MSG | FI_RECV, 0)->err =
		FI_ECANCELED;
}

ssize_t paths_recv(struct fid_ep *ep, void *buf, size_t len, void *desc,
		   fi_addr_t peer, void *context)
{
	struct paths_conn *conn = paths_conn_of(ep);
	ssize_t ret = 0;

	paths_lock(conn->domain);
	if (!paths_promise(conn->hub)) {
		ret = -FI_EAGAIN;
	} else if (conn->rx_tail - conn->rx_head == RESIL_PATHS_QUEUE) {
		/* RDM may post one too many, and would leak it if it were
		 * refused. */
		cancel(conn, context);
	} else {
		*receive_at(conn, conn->rx_tail++) =
			(struct paths_receive){buf, len, desc, context};
		if (conn->rx_posted - conn->rx_head <
		    RESIL_PATHS_QUEUE - PATHS_BATCH)
			paths_post_receives(conn);
	}
	paths_unlock(conn->domain);
	return ret;
}

void paths_cancel_receives(struct paths_conn *conn)
{
	while (conn->rx_head != conn->rx_tail)
		cancel(conn, receive_at(conn, conn->rx_head++)->context);
	conn->rx_posted = conn->rx_head;
}

/* What is not for RDM only borrows its receive. */
static void take_own(struct paths_conn *conn, uint32_t frame,
		     struct paths_receive receive)
{
	uint64_t data;

	if (resil_frame_kind(frame) == RESIL_FRAME_WROTE) {
		memcpy(&data, receive.buf, sizeof(data));
		paths_complete(conn->hub, NULL,
			       FI_RMA | FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA, 0)
			->entry.data = le64toh(data);
	} else if (resil_frame_kind(frame) == RESIL_FRAME_GOODBYE) {
		conn->is_dismissed = true;
		paths_stir(conn);
	}
	*receive_at(conn, conn->rx_tail++) = receive;
	paths_post_receives(conn);
}

static void disbelieve(struct paths_leg *leg, int err)
{
	leg->is_deaf = true;
	leg->wasted++;
	paths_leg_fail(leg, err);
}

static RESIL_NOINLINE void take_frame(struct paths_leg *leg, uint32_t frame,
				      size_t len)
{
	enum resil_frame kind = resil_frame_kind(frame);
	struct paths_conn *conn = leg->conn;
	struct paths_receive *receive;

	if (leg->is_deaf) {
		leg->wasted++;
		return;
	}
	if (kind == RESIL_FRAME_WROTE && !paths_promise(conn->hub)) {
		disbelieve(leg, FI_ENOMEM);
		return;
	}
	if (!resil_ledger_arrived(&conn->resume.ledger, frame)) {
		conn->hub->comps.unpromised += kind == RESIL_FRAME_WROTE;
		disbelieve(leg, EPROTO);
		return;
	}

	if (!conn->live &&
	    (kind != RESIL_FRAME_COUNT || resil_frame_has_number(frame, 1)))
		paths_go_live(conn);
	receive = receive_at(conn, conn->rx_head++);
	if (kind == RESIL_FRAME_DATA && !conn->is_closing)
		(void) paths_complete(conn->hub, receive->context,
				      FI_MSG | FI_RECV, len);
	else
		take_own(conn, frame, *receive);

	if (frame & RESIL_FRAME_URGENT ||
	    conn->resume.ledger.received - conn->told >= TELL_AFTER) {
		conn->must_tell = true;
		PATHS_ENLIST(conn->hub->with_chores, conn, chores);
	}
}

void paths_arrived(struct paths_leg *leg, const struct fi_cq_data_entry *entry)
{
	struct paths_conn *conn = leg->conn;
	struct resil_ledger *ledger = &conn->resume.ledger;

	if (entry->flags & FI_REMOTE_CQ_DATA) {
		take_frame(leg, (uint32_t) entry->data, entry->len);
	} else if (RESIL_UNLIKELY(leg->is_deaf || conn->is_closing)) {
		take_frame(leg,
			   resil_frame_pack(RESIL_FRAME_DATA, ledger->received,
					    ledger->confirmed),
			   entry->len);
	} else {
		ledger->received++;
		(void) paths_complete(
			conn->hub, receive_at(conn, conn->rx_head++)->context,
			FI_MSG | FI_RECV, entry->len);
	}
}
