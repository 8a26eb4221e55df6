/* SPDX-License-Identifier: BSD-2-Clause */
#include "dial.h"
#include "replay.h"
#include "shortage.h"

/* How often to look for the answer of a host that was asked. */
#define PULSE_POLL   (20 * RESIL_MSEC)
#define BLAME_WINDOW (100 * RESIL_MSEC)

static struct resil_fabric *fabric_of(const struct resil_dial *dial)
{
	return dial->ep->domain->fabric;
}

static void set_due(struct resil_dial *dial, uint64_t due)
{
	struct resil_eq *eq = dial->ep->eq;

	dial->due = due;
	eq->dials_due = RESIL_MIN(eq->dials_due, due);
}

/* While there are dials, reading a completion queue advances them too. */
static void count_dialing(struct resil_ep *ep, int change)
{
	struct resil_cq *cqs[] = {ep->tx_cq, ep->rx_cq};
	size_t i;

	for (i = 0; ep->replay && i < RESIL_COUNT(cqs); i++) {
		if (cqs[i]) {
			cqs[i]->dialing += change;
			cqs[i]->attention += change;
		}
	}
}

static void end_pulse(struct resil_dial *dial)
{
	struct resil_wire *wire = &dial->ep->wire;

	if (wire->probe)
		fabric_of(dial)->transport->probe_free(wire->probe);
	wire->probe = NULL;
	dial->asked_at = 0;
}

void resil_dial_free(struct resil_ep *ep)
{
	struct resil_dial *dial = ep->dial;

	if (!dial)
		return;
	if (dial->prev) {
		DL_DELETE(ep->eq->dials, dial);
		count_dialing(ep, -1);
	}
	end_pulse(dial);

	/* An RDM endpoint's waiter lives on to the next attempt. */
	if (dial->waiter && dial->waiter->caller)
		dial->waiter->in_use = false;
	else if (dial->waiter)
		resil_waiter_free(dial->waiter);

	free(dial->outcome);
	free(dial->param);
	free(dial);
	ep->dial = NULL;
}

static int dial_alloc(struct resil_ep *ep, const struct fi_info *info,
		      const void *caller)
{
	struct resil_route route = {.dest = ep->peer};
	int ret;

	ret = resil_addr_set(&route.source, info->addr_format, info->src_addr,
			     info->src_addrlen);
	if (ret)
		return ret;

	ep->dial = calloc(1, sizeof(*ep->dial));
	if (!ep->dial)
		return -FI_ENOMEM;
	ep->dial->ep = ep;
	ep->dial->told_busy = ep->dial->told_dropped = ep->is_quiet;
	ep->dial->waiter = resil_waiter_get(ep->domain->fabric, &route, caller);
	if (!ep->dial->waiter) {
		resil_dial_free(ep);
		return -FI_ENOMEM;
	}
	ep->dial->waiter->in_use = true;
	return 0;
}

/* For a call that returns the error itself. */
static int give_up_now(struct resil_dial *dial)
{
	struct resil_waiter *waiter = dial->waiter;
	int err = waiter->peer->last_failure.err;

	if (!dial->ep->is_quiet)
		(void) resil_waiter_give_up(waiter, dial->ep->domain);
	dial->waiter = NULL;
	resil_waiter_free(waiter);
	resil_dial_free(dial->ep);
	/* The program would take this one as a reason to go on. */
	return err == FI_EAGAIN ? -FI_EIO : -err;
}

int resil_dial_admit(struct resil_ep *ep, const struct fi_info *info)
{
	uint64_t until;
	int ret = dial_alloc(ep, info, info);

	if (ret)
		return ret;

	switch (resil_waiter_admit(ep->dial->waiter, true, &until)) {
	case RESIL_BACKOFF_GO:
		return 0;
	case RESIL_BACKOFF_WAIT:
		resil_dial_free(ep);
		return -FI_EAGAIN;
	default:
		return give_up_now(ep->dial);
	}
}

static void record_failure(struct resil_dial *dial,
			   struct resil_failure failure)
{
	resil_judge(fabric_of(dial), &dial->ep->wire, &failure);
	/* Newer verbs makes the queue pair on the way. */
	if (!failure.passing && failure.stage != RESIL_STAGE_OPEN)
		failure.err = -resil_shortage(dial->ep->domain,
					      RESIL_SHORT_OF_QUEUE_PAIRS, 0,
					      -failure.err);
	resil_waiter_fail(dial->waiter, &failure);
	end_pulse(dial);
}

/* Under RDM, the next send starts the next attempt. */
static int fail_rdm_call(struct resil_dial *dial)
{
	if (dial->waiter->hopeless)
		return give_up_now(dial);
	resil_dial_free(dial->ep);
	return -FI_EAGAIN;
}

