/* SPDX-License-Identifier: BSD-2-Clause */
/* What the launcher's variables say of the job. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../read/hostlist.h"
#include "meet.h"

/* Below the ports that Linux hands out by itself. */
#define FIRST_PORT  20000
#define PORT_COUNT  10000
#define SERVER_PORT 19593

/* MPI's come first: under mpirun, Slurm's variables are the daemon's. */
static const struct variables {
	const char *mark, *rank, *size, *local_size, *host;
	const char *identity[4];
} launchers[] = {
	[LAUNCHER_OPEN_MPI] = {"OMPI_COMM_WORLD_SIZE",
			       "OMPI_COMM_WORLD_RANK",
			       "OMPI_COMM_WORLD_SIZE",
			       "OMPI_COMM_WORLD_LOCAL_SIZE",
			       "PMIX_HOSTNAME",
			       {"PMIX_NAMESPACE",
				"OMPI_MCA_orte_precondition_transports"}},
	[LAUNCHER_HYDRA] = {"MPI_LOCALNRANKS", "PMI_RANK", "PMI_SIZE",
			    "MPI_LOCALNRANKS"},
	[LAUNCHER_SLURM] = {"SLURM_STEP_NUM_TASKS",
			    "SLURM_PROCID",
			    "SLURM_STEP_NUM_TASKS",
			    "SLURM_STEP_TASKS_PER_NODE",
			    "SLURMD_NODENAME",
			    {"SLURM_JOB_ID", "SLURM_STEP_ID",
			     "SLURM_SRUN_COMM_PORT"}},
	[LAUNCHER_OTHER] = {"PMI_SIZE", "PMI_RANK", "PMI_SIZE"},
};

static const char *variable(const char *name)
{
	const char *value = name ? getenv(name) : NULL;

	return value ? value : "";
}

static bool read_number(const char *name, unsigned most, unsigned *number)
{
	return resil_span_number(resil_span_of(variable(name)), most, number);
}

static bool read_place(struct launcher *launcher, const struct variables *names)
{
	unsigned local_size;

	if (!read_number(names->size, MAX_RANKS, &launcher->size) ||
	    !launcher->size) {
		complain(
			"%s is \"%s\", and ping takes 1 to %d ranks; start one "
			"on each node",
			names->size, variable(names->size), MAX_RANKS);
		return false;
	}
	if (!read_number(names->rank, launcher->size - 1, &launcher->rank)) {
		complain("%s is \"%s\", which is no rank of %u", names->rank,
			 variable(names->rank), launcher->size);
		return false;
	}
	launcher->one_node =
		read_number(names->local_size, MAX_RANKS, &local_size) &&
		local_size == launcher->size;
	return true;
}

/* An index past the table if there is none. */
static size_t find_launcher(void)
{
	size_t i = 0;

	while (i < RESIL_COUNT(launchers) && !*variable(launchers[i].mark))
		i++;
	return i;
}

const char *launcher_node_name(void)
{
	size_t i = find_launcher();

	/* Slurm also names the node to a prolog or a batch script. */
	return variable(
		launchers[i < RESIL_COUNT(launchers) ? i : LAUNCHER_SLURM]
			.host);
}

bool launcher_read(struct launcher *launcher)
{
	const char *name = launcher_node_name();
	struct resil_text host;
	struct resil_job job;
	size_t i = find_launcher();

	*launcher = (struct launcher){.kind = LAUNCHER_OTHER, .size = 1};
	if (i < RESIL_COUNT(launchers)) {
		launcher->kind = (enum launcher_kind) i;
		if (!read_place(launcher, &launchers[i]))
			return false;
	}
	resil_job_identify(&job);
	host = resil_text_on(launcher->host, sizeof(launcher->host));
	resil_text_printable(&host, *name ? name : job.host);
	return true;
}

const struct exchange *launcher_exchange(const struct launcher *launcher)
{
	if (launcher->kind == LAUNCHER_OPEN_MPI && pmix_is_there())
		return &pmix_exchange;
	if (launcher->kind == LAUNCHER_HYDRA && *variable("PMI_FD"))
		return &pmi_exchange;
	return NULL;
}

const char *launcher_hosts(const struct launcher *launcher)
{
	return launcher->kind == LAUNCHER_SLURM ?
		       getenv("SLURM_STEP_NODELIST") :
		       NULL;
}

static void first_host(const char *list, struct resil_text *host)
{
	struct table hosts = {0};

	if (list && !hostlist_expand(resil_span_of(list), MAX_RANKS, &hosts))
		resil_text_add(host, "%s", hosts.first->key);
	table_free(&hosts, NULL);
}

/* "12.0;tcp://10.0.0.1,10.1.0.1:4711": mpirun's host is usually rank 0's. */
static void mpirun_host(const char *uri, struct resil_text *host)
{
	const char *addresses = strstr(uri, "tcp://");

	if (!addresses)
		return;
	addresses += strlen("tcp://");
	resil_text_add(host, "%.*s", (int) strcspn(addresses, ",:"), addresses);
}

bool launcher_root(const struct launcher *launcher, struct venue *venue)
{
	struct resil_text host =
		resil_text_on(venue->host, sizeof(venue->host));

	if (launcher->one_node)
		resil_text_add(&host, LOOPBACK);
	else if (launcher->kind == LAUNCHER_SLURM)
		first_host(launcher_hosts(launcher), &host);
	else if (launcher->kind == LAUNCHER_OPEN_MPI)
		mpirun_host(variable("OMPI_MCA_orte_hnp_uri"), &host);
	return host.len;
}

static void set_key(struct venue *venue, const char *identity)
{
	struct resil_text key = resil_text_on(venue->key, sizeof(venue->key));
	uint64_t hash = resil_hash_text(RESIL_HASH_START, identity);

	resil_text_add(&key, "%016" PRIx64,
		       resil_hash_text(hash, variable("RESIL_PING_KEY")));
}

void launcher_derive(const struct launcher *launcher, uint64_t end,
		     struct venue *venue)
{
	const char *const *name = launchers[launcher->kind].identity;
	RESIL_TEXT(identity, 1024);

	resil_text_add(&identity, "%u/%u/", getuid(), launcher->size);
	for (; *name; name++)
		resil_text_add(&identity, "%s/", variable(*name));
	if (launcher->kind == LAUNCHER_HYDRA)
		pmi_job_name(&identity, end);

	set_key(venue, identity.buf);
	if (!venue->port)
		venue->port = FIRST_PORT +
			      resil_hash_text(RESIL_HASH_START, identity.buf) %
				      PORT_COUNT;
}

void pair_derive(struct venue *venue)
{
	set_key(venue, "pair");
	if (!venue->port)
		venue->port = SERVER_PORT;
}
