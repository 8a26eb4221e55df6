/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A connection leaves a sick route, or returns to a better one, only after
 * full-size packets have passed there both ways.  They go over a connection of
 * their own, which carries nothing else.
 */
#include <stdio.h>

#include "move.h"

#define PACKETS 16
/* From the connect on; the peer takes a moment to measure its port. */
#define TRIAL_TIME (3 * RESIL_SEC)
/* For the route in use.  One that loses packets often takes longer. */
#define RETRIAL_TIME (700 * RESIL_MSEC)
/* In percent.  One burst that is dropped counts as many packets. */
#define MOST_LOSS   5
#define MOST_TRIALS 8
/* The rest are kept for connections that are still on a sick route. */
#define MOST_RETURN_TRIALS 4
#define SHORTEST_PAUSE	   RESIL_SEC
#define LONGEST_PAUSE	   (128 * RESIL_SEC)
/* That after the second search in vain.  One alone may be bad luck. */
#define HOPELESS_PAUSE (2 * SHORTEST_PAUSE)

struct outcome {
	uint64_t rate, loss;
};

struct rdm_trial {
	/* In failover->trials. */
	struct resil_list link;
	struct rdm_conn *conn;
	/* NULL at the end that accepts, and once it has no more use for it. */
	struct rdm_move *move;
	struct resil_path_end to;
	int route;
	uint64_t began;
	/* By resil_now. */
	uint64_t sent_at;
	/* Those of an HCA's port by then. */
	uint32_t retries;
	struct outcome outcome;
	bool has_passed, finds_congestion;
};

static struct rdm_conn *trial_new(const struct rdm_conn *known,
				  struct rdm_rail *rail,
				  enum rdm_conn_state state)
{
	struct rdm_trial *trial = calloc(1, sizeof(*trial));
	struct rdm_conn *conn;

	if (!trial)
		return NULL;
	known->address->holds++;
	conn = rdm_conn_new(rail, known->address, state, false);
	if (!conn) {
		free(trial);
		return NULL;
	}
	rdm_conn_set_urgent(conn, false);
	conn->remote = known->remote;
	conn->trial = trial;
	trial->conn = conn;
	trial->began = rdm_move_clock(conn);
	resil_list_insert(&conn->ep->failover.trials, &trial->link);
	return conn;
}

static void start(struct rdm_move *move, int route)
{
	const struct resil_rail_pair *pair = &move->course.routes[route];
	struct rdm_ep *ep = move->conn->ep;
	struct rdm_conn *conn =
		trial_new(move->conn, &ep->rails[pair->own], RDM_CONNECTING);

	if (!conn)
		return;
	conn->trial->move = move;
	conn->trial->route = route;
	conn->trial->to = move->peers.ends[pair->peers];
	move->search.trial = conn;
	ep->failover.own_trials++;
}

static void end_search(struct rdm_move *move)
{
	struct rdm_search *search = &move->search;

	search->wants_out = false;
	search->pause = RESIL_MIN(RESIL_MAX(2 * search->pause, SHORTEST_PAUSE),
				  LONGEST_PAUSE);
	search->next_at = rdm_move_clock(move->conn) + search->pause;
}

void rdm_trials_step(struct rdm_conn *conn)
{
	struct rdm_move *move = conn->move;
	unsigned int up = conn->ep->domain->ports_up;
	int route;

	if (move->search.trial || conn->said_goodbye)
		return;
	/* The path has recovered while it waited for its turn. */
	if (!conn->health)
		move->search.wants_out = false;
	if (conn->ep->failover.own_trials >=
	    (move->search.wants_out ? MOST_TRIALS : MOST_RETURN_TRIALS))
		return;
	if (move->search.wants_out && move->search.has_choice) {
		route = move->course.current;
	} else if (move->search.wants_out) {
		route = resil_course_other(&move->course, up,
					   move->search.rejected);
		if (route < 0)
			end_search(move);
	} else {
		/* One end is enough to look for the way back. */
		route = conn->is_ours && move->course.current <
						 move->course.count ?
				resil_course_trial(&move->course, up,
						   rdm_move_clock(conn)) :
				RESIL_COURSE_WAIT;
	}
	if (route >= 0)
		start(move, route);
}

