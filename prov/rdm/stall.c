/* SPDX-License-Identifier: BSD-2-Clause */
/* The warning about a long wait: probes, their answers, and circles. */
#include "watch.h"

static uint64_t limit(void)
{
	return resil_settings()->stall_warning;
}

static bool is_stuck(const struct rdm_ep *ep)
{
	return ep->survey.idle >= limit();
}

static bool can_be_asked(const struct rdm_conn *conn)
{
	return conn && conn->state == RDM_CONNECTED &&
	       conn->remote.answers_probes && !conn->said_goodbye;
}

static bool has_left(const struct rdm_peer *peer, const struct rdm_conn *conn)
{
	return peer->state == RESIL_PEER_LEFT || (conn && conn->said_goodbye);
}

/* A plain peer cannot answer, and a receive may be left to be cancelled. */
static bool deserves_warning(const struct rdm_peer *peer,
			     const struct rdm_conn *conn)
{
	if (has_left(peer, conn))
		return is_stuck(peer->ep);
	return peer->state != RESIL_PEER_CONNECTED || can_be_asked(conn);
}

/* A retry has no age of its own if other messages keep moving. */
static uint64_t progress_of(const struct rdm_peer *peer)
{
	const struct rdm_wait *oldest = &peer->watch->oldest;

	return peer->received + (oldest->kind >= RESIL_STATUS_RETRY ?
					 peer->sent :
					 oldest->since);
}

bool rdm_stall_step(struct rdm_peer *peer, struct rdm_conn *conn,
		    struct rdm_look *look)
{
	struct rdm_survey *survey = &peer->ep->survey;
	struct rdm_watch *watch = peer->watch;
	struct resil_stall *stall = &watch->stall;
	enum resil_stall_step step;

	if (!watch->oldest.kind) {
		*stall = (struct resil_stall){0};
		return false;
	}
	step = resil_stall_step(stall, progress_of(peer), look->elapsed,
				limit());
	if (step == RESIL_STALL_ASK) {
		watch->was_refused = false;
		if (can_be_asked(conn))
			rdm_send_control(conn, RESIL_PKT_PROBE, 0, 0);
	} else if (step == RESIL_STALL_WARN &&
		   look->now >= survey->warn_after &&
		   deserves_warning(peer, conn)) {
		stall->has_warned = true;
		if (!look->stalled_count++)
			look->stalled = peer;
	}
	look->has_way_out |= !stall->peer_is_stuck && !has_left(peer, conn);
	if (stall->peer_is_stuck &&
	    (!survey->next_in_circle ||
	     stall->waited > survey->next_in_circle->watch->stall.waited))
		survey->next_in_circle = peer;

	/* Without a connection, a request for one is the probe. */
	return stall->is_asking && !watch->was_refused && !stall->has_warned &&
	       (peer->state == RESIL_PEER_UNCONTACTED ||
		peer->state == RESIL_PEER_GONE);
}

static void add_wait(struct resil_text *text, const struct rdm_peer *peer,
		     const char *name)
{
	const struct rdm_wait *op = &peer->watch->oldest;
	bool is_receive = op->kind == RESIL_STATUS_RECEIVE ||
			  op->kind == RESIL_STATUS_PEEK ||
			  op->kind == RESIL_STATUS_MATCHED;

	resil_text_add(text, "has waited ");
	resil_text_duration(text, peer->watch->stall.waited);
	resil_text_add(text,
		       is_receive ? " for a message" : " with a transfer");
	if (op->is_tagged) {
		resil_text_add(text, " of tag ");
		resil_text_tag(text, op->tag);
	}
	resil_text_add(text, " %s %s", is_receive ? "from" : "to", name);
}

static const char *state_of(const struct rdm_peer *peer)
{
	const struct rdm_conn *conn = rdm_conn_to(peer->ep, peer->address);

	if (has_left(peer, conn))
		return "has closed its endpoint";
	if (peer->watch->silent_since)
		return "does not answer, and nor does its host";
	if (conn)
		return "does not answer: it is stopped, computes, or waits "
		       "outside libfabric";
	return peer->state == RESIL_PEER_GONE ?
		       "is gone" :
		       "cannot be reached: it has ended, or has not started";
}

