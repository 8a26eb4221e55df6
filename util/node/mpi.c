/* SPDX-License-Identifier: BSD-2-Clause */
/* Whether a program's MPI would choose libfabric, and which one. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "program.h"

#define OMPI_FIX                                                            \
	"give mpirun \"--mca pml cm --mca mtl ofi\", or start the program " \
	"with \"fi_resil run\""

RESIL_PRINTF(2, 3)
static void goes_round(const char *fix, const char *format, ...)
{
	va_list args;
	RESIL_FINDING(finding);

	finding.cause = RESIL_UNUSED;
	va_start(args, format);
	resil_text_addv(&finding.text, format, args);
	va_end(args);
	resil_text_add(&finding.fix, "%s", fix);
	note_finding(&finding, STATUS_WARNINGS);
	note_fact("program.uses_resil", "no");
}

static struct resil_path folder_of(const char *path)
{
	struct resil_path folder;

	(void) snprintf(folder.text, sizeof(folder.text), "%.*s",
			(int) (basename(path) - path) - 1, path);
	return folder;
}

struct parameter {
	char value[256];
	struct resil_path source;
};

static bool read_parameter(struct resil_path path, const char *name,
			   struct parameter *parameter)
{
	FILE *file = fopen(path.text, "re");
	struct resil_span value, key;
	bool found = false;
	char line[1024];

	while (file && fgets(line, sizeof(line), file)) {
		line[strcspn(line, "#\n")] = '\0';
		value = resil_span_of(line);
		if (!resil_span_next(&value, '=', &key) || !value.ptr ||
		    !resil_span_is(resil_span_trim(key), name))
			continue;
		(void) snprintf(parameter->value, sizeof(parameter->value),
				"%.*s",
				RESIL_SPAN_ARG(resil_span_unquote(value)));
		parameter->source = path;
		found = true;
	}
	if (file)
		(void) fclose(file);
	return found;
}

/* In Open MPI's order.  A distribution's build keeps its file under /etc. */
static struct parameter open_mpi_parameter(const char *libdir, const char *name)
{
	const char *given = getenv(note_name("OMPI_MCA_%s", name).text),
		   *home = getenv("HOME");
	struct parameter parameter = {"", {"the environment"}};

	if (given)
		(void) snprintf(parameter.value, sizeof(parameter.value), "%s",
				given);
	else if (!(home &&
		   read_parameter(
			   resil_path_in(home, ".openmpi/mca-params.conf"),
			   name, &parameter)) &&
		 !read_parameter(
			 resil_path_in(libdir,
				       "../etc/openmpi-mca-params.conf"),
			 name, &parameter) &&
		 !strncmp(libdir, "/usr/lib", 8))
		(void) read_parameter(
			resil_path_in("/etc",
				      "openmpi/openmpi-mca-params.conf"),
			name, &parameter);
	return parameter;
}

static bool allows(const struct parameter *parameter, const char *component)
{
	struct resil_span rest = resil_span_of(parameter->value), name;
	bool excludes = resil_span_skip(&rest, "^");

	if (!rest.len)
		return true;
	while (resil_span_next(&rest, ',', &name)) {
		if (resil_span_is(resil_span_trim(name), component))
			return !excludes;
	}
	return excludes;
}

/* Open MPI 4 keeps each in a file; Open MPI 5 has most in its library. */
static bool find_component(const char *mpi, const char *name,
			   struct resil_path *path)
{
	static const char *const folders[] = {"openmpi", "openmpi/lib/openmpi3",
					      "openmpi/lib/openmpi"};
	size_t i;

	for (i = 0; i < RESIL_COUNT(folders); i++) {
		*path = resil_path_in(folder_of(mpi).text, "%s/mca_%s.so",
				      folders[i], name);
		if (!access(path->text, R_OK))
			return true;
	}
	path->text[0] = '\0';
	return file_contains(mpi, note_name("mca_%s_component", name).text);
}

