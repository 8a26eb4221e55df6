/* SPDX-License-Identifier: BSD-2-Clause */
/* Takes the backend's completions and events, and posts what had to wait. */
#include "message.h"
#include "move.h"

#define BATCH 32
/* A busy endpoint looks at the clock only this often. */
#define BUSY_ROUNDS 64
/* One request to connect is often followed by more. */
#define EVENT_BURST RESIL_MSEC

/* enum ibv_wc_status */
#define VERBS_FLUSHED	       5
#define VERBS_RETRIES_EXCEEDED 12

static RESIL_SLOW_PATH void put_off_receive(struct rdm_rail *rail,
					    struct rdm_work *work)
{
	struct rdm_conn *conn = work->conn;

	rdm_receive_rest(rail, work);
	if (conn)
		rdm_conn_block(conn);
}

static RESIL_SLOW_PATH bool reposts_in_drain(const struct rdm_conn *conn)
{
	return conn && (conn->state == RDM_LOST || conn->is_detaching) &&
	       !conn->is_deaf;
}

static inline void repost(struct rdm_rail *rail, struct rdm_work *work)
{
	struct fid_ep *lower =
		work->conn ? work->conn->lower : rail->shared.lower;

	if (RESIL_UNLIKELY(
		    (rail->ep->is_draining && !reposts_in_drain(work->conn)) ||
		    !lower ||
		    fi_recv(lower, work->buffer->bytes, rail->pool.stride,
			    work->buffer->desc, 0, work)))
		put_off_receive(rail, work);
}

/* Before libfabric 1.18, plain rxm sends these as tcp's own tagged messages,
 * without a header. */
static void take_bare_message(struct rdm_conn *conn,
			      const struct fi_cq_tagged_entry *entry,
			      const void *bytes)
{
	struct resil_header header = rdm_header(conn, RESIL_PKT_EAGER, 0);

	header.op = RESIL_OP_TAGGED;
	header.flags = entry->flags & FI_REMOTE_CQ_DATA;
	header.size = entry->len;
	header.data = entry->data;
	header.tag = entry->tag;
	rdm_take_message(conn, &header, bytes, entry->len);
}

static RESIL_NOINLINE void take_other(struct rdm_conn *conn,
				      const struct resil_packet *packet,
				      const struct fi_cq_tagged_entry *entry)
{
	if (!conn) {
		resil_report(
			RESIL_PEER_INCOMPATIBLE,
			"a peer has sent a packet that names no connection");
		return;
	}
	if (!conn->is_heard && !conn->is_deaf)
		rdm_await_answer(conn);
	if (!conn->is_heard)
		return;
	if (conn->ledger && entry->len >= sizeof(packet->header) &&
	    !rdm_ledger_take(conn, &packet->header,
			     rdm_is_counted(packet->header.type)))
		return;
	if (entry->flags & FI_TAGGED)
		take_bare_message(conn, entry, packet);
	else
		rdm_take_packet(conn, packet, entry->len);
}

static inline void take_received(struct rdm_rail *rail, struct rdm_work *work,
				 const struct fi_cq_tagged_entry *entry)
{
	const struct resil_packet *packet = work->buffer->bytes;
	struct rdm_conn *conn = work->conn;

	if (!conn && entry->len >= sizeof(packet->header))
		conn = rdm_table_at(&rail->ep->conns,
				    (uint32_t) packet->header.conn_index);
	if (RESIL_UNLIKELY(!conn || !conn->is_heard ||
			   entry->flags & FI_TAGGED ||
			   !resil_is_sound_eager(&packet->header, entry->len)))
		take_other(conn, packet, entry);
	else if (!conn->ledger || rdm_ledger_take(conn, &packet->header, true))
		rdm_take_eager(conn, &packet->header, packet->bytes);
	repost(rail, work);
}

static inline void finish_short_send(struct rdm_ep *ep, struct rdm_op *op)
{
	ep->transmits_left++;
	rdm_op_hide(op);
	rdm_op_succeed(ep, ep->tx.cq, op);
}

