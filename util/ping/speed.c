/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Tests that pass, but slowly.  Noise only ever slows a test, so a doubtful one
 * is repeated and its best figures count.
 */
#include <string.h>

#include "job.h"

#define OUTLIER_FACTOR 3
/* In Mb/s: what one processor is sure to keep up with, over tcp. */
#define MOST_TCP_RATE	  10000
#define MOST_VIRTUAL_RATE 1000
#define RATE_FACTOR	  10
/* Smaller messages cannot fill a link. */
#define LEAST_FILLING_SIZE (64 << 10)

/* What other switches and sockets add to latency, and for tcp the kernel. */
#define LATENCY_SLACK	  (5 * RESIL_USEC)
#define TCP_LATENCY_SLACK (100 * RESIL_USEC)
/* What waiting for a processor adds to a message, and to a window of them. */
#define BUSY_LATENCY_SLACK (20 * RESIL_MSEC)
#define BUSY_WINDOW_SLACK  (300 * RESIL_MSEC)

#define MOST_REPEATS 2
/* No noise explains a window that takes this long. */
#define PLAINLY_SLOW   (2 * RESIL_SEC)
#define TESTS_TO_BLAME 2

/* Tests that should measure alike. */
struct kind {
	struct entry entry;
	struct list tests;
};

static bool is_tcp(const struct test *test)
{
	return !strcmp(test->ends[0]->backend, "tcp");
}

static bool is_within_node(const struct test *test)
{
	return test->ends[0]->member->node == test->ends[1]->member->node;
}

static double window_time(const struct job *job, uint64_t bandwidth)
{
	return (double) (window_for(job->message_size) * job->message_size) *
	       (double) RESIL_SEC / (double) RESIL_MAX(bandwidth, 1);
}

/* A window's time has a round trip in it, which is no fault of bandwidth. */
static bool is_far_below(const struct job *job, const struct test *test,
			 uint64_t expected, unsigned factor)
{
	return expected &&
	       window_time(job, test->bandwidth) >
		       factor * window_time(job, expected) +
			       2 * (double) test->latency +
			       (test->busy ? (double) BUSY_WINDOW_SLACK : 0);
}

static uint64_t rate_of(const struct test *test)
{
	return RESIL_MIN(test->ends[0]->rate, test->ends[1]->rate);
}

static bool is_below_rate(const struct job *job, const struct test *test)
{
	uint64_t rate = rate_of(test);

	if (is_tcp(test))
		rate = RESIL_MIN(rate, test->ends[0]->is_virtual ?
					       MOST_VIRTUAL_RATE :
					       MOST_TCP_RATE);
	return job->message_size >= LEAST_FILLING_SIZE &&
	       is_far_below(job, test, rate * 1000000 / 8, RATE_FACTOR);
}

static bool is_late(const struct test *test)
{
	uint64_t slack = is_tcp(test) ? TCP_LATENCY_SLACK : LATENCY_SLACK;

	return test->latency >
	       OUTLIER_FACTOR * test->usual_latency +
		       (test->busy ? BUSY_LATENCY_SLACK : slack);
}

/* Says what is wrong, if anything is. */
static enum speed judge(const struct job *job, const struct test *test,
			struct resil_text *text)
{
	double bandwidth = (double) test->bandwidth / 1e6,
	       latency = (double) test->latency / RESIL_USEC;

	if (test->bandwidth < job->min_bandwidth)
		resil_text_add(text,
			       "%.1f MB/s is below --min-bandwidth, %g MB/s",
			       bandwidth, (double) job->min_bandwidth / 1e6);
	if (job->max_latency && test->latency > job->max_latency)
		resil_text_add(text, "%s%.1f us is above --max-latency, %g us",
			       text->len ? ", and " : "", latency,
			       (double) job->max_latency / RESIL_USEC);
	if (text->len)
		return SPEED_OFF_LIMIT;

	if (is_far_below(job, test, test->usual_bandwidth, OUTLIER_FACTOR))
		resil_text_add(text,
			       "%.1f MB/s, where good tests reach %.1f MB/s",
			       bandwidth, (double) test->usual_bandwidth / 1e6);
	else if (is_below_rate(job, test))
		resil_text_add(text, "%.1f MB/s, on ports of %g Gb/s",
			       bandwidth, (double) rate_of(test) / 1000);
	if (is_late(test))
		resil_text_add(
			text,
			"%sa latency of %.1f us, where good tests have %.1f us",
			text->len ? ", and " : "", latency,
			(double) test->usual_latency / RESIL_USEC);
	return text->len ? SPEED_SLOW : SPEED_FINE;
}

int speed_by_latency(const void *left, const void *right)
{
	const struct test *const *a = left, *const *b = right;

	RESIL_LOWER_FIRST((*a)->latency, (*b)->latency);
	return 0;
}

int speed_by_bandwidth(const void *left, const void *right)
{
	const struct test *const *a = left, *const *b = right;

	RESIL_LOWER_FIRST((*b)->bandwidth, (*a)->bandwidth);
	return 0;
}

/* Not the median: of three nodes, one slow one is in most of the tests. */
static const struct test *upper_quartile(struct list *tests,
					 int (*best_first)(const void *,
							   const void *))
{
	list_sort(tests, best_first);
	return tests->items[(tests->count - 1) / 4];
}

