/* SPDX-License-Identifier: BSD-2-Clause */
/* Connections with a limited rank: the greeting, and the packets of our own. */
#include "fit.h"

static const struct resil_fit_greeting greeting = {"resil", 1};

static bool is_greeting(const struct resil_fit_greeting *theirs)
{
	return !memcmp(theirs, &greeting,
		       offsetof(struct resil_fit_greeting, limited));
}

static int adopt(struct resil_ep *ep)
{
	if (ep->fit)
		return 0;
	/* Our packets need rxm's index, and ride among its own. */
	if (!ep->rxm.followed)
		return -FI_ENOPROTOOPT;

	ep->fit = calloc(1, sizeof(*ep->fit));
	if (!ep->fit)
		return -FI_ENOMEM;
	ep->fit->ep = ep;
	resil_fit_take_xfers(ep);
	return 0;
}

static int greet(struct resil_ep *ep, struct resil_fit_greeting *out)
{
	int ret = adopt(ep);

	*out = greeting;
	out->limited = ep->domain->fit;
	return ret ? ret : (int) sizeof(*out);
}

static void learn(struct resil_fit_conn *conn,
		  const struct resil_fit_greeting *theirs,
		  uint64_t remote_index)
{
	conn->remote_index = remote_index;
	if (is_greeting(theirs)) {
		conn->kind = RESIL_PEER_RESIL;
		conn->peer_limited = theirs->limited;
	}
	conn->greeted = true;
}

static void mark_plain(struct resil_fit_conn *conn)
{
	if (!conn->greeted || conn->kind != RESIL_PEER_UNKNOWN)
		return;
	conn->kind = RESIL_PEER_PLAIN;
	resil_regions_note_plain_peer();
}

int resil_fit_connecting(struct resil_ep *ep, struct resil_fit_greeting *out)
{
	return ep->domain->fit ? greet(ep, out) : 0;
}

int resil_fit_accepting(struct resil_ep *ep,
			const struct resil_fit_greeting *theirs,
			uint64_t remote_index, struct resil_fit_greeting *out)
{
	int ret;

	if (!ep->domain->fit && !is_greeting(theirs))
		return 0;
	ret = greet(ep, out);
	if (ret > 0)
		learn(ep->fit, theirs, remote_index);
	return ret;
}

int resil_fit_connected(struct resil_ep *ep,
			const struct resil_fit_greeting *theirs,
			uint64_t remote_index)
{
	int ret;

	if (!ep->domain->fit && !is_greeting(theirs))
		return 0;
	ret = adopt(ep);
	if (ret)
		return ret;

	learn(ep->fit, theirs, remote_index);
	mark_plain(ep->fit);
	if (ep->domain->fit)
		return 0;
	return (int) resil_fit_send_control(
		ep->fit, (struct resil_fit_packet){.type = RESIL_FIT_HELLO});
}

ssize_t resil_fit_send_control(struct resil_fit_conn *conn,
			       struct resil_fit_packet packet)
{
	packet.version = RXM_CTRL_VERSION;
	packet.conn_index = conn->remote_index;
	return fi_inject(conn->ep->lower, &packet, sizeof(packet), 0);
}

void resil_fit_set_busy(struct resil_fit_conn *conn)
{
	struct resil_cq *cq = conn->ep->tx_cq;

	if (conn->prev)
		return;
	DL_APPEND(cq->fit_busy, conn);
	cq->attention++;
}

static void set_idle(struct resil_fit_conn *conn)
{
	struct resil_cq *cq = conn->ep->tx_cq;

	if (!conn->prev)
		return;
	DL_DELETE(cq->fit_busy, conn);
	conn->prev = NULL;
	cq->attention--;
	if (!cq->fit_busy)
		cq->fit_must_poll = false;
}

void resil_fit_closing(struct resil_ep *ep)
{
	struct resil_fit_conn *conn = ep->fit;

	if (!conn)
		return;
	if (conn->pieces.step)
		resil_pieces_end(conn, FI_ECANCELED);
	resil_lease_end(&conn->lease);
	if (ep->tx_cq->slots)
		resil_slots_forget(ep->tx_cq->slots, conn);
	set_idle(conn);
	free(conn);
	ep->fit = NULL;
}

static void answer_request(struct resil_fit_conn *conn)
{
	struct resil_fit_packet *request = &conn->request;

	if (!conn->greeted)
		return;
	if (request->type == RESIL_FIT_ASK &&
	    resil_lease_grant(conn->ep->domain, &conn->lease, request))
		return;
	/* Any other error ends the connection, which the peer will see. */
	if (resil_fit_send_control(conn, *request) != -FI_EAGAIN)
		request->type = 0;
}

/* On a connection to itself, rxm sends only from the first end. */
static struct resil_fit_conn *addressee(struct resil_cq *cq,
					const struct resil_fit_packet *packet)
{
	if (packet->conn_index >= cq->conn_count ||
	    !cq->conns[packet->conn_index])
		return NULL;
	return cq->conns[packet->conn_index]->fit;
}

bool resil_fit_arrived(struct resil_cq *cq, const void *bytes, size_t len)
{
	struct resil_fit_packet packet = {0};
	struct resil_fit_conn *conn;

	memcpy(&packet, bytes, RESIL_MIN(len, sizeof(packet)));
	conn = addressee(cq, &packet);
	if (packet.type < RESIL_FIT_HELLO) {
		/* A resil peer's hello would have come first. */
		if (conn)
			mark_plain(conn);
		return false;
	}
	if (!conn || len < sizeof(packet))
		return true;

	if (packet.type == RESIL_FIT_HELLO) {
		conn->kind = RESIL_PEER_RESIL;
	} else if (packet.type == RESIL_FIT_GRANT) {
		resil_pieces_granted(conn, &packet);
	} else if (packet.type == RESIL_FIT_RELEASE) {
		resil_lease_end(&conn->lease);
	} else if (packet.type == RESIL_FIT_ASK) {
		conn->request = packet;
		resil_fit_set_busy(conn);
	}
	return true;
}

void resil_fit_progress(struct resil_cq *cq)
{
	struct resil_fit_conn *conn, *next;

	DL_FOREACH_SAFE(cq->fit_busy, conn, next) {
		if (conn->request.type)
			answer_request(conn);
		if (conn->pieces.step)
			resil_pieces_advance(conn);
		if (!conn->request.type && !conn->pieces.step)
			set_idle(conn);
	}
	cq->fit_must_poll = false;
	DL_FOREACH(cq->fit_busy, conn) {
		if (conn->request.type ||
		    (conn->pieces.step != RESIL_PIECE_ASKED &&
		     conn->pieces.step != RESIL_PIECE_POSTED))
			cq->fit_must_poll = true;
	}
}
