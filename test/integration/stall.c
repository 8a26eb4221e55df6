/* SPDX-License-Identifier: BSD-2-Clause */
/* Who prints the stall warning, in a few ranks that wait for each other. */
#include <signal.h>

#include "node.h"

#define RANKS  5
#define NOBODY (-1)
/* The limit, a probe's answer, a trace, and time to spare. */
#define WARNING_TIME (on_tcp() ? 5.0 : 12.0)

static void setup(void)
{
	use_resil();
	capture_messages();
	share_processors();
	setenv("FI_RESIL_STALL_WARNING", "1", 1);
}

TEST_FILE(.on = "tcp verbs", .setup = setup, .tags = "slow")

static uint16_t ports[RANKS];
static const int *sources;
static enum fi_progress progress_model;
/* Rank 0 has a receive from this one too. */
static int second_source = NOBODY;
/* This one makes no progress. */
static int computes = NOBODY;
/* From the start. */
static bool is_late;

static void be_rank(struct peer parent, int rank)
{
	struct node node = {FI_EP_RDM, FI_TAGGED | FI_DIRECTED_RECV,
			    .progress = progress_model, .port = ports[rank]};
	struct fi_cq_err_entry entry;

	setenv("PMI_RANK", format("%d", rank), 1);
	node_open(&node);
	tell(parent, 0);
	(void) hear(parent);
	if (sources[rank] != NOBODY)
		OK(fi_trecv(node.ep, node.buf, 8, node.desc,
			    node_insert(&node, ports[sources[rank]]),
			    40 + (uint64_t) rank, 0, NULL));
	if (!rank && second_source != NOBODY)
		OK(fi_trecv(node.ep, node.buf, 8, node.desc,
			    node_insert(&node, ports[second_source]), 0, 0,
			    NULL));
	if (is_late && rank == computes)
		(void) hear(parent);
	else
		progress_until_told(&node, parent);
	tell(parent, 0);
	for (; rank != computes && !has_spoken(parent); relax())
		MUST(!poll_completion(&node, &entry));
	(void) hear(parent);
	node_close(&node);
}

static void tell_all(const struct peer *ranks)
{
	int i;

	for (i = 0; i < RANKS; i++)
		tell(ranks[i], 0);
}

static void run(const int *waits, int stopped)
{
	struct peer ranks[RANKS];
	int i;

	sources = waits;
	for (i = 0; i < RANKS; i++)
		ports[i] = unused_port();
	for (i = 0; i < RANKS; i++)
		ranks[i] = peer_start(be_rank, i);
	for (i = 0; i < RANKS; i++)
		(void) hear(ranks[i]);
	tell_all(ranks);
	/* Long enough for all to be in contact. */
	nap(WARNING_TIME / 2);
	tell_all(ranks);
	for (i = 0; i < RANKS; i++)
		(void) hear(ranks[i]);
	if (stopped != NOBODY)
		OK(kill(ranks[stopped].pid, SIGSTOP));
	nap(WARNING_TIME);
	if (stopped != NOBODY)
		OK(kill(ranks[stopped].pid, SIGCONT));
	tell_all(ranks);
	for (i = 0; i < RANKS; i++)
		peer_join(ranks[i]);
}

static const int chain[RANKS] = {NOBODY, 0, 1, 2, 2};

TEST(only_the_rank_next_to_the_culprit_speaks, .variants = 3)
{
	computes = _i ? 0 : NOBODY;
	progress_model = _i == 2 ? FI_PROGRESS_AUTO : FI_PROGRESS_MANUAL;
	run(chain, _i ? NOBODY : 0);
	MUST_BE(occurrences(messages(), "resil: "), 2);
	MUST_CONTAIN(messages(), "warning [peer-stalled]");
	MUST_CONTAIN(messages(), "(rank 1): has waited");
	MUST_CONTAIN(messages(), "of tag 41");
	MUST_CONTAIN(messages(), "; it is rank 0 on ");
}

TEST(ranks_of_one_node_name_a_peer_once)
{
	run((int[]){NOBODY, 0, 0, 0, 0}, 0);
	MUST_BE(occurrences(messages(), "warning [peer-stalled]"), 1);
}

TEST(peer_that_answers_causes_no_warning)
{
	run(chain, NOBODY);
	ck_assert_str_eq(messages(), "");
}

TEST(one_rank_names_the_circle)
{
	run((int[]){1, 2, 0, 0, 3}, NOBODY);
	MUST_BE(occurrences(messages(), "resil: "), 2);
	MUST_CONTAIN(messages(), "3 processes wait for each other in a circle");
	MUST(strstr(messages(), "rank 0 -> 1 -> 2 -> 0") ||
	     strstr(messages(), "rank 1 -> 2 -> 0 -> 1") ||
	     strstr(messages(), "rank 2 -> 0 -> 1 -> 2"));
}

TEST(receive_posted_ahead_of_time_is_no_deadlock)
{
	second_source = computes = 2;
	/* So that it is silent before any trace can go round. */
	is_late = true;
	run((int[]){1, 0, NOBODY, NOBODY, NOBODY}, NOBODY);
	MUST_BE(occurrences(messages(), "resil: "), 2);
	MUST_CONTAIN(messages(), "warning [peer-stalled]");
}
