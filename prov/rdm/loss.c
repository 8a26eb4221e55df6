/* SPDX-License-Identifier: BSD-2-Clause */
/* A peer that is gone: saying so, and what becomes of those who wait for it. */
#include <errno.h>
#include <stdio.h>
#include <sysexits.h>
#include <unistd.h>

#include "message.h"
#include "watch.h"

/* When a launcher kills a job, its ranks must not all report each other. */
#define REPORT_DELAY	      RESIL_SEC
#define LONGEST_CONTACT_DELAY (2 * RESIL_SEC)
#define CONTACTS_A_SURVEY     4

static int report(const struct rdm_peer *peer, struct resil_event event,
		  const char *seen, const char *outcome)
{
	const struct rdm_domain *domain = peer->ep->domain;
	RESIL_TEXT(text, RESIL_MESSAGE_SIZE);
	RESIL_TEXT(name, 160);

	resil_text_addr(&name, &peer->address->addr);
	resil_text_add(&text, "lost %s over %s on %s: %s%s", name.buf,
		       domain->ports->backend,
		       domain->ports->lower_info->domain_attr->name, seen,
		       outcome);
	event.text = text.buf;
	event.peer = name.buf;
	return resil_report_event(&event);
}

/* Neither end can tell whose port it is, so the reach is unknown. */
static int report_mtu_fault(const struct rdm_peer *peer, const char *seen)
{
	RESIL_TEXT(outcome, 160);

	if (peer->mtu)
		resil_text_add(&outcome, " and %u there%s at its start",
			       peer->mtu,
			       peer->ep->domain->port_count > 1 ?
				       " on its first rail" :
				       "");
	resil_text_add(&outcome, "; what was pending to it fails");
	return report(
		peer,
		(struct resil_event){RESIL_PEER_LOST, .fix = RESIL_MTU_FIX,
				     .reach = "unknown", .is_decisive = true},
		seen, outcome.buf);
}

static int report_loss(struct rdm_peer *peer, const struct resil_msg_loss *loss)
{
	static const char *const words[][2] = {
		[RESIL_REACH_UNKNOWN] = {"unknown", ""},
		[RESIL_REACH_OTHERS] = {"others",
					", though other nodes answer"},
		[RESIL_REACH_NONE] = {"none",
				      ", and no other node answers, so this "
				      "one seems to be cut off"},
	};
	struct resil_event event = {RESIL_PEER_LOST};
	uint64_t now = resil_coarse_now();
	enum resil_reach reach = RESIL_REACH_UNKNOWN;
	RESIL_TEXT(outcome, 160);

	if (loss->is_mtu_fault)
		return report_mtu_fault(peer, loss->seen);
	if (loss->is_overdue) {
		reach = rdm_reach(
			peer->ep,
			now - RESIL_MIN(resil_settings()->peer_timeout / 2,
					now));
		event.reach = words[reach][0];
		event.is_decisive = peer->watch && peer->watch->had_receives;
	}
	resil_text_add(&outcome, "%s; what was pending to it fails",
		       words[reach][1]);
	return report(peer, event, loss->seen, outcome.buf);
}

static int report_no_goodbye(const struct rdm_peer *peer, const char *seen)
{
	return report(peer, (struct resil_event){RESIL_PEER_LOST}, seen,
		      ", without a goodbye");
}

void rdm_loss_flush(struct rdm_peer *peer)
{
	struct rdm_watch *watch = peer->watch;

	if (!watch || !watch->report_at)
		return;
	watch->report_at = 0;
	watch->prov_errno = report_no_goodbye(peer, watch->seen);
}

