/* SPDX-License-Identifier: BSD-2-Clause */
#include "health.h"

void rdm_health_look(struct rdm_conn *conn, const struct resil_link *link,
		     uint64_t now)
{
}

void rdm_health_forget(struct rdm_conn *conn)
{
}

void rdm_meter_free(struct rdm_port *port)
{
}

bool rdm_load_is_high(const struct rdm_port *own, const struct resil_load *load)
{
	return false;
}

const char *rdm_take_load(struct rdm_conn *conn,
			  const struct resil_packet *packet, size_t payload)
{
	return NULL;
}

const char *rdm_take_load_answer(struct rdm_conn *conn,
				 const struct resil_packet *packet,
				 size_t payload)
{
	return NULL;
}
