/* SPDX-License-Identifier: BSD-2-Clause */
/* What all C tests share: checks, peers, time and captured messages. */
#ifndef TEST_HARNESS_H
#define TEST_HARNESS_H

#include <check.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/types.h>
#include <unistd.h>

#include "cases.h"

#define COUNT(array) ((int) (sizeof(array) / sizeof((array)[0])))

/* Unlike ck_assert, these cost nothing when they hold, so they suit loops. */
#define MUST(condition)                                 \
	do {                                            \
		if (!(condition))                       \
			ck_abort_msg("%s", #condition); \
	} while (0)

#define MUST_BE(call, expected)                                         \
	do {                                                            \
		long long got_ = (long long) (call);                    \
                                                                        \
		if (got_ != (long long) (expected))                     \
			ck_abort_msg("%s is %lld, not %s", #call, got_, \
				     #expected);                        \
	} while (0)

#define OK(call) MUST_BE(call, 0)

#define MUST_CONTAIN(text, part)                                           \
	do {                                                               \
		const char *text_ = (text), *part_ = (part);               \
                                                                           \
		if (!strstr(text_, part_))                                 \
			ck_abort_msg("no \"%s\" in \"%s\"", part_, text_); \
	} while (0)

#define MUST_LACK(text, part)                                     \
	do {                                                      \
		const char *found_ = strstr((text), (part));      \
                                                                  \
		if (found_)                                       \
			ck_abort_msg("unwanted: %.400s", found_); \
	} while (0)

/* TEST_BACKEND: tcp by default. */
const char *backend(void);

double seconds(void);
void nap(double duration);
/* For loops that poll.  After share_processors, it naps and does not spin. */
void relax(void);
void share_processors(void);
/* A seeded generator, so that a failure can be repeated. */
uint32_t next_random(uint64_t *state);
/* Leaves the values sorted. */
double median(double *values, size_t count);
/* Good until sixteen more have been made. */
__attribute__((format(printf, 1, 2))) const char *format(const char *pattern,
							 ...);

/* From the environment. */
long number_from(const char *name, long otherwise);
/* By the shell; it must succeed. */
void run_shell(const char *command);

/* With only loopback in it. */
void enter_own_network(void);
/*
 * Those that match the words of an nft rule; "" for all.  Needs such a network.
 */
void drop_packets(const char *match);
void pass_packets(void);

/* What this process holds; "pinned" is in KiB. */
struct usage {
	size_t heap, resident;
	long pinned;
	int files;
};

struct usage usage_now(void);

/* Gives up root, with these limits on locked memory. */
void become_user(rlim_t soft, rlim_t hard);

/* A forked process with a channel to its parent. */
struct peer {
	pid_t pid;
	int channel;
};

struct peer peer_start(void (*body)(struct peer parent, int arg), int arg);
void peer_join(struct peer peer);
void peer_kill(struct peer peer);
/* Of a wait status: the process returned, or the test killed it. */
bool ended_well(int status);
void tell(struct peer peer, uint64_t value);
uint64_t hear(struct peer peer);
bool has_spoken(struct peer peer);

/* Collects standard error, also that of peers started afterwards. */
void capture_messages(void);
const char *messages(void);
/* As much of their end as a failure can show. */
const char *last_messages(void);
int occurrences(const char *text, const char *part);

/* A new folder, removed when the test ends well. */
const char *scratch_folder(void);
void remove_scratch_folder(void);
void write_file(const char *path, const void *content, size_t len);
const char *read_file(const char *path);

#endif
