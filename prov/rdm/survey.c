/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds whom the program waits for, and how the links to its peers are doing.
 */
#include <stdio.h>

#include "health.h"
#include "message.h"
#include "watch.h"

#define LONGEST_PERIOD	(500 * RESIL_MSEC)
#define SHORTEST_PERIOD (20 * RESIL_MSEC)
/* How far resil_coarse_now may be behind the timer's clock. */
#define CLOCK_LAG (10 * RESIL_MSEC)
/* A look at a link is a system call.  All get one when the job has just come to
 * a halt, since that may be why; otherwise they take turns. */
#define LINKS_A_SURVEY 32
#define HALT_TIME      (2 * RESIL_SEC)

static uint64_t survey_period(void)
{
	const struct resil_settings *settings = resil_settings();
	uint64_t limit =
		RESIL_MIN(settings->peer_timeout, settings->stall_warning);

	return RESIL_MAX(RESIL_MIN(limit / 10, LONGEST_PERIOD),
			 SHORTEST_PERIOD);
}

static void schedule(struct rdm_ep *ep, uint64_t due)
{
	ep->survey.due = due;
	if (ep->has_fds)
		resil_msg_wake_at(ep->rails->eq, ep->peer_count ?
							 due + CLOCK_LAG :
							 RESIL_NEVER);
}

void rdm_survey_soon(struct rdm_ep *ep)
{
	if (ep->survey.due)
		schedule(ep, 0);
}

struct rdm_watch *rdm_watch_get(struct rdm_peer *peer)
{
	if (peer->watch)
		return peer->watch;
	peer->watch = calloc(1, sizeof(*peer->watch));
	if (!peer->watch)
		return NULL;
	peer->watch->err = FI_ECONNRESET;
	peer->address->holds++;
	if (peer->state == RESIL_PEER_GONE)
		resil_absence_begin(&peer->watch->absence, resil_coarse_now(),
				    resil_settings()->peer_timeout);
	return peer->watch;
}

static void stop_calling(struct rdm_peer *peer)
{
	if (peer->watch->is_calling)
		rdm_contact_forget(peer->ep, peer->address);
	peer->watch->is_calling = false;
}

void rdm_watch_free(struct rdm_peer *peer)
{
	if (!peer->watch)
		return;
	stop_calling(peer);
	if (peer->ep->survey.next_in_circle == peer)
		peer->ep->survey.next_in_circle = NULL;
	free(peer->watch);
	peer->watch = NULL;
	rdm_address_put(peer->address);
}

bool rdm_program_is_near(const struct rdm_domain *domain, uint64_t time)
{
	const struct resil_status_head *head = domain->status.head;

	return head->sleepers ||
	       resil_coarse_now() <= resil_after(head->called_at, time);
}

static bool is_same_machine(struct resil_addr a, struct resil_addr b)
{
	rdm_addr_set_port(&a, 0);
	rdm_addr_set_port(&b, 0);
	return !memcmp(a.bytes, b.bytes, sizeof(a.bytes));
}

static struct rdm_peer *peer_of(struct resil_list *link)
{
	return resil_container(link, struct rdm_peer, link);
}

static bool has_link(const struct rdm_conn *conn)
{
	return conn && conn->state >= RDM_CONNECTED;
}

static enum resil_reach find_reach(struct rdm_ep *ep, uint64_t since)
{
	enum resil_reach reach = RESIL_REACH_UNKNOWN;
	struct rdm_peer *peer, *silent = NULL;
	struct resil_list *entry;
	struct resil_link link;
	struct rdm_conn *conn;

	RESIL_LIST_FOREACH(&ep->peers, entry) {
		peer = peer_of(entry);
		conn = rdm_conn_to(ep, peer->address);
		if (is_same_machine(peer->address->addr, ep->rails->name))
			continue;
		link = (struct resil_link){peer->watch &&
					   peer->watch->silent_since};
		if (has_link(conn))
			rdm_conn_link(conn, &link);
		if (link.heard_at > since)
			return RESIL_REACH_OTHERS;
		if (link.is_unanswered && !silent)
			silent = peer;
		else if (link.is_unanswered &&
			 !is_same_machine(peer->address->addr,
					  silent->address->addr))
			reach = RESIL_REACH_NONE;
	}
	return reach;
}

/* A node that is cut off loses all its peers at once. */
enum resil_reach rdm_reach(struct rdm_ep *ep, uint64_t since)
{
	uint64_t now = resil_coarse_now();

	if (now - ep->survey.reach_at >= survey_period()) {
		ep->survey.reach = find_reach(ep, since);
		ep->survey.reach_at = now;
	}
	return ep->survey.reach;
}

static void note_wait(struct rdm_peer *peer, const struct resil_status_op *op,
		      const struct rdm_look *look)
{
	bool is_receive = op->kind == RESIL_STATUS_RECEIVE ||
			  op->kind == RESIL_STATUS_PEEK;
	struct rdm_watch *watch = peer->watch;

	/* A healthy job always has some of these. */
	if (!watch && peer->state != RESIL_PEER_GONE &&
	    op->since + look->period > look->now)
		return;
	watch = rdm_watch_get(peer);
	if (!watch)
		return;
	watch->has_receives |= is_receive;
	if (!watch->oldest.kind || op->since < watch->oldest.since)
		watch->oldest = (struct rdm_wait){op->kind, op->is_tagged,
						  op->tag, op->since};
}

