/* SPDX-License-Identifier: BSD-2-Clause */
/* The state MOVING: leaving a route, finding the next, and giving up. */
#include <stdio.h>

#include "move.h"

/* How long to leave it to the peer, which may have ended the endpoint. */
#define COURTESY (50 * RESIL_MSEC)
/* A port that goes down takes all connections at once. */
#define MOST_DIALS 64

#define PEER_LEFT "the peer gave up that path"

int rdm_move_open(struct rdm_conn *conn)
{
	struct rdm_move *move = calloc(1, sizeof(*move));

	if (!move || rdm_ledger_open(conn)) {
		free(move);
		return -FI_ENOMEM;
	}
	conn->move = move;
	move->conn = conn;
	move->route = -1;

	resil_list_init(&move->link);
	rdm_routes_begin(move);
	resil_course_attached(&move->course, rdm_rail_number(conn->rail),
			      conn->peers_rail, false, rdm_move_clock(conn));
	/* The caller may yet give this request up for another. */
	conn->is_held_back = !conn->is_ours;
	return 0;
}

static const struct resil_path_end *end_of(const struct rdm_move *move,
					   int route)
{
	return &move->peers.ends[move->course.routes[route].peers];
}

static void end_attempt(struct rdm_move *move)
{
	if (move->route >= 0)
		rdm_resume_hang_up(move->conn, end_of(move, move->route));
	move->route = -1;
	move->is_planned = move->is_held = false;
	rdm_conn_set_urgent(move->conn, false);
}

void rdm_move_close(struct rdm_conn *conn)
{
	if (!conn->move)
		return;
	end_attempt(conn->move);
	rdm_trials_stop(conn->move);
	resil_list_remove(&conn->move->link);
	free(conn->move);
	conn->move = NULL;
}

static void announce(const struct rdm_conn *conn, enum resil_cause cause,
		     const char *what)
{
	RESIL_TEXT(text, RESIL_MESSAGE_SIZE);
	RESIL_TEXT(peer, 160);

	resil_text_addr(&peer, &conn->address->addr);
	resil_text_add(&text, "the connection to %s %s", peer.buf, what);
	resil_count(RESIL_COUNT_MOVES);
	(void) resil_report_event(
		&(struct resil_event){cause, text.buf, NULL, peer.buf});
}

static void announce_move(const struct rdm_move *move)
{
	const struct rdm_port *port = move->conn->rail->port;
	RESIL_TEXT(text, RESIL_MESSAGE_SIZE);

	if (move->reason.kind == RESIL_MOVE_RETURN &&
	    move->course.has_returned) {
		resil_text_add(&text,
			       "has returned to %s, which has stayed healthy",
			       port->label);
		announce(move->conn, RESIL_PATH_RESTORED, text.buf);
		return;
	}
	if (port == move->left)
		resil_text_add(&text, "has resumed over %s", port->label);
	else
		resil_text_add(&text, "has moved from %s to %s",
			       move->left->label, port->label);
	resil_text_add(&text, " after ");
	resil_text_duration(&text, move->course.attached_at - move->left_at);
	resil_text_add(&text, ": %s",
		       move->reason.kind == RESIL_MOVE_RETURN ?
			       "the way back failed" :
			       move->reason.text);
	announce(move->conn, RESIL_PATH_MOVED, text.buf);
}

static void show_rail(const struct rdm_conn *conn)
{
	struct resil_status_peer *status = conn->peer->status;
	struct resil_text text =
		resil_text_on(status->path, sizeof(status->path));

	resil_text_add(&text, "%s", conn->rail->port->label);
}

void rdm_move_begin(struct rdm_conn *conn)
{
	const struct resil_course *course = &conn->move->course;
	RESIL_TEXT(text, 400);

	show_rail(conn);
	rdm_send_rails(conn);
	if (!conn->is_ours || !course->current ||
	    course->current == course->count)
		return;
	resil_text_add(&text, "begins on %s: it could not be made over %s",
		       conn->rail->port->label,
		       conn->ep->domain->ports[course->routes->own].label);
	announce(conn, RESIL_PATH_MOVED, text.buf);
}

void rdm_move_attach(struct rdm_conn *conn, bool is_return)
{
	struct rdm_move *move = conn->move;

	end_attempt(move);
	resil_list_leave(&move->link);
	resil_resume_attach(&conn->ledger->resume);
	resil_course_attached(&move->course, rdm_rail_number(conn->rail),
			      conn->peers_rail, is_return,
			      rdm_move_clock(conn));
	move->confirmed_before = conn->ledger->resume.confirmed;
	move->began_busy = conn->ledger->kept;

	show_rail(conn);
	if (conn->was_up)
		announce_move(move);
}

void rdm_move_leave(struct rdm_conn *conn, const struct rdm_reason *reason,
		    uint64_t since)
{
	struct rdm_move *move = conn->move;

	if (conn->state >= RDM_LOST || conn->is_detaching || !conn->lower)
		return;
	if (conn->ledger->resume.phase == RESIL_ATTACHED) {
		move->left = conn->rail->port;
		move->reason = *reason;
		move->left_at = since;
		rdm_trials_stop(move);
		resil_list_insert(&conn->ep->failover.moving, &move->link);
	}
	rdm_conn_detach(conn);
}