static RESIL_NOINLINE void finish_work(struct rdm_work *work)
{
	struct rdm_op *op = work->op;
	int ret = 0;

	if (work->kind == RDM_WORK_READ_BY_COPY)
		ret = rdm_vector_write(work->conn->ep->domain, &op->vector,
				       work->offset, work->buffer->bytes,
				       work->len);
	if (ret)
		op->err = -ret;
	/* The sender of a rendezvous would wait for its next step. */
	if (ret && op->then)
		rdm_conn_lose(work->conn, "its message cannot be stored here");
	work->conn->moved_bytes += work->len;
	work->conn->ep->owed_steps += !!(op->flags & RDM_OWED);
	if (work->kind != RDM_WORK_SEND)
		rdm_note_move(work->conn->ep->domain);
	rdm_work_free(work);
	rdm_op_release(op);
}

void rdm_work_finish(struct rdm_work *work)
{
	struct rdm_conn *conn = work->conn;

	if (work->kind == RDM_WORK_REPLAY) {
		rdm_work_free(work);
	} else if (work->kind == RDM_WORK_SHORT_SEND) {
		finish_short_send(conn->ep, work->op);
		rdm_work_free(work);
		if (!conn->rail->port->needs_desc)
			rdm_short_send_done(conn);
	} else {
		finish_work(work);
	}
}

static RESIL_NOINLINE void
take_remote_write(struct rdm_rail *rail, const struct fi_cq_tagged_entry *entry)
{
	if (entry->flags & FI_REMOTE_CQ_DATA)
		rdm_take_remote_data(rail->ep, entry->len, entry->data);
	/* On verbs it has used up a receive. */
	if (entry->op_context)
		repost(rail, entry->op_context);
}

/* With shared receives, older verbs reports a write as a receive.  No packet
 * has data of the backend's. */
static inline bool is_remote_write(uint64_t flags)
{
	return flags & (FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA) &&
	       !(flags & (FI_TAGGED | FI_WRITE));
}

static inline void take_completion(struct rdm_rail *rail,
				   const struct fi_cq_tagged_entry *entry)
{
	struct rdm_work *work = entry->op_context;
	struct rdm_ep *ep = rail->ep;

	if (RESIL_UNLIKELY(!work || is_remote_write(entry->flags))) {
		take_remote_write(rail, entry);
	} else if (work->kind == RDM_WORK_RECEIVE) {
		take_received(rail, work, entry);
	} else if (work->conn->ledger) {
		rdm_ledger_note_completion(work);
		rdm_work_finish(work);
	} else if (work->kind == RDM_WORK_SHORT_SEND) {
		finish_short_send(ep, work->op);
		resil_list_remove(&work->link);
		if (!rail->port->needs_desc)
			rdm_short_send_done(work->conn);
		rdm_slab_put(&ep->domain->works, work);
	} else {
		finish_work(work);
	}
}

/* A connection that has used all its receives in one batch gets more. */
static RESIL_NOINLINE void take_batch(struct rdm_rail *rail,
				      const char *entries, size_t count)
{
	const struct fi_cq_tagged_entry *entry;
	const struct rdm_work *work;
	struct rdm_conn *last = NULL;
	uint32_t streak = 0;

	for (; count--; entries += rail->entry_size) {
		entry = (const void *) entries;
		work = entry->op_context;
		if (work && work->kind == RDM_WORK_RECEIVE && work->conn) {
			streak = work->conn == last ? streak + 1 : 1;
			last = work->conn;
			if (streak == last->receives.wanted)
				rdm_receives_widen(last);
		}
		take_completion(rail, entry);
	}
}

/* As against an error that is the operation's own, such as a wrong key. */
static bool means_loss(const struct rdm_rail *rail,
		       const struct fi_cq_err_entry *error)
{
	if (rail->port->is_hca)
		return error->err == FI_ECANCELED ||
		       error->prov_errno == VERBS_FLUSHED ||
		       error->prov_errno == VERBS_RETRIES_EXCEEDED;
	return rdm_is_loss(error->err) || error->err == FI_ECANCELED ||
	       error->err == FI_EIO;
}

