/* SPDX-License-Identifier: BSD-2-Clause */
/* A round: each pair of members tests its ports, one after another. */
#include <stdlib.h>
#include <string.h>

#include "job.h"

static json_t *failure_of(const struct member *member)
{
	return finding_copy(json_object_get(member->reply, "failure"));
}

static void copy_text(char *to, size_t size, const char *from)
{
	struct resil_text text = resil_text_on(to, size);

	resil_text_printable(&text, from);
}

static void take_ports(struct job *job, struct member *member)
{
	const json_t *list = json_object_get(member->reply, "ports"), *entry;
	size_t count = RESIL_MIN(json_array_size(list), MAX_PORTS);
	json_t *failure = failure_of(member);
	struct port *port;

	if (failure || !count) {
		job_record(job, STATUS_FAILURE,
			   failure ? failure :
				     finding_new(RESIL_PING_FAILED,
						 "it lists no ports"),
			   member, NULL);
		return;
	}
	copy_text(member->stack, sizeof(member->stack),
		  text_at(member->reply, "stack"));
	member->ports = calloc(count, sizeof(*member->ports));
	job->out_of_memory |= !member->ports;
	while (member->ports && member->port_count < count) {
		entry = json_array_get(list, member->port_count);
		port = &member->ports[member->port_count++];
		port->member = member;
		copy_text(port->name, sizeof(port->name),
			  text_at(entry, "name"));
		copy_text(port->backend, sizeof(port->backend),
			  text_at(entry, "backend"));
		if (!resil_ip_parse(resil_span_of(text_at(entry, "ip")),
				    &port->ip))
			port->ip = (struct resil_ip){0};
		port->rate = (uint64_t) RESIL_MAX(
			number_in(entry, "rate", INT32_MAX), 0);
		port->is_virtual =
			json_is_true(json_object_get(entry, "virtual"));
		port->dealt = json_is_true(json_object_get(entry, "dealt"));
		port->problem = finding_copy(json_object_get(entry, "problem"));
	}
}

void round_list_ports(struct job *job)
{
	unsigned rank;

	for (rank = 0; rank < job->size; rank++)
		step_ask(job, &job->members[rank],
			 json_pack("{ss}", "op", "list"));
	step_finish(job, "listing ports", false);
	for (rank = 0; rank < job->size; rank++) {
		if (job->members[rank].reply)
			take_ports(job, &job->members[rank]);
	}
}

static void keep_best(struct test *original, const struct test *repeat)
{
	original->latency = RESIL_MIN(original->latency, repeat->latency);
	original->bandwidth = RESIL_MAX(original->bandwidth, repeat->bandwidth);
	original->busy &= repeat->busy;
}

static void keep(struct job *job, const struct test *test)
{
	struct test *kept;
	int i;

	if (test->passed && test->original) {
		keep_best(test->original, test);
		return;
	}
	for (i = 0; i < 2 && !test->passed; i++)
		list_include(&test->ends[i]->member->failed_with,
			     test->ends[!i]->member);
	kept = malloc(sizeof(*kept));
	job->out_of_memory |= !kept;
	if (!kept)
		return;
	*kept = *test;
	*job->last_test = kept;
	job->last_test = &kept->next;
}

/* Whether the test goes on; so for the next two. */
static bool start_opening(struct job *job, struct test *test)
{
	struct port *a = test->ends[0], *b = test->ends[1];
	int i;

	a->paired = b->paired = true;
	if (a->problem || b->problem || !member_is_in(a->member) ||
	    !member_is_in(b->member))
		return false;
	test->failures[0] = addresses_mismatch(a, b);
	if (test->failures[0]) {
		keep(job, test);
		return false;
	}
	for (i = 0; i < 2; i++)
		step_ask(job, test->ends[i]->member,
			 json_pack("{ssso}", "op", "open", "port",
				   json_text(test->ends[i]->name)));
	return true;
}

