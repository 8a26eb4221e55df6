/* SPDX-License-Identifier: BSD-2-Clause */
/* The course of a test. */
#include <stdlib.h>

#include "job.h"
#include "progress.h"

static bool prepare(struct job *job, struct guest *guests)
{
	unsigned rank;

	job->members = calloc(job->size, sizeof(*job->members));
	job->order = calloc(job->size, sizeof(*job->order));
	job->pairs = calloc(job->size, sizeof(*job->pairs));
	job->findings = json_array();
	job->last_test = &job->tests;
	if (!job->members || !job->order || !job->pairs || !job->findings)
		return false;
	for (rank = 0; rank < job->size; rank++)
		job->members[rank] = (struct member){rank, &guests[rank]};
	plan_places(job);
	return true;
}

static void release(struct job *job)
{
	struct member *member;
	struct test *test;
	unsigned rank;

	while ((test = job->tests)) {
		job->tests = test->next;
		json_decref(test->failures[0]);
		json_decref(test->failures[1]);
		free(test);
	}
	for (rank = 0; job->members && rank < job->size; rank++) {
		member = &job->members[rank];
		while (member->port_count)
			json_decref(
				member->ports[--member->port_count].problem);
		free(member->ports);
		json_decref(member->reply);
		json_decref(member->told);
		list_free(&member->led);
		list_free(&member->failed_with);
	}
	json_decref(job->findings);
	free(job->pairs);
	free(job->order);
	free(job->members);
}

static bool has_failed(const struct job *job)
{
	const struct test *test = job->tests;

	while (test && test->passed)
		test = test->next;
	return test || job_status(job) == STATUS_FAILURE;
}

/* Ends at a failure: the verdict stands, and more would each cost a timeout. */
static void sweep(struct job *job, unsigned *round)
{
	unsigned turn;
	size_t count;

	for (turn = 0; turn < 2 * job->node_count && !has_failed(job); turn++) {
		count = plan_sweep(job, turn);
		if (count)
			round_run(job, count, ++*round);
	}
}

static void test_all(struct job *job)
{
	unsigned round = 0, i;
	size_t count;

	round_list_ports(job);
	addresses_find_clashes(job);
	for (i = 0; i < RING_ROUNDS && (count = plan_ring(job)); i++)
		round_run(job, count, ++round);
	if (job->all_pairs || job->node_count <= FEW_NODES)
		sweep(job, &round);
	speed_weigh(job);
	for (i = 0; i < RETEST_ROUNDS && (count = plan_retests(job)); i++) {
		round_run(job, count, ++round);
		speed_weigh(job);
	}
	progress_clear();
	blame_record(job);
	addresses_record(job);
	census_record(job);
	speed_record(job);
}

static bool print_json(const struct job *job)
{
	json_t *report = job_report(job);
	char *line = json_dumps(report, REPORT_FORMAT);
	bool has_line = line;

	if (has_line)
		puts(line);
	free(line);
	json_decref(report);
	return has_line;
}

int job_run(struct job *job, struct guest *guests, bool as_json)
{
	int status = STATUS_FAILURE;
	unsigned rank;

	job->out_of_memory = !prepare(job, guests);
	if (!job->out_of_memory)
		test_all(job);
	if (!job->out_of_memory && !as_json)
		job_print(job);
	if (!job->out_of_memory && (!as_json || print_json(job)))
		status = job_status(job);
	else
		complain("out of memory");

	/* Before any rank ends: the launcher may then end this one. */
	(void) fflush(stdout);
	for (rank = 0; rank < job->size; rank++) {
		if (guests[rank].channel.fd >= 0)
			(void) channel_send(&guests[rank].channel,
					    json_pack("{sssi}", "op", "end",
						      "status", status));
	}
	release(job);
	return status;
}
