/* SPDX-License-Identifier: BSD-2-Clause */
/* What no test shows: ranks that never came, and ports that took no part. */
#include <string.h>

#include "../read/hostlist.h"
#include "job.h"

struct name_count {
	struct entry entry;
	unsigned working;
};

struct census {
	struct table names;
	unsigned listed, testing;
	/* How many members have that many ports in use. */
	unsigned with_ports[MAX_PORTS + 1];
};

/* The launcher's hosts from which no rank came.  Returns how many. */
static size_t record_silent_hosts(struct job *job, size_t absent_ranks)
{
	struct table listed = {0}, present = {0};
	struct list silent = {0};
	struct entry *host;
	size_t i;

	if (!job->hosts ||
	    hostlist_expand(resil_span_of(job->hosts), MAX_RANKS, &listed))
		return 0;
	for (i = 0; i < job->size; i++)
		set_add(&present, job->members[i].guest->host);
	TABLE_FOREACH(&listed, host) {
		if (!table_find(&present, resil_span_of(host->key)))
			list_add(&silent, host);
	}
	/* With more than that, the launcher has other names for the hosts. */
	for (i = 0; silent.count <= absent_ranks && i < silent.count; i++) {
		host = silent.items[i];
		job_record_host(job,
				finding_new(RESIL_PING_SILENT,
					    "no rank reported from there"),
				host->key);
	}
	list_free(&silent);
	table_free(&present, NULL);
	table_free(&listed, NULL);
	return i;
}

static void record_absent(struct job *job)
{
	size_t absent = 0, rank;

	for (rank = 0; rank < job->size; rank++)
		absent += !*job->members[rank].guest->host;
	if (!absent || record_silent_hosts(job, absent) == absent)
		return;
	for (rank = 0; rank < job->size; rank++) {
		if (!*job->members[rank].guest->host)
			job_record(job, STATUS_FAILURE,
				   finding_new(RESIL_PING_SILENT,
					       "it never reported to rank 0"),
				   &job->members[rank], NULL);
	}
}

static unsigned *working_count(struct census *census, const struct port *port)
{
	struct name_count *count = table_get(
		&census->names, resil_span_of(port->name), sizeof(*count));

	return &count->working;
}

/* A second port with no cable is usual.  One with an address is meant to work,
 * and so is one that works on half of the others. */
static bool is_in_use(struct census *census, const struct port *port)
{
	unsigned working = *working_count(census, port);

	return !port->problem || port->ip.family ||
	       (working && 2 * working >= census->listed - 1);
}

static size_t ports_in_use(struct census *census, const struct member *member)
{
	size_t i, count = 0;

	for (i = 0; i < member->port_count; i++)
		count += is_in_use(census, &member->ports[i]);
	return count;
}

static void take_census(const struct job *job, struct census *census)
{
	const struct member *member, *end = job->members + job->size;
	size_t i;

	for (member = job->members; member < end; member++) {
		census->listed += !!member->port_count;
		census->testing += member_can_test(member);
		for (i = 0; i < member->port_count; i++)
			*working_count(census, &member->ports[i]) +=
				!member->ports[i].problem;
	}
	for (member = job->members; member < end; member++)
		census->with_ports[ports_in_use(census, member)]++;
}

static void record_ports(struct job *job, struct census *census,
			 struct member *member)
{
	size_t own = ports_in_use(census, member), with_more = 0, i;
	struct port *port;

	for (port = member->ports; port < member->ports + member->port_count;
	     port++) {
		if (port->problem && is_in_use(census, port))
			job_record(job, STATUS_FAILURE,
				   json_incref(port->problem), member, port);
		else if (!port->problem && !port->paired &&
			 member_is_in(member) && census->testing > 1)
			job_record(job, STATUS_WARNINGS,
				   finding_new(RESIL_PING_UNPAIRED,
					       "not tested: its partners have "
					       "no port on its "
					       "subnet or of its name"),
				   member, port);
	}
	for (i = own + 1; i <= MAX_PORTS; i++)
		with_more += census->with_ports[i];
	if (2 * with_more > census->listed)
		job_record(
			job, STATUS_WARNINGS,
			finding_new(
				RESIL_PING_FEWER_PORTS,
				"it has %zu port%s, and most others have more",
				own, own == 1 ? "" : "s"),
			member, NULL);
}

void census_record(struct job *job)
{
	struct census census = {0};
	unsigned rank;

	take_census(job, &census);
	for (rank = 0; rank < job->size; rank++) {
		if (job->members[rank].port_count)
			record_ports(job, &census, &job->members[rank]);
	}
	table_free(&census.names, NULL);
	record_absent(job);
}
