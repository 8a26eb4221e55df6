/* SPDX-License-Identifier: BSD-2-Clause */
/* The variables that put resil into a program. */
#include <dlfcn.h>
#include <glob.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../../prov/ofi/provider_path.h"
#include "node.h"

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
	RESIL_TEXT(full, (size_t) 2 * PATH_MAX);
	glob_t found;
	bool exists;

	for (; *prefix; prefix++)
		resil_text_add(&full, "%s%c",
			       strchr("*?[\\", *prefix) ? "\\" : "", *prefix);
	resil_text_add(&full, "/%s/" NODE_FRONT_MODULE, pattern);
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

/* Where libfabric looks if FI_PROVIDER_PATH names no folder. */
static const char *usual_folder(void)
{
	static char folder[PATH_MAX + sizeof("libfabric")];
	const char *library = node_libfabric(), *name = strrchr(library, '/');

	(void) snprintf(folder, sizeof(folder), "%.*s/libfabric",
			name ? (int) (name - library) : 0, library);
	return folder;
}

static const char *given_path(void)
{
	const char *given = getenv("FI_PROVIDER_PATH");

	return given ? given : "";
}

static bool entry_has(struct resil_span entry, const char *name,
		      struct resil_text *path)
{
	bool is_file = resil_span_skip(&entry, "+");

	*path = resil_text_on(path->buf, path->size);
	resil_text_add(path, "%.*s", (int) entry.len, entry.ptr);
	if (!is_file)
		resil_text_add(path, "/%s", name);
	return entry.len && !strcmp(basename(path->buf), name) &&
	       !access(path->buf, F_OK);
}

bool node_find_module(const char *name, struct resil_text *path)
{
	struct resil_span rest = resil_provider_path_entries(given_path()),
			  entry;

	while (resil_span_next(&rest, ':', &entry)) {
		if (entry_has(entry, name, path))
			return true;
	}
	return !resil_provider_path_has_folder(given_path()) &&
	       entry_has(resil_span_of(usual_folder()), name, path);
}

bool node_has_modules(void)
{
	RESIL_TEXT(path, PATH_MAX);

	return node_find_module(NODE_FRONT_MODULE, &path);
}

/*
 * After the user's folders, since some libfabrics read only the first.  Setting
 * the variable ends the search of the usual folder, so that must be named too.
 */
bool node_offer_modules(void)
{
	const char *given = given_path(), *modules = node_modules(),
		   *usual = usual_folder();
	bool has_folder = resil_provider_path_has_folder(given), add_usual, set;
	char *folders;

	if (!modules || (has_folder && node_has_modules()))
		return true;
	add_usual = !has_folder && strcmp(usual, modules) != 0 &&
		    !access(usual, X_OK);
	if (asprintf(&folders, "%s%s%s%s%s", given,
		     resil_provider_path_separator(given), modules,
		     add_usual ? ":" : "", add_usual ? usual : "") < 0)
		return false;
	set = !setenv("FI_PROVIDER_PATH", folders, 1);
	free(folders);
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
	RESIL_TEXT(filter, (size_t) 2 * RESIL_MAX_BACKENDS * RESIL_NAME_SIZE);

	if (resil_is_named(given, NULL))
		return true;
	while (resil_span_next(&rest, ',', &entry))
		(void) resil_backend_list_add(
			&named, resil_stack_name_parse(entry).backend);
	for (i = 0; i < named.count; i++)
		resil_text_add(&filter, "%s" RESIL_CORE_NAME ";%s",
			       i ? "," : "", named.names[i]);
	return !setenv("FI_PROVIDER",
		       named.count ? filter.buf : RESIL_CORE_NAME, 1);
}

bool node_is_hooked_only(void)
{
	return resil_is_hooked(getenv("FI_HOOK")) &&
	       !resil_is_named(getenv("FI_PROVIDER"), NULL);
}

static void add_plain(struct resil_text *filter, struct resil_span entry)
{
	struct resil_stack_name name = resil_stack_name_parse(entry);
	struct resil_backend_list backends = {0};

	if (!name.resil) {
		resil_text_add(filter, ",%.*s", RESIL_SPAN_ARG(entry));
		return;
	}
	if (!resil_backend_list_add(&backends, name.backend))
		resil_allowed_backends(NULL, &backends);
	for (size_t i = 0; i < backends.count; i++)
		resil_text_add(filter, ",%s%s", backends.names[i],
			       name.rxm ? ";" RESIL_RXM_NAME : "");
}

/* "resil;verbs,shm" becomes "verbs,shm", since it would hide verbs. */
static bool name_backends(void)
{
	const char *given = getenv("FI_PROVIDER");
	struct resil_span rest, entry;
	RESIL_TEXT(filter, 4096);

	if (!resil_is_named(given, NULL))
		return true;
	for (rest = resil_span_of(given); resil_span_next(&rest, ',', &entry);)
		add_plain(&filter, entry);
	return !setenv("FI_PROVIDER", filter.buf + !!filter.len, 1);
}

bool node_name_hook(void)
{
	const char *given = getenv("FI_HOOK");
	char *hooks;
	bool set;

	if (!name_backends())
		return false;
	if (resil_is_hooked(given))
		return true;
	/* First, so that the others see what the program sees. */
	if (asprintf(&hooks, RESIL_HOOK_NAME "%s%s", given && *given ? ";" : "",
		     given ? given : "") < 0)
		return false;
	set = !setenv("FI_HOOK", hooks, 1);
	free(hooks);
	return set;
}

bool node_suits_btl(void)
{
	const char *filter = getenv("FI_PROVIDER");

	return filter && resil_is_named(filter, NULL) &&
	       !strcasestr(filter, RESIL_RXM_NAME) &&
	       resil_settings()->rdm != RESIL_RDM_RXM &&
	       !resil_rxm_flag("ENABLE_PASSTHRU", false);
}

bool node_may_use(const char *backend)
{
	struct resil_backend_list backends;
	size_t i;

	resil_allowed_backends(NULL, &backends);
	for (i = 0; i < backends.count; i++) {
		if (!strcmp(backends.names[i], backend))
			return true;
	}
	return false;
}
