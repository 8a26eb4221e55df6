/* SPDX-License-Identifier: BSD-2-Clause */
/* What the health*.c files keep of a port and of a connection in doubt. */
#ifndef RDM_HEALTH_RECORD_H
#define RDM_HEALTH_RECORD_H

#include "health.h"
#include "resil_gauge.h"

struct rdm_meter {
	struct resil_gauge gauge;
	char name[RESIL_DEVICE_NAME_SIZE + 16];
	/* In bytes a second; 0 if it is not known. */
	uint64_t rate;
	/* Of a RoCE port's interface; otherwise 0. */
	uint32_t roce_mtu;

	/* The last reading; and when one last found a new RNR, or 0. */
	uint64_t read_at, not_ready_at;
	struct resil_traffic traffic;
	struct resil_retries retries;
	uint64_t retries_at, retries_age;
	/* Probes of the MTU since the last reading. */
	unsigned int probes;

	/* Until then sound connections get a record too, for comparison. */
	uint64_t compare_until;
	bool has_warned[RESIL_PATH_SLOW + 1];
};

/* An HCA tells nothing of one connection, so it is judged by its works. */
struct rdm_hca_watch {
	/* Names what has waited longest, since when, and the counters then. */
	uint64_t oldest, since;
	struct resil_retries retries_before;
	/* At the last look. */
	bool had_backlog;
	uint32_t retries, sequence_errors;
	struct resil_traffic traffic;
	bool is_mtu_watched;
};

struct rdm_load_question {
	/* 0 if there is none. */
	uint64_t asked_at;
	/* What a busy port would explain. */
	enum resil_verdict verdict;
	bool is_answered;
	struct resil_load answer;
};

struct rdm_health {
	struct resil_health judge;
	struct rdm_hca_watch hca;
	/* At its first look. */
	uint64_t first_acked;
	uint32_t first_packets;
	/* At any look; it may since have had nothing to send. */
	bool was_suspect;
	/* When a socket's data was last seen to wait in the network, or 0. */
	uint64_t held_at;
	/* The socket's, at the last look. */
	uint64_t busy_time;

	struct rdm_load_question question;
	/* The peer's port was busy, so it is not asked again before this. */
	uint64_t ask_after;
	/* By the "data" of its questions: when, and the port's bytes then. */
	struct {
		uint64_t since;
		struct resil_traffic traffic;
	} owed[RDM_THIS_RAIL + 1];
};

/* health.c */
/* NULL without memory. */
struct rdm_health *rdm_health_get(struct rdm_conn *conn);
bool rdm_is_same_host(const struct resil_addr *a, const struct resil_addr *b);

/* health_meter.c; NULL if the host's ports cannot be read now. */
struct rdm_meter *rdm_meter_get(struct rdm_rail *rail);
/* Unless its last reading is recent. */
void rdm_meter_read(struct rdm_meter *meter, uint64_t now);

/* health_socket.c */
bool rdm_socket_is_in_doubt(const struct rdm_conn *conn,
			    const struct resil_link *link);
void rdm_socket_sample(struct rdm_conn *conn, const struct resil_link *link,
		       struct resil_path_sample *sample);

/* health_hca.c */
/* Whether something has waited since the last look. */
bool rdm_hca_is_in_doubt(const struct rdm_conn *conn, uint64_t now);
/* Also takes the watch on the path's MTU a step on. */
void rdm_hca_sample(struct rdm_conn *conn, struct resil_path_sample *sample);

/* health_load.c */
/* Whether the peer has said that its port is idle, or has not said in time. */
bool rdm_load_is_ruled_out(struct rdm_conn *conn, enum resil_verdict verdict,
			   uint64_t now);
/* Sends the answers that are due.  Whether more are owed. */
bool rdm_load_answer(struct rdm_conn *conn, uint64_t now);

/* health_warn.c */
/* The result's "seen" is the text's buffer. */
struct rdm_sickness rdm_sickness_of(const struct rdm_conn *conn,
				    enum resil_verdict verdict,
				    struct resil_text *seen);
void rdm_health_warn(const struct rdm_conn *conn,
		     const struct rdm_sickness *sickness);

#endif
