/* SPDX-License-Identifier: BSD-2-Clause */
/* The report for people: problems first, and alike ones together. */
#include <stdlib.h>
#include <string.h>

#include "../read/hostlist.h"
#include "job.h"

struct group {
	struct entry entry;
	const json_t *first;
	size_t count;
	struct table hosts, ranks;
};

struct rail {
	struct entry entry;
	struct list tests;
};

static void print_hosts(const struct table *hosts)
{
	struct list list = list_of(hosts);
	char *folded = hostlist_fold(&list);

	print_text(stdout, folded);
	free(folded);
	list_free(&list);
}

/* Ranks are named too where a host's name does not tell which is meant. */
static void add_place(const struct job *job, struct group *group,
		      const json_t *place)
{
	int64_t rank = number_in(place, "rank", MAX_RANKS);
	const char *host = text_at(place, "host");
	RESIL_TEXT(name, 16);

	if (*host)
		set_add(&group->hosts, host);
	resil_text_add(&name, "rank%d", (int) rank);
	if (rank >= 0 && (!*host || (!job->is_pair && job->node_count == 1)))
		set_add(&group->ranks, name.buf);
}

static void add_finding(const struct job *job, struct table *groups,
			const json_t *finding)
{
	const json_t *from = json_object_get(finding, "from");
	struct group *group;
	RESIL_TEXT(key, 1024);

	resil_text_add(&key, "%s %d %d %s", text_at(finding, "cause"), !!from,
		       !*text_at(finding, "host"),
		       text_at(from ? from : finding, "port"));
	group = table_get(groups, resil_span_of(key.buf), sizeof(*group));
	if (!group->count++)
		group->first = finding;
	add_place(job, group, from ? from : finding);
	add_place(job, group, json_object_get(finding, "to"));
}

static void print_places(const struct group *group)
{
	print_hosts(&group->hosts);
	if (table_count(&group->hosts) && table_count(&group->ranks))
		putchar(' ');
	print_hosts(&group->ranks);
}

static void print_port(const json_t *place)
{
	if (*text_at(place, "port"))
		putchar(' ');
	print_text(stdout, text_at(place, "port"));
}

static void print_path(const struct group *group)
{
	const json_t *from = json_object_get(group->first, "from");
	const json_t *to = json_object_get(group->first, "to");

	if (group->count > 1) {
		printf("%zu paths among ", group->count);
		print_places(group);
		printf(", such as ");
	}
	print_text(stdout, text_at(from, "host"));
	print_port(from);
	printf(" -> ");
	print_text(stdout, text_at(to, "host"));
	print_port(to);
}

static void print_group(const struct group *group)
{
	const json_t *finding = group->first;

	printf("%s [", status_word(job_is_error(finding) ? STATUS_FAILURE :
							   STATUS_WARNINGS));
	print_text(stdout, text_at(finding, "cause"));
	printf("] ");
	if (json_object_get(finding, "from")) {
		print_path(group);
	} else {
		print_places(group);
		print_port(finding);
	}
	printf(": ");
	print_text(stdout, text_at(finding, "text"));
	if (*text_at(finding, "fix")) {
		printf("\n  fix: ");
		print_text(stdout, text_at(finding, "fix"));
	}
	putchar('\n');
}

static void release_group(void *item)
{
	struct group *group = item;

	table_free(&group->hosts, NULL);
	table_free(&group->ranks, NULL);
}

static void print_findings(const struct job *job, bool errors)
{
	struct table groups = {0};
	const struct group *group;
	const json_t *finding;
	size_t i;

	json_array_foreach(job->findings, i, finding) {
		if (job_is_error(finding) == errors)
			add_finding(job, &groups, finding);
	}
	TABLE_FOREACH(&groups, group)
		print_group(group);
	table_free(&groups, release_group);
}

static void print_ends(const struct test *test)
{
	int i;

	for (i = 0; i < 2; i++) {
		print_text(stdout, test->ends[i]->member->guest->host);
		printf(" %s%s", test->ends[i]->name, i ? "" : " -> ");
	}
}

static void print_latency(const struct test *test)
{
	printf("%.1f us", (double) test->latency / RESIL_USEC);
}

static void print_bandwidth(const struct test *test)
{
	printf("%.1f MB/s", (double) test->bandwidth / 1e6);
}

static void print_tests(const struct job *job)
{
	const struct test *test;

	for (test = job->tests; test; test = test->next) {
		print_ends(test);
		printf(" over %s: ", test->ends[0]->backend);
		if (!test->passed) {
			puts("failed");
			continue;
		}
		print_latency(test);
		printf(", ");
		print_bandwidth(test);
		putchar('\n');
	}
}

static void print_spread(const char *title, struct list *tests,
			 int (*best_first)(const void *, const void *),
			 void (*print)(const struct test *test))
{
	list_sort(tests, best_first);
	printf("  %-9s  median ", title);
	print(tests->items[(tests->count - 1) / 2]);
	printf(", worst ");
	print(tests->items[tests->count - 1]);
	printf(" (");
	print_ends(tests->items[tests->count - 1]);
	puts(")");
}

static void print_rails(const struct job *job)
{
	struct table rails = {0};
	struct test *test;
	struct rail *rail;

	for (test = job->tests; test; test = test->next) {
		RESIL_TEXT(key, 200);

		if (!test->passed)
			continue;
		resil_text_add(&key, "%s over %s", test->ends[0]->name,
			       test->ends[0]->backend);
		rail = table_get(&rails, resil_span_of(key.buf), sizeof(*rail));
		list_add(&rail->tests, test);
	}
	TABLE_FOREACH(&rails, rail) {
		printf("%s: %zu test%s passed\n", rail->entry.key,
		       rail->tests.count, rail->tests.count == 1 ? "" : "s");
		print_spread("latency", &rail->tests, speed_by_latency,
			     print_latency);
		print_spread("bandwidth", &rail->tests, speed_by_bandwidth,
			     print_bandwidth);
		list_free(&rail->tests);
	}
	table_free(&rails, NULL);
}

static void print_verdict(const struct job *job)
{
	enum status status = job_status(job);
	struct group bad = {0}, slow = {0};
	const json_t *finding;
	size_t i;

	json_array_foreach(job->findings, i, finding) {
		if (job_is_error(finding))
			add_place(job, &bad, finding);
		else if (finding_is(finding, RESIL_PING_SLOW))
			add_place(job, &slow, finding);
	}
	printf("%s: ", status_word(status));
	if (!job->is_pair)
		printf("%u ranks, %u node%s reported; ", job->size,
		       job->node_count, job->node_count == 1 ? "" : "s");
	if (table_count(&bad.hosts) || table_count(&bad.ranks)) {
		printf("bad: ");
		print_places(&bad);
	} else {
		printf("%s", status == STATUS_FAILURE ?
				     "paths fail, and no one node is to blame" :
				     "all data arrived intact");
	}
	if (table_count(&slow.hosts)) {
		printf("; slow: ");
		print_places(&slow);
	}
	putchar('\n');
	release_group(&slow);
	release_group(&bad);
}

void job_print(const struct job *job)
{
	print_findings(job, true);
	print_findings(job, false);
	if (job->is_pair)
		print_tests(job);
	else
		print_rails(job);
	print_verdict(job);
}
