/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The syntax of FI_PROVIDER_PATH.  A leading "@" only sets an order of
 * preference.  "+FILE" names one provider, and any other entry a folder.
 */
#ifndef RESIL_PROVIDER_PATH_H
#define RESIL_PROVIDER_PATH_H

#include "resil_text.h"

/* For resil_span_next, with ':'. */
static inline struct resil_span resil_provider_path_entries(const char *path)
{
	struct resil_span entries = resil_span_of(path);

	(void) resil_span_skip(&entries, "@");
	return entries;
}

/* If not, libfabric's default folder stays in force. */
static inline bool resil_provider_path_has_folder(const char *path)
{
	struct resil_span rest = resil_provider_path_entries(path), entry;

	while (resil_span_next(&rest, ':', &entry)) {
		if (entry.len && entry.ptr[0] != '+')
			return true;
	}
	return false;
}

/* What goes between the path and a further entry. */
static inline const char *resil_provider_path_separator(const char *path)
{
	return resil_provider_path_entries(path).len ? ":" : "";
}

#endif