static int is_mellanox(const char *device, void *arg)
{
	return !strncmp(device, "mlx", 3);
}

static void adopt_libfabric(const char *path, struct libraries *libraries)
{
	struct libraries its;

	if (*libraries->libfabric || !*path)
		return;
	libraries_of(path, &its);
	memcpy(libraries->libfabric, its.libfabric, sizeof(its.libfabric));
	memcpy(libraries->beneath, its.beneath, sizeof(its.beneath));
}

static void check_open_mpi(struct libraries *libraries)
{
	struct resil_path libdir = folder_of(libraries->mpi), ofi, ucx;
	struct parameter pml = open_mpi_parameter(libdir.text, "pml");
	struct parameter mtl = open_mpi_parameter(libdir.text, "mtl");
	bool may_ucx = allows(&pml, "ucx") &&
		       find_component(libraries->mpi, "pml_ucx", &ucx);

	note_fact("program.mpi", "Open MPI (%s)", libraries->mpi);
	if (!find_component(libraries->mpi, "mtl_ofi", &ofi)) {
		goes_round("use an Open MPI that was configured --with-ofi",
			   "this Open MPI has no component for libfabric");
		return;
	}
	adopt_libfabric(ofi.text, libraries);

	if (!allows(&pml, "cm"))
		goes_round(OMPI_FIX, "Open MPI would %s: pml is \"%s\" in %s",
			   may_ucx ? "choose UCX" : "not use libfabric",
			   pml.value, pml.source.text);
	else if (may_ucx &&
		 resil_each_entry("/sys/class/infiniband", is_mellanox, NULL))
		goes_round(OMPI_FIX, "Open MPI would choose UCX, which it "
				     "prefers on a Mellanox adapter");
	else if (!allows(&mtl, "ofi"))
		goes_round(
			OMPI_FIX,
			"Open MPI would not use libfabric: mtl is \"%s\" in %s",
			mtl.value, mtl.source.text);
}

static void check_intel_mpi(struct libraries *libraries)
{
	const char *internal = getenv("I_MPI_OFI_LIBRARY_INTERNAL"),
		   *named = getenv("I_MPI_OFI_LIBRARY");
	bool bundled = true;

	note_fact("program.mpi", "Intel MPI (%s)", libraries->mpi);
	if (internal)
		(void) resil_parse_flag(resil_span_of(internal), &bundled);
	libraries->libfabric[0] = '\0';
	if (!bundled && named)
		adopt_libfabric(named, libraries);
	if (!*libraries->libfabric) {
		goes_round("set I_MPI_OFI_LIBRARY_INTERNAL=0 and "
			   "I_MPI_OFI_LIBRARY to the "
			   "system's libfabric.so.1, or start the program with "
			   "\"fi_resil run\"",
			   "Intel MPI would load its bundled libfabric, which "
			   "cannot carry resil");
	}
}

/* Of the network modules that it was built with, the first is the default. */
static void check_mpich(const struct libraries *libraries)
{
	const char *netmod = getenv("MPIR_CVAR_CH4_NETMOD");

	note_fact("program.mpi", "MPICH or one built on it (%s)",
		  libraries->mpi);
	if (!*libraries->libfabric)
		return;
	if (netmod && *netmod ? strcasecmp(netmod, "ofi") != 0 :
				file_contains(libraries->mpi, "ch4:ucx"))
		goes_round("set MPIR_CVAR_CH4_NETMOD=ofi, or start the program "
			   "with \"fi_resil run\"",
			   "MPICH would choose UCX: MPIR_CVAR_CH4_NETMOD is %s",
			   netmod && *netmod ? netmod : "not set");
}

void check_mpi(struct libraries *libraries)
{
	if (file_contains(libraries->mpi, "ompi_mpi_comm_world"))
		check_open_mpi(libraries);
	else if (file_contains(libraries->mpi, "I_MPI_OFI_LIBRARY"))
		check_intel_mpi(libraries);
	else
		check_mpich(libraries);
}