/* A test proves nothing of one end if the other is out, or failed by itself. */
static bool both_stand(struct job *job, struct test *test)
{
	struct port *port;
	bool stand = true;
	int i;

	for (i = 0; i < 2; i++) {
		port = test->ends[i];
		if (json_is_true(json_object_get(port->member->reply, "own")))
			port->problem = failure_of(port->member);
		if (port->problem)
			job_record(job, STATUS_FAILURE,
				   json_incref(port->problem), port->member,
				   port);
		stand &= port->member->reply && !port->problem;
	}
	return stand;
}

static bool start_running(struct job *job, struct test *test)
{
	struct member *self, *peer;
	int i;

	if (!both_stand(job, test))
		return false;
	for (i = 0; i < 2; i++) {
		self = test->ends[i]->member;
		peer = test->ends[!i]->member;
		self->stops_with = peer;
		step_ask(
			job, self,
			json_pack("{sssosbsI}", "op", "run", "peer",
				  json_sprintf("%.*s", 2 * MAX_ADDRESS + 2,
					       text_at(peer->reply, "address")),
				  "leads", !i, "size",
				  (json_int_t) job->message_size));
	}
	return true;
}

static void conclude(struct job *job, struct test *test)
{
	const json_t *figures = test->ends[0]->member->reply;
	int64_t latency = number_in(figures, "latency", INT64_MAX);
	int64_t bandwidth = number_in(figures, "bandwidth", INT64_MAX);
	int i;

	if (!both_stand(job, test))
		return;
	for (i = 0; i < 2; i++) {
		test->failures[i] = failure_of(test->ends[i]->member);
		test->busy |= json_is_true(
			json_object_get(test->ends[i]->member->reply, "busy"));
	}
	if (!test->failures[0] && !test->failures[1]) {
		test->passed = latency >= 0 && bandwidth >= 0;
		test->latency = (uint64_t) latency;
		test->bandwidth = (uint64_t) bandwidth;
		if (!test->passed)
			test->failures[0] = finding_new(RESIL_PING_FAILED,
							"no result came");
	}
	keep(job, test);
}

/* Drops the tests that do not go on, and returns how many are left. */
static size_t advance(struct job *job, struct test *tests, size_t count,
		      bool (*goes_on)(struct job *job, struct test *test))
{
	size_t i, left = 0;

	for (i = 0; i < count; i++) {
		if (goes_on(job, &tests[i]))
			tests[left++] = tests[i];
	}
	return left;
}

static void run_tests(struct job *job, struct test *tests, size_t count,
		      const char *stage)
{
	count = advance(job, tests, count, start_opening);
	step_finish(job, stage, false);
	count = advance(job, tests, count, start_running);
	step_finish(job, stage, true);
	for (; count--; tests++)
		conclude(job, tests);
}

void round_run(struct job *job, size_t pair_count, unsigned number)
{
	struct test *tests = calloc(job->size, sizeof(*tests));
	size_t nth, i, count;

	job->out_of_memory |= !tests;
	for (nth = 0; tests; nth++) {
		RESIL_TEXT(stage, 60);

		for (i = 0, count = 0; i < pair_count; i++)
			count += plan_ports(&job->pairs[i], nth, &tests[count]);
		if (!count)
			break;
		resil_text_add(&stage, "round %u, port %zu", number, nth + 1);
		run_tests(job, tests, count, stage.buf);
	}
	free(tests);
}

void round_repeat(struct job *job, const struct list *originals)
{
	struct test *tests = calloc(originals->count, sizeof(*tests)),
		    *original;
	size_t i;

	job->out_of_memory |= !tests;
	if (!tests)
		return;
	for (i = 0; i < originals->count; i++) {
		original = originals->items[i];
		tests[i] = (struct test){
			.ends = {original->ends[0], original->ends[1]},
			.crossed = original->crossed,
			.original = original};
	}
	run_tests(job, tests, originals->count, "measuring again");
	free(tests);
}
