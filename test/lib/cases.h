/* SPDX-License-Identifier: BSD-2-Clause */
/* How a C test is declared.  main.c runs each in a process of its own. */
#ifndef TEST_CASES_H
#define TEST_CASES_H

#include <stdbool.h>

/* What a test leaves out, it takes from its file's TEST_FILE. */
struct test {
	const char *file;
	const char *name;
	void (*body)(int variant);
	/* The body runs once for each _i below this. */
	int variants;
	/* The backends, with spaces between; "tcp verbs" by default. */
	const char *on;
	/* A word of TEST_PLACES, such as "rails" under with-rails. */
	const char *needs;
	/* Words by which test/run picks and orders tests. */
	const char *tags;
	/* In seconds; 90 by default, and none if TEST_ROUNDS is set. */
	int timeout;
	void (*setup)(void);
};

#define ANY_BACKEND "tcp verbs scif"

void register_test(const struct test *test);
/* Ends the test as skipped.  Call it before starting a peer. */
void skip_unless(bool condition, const char *reason);

#define TEST_REGISTER(id, ...)                                           \
	__attribute__((constructor)) static void register_##id(void)     \
	{                                                                \
		static const struct test test = {__FILE__, __VA_ARGS__}; \
                                                                         \
		register_test(&test);                                    \
	}

#define TEST_FILE(...) TEST_REGISTER(file, __VA_ARGS__)

#define TEST(id, ...)                           \
	static void id(int _i);                 \
	TEST_REGISTER(id, #id, id, __VA_ARGS__) \
	static void id(int _i)

#endif
