/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The same random programs on each stack.  The plain ones check the model.
 * TEST_SEED is the first seed, and TEST_ROUNDS the number of programs.
 */
#include <sys/wait.h>

#include "program.h"

#define VARIANTS 4

TEST_FILE(.timeout = 600)

static enum stack stacks[MAX_RANKS];
static struct meeting *meeting;
static long first_seed, programs;

static void run_rank(struct peer parent, int rank)
{
	static struct program program;
	long seed;

	(stacks[rank] == RESIL ? use_resil : use_plain)();
	for (seed = first_seed; seed < first_seed + programs; seed++) {
		program_init(&program, (uint64_t) seed, stacks);
		program_run(&program, rank, stacks[rank], meeting);
	}
}

static void run_on(enum stack even, enum stack odd, int variant)
{
	int rank, status;

	programs = number_from("TEST_ROUNDS", on_tcp() ? 4 : 1);
	first_seed = number_from("TEST_SEED", 1 + variant * programs);
	meeting = meeting_open();
	for (rank = 0; rank < MAX_RANKS; rank++)
		stacks[rank] = rank % 2 ? odd : even;
	for (rank = 0; rank < MAX_RANKS; rank++)
		peer_start(run_rank, rank);
	for (rank = 0; rank < MAX_RANKS; rank++) {
		MUST(wait(&status) > 0);
		if (WIFSIGNALED(status))
			ck_abort_msg("a rank got signal %d", WTERMSIG(status));
		/* The rank has said why. */
		if (status)
			_exit(1);
	}
}

TEST(plain_rxm, .variants = VARIANTS)
{
	run_on(PLAIN_RXM, PLAIN_RXM, _i);
}

TEST(tcp_rdm, .variants = VARIANTS, .on = "tcp")
{
	skip_unless(FI_VERSION_GE(fi_version(), FI_VERSION(1, 18)),
		    "tcp has its own RDM from libfabric 1.18");
	run_on(TCP_RDM, TCP_RDM, _i);
}

TEST(resil, .variants = VARIANTS, .on = ANY_BACKEND)
{
	run_on(RESIL, RESIL, _i);
}

TEST(resil_with_plain_rxm, .variants = VARIANTS)
{
	if (_i % 2)
		run_on(RESIL, PLAIN_RXM, _i);
	else
		run_on(PLAIN_RXM, RESIL, _i);
}
