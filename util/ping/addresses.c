/* SPDX-License-Identifier: BSD-2-Clause */
/* Addresses that clash, are of two kinds, or are on two networks. */
#include <netinet/in.h>
#include <string.h>

#include "job.h"

struct holders {
	struct entry entry;
	/* The first port with the address, and the first on another stack. */
	const struct port *first, *rival;
};

static bool share_stack(const struct port *a, const struct port *b)
{
	return !strcmp(a->member->stack, b->member->stack);
}

static void add_address(struct resil_text *text, const struct port *port)
{
	struct resil_ip ip = port->ip;

	ip.prefix = 128;
	resil_text_ip(text, &ip);
}

static struct holders *holders_of(struct table *addresses,
				  const struct port *port)
{
	RESIL_TEXT(address, 64);

	add_address(&address, port);
	return table_get(addresses, resil_span_of(address.buf),
			 sizeof(struct holders));
}

static void note_holder(struct holders *holders, struct port *port)
{
	if (!holders->first)
		holders->first = port;
	else if (!holders->rival && !share_stack(holders->first, port))
		holders->rival = port;
}

static void mark_clash(struct holders *holders, struct port *port)
{
	const struct port *other = share_stack(holders->first, port) ?
					   holders->rival :
					   holders->first;

	if (holders->rival)
		port->problem = finding_with_fix(
			finding_new(RESIL_ADDRESS_CLASH,
				    "%s has the address %s, and so has %s",
				    port->member->guest->host,
				    holders->entry.key,
				    other->member->guest->host),
			"give each node an address of its own, or containers "
			"the host's network; or leave that port out with "
			"FI_RESIL_HCA");
}

static void for_each_address(struct job *job, struct table *addresses,
			     void (*visit)(struct holders *holders,
					   struct port *port))
{
	struct member *member;
	struct port *port;

	for (member = job->members; member < job->members + job->size;
	     member++) {
		for (port = member->ports;
		     port < member->ports + member->port_count; port++) {
			if (*member->stack && port->ip.family && !port->problem)
				visit(holders_of(addresses, port), port);
		}
	}
}

/* A test might pass by luck: it reaches whichever node last answered ARP. */
void addresses_find_clashes(struct job *job)
{
	struct table addresses = {0};

	for_each_address(job, &addresses, note_holder);
	for_each_address(job, &addresses, mark_clash);
	table_free(&addresses, NULL);
}

static bool is_loopback(const struct port *port)
{
	if (port->ip.family == AF_INET)
		return port->ip.bytes[0] == IN_LOOPBACKNET;
	return !memcmp(port->ip.bytes, &in6addr_loopback,
		       sizeof(port->ip.bytes));
}

static const char *reach_of(const struct port *port)
{
	if (!port->ip.family)
		return "";
	if (port->ip.family == AF_INET)
		return is_loopback(port) ? " on loopback" : " with IPv4";
	return is_loopback(port) ? " on IPv6 loopback" : " with IPv6";
}

json_t *addresses_mismatch(const struct port *a, const struct port *b)
{
	bool one_backend = !strcmp(a->backend, b->backend);

	if (one_backend && !strcmp(reach_of(a), reach_of(b)))
		return NULL;
	return finding_new(one_backend && a->ip.family && b->ip.family &&
					   !is_loopback(a) && !is_loopback(b) ?
				   RESIL_FAMILY_MISMATCH :
				   RESIL_PING_MISMATCH,
			   "%s uses %s%s, and %s uses %s%s",
			   a->member->guest->host, a->backend, reach_of(a),
			   b->member->guest->host, b->backend, reach_of(b));
}

/* How many members would give a job a port on the same subnet. */
static unsigned company_of(const struct job *job, const struct port *port)
{
	const struct member *member;
	unsigned count = 0;

	for (member = job->members; member < job->members + job->size; member++)
		count += member->port_count &&
			 resil_ip_in_subnet(&member->ports->ip, &port->ip);
	return count;
}

static void add_end(struct resil_text *text, const struct port *port)
{
	resil_text_add(text, "%s", port->name);
	if (port->ip.family) {
		resil_text_add(text, " (");
		resil_text_ip(text, &port->ip);
		resil_text_add(text, ")");
	}
	resil_text_add(text, " on %s", port->member->guest->host);
}

static void record_crossed(struct job *job, const struct test *test)
{
	unsigned company[] = {company_of(job, test->ends[0]),
			      company_of(job, test->ends[1])};
	struct port *odd = test->ends[company[1] < company[0]];
	bool dealt = test->ends[1] != test->ends[1]->member->ports;
	RESIL_TEXT(preface, RESIL_MESSAGE_SIZE);
	json_t *finding;

	resil_text_add(&preface, "a job would use ");
	add_end(&preface, test->ends[0]);
	resil_text_add(&preface, " and ");
	add_end(&preface, test->ends[1]);
	resil_text_add(&preface, ", which do not reach each other; ");
	finding = finding_with_fix(
		blame_account(test, preface.buf),
		dealt ? "FI_RESIL_HCA_POLICY gives ranks different ports: keep "
			"FI_RESIL_HCA to one network, or route between them" :
			"set FI_RESIL_HCA to an interface or subnet that all "
			"nodes share");
	if (dealt || company[0] == company[1])
		job_record_path(job, STATUS_FAILURE, finding, test);
	else
		job_record(job, STATUS_FAILURE, finding, odd->member, odd);
}

void addresses_record(struct job *job)
{
	const struct test *test;

	for (test = job->tests; test; test = test->next) {
		if (test->crossed && !test->passed && !test->ends[0]->problem &&
		    !test->ends[1]->problem)
			record_crossed(job, test);
	}
}