static void begin_absence(struct rdm_peer *peer,
			  const struct resil_msg_loss *loss, bool is_abnormal)
{
	struct rdm_watch *watch = peer->watch;
	bool is_silent = loss->is_overdue && !loss->is_mtu_fault;
	uint64_t now = resil_coarse_now();

	rdm_peer_enter(peer, RESIL_PEER_GONE);
	peer->status->is_silent = is_silent;
	/* No receive can name any other. */
	if (peer->address->inserts ||
	    resil_settings()->on_loss == RESIL_ON_LOSS_EXIT)
		watch = rdm_watch_get(peer);
	if (!watch)
		return;
	resil_absence_begin(&watch->absence, now,
			    loss->is_overdue ? 0 :
					       resil_settings()->peer_timeout);
	(void) snprintf(watch->seen, sizeof(watch->seen), "%s", loss->seen);
	watch->err = FI_ECONNRESET;
	watch->silent_since = !is_silent	  ? 0 :
			      watch->silent_since ? watch->silent_since :
						    now;
	watch->is_abnormal = is_abnormal;
	watch->is_given_up = loss->is_overdue && watch->had_receives;
	watch->cannot_call = false;
	rdm_survey_soon(peer->ep);
}

/*
 * A request may have waited here until its sender had given it up, or had ended
 * normally.  That sender never knew of the connection, so it said no goodbye.
 */
static bool may_be_stale(const struct rdm_conn *conn)
{
	return !conn->is_ours && !conn->has_spoken &&
	       conn->peer->received == conn->received_before;
}

static bool is_superseded(const struct rdm_conn *conn)
{
	const struct rdm_conn *other = rdm_conn_to(conn->ep, conn->address);

	return (other && other->state == RDM_CONNECTED) ||
	       conn->remote.instance == conn->ep->instance;
}

/*
 * A send that has completed is lost, and its peer lives on and knows nothing. A
 * receive from anybody can stand for the answer only if there is nobody else.
 */
static bool is_only_peer(const struct rdm_peer *peer)
{
	const struct rdm_address *address = peer->ep->av->addresses;
	const struct resil_addr *own = &peer->ep->rails->name;

	for (; address; address = address->hh.next) {
		if (address != peer->address &&
		    memcmp(address->addr.bytes, own->bytes, own->len) != 0)
			return false;
	}
	return peer->address->inserts;
}

void rdm_loss_note(struct rdm_conn *conn, const struct resil_msg_loss *loss,
		   bool has_pending)
{
	struct rdm_peer *peer = conn->peer;
	bool has_left = conn->said_goodbye, is_doubtful, is_abrupt;

	is_doubtful = may_be_stale(conn) && !loss->is_news && !has_pending;
	is_abrupt = conn->remote.answers_probes && !has_left && !is_doubtful;

	if (is_superseded(conn)) {
		is_abrupt = false;
	} else if (has_left) {
		rdm_peer_enter(peer, RESIL_PEER_LEFT);
	} else if (is_doubtful && (conn->remote.is_contact ||
				   conn->state_before == RESIL_PEER_LEFT)) {
		rdm_peer_enter(peer, conn->state_before);
	} else {
		begin_absence(peer, loss,
			      is_abrupt || loss->is_news || has_pending);
	}
	if (peer->state == RESIL_PEER_LEFT && peer->watch)
		peer->watch->silent_since = 0;

	if (has_pending || (loss->is_news && !has_left))
		conn->prov_errno = report_loss(peer, loss);
	else if (is_abrupt && !peer->watch)
		(void) report_no_goodbye(peer, loss->seen);
	else if (is_abrupt)
		peer->watch->report_at = resil_coarse_now() + REPORT_DELAY;
	if (peer->watch)
		peer->watch->prov_errno = conn->prov_errno;
	if (loss->is_mtu_fault && !has_pending && is_only_peer(peer) &&
	    resil_settings()->on_loss != RESIL_ON_LOSS_WAIT)
		rdm_fail_wildcard(peer, conn->prov_errno);
}

void rdm_loss_note_attempt(struct rdm_conn *conn)
{
	struct rdm_peer *peer = conn->peer;

	/* One that gave way to the peer's own request has not failed. */
	if (!conn->is_ours || conn->has_crossed)
		return;
	peer->status->connect_failures++;
	peer->route_has_failed = !conn->is_rejected;
	if (conn->said_goodbye)
		rdm_peer_enter(peer, RESIL_PEER_LEFT);
	if (!peer->watch || conn->is_rejected)
		return;
	peer->watch->was_refused = true;
	peer->watch->is_port_closed = conn->is_refused;
	resil_absence_confirm(&peer->watch->absence, resil_coarse_now());
	if (peer->watch->is_calling)
		rdm_survey_soon(peer->ep);
}

