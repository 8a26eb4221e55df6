/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Writing the peer's control words, through the mapping or the driver; and
 * waking it.
 *
 * Before it sleeps, an end stores a new "naps" in the peer's page and then
 * reads "activity" there.  The peer stores "activity" and then reads "naps".
 * Both words are in one node's memory, so one of the two sees the other.
 */
#include "scif.h"

static int wake_peer(struct scif_ep *ep)
{
	struct scif_control *control = ep->conn->control;
	uint8_t naps;
	int ret;

	control->activity = ep->written + ep->told;
	naps = control->naps;
	if (RESIL_LIKELY(naps == ep->peer_naps))
		return 0;

	/* A stream that is full wakes it just as well. */
	ep->peer_naps = naps;
	ret = scif_send(ep->conn->end, &naps, 1);
	return RESIL_MIN(ret, 0);
}

int scif_publish_written(struct scif_ep *ep)
{
	struct scif_conn *conn = ep->conn;
	int ret = 0;

	if (conn->mapped) {
		atomic_store_explicit(&conn->mapped->head, ep->written,
				      memory_order_release);
		atomic_store_explicit(&conn->control->landed, ep->written,
				      memory_order_relaxed);
	} else {
		ret = scif_signal(conn->end, SCIF_OWN(conn, landed),
				  SCIF_PEERS(conn, head), ep->written);
	}
	return ret ? ret : wake_peer(ep);
}

int scif_publish_taken(struct scif_ep *ep)
{
	struct scif_conn *conn = ep->conn;
	int ret = 0;

	ep->told = ep->taken;
	if (conn->mapped)
		atomic_store_explicit(&conn->mapped->taken, ep->told,
				      memory_order_release);
	else
		ret = scif_signal(conn->end, -1, SCIF_PEERS(conn, taken),
				  ep->told);
	return ret ? ret : wake_peer(ep);
}

/* The peer may see the bytes arrive one by one. */
static int copy_to_peer(struct scif_conn *conn, int64_t remote,
			const void *value, size_t len)
{
	memcpy(conn->control->stage, value, len);
	return scif_write_now(conn->end, SCIF_OWN(conn, stage), remote, len);
}

void scif_publish_refusal(struct scif_ep *ep, uint64_t position)
{
	uint64_t word = position + 1;

	(void) copy_to_peer(ep->conn, SCIF_PEERS(ep->conn, refused), &word,
			    sizeof(word));
}

static int announce_nap(struct scif_conn *conn, uint8_t naps,
			uint64_t *activity)
{
	int ret;

	if (conn->mapped) {
		conn->mapped->naps = naps;
		*activity = conn->mapped->activity;
		return 0;
	}

	ret = copy_to_peer(conn, SCIF_PEERS(conn, naps), &naps, sizeof(naps));
	atomic_thread_fence(memory_order_seq_cst);
	if (!ret)
		ret = scif_read_now(conn->end, SCIF_OWN(conn, stage),
				    SCIF_PEERS(conn, activity),
				    sizeof(*activity));
	memcpy(activity, conn->control->stage, sizeof(*activity));
	return ret;
}

int scif_arm(struct scif_ep *ep)
{
	uint64_t activity;
	int ret;

	/* The end of a copy raises no event. */
	if (ep->landing)
		return -EAGAIN;
	if (ep->is_armed)
		return 0;

	ret = announce_nap(ep->conn, ep->own_naps + 1, &activity);
	if (ret)
		return ret;
	/* The same number again, until the peer has answered it. */
	ep->is_armed = activity <= ep->head + ep->confirmed;
	return ep->is_armed ? 0 : -EAGAIN;
}
