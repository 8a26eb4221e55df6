/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Shows libfabric the modules when a program is linked with the library.
 *
 * libfabric has no call that registers a provider.  It reads FI_PROVIDER_PATH
 * once, in the first call that needs providers, so a constructor is in time.
 * Any value replaces its default search, which we must therefore spell out.
 */
#include <dlfcn.h>
#include <glob.h>
#include <libgen.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "provider_path.h"

#define PATH_VARIABLE "FI_PROVIDER_PATH"
/* The end of the modules' names, and the whole of libfabric's. */
#define MODULE_SUFFIX "resil-fi.so"
#define LIBFABRIC     "libfabric.so.1"

static int is_module(struct dl_phdr_info *object, size_t size, void *arg)
{
	const char *name = strrchr(object->dlpi_name, '/');

	return name && strstr(name, MODULE_SUFFIX);
}

/* An installed library's providers are in the folder "libfabric" beside it. */
static bool providers_beside(const char *library, char folder[PATH_MAX])
{
	char real[PATH_MAX];

	return realpath(library, real) &&
	       snprintf(folder, PATH_MAX, "%s/libfabric", dirname(real)) <
		       PATH_MAX &&
	       !access(folder, X_OK);
}

static bool lists(const char *path, const char *folder)
{
	struct resil_span rest = resil_provider_path_entries(path), part;
	struct stat wanted, listed;

	if (stat(folder, &wanted))
		return false;

	while (resil_span_next(&rest, ':', &part)) {
		RESIL_TEXT(name, PATH_MAX);

		resil_text_add(&name, "%.*s", (int) part.len, part.ptr);
		if (!stat(name.buf, &listed) &&
		    listed.st_dev == wanted.st_dev &&
		    listed.st_ino == wanted.st_ino)
			return true;
	}
	return false;
}

/* Without memory the path stays as it is, and fi_getinfo finds no resil. */
static void append(char **path, const char *folder)
{
	const char *separator = resil_provider_path_separator(*path);
	char *longer;

	if (lists(*path, folder) ||
	    asprintf(&longer, "%s%s%s", *path, separator, folder) < 0)
		return;
	free(*path);
	*path = longer;
}

static bool has_providers(const char *folder)
{
	RESIL_TEXT(pattern, PATH_MAX);
	glob_t found;

	resil_text_add(&pattern, "%s/lib*-fi.so", folder);
	if (glob(pattern.buf, GLOB_NOSORT, NULL, &found))
		return false;
	globfree(&found);
	return true;
}

/* With no path at all, libfabric also looks where dlopen does. */
static void append_library_path(char **path, void *libfabric)
{
	Dl_serinfo size, *search;
	unsigned i;

	if (dlinfo(libfabric, RTLD_DI_SERINFOSIZE, &size))
		return;
	search = malloc(size.dls_size);
	if (!search)
		return;

	*search = size;
	if (!dlinfo(libfabric, RTLD_DI_SERINFO, search)) {
		for (i = 0; i < search->dls_cnt; i++) {
			if (has_providers(search->dls_serpath[i].dls_name))
				append(path, search->dls_serpath[i].dls_name);
		}
	}
	free(search);
}

/* Returns whether libfabric would search "ours" by itself. */
static bool append_defaults(char **path, const char *ours)
{
	void *libfabric = dlopen(LIBFABRIC, RTLD_LAZY | RTLD_NOLOAD);
	struct link_map *loaded;
	char folder[PATH_MAX];
	bool found = false;

	if (!libfabric)
		return false;

	if (!**path)
		append_library_path(path, libfabric);
	if (!dlinfo(libfabric, RTLD_DI_LINKMAP, &loaded) &&
	    providers_beside(loaded->l_name, folder)) {
		append(path, folder);
		found = lists(folder, ours);
	}
	(void) dlclose(libfabric);
	return found;
}

__attribute__((constructor)) static void offer_modules(void)
{
	static const char in_library;
	const char *given = getenv(PATH_VARIABLE);
	char ours[PATH_MAX], *path;
	Dl_info self;

	/* If a module is loading us, libfabric has found it already. */
	if (dl_iterate_phdr(is_module, NULL) || !dladdr(&in_library, &self) ||
	    !providers_beside(self.dli_fname, ours))
		return;

	path = strdup(given ? given : "");
	if (!path)
		return;

	if (resil_provider_path_has_folder(path) ||
	    !append_defaults(&path, ours)) {
		/* Last, since Intel MPI's libfabric reads only the first. */
		append(&path, ours);
		(void) setenv(PATH_VARIABLE, path, 1);
	}
	free(path);
}
