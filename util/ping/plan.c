/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Who tests with whom.  A ring shows in at most three rounds, whatever the
 * size, that all can call and be called; a sweep then tries the other pairs.
 * Where a test fails or is slow, both ends are tried again with partners that
 * have worked.
 */
#include <stdlib.h>
#include <string.h>

#include "job.h"

#define MAX_RETESTS 2

static int by_host(const void *left, const void *right)
{
	struct member *const *a = left, *const *b = right;

	RESIL_LOWER_FIRST(strcmp((*a)->guest->host, (*b)->guest->host), 0);
	RESIL_LOWER_FIRST((*a)->rank, (*b)->rank);
	return 0;
}

/* Neighbours in the ring are then on different nodes. */
static int by_place(const void *left, const void *right)
{
	struct member *const *a = left, *const *b = right;

	RESIL_LOWER_FIRST((*a)->place, (*b)->place);
	RESIL_LOWER_FIRST((*a)->node, (*b)->node);
	return 0;
}

static int by_standing(const void *left, const void *right)
{
	struct member *const *a = left, *const *b = right;

	RESIL_LOWER_FIRST((*b)->standing, (*a)->standing);
	RESIL_LOWER_FIRST((*a)->partner_count, (*b)->partner_count);
	return by_place(left, right);
}

void plan_places(struct job *job)
{
	struct member *member, *first = NULL;
	unsigned i;

	for (i = 0; i < job->size; i++)
		job->order[i] = &job->members[i];
	qsort(job->order, job->size, sizeof(*job->order), by_host);
	for (i = 0; i < job->size; i++) {
		member = job->order[i];
		if (!first ||
		    strcmp(first->guest->host, member->guest->host) != 0) {
			first = member;
			job->node_count += !!*member->guest->host;
		} else {
			member->place = job->order[i - 1]->place + 1;
		}
		member->node = first->rank;
	}
}

/* Lists those that can test in job->order. */
static size_t line_up(struct job *job,
		      int (*compare)(const void *, const void *))
{
	size_t rank, count = 0;

	for (rank = 0; rank < job->size; rank++) {
		job->members[rank].taken = false;
		if (member_can_test(&job->members[rank]))
			job->order[count++] = &job->members[rank];
	}
	qsort(job->order, count, sizeof(*job->order), compare);
	return count;
}

static struct pair pair_up(struct member *leader, struct member *follower)
{
	leader->taken = follower->taken = true;
	leader->partner_count++;
	follower->partner_count++;
	list_include(&leader->led, follower);
	return (struct pair){{leader, follower}};
}

size_t plan_ring(struct job *job)
{
	size_t count = line_up(job, by_place), i, pairs = 0;
	struct member *leader, *follower;

	/* Each leads once, to whoever is next now. */
	for (i = 0; count > 1 && i < count; i++) {
		leader = job->order[i];
		follower = job->order[(i + 1) % count];
		if (leader->has_led || leader->taken || follower->taken)
			continue;
		leader->has_led = true;
		job->pairs[pairs++] = pair_up(leader, follower);
	}
	return pairs;
}

/* Each node's first rank meets the one whose number adds up to the turn's. */
size_t plan_sweep(struct job *job, unsigned turn)
{
	size_t count = line_up(job, by_place), i, other, pairs = 0;
	struct member *leader, *follower;

	while (count && job->order[count - 1]->place)
		count--;
	for (i = 0; i < count; i++) {
		other = (turn / 2 + count - i) % count;
		leader = job->order[turn % 2 ? other : i];
		follower = job->order[turn % 2 ? i : other];
		if (i < other && !list_includes(&leader->led, follower))
			job->pairs[pairs++] = pair_up(leader, follower);
	}
	return pairs;
}

static void assess(struct member *member)
{
	struct port *port;

	member->suspect = member->slow = false;
	member->standing = 0;
	for (port = member->ports; port < member->ports + member->port_count;
	     port++) {
		if (port->problem)
			continue;
		member->standing += blame_group(port)->group_size - 1;
		if (port->slow_as[0] || port->slow_as[1]) {
			member->suspect = member->slow = true;
			member->leads_next = port->slow_as[0];
		}
		if (port->failures)
			member->leads_next =
				!port->failed_as[1] ||
				(port->failed_as[0] && !member->retests);
		/* One whose partners all broke down has shown nothing yet. */
		member->suspect |=
			port->failures ||
			(port->paired && blame_group(port)->group_size == 1);
	}
}

