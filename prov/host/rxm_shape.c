/* SPDX-License-Identifier: BSD-2-Clause */
/* What rxm will ask for, read from the same variables that it reads. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "resil_limits.h"

/* Keeps products of these numbers far from overflowing. */
#define LARGEST (UINT64_C(1) << 20)

static uint64_t number(const char *name, uint64_t otherwise)
{
	const char *text = getenv(name);
	uint64_t value = text ? strtoull(text, NULL, 0) : 0;

	return value ? RESIL_MIN(value, LARGEST) : otherwise;
}

bool resil_env_flag(const char *name)
{
	const char *text = getenv(name);
	bool yes = false;

	return text && resil_parse_flag(resil_span_of(text), &yes) && yes;
}

/* A rank may connect to every other, and holds both ends of one to itself. */
uint64_t resil_expected_connections(void)
{
	uint64_t ranks = number(
		"OMPI_COMM_WORLD_SIZE",
		number("PMI_SIZE", number("MV2_COMM_WORLD_SIZE",
					  number("SLURM_STEP_NUM_TASKS", 0))));

	return ranks ? ranks + 1 : number("FI_UNIVERSE_SIZE", 1);
}

/* Only Soft-RoCE and soft iWARP name a parent interface. */
bool resil_is_soft_hca(const char *device)
{
	RESIL_TEXT(path, 256);

	resil_text_add(&path, "/sys/class/infiniband/%s/parent",
		       device ? device : "");
	return !access(path.buf, F_OK);
}

void resil_rxm_shape_read(struct resil_rxm_shape *shape, const char *device)
{
	shape->buffer_size = number("FI_OFI_RXM_BUFFER_SIZE", 16384);
	shape->shared_receives = resil_env_flag("FI_OFI_RXM_USE_SRX");
	shape->receives = number("FI_OFI_RXM_MSG_RX_SIZE",
				 shape->shared_receives ? 4096 : 128);
	shape->sends = number("FI_OFI_RXM_MSG_TX_SIZE", 128);
	shape->universe = number("FI_UNIVERSE_SIZE", 1024);
	shape->connections = resil_expected_connections();
	shape->pins_queues = !resil_is_soft_hca(device);
	shape->page = (uint64_t) getpagesize();
	shape->store = 0;
	if (!resil_settings()->failover)
		return;
	shape->shared_receives = false;
	shape->receives = shape->sends = RESIL_PATHS_QUEUE;
	shape->store = RESIL_PATHS_STORE;
}

enum resil_memlock_mode resil_rxm_memlock_mode(void)
{
	const struct resil_settings *settings = resil_settings();

	if (settings->failover && settings->memlock == RESIL_MEMLOCK_FIT_IN)
		return RESIL_MEMLOCK_STRICT;
	return (enum resil_memlock_mode) settings->memlock;
}
