/* SPDX-License-Identifier: BSD-2-Clause */
/* Who this process is, in the words of whatever launched it. */
#include <stdlib.h>
#include <unistd.h>

#include "resil_inventory.h"

static const char *const job_names[] = {
	"SLURM_JOB_ID", "SLURM_JOBID",	  "PBS_JOBID",
	"LSB_JOBID",	"FLUX_JOB_ID",	  "PALS_APID",
	"ALPS_APP_ID",	"PMIX_NAMESPACE", NULL,
};

static const char *const step_names[] = {
	"PMIX_NAMESPACE",
	"PALS_APID",
	"SLURM_STEP_ID",
	NULL,
};

/* MPI's come first: under mpirun, Slurm's rank is that of the daemon. */
static const char *const rank_names[] = {
	"OMPI_COMM_WORLD_RANK", "PMIX_RANK",	"PMI_RANK",
	"MV2_COMM_WORLD_RANK",	"PALS_RANKID",	"ALPS_APP_PE",
	"FLUX_TASK_RANK",	"SLURM_PROCID", NULL,
};

static const char *const local_rank_names[] = {
	"OMPI_COMM_WORLD_LOCAL_RANK",
	"MPI_LOCALRANKID",
	"MV2_COMM_WORLD_LOCAL_RANK",
	"PALS_LOCAL_RANKID",
	"SLURM_LOCALID",
	NULL,
};

static const char *const local_size_names[] = {
	"OMPI_COMM_WORLD_LOCAL_SIZE",
	"MPI_LOCALNRANKS",
	"MV2_COMM_WORLD_LOCAL_SIZE",
	"PALS_LOCAL_SIZE",
	NULL,
};

static const char *own_variable(const char *name, void *arg)
{
	return getenv(name);
}

static const char *first_set(const char *const *names,
			     const char *(*lookup)(const char *name, void *arg),
			     void *arg)
{
	const char *value;

	for (; *names; names++) {
		value = lookup(*names, arg);
		if (value && *value)
			return value;
	}
	return NULL;
}

void resil_job_identify_by(struct resil_job *job,
			   const char *(*lookup)(const char *name, void *arg),
			   void *arg)
{
	job->id = first_set(job_names, lookup, arg);
	job->step = first_set(step_names, lookup, arg);
	job->rank = first_set(rank_names, lookup, arg);
}

void resil_job_identify(struct resil_job *job)
{
	*job = (struct resil_job){.host = "unknown", .pid = getpid()};
	resil_job_identify_by(job, own_variable, NULL);
	(void) gethostname(job->host, sizeof(job->host) - 1);
}

static unsigned int number_from(const char *const *names)
{
	const char *text = first_set(names, own_variable, NULL);
	unsigned int number = 0;

	if (text)
		(void) resil_span_number(resil_span_of(text), UINT16_MAX,
					 &number);
	return number;
}

unsigned int resil_local_rank(void)
{
	return number_from(local_rank_names);
}

unsigned int resil_local_size(void)
{
	unsigned int size = number_from(local_size_names);
	unsigned int nodes = number_from(
		(const char *const[]){"SLURM_STEP_NUM_NODES", NULL});

	/* Slurm says only how many there are in all. */
	return size || !nodes ?
		       size :
		       (unsigned int) ((resil_job_size() + nodes - 1) / nodes);
}

void resil_rail_wishes_read(struct resil_rail_wishes *wishes)
{
	*wishes = (struct resil_rail_wishes){
		.policy = (enum resil_hca_policy) resil_settings()->hca_policy,
		.has_route = resil_has_gateway,
		.local_rank = resil_local_rank(),
	};
	(void) sched_getaffinity(0, sizeof(wishes->cpus), &wishes->cpus);
}
