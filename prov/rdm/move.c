/* SPDX-License-Identifier: BSD-2-Clause */
#include "health.h"

bool resil_fails_over(const char *backend)
{
	return false;
}

bool rdm_move_off(struct rdm_conn *conn, const struct rdm_sickness *sickness)
{
	return false;
}
