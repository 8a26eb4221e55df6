/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Usage: tests [--list] [PATTERN]
 *
 * Runs the tests whose names, "file/test" or "file/test:variant", match the
 * shell pattern, and prints TAP.
 */
#include <fnmatch.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "harness.h"

static struct test tests[1024];
static int test_count;
static struct test current;

/* Shared with the test's process.  Check takes any exit(0) for a pass. */
static struct {
	bool returned;
	char skipped[200];
} * outcome;

void register_test(const struct test *test)
{
	if (test_count == COUNT(tests))
		abort();
	tests[test_count++] = *test;
}

void skip_unless(bool condition, const char *reason)
{
	if (condition)
		return;
	(void) snprintf(outcome->skipped, sizeof(outcome->skipped), "%s",
			reason);
	_exit(0);
}

static struct test with_defaults(struct test test)
{
	struct test file = {0};
	int i;

	for (i = 0; i < test_count; i++) {
		if (!tests[i].body && !strcmp(tests[i].file, test.file))
			file = tests[i];
	}
	test.on = test.on ? test.on : file.on ? file.on : "tcp verbs";
	test.needs = test.needs ? test.needs : file.needs;
	test.tags = test.tags ? test.tags : file.tags ? file.tags : "";
	test.setup = test.setup ? test.setup : file.setup;
	if (!test.timeout)
		test.timeout = file.timeout ? file.timeout : 90;
	return test;
}

static bool has_word(const char *words, const char *word)
{
	return words && strstr(format(" %s ", words), format(" %s ", word));
}

/* NULL if the test can run here. */
static const char *obstacle(const struct test *test)
{
	if (!has_word(test->on, backend()))
		return format("runs only over %s", test->on);
	if (test->needs && !has_word(getenv("TEST_PLACES"), test->needs))
		return format("needs %s", test->needs);
	return NULL;
}

/* A peer that nobody waited for must not have failed either. */
static void reap_peers(void)
{
	int status;

	while (waitpid(-1, &status, WNOHANG) > 0) {
		if (!ended_well(status))
			_exit(1);
	}
}

static void run_body(int variant)
{
	if (current.setup)
		current.setup();
	current.body(variant);
	reap_peers();
	remove_scratch_folder();
	outcome->returned = true;
}

static bool run(const char *id, int variant, int number)
{
	TTest body = {id, run_body, current.file, 0};
	Suite *suite = suite_create(id);
	TCase *tcase = tcase_create(id);
	SRunner *runner = srunner_create(suite);
	double began = seconds();
	TestResult **results;
	bool passed;

	memset(outcome, 0, sizeof(*outcome));
	tcase_set_timeout(tcase, getenv("TEST_ROUNDS") ? 0 : current.timeout);
	tcase_add_loop_test(tcase, &body, variant, variant + 1);
	suite_add_tcase(suite, tcase);
	srunner_set_fork_status(runner, CK_FORK);
	srunner_run(runner, id, id, CK_SILENT);

	results = srunner_results(runner);
	passed = srunner_ntests_run(runner) == 1 &&
		 !srunner_ntests_failed(runner);
	if (passed && outcome->skipped[0]) {
		printf("ok %d - %s # SKIP %s\n", number, id, outcome->skipped);
	} else if (passed && outcome->returned) {
		printf("ok %d - %s (%.0f ms)\n", number, id,
		       (seconds() - began) * 1000);
	} else {
		printf("not ok %d - %s\n", number, id);
		if (srunner_ntests_failed(runner))
			printf("#   %s:%d: %s\n", tr_lfile(results[0]),
			       tr_lno(results[0]), tr_msg(results[0]));
		else
			puts("#   it did not run to its end");
		passed = false;
	}
	free(results);
	srunner_free(runner);
	return passed;
}

static void name_test(char *id, size_t size, int variant)
{
	const char *file = basename(current.file);

	(void) snprintf(id, size, "%.*s/%s%s", (int) strlen(file) - 2, file,
			current.name,
			current.variants ? format(":%d", variant) : "");
}

int main(int argc, char **argv)
{
	bool list = argc > 1 && !strcmp(argv[1], "--list"), failed = false;
	const char *pattern = argc > 1 + list ? argv[1 + list] : "*", *reason;
	int i, variant, count = 0;
	char id[200];

	outcome = mmap(NULL, sizeof(*outcome), PROT_READ | PROT_WRITE,
		       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (outcome == MAP_FAILED || setvbuf(stdout, NULL, _IOLBF, 0))
		return 1;
	setenv("FI_RESIL_CONFIG", "", 1);
	share_processors();

	for (i = 0; i < test_count; i++) {
		if (!tests[i].body)
			continue;
		current = with_defaults(tests[i]);
		for (variant = 0; !variant || variant < current.variants;
		     variant++) {
			name_test(id, sizeof(id), variant);
			if (fnmatch(pattern, id, 0))
				continue;
			count++;
			reason = obstacle(&current);
			if (list)
				printf("%s\t%s\t%s\n", id, current.tags,
				       reason ? reason : "");
			else if (reason)
				printf("ok %d - %s # SKIP %s\n", count, id,
				       reason);
			else
				failed |= !run(id, variant, count);
		}
	}
	if (!list)
		printf("1..%d\n", count);
	return failed || !count;
}
