/* SPDX-License-Identifier: BSD-2-Clause */
/* Asks the system's dynamic loader, which runs none of the file's code. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "program.h"

/* From the help for FI_PROVIDER, which survives stripping. */
#define LIBFABRIC_MARK "Only use specified provider"

bool file_contains(const char *path, const char *text)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	void *content = MAP_FAILED;
	bool found = false;
	struct stat st;

	if (fd < 0)
		return false;
	if (!fstat(fd, &st))
		content = mmap(NULL, (size_t) st.st_size, PROT_READ,
			       MAP_PRIVATE, fd, 0);
	close(fd);
	if (content != MAP_FAILED) {
		found = memmem(content, (size_t) st.st_size, text,
			       strlen(text));
		(void) munmap(content, (size_t) st.st_size);
	}
	return found;
}

/* Ours, and not the one that the file names, which could be any program. */
static int ask_loader(const char *option, const char *path, int *status)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	void *base = (void *) getauxval(AT_BASE);
	Dl_info loader;

	if (!dladdr(base, &loader))
		return -1;
	return check_capture((char *[]){(char *) loader.dli_fname,
					(char *) option, (char *) path, NULL},
			     resil_after(resil_now(), node_exam.timeout),
			     status);
}

/* "--verify" gives 0 for a dynamic program and 2 for a library. */
static bool is_dynamic(const char *path)
{
	int status, fd = ask_loader("--verify", path, &status);

	if (fd < 0)
		return false;
	close(fd);
	return WIFEXITED(status) &&
	       (!WEXITSTATUS(status) || WEXITSTATUS(status) == 2);
}

static void keep(char *field, const char *path)
{
	if (!*field && !realpath(path, field))
		*field = '\0';
}

static bool starts(const char *name, const char *start)
{
	return !strncmp(name, start, strlen(start));
}

static void add_library(const char *path, struct libraries *libraries)
{
	const char *name = basename(path);
	size_t len = strlen(libraries->beneath);

	if (starts(name, "libibverbs.so") || starts(name, "librdmacm.so") ||
	    starts(name, "libnl-"))
		(void) snprintf(libraries->beneath + len,
				sizeof(libraries->beneath) - len, " %s", path);

	if (starts(name, "libfabric.so") || starts(name, "libfabric-"))
		keep(libraries->libfabric, path);
	else if (starts(name, "libmpi.so") || starts(name, "libmpich.so") ||
		 starts(name, "libmpich_"))
		keep(libraries->mpi, path);
	else if (starts(name, "libresil.so"))
		keep(libraries->resil, path);
	if (!*libraries->libfabric && !*libraries->built_in &&
	    file_contains(path, LIBFABRIC_MARK))
		keep(libraries->built_in, path);
}

/* "\tlibc.so.6 => /lib/libc.so.6 (0x7f...)", without the arrow if preloaded. */
static void read_line(char *line, struct libraries *libraries)
{
	char *path = strchr(line, '/'), *end = strrchr(line, '('),
	     *missing = strstr(line, " => not found");

	if (missing) {
		*missing = '\0';
		(void) snprintf(libraries->missing, sizeof(libraries->missing),
				"%s", line + strspn(line, "\t"));
	} else if (path && end > path) {
		end[-1] = '\0';
		path = strstr(line, " => ");
		add_library(path ? path + 4 : line + strspn(line, "\t"),
			    libraries);
	}
}

void libraries_of(const char *path, struct libraries *libraries)
{
	char line[2 * PATH_MAX];
	FILE *list = NULL;
	int status, fd = -1;

	*libraries = (struct libraries){.is_dynamic = is_dynamic(path)};
	/*
	 * As ldd does: "--list" alone would stop at a library that is missing.
	 */
	if (libraries->is_dynamic &&
	    !setenv("LD_TRACE_LOADED_OBJECTS", "1", 1)) {
		fd = ask_loader(path, NULL, &status);
		(void) unsetenv("LD_TRACE_LOADED_OBJECTS");
	}
	if (fd >= 0)
		list = fdopen(fd, "r");
	if (fd >= 0 && !list)
		close(fd);
	while (list && fgets(line, sizeof(line), list))
		read_line(line, libraries);
	if (list)
		(void) fclose(list);
	add_library(path, libraries);
}