void rdm_loss_identify(struct rdm_conn *conn)
{
	struct rdm_peer *peer = conn->peer;

	rdm_loss_flush(peer);
	conn->is_resumed = peer->instance == conn->remote.instance;
	if (!conn->is_resumed)
		peer->sent = peer->received = 0;
	/* A new process that calls is owed nothing that was its forerunner's.
	 */
	if (!conn->is_resumed && !conn->is_ours)
		peer->owed_error = 0;
	if (!conn->is_resumed || conn->remote.hello)
		rdm_peer_introduce(peer, conn->remote.hello);
	conn->remote.hello = NULL;
	conn->received_before = peer->received;
}

void rdm_loss_end(struct rdm_conn *conn)
{
	struct rdm_peer *peer = conn->peer;
	struct rdm_watch *watch = peer->watch;

	peer->instance = conn->remote.instance;
	conn->state_before = peer->state;
	rdm_peer_enter(peer, RESIL_PEER_CONNECTED);
	peer->status->is_silent = false;
	if (!watch)
		return;
	watch->silent_since = watch->link_bytes = 0;
	watch->fails_peek = watch->is_given_up = false;
	resil_stall_answer(&watch->stall, false);
}

static void exit_if_asked(const struct rdm_peer *peer)
{
	RESIL_TEXT(text, 400);
	RESIL_TEXT(name, 160);

	if (resil_settings()->on_loss != RESIL_ON_LOSS_EXIT)
		return;
	resil_text_addr(&name, &peer->address->addr);
	resil_text_add(&text,
		       "ending this process, as FI_RESIL_ON_LOSS=exit asks, "
		       "because of %s: %s",
		       name.buf, peer->watch->seen);
	(void) resil_report_event(&(struct resil_event){
		RESIL_EXIT_ON_LOSS, text.buf, NULL, name.buf});
	/* The program's exit handlers would call libfabric, which we are in. */
	_exit(EX_UNAVAILABLE);
}

static void give_up(struct rdm_peer *peer, struct rdm_look *look)
{
	exit_if_asked(peer);
	peer->watch->fails_receives = look->fails_receives = true;
	peer->watch->fails_peek =
		peer->retry && peer->retry->kind == RESIL_STATUS_PEEK;
}

void rdm_loss_check_count(struct rdm_conn *conn, uint64_t count)
{
	struct rdm_peer *peer = conn->peer;
	uint64_t missing = count - conn->received_before;
	struct rdm_watch *watch;
	RESIL_TEXT(seen, RESIL_SEEN_SIZE);
	int prov_errno;

	if (count <= conn->received_before)
		return;
	peer->received += missing;
	conn->received_before = count;
	if (!conn->is_resumed)
		return;
	resil_text_add(&seen,
		       "it is back, but its last %llu message%s never arrived",
		       (unsigned long long) missing, missing == 1 ? "" : "s");
	prov_errno = report(
		peer,
		(struct resil_event){RESIL_PEER_LOST, .is_decisive = true},
		seen.buf, "");
	watch = rdm_watch_get(peer);
	if (!watch)
		return;
	memcpy(watch->seen, seen.buf, seen.len + 1);
	watch->err = FI_ECONNRESET;
	watch->prov_errno = prov_errno;
	if (resil_settings()->on_loss == RESIL_ON_LOSS_WAIT)
		return;
	/* At once, or the next message would take the lost one's receive. */
	exit_if_asked(peer);
	watch->has_gap = watch->fails_receives = true;
	rdm_fail_receives(peer->ep);
}

static bool is_own_shortage(int err)
{
	return err == ENOMEM || err == EMFILE || err == ENFILE ||
	       err == ENOSPC || err == EPERM || err == EIO ||
	       err == EADDRNOTAVAIL;
}

/* A send that is being retried has a deadline of its own, and a whole one. */
static bool makes_contact(const struct rdm_peer *peer)
{
	if (peer->retry && peer->retry->kind == RESIL_STATUS_RETRY)
		return false;
	return peer->state == RESIL_PEER_UNCONTACTED &&
	       peer->watch->has_receives && *peer->ep->domain->hello.rank &&
	       resil_settings()->on_loss != RESIL_ON_LOSS_WAIT &&
	       memcmp(peer->address->addr.bytes, peer->ep->rails->name.bytes,
		      sizeof(peer->ep->rails->name.bytes)) != 0;
}