static void choose(struct rdm_move *move, int route)
{
	move->route = route;
	move->began = rdm_move_clock(move->conn);
	move->conn->ep->failover.dials++;
	rdm_conn_set_urgent(move->conn, true);
}

void rdm_move_to(struct rdm_conn *conn, int route,
		 const struct rdm_reason *reason)
{
	rdm_move_leave(conn, reason, rdm_move_clock(conn));
	choose(conn->move, route);
	conn->move->is_planned = true;
}

void rdm_move_break(struct rdm_conn *conn, enum resil_move_reason kind,
		    const char *seen)
{
	struct rdm_reason reason = {kind};

	(void) snprintf(reason.text, sizeof(reason.text), "%s",
			seen ? seen : "");
	rdm_move_leave(conn, &reason, rdm_move_clock(conn));
}

void rdm_move_refused(struct rdm_conn *conn, int reason)
{
	struct rdm_move *move = conn->move;

	if (conn->ledger->resume.phase != RESIL_ASKING || conn->is_detaching)
		return;
	if (reason == RESIL_REJECT_CLOSING)
		conn->said_goodbye = true;
	move->is_disowned = reason == RESIL_REJECT_UNKNOWN;
	if (reason < 0 || reason == RESIL_REJECT_STRANGER)
		resil_course_failed(&move->course, move->route, true);
	/* The peer's own request is on its way. */
	move->was_stale = reason == RESIL_REJECT_STALE;
}

static void give_up(struct rdm_move *move, const char *seen)
{
	(void) snprintf(move->loss.seen, sizeof(move->loss.seen), "%s", seen);
	move->loss.is_news = true;
	rdm_conn_lose(move->conn, NULL);
}

static void blame_route(struct rdm_move *move)
{
	struct resil_course *course = &move->course;

	if (move->reason.kind == RESIL_MOVE_RETURN ||
	    move->reason.kind == RESIL_MOVE_OWN_ERROR ||
	    course->current == course->count)
		return;
	resil_course_failed(course, course->current, false);
	course->routes[course->current].slow_rate = move->reason.slow_rate;
}

/* The layer below has already waited for the timeout. */
static bool is_worth_a_round(struct rdm_move *move, bool moved)
{
	move->left_at -=
		RESIL_MIN(resil_settings()->peer_timeout, move->left_at);
	if (move->loss.is_mtu_fault && !resil_course_bar(&move->course))
		return false;
	return moved &&
	       resil_course_other(&move->course,
				  move->conn->ep->domain->ports_up, 0) >= 0;
}

/* tcp's target ends the connection for a key that it does not know. */
static const char *guess_reason(const struct rdm_move *move)
{
	const struct rdm_op *op = rdm_conn_oldest_op(move->conn);

	if (move->loss.is_news)
		return move->loss.seen;
	return op && op->flags & RDM_NATIVE && op->entry.flags & FI_RMA ?
		       PEER_LEFT
		       ", or refused a read or write with a wrong key" :
		       PEER_LEFT;
}

static void note_departure(struct rdm_move *move)
{
	struct rdm_conn *conn = move->conn;
	bool moved = !move->began_busy ||
		     conn->ledger->resume.confirmed != move->confirmed_before;
	bool is_unexplained = !*move->reason.text;
	uint64_t now = rdm_move_clock(conn);

	if (is_unexplained)
		(void) snprintf(move->reason.text, sizeof(move->reason.text),
				"%s", guess_reason(move));
	if (move->loss.is_overdue && !is_worth_a_round(move, moved)) {
		rdm_conn_lose(conn, NULL);
		return;
	}
	resil_course_lost(&move->course, moved, move->left_at, now);
	if (move->loss.is_overdue)
		move->course.detached_since = move->left_at;
	else if (is_unexplained)
		move->course.due = now + COURTESY;
	blame_route(move);
	if (resil_course_is_futile(&move->course))
		give_up(move, "each new connection broke at the same transfer");
}

static void fail_attempt(struct rdm_move *move)
{
	if (move->was_stale) {
		move->course.tried = 0;
		move->course.due = rdm_move_clock(move->conn) + COURTESY;
	} else if (move->route >= 0) {
		resil_course_failed(&move->course, move->route, false);
	}
	move->was_stale = false;
	/* Dead peers must not keep the others from their turns. */
	resil_list_remove(&move->link);
	resil_list_insert(&move->conn->ep->failover.moving, &move->link);
	end_attempt(move);
}

void rdm_move_detach(struct rdm_conn *conn)
{
	enum resil_resume_phase phase = conn->ledger->resume.phase;

	resil_resume_detach(&conn->ledger->resume);
	if (conn->said_goodbye || conn->move->is_disowned)
		rdm_conn_lose(conn, NULL);
	else if (phase == RESIL_ATTACHED)
		note_departure(conn->move);
	else
		fail_attempt(conn->move);
}