void rdm_trials_stop(struct rdm_move *move)
{
	struct rdm_conn *trial = move->search.trial;

	move->search.trial = NULL;
	move->search.wants_out = false;
	if (!trial)
		return;
	trial->trial->move = NULL;
	rdm_conn_break(trial, NULL);
}

bool rdm_move_off(struct rdm_conn *conn, const struct rdm_sickness *sickness)
{
	static const enum resil_move_reason kinds[] = {
		[RDM_BLACK_HOLE] = RESIL_MOVE_BLACK_HOLE,
		[RDM_LOSSY] = RESIL_MOVE_LOSSY,
		[RDM_SLOW] = RESIL_MOVE_SLOW,
	};
	struct rdm_move *move = conn->move;
	struct rdm_reason *reason;

	if (!move || conn->state != RDM_CONNECTED)
		return false;
	if (resil_course_other(&move->course, conn->ep->domain->ports_up, 0) <
	    0)
		return false;
	if (move->search.wants_out ||
	    rdm_move_clock(conn) < move->search.next_at)
		return move->search.pause < HOPELESS_PAUSE;

	rdm_trials_stop(move);
	move->search.wants_out = true;
	move->search.has_choice = false;
	move->search.rejected = 0;
	reason = &move->search.sickness;
	*reason = (struct rdm_reason){kinds[sickness->kind]};
	if (sickness->kind == RDM_SLOW)
		reason->slow_rate = (uint32_t) RESIL_MIN(
			sickness->rate / 1024 + 1, UINT32_MAX);
	(void) snprintf(reason->text, sizeof(reason->text), "%s",
			sickness->seen);
	return move->search.pause < HOPELESS_PAUSE;
}

/*
 * Senders that have overflowed a queue hold back for a while, and leave the
 * port idle.  Such a route passes a trial, and a sick one does not.
 */
static bool needs_retrial(const struct rdm_move *move)
{
	return move->search.wants_out &&
	       move->search.sickness.kind != RESIL_MOVE_BLACK_HOLE &&
	       move->course.current < move->course.count;
}

static bool is_retrial(const struct rdm_trial *trial)
{
	return trial->move && trial->move->search.wants_out &&
	       trial->move->search.has_choice;
}

static void leave_for(struct rdm_move *move, int route,
		      struct rdm_reason reason)
{
	if (move->conn->state != RDM_CONNECTED)
		return;
	move->search.pause = move->search.next_at = 0;
	rdm_move_to(move->conn, route, &reason);
}

static void judge_retrial(struct rdm_move *move, bool has_passed)
{
	if (!has_passed) {
		leave_for(move, move->search.choice, move->search.sickness);
		return;
	}
	move->search.wants_out = false;
	rdm_health_acquit(move->conn);
}

static void judge(const struct rdm_trial *trial)
{
	struct rdm_move *move = trial->move;
	struct rdm_search *search = &move->search;
	struct rdm_reason reason = {RESIL_MOVE_RETURN};
	bool is_better;

	search->trial = NULL;
	if (is_retrial(trial)) {
		judge_retrial(move, trial->has_passed);
		return;
	}
	if (search->wants_out) {
		reason = search->sickness;
		is_better = trial->has_passed && !trial->finds_congestion;
		search->rejected |=
			trial->finds_congestion ? ~0U : 1U << trial->route;
	} else {
		is_better = resil_course_tried(&move->course, trial->route,
					       trial->has_passed,
					       rdm_move_clock(move->conn));
	}
	if (is_better && needs_retrial(move)) {
		search->has_choice = true;
		search->choice = trial->route;
	} else if (is_better) {
		leave_for(move, trial->route, reason);
	}
}

