/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "resil_host.h"

static const char *from_environment(const char *name)
{
	RESIL_TEXT(variable, 64);

	resil_text_add(&variable, "FI_OFI_RXM_%s", name);
	return getenv(variable.buf);
}

static const char *(*_Atomic source)(const char *name) = from_environment;

void resil_rxm_settings_from(const char *(*lookup)(const char *name))
{
	source = lookup;
}

uint64_t resil_rxm_number(const char *name, uint64_t otherwise)
{
	const char *text = source(name);

	return text ? strtoull(text, NULL, 0) : otherwise;
}

bool resil_rxm_flag(const char *name, bool otherwise)
{
	const char *text = source(name);
	bool flag;

	return text && resil_parse_flag(resil_span_of(text), &flag) ? flag :
								      otherwise;
}
