/* SPDX-License-Identifier: BSD-2-Clause */
/* The whole test, as rank 0 or the client sees it. */
#ifndef PING_JOB_H
#define PING_JOB_H

#include "../read/table.h"
#include "agent.h"
#include "meet.h"

#define RING_ROUNDS   3
#define RETEST_ROUNDS 4
/* Up to this many nodes, every pair is tested. */
#define FEW_NODES 8

/* What a test that passed has measured. */
enum speed {
	SPEED_FINE,
	/* Far from its like, or from its ports' rate. */
	SPEED_SLOW,
	/* Outside --min-bandwidth or --max-latency. */
	SPEED_OFF_LIMIT,
	SPEED_COUNT,
};

struct port {
	struct member *member;
	char name[PORT_NAME_SIZE];
	char backend[RESIL_NAME_SIZE];
	struct resil_ip ip;
	/* Why its own node knows that it cannot work, or NULL. */
	json_t *problem;
	bool paired;
	/* In Mb/s; 0 if unknown. */
	uint64_t rate;
	bool is_virtual;
	/* Some ranks of a job would get it, and not the first. */
	bool dealt;
	/* Its tests by their speed, and the roles in which it was not fine. */
	unsigned speeds[SPEED_COUNT];
	bool slow_as[2];

	/*
	 * Ports that have worked with each other, directly or not, are a group.
	 */
	struct port *parent;
	unsigned group_size;
	/* Failures that the partner's smaller group does not explain. */
	unsigned failures;
	bool failed_as[2], passed_as[2];
	/*
	 * Failures with partners that do better; for a group, with larger ones.
	 */
	unsigned strikes, group_strikes;
	const struct test *evidence, *group_evidence;
};

struct member {
	unsigned rank;
	/* Its host is empty if it never came; its channel is closed if it is
	 * out. */
	struct guest *guest;
	/* The first rank on its host, and how many come before it there. */
	unsigned node, place;
	size_t port_count;
	struct port *ports;
	/* From network_stack_name. */
	char stack[STACK_NAME_SIZE];
	/* The causes that are recorded for it, so that each is told once. */
	json_t *told;

	/* While a step runs. */
	bool awaited;
	json_t *reply;
	struct member *stops_with;

	/* While a round is planned. */
	bool taken, has_led, suspect, slow, leads_next;
	unsigned retests, standing;
	size_t partner_count;
	/* Sets of members: those that it has led, and failed with. */
	struct list led, failed_with;
};

/* In each of these, index 0 is the end that connects and leads. */
struct pair {
	struct member *ends[2];
};

struct test {
	struct test *next;
	struct port *ends[2];
	bool passed;
	json_t *failures[2];
	/* Of ports that do not belong together, but that a job would join. */
	bool crossed;

	/* The best of all attempts; "busy" if each lacked a processor. */
	uint64_t latency, bandwidth;
	bool busy;
	unsigned repeats;
	enum speed speed;
	/* What good tests of its kind have measured, or 0. */
	uint64_t usual_latency, usual_bandwidth;
	/* While it runs: the test that it repeats, or NULL. */
	struct test *original;
};

struct job {
	struct timeouts timeouts;
	size_t message_size;
	/* 0 for none. */
	uint64_t min_bandwidth, max_latency;
	bool all_pairs;
	/* A client and its server. */
	bool is_pair;
	/* The launcher's host list, or NULL. */
	char *hosts;

	unsigned size, node_count;
	struct member *members;
	/* Room for "size" of each. */
	struct member **order;
	struct pair *pairs;
	struct test *tests, **last_test;
	json_t *findings;
	bool out_of_memory;
};

static inline bool member_is_in(const struct member *member)
{
	return member->guest->channel.fd >= 0;
}

static inline bool member_can_test(const struct member *member)
{
	size_t i;

	for (i = 0; member_is_in(member) && i < member->port_count; i++) {
		if (!member->ports[i].problem)
			return true;
	}
	return false;
}

/* Tests, prints the report and sends everybody home.  An enum status. */
int job_run(struct job *job, struct guest *guests, bool as_json);

/* A step: a request to each of some members, and then all the replies. */
void step_ask(struct job *job, struct member *member, json_t *request);
void step_finish(struct job *job, const char *stage, bool runs);

void round_list_ports(struct job *job);
void round_run(struct job *job, size_t pair_count, unsigned number);
/* No two of the tests may share a member. */
void round_repeat(struct job *job, const struct list *originals);

/* These fill job->pairs, and return how many there are. */
size_t plan_ring(struct job *job);
/* Two turns for each node cover all pairs, in both directions. */
size_t plan_sweep(struct job *job, unsigned turn);
size_t plan_retests(struct job *job);
void plan_places(struct job *job);
/* The nth pair of ports to test between two members; false after the last. */
bool plan_ports(const struct pair *pair, size_t nth, struct test *test);

/* Takes ports out of the test whose address is another node's too. */
void addresses_find_clashes(struct job *job);
/* Why the ends cannot talk, or NULL. */
json_t *addresses_mismatch(const struct port *a, const struct port *b);
/* The crossed tests that have failed. */
void addresses_record(struct job *job);

/* Judges each test's speed, and measures the doubtful ones again. */
void speed_weigh(struct job *job);
void speed_record(struct job *job);
/* For list_sort on tests: the best first. */
int speed_by_latency(const void *left, const void *right);
int speed_by_bandwidth(const void *left, const void *right);

/* Brings the groups, failures and strikes of all ports up to date. */
void blame_weigh(struct job *job);
struct port *blame_group(struct port *port);
/* A failed test's finding, in the words of the end that knows best. */
json_t *blame_account(const struct test *test, const char *preface);
void blame_record(struct job *job);
/* Ports that are down, absent or alone, and ranks that never came. */
void census_record(struct job *job);

/* These take the finding over.  port may be NULL. */
void job_record(struct job *job, enum status level, json_t *finding,
		struct member *member, const struct port *port);
void job_record_host(struct job *job, json_t *finding, const char *host);
void job_record_path(struct job *job, enum status level, json_t *finding,
		     const struct test *test);
bool job_is_error(const json_t *entry);
enum status job_status(const struct job *job);
/* NULL without memory. */
json_t *job_report(const struct job *job);
void job_print(const struct job *job);

#endif