void rdm_trial_end(struct rdm_conn *conn)
{
	struct rdm_trial *trial = conn->trial;

	if (conn->is_ours) {
		rdm_resume_hang_up(conn, &trial->to);
		conn->ep->failover.own_trials--;
	}
	if (trial->move)
		judge(trial);
	resil_list_remove(&trial->link);
	free(trial);
	conn->trial = NULL;
}

static void steer(struct rdm_trial *trial)
{
	struct rdm_conn *conn = trial->conn;
	bool is_held;
	int ret;

	if (conn->state >= RDM_LOST)
		return;
	if (rdm_move_clock(conn) - trial->began >
		    (is_retrial(trial) ? RETRIAL_TIME : TRIAL_TIME) ||
	    (conn->state == RDM_CONNECTING &&
	     rdm_resume_is_late(conn, trial->began, &is_held))) {
		rdm_conn_break(conn, NULL);
	} else if (!conn->lower && trial->move) {
		ret = rdm_resume_dial(
			conn, trial->move->conn, &trial->to,
			(struct resil_rail_data){.purpose = RESIL_RAIL_TRIAL});
		if (ret && (ret != -FI_EAGAIN || conn->lower))
			rdm_conn_break(conn, NULL);
	} else if (conn->health && conn->state == RDM_CONNECTED) {
		rdm_health_look(conn, &(struct resil_link){0},
				resil_coarse_now());
	}
}

void rdm_trials_steer(struct rdm_ep *ep)
{
	struct resil_list *entry;

	RESIL_LIST_FOREACH(&ep->failover.trials, entry)
		steer(resil_container(entry, struct rdm_trial, link));
}

int rdm_trial_accept(struct rdm_conn *known, struct rdm_rail *rail,
		     struct fi_info *request,
		     const struct resil_rail_data *asked)
{
	struct rdm_conn *conn = rdm_buffers_admit(rail) ?
					NULL :
					trial_new(known, rail, RDM_ACCEPTING);

	if (!conn)
		return RESIL_REJECT_REFUSED;
	if (rdm_resume_accept(conn, request, asked))
		rdm_conn_break(conn, NULL);
	return conn->lower ? 0 : RESIL_REJECT_REFUSED;
}

static int post_packets(struct rdm_op *op)
{
	int ret = 0;

	while (!ret && op->received < PACKETS) {
		op->packet.header.control = op->received + 1 < PACKETS ?
						    RESIL_TRIAL_FILLER :
						    RESIL_TRIAL_LAST;
		ret = rdm_post_control(op);
		op->received += !ret;
	}
	return ret;
}

static void send_packets(struct rdm_conn *conn)
{
	size_t size = conn->ep->domain->shape.buffer_size;
	struct rdm_op *op = rdm_control_new(conn, RESIL_PKT_TRIAL, 0);

	if (op && !rdm_op_make_payload(op, size))
		rdm_conn_break(conn, RDM_NO_MEMORY);
	if (!op || conn->state >= RDM_LOST)
		return;
	memset(op->payload, 0, size);
	if (conn->rail->port->is_hca)
		conn->trial->retries = rdm_meter_retries(conn->rail);
	conn->trial->sent_at = resil_now();
	rdm_reply(op, post_packets);
}

void rdm_trial_take_connected(struct rdm_conn *conn, const void *data,
			      size_t len)
{
	struct resil_rail_data answer;

	if (conn->is_ours &&
	    !rdm_resume_read_answer(conn, data, len, &answer)) {
		rdm_conn_break(conn, NULL);
		return;
	}
	rdm_conn_come_up(conn);
	if (conn->is_ours)
		send_packets(conn);
}

/* Our own measurement includes the time that the peer takes to wake. */
static struct outcome measure(const struct rdm_conn *conn)
{
	uint64_t time = RESIL_MAX(resil_now() - conn->trial->sent_at, 1);
	uint64_t bytes = PACKETS * conn->ep->domain->shape.buffer_size;
	struct resil_link link;

