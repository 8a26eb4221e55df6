/* SPDX-License-Identifier: BSD-2-Clause */
/* Words what is wrong with a path, beside how the port's other paths do. */
#include "health_record.h"

/* What shows that a path is sound, if nothing was amiss meanwhile. */
#define TELLING_BYTES	(UINT64_C(256) << 10)
#define TELLING_PACKETS 50

struct comparison {
	size_t affected, sound;
	/* The best of the sound ones' rates; 0 if none is known. */
	uint64_t rate;
};

static void add_seconds(struct resil_text *text, uint64_t duration)
{
	resil_text_add(text, "%llu s",
		       (unsigned long long) RESIL_MAX(
			       (duration + RESIL_SEC / 2) / RESIL_SEC, 1));
}

static void add_loss(struct resil_text *text, const struct rdm_conn *conn)
{
	const struct resil_loss_evidence *loss = &conn->health->judge.loss;
	uint32_t packets = RESIL_MAX(RESIL_MAX(loss->packets, loss->lost), 1);

	if (conn->rail->port->is_hca) {
		resil_text_add(text, "the port has retried %u times in ",
			       loss->lost);
		add_seconds(text, loss->time);
		resil_text_add(text, ", in which transfers of ");
		resil_text_bytes(text, (uint64_t) (packets - loss->lost) *
					       RDM_HCA_PACKET);
		resil_text_add(text, " have completed");
		return;
	}
	resil_text_add(text, "%u%% of its packets have had to be sent again",
		       (unsigned int) (loss->lost * UINT64_C(100) / packets));
	resil_text_add(text, " (%u of %u in ", loss->lost, packets);
	add_seconds(text, loss->time);
	resil_text_add(text, ")");
}

struct rdm_sickness rdm_sickness_of(const struct rdm_conn *conn,
				    enum resil_verdict verdict,
				    struct resil_text *seen)
{
	const struct resil_health *judge = &conn->health->judge;
	struct rdm_sickness sickness = {RDM_SLOW, .seen = seen->buf};

	if (verdict == RESIL_PATH_BLACK_HOLE) {
		sickness.kind = RDM_BLACK_HOLE;
		resil_text_add(seen, "%u tries in ", judge->last.tries);
		add_seconds(seen, judge->stuck_time);
		resil_text_add(seen, " have not been acknowledged");
	} else if (verdict == RESIL_PATH_LOSSY) {
		sickness.kind = RDM_LOSSY;
		add_loss(seen, conn);
	} else {
		/* Over verbs one long transfer shows only on the port. */
		sickness.rate = judge->slow.bytes ?
					resil_rate_of(judge->slow.bytes,
						      judge->slow.time) :
					judge->port_load;
		resil_text_add(seen, "it has carried %s",
			       judge->slow.bytes ? "" : "at most ");
		resil_text_rate(seen, sickness.rate);
		resil_text_add(seen, " for ");
		add_seconds(seen, judge->slow.time);
		resil_text_add(seen, " while data waited");
	}
	return sickness;
}

static bool is_sound(const struct rdm_health *health, bool by_packets)
{
	const struct resil_health *judge = &health->judge;

	if (judge->loss.events || judge->slow.looks || health->held_at)
		return false;
	return judge->last.acked - health->first_acked >= TELLING_BYTES ||
	       (by_packets &&
		judge->last.packets - health->first_packets >= TELLING_PACKETS);
}

/* The peers on the sick one's host share its link, so they tell nothing. */
static struct comparison compare(const struct rdm_conn *sick, bool is_lossy)
{
	struct comparison result = {0};
	const struct rdm_peer *peer;
	const struct rdm_conn *conn;
	struct resil_list *entry;

	RESIL_LIST_FOREACH(&sick->ep->peers, entry) {
		peer = resil_container(entry, struct rdm_peer, link);
		conn = rdm_conn_to(sick->ep, peer->address);
		if (!conn || !conn->health || conn->rail != sick->rail ||
		    rdm_is_same_host(&conn->address->addr,
				     &sick->address->addr))
			continue;
		if (conn->health->was_suspect) {
			result.affected++;
		} else if (is_sound(conn->health, is_lossy)) {
			result.sound++;
			result.rate = RESIL_MAX(result.rate,
						conn->health->judge.last.rate);
		}
	}
	return result;
}

static void add_comparison(struct resil_text *text, const struct rdm_conn *conn,
			   bool is_lossy)
{
	struct comparison others = compare(conn, is_lossy);
	size_t count = others.affected + others.sound;

	if (!count) {
		resil_text_add(text, "; no other node has had enough traffic "
				     "from here to compare");
		return;
	}
	resil_text_add(text, "; peers on other nodes: %zu of %zu affected",
		       others.affected, count);
	if (others.rate && !is_lossy) {
		resil_text_add(text, ", and the best gets ");
		resil_text_rate(text, others.rate);
	}
	if (!others.sound)
		resil_text_add(text, ", which points to this node's link");
	else if (!others.affected)
		resil_text_add(text, ", which points to the peer's link");
}

static void add_port(struct resil_text *text, uint64_t rate, uint64_t load)
{
	resil_text_add(text, " carries ");
	resil_text_rate(text, load);
	if (!rate)
		return;
	resil_text_add(text, " of its ");
	resil_text_rate(text, rate);
}

static void add_ports(struct resil_text *text, const struct rdm_conn *conn)
{
	const struct rdm_load_question *question = &conn->health->question;
	uint64_t load =
		RESIL_MAX(question->answer.received, question->answer.sent);

	resil_text_add(text, "; this port");
	add_port(text, conn->rail->port->meter->rate,
		 conn->health->judge.port_load);
	if (question->is_answered && load != UINT64_MAX) {
		resil_text_add(text, ", and the peer's");
		add_port(text, question->answer.port_rate, load);
	} else {
		resil_text_add(text, "; the peer has not told its port's load, "
				     "so other nodes may be filling that");
	}
	/* The port's counters cannot tell that from loss. */
	if (!question->is_answered && conn->rail->port->is_hca)
		resil_text_add(text, ", or it may be out of reach");
}

void rdm_health_warn(const struct rdm_conn *conn,
		     const struct rdm_sickness *sickness)
{
	const struct rdm_port *port = conn->rail->port;
	bool is_lossy = sickness->kind == RDM_LOSSY;
	RESIL_TEXT(text, RESIL_MESSAGE_SIZE);
	RESIL_TEXT(name, 160);

	resil_text_addr(&name, &conn->address->addr);
	resil_text_add(&text, "the path to %s over %s on %s %s: %s", name.buf,
		       port->backend, port->meter->name,
		       is_lossy ? "loses packets" : "is slow", sickness->seen);
	add_ports(&text, conn);
	add_comparison(&text, conn, is_lossy);
	(void) resil_report_event(&(struct resil_event){
		is_lossy ? RESIL_LINK_LOSSY : RESIL_LINK_SLOW, text.buf, NULL,
		name.buf});
}