static void note_receive(struct resil_posted *posted, void *arg)
{
	const struct rdm_op *recv =
		resil_container(posted, struct rdm_op, posted);
	struct rdm_look *look = arg;

	if (posted->source)
		note_wait(
			rdm_peer_find(look->ep, posted->source),
			&(struct resil_status_op){
				RESIL_STATUS_RECEIVE,
				.since = recv->status->since,
				.tag = posted->tag,
				.is_tagged = !!(recv->entry.flags & FI_TAGGED)},
			look);
}

static void note_other_waits(struct rdm_peer *peer, struct rdm_conn *conn,
			     const struct rdm_look *look)
{
	const struct rdm_op *op = conn ? rdm_conn_oldest_op(conn) : NULL;

	if (op)
		note_wait(peer, op->status, look);
	if (peer->retried)
		note_wait(peer, peer->retry, look);
	else if (peer->retry)
		peer->retry->kind = RESIL_STATUS_UNUSED;
	peer->retried = RESIL_STATUS_UNUSED;
}

/* It takes two looks, since a keepalive may just be on its way. */
static void look_at_link(struct rdm_conn *conn, struct rdm_look *look)
{
	struct resil_status_peer *status = conn->peer->status;
	struct rdm_watch *watch = conn->peer->watch;

	struct resil_link link;

	rdm_conn_link(conn, &link);
	if (conn->state == RDM_CONNECTED)
		rdm_health_look(conn, &link, look->now);
	status->retransmits = link.retransmits;

	status->is_silent = link.is_unanswered && watch && watch->silent_since;
	if (link.is_unanswered)
		watch = rdm_watch_get(conn->peer);
	if (!watch)
		return;
	if (!link.is_unanswered || !watch->silent_since)
		watch->silent_since = link.is_unanswered ? look->now : 0;

	/* One long transfer is movement too, but our own probes are not. */
	if (link.bytes - watch->link_bytes > 4 * sizeof(struct resil_packet) &&
	    watch->link_bytes && rdm_conn_oldest_op(conn)) {
		rdm_note_move(conn->ep->domain);
		watch->stall = (struct resil_stall){0};
	}
	watch->link_bytes = link.bytes;
}

static bool needs_look(const struct rdm_peer *peer, size_t place)
{
	const struct rdm_ep *ep = peer->ep;

	if (peer->watch && (ep->survey.idle || peer->watch->silent_since))
		return true;
	return (ep->survey.idle && ep->survey.idle <= HALT_TIME) ||
	       !((place + ep->survey.turn) %
		 (1 + ep->peer_count / LINKS_A_SURVEY));
}

static void call(struct rdm_peer *peer, struct rdm_look *look)
{
	struct rdm_watch *watch = peer->watch;
	int ret;

	/* An attempt of an earlier call may have left its deadline behind. */
	if (!watch->is_calling)
		rdm_contact_forget(peer->ep, peer->address);
	watch->is_calling = true;
	if (rdm_conn_to(peer->ep, peer->address))
		return;
	look->due = RESIL_MIN(look->due, look->now + RESIL_ABSENCE_POLL);
	ret = rdm_contact(peer->ep, peer->address);
	if (ret && ret != -FI_EAGAIN) {
		stop_calling(peer);
		rdm_loss_note_unreachable(peer, -ret, look);
	}
}

static bool needs_watch(const struct rdm_peer *peer)
{
	const struct rdm_watch *watch = peer->watch;

	if (watch->was_awaited || watch->report_at ||
	    (watch->has_gap && peer->address->inserts))
		return true;
	if (peer->state != RESIL_PEER_GONE)
		return watch->silent_since;
	return peer->address->inserts ||
	       (watch->is_abnormal &&
		resil_settings()->on_loss == RESIL_ON_LOSS_EXIT);
}

static void visit(struct rdm_peer *peer, size_t place, struct rdm_look *look)
{
	struct rdm_conn *conn = rdm_conn_to(peer->ep, peer->address);
	struct rdm_watch *watch;
	bool is_wanted;

	note_other_waits(peer, conn, look);
	if (has_link(conn) && (conn->health || needs_look(peer, place)))
		look_at_link(conn, look);
	watch = peer->watch;
	if (!watch)
		return;
	if (watch->silent_since)
		look->silent_since =
			RESIL_MAX(look->silent_since, watch->silent_since);

	/* Only now: all that has come is read, so a reset would lose nothing.
	 */
	if (conn && conn->state == RDM_CONNECTED && conn->owes_hello &&
	    conn->remote.answers_probes && peer->ep->survey.idle)
		rdm_send_hello(conn, 0);

	is_wanted = rdm_loss_step(peer, conn, look);
	is_wanted |= rdm_stall_step(peer, conn, look);
	if (is_wanted)
		call(peer, look);
	else
		stop_calling(peer);

	watch->was_awaited = watch->oldest.kind;
	watch->had_receives = watch->has_receives;
	if (!needs_watch(peer))
		rdm_watch_free(peer);
}

