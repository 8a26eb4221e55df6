/* SPDX-License-Identifier: BSD-2-Clause */
/* What the two sides of a first contact share. */
#ifndef RDM_CM_H
#define RDM_CM_H

#include "conn.h"

#define RDM_HAS_NO_FAILOVER "has failover off, or another version of it"

union rdm_cm_event {
	struct fi_eq_cm_entry entry;
	char room[sizeof(struct fi_eq_cm_entry) + RESIL_CM_SIZE_MAX];
};

/* cm.c */
struct resil_cm_info rdm_cm_own_info(const struct rdm_conn *conn,
				     bool is_request);
/* Only then does the request have rxm's format. */
bool rdm_cm_joins_first_rails(const struct rdm_conn *conn);
/* Once the peer is known. */
int rdm_cm_begin_failover(struct rdm_conn *conn);
void rdm_cm_report_unknown(const struct resil_addr *from, const char *fault);
void rdm_cm_report_mismatch(const char *what, struct resil_addr addr,
			    const char *observed);

/* accept.c: "len" is that of its data. */
void rdm_cm_take_request(struct rdm_rail *rail, const union rdm_cm_event *event,
			 size_t len);

#endif