static void warn_of_peer(const struct rdm_look *look)
{
	const struct rdm_peer *peer = look->stalled;
	RESIL_TEXT(text, RESIL_MESSAGE_SIZE);
	RESIL_TEXT(name, 160);

	resil_text_addr(&name, &peer->address->addr);
	if (look->stalled_count > 1)
		resil_text_add(&text,
			       "%zu peers hold this process up; for one, it ",
			       look->stalled_count);
	add_wait(&text, peer, name.buf);
	resil_text_add(&text, ", which %s", state_of(peer));
	(void) resil_report_event(&(struct resil_event){
		RESIL_PEER_STALLED, text.buf, NULL, name.buf});
	look->ep->survey.warn_after = resil_after(look->now, limit());
}

static void add_ranks(struct resil_text *text, const struct resil_trace *trace)
{
	size_t count = RESIL_MIN(trace->hops, RESIL_TRACE_RANKS), i;

	if (!*trace->ranks[0])
		return;
	resil_text_add(text, ": rank ");
	for (i = 0; i < count; i++)
		resil_text_add(text, "%.*s -> ", (int) sizeof(*trace->ranks),
			       trace->ranks[i]);
	resil_text_add(text, "%s%.*s", count < trace->hops ? "... -> " : "",
		       (int) sizeof(*trace->ranks), trace->ranks[0]);
}

static void warn_of_circle(struct rdm_ep *ep, const struct resil_trace *trace)
{
	const struct rdm_peer *peer = ep->survey.next_in_circle;
	RESIL_TEXT(text, RESIL_MESSAGE_SIZE);
	RESIL_TEXT(name, 160);

	ep->survey.has_told_circle = true;
	resil_text_addr(&name, &peer->address->addr);
	if (trace->hops == 1)
		resil_text_add(&text, "this process waits for itself");
	else
		resil_text_add(&text,
			       "%u processes wait for each other in a circle",
			       trace->hops);
	add_ranks(&text, trace);
	resil_text_add(&text, "; this one ");
	add_wait(&text, peer, name.buf);
	(void) resil_report_event(&(struct resil_event){
		RESIL_DEADLOCK, text.buf, NULL, name.buf});
}

static void follow(struct rdm_ep *ep, struct resil_trace trace)
{
	struct rdm_peer *next = ep->survey.next_in_circle;
	struct rdm_conn *conn = next ? rdm_conn_to(ep, next->address) : NULL;
	struct rdm_op *op;

	if (!is_stuck(ep) ||
	    ep->survey.moves != ep->domain->status.head->moves ||
	    !can_be_asked(conn))
		return;
	switch (resil_trace_step(&trace, ep->instance,
				 ep->domain->hello.rank)) {
	case RESIL_TRACE_IS_CIRCLE:
		if (!ep->survey.has_told_circle)
			warn_of_circle(ep, &trace);
		break;
	case RESIL_TRACE_PASS_ON:
		op = rdm_control_new(conn, RESIL_PKT_TRACE, 0);
		if (!op)
			break;
		memcpy(rdm_op_make_payload(op, sizeof(trace)), &trace,
		       sizeof(trace));
		rdm_reply(op, rdm_post_control);
		break;
	default:
		break;
	}
}

void rdm_stall_finish(struct rdm_look *look)
{
	struct rdm_survey *survey = &look->ep->survey;

	if (look->stalled)
		warn_of_peer(look);
	/* The receive that closes the circle may have been posted ahead of
	 * time. */
	if (look->has_way_out)
		survey->next_in_circle = NULL;
	if (!survey->next_in_circle || survey->has_told_circle ||
	    survey->idle - survey->traced_at <
		    resil_stall_interval(limit()) / 2)
		return;
	survey->traced_at = survey->idle;
	follow(look->ep, (struct resil_trace){look->ep->instance});
}

/* The progress thread must not vouch for a program that has long been away. */
const char *rdm_take_probe(struct rdm_conn *conn,
			   const struct resil_packet *packet, size_t payload)
{
	struct rdm_ep *ep = conn->ep;

	if (!ep->is_closing && (!rdm_is_own_thread(ep->domain) ||
				rdm_program_is_near(ep->domain, limit())))
		rdm_send_control(conn, RESIL_PKT_PROBE_RESP, 0, is_stuck(ep));
	return NULL;
}

const char *rdm_take_probe_answer(struct rdm_conn *conn,
				  const struct resil_packet *packet,
				  size_t payload)
{
	if (conn->peer->watch)
		resil_stall_answer(&conn->peer->watch->stall,
				   packet->header.control);
	return NULL;
}

const char *rdm_take_trace(struct rdm_conn *conn,
			   const struct resil_packet *packet, size_t payload)
{
	if (packet->trace.hops && !conn->ep->is_closing)
		follow(conn->ep, packet->trace);
	return NULL;
}