/* A call may end other connections, and so free any peer that is not held. */
static void visit_all(struct rdm_look *look)
{
	struct resil_list *head = &look->ep->peers, *entry = head->next;
	struct rdm_address *address;
	size_t place = 0;

	while (entry != head) {
		address = peer_of(entry)->address;
		address->holds++;
		visit(peer_of(entry), place++, look);
		entry = entry->next;
		rdm_address_put(address);
	}
}

static void forget_waits(struct rdm_ep *ep)
{
	struct resil_list *entry;
	struct rdm_watch *watch;

	RESIL_LIST_FOREACH(&ep->peers, entry) {
		watch = peer_of(entry)->watch;
		if (!watch)
			continue;
		watch->oldest.kind = RESIL_STATUS_UNUSED;
		watch->has_receives = false;
	}
}

static void note_movement(struct rdm_look *look)
{
	struct rdm_survey *survey = &look->ep->survey;
	struct resil_status_head *head = look->ep->domain->status.head;

	survey->idle += look->elapsed;
	if (survey->moves != head->moves) {
		survey->moves = head->moves;
		survey->idle = survey->traced_at = 0;
		survey->has_told_circle = false;
	}
	if (head->moves_seen != head->moves) {
		head->moved_at = look->now;
		head->moves_seen = head->moves;
	}
}

static size_t show_arrivals(struct rdm_ep *ep, enum resil_packet_op kind,
			    size_t count)
{
	struct resil_status_op **shown = ep->survey.unexpected;
	const struct rdm_message *message;
	struct resil_list *entry;

	RESIL_LIST_FOREACH(&ep->matchers[kind].arrivals, entry) {
		if (count == RDM_UNEXPECTED_SHOWN)
			break;
		message = resil_container(entry, struct rdm_message,
					  unexpected.in_order);
		if (!shown[count])
			shown[count] = resil_status_add_op(&ep->domain->status);
		*shown[count++] = (struct resil_status_op){
			RESIL_STATUS_UNEXPECTED,
			rdm_peer_find(ep, message->unexpected.source)->id,
			message->arrived_at,
			message->packet.header.size,
			message->unexpected.tag,
			0,
			kind == RESIL_OP_TAGGED,
			ep->domain->status.head->moves};
	}
	return count;
}

static void hide_unexpected(struct rdm_ep *ep, size_t first)
{
	for (; first < RDM_UNEXPECTED_SHOWN && ep->survey.unexpected[first];
	     first++)
		ep->survey.unexpected[first]->kind = RESIL_STATUS_UNUSED;
}

/* Only the oldest, and only here: a flood must not cost a record each. */
static void show_unexpected(struct rdm_ep *ep)
{
	size_t count = show_arrivals(ep, RESIL_OP_TAGGED, 0);

	hide_unexpected(ep, show_arrivals(ep, RESIL_OP_MSG, count));
}

RESIL_SLOW_PATH void rdm_survey(struct rdm_ep *ep, uint64_t now)
{
	struct rdm_look look = {ep, now, survey_period()};
	struct rdm_survey *survey = &ep->survey;
	size_t kind;

	if (ep->is_closing) {
		survey->due = RESIL_NEVER;
		return;
	}
	rdm_exit_adopt(ep->domain);
	if (rdm_program_is_near(ep->domain, 2 * LONGEST_PERIOD))
		look.elapsed = RESIL_MIN(now - survey->at, 2 * look.period);
	survey->at = now;
	survey->due = look.due = now + look.period;
	survey->turn++;
	survey->next_in_circle = NULL;
	note_movement(&look);

	forget_waits(ep);
	for (kind = 0; kind < RESIL_COUNT(ep->matchers); kind++) {
		if (ep->matchers[kind].directed_count)
			resil_match_each(&ep->matchers[kind], note_receive,
					 &look);
	}
	visit_all(&look);
	if (look.fails_receives)
		rdm_fail_receives(ep);
	rdm_stall_finish(&look);
	show_unexpected(ep);
	survey->status->reach =
		look.silent_since ? (uint8_t) rdm_reach(ep, look.silent_since) :
				    RESIL_REACH_UNKNOWN;
	schedule(ep, RESIL_MIN(survey->due, look.due));
}

void rdm_survey_start(struct rdm_ep *ep)
{
	struct rdm_survey *survey = &ep->survey;
	RESIL_TEXT(name, 160);

	if (!survey->status)
		survey->status = resil_status_add_peer(&ep->domain->status,
						       RESIL_STATUS_ENDPOINT);
	resil_text_addr(&name, &ep->rails->name);
	resil_status_name(survey->status, rdm_next_id(ep->domain), name.buf);
	survey->at = resil_coarse_now();
	schedule(ep, 0);
}

void rdm_survey_stop(struct rdm_ep *ep)
{
	hide_unexpected(ep, 0);
	if (ep->survey.status)
		resil_status_name(ep->survey.status, 0, "");
}