int resil_dial_open_failed(struct resil_ep *ep, int err)
{
	record_failure(ep->dial,
		       (struct resil_failure){RESIL_STAGE_OPEN, -err});
	return fail_rdm_call(ep->dial);
}

/* Ends the dial.  The application's endpoint keeps no lower one. */
static void go_down(struct resil_ep *ep, int prov_errno)
{
	resil_dial_free(ep);
	ep->state = RESIL_EP_DOWN;
	if (ep->replay) {
		(void) resil_ep_close_lower(ep);
		resil_replay_cancel_all(ep, prov_errno);
	}
}

static struct resil_eq_event *take_outcome(struct resil_dial *dial)
{
	struct resil_eq_event *event = dial->outcome;

	dial->outcome = NULL;
	event->owner = &dial->ep->ep.fid;
	return event;
}

static void end_with_error(struct resil_dial *dial, int prov_errno)
{
	struct resil_eq_event *event = take_outcome(dial);
	struct resil_ep *ep = dial->ep;

	event->is_error = true;
	event->error = (struct fi_eq_err_entry){
		.fid = &ep->ep.fid,
		.context = ep->ep.fid.context,
		.err = dial->waiter->peer->last_failure.err,
		.prov_errno = prov_errno,
	};
	go_down(ep, prov_errno);
	resil_eq_push(ep->eq, event);
}

void resil_dial_hang_up(struct resil_ep *ep)
{
	struct resil_eq_event *event = take_outcome(ep->dial);

	resil_eq_make_shutdown(event, &ep->ep.fid);
	go_down(ep, 0);
	resil_eq_push(ep->eq, event);
}

static void wait_for_next_attempt(struct resil_dial *dial)
{
	(void) resil_ep_close_lower(dial->ep);
	dial->ep->state = RESIL_EP_WAITING;
	set_due(dial, resil_now());
}

static void watch_from(struct resil_dial *dial, uint64_t now, uint64_t latest)
{
	set_due(dial, resil_backoff_check_time(&resil_settings()->retry, latest,
					       now));
}

/* False with the failure recorded. */
static bool attempt(struct resil_dial *dial)
{
	const struct resil_transport *transport = fabric_of(dial)->transport;
	struct resil_failure failure = {.stage = RESIL_STAGE_OPEN};
	struct resil_ep *ep = dial->ep;
	int ret = ep->lower ? 0 : resil_replay_rebuild(ep);

	if (!ret) {
		failure.stage = RESIL_STAGE_CONNECT;
		ret = fi_connect(ep->lower, ep->peer.bytes, dial->param,
				 dial->paramlen);
	}
	if (ret) {
		failure.err = -ret;
		record_failure(dial, failure);
		return false;
	}

	if (transport->attach)
		transport->attach(&ep->wire, ep->lower, &ep->peer);
	ep->state = RESIL_EP_CONNECTING;
	dial->began = resil_now();
	dial->suspicion = 0;
	dial->doubted = false;
	watch_from(dial, dial->began, resil_waiter_deadline(dial->waiter));
	return true;
}

static void retry(struct resil_dial *dial)
{
	uint64_t until;

	switch (resil_waiter_admit(dial->waiter, true, &until)) {
	case RESIL_BACKOFF_GO:
		if (!attempt(dial))
			wait_for_next_attempt(dial);
		break;
	case RESIL_BACKOFF_WAIT:
		set_due(dial, until);
		break;
	default:
		end_with_error(dial, resil_waiter_give_up(dial->waiter,
							  dial->ep->domain));
	}
}

static int copy_request(struct resil_dial *dial, const void *param,
			size_t paramlen)
{
	dial->outcome = resil_eq_event_alloc(sizeof(struct fi_eq_cm_entry));
	if (!dial->outcome)
		return -FI_ENOMEM;
	if (!paramlen)
		return 0;

	dial->param = malloc(paramlen);
	if (!dial->param)
		return -FI_ENOMEM;
	memcpy(dial->param, param, paramlen);
	dial->paramlen = paramlen;
	return 0;
}

static int start_own_dial(struct resil_ep *ep, const void *addr,
			  size_t paramlen)
{
	const struct fi_info *info = resil_replay_info(ep);
	int ret = 0;

	/* Here, because later an EINVAL could pass for rdma_cm's. */
	if (paramlen > resil_ep_cm_data_size(ep))
		return -FI_EINVAL;

	if (addr)
		ret = resil_addr_set(&ep->peer, info->addr_format, addr,
				     info->dest_addr ? info->dest_addrlen :
						       info->src_addrlen);
	if (ret || !ep->peer.len)
		return -FI_EINVAL;
	return dial_alloc(ep, info, NULL);
}