void rdm_move_follow(struct rdm_conn *conn, const struct resil_rail_data *asked)
{
	static const char *const texts[] = {
		[RESIL_MOVE_BLACK_HOLE] =
			"the peer's data did not arrive there",
		[RESIL_MOVE_LOSSY] =
			"the peer found that it loses many packets",
		[RESIL_MOVE_SLOW] = "the peer found it slow",
	};
	struct rdm_move *move = conn->move;

	end_attempt(move);
	rdm_conn_set_urgent(conn, true);
	move->began = rdm_move_clock(conn);
	conn->peers_rail = asked->rail;
	move->follows_return = asked->reason == RESIL_MOVE_RETURN;
	if (move->follows_return)
		move->reason.kind = RESIL_MOVE_RETURN;
	if (asked->reason >= RESIL_COUNT(texts) || !texts[asked->reason] ||
	    move->reason.kind != RESIL_MOVE_BROKEN)
		return;
	move->reason =
		(struct rdm_reason){asked->reason, asked->known.slow_rate};
	(void) snprintf(move->reason.text, sizeof(move->reason.text), "%s",
			texts[asked->reason]);
	blame_route(move);
}

static void dial(struct rdm_move *move)
{
	const struct resil_rail_pair *route = &move->course.routes[move->route];
	struct rdm_conn *conn = move->conn;
	struct resil_resume asking = conn->ledger->resume;
	struct resil_rail_data data = {.purpose = RESIL_RAIL_RESUME};
	int ret;

	resil_resume_ask(&asking, move->is_planned);
	data.epoch = asking.epoch;
	data.known.count = asking.received;
	if (move->is_planned) {
		data.reason = (uint8_t) move->reason.kind;
		data.known.slow_rate = move->reason.slow_rate;
	}
	conn->rail = &conn->ep->rails[route->own];
	conn->peers_rail = route->peers;
	ret = rdm_resume_dial(conn, conn, end_of(move, move->route), data);
	if (conn->lower)
		conn->ledger->resume = asking;
	if (ret && conn->lower)
		rdm_conn_detach(conn);
	else if (ret && ret != -FI_EAGAIN)
		fail_attempt(move);
}

static void watch_attempt(struct rdm_move *move)
{
	struct rdm_conn *conn = move->conn;
	bool is_held;
	bool is_late = rdm_resume_is_late(conn, move->began, &is_held);

	/* A peer that is stopped is not dead. */
	if (is_held)
		move->course.detached_since = rdm_move_clock(conn);
	move->is_held = is_held;
	rdm_conn_set_urgent(conn, !is_held);
	if (is_late && conn->lower)
		rdm_conn_detach(conn);
	else if (is_late)
		fail_attempt(move);
}

static void find_route(struct rdm_move *move)
{
	struct rdm_ep *ep = move->conn->ep;
	int route;

	if (ep->failover.dials >= MOST_DIALS)
		return;
	route = resil_course_next(&move->course, ep->domain->ports_up,
				  ep->failover.clock, resil_random());
	if (route == RESIL_COURSE_GONE) {
		move->loss.is_overdue = false;
		rdm_conn_lose(move->conn, NULL);
	} else if (route >= 0) {
		choose(move, route);
	}
}

void rdm_move_steer(struct rdm_conn *conn)
{
	struct rdm_move *move = conn->move;

	if (conn->state != RDM_MOVING || conn->is_detaching)
		return;
	if (conn->lower || move->route >= 0)
		watch_attempt(move);
	if (conn->ledger->resume.phase != RESIL_ANSWERING &&
	    resil_course_expired(&move->course, resil_settings()->peer_timeout,
				 rdm_move_clock(conn))) {
		move->loss.is_overdue = true;
		if (move->loss.is_mtu_fault)
			rdm_conn_lose(conn, NULL);
		else
			give_up(move, "no path to it has worked for "
				      "FI_RESIL_PEER_TIMEOUT");
		return;
	}
	if (!conn->lower && move->route < 0)
		find_route(move);
	if (!conn->lower && move->route >= 0)
		dial(move);
}

bool rdm_move_describe_loss(struct rdm_conn *conn, struct resil_msg_loss *loss)
{
	struct rdm_move *move = conn->move;

	if (conn->ledger->resume.phase == RESIL_ATTACHED && conn->lower)
		return false;
	*loss = move->loss;
	if (conn->seen)
		(void) snprintf(loss->seen, sizeof(loss->seen), "%s",
				conn->seen);
	return true;
}

/* Otherwise a stream could go on with a hole, and a retry would wait out the
 * deadline of a connect too. */
bool rdm_move_owes_error(const struct rdm_conn *conn,
			 const struct resil_msg_loss *loss)
{
	const struct resil_status_op *retry = conn->peer->retry;

	if (conn->said_goodbye ||
	    !(loss->is_news || conn->move->is_disowned || conn->is_deaf))
		return false;
	return rdm_ledger_has_messages(conn->ledger) ||
	       (loss->is_overdue && retry && retry->kind == RESIL_STATUS_RETRY);
}
