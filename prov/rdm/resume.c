/* SPDX-License-Identifier: BSD-2-Clause */
/* The requests and answers that give a known connection a new MSG endpoint. */
#include "move.h"

/* When the peer's host is asked about an attempt. */
#define KNOCK_TIME (100 * RESIL_MSEC)
/* rdma_cm has an address and a route to resolve first. */
#define TCP_DIAL_TIME	(400 * RESIL_MSEC)
#define VERBS_DIAL_TIME RESIL_SEC
/* For the caller's last word, once we have accepted. */
#define ANSWER_TIME (5 * RESIL_SEC)

static void describe_own_end(const struct rdm_conn *conn,
			     struct resil_rail_data *data)
{
	memcpy(data->magic, RESIL_RAIL_MAGIC, sizeof(data->magic));
	data->rail = (uint8_t) rdm_rail_number(conn->rail);
	data->has_credits = conn->has_credits;
	data->instance = conn->ep->instance;
	data->index = conn->index;
}

int rdm_resume_dial(struct rdm_conn *conn, const struct rdm_conn *known,
		    const struct resil_path_end *to,
		    struct resil_rail_data data)
{
	struct rdm_rail *rail = conn->rail;
	struct resil_addr dest;
	int ret;

	if (!rail->move_info)
		rail->move_info = resil_dupinfo(rail->lower_info);
	if (!rail->move_info)
		return -FI_ENOMEM;
	rdm_name_of_end(to, &dest);
	ret = rdm_buffers_admit(rail);
	if (!ret)
		ret = resil_info_set_dest(rail->move_info, &dest);
	if (!ret)
		ret = rdm_conn_open_lower(conn, rail->move_info,
					  RESIL_EP_QUIET);
	if (ret)
		return ret;
	describe_own_end(conn, &data);
	data.known.instance = known->remote.instance;
	data.known.index = known->remote.index;
	return fi_connect(conn->lower, dest.bytes, &data, sizeof(data));
}

/* The layer below would make the next attempt wait for its backoff. */
void rdm_resume_hang_up(struct rdm_conn *conn, const struct resil_path_end *to)
{
	struct resil_addr dest;

	rdm_name_of_end(to, &dest);
	if (conn->rail->move_info)
		resil_msg_forget_attempts(conn->rail->port->lower_fabric,
					  conn->rail->move_info, &dest);
}

bool rdm_resume_is_late(struct rdm_conn *conn, uint64_t began, bool *is_held)
{
	uint64_t age = rdm_move_clock(conn) - began;

	*is_held = false;
	if (conn->ledger && conn->ledger->resume.phase == RESIL_ANSWERING)
		return age > ANSWER_TIME;
	*is_held = conn->lower && age > KNOCK_TIME &&
		   resil_msg_attempt_is_held(conn->lower);
	return !*is_held && age > (conn->rail->port->is_hca ? VERBS_DIAL_TIME :
							      TCP_DIAL_TIME);
}

int rdm_resume_accept(struct rdm_conn *conn, struct fi_info *request,
		      const struct resil_rail_data *asked)
{
	struct resil_rail_data answer = {.purpose = RESIL_RAIL_ANSWER};
	int ret = rdm_conn_open_for(conn, request);

	if (ret)
		return ret;
	conn->remote.index = asked->index;
	conn->remote.has_credits = asked->has_credits;

	describe_own_end(conn, &answer);
	answer.known.count = conn->ledger ? conn->ledger->resume.received : 0;
	return fi_accept(conn->lower, &answer, sizeof(answer));
}

static struct rdm_conn *find_known(struct rdm_ep *ep,
				   const struct resil_rail_data *asked)
{
	struct rdm_conn *conn = rdm_table_at(&ep->conns, asked->known.index);

	if (!conn || !conn->move || conn->state >= RDM_LOST ||

	    asked->instance != conn->remote.instance ||
	    (asked->purpose == RESIL_RAIL_RESUME &&
	     asked->index != conn->remote.index))
		return NULL;
	return conn;
}

/* Returns the reason for a reject, or 0. */
static int resume(struct rdm_conn *conn, struct rdm_rail *rail,
		  struct fi_info *request, const struct resil_rail_data *asked)
{
	struct rdm_ep *ep = rail->ep;

	if (!resil_resume_yields(&conn->ledger->resume, asked->epoch,
				 asked->instance > ep->instance))
		return RESIL_REJECT_STALE;
	rdm_move_break(conn, RESIL_MOVE_BROKEN, NULL);
	rdm_conns_reap(ep);
	conn = find_known(ep, asked);
	if (!conn)
		return RESIL_REJECT_UNKNOWN;
	if (conn->is_detaching || rdm_buffers_admit(rail))
		return RESIL_REJECT_REFUSED;

	rdm_move_follow(conn, asked);
	resil_resume_answer(&conn->ledger->resume, asked->epoch);
	conn->rail = rail;
	if (!rdm_replay_prepare(conn, asked->known.count))
		return RESIL_REJECT_UNKNOWN;
	if (!rdm_resume_accept(conn, request, asked))
		return 0;
	if (!conn->lower) {
		rdm_move_detach(conn);
		return RESIL_REJECT_REFUSED;
	}
	/* Once an endpoint has the request, closing that turns it down. */
	rdm_conn_detach(conn);
	return 0;
}

int rdm_resume_take_request(struct rdm_rail *rail, struct fi_info *request,
			    const struct resil_rail_data *asked)
{
	struct rdm_conn *conn = find_known(rail->ep, asked);

	if (asked->known.instance != rail->ep->instance ||
	    asked->rail >= RESIL_MAX_PATHS ||
	    asked->purpose == RESIL_RAIL_ANSWER)
		return RESIL_REJECT_STRANGER;
	if (rail->ep->is_closing)
		return RESIL_REJECT_CLOSING;
	if (!conn)
		return RESIL_REJECT_UNKNOWN;
	if (asked->purpose == RESIL_RAIL_TRIAL)
		return rdm_trial_accept(conn, rail, request, asked);
	return resume(conn, rail, request, asked);
}

bool rdm_resume_read_answer(struct rdm_conn *conn, const void *data, size_t len,
			    struct resil_rail_data *answer)
{
	if (!resil_rail_data_read(data, len, answer) ||
	    answer->purpose != RESIL_RAIL_ANSWER ||
	    answer->instance != conn->remote.instance)
		return false;
	conn->remote.index = answer->index;
	conn->remote.has_credits = answer->has_credits;
	return true;
}

void rdm_resume_take_connected(struct rdm_conn *conn, const void *data,
			       size_t len)
{
	struct rdm_move *move = conn->move;
	bool is_return = move->follows_return;
	struct resil_rail_data answer;

	if (conn->is_detaching)
		return;
	if (conn->ledger->resume.phase == RESIL_ASKING) {
		if (!rdm_resume_read_answer(conn, data, len, &answer)) {
			rdm_conn_detach(conn);
			return;
		}
		if (!rdm_replay_prepare(conn, answer.known.count))
			return;
		is_return = move->is_planned &&
			    move->reason.kind == RESIL_MOVE_RETURN;
	}
	rdm_ledger_suit_rail(conn);
	rdm_move_attach(conn, is_return);
	if (conn->was_up)
		rdm_conn_come_up(conn);
	else
		rdm_conn_establish(conn);
}
