/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Failover: a connection that outlives the MSG endpoints which carry it.
 * docs/failover.md has the whole picture.
 */
#ifndef RDM_MOVE_H
#define RDM_MOVE_H

#include "health.h"
#include "ledger.h"
#include "resil_course.h"

#define RDM_PROBES 3

/* liveness.c */
struct rdm_silence {
	uint64_t looked_at;
	/* Changes when the peer's host takes something. */
	uint64_t progress;
	/* When that was last seen, or nothing was outstanding. */
	uint64_t since;
	struct resil_probe *probes[RDM_PROBES];
	unsigned int asked;
	uint64_t asked_at;
	/* Grows while the host answers, and spaces out the probes. */
	uint64_t rest, rests_until;
	/* The work that the last beat was for, and when the next may go. */
	uint32_t beaten;
	uint64_t beaten_since, beat_due;
	/* The ledger's, at the last look. */
	uint32_t told;
};

/* Why a route is left, or is to be. */
struct rdm_reason {
	enum resil_move_reason kind;
	/* In KiB/s. */
	uint32_t slow_rate;
	char text[RESIL_SEEN_SIZE + 64];
};

/* trial.c */
struct rdm_search {
	/* The connection that tries another route, or NULL. */
	struct rdm_conn *trial;
	/* The route in use is sick, and those in the set are no better. */
	bool wants_out;
	unsigned int rejected;
	struct rdm_reason sickness;
	/* That route has passed, and the one in use gets a trial too. */
	bool has_choice;
	int choice;
	/* After a search in vain. */
	uint64_t pause, next_at;
};

/* Its times are those of rdm_failover's clock. */
struct rdm_move {
	struct rdm_conn *conn;
	/* In failover->moving, while it is. */
	struct resil_list link;
	struct resil_path_name peers;
	struct resil_course course;
	/* How many of our rails the peer has been told of. */
	unsigned int rails_told;
	bool needs_plan;

	/* The attempt under way: its route, or -1, and its beginning. */
	int route;
	uint64_t began;
	bool is_planned, is_held, was_stale;
	/* The request that we answer is for a return. */
	bool follows_return;
	/* The peer lives, and has given the connection up. */
	bool is_disowned;

	/* The last attachment: where it was, and why and when it ended. */
	const struct rdm_port *left;
	struct rdm_reason reason;
	uint64_t left_at;
	struct resil_msg_loss loss;
	uint32_t confirmed_before;
	bool began_busy;

	struct rdm_silence silence;
	struct rdm_search search;
};

static inline uint64_t rdm_move_clock(const struct rdm_conn *conn)
{
	return conn->ep->failover.clock;
}

/* routes.c */

/* The rail and the address for the next attempt at a first contact.  Returns
 * the number of the peer's rail, or an error. */
int rdm_route_pick(struct rdm_peer *peer, struct rdm_rail **rail,
		   struct resil_addr *dest);
/* Ends an attempt that gets no answer, if there is another route. */
void rdm_route_watch(struct rdm_conn *conn, uint64_t now);
/* Ends the deadlines of the program's attempts, or of contacts. */
void rdm_routes_forget(struct rdm_ep *ep, const struct rdm_address *address,
		       bool of_contacts);
void rdm_route_pack_first(const struct rdm_conn *conn,
			  const struct resil_cm_info *own,
			  struct resil_rail_data *data);
/* False if the request is for another endpoint. */
bool rdm_route_read_first(const struct rdm_ep *ep,
			  const struct resil_rail_data *data,
			  struct resil_cm_info *peer, struct resil_addr *addr);
/* With what the peer's address says. */
void rdm_routes_begin(struct rdm_move *move);
/* Plans again, with the rails that both ends have now. */
void rdm_routes_plan(struct rdm_move *move);
void rdm_send_rails(struct rdm_conn *conn);
rdm_take_fn rdm_take_rails;

