/* SPDX-License-Identifier: BSD-2-Clause */
#include <jansson.h>
#include <rdma/fi_ext_resil.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "harness.h"
#include "resil_report.h"

static void setup(void)
{
	OK(clearenv());
	setenv("FI_RESIL_CONFIG", "", 1);
	capture_messages();
}

TEST_FILE(.setup = setup)

TEST(catalogue_is_whole)
{
	int i, j;

	for (i = 0; i < RESIL_CAUSE_COUNT; i++) {
		MUST(resil_causes[i].id && resil_causes[i].meaning);
		MUST(resil_causes[i].fix ||
		     resil_causes[i].level == RESIL_INFO);
		for (j = 0; j < i; j++)
			ck_assert_str_ne(resil_causes[i].id,
					 resil_causes[j].id);
	}
}

TEST(message_names_job_and_rank_and_comes_once)
{
	char host[128] = "";

	OK(gethostname(host, sizeof(host) - 1));
	setenv("SLURM_JOB_ID", "88", 1);
	setenv("SLURM_PROCID", "0", 1);
	setenv("PMI_RANK", "3", 1);
	resil_report(RESIL_CONNECT_FAILED, "first");
	resil_report(RESIL_CONNECT_FAILED, "second");
	resil_report(RESIL_CONNECTED, "quiet");
	ck_assert_str_eq(
		messages(),
		format("resil: error [connect-failed] %s:%d (job 88, rank 3): "
		       "first\nresil:   fix: %s\n",
		       host, getpid(), resil_causes[RESIL_CONNECT_FAILED].fix));
}

static void report_as_rank(struct peer parent, int job)
{
	setenv("SLURM_JOB_ID", format("%d-%d", getppid(), job), 1);
	resil_report(RESIL_BACKEND_UNUSABLE, "shared");
	resil_report(RESIL_CONNECT_FAILED, "own");
	tell(parent, 0);
	(void) hear(parent);
}

TEST(shared_cause_comes_once_a_node_and_job)
{
	struct peer ranks[6];
	int i;

	for (i = 0; i < COUNT(ranks); i++) {
		ranks[i] = peer_start(report_as_rank, i % 2);
		(void) hear(ranks[i]);
	}
	MUST_BE(occurrences(messages(), ": shared"), 2);
	MUST_BE(occurrences(messages(), ": own"), COUNT(ranks));
	for (i = 0; i < COUNT(ranks); i++)
		peer_kill(ranks[i]);

	/* A new run in the same job must not fail in silence. */
	ranks[0] = peer_start(report_as_rank, 0);
	(void) hear(ranks[0]);
	MUST_BE(occurrences(messages(), ": shared"), 3);
}

/* Returns the end that a launcher reads. */
static int pipe_standard_error(void)
{
	int ends[2];

	OK(pipe(ends));
	MUST_BE(dup2(ends[1], STDERR_FILENO), STDERR_FILENO);
	return ends[0];
}

static void fail_as_rank(struct peer parent, int unused)
{
	uint64_t began;

	setenv("SLURM_JOB_ID", format("%d", getppid()), 1);
	(void) hear(parent);
	began = resil_now();
	resil_report(RESIL_BACKEND_UNUSABLE, "shared");
	tell(parent, began);
	tell(parent, resil_now());
	(void) hear(parent);
}

/* Whichever returns first would abort the job. */
TEST(no_rank_goes_on_before_its_error_is_read)
{
	int launcher = pipe_standard_error(), i;
	struct peer ranks[3];
	uint64_t read_at, began, ended;
	char text[1000] = "";

	for (i = 0; i < COUNT(ranks); i++)
		ranks[i] = peer_start(fail_as_rank, 0);
	for (i = 0; i < COUNT(ranks); i++)
		tell(ranks[i], 0);
	nap(0.1);
	read_at = resil_now();
	MUST(read(launcher, text, sizeof(text) - 1) > 0);
	MUST_BE(occurrences(text, ": shared"), 1);
	for (i = 0; i < COUNT(ranks); i++) {
		began = hear(ranks[i]);
		ended = hear(ranks[i]);
		MUST(ended >= RESIL_MIN(read_at, began + 500 * RESIL_MSEC));
	}
}

TEST(pipe_that_nobody_reads_is_waited_for_once)
{
	uint64_t began;
	int i;

	(void) pipe_standard_error();
	resil_report(RESIL_CONNECT_FAILED, "first");
	began = resil_now();
	for (i = 0; i < RESIL_CAUSE_COUNT / 2; i++)
		resil_report(i, "later");
	/* Each of some 40 errors would take half a second. */
	MUST(resil_now() - began < 5 * RESIL_SEC);
}

TEST(log_off_still_tells_programs)
{
	struct fi_resil_counters counters;
	struct fi_resil_cause cause;
	char buf[30];
	int code, i;

	setenv("FI_RESIL_LOG", "off", 1);
	MUST(fi_resil_last_cause(&cause));
	code = resil_report(RESIL_CONNECT_REFUSED, "the details");
	ck_assert_str_eq(messages(), "");

	OK(fi_resil_last_cause(&cause));
	ck_assert_str_eq(cause.text, "the details");
	MUST_CONTAIN(resil_strerror(code, NULL, 0), "the details; fix: ");
	ck_assert_str_eq(resil_strerror(code, buf, sizeof(buf)),
			 "resil: [connect-refused] the ");
	MUST(!resil_strerror(111, NULL, 0) && !resil_strerror(-8, NULL, 0));

	for (i = 0; i < 100; i++)
		resil_report(RESIL_CLOSE_UNSENT, "later");
	MUST_CONTAIN(resil_strerror(code, NULL, 0), "nothing listens");
	OK(fi_resil_get_counters(&counters, sizeof(counters)));
	MUST(counters.errors == 1 && counters.warnings == 100);
}

