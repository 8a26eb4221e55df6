/* SPDX-License-Identifier: BSD-2-Clause */
/* The catalogue of everything that resil reports. */
#ifndef RESIL_CAUSE_H
#define RESIL_CAUSE_H

#include "resil.h"

enum resil_level {
	RESIL_OFF,
	RESIL_ERROR,
	RESIL_WARN,
	RESIL_INFO,
};

/* Users depend on the ids in the catalogue, not on these numbers. */
enum resil_cause {
	RESIL_SETTING_INVALID,
	RESIL_SETTING_UNKNOWN,
	RESIL_CONFIG_INVALID,
	RESIL_CONFIG_UNREADABLE,
	RESIL_EVENTS_UNWRITABLE,
	RESIL_BACKEND_UNUSABLE,
	RESIL_CONNECT_REFUSED,
	RESIL_CONNECT_UNREACHABLE,
	RESIL_CONNECT_NO_ANSWER,
	RESIL_CONNECT_REJECTED,
	RESIL_CONNECT_FAILED,
	RESIL_CLOSE_UNSENT,
	RESIL_CONNECTED,
	RESIL_PEER_BUSY,
	RESIL_QUEUE_FITTED,
	RESIL_RXM_UNKNOWN,
	RESIL_BACKEND_FALLBACK,
	RESIL_MEMLOCK_LOW,
	RESIL_MEMLOCK_FIT,
	RESIL_MEMLOCK_EXHAUSTED,
	RESIL_MEMLOCK_PLAIN_PEER,
	RESIL_MEMLOCK_RAISED,
	RESIL_FILES_RAISED,
	RESIL_FILES_EXHAUSTED,
	RESIL_DEVICE_EXHAUSTED,
	RESIL_PROVIDER_MISSING,
	RESIL_NO_DEVICE,
	RESIL_NODE_MISSING,
	RESIL_NODE_UNREADABLE,
	RESIL_NO_RDMA_CM,
	RESIL_NO_DRIVER,
	RESIL_PORT_IS_DOWN,
	RESIL_PORT_NO_SM,
	RESIL_PORT_NO_ADDRESS,
	RESIL_PORT_NO_GID,
	RESIL_PIN_UNMATCHED,
	RESIL_PIN_CONFLICT,
	RESIL_PIN_PARTIAL,
	RESIL_ARP_UNSAFE,
	RESIL_HINTS_UNMET,
	RESIL_CACHE_FALLBACK,
	RESIL_CACHE_NONE,
	RESIL_CACHE_REQUIRED,
	RESIL_MONITOR_UNKNOWN,
	RESIL_KDREG_FALLBACK,
	RESIL_KDREG_UNUSABLE,
	RESIL_UDREG_FULL,
	RESIL_CAUSE_COUNT,
};

struct resil_cause_def {
	const char *id;
	enum resil_level level;
	/* Every process of a job on one node would say the same. */
	bool node_wide;
	/* Printed again when its text is new. */
	bool each_text;
	const char *meaning;
	/* For messages that bring no more exact advice; may be NULL. */
	const char *fix;
};

extern const struct resil_cause_def resil_causes[RESIL_CAUSE_COUNT];
extern const char *const resil_level_names[];

#endif