/* move.c */
/* Once the peer is known to have failover too. */
int rdm_move_open(struct rdm_conn *conn);
void rdm_move_close(struct rdm_conn *conn);
/* The connection has come up for the first time, on its first endpoint. */
void rdm_move_begin(struct rdm_conn *conn);
/* Gives up the endpoint in use, which last worked at "since". */
void rdm_move_leave(struct rdm_conn *conn, const struct rdm_reason *reason,
		    uint64_t since);
/* The same, for that route. */
void rdm_move_to(struct rdm_conn *conn, int route,
		 const struct rdm_reason *reason);
/* The backend has failed the endpoint, or an attempt. */
void rdm_move_break(struct rdm_conn *conn, enum resil_move_reason kind,
		    const char *seen);
/* Its endpoint is closed, and all completions are taken. */
void rdm_move_detach(struct rdm_conn *conn);
void rdm_move_steer(struct rdm_conn *conn);
/* "reason" is that of a reject, 0 for one without, or -1 for a closed port. */
void rdm_move_refused(struct rdm_conn *conn, int reason);
/* We are about to accept that request. */
void rdm_move_follow(struct rdm_conn *conn,
		     const struct resil_rail_data *asked);
void rdm_move_attach(struct rdm_conn *conn, bool is_return);
/* For a connection that has ended.  False if its endpoint knows best. */
bool rdm_move_describe_loss(struct rdm_conn *conn, struct resil_msg_loss *loss);
/* Whether the next transmit to its peer has to fail. */
bool rdm_move_owes_error(const struct rdm_conn *conn,
			 const struct resil_msg_loss *loss);

/* resume.c: the requests and answers that give a connection a new endpoint. */
/* conn->rail must be set.  -FI_EAGAIN while the address is being resolved. */
int rdm_resume_dial(struct rdm_conn *conn, const struct rdm_conn *known,
		    const struct resil_path_end *to,
		    struct resil_rail_data data);
void rdm_resume_hang_up(struct rdm_conn *conn, const struct resil_path_end *to);
/* Whether the attempt has waited too long.  Sets *is_held if the peer's host
 * keeps it for its process. */
bool rdm_resume_is_late(struct rdm_conn *conn, uint64_t began, bool *is_held);
int rdm_resume_accept(struct rdm_conn *conn, struct fi_info *request,
		      const struct resil_rail_data *asked);
/* Returns the reason for a reject, or 0. */
int rdm_resume_take_request(struct rdm_rail *rail, struct fi_info *request,
			    const struct resil_rail_data *data);
/* False if the data is no answer of that peer. */
bool rdm_resume_read_answer(struct rdm_conn *conn, const void *data, size_t len,
			    struct resil_rail_data *answer);
void rdm_resume_take_connected(struct rdm_conn *conn, const void *data,
			       size_t len);

/* trial.c */
/* Starts those that are due. */
void rdm_trials_step(struct rdm_conn *conn);
void rdm_trials_stop(struct rdm_move *move);
void rdm_trials_steer(struct rdm_ep *ep);
/* Returns the reason for a reject, or 0. */
int rdm_trial_accept(struct rdm_conn *known, struct rdm_rail *rail,
		     struct fi_info *request,
		     const struct resil_rail_data *asked);
void rdm_trial_take_connected(struct rdm_conn *trial, const void *data,
			      size_t len);
/* Its endpoint is closed. */
void rdm_trial_end(struct rdm_conn *trial);
rdm_take_fn rdm_take_trial, rdm_trial_take_load;

/* liveness.c */
/* For a connection that is up.  Whether it has anything pending. */
bool rdm_liveness_look(struct rdm_conn *conn, uint64_t now);
void rdm_liveness_reset(struct rdm_conn *conn);

/* failover.c */

/* Takes over an endpoint that is flushed, and closes it later. */
bool rdm_failover_retire(struct rdm_ep *ep, struct fid_ep *lower);

/* For a close: whether nothing is left that a move could still save. */
bool rdm_failover_is_settled(struct rdm_ep *ep, uint64_t *moves);

#endif
