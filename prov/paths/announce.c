/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Messages about connections that move, and about peers that cannot take part.
 */
#include "paths.h"

void paths_announce(const struct paths_conn *conn)
{
	const struct paths_path *path = conn->leg->lane->path;
	const struct resil_course *course = &conn->course;
	struct resil_addr addr;
	RESIL_TEXT(text, RESIL_MESSAGE_SIZE);
	RESIL_TEXT(peer, 160);
	struct resil_event event = {RESIL_PATH_MOVED, text.buf, NULL, peer.buf};

	resil_path_end_addr(&conn->addr, &addr);
	resil_text_addr(&peer, &addr);

	if (conn->leg->is_return) {
		event.cause = RESIL_PATH_RESTORED;
		resil_text_add(
			&text,
			"the connection to %s has returned to %s, which has "
			"stayed healthy",
			peer.buf, path->label);
	} else if (conn->left) {
		resil_text_add(&text, "the connection to %s ", peer.buf);
		if (path == conn->left)
			resil_text_add(&text, "has resumed over %s",
				       path->label);
		else
			resil_text_add(&text, "has moved from %s to %s",
				       conn->left->label, path->label);
		resil_text_add(&text, " after ");
		resil_text_duration(&text, course->attached_at - conn->left_at);
		resil_text_add(&text, ": %s",
			       conn->why_left ? conn->why_left :
						"the way back failed");
	} else if (conn->resume.is_caller && course->current &&
		   course->current < course->count) {
		resil_text_add(&text,
			       "the connection to %s begins on %s: it could "
			       "not be made over %s",
			       peer.buf, path->label,
			       conn->domain->paths[course->ways->own].label);
	} else {
		return;
	}
	resil_count(RESIL_COUNT_MOVES);
	(void) resil_report_event(&event);
}

void paths_announce_hole(const struct paths_conn *conn)
{
	struct resil_addr addr;
	RESIL_TEXT(text, 400);
	RESIL_TEXT(peer, 160);

	resil_path_end_addr(&conn->addr, &addr);
	resil_text_addr(&peer, &addr);
	resil_text_add(&text, "a send to %s fails: " PATHS_HOLE, peer.buf);
	(void) resil_report_event(&(struct resil_event){
		RESIL_PEER_LOST, text.buf, NULL, peer.buf});
}

void resil_report_mismatch(const struct fi_info *request, const char *observed)
{
	struct resil_addr host;
	RESIL_TEXT(text, 300);

	(void) resil_addr_set(&host, FI_SOCKADDR, request->dest_addr,
			      request->dest_addrlen);
	resil_addr_set_port(&host, 0);
	resil_text_add(&text, "turned away a process on ");
	resil_text_addr(&text, &host);
	resil_report(RESIL_FAILOVER_MISMATCH, "%s that %s", text.buf, observed);
}