void rdm_loss_note_unreachable(struct rdm_peer *peer, int err,
			       struct rdm_look *look)
{
	struct resil_msg_loss loss = {"it cannot be reached"};
	struct rdm_watch *watch = peer->watch;

	watch->was_refused = true;
	watch->cannot_call = is_own_shortage(err);
	if (watch->cannot_call)
		return;
	if (makes_contact(peer)) {
		begin_absence(peer, &loss, true);
		resil_absence_begin(&watch->absence, look->now, 0);
		watch->err = err;
		watch->prov_errno = resil_latest_report();
		watch->is_given_up = true;
		give_up(peer, look);
	}
	resil_absence_confirm(&watch->absence, look->now);
}

/*
 * A job that moves has little use for the connection, so it waits longer.  Nor
 * is it failed for a closed port, since that peer may have ended normally.
 */
static bool needs_contact(const struct rdm_peer *peer, struct rdm_look *look)
{
	const struct resil_settings *settings = resil_settings();
	const struct rdm_watch *watch = peer->watch;
	uint64_t delay = RESIL_MIN(
		RESIL_MIN(settings->peer_timeout, settings->retry.timeout) / 10,
		LONGEST_CONTACT_DELAY);
	bool is_idle = peer->ep->survey.idle > delay;

	if (!makes_contact(peer) || watch->cannot_call ||
	    (!is_idle && watch->is_port_closed))
		return false;
	if (!is_idle)
		delay = RESIL_MAX(settings->peer_timeout,
				  LONGEST_CONTACT_DELAY);
	return watch->is_calling ||
	       (look->now > resil_after(watch->oldest.since, delay) &&
		look->calls++ < CONTACTS_A_SURVEY);
}

static void report_giving_up(struct rdm_peer *peer)
{
	struct rdm_watch *watch = peer->watch;
	RESIL_TEXT(outcome, 160);

	rdm_loss_flush(peer);
	if (watch->is_given_up ||
	    resil_settings()->on_loss == RESIL_ON_LOSS_EXIT)
		return;
	watch->is_given_up = true;
	resil_text_add(&outcome, "; it has been gone for ");
	resil_text_duration(&outcome, resil_settings()->peer_timeout);
	resil_text_add(&outcome, " or more, so receives from it fail");
	watch->prov_errno =
		report(peer,
		       (struct resil_event){
			       RESIL_PEER_LOST, .is_decisive = true,
			       .reach = watch->silent_since ? "unknown" : NULL},
		       *watch->seen ? watch->seen : "its connection has ended",
		       outcome.buf);
}

static bool is_held(struct rdm_conn *conn, const struct rdm_look *look)
{
	if (!conn || conn->state != RDM_CONNECTING)
		return conn;
	return look->now >= conn->peer->watch->absence.deadline &&
	       resil_msg_attempt_is_held(conn->lower);
}

bool rdm_loss_step(struct rdm_peer *peer, struct rdm_conn *conn,
		   struct rdm_look *look)
{
	enum resil_on_loss on_loss = resil_settings()->on_loss;
	struct rdm_watch *watch = peer->watch;
	enum resil_absence_step step;

	if (look->now >= watch->report_at)
		rdm_loss_flush(peer);
	if (on_loss == RESIL_ON_LOSS_WAIT)
		return false;
	if (watch->has_gap && watch->has_receives)
		give_up(peer, look);
	if (peer->state != RESIL_PEER_GONE)
		return needs_contact(peer, look);
	if (!watch->has_receives &&
	    !(on_loss == RESIL_ON_LOSS_EXIT && watch->is_abnormal))
		return false;

	step = resil_absence_step(&watch->absence, is_held(conn, look),
				  look->now, &look->due);
	if (step == RESIL_ABSENCE_EXPIRED) {
		report_giving_up(peer);
		give_up(peer, look);
	}
	return step == RESIL_ABSENCE_ASK && !watch->cannot_call;
}