static const char *field(json_t *event, const char *name)
{
	return json_string_value(json_object_get(event, name));
}

TEST(events_file_has_every_event)
{
	const char *lines;
	json_t *event;

	setenv("FI_RESIL_EVENTS",
	       format("%s/%%j-%%r-%%p%%%%", scratch_folder()), 1);
	setenv("SLURM_JOB_ID", "../\"x", 1);
	resil_report_event(&(struct resil_event){RESIL_CONNECT_REFUSED, "é\n\"",
						 .peer = "10.0.0.1:5"});
	resil_report(RESIL_CONNECT_REFUSED, "again");

	lines = read_file(
		format("%s/_._\"x-none-%d%%", scratch_folder(), getpid()));
	MUST_BE(occurrences(lines, "\n"), 2);
	event = json_loads(lines, JSON_DISABLE_EOF_CHECK, NULL);
	MUST_BE(json_integer_value(json_object_get(event, "version")), 1);
	MUST_BE(json_integer_value(json_object_get(event, "pid")), getpid());
	ck_assert_str_eq(field(event, "cause"), "connect-refused");
	ck_assert_str_eq(field(event, "level"), "error");
	ck_assert_str_eq(field(event, "job"), "../\"x");
	ck_assert_str_eq(field(event, "peer"), "10.0.0.1:5");
	ck_assert_str_eq(field(event, "text"), "é\n\"");
	MUST(json_is_null(json_object_get(event, "rank")));
	MUST_BE(strlen(field(event, "time")),
		strlen("2026-01-01T00:00:00.000Z"));
	json_decref(event);
}

TEST(unwritable_events_file_stops_nothing, .variants = 4)
{
	const char *paths[] = {"/dev/full", "/no/such/folder",
			       format("%s/fifo", scratch_folder()),
			       format("%s/limited", scratch_folder())};
	static const char filler[8192];

	OK(mkfifo(paths[2], 0600));
	write_file(paths[3], filler, sizeof(filler));
	OK(setrlimit(RLIMIT_FSIZE,
		     &(struct rlimit){sizeof(filler), sizeof(filler)}));
	setenv("FI_RESIL_EVENTS", paths[_i], 1);
	resil_report(RESIL_CONNECT_REFUSED, "one");
	resil_report(RESIL_CONNECT_REFUSED, "two");
	MUST_BE(occurrences(messages(), "[events-unwritable]"), 1);
}

TEST(any_bytes_stay_text)
{
	uint64_t seed = 11;
	char noise[40] = "";
	json_t *parsed;
	size_t i;
	int round;

	for (round = 0; round < 20000; round++) {
		char storage[2][200];
		size_t size = 12 + next_random(&seed) % 188;
		struct resil_text json = resil_text_on(storage[0], size);
		struct resil_text shown = resil_text_on(storage[1], size);

		for (i = 0; i < sizeof(noise) - 1; i++)
			noise[i] = (char) (1 + next_random(&seed) % 255);
		resil_text_json(&json, noise);
		parsed = json_loads(json.buf, JSON_DECODE_ANY, NULL);
		MUST(json_is_string(parsed));
		json_decref(parsed);

		resil_text_printable(&shown, noise);
		parsed = json_string(shown.buf);
		MUST(parsed && !strpbrk(shown.buf, "\n\r\033\177") &&
		     !strstr(shown.buf, "\xc2\x9b"));
		json_decref(parsed);
	}
}

TEST(unreadable_site_file_leaves_the_defaults, .variants = 5)
{
	static const char big[RESIL_SITE_FILE_MAX + 1];
	const char *paths[] = {"/no/such/file", "/", "/dev/zero",
			       format("%s/big", scratch_folder()),
			       format("%s/fifo", scratch_folder())};

	write_file(paths[3], big, sizeof(big));
	OK(mkfifo(paths[4], 0600));
	setenv("FI_RESIL_CONFIG", paths[_i], 1);
	MUST(resil_settings_check());
	MUST(resil_settings()->retry.timeout == 60 * RESIL_SEC);
	MUST_CONTAIN(messages(), "warning [config-unreadable]");
	MUST_CONTAIN(messages(), paths[_i]);
}

TEST(site_file_is_read)
{
	static const char content[] =
		"FI_RESIL_CONNECT_TIMEOUT=7\nFI_RESIL_LOG=x";
	const char *path = format("%s/resil.conf", scratch_folder());

	write_file(path, content, strlen(content));
	setenv("FI_RESIL_CONFIG", path, 1);
	MUST(resil_settings_check());
	MUST(resil_settings()->retry.timeout == 7 * RESIL_SEC);
	MUST_CONTAIN(messages(), "warning [config-invalid]");
}
