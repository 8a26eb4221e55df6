/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Asks a peer how busy its port is, and answers that.  When many nodes send to
 * one, each of them sees a slow or lossy path and an idle port of its own.
 */
#include "health_record.h"

/* The question waits behind our backlog, and the peer may be computing. */
#define PATIENCE  (10 * RESIL_SEC)
#define ASK_PAUSE (8 * RESIL_SEC)
/* Failover is in a hurry; a warning must not rest on a lull between bursts. */
#define QUICK_MEASUREMENT (200 * RESIL_MSEC)
#define FULL_MEASUREMENT  (900 * RESIL_MSEC)

static bool takes_packets(const struct rdm_conn *conn)
{
	return conn->state == RDM_CONNECTED && conn->remote.answers_probes &&
	       !conn->said_goodbye && !conn->is_leaving;
}

static uint64_t rate_of(const struct rdm_port *port)
{
	return port->meter ? port->meter->rate : 0;
}

/* 0 if it is not known. */
static uint64_t traffic_of(const struct resil_load *load)
{
	uint64_t most = RESIL_MAX(load->received, load->sent);

	return most == UINT64_MAX ? 0 : most;
}

bool rdm_rate_is_slow(const struct rdm_port *port, uint64_t rate)
{
	return rate < resil_slow_rate(rate_of(port));
}

bool rdm_load_is_high(const struct rdm_port *own, const struct resil_load *load)
{
	return !rdm_rate_is_slow(own, traffic_of(load));
}

bool rdm_load_explains_loss(const struct rdm_port *own,
			    const struct resil_load *load)
{
	return traffic_of(load) >= resil_congested_rate(rate_of(own));
}

static void ask(struct rdm_conn *conn)
{
	struct rdm_op *op = rdm_control_new(conn, RESIL_PKT_LOAD, 0);

	if (!op)
		return;
	op->packet.header.data = RDM_THIS_RAIL;
	rdm_reply(op, rdm_post_control);
}

bool rdm_load_is_ruled_out(struct rdm_conn *conn, enum resil_verdict verdict,
			   uint64_t now)
{
	struct rdm_load_question *question = &conn->health->question;

	if (question->asked_at && question->verdict == verdict)
		return question->is_answered ||
		       now - question->asked_at >= PATIENCE;
	if (now < conn->health->ask_after)
		return false;
	*question = (struct rdm_load_question){now, verdict};
	if (takes_packets(conn))
		ask(conn);
	return false;
}

const char *rdm_take_load_answer(struct rdm_conn *conn,
				 const struct resil_packet *packet,
				 size_t payload)
{
	struct rdm_health *health = conn->health;

	if (!health || !health->question.asked_at ||
	    packet->header.data != RDM_THIS_RAIL)
		return NULL;
	resil_health_acquit(&health->judge, traffic_of(&packet->load),
			    rate_of(conn->rail->port));
	if (health->question.verdict == RESIL_PATH_LOSSY ?
		    rdm_load_explains_loss(conn->rail->port, &packet->load) :
		    rdm_load_is_high(conn->rail->port, &packet->load)) {
		health->question = (struct rdm_load_question){0};
		health->ask_after = resil_coarse_now() + ASK_PAUSE;
	} else {
		health->question.is_answered = true;
		health->question.answer = packet->load;
	}
	return NULL;
}

/* NULL if that rail is not open. */
static struct rdm_meter *read_rail(struct rdm_conn *conn, size_t number,
				   uint64_t now)
{
	struct rdm_rail *rail =
		number == RDM_THIS_RAIL ? conn->rail : &conn->ep->rails[number];
	struct rdm_meter *meter = rail->pep ? rdm_meter_get(rail) : NULL;

	if (meter)
		rdm_meter_read(meter, now);
	return meter;
}

const char *rdm_take_load(struct rdm_conn *conn,
			  const struct resil_packet *packet, size_t payload)
{
	uint64_t number = packet->header.data, now = resil_coarse_now();
	const struct rdm_meter *meter;

	if (number > RDM_THIS_RAIL)
		return "it asks about a rail that cannot exist";
	if (!takes_packets(conn) || !rdm_health_get(conn) ||
	    conn->health->owed[number].since)
		return NULL;
	meter = read_rail(conn, number, now);
	conn->health->owed[number].since = now;
	conn->health->owed[number].traffic =
		meter ? meter->traffic : (struct resil_traffic){0};
	return NULL;
}

static struct resil_load load_since(const struct rdm_meter *meter,
				    const struct resil_traffic *start)
{
	const struct resil_traffic *end = meter ? &meter->traffic : start;
	struct resil_load load = {meter ? meter->rate : 0, UINT64_MAX,
				  UINT64_MAX};

	if (start->at && end->at > start->at) {
		load.received = resil_rate_of(end->received - start->received,
					      end->at - start->at);
		load.sent = resil_rate_of(end->sent - start->sent,
					  end->at - start->at);
	}
	return load;
}

static void answer(struct rdm_conn *conn, size_t number, uint64_t now)
{
	struct resil_load load =
		load_since(read_rail(conn, number, now),
			   &conn->health->owed[number].traffic);
	struct rdm_op *op = rdm_control_new(conn, RESIL_PKT_LOAD_RESP, 0);

	conn->health->owed[number].since = 0;
	if (!op)
		return;
	op->packet.header.data = number;
	memcpy(rdm_op_make_payload(op, sizeof(load)), &load, sizeof(load));
	rdm_reply(op, rdm_post_control);
}

bool rdm_load_answer(struct rdm_conn *conn, uint64_t now)
{
	bool owes_more = false;
	uint64_t since;

	for (size_t i = 0; i <= RDM_THIS_RAIL && takes_packets(conn); i++) {
		since = conn->health->owed[i].since;
		if (!since)
			continue;
		if (now >= since + (i == RDM_THIS_RAIL ? FULL_MEASUREMENT :
							 QUICK_MEASUREMENT))
			answer(conn, i, now);
		else
			owes_more = true;
	}
	return owes_more;
}
