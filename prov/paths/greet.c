/* SPDX-License-Identifier: BSD-2-Clause */
/* The greetings on a new leg, by which a conn is made or goes on. */
#include <errno.h>

#include "paths.h"

static void greet(struct paths_conn *conn, struct resil_greeting *greeting)
{
	resil_path_name_pack(&conn->hub->name, greeting->sender);
	if (conn->peer.ends->kind != RESIL_PATH_EITHER)
		resil_path_name_pack(&conn->peer, greeting->addressee);
	/*
	 * Each time, since the greeting that first had it may have been lost.
	 */
	greeting->data_len = conn->own_data.len;
	memcpy(greeting->data, conn->own_data.bytes, conn->own_data.len);
	memcpy(greeting->instance, &conn->hub->instance,
	       sizeof(greeting->instance));
	greeting->is_return = conn->leg->is_return;
	paths_leg_greet(conn->leg, greeting);
}

static void keep_peers_data(struct paths_conn *conn,
			    const struct resil_greeting *greeting)
{
	memcpy(&conn->peers_instance, greeting->instance,
	       sizeof(greeting->instance));
	conn->peers_data.len = greeting->data_len;
	memcpy(conn->peers_data.bytes, greeting->data, greeting->data_len);
}

static bool read_sender(const struct resil_greeting *greeting,
			struct resil_path_name *name)
{
	return resil_path_name_parse(greeting->sender, name) ==
	       RESIL_PATH_NAME_SIZE;
}

void paths_go_live(struct paths_conn *conn)
{
	if (!conn->leg->err) {
		conn->live = conn->leg;
		PATHS_ENLIST(conn->hub->with_chores, conn, chores);
	}
	if (conn->state != PATHS_CONNECTED) {
		conn->state = PATHS_CONNECTED;
		paths_tell_owner(conn, PATHS_NEWS_CONNECTED);
	}
}

/* The greetings are exchanged, and the ledger knows where to go on. */
static void settle(struct paths_conn *conn)
{
	struct paths_leg *leg = conn->leg;
	const struct resil_greeting *in = &leg->greetings.in;
	uint64_t now = paths_clock(conn->domain);
	struct resil_path_name name;

	if (conn->state == PATHS_CALLING) {
		keep_peers_data(conn, in);
		if (read_sender(in, &name))
			conn->peer = name;
		resil_course_plan(&conn->course, &conn->hub->name, &conn->peer);
	}
	leg->peers_path = in->path;
	leg->heard_at = now;
	leg->asked_at = 0;
	resil_course_attached(&conn->course, leg->lane->number, in->path,
			      leg->is_return, now);
	conn->finished_before = conn->finished;
	conn->began_busy = conn->resume.ledger.items;
	conn->told = conn->resume.ledger.received;
	conn->rx_posted = conn->rx_head;
	paths_announce(conn);

	paths_post_receives(conn);
}

void paths_offer(struct paths_conn *conn, bool is_return)
{
	struct paths_leg *leg = conn->dial;
	uint64_t now = paths_clock(conn->domain);
	struct resil_greeting offer;

	conn->dial = NULL;
	paths_leave_leg(conn, NULL, now);
	conn->leg = leg;
	leg->is_return = is_return;
	leg->began = leg->heard_at = now;
	resil_resume_offer(&conn->resume, &offer);
	conn->told = offer.received;
	greet(conn, &offer);
}

