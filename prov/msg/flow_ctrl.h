/* SPDX-License-Identifier: BSD-2-Clause */
#ifndef RESIL_FLOW_CTRL_H
#define RESIL_FLOW_CTRL_H

#include "msg.h"

/* The backend's flow control calls, made to take the msg layer's objects. */
struct resil_ops_flow_ctrl *
resil_flow_ctrl_wrap(struct resil_domain *domain,
		     struct resil_ops_flow_ctrl *lower_ops);

#endif
