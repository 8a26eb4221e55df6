/* SPDX-License-Identifier: BSD-2-Clause */
/* Xeon Phi cards in sysfs.  Card micN is node N + 1. */
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "resil_scif.h"
#include "sysfs.h"

#define CARDS "/sys/class/mic"
/* The MPSS 3 driver as a card loads it. */
#define CARD_MODULE "/sys/module/micscif"

static bool exists(const char *path)
{
	return !access(path, F_OK);
}

enum resil_card_health resil_card_health(uint16_t node, struct resil_text *text)
{
	struct resil_path card = resil_path_in(CARDS, "mic%d", node - 1);
	struct resil_attribute state = resil_attribute(card.text, "state");

	if (!node || !exists(CARDS) || exists(CARD_MODULE))
		return RESIL_CARD_UNKNOWN;
	if (!state.text[0]) {
		resil_text_add(text, "this host has no card mic%d", node - 1);
		return RESIL_CARD_ABSENT;
	}

	resil_text_add(text, "mic%d is \"%s\"", node - 1, state.text);
	if (!strcmp(state.text, "online"))
		return RESIL_CARD_ONLINE;
	return strcmp(state.text, "booting") != 0 &&
			       strcmp(state.text, "resetting") != 0 ?
		       RESIL_CARD_DOWN :
		       RESIL_CARD_STARTING;
}

bool resil_has_scif_hardware(void)
{
	return exists(CARDS "/mic0") || exists(CARD_MODULE);
}

/* From the host's name, so that a process can restart at the same address. */
uint64_t resil_scif_own_stamp(void)
{
	char host[HOST_NAME_MAX + 1] = "";

	(void) gethostname(host, sizeof(host) - 1);
	return resil_hash_text(RESIL_HASH_START, host) | 1;
}