/* Returns what fi_connect is to return. */
static int first_attempt(struct resil_dial *dial)
{
	struct resil_ep *ep = dial->ep;
	uint64_t until;

	if (!ep->replay)
		return attempt(dial) ? 0 : fail_rdm_call(dial);

	if (ep->lower) {
		(void) resil_waiter_admit(dial->waiter, false, &until);
		if (attempt(dial))
			return 0;
		if (dial->waiter->hopeless)
			return give_up_now(dial);
	}
	wait_for_next_attempt(dial);
	return 0;
}

int resil_dial_connect(struct resil_ep *ep, const void *addr, const void *param,
		       size_t paramlen)
{
	int ret;

	if (ep->state != RESIL_EP_IDLE || (!ep->replay && !ep->dial) ||
	    (paramlen && !param))
		return -FI_EINVAL;
	if (!ep->eq)
		return -FI_ENOEQ;

	ret = ep->replay ? start_own_dial(ep, addr, paramlen) : 0;
	if (!ret)
		ret = copy_request(ep->dial, param, paramlen);
	if (ret) {
		resil_dial_free(ep);
		return ret;
	}

	DL_APPEND(ep->eq->dials, ep->dial);
	count_dialing(ep, 1);
	ret = first_attempt(ep->dial);
	resil_eq_arm(ep->eq);
	return ret;
}

bool resil_dial_event(struct resil_ep *ep, struct resil_eq_event *event)
{
	struct resil_failure failure = {RESIL_STAGE_EVENT, FI_ECONNRESET};
	struct resil_dial *dial = ep->dial;

	if (event->is_error) {
		failure.err = abs(event->error.err);
		failure.prov_errno = event->error.prov_errno;
		failure.rejected = failure.err == FI_ECONNREFUSED &&
				   event->error.err_data_size;
	}
	failure.has_crossed = failure.rejected &&
			      ep->domain->fabric->under_rdm &&
			      event->error.err_data_size >= 2 &&
			      event->data[0] == RESIL_CM_VERSION &&
			      event->data[1] == RESIL_REJECT_ALREADY;
	if (failure.rejected && ep->domain->fabric->under_rdm &&
	    resil_cm_is_mismatch(event->data, event->error.err_data_size))
		failure = (struct resil_failure){RESIL_STAGE_EVENT,
						 RESIL_ERR_MISMATCH};
	record_failure(dial, failure);
	/* tcp before 1.17 drops a reject's data, and failover must know it from
	 * a closed port. */
	if (ep->is_quiet && dial->waiter->peer->last_failure.rejected &&
	    !event->error.err_data_size)
		event->data[event->error.err_data_size++] = 0;

	/* RDM reads a reject's data, and a reject is no fault of ours to
	 * report. */
	if (!ep->replay || dial->waiter->peer->last_failure.rejected) {
		go_down(ep, 0);
		return true;
	}
	wait_for_next_attempt(dial);
	return false;
}

static void abandon_attempt(struct resil_dial *dial, int err)
{
	record_failure(dial, (struct resil_failure){RESIL_STAGE_EVENT, err});
	if (dial->ep->replay)
		wait_for_next_attempt(dial);
	else
		end_with_error(dial, 0);
}

static void note_alive(struct resil_dial *dial, uint64_t now)
{
	RESIL_TEXT(text, 400);
	RESIL_TEXT(peer, 160);

	dial->waiter->peer->backoff.alive_at = now;
	dial->asked_at = 0;
	/* Early enough that the deadline never runs out between two checks. */
	watch_from(dial, now, now + resil_settings()->retry.timeout / 2);

	if (!dial->told_busy) {
		resil_text_addr(&peer, &dial->ep->peer);
		resil_text_add(&text,
			       "%s has not answered yet, but its host is up",
			       peer.buf);
		(void) resil_report_event(&(struct resil_event){
			RESIL_PEER_BUSY, text.buf, NULL, peer.buf});
	}
	dial->told_busy = true;
	if (dial->doubted)
		abandon_attempt(dial, FI_ETIMEDOUT);
}

