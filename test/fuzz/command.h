/* SPDX-License-Identifier: BSD-2-Clause */
/* Runs a subcommand of fi_resil on a fuzzer's input. */
#ifndef FUZZ_COMMAND_H
#define FUZZ_COMMAND_H

#include <getopt.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../../util/read/hostlist.h"
#include "../../util/read/show.h"
#include "fuzz.h"

/* A label may stand for 100,000 hosts, which takes the fuzzer's whole time. */
static inline bool names_many_hosts(struct resil_span input)
{
	struct resil_span word = {input.ptr, 0};
	size_t count, i;

	for (i = 0; i <= input.len; i++) {
		if (i < input.len && !strchr(": \r\n", input.ptr[i])) {
			word.len++;
			continue;
		}
		if (!hostlist_count(word, MOST_HOSTS, &count) && count > 50)
			return true;
		word = span_of(input.ptr + i + 1, 0);
	}
	return false;
}

static inline void become_stdin(struct resil_span input)
{
	int fd = memfd_create("input", 0);
	ssize_t written = pwrite(fd, input.ptr, input.len, 0);
	int moved = dup2(fd, STDIN_FILENO);

	assert(fd > STDIN_FILENO && !moved && written == (ssize_t) input.len);
	close(fd);
}

/*
 * No input gets a control through to a terminal.  DEL is idle, and valid JSON.
 */
static inline void check_harmless(const unsigned char *text, size_t len)
{
	size_t i;

	for (i = 0; i < len; i++) {
		assert(text[i] == '\n' || text[i] >= ' ');
		assert(text[i] != 0xc2 || text[i + 1] >= 0xa0);
	}
}

/* Returns the status.  Free *out. */
static inline int run_on(const struct command *command, char *option,
			 struct resil_span input, char **out)
{
	char *argv[] = {(char *) command->name, option, NULL}, *err;
	FILE *real_out = stdout, *real_err = stderr;
	size_t out_len, err_len;
	int status;

	become_stdin(input);
	stdout = open_memstream(out, &out_len);
	stderr = open_memstream(&err, &err_len);
	optind = 0;
	status = command->run(option ? 2 : 1, argv);
	(void) fclose(stdout);
	(void) fclose(stderr);
	stdout = real_out;
	stderr = real_err;

	check_harmless((unsigned char *) *out, out_len);
	check_harmless((unsigned char *) err, err_len);
	free(err);
	return status;
}

static inline void check_as_windows_saves_it(const struct command *command,
					     struct resil_span input,
					     const char *expected)
{
	struct buffer saved = {0};
	struct resil_span line;
	char *out;

	/* These may begin a byte order mark, or a compressed file. */
	if (!input.len || strchr("\xef\xff\xfe\x1f\xfd(BP", *input.ptr))
		return;
	buffer_printf(&saved, "\xef\xbb\xbf");
	while (resil_span_next(&input, '\n', &line)) {
		buffer_add(&saved, line);
		buffer_add(&saved, resil_span_of(input.ptr ? "\r\n" : ""));
	}
	(void) run_on(command, "--json", span_of(saved.bytes, saved.len), &out);
	assert(!strcmp(out, expected));
	free(out);
	free(saved.bytes);
}

/* Returns what it prints with --json, which must agree with its words. */
static inline json_t *result_of(const struct command *command,
				struct resil_span input)
{
	char *words, *line;
	int status = run_on(command, NULL, input, &words);
	int json_status = run_on(command, "--json", input, &line);
	json_t *result = json_loads(line, JSON_REJECT_DUPLICATES, NULL);

	assert(status == json_status && status != STATUS_MISUSE && *words);
	assert(!strcmp(text_at(result, "status"), status_name(status)));
	assert(strcspn(line, "\n") == strlen(line) - 1);
	check_as_windows_saves_it(command, input, line);
	free(words);
	free(line);
	return result;
}

/* Returns how many hosts the member names. */
static inline size_t count_hosts(const json_t *object, const char *key)
{
	const json_t *hosts = json_object_get(object, key);
	size_t count = count_at(hosts, "count");

	assert(hosts);
	assert(count == json_array_size(json_object_get(hosts, "names")));
	assert(!count == !*text_at(hosts, "hostlist"));
	return count;
}

#endif