void paths_take_answer(struct paths_conn *conn)
{
	struct paths_leg *leg = conn->leg;
	enum resil_answer answer =
		resil_resume_answered(&conn->resume, &leg->greetings.in);

	switch (answer) {
	case RESIL_ANSWER_WELCOME:
		settle(conn);
		/* The other end sends nothing until it knows that we have
		 * receives. */
		paths_send_count(conn);
		paths_go_live(conn);
		return;
	case RESIL_ANSWER_REJECTED:
		keep_peers_data(conn, &leg->greetings.in);
		paths_conn_end(conn, FI_ECONNREFUSED, NULL);
		return;
	case RESIL_ANSWER_BROKEN:
		paths_conn_end(conn, EPROTO, PATHS_BROKEN);
		return;
	case RESIL_ANSWER_STALE:
		/* The peer's own offer is on its way. */
		conn->course.tried = 0;
		conn->course.due = paths_clock(conn->domain) + PATHS_COURTESY;
		break;
	default:
		paths_way_failed(conn, leg->way, FI_ECONNREFUSED);
	}
	conn->leg = NULL;
	paths_leg_close(leg, false);
}

void paths_welcome(struct paths_conn *conn)
{
	struct resil_greeting answer;

	if (!resil_resume_take(&conn->resume, &conn->leg->greetings.in,
			       &answer)) {
		paths_conn_end(conn, EPROTO, PATHS_BROKEN);
		return;
	}
	greet(conn, &answer);
	settle(conn);
}

/* The leg stays until the caller has read the answer and closed it. */
void paths_turn_down(struct paths_conn *conn)
{
	struct resil_greeting answer = {RESIL_GREET_REJECTED};
	struct paths_leg *leg = conn->leg;

	if (!leg)
		return;
	memcpy(answer.shown, conn->resume.peers_token, RESIL_TOKEN_SIZE);
	greet(conn, &answer);
	conn->leg = NULL;
	leg->conn = NULL;
	leg->began = paths_clock(conn->domain);
	DL_APPEND(conn->hub->strays, leg);
}

/* An address of the peer's may belong to another process on this host. */
static bool is_for_us(const struct paths_hub *hub,
		      const struct resil_greeting *offer)
{
	struct resil_path_name meant;

	return resil_path_name_parse(offer->addressee, &meant) < 0 ||
	       (meant.ends->port == hub->name.ends->port &&
		resil_ip_equal(&meant.ends->ip, &hub->name.ends->ip));
}

static struct paths_conn *be_called(struct paths_hub *hub,
				    const struct resil_greeting *first)
{
	struct paths_conn *conn = paths_conn_alloc(hub->domain);

	if (!conn)
		return NULL;
	conn->hub = hub;
	resil_resume_be_called(&conn->resume, first);
	if (!read_sender(first, &conn->peer) || paths_conn_enter(conn)) {
		free(conn);
		return NULL;
	}
	conn->addr = conn->peer.ends[0];
	resil_course_plan(&conn->course, &hub->name, &conn->peer);
	keep_peers_data(conn, first);
	conn->state = PATHS_REQUESTED;
	paths_tell_owner(conn, PATHS_NEWS_REQUEST);
	return conn;
}

void paths_take_offer(struct paths_leg *leg)
{
	const struct resil_greeting *offer = &leg->greetings.in;
	struct resil_greeting answer = {RESIL_GREET_UNKNOWN};
	struct paths_hub *hub = leg->lane->hub;
	struct paths_conn *conn = NULL;

	if (offer->kind <= RESIL_GREET_RESUME)
		HASH_FIND(hh, hub->conns, offer->shown, RESIL_TOKEN_SIZE, conn);
	if (!conn && offer->kind == RESIL_GREET_FIRST && is_for_us(hub, offer))
		conn = be_called(hub, offer);
	if (!conn || !resil_resume_yields(&conn->resume, offer, &answer)) {
		paths_leg_greet(leg, &answer);
		return;
	}

	paths_stop_dial(conn);
	paths_leave_leg(conn, offer->is_return ? NULL : PATHS_PEER_LEFT,
			paths_clock(hub->domain));
	DL_DELETE(hub->strays, leg);
	leg->conn = conn;
	leg->is_return = offer->is_return;
	conn->leg = leg;
	paths_stir(conn);
	if (conn->state != PATHS_REQUESTED)
		paths_welcome(conn);
}