static void find_usual(struct list *tests)
{
	uint64_t latency = upper_quartile(tests, speed_by_latency)->latency;
	uint64_t bandwidth =
		upper_quartile(tests, speed_by_bandwidth)->bandwidth;
	struct test *test;
	size_t i;

	for (i = 0; i < tests->count; i++) {
		test = tests->items[i];
		test->usual_latency = latency;
		test->usual_bandwidth = bandwidth;
	}
}

static void compare_all(struct job *job)
{
	struct table kinds = {0};
	struct kind *kind;
	struct test *test;

	for (test = job->tests; test; test = test->next) {
		RESIL_TEXT(key, 200);

		if (!test->passed)
			continue;
		resil_text_add(&key, "%d %d %s %s", is_within_node(test),
			       test->crossed, test->ends[0]->backend,
			       test->ends[0]->name);
		kind = table_get(&kinds, resil_span_of(key.buf), sizeof(*kind));
		list_add(&kind->tests, test);
	}
	TABLE_FOREACH(&kinds, kind) {
		find_usual(&kind->tests);
		list_free(&kind->tests);
	}
	table_free(&kinds, NULL);

	for (test = job->tests; test; test = test->next) {
		RESIL_TEXT(ignored, 8);

		if (test->passed)
			test->speed = judge(job, test, &ignored);
	}
}

static bool *node_is_taken(struct job *job, const struct test *test, int end)
{
	return &job->members[test->ends[end]->member->node].taken;
}

/* One test for each node, so that none competes for its port. */
static bool repeat_some(struct job *job)
{
	struct list chosen = {0};
	struct test *test;
	unsigned rank;
	bool any;

	for (rank = 0; rank < job->size; rank++)
		job->members[rank].taken = false;
	for (test = job->tests; test; test = test->next) {
		if (test->speed == SPEED_FINE ||
		    test->repeats == MOST_REPEATS ||
		    window_time(job, test->bandwidth) > (double) PLAINLY_SLOW ||
		    *node_is_taken(job, test, 0) ||
		    *node_is_taken(job, test, 1))
			continue;
		*node_is_taken(job, test, 0) = *node_is_taken(job, test, 1) =
			true;
		test->repeats++;
		list_add(&chosen, test);
	}
	any = chosen.count;
	if (any)
		round_repeat(job, &chosen);
	list_free(&chosen);
	return any;
}

static void count_speeds(struct job *job)
{
	const struct test *test;
	int end;

	for (test = job->tests; test; test = test->next) {
		for (end = 0; end < 2; end++) {
			memset(test->ends[end]->speeds, 0,
			       sizeof(test->ends[end]->speeds));
			test->ends[end]->slow_as[end] = false;
		}
	}
	for (test = job->tests; test; test = test->next) {
		for (end = 0; end < 2 && test->passed; end++) {
			test->ends[end]->speeds[test->speed]++;
			test->ends[end]->slow_as[end] |=
				test->speed != SPEED_FINE;
		}
	}
}

void speed_weigh(struct job *job)
{
	do {
		compare_all(job);
	} while (repeat_some(job));
	count_speeds(job);
}

static unsigned slow_tests(const struct port *port)
{
	return port->speeds[SPEED_SLOW] + port->speeds[SPEED_OFF_LIMIT];
}

static bool is_to_blame(const struct port *port, const struct port *partner)
{
	return slow_tests(port) >= TESTS_TO_BLAME &&
	       slow_tests(port) > slow_tests(partner) &&
	       partner->speeds[SPEED_FINE];
}

static void record(struct job *job, const struct test *test,
		   struct port *culprit)
{
	enum status level =
		test->speed == SPEED_SLOW ? STATUS_WARNINGS : STATUS_FAILURE;
	RESIL_TEXT(figures, 300);
	RESIL_FINDING(finding);

	finding.cause = judge(job, test, &figures) == SPEED_SLOW ?
				RESIL_PING_SLOW :
				RESIL_PING_LIMIT;
	if (culprit)
		resil_text_add(&finding.text,
			       "it is slow in %u tests, with partners that do "
			       "better; %s -> %s: ",
			       slow_tests(culprit),
			       test->ends[0]->member->guest->host,
			       test->ends[1]->member->guest->host);
	else if (level == STATUS_WARNINGS)
		resil_text_add(
			&finding.fix,
			"check the cables and switch ports at both ends; a "
			"test with more nodes may tell which it is");
	resil_text_add(
		&finding.text, "%s%s", figures.buf,
		test->busy ? "; the processors were busy with other work too" :
			     "");
	if (culprit)
		job_record(job, level, finding_of_resil(&finding),
			   culprit->member, culprit);
	else
		job_record_path(job, level, finding_of_resil(&finding), test);
}

void speed_record(struct job *job)
{
	struct list culprits = {0};
	const struct test *test;
	int end;

	for (test = job->tests; test; test = test->next) {
		for (end = 0; end < 2 && test->speed != SPEED_FINE; end++) {
			if (is_to_blame(test->ends[end], test->ends[!end]))
				list_include(&culprits, test->ends[end]);
		}
	}
	for (test = job->tests; test; test = test->next) {
		bool explained = test->speed == SPEED_FINE;

		for (end = 0; end < 2 && test->speed != SPEED_FINE; end++) {
			if (!list_includes(&culprits, test->ends[end]))
				continue;
			record(job, test, test->ends[end]);
			explained = true;
		}
		if (!explained)
			record(job, test, NULL);
	}
	list_free(&culprits);
}
