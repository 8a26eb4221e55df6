/* SPDX-License-Identifier: BSD-2-Clause */
/* The two variables that put resil into a program. */
#include <dlfcn.h>
#include <glob.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "node.h"

#define MODULE "libofi_resil-fi.so"

const char *node_libfabric(void)
{
	static char path[PATH_MAX];
	void *symbol = dlsym(RTLD_NEXT, "fi_version");
	Dl_info library;

	if (!symbol || !dladdr(symbol, &library) ||
	    !realpath(library.dli_fname, path))
		path[0] = '\0';
	return path;
}

/* Takes the last match, so that lib64 wins over lib. */
static bool find_module(const char *prefix, const char *pattern, char *folder)
{
	RESIL_TEXT(full, 2 * PATH_MAX);
	glob_t found;
	bool exists;

	for (; *prefix; prefix++)
		resil_text_add(&full, "%s%c",
			       strchr("*?[\\", *prefix) ? "\\" : "", *prefix);
	resil_text_add(&full, "/%s/" MODULE, pattern);
	if (glob(full.buf, 0, NULL, &found))
		return false;
	exists = realpath(dirname(found.gl_pathv[found.gl_pathc - 1]), folder);
	globfree(&found);
	return exists;
}

/* From where the command is now, since an install may have been moved. */
const char *node_modules(void)
{
	static const char *const places[] = {".libs", ".", "../lib*/libfabric",
					     "../lib/*-linux-*/libfabric"};
	static char folder[PATH_MAX];
	char command[PATH_MAX];
	const char *beside;
	size_t i;

	if (!realpath("/proc/self/exe", command))
		return NULL;
	beside = dirname(command);
	for (i = 0; i < RESIL_COUNT(places); i++) {
		if (find_module(beside, places[i], folder))
			return folder;
	}
	return NULL;
}

static bool has_module(const char *search_path)
{
	struct resil_span rest = resil_span_of(search_path), folder;

	(void) resil_span_skip(&rest, "@");
	while (resil_span_next(&rest, ':', &folder)) {
		RESIL_TEXT(file, PATH_MAX);

		resil_text_add(&file, "%.*s/" MODULE, (int) folder.len,
			       folder.ptr);
		if (!access(file.buf, F_OK))
			return true;
	}
	return false;
}

/* Setting the variable ends the search of this folder, so it must be named. */
static void add_usual_folder(struct resil_text *text, const char *modules)
{
	const char *library = node_libfabric(), *name = strrchr(library, '/');
	RESIL_TEXT(folder, PATH_MAX);

	resil_text_add(&folder, "%.*s/libfabric",
		       name ? (int) (name - library) : 0, library);
	if (name && !access(folder.buf, X_OK) &&
	    strcmp(folder.buf, modules) != 0)
		resil_text_add(text, ":%s", folder.buf);
}

/* At the end of the user's folders: some libfabrics read only the first. */
bool node_offer_modules(void)
{
	const char *given = getenv("FI_PROVIDER_PATH"),
		   *modules = node_modules();
	char *both;
	bool set;
	RESIL_TEXT(ours, 2 * PATH_MAX + 2);

	if (!modules || (given && has_module(given)))
		return true;
	if (!given || !*given || !strcmp(given, "@")) {
		resil_text_add(&ours, "%s%s", given ? given : "", modules);
		add_usual_folder(&ours, modules);
		return !setenv("FI_PROVIDER_PATH", ours.buf, 1);
	}
	if (asprintf(&both, "%s:%s", given, modules) < 0)
		return false;
	set = !setenv("FI_PROVIDER_PATH", both, 1);
	free(both);
	return set;
}

/* "verbs;ofi_rxm,tcp" becomes "resil;verbs,resil;tcp". */
bool node_name_resil(void)
{
	const char *given = getenv("FI_PROVIDER");
	struct resil_span rest = resil_span_of(given && *given != '^' ? given :
									""),
			  entry;
	struct resil_backend_list named = {0};
	size_t i;
	RESIL_TEXT(filter, 2 * RESIL_MAX_BACKENDS * RESIL_NAME_SIZE);

	if (resil_is_named(given, NULL))
		return true;
	while (resil_span_next(&rest, ',', &entry))
		(void) resil_backend_list_add(
			&named, resil_stack_name_parse(entry).backend);
	for (i = 0; i < named.count; i++)
		resil_text_add(&filter, "%s" RESIL_LINK_NAME ";%s",
			       i ? "," : "", named.names[i]);
	return !setenv("FI_PROVIDER",
		       named.count ? filter.buf : RESIL_LINK_NAME, 1);
}

void node_backends(struct resil_backend_list *backends)
{
	struct resil_backend_list defaults = resil_settings()->backends;

	if (!defaults.count)
		resil_host_backends(&defaults);
	resil_choose_backends(getenv("FI_PROVIDER"), NULL, &defaults, backends);
}

bool node_may_use(const char *backend)
{
	struct resil_backend_list backends;
	size_t i;

	node_backends(&backends);
	for (i = 0; i < backends.count; i++) {
		if (!strcmp(backends.names[i], backend))
			return true;
	}
	return false;
}
