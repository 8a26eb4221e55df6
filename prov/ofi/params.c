/* SPDX-License-Identifier: BSD-2-Clause */
/* libfabric names a setting after its provider, so one of ours with rxm's name
 * finds rxm's. */
#include <pthread.h>
#include <rdma/providers/fi_prov.h>

#include "resil_abi.h"
#include "resil_host.h"

#define CONF_FILE_SINCE FI_VERSION(1, 18)

static struct fi_provider namesake = {.name = RESIL_RXM_NAME};

static const char *lookup(const char *name)
{
	char *value;

	return fi_param_get_str(&namesake, name, &value) ? NULL : value;
}

static void define_all(void)
{
	static const char *const names[] = {"BUFFER_SIZE",
					    "CM_PROGRESS_INTERVAL",
					    "DATA_AUTO_PROGRESS",
					    "EAGER_LIMIT",
					    "ENABLE_DIRECT_SEND",
					    "ENABLE_DYN_RBUF",
					    "MSG_RX_SIZE",
					    "MSG_TX_SIZE",
					    "SAR_LIMIT",
					    "USE_RNDV_WRITE",
					    "USE_SRX"};
	size_t i;

	for (i = 0; i < RESIL_COUNT(names); i++) {
		if (fi_param_define(&namesake, names[i], FI_PARAM_STRING,
				    "resil reads it too."))
			return;
	}
	resil_rxm_settings_from(lookup);
}

void resil_read_rxm_params(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (fi_version() >= CONF_FILE_SINCE)
		(void) pthread_once(&once, define_all);
}