	rdm_conn_link(conn, &link);
	if (conn->rail->port->is_hca && conn->trial->sent_at) {
		link.lost =
			rdm_meter_retries(conn->rail) - conn->trial->retries;
		link.segments = (uint32_t) (bytes / RDM_HCA_PACKET) + link.lost;
	}
	return (struct outcome){
		RESIL_MAX(link.delivery_rate, bytes * RESIL_SEC / time),
		link.segments ? 100 * (uint64_t) link.lost / link.segments : 0};
}

static void send_step(struct rdm_conn *conn, enum resil_trial_step step,
		      struct outcome outcome)
{
	struct rdm_op *op = rdm_control_new(conn, RESIL_PKT_TRIAL, 0);

	if (!op)
		return;
	op->packet.header.control = step;
	op->packet.header.size = outcome.rate;
	op->packet.header.data = outcome.loss;
	rdm_reply(op, rdm_post_control);
}

/* Many senders to one port are slow too, and no other rail would mend that. */
static void ask_for_load(struct rdm_conn *conn)
{
	struct rdm_op *op = rdm_control_new(conn, RESIL_PKT_LOAD, 0);

	/* A peer that is too busy to answer is the likeliest to have it. */
	conn->trial->finds_congestion = true;
	if (!op)
		return;
	op->packet.header.data = conn->trial->move->conn->peers_rail;
	rdm_reply(op, rdm_post_control);
}

static void take_result(struct rdm_conn *conn, struct outcome peers)
{
	struct rdm_trial *trial = conn->trial;
	const struct rdm_search *search = &trial->move->search;
	uint32_t slow_rate =
		search->wants_out ?
			search->sickness.slow_rate :
			trial->move->course.routes[trial->route].slow_rate;

	trial->has_passed =
		RESIL_MAX(trial->outcome.loss, peers.loss) <= MOST_LOSS &&
		resil_course_is_faster(
			RESIL_MIN(trial->outcome.rate, peers.rate), slow_rate);
	if (is_retrial(trial) && search->sickness.kind == RESIL_MOVE_SLOW)
		trial->has_passed &= !rdm_rate_is_slow(
			conn->rail->port,
			RESIL_MIN(trial->outcome.rate, peers.rate));
	if (trial->has_passed && search->wants_out && !is_retrial(trial) &&
	    search->sickness.kind != RESIL_MOVE_BLACK_HOLE)
		ask_for_load(conn);
	else
		rdm_conn_break(conn, NULL);
}

const char *rdm_trial_take_load(struct rdm_conn *conn,
				const struct resil_packet *packet,
				size_t payload)
{
	struct rdm_trial *trial = conn->trial;
	const struct rdm_move *move = trial->move;

	if (move)
		trial->finds_congestion =
			(move->search.sickness.kind == RESIL_MOVE_LOSSY ?
				 rdm_load_explains_loss :
				 rdm_load_is_high)(move->conn->rail->port,
						   &packet->load);
	rdm_conn_break(conn, NULL);
	return NULL;
}

const char *rdm_take_trial(struct rdm_conn *conn,
			   const struct resil_packet *packet, size_t payload)
{
	const struct resil_header *header = &packet->header;
	struct rdm_trial *trial = conn->trial;

	if (!trial)
		return RDM_NO_FAILOVER;
	if (conn->state >= RDM_LOST)
		return NULL;
	if (!conn->is_ours && header->control == RESIL_TRIAL_LAST)
		send_packets(conn);
	else if (!conn->is_ours && header->control == RESIL_TRIAL_ASK)
		send_step(conn, RESIL_TRIAL_RESULT, measure(conn));
	if (!trial->move)
		return NULL;

	/* The peer's first packet shows that all of ours have arrived. */
	if (!trial->outcome.rate)
		trial->outcome = measure(conn);
	if (header->control == RESIL_TRIAL_LAST)
		send_step(conn, RESIL_TRIAL_ASK, (struct outcome){0});
	else if (header->control == RESIL_TRIAL_RESULT)
		take_result(conn, (struct outcome){header->size, header->data});
	return NULL;
}
