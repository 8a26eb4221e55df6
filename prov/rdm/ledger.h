/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * With failover: the packets of a connection that may have to be sent again.
 * Each stays in the work that sent it, with that work's buffer.
 */
#ifndef RDM_LEDGER_H
#define RDM_LEDGER_H

#include "conn.h"
#include "resil_resume.h"

/* The most that a connection keeps: packets, and buffers among them. */
#define RDM_MOST_KEPT	      4096
#define RDM_MOST_KEPT_BUFFERS 128

struct rdm_ledger {
	struct resil_resume resume;
	/* Oldest first.  From "replay" on, they have yet to be posted again. */
	struct rdm_work *kept, **end, *replay;
	/* A count goes alone after that many packets; never, if it is 0. */
	uint32_t tell_after;
	/* A count is to be sent; and it is to ask for the peer's. */
	bool owes_count, wants_count;
};

static inline bool rdm_is_counted(unsigned int type)
{
	return type != RESIL_PKT_CREDIT && type != RESIL_PKT_COUNT;
}

static inline bool rdm_ledger_is_full(const struct rdm_conn *conn)
{
	const struct rdm_ledger *ledger = conn->ledger;

	return ledger->resume.sent - ledger->resume.confirmed >=
		       RDM_MOST_KEPT ||
	       conn->buffers_out >= RDM_MOST_KEPT_BUFFERS;
}

/* Whether anything new has to wait. */
static inline bool rdm_ledger_blocks(const struct rdm_conn *conn)
{
	return conn->ledger &&
	       (conn->ledger->replay || rdm_ledger_is_full(conn));
}

static inline void rdm_ledger_stamp(const struct rdm_conn *conn,
				    struct resil_header *header)
{
	const struct resil_resume *resume = &conn->ledger->resume;

	header->conn_index =
		(uint64_t) resume->received << 32 | conn->remote.index;
	header->epoch = (uint8_t) resume->epoch;
}

/* The backend has accepted it. */
static inline void rdm_ledger_keep(struct rdm_ledger *ledger,
				   struct rdm_work *work)
{
	work->is_kept = true;
	work->next_kept = NULL;
	*ledger->end = work;
	ledger->end = &work->next_kept;
	ledger->resume.sent++;
	ledger->resume.told = ledger->resume.received;
}

static inline void rdm_ledger_drop_oldest(struct rdm_ledger *ledger)
{
	struct rdm_work *work = ledger->kept;

	ledger->kept = work->next_kept;
	if (!ledger->kept)
		ledger->end = &ledger->kept;
	work->is_kept = false;
	if (work->kind == RDM_WORK_KEPT)
		rdm_work_discard(work);
}

void rdm_ledger_confirm(struct rdm_conn *conn, uint32_t count);
/* Has a count go at the end of this round of progress. */
void rdm_ledger_tell(struct rdm_conn *conn, bool wants_answer);

/* False for a packet that shared receives still bring from an earlier endpoint.
 */
static inline bool rdm_ledger_take(struct rdm_conn *conn,
				   const struct resil_header *header,
				   bool is_counted)
{
	struct rdm_ledger *ledger = conn->ledger;
	uint32_t count = (uint32_t) (header->conn_index >> 32);

	if (RESIL_UNLIKELY(header->epoch != (uint8_t) ledger->resume.epoch ||
			   ledger->resume.phase == RESIL_DETACHED))
		return false;
	if (is_counted &&
	    RESIL_UNLIKELY(++ledger->resume.received - ledger->resume.told ==
			   ledger->tell_after))
		rdm_ledger_tell(conn, false);
	if (count == ledger->resume.confirmed)
		return true;
	/* An answer to the only packet under way is the commonest case. */
	if (count == ledger->resume.sent &&
	    count == ledger->resume.confirmed + 1) {
		ledger->resume.confirmed = count;
		rdm_ledger_drop_oldest(ledger);
	} else {
		rdm_ledger_confirm(conn, count);
	}
	return true;
}

int rdm_ledger_open(struct rdm_conn *conn);
/* The connection has another rail. */
void rdm_ledger_suit_rail(struct rdm_conn *conn);
/* After the works that have an operation. */
void rdm_ledger_close(struct rdm_conn *conn);
/* A work has completed, and is not freed yet. */
void rdm_ledger_note_completion(const struct rdm_work *work);
/* Whether any that is kept matters to a program. */
bool rdm_ledger_has_messages(const struct rdm_ledger *ledger);
/* Sends something that the peer's host acknowledges, and that confirms all. */
void rdm_ledger_beat(struct rdm_conn *conn);
/* The count that is owed, and then what is to be sent again. */
int rdm_ledger_post(struct rdm_conn *conn);
rdm_take_fn rdm_take_count;

/* replay.c */
/*
 * Takes the peer's count of all earlier endpoints, and makes ready what it does
 * not cover.  False if the connection has had to be broken.
 */
bool rdm_replay_prepare(struct rdm_conn *conn, uint32_t count);
int rdm_replay_post(struct rdm_conn *conn);

#endif