/* A full backlog clears when the peer accepts, but a firewall does not. */
static void warn_if_long_dropped(struct resil_dial *dial, uint64_t now)
{
	uint64_t waited = now - dial->waiter->since;
	RESIL_TEXT(text, 400);
	RESIL_TEXT(peer, 160);

	if (dial->told_dropped || waited < resil_settings()->retry.timeout)
		return;
	dial->told_dropped = true;
	resil_text_addr(&peer, &dial->ep->peer);
	resil_text_add(&text, "%s has taken no connection for ", peer.buf);
	resil_text_duration(&text, waited);
	resil_text_add(&text, ", but its host is up: its listen backlog is "
			      "full, or a firewall drops that port; still "
			      "waiting");
	(void) resil_report_event(
		&(struct resil_event){.cause = RESIL_CONNECT_DROPPED,
				      .text = text.buf,
				      .peer = peer.buf});
}

/* The attempt has gone unanswered: is the peer busy, or is nobody there? */
static void watch(struct resil_dial *dial, uint64_t now)
{
	const struct resil_transport *transport = fabric_of(dial)->transport;
	uint64_t deadline = resil_waiter_deadline(dial->waiter);
	enum resil_pulse pulse = RESIL_PULSE_SILENT;
	struct resil_ep *ep = dial->ep;

	if (dial->suspicion) {
		abandon_attempt(dial, dial->suspicion);
		return;
	}
	if (transport->pulse) {
		pulse = transport->pulse(&ep->wire, ep->lower,
					 &dial->waiter->peer->route);
	} else if (now < deadline) {
		set_due(dial, deadline);
		return;
	}

	if (pulse == RESIL_PULSE_ASKED || !dial->asked_at)
		dial->asked_at = now;

	dial->is_held |= pulse == RESIL_PULSE_ALIVE;
	if (pulse == RESIL_PULSE_DROPPED) {
		warn_if_long_dropped(dial, now);
		pulse = RESIL_PULSE_ALIVE;
	}
	/* A live peer is no reason to wait if our request never left. */
	if (pulse == RESIL_PULSE_ALIVE && !resil_is_at_cgroup_limit(ep->domain))
		note_alive(dial, now);
	else if (pulse == RESIL_PULSE_ALIVE ||
		 (pulse == RESIL_PULSE_UNASKED && now >= deadline) ||
		 now - dial->asked_at >= RESIL_ANSWER_TIME)
		abandon_attempt(dial, FI_ETIMEDOUT);
	else
		set_due(dial, now + PULSE_POLL);
}

bool resil_msg_attempt_is_held(struct fid_ep *ep_fid)
{
	struct resil_ep *ep = resil_ep_of(ep_fid);
	struct resil_dial *dial;
	bool is_held;

	resil_lock(ep->domain->fabric);
	dial = ep->dial;
	if (dial && !dial->is_held) {
		set_due(dial, resil_now());
		(void) resil_eq_pump(ep->eq);
	}
	is_held =
		ep->dial ? ep->dial->is_held : ep->state == RESIL_EP_CONNECTED;
	resil_unlock(ep->domain->fabric);
	return is_held;
}

void resil_dials_run(struct resil_eq *eq)
{
	struct resil_dial *dial, *next;
	uint64_t now;

	if (!eq->dials) {
		eq->dials_due = RESIL_NEVER;
		return;
	}
	now = resil_now();
	if (now < eq->dials_due)
		return;

	eq->dials_due = RESIL_NEVER;
	DL_FOREACH_SAFE(eq->dials, dial, next) {
		if (dial->due > now)
			set_due(dial, dial->due);
		else if (dial->ep->state == RESIL_EP_WAITING)
			retry(dial);
		else
			watch(dial, now);
	}
}

/*
 * Before 1.21, verbs returns a failure of rdma_connect from fi_eq_read, naming
 * no endpoint.  It comes just after the attempt began, so the youngest take the
 * blame if they stay unanswered.  An older one only begins again, and keeps the
 * credit for a host that is up.
 */
bool resil_dials_blame(struct resil_eq *eq, int err)
{
	struct resil_dial *dial, *youngest = NULL;
	uint64_t now = resil_now();
	size_t suspects = 0;

	DL_FOREACH(eq->dials, dial) {
		if (dial->ep->state == RESIL_EP_CONNECTING &&
		    (!youngest || dial->began > youngest->began))
			youngest = dial;
	}
	if (!youngest)
		return false;

	DL_FOREACH(eq->dials, dial) {
		if (dial->ep->state != RESIL_EP_CONNECTING)
			continue;
		dial->doubted = true;
		if (youngest->began - dial->began > BLAME_WINDOW)
			continue;
		if (!dial->suspicion)
			set_due(dial, now + RESIL_ANSWER_TIME);
		/* A passing error, since it may be another's. */
		dial->suspicion = FI_EINVAL;
		suspects++;
	}
	if (suspects == 1) {
		youngest->suspicion = err;
		set_due(youngest, now);
	}
	return true;
}
