/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A look at a connection over verbs.  Its works complete in order, so the
 * oldest shows whether it moves.  Only the port's counters say why it does not,
 * and they are those of all the node's connections.
 */
#include "health_record.h"
#include "resil_roce.h"

/* Twice the longest pause that a receiver can ask for. */
#define RNR_TIME  (1400 * RESIL_MSEC)
#define OFFER_AGE RESIL_SEC
/* More than acknowledgements and probes amount to between two looks. */
#define SOME_DATA (UINT64_C(4) * RESIL_MOST_PATH_MTU)

static const struct rdm_work *oldest_work(const struct rdm_conn *conn)
{
	return conn->works.next == &conn->works ? NULL :
						  rdm_work_of(conn->works.next);
}

/*
 * The peer's reads of it may be stuck, and only we can probe that direction.
 * An adapter ends such a connection by itself.
 */
static const struct rdm_op *old_offer(const struct rdm_conn *conn, uint64_t now)
{
	const struct resil_list *link = conn->ops.next;
	const struct rdm_op *op;

	for (; conn->rail->port->is_soft && link != &conn->ops;
	     link = link->next) {
		op = resil_container(link, struct rdm_op, in_conn);
		if (op->awaits == RDM_AWAITS_MATCH)
			return op->status->since + OFFER_AGE <= now ? op : NULL;
	}
	return NULL;
}

/* Whether a work has been outstanding since the last look. */
static bool has_old_work(const struct rdm_conn *conn)
{
	const struct rdm_work *work = oldest_work(conn);

	return work && (int32_t) (work->serial - conn->last_seen) <= 0;
}

bool rdm_hca_is_in_doubt(const struct rdm_conn *conn, uint64_t now)
{
	return has_old_work(conn) || old_offer(conn, now);
}

static uint64_t largest_work(const struct rdm_conn *conn)
{
	const struct resil_list *link;
	uint64_t largest = 0;

	for (link = conn->works.next; link != &conn->works; link = link->next)
		largest = RESIL_MAX(largest, rdm_work_of(link)->len);
	return largest;
}

/* The interface of the end that dialled has set it.  0 if that is not known. */
static uint32_t path_mtu(const struct rdm_conn *conn)
{
	uint32_t mtu = conn->rail->port->meter->roce_mtu;
	bool is_first = conn->rail == conn->ep->rails;

	if (!mtu)
		return 0;
	/* A hello tells of the first rail, and as it was at the start. */
	if (!conn->is_ours)
		mtu = is_first ? conn->peer->mtu : 0;
	else if (is_first)
		mtu = RESIL_MAX(mtu, conn->ep->domain->hello.mtu);
	return resil_roce_payload(mtu);
}

/* The port's, since the oldest work or offer became that. */
static uint32_t tries_of(const struct rdm_hca_watch *hca,
			 const struct rdm_meter *meter)
{
	return meter->retries.retries - hca->retries_before.retries +
	       meter->retries.refused - hca->retries_before.refused;
}

/* Without retries by either end, it only waits for the peer's process. */
static void watch_mtu(struct rdm_conn *conn, uint64_t pending)
{
	struct rdm_meter *meter = conn->rail->port->meter;
	struct rdm_hca_watch *hca = &conn->health->hca;
	struct resil_mtu_sample sample = {
		.progress = hca->oldest,
		.since = hca->since,
		.tries = tries_of(hca, meter) + meter->retries.duplicates -
			 hca->retries_before.duplicates,
		.own_mtu = meter->roce_mtu,
		.full_size = path_mtu(conn),
		.pending = pending};
	bool is_watched = hca->oldest && sample.tries && sample.full_size;

	if (is_watched || hca->is_mtu_watched)
		resil_msg_watch_roce(conn->lower, is_watched ? &sample : NULL,
				     &meter->probes);
	hca->is_mtu_watched = is_watched;
}

static void note_oldest(struct rdm_hca_watch *hca, uint64_t oldest,
			const struct rdm_meter *meter, uint64_t now)
{
	if (oldest == hca->oldest)
		return;
	hca->oldest = oldest;
	hca->since = now;
	hca->retries_before = meter->retries;
}

static bool has_received(const struct rdm_hca_watch *hca,
			 const struct rdm_meter *meter)
{
	return meter->traffic.received - hca->traffic.received >= SOME_DATA;
}

/* A long transfer may go on for minutes without a completion. */
static bool has_moved_in_part(struct rdm_hca_watch *hca,
			      const struct rdm_meter *meter)
{
	bool has_moved =
		meter->retries.sequence_errors != hca->sequence_errors ||
		has_received(hca, meter) ||
		(meter->traffic.sent - hca->traffic.sent >= SOME_DATA &&
		 !tries_of(hca, meter));

	hca->sequence_errors = meter->retries.sequence_errors;
	hca->traffic = meter->traffic;
	return has_moved;
}

void rdm_hca_sample(struct rdm_conn *conn, struct resil_path_sample *sample)
{
	const struct rdm_meter *meter = conn->rail->port->meter;
	const struct resil_path_sample *last = &conn->health->judge.last;
	const struct rdm_op *offer = old_offer(conn, sample->now);
	const struct rdm_work *work = oldest_work(conn);
	struct rdm_hca_watch *hca = &conn->health->hca;
	bool is_old = has_old_work(conn);
	bool may_be_rnr = !meter->retries.are_known ||
			  (meter->not_ready_at &&
			   sample->now < meter->not_ready_at + RNR_TIME);

	/* The top bit keeps an offer's id apart from a work's number. */
	if (is_old || !offer)
		note_oldest(hca, work ? work->serial : 0, meter, sample->now);
	else
		note_oldest(hca, offer->id | UINT64_C(1) << 63, meter,
			    sample->now);
	watch_mtu(conn,
		  RESIL_MAX(largest_work(conn), offer ? offer->total : 0));

	sample->acked = conn->moved_bytes;
	/* That data may be a long read's, and the retries another's. */
	sample->awaits_ack = is_old && !may_be_rnr && !has_received(hca, meter);
	sample->has_moved =
		has_moved_in_part(hca, meter) || sample->acked != last->acked;
	/* The look at which one of a series has just completed counts too. */
	sample->has_backlog =
		!may_be_rnr && (is_old || (work && hca->had_backlog));
	hca->had_backlog = is_old;
	sample->tries = is_old && !may_be_rnr ? tries_of(hca, meter) : 0;
	/* Retries while it has no backlog are other connections'. */
	sample->lost = last->lost;
	if (last->now && sample->has_backlog)
		sample->lost += meter->retries.retries - hca->retries;
	hca->retries = meter->retries.retries;
	sample->packets =
		(uint32_t) (sample->acked / RDM_HCA_PACKET) + sample->lost;
}