static const char *reason_of(const struct rdm_rail *rail,
			     const struct fi_cq_err_entry *error)
{
	if (rail->port->is_hca && error->prov_errno == VERBS_RETRIES_EXCEEDED)
		return "the adapter's retries ran out";
	if (means_loss(rail, error))
		return NULL;
	return rail->port->is_hca ? fi_cq_strerror(rail->cq, error->prov_errno,
						   NULL, NULL, 0) :
				    fi_strerror(error->err);
}

static void take_failed_receive(struct rdm_rail *rail, struct rdm_work *work,
				const struct fi_cq_err_entry *error)
{
	struct rdm_conn *conn = work->conn;

	rdm_receive_rest(rail, work);
	if (conn && error->err == FI_ETRUNC)
		rdm_take_fault(conn, "it is too long");
	/* A failed attempt has its event, and the backoff needs that. */
	else if (conn && conn->state == RDM_CONNECTED)
		rdm_conn_fail(conn, reason_of(rail, error));
}

/* The operation keeps its work, and so fails only after the loss has had its
 * message. */
static void take_failed_work(struct rdm_rail *rail, struct rdm_work *work,
			     const struct fi_cq_err_entry *error)
{
	struct rdm_op *op = work->op;
	bool is_own = work->kind != RDM_WORK_REPLAY &&
		      op->entry.flags & FI_RMA && !means_loss(rail, error);

	/* A packet that fails says nothing of its operation. */
	is_own &= !work->conn->ledger || work->kind != RDM_WORK_SEND;
	work->has_failed = true;
	if (is_own && !op->err) {
		op->err = error->err;
		op->prov_errno = error->prov_errno;
	}
	if (is_own && !rail->port->is_hca && !(op->flags & RDM_SILENT)) {
		rdm_work_free(work);
		rdm_op_release(op);
	} else if (is_own && work->conn->move && !rail->ep->is_closing) {
		rdm_move_break(work->conn, RESIL_MOVE_OWN_ERROR,
			       reason_of(rail, error));
	} else {
		rdm_conn_fail(work->conn, reason_of(rail, error));
	}
}

static RESIL_SLOW_PATH int take_error(struct rdm_rail *rail)
{
	struct resil_cq_err_entry roomy = {0};
	struct rdm_work *work;

	if (fi_cq_readerr(rail->cq, &roomy.entry, 0) <= 0)
		return -FI_ENOMEM;
	roomy.entry.err = abs(roomy.entry.err);
	work = roomy.entry.op_context;
	/* An inject has no context, but its connection has an event. */
	if (!work)
		rail->ep->events_due = 0;
	else if (work->kind == RDM_WORK_RECEIVE)
		take_failed_receive(rail, work, &roomy.entry);
	else
		take_failed_work(rail, work, &roomy.entry);
	return 0;
}

/* -FI_EAGAIN if there were none. */
static inline int take_completions(struct rdm_rail *rail)
{
	struct fi_cq_tagged_entry entries[BATCH];
	ssize_t count = fi_cq_read(rail->cq, entries, BATCH);

	if (count == 1)
		take_completion(rail, entries);
	else if (count > 0)
		take_batch(rail, (const char *) entries, (size_t) count);
	else if (count == -FI_EAVAIL)
		return take_error(rail);
	else
		return count ? (int) count : -FI_EAGAIN;
	return 0;
}

bool rdm_drain(struct rdm_ep *ep)
{
	struct rdm_rail *rail;
	bool is_empty = true;
	int ret;

	assert(!ep->is_draining);
	ep->is_draining = true;
	RDM_EACH_RAIL(ep, rail) {
		while (!(ret = take_completions(rail)))
			;
		is_empty &= ret == -FI_EAGAIN;
	}
	ep->is_draining = false;
	return is_empty;
}

