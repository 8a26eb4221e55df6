/* SPDX-License-Identifier: BSD-2-Clause */
/* Which components Open MPI would choose, for messages and one-sided calls. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "mpis.h"

#define OMPI_FIX                                                            \
	"give mpirun \"--mca pml cm --mca mtl ofi\", or start the program " \
	"with \"fi_resil run\""

static struct resil_path folder_of(const char *path)
{
	struct resil_path folder;

	(void) snprintf(folder.text, sizeof(folder.text), "%.*s",
			(int) (basename(path) - path) - 1, path);
	return folder;
}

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

/* Open MPI 4 keeps each in a file; Open MPI 5 has most in two libraries. */
static bool find_component(const char *mpi, const char *name,
			   struct resil_path *path)
{
	static const char *const folders[] = {"openmpi", "openmpi/lib/openmpi3",
					      "openmpi/lib/openmpi"};
	struct note_name symbol = note_name("mca_%s_component", name);
	size_t i;

	for (i = 0; i < RESIL_COUNT(folders); i++) {
		*path = resil_path_in(folder_of(mpi).text, "%s/mca_%s.so",
				      folders[i], name);
		if (!access(path->text, R_OK))
			return true;
	}
	path->text[0] = '\0';
	return file_contains(mpi, symbol.text) ||
	       file_contains(
		       resil_path_in(folder_of(mpi).text, "libopen-pal.so")
			       .text,
		       symbol.text);
}

static int is_mellanox(const char *device, void *arg)
{
	return !strncmp(device, "mlx", 3);
}

/* The names are synonyms, and one in the environment outranks the files. */
static void check_open_mpi_lists(const char *libdir)
{
	const struct resil_steering *steering, *chosen = NULL;
	const size_t prefix = strlen(RESIL_OMPI_PREFIX);
	struct parameter list, best = {""};
	int rank, best_rank = 0;

	for (steering = resil_steerings; steering->kind <= RESIL_STEERS_FROM;
	     steering++) {
		list = open_mpi_parameter(libdir, steering->variable + prefix);
		rank = 1 + !!getenv(steering->variable) +
		       2 * (steering->kind == RESIL_STEERS_TO);
		if (*list.value && rank > best_rank) {
			chosen = steering;
			best = list;
			best_rank = rank;
		}
	}
	if (chosen)
		check_list(chosen, chosen->variable + prefix, best);
}

static bool has_component(const char *mpi, const struct parameter *list,
			  const char *framework, const char *name)
{
	struct resil_path unused;

	return allows(list, name) &&
	       find_component(mpi, note_name("%s_%s", framework, name).text,
			      &unused);
}

static bool has_mellanox(void)
{
	return resil_each_entry("/sys/class/infiniband", is_mellanox, NULL);
}

static bool takes_btl(const char *mpi, const struct parameter *btl)
{
	return has_component(mpi, btl, "btl", "ofi") && node_suits_btl() &&
	       !file_contains(mpi, RESIL_OLD_OMPI_SYMBOL);
}

/* Only the ofi BTL's modes 1 and 2 carry messages. */
static bool ob1_uses_resil(const char *mpi, const struct parameter *pml)
{
	struct resil_path libdir = folder_of(mpi);
	struct parameter btl = open_mpi_parameter(libdir.text, "btl");
	struct parameter mode = open_mpi_parameter(libdir.text, "btl_ofi_mode");

	return allows(pml, "ob1") && takes_btl(mpi, &btl) &&
	       (!strcmp(mode.value, "1") || !strcmp(mode.value, "2"));
}

/* Open MPI 4 falls back on messages, unless osc/rdma finds the tcp BTL. */
static bool windows_use_resil(const char *mpi, const struct parameter *osc,
			      const struct parameter *btl)
{
	return takes_btl(mpi, btl) ||
	       (has_component(mpi, osc, "osc", "pt2pt") &&
		!(has_component(mpi, osc, "osc", "rdma") &&
		  allows(btl, "tcp")));
}

static void explain_windows(const char *mpi, struct resil_text *why)
{
	struct resil_path libdir = folder_of(mpi);
	struct parameter btl = open_mpi_parameter(libdir.text, "btl");
	struct parameter osc = open_mpi_parameter(libdir.text, "osc");

	if (has_component(mpi, &osc, "osc", "ucx") && has_mellanox())
		resil_text_add(
			why,
			"Open MPI prefers UCX for them on a Mellanox adapter");
	else if (windows_use_resil(mpi, &osc, &btl))
		return;
	else if (file_contains(mpi, RESIL_OLD_OMPI_SYMBOL))
		resil_text_add(why,
			       "Open MPI 4 needs \"--mca osc pt2pt\" for them");
	else if (!node_suits_btl())
		resil_text_add(why, "Open MPI's ofi BTL refuses a provider "
				    "name with ofi_rxm in it");
	else if (!allows(&btl, "ofi"))
		resil_text_add(why, "btl is \"%s\" in %s", btl.value,
			       btl.source.text);
	else
		resil_text_add(why, "this Open MPI has no ofi BTL");
}

/* Only a fact if the program makes no such call itself: a library of its may.
 */
static void check_one_sided(const char *mpi, bool is_called)
{
	RESIL_TEXT(why, 1024);

	explain_windows(mpi, &why);
	note_fact("program.one_sided", "%s resil",
		  why.len ? "goes round" : "through");
	if (why.len && is_called)
		note_cause(RESIL_UNUSED,
			   "the program's one-sided calls would go round "
			   "resil: %s",
			   why.buf);
}

void check_open_mpi(const char *program, struct libraries *libraries)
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

	check_open_mpi_lists(libdir.text);
	check_one_sided(libraries->mpi,
			file_contains(program, "MPI_Win_") ||
				file_contains(program, "mpi_win_"));

	if (!allows(&pml, "cm") && !may_ucx &&
	    ob1_uses_resil(libraries->mpi, &pml))
		return;
	if (!allows(&pml, "cm"))
		goes_round(OMPI_FIX, "Open MPI would %s: pml is \"%s\" in %s",
			   may_ucx ? "choose UCX" : "not use libfabric",
			   pml.value, pml.source.text);
	else if (may_ucx && has_mellanox())
		goes_round(OMPI_FIX, "Open MPI would choose UCX, which it "
				     "prefers on a Mellanox adapter");
	else if (!allows(&mtl, "ofi"))
		goes_round(
			OMPI_FIX,
			"Open MPI would not use libfabric: mtl is \"%s\" in %s",
			mtl.value, mtl.source.text);
}