static bool suits(const struct job *job, const struct member *suspect,
		  const struct member *partner)
{
	if (partner->taken || partner == suspect || !partner->standing ||
	    (suspect->slow && partner->slow) ||
	    (job->node_count > 1 && partner->node == suspect->node) ||
	    list_includes(&suspect->failed_with, partner))
		return false;
	return suspect->leads_next ? !list_includes(&suspect->led, partner) :
				     !list_includes(&partner->led, suspect);
}

size_t plan_retests(struct job *job)
{
	struct member *suspect, *partner;
	size_t i, j, count, pairs = 0;

	blame_weigh(job);
	for (i = 0; i < job->size; i++)
		assess(&job->members[i]);
	count = line_up(job, by_standing);

	for (i = count; i--;) {
		suspect = job->order[i];
		if (!suspect->suspect || suspect->taken ||
		    suspect->retests == MAX_RETESTS)
			continue;
		for (j = 0; j < count && !suits(job, suspect, job->order[j]);
		     j++)
			;
		if (j == count)
			continue;
		partner = job->order[j];
		suspect->retests++;
		/*
		 * In each role that failed: a firewall may work one way only.
		 */
		job->pairs[pairs++] = suspect->leads_next ?
					      pair_up(suspect, partner) :
					      pair_up(partner, suspect);
	}
	return pairs;
}

enum kinship {
	STRANGERS,
	SAME_NAME,
	SAME_SUBNET,
	SAME_BOTH
};

static enum kinship kinship(const struct port *a, const struct port *b)
{
	return (strcmp(a->name, b->name) ? STRANGERS : SAME_NAME) |
	       (a->ip.family && resil_ip_in_subnet(&a->ip, &b->ip) ?
			SAME_SUBNET :
			STRANGERS);
}

struct matching {
	const struct member *a, *b;
	bool a_used[MAX_PORTS], b_used[MAX_PORTS];
	size_t count;
	struct port *ends[3 * MAX_PORTS][2];
};

/* With "shares", one of the two may have a partner already. */
static void match(struct matching *m, enum kinship wanted, bool shares)
{
	size_t i, j;

	for (i = 0; i < m->a->port_count; i++) {
		for (j = 0; j < m->b->port_count; j++) {
			if (m->a_used[i] + m->b_used[j] > shares ||
			    kinship(&m->a->ports[i], &m->b->ports[j]) != wanted)
				continue;
			m->a_used[i] = m->b_used[j] = true;
			m->ends[m->count][0] = &m->a->ports[i];
			m->ends[m->count++][1] = &m->b->ports[j];
		}
	}
}

/* A job does not pair ports: each rank calls from its own to its peer's. */
static void match_as_a_job(struct matching *m)
{
	struct port *from = m->a->ports, *to;
	size_t i;

	for (to = m->b->ports; to < m->b->ports + m->b->port_count; to++) {
		for (i = 0; i < m->count &&
			    (m->ends[i][0] != from || m->ends[i][1] != to);
		     i++)
			;
		if (i < m->count || (to != m->b->ports && !to->dealt))
			continue;
		m->ends[m->count][0] = from;
		m->ends[m->count++][1] = to;
	}
}

bool plan_ports(const struct pair *pair, size_t nth, struct test *test)
{
	struct matching matching = {pair->ends[0], pair->ends[1]};
	size_t akin;

	match(&matching, SAME_BOTH, false);
	match(&matching, SAME_SUBNET, false);
	match(&matching, SAME_SUBNET, true);
	/* A routed fabric, or a wrong address. */
	match(&matching, SAME_NAME, false);
	if (!matching.count)
		match(&matching, STRANGERS, false);
	akin = matching.count;
	match_as_a_job(&matching);

	if (nth >= matching.count)
		return false;
	*test = (struct test){
		.ends = {matching.ends[nth][0], matching.ends[nth][1]},
		.crossed = nth >= akin};
	return true;
}