static RESIL_NOINLINE void poll_further_rails(struct rdm_ep *ep)
{
	for (struct rdm_rail *rail = ep->polled; (rail = rail->next_polled);)
		ep->was_busy |= !take_completions(rail);
}

static void fill_shared(struct rdm_ep *ep)
{
	for (struct rdm_rail *rail = ep->polled; rail;
	     rail = rail->next_polled) {
		if (!resil_list_is_empty(&rail->shared.resting))
			(void) rdm_receives_fill(rail, NULL);
	}
}

/* An endpoint that is closed later may leave completions on an idle rail. */
static void tend_rails(struct rdm_ep *ep, uint64_t now)
{
	struct rdm_rail *rail;

	RDM_EACH_RAIL(ep, rail) {
		if (rail->users || rail == ep->polled ||
		    !(rail->port->is_hca || ep->has_fds))
			continue;
		(void) take_completions(rail);
		(void) rdm_receives_fill(rail, NULL);
	}
	rdm_failover_tend(ep, now);
}

static RESIL_NOINLINE void look_around(struct rdm_ep *ep)
{
	uint64_t now = resil_coarse_now(),
		 interval = ep->domain->shape.event_interval;

	if (!ep->domain->thread || !rdm_is_own_thread(ep->domain))
		ep->domain->status.head->called_at = ep->progressed_at = now;
	if (ep->connecting || now >= ep->events_due) {
		ep->events_due =
			now + (rdm_take_events(ep) ?
				       RESIL_MIN(EVENT_BURST, interval) :
				       interval);
		if (ep->domain->shape.fails_over)
			tend_rails(ep, now);
		/* A loss must be known, and its last messages delivered. */
		if (now >= ep->survey.due) {
			rdm_attend_to_connections(ep);
			rdm_survey(ep, resil_coarse_now());
		}
	}
	fill_shared(ep);
}

RESIL_NOINLINE void rdm_attend_to_connections(struct rdm_ep *ep)
{
	/* First, since its drain puts off the others' receives and replies. */
	rdm_conns_reap(ep);
	rdm_post_blocked(ep);
	fill_shared(ep);
}

RESIL_FLATTEN void rdm_progress(struct rdm_ep *ep)
{
	RDM_ASSERT_LOCKED(ep->domain);
	if (RESIL_UNLIKELY(!ep->is_enabled))
		return;
	ep->was_busy = !take_completions(ep->polled);
	if (RESIL_UNLIKELY(ep->polled->next_polled))
		poll_further_rails(ep);
	if (!ep->was_busy || !(++ep->busy_rounds % BUSY_ROUNDS) ||
	    ep->connecting)
		look_around(ep);
	if (RESIL_UNLIKELY(!resil_list_is_empty(&ep->blocked) ||
			   !resil_list_is_empty(&ep->lost)))
		rdm_attend_to_connections(ep);
}

void rdm_progress_with_events(struct rdm_ep *ep)
{
	ep->events_due = 0;
	rdm_progress(ep);
}

/* tcp may hold more that it has read already, and that no descriptor shows. */
int rdm_ep_trywait(struct rdm_ep *ep)
{
	struct rdm_rail *rail;
	int ret = 0;

	if (!ep->is_enabled)
		return 0;
	if (ep->was_busy || !ep->has_fds || !resil_list_is_empty(&ep->lost))
		return -FI_EAGAIN;
	RDM_EACH_RAIL(ep, rail) {
		ret = ret ? ret :
			    fi_trywait(rail->port->lower_fabric,
				       (struct fid *[]){&rail->eq->fid,
							&rail->cq->fid},
				       2);
	}
	return ret;
}

uint64_t rdm_ep_busy_at(struct rdm_ep *ep, uint64_t now)
{
	if (ep->seen_rounds != ep->busy_rounds)
		ep->busy_at = now;
	ep->seen_rounds = ep->busy_rounds;
	return ep->busy_at;
}
